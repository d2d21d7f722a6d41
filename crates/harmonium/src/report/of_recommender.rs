//! The report on a recommender.

use harmonium_core::Rbm;
use harmonium_kernels::{Batch, Dataset, Stream};

use super::figure::{Plot, Section, settings_table};
use super::units::{CARDS, card, highest, projected, strongest};
use super::verdict::Verdict;
use super::wording::{clipped, count, short};
use super::{Report, ReportOptions, statistics};
use crate::error::require;
use crate::model::{hidden_table, word_scores};
use crate::recommender::{level_number, ranked_rows};
use crate::{Ratings, Recommender, Result};

const USERS: usize = 1000;
const EXAMPLES: usize = 4;
const ITEMS: usize = 6;
const LONGEST_TITLE: usize = 48;

impl Recommender {
    /// What the model has learned and, given ratings that it was not trained on, how well it does.
    pub fn report(&self, ratings: Option<&Ratings>, options: &ReportOptions) -> Result<Report> {
        require(options.labels.is_none(), "only a model from finetune takes labels")?;
        let verdict = match ratings {
            Some(ratings) => Verdict::of_ratings(self.evaluate(ratings)?),
            None => Verdict::unmeasured(
                "Give the report ratings that it was not trained on, to set it beside its baselines.",
            ),
        };
        let name = |item: usize| {
            let id = &self.items()[item];
            clipped(
                options.titles.as_ref().and_then(|titles| titles.get(id)).unwrap_or(id),
                LONGEST_TITLE,
            )
        };
        let stream = Stream::new(options.seed.unwrap_or(0));
        let known = stream.child(0).permutation(self.users().len()).into_iter();
        let users =
            Vec::from_iter(known.filter(|&user| !self.rated_by(Some(user)).is_empty()).take(USERS));

        let mut sections = vec![self.example_section(&users[..users.len().min(EXAMPLES)], &name)?];
        if let Some(ranker) = &self.parts.ranker {
            let lists = users.iter().map(|&user| self.rated_by(Some(user)));
            let rows = ranked_rows(&self.parts.history, ranker.shape().0, lists);
            let features = Batch::Dense(ranker.hidden_means(&rows, &mut self.runtime.pool()));
            sections.insert(0, self.taste_section(ranker, &name));
            sections.push(self.comparison_section(ranker, rows, ratings, stream.child(1)));
            sections.push(statistics::activity(vec![hidden_table("h", features)]));
        }
        let machines = self.settings().into_iter().flat_map(|it| {
            let rating = it
                .rating
                .as_ref()
                .map(|it| settings_table(it).captioned("The machine that predicts ratings"));
            rating
                .into_iter()
                .chain([settings_table(&it.ranking).captioned("The machine that ranks")])
        });
        sections.push(Section::of_settings(machines));
        let [users, items, pairs] =
            [self.users().len(), self.items().len(), self.parts.history.count()].map(count);
        Ok(Report::new(
            options,
            format!("A recommender of {items} items to {users} users, from {pairs} pairs"),
            verdict,
            sections,
        ))
    }

    fn taste_section(&self, ranker: &Rbm, name: &dyn Fn(usize) -> String) -> Section {
        let (history, weights) = (&self.parts.history, projected([ranker].into_iter()));
        let items = &history.popular[..weights.columns()];
        let rated =
            |&item: &usize| history.entries[1].row(item).nonzeros() as f32 / history.count() as f32;
        let shares = Vec::from_iter(items.iter().map(rated));
        let taste = |unit| {
            let scores = Vec::from_iter(
                word_scores(weights.row(unit), &shares).map(|it| it.max(0.0).into()),
            );
            card(unit, &scores, ITEMS, |place| name(items[place]))
        };
        let guide =
            "Each unit of the machine that ranks is a taste, with the items that it favours most.";
        Section::new(
            "units",
            "What the hidden units stand for",
            guide,
            strongest(&weights, CARDS).into_iter().map(taste),
        )
    }

    fn example_section(&self, users: &[usize], name: &dyn Fn(usize) -> String) -> Result<Section> {
        let lists = self.top_items(users.len(), |at| self.rated_by(Some(users[at])), ITEMS)?;
        let example = |(&user, list): (&usize, Vec<(usize, f32)>)| {
            let (mut items, mut levels) = (Vec::new(), Vec::new());
            self.parts.history.entries[0].row(user).for_each_nonzero(|item, level| {
                items.push(item);
                levels.push(f64::from(level));
            });
            let liked = highest(&levels, ITEMS);
            let line = |rank: usize| {
                [liked.get(rank).map(|&at| items[at]), list.get(rank).map(|it| it.0)]
                    .map(|it| it.map(name).unwrap_or_default())
            };
            let head =
                [if self.levels().is_empty() { "has" } else { "rated highest" }, "is offered"];
            let caption = format!("User {}", clipped(&self.users()[user], LONGEST_TITLE));
            Plot::table(head, (0..liked.len().max(list.len())).map(line)).captioned(caption)
        };
        let guide = "Some users, chosen at random.";
        Ok(Section::new(
            "samples",
            "Recommendations beside real histories",
            guide,
            users.iter().zip(lists).map(example),
        ))
    }

    fn comparison_section(
        &self,
        ranker: &Rbm,
        rows: Batch,
        ratings: Option<&Ratings>,
        stream: Stream,
    ) -> Section {
        let pool = &mut self.runtime.pool();
        let features = Batch::Dense(ranker.hidden_means(&rows, pool));
        let drawn = Dataset::from(ranker.flipped().draw_hidden(&features, stream, pool));
        let how = format!(
            "The histories of {} users, against what the machine that ranks makes of them.",
            count(rows.rows())
        );
        let mut figures = statistics::agreement(
            ranker.visible().layout(),
            [&rows.into(), &drawn],
            "Popularity of items",
        );
        let rated = ratings
            .map(|it| &*it.0)
            .filter(|it| !it.values.is_empty() && self.parts.rater.is_some());
        figures.extend(rated.map(|ratings| {
            let (levels, shares) = (self.levels(), self.distributions(&self.numbers(ratings)));
            let known =
                Vec::from_iter((0..shares.rows()).filter(|&row| !ratings.values[row].is_nan()));
            let (mut data, mut model) = (vec![0.0; levels.len()], vec![0.0; levels.len()]);
            for &row in &known {
                data[level_number(levels, ratings.values[row]) as usize - 1] +=
                    1.0 / known.len() as f64;
                model
                    .iter_mut()
                    .zip(shares.row(row))
                    .for_each(|(sum, &it)| *sum += f64::from(it) / known.len() as f64);
            }
            let labels = levels.iter().map(|&level| short(level.into())).collect();
            Plot::Bars { labels, series: vec![("data", data), ("model", model)] }
                .captioned("The given ratings, and those predicted for them")
        }));
        statistics::comparison(&how, figures)
    }
}
