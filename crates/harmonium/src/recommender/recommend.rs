//! The items that a user is likeliest to rate next.

use std::collections::HashMap;

use harmonium_data::{Body, Column, listed, widen};
use harmonium_kernels::{Batch, BatchBuilder, Matrix, Row};

use super::History;
use crate::error::require_count;
use crate::{Error, ErrorKind, Event, Ratings, Recommender, Result, Table, Task};

const USERS_AT_ONCE: usize = 256;

/// Whom [`Recommender::recommend`] is for, and what it gives.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RecommendOptions {
    count: Option<usize>,
    users: Vec<String>,
    ratings: Option<Ratings>,
    titles: Option<HashMap<String, String>>,
}

impl RecommendOptions {
    /// Ten items for each of the model's users.
    pub fn new() -> Self {
        Self::default()
    }

    /// The items for each user (default 10).
    pub fn count(self, count: impl Into<Option<usize>>) -> Self {
        Self { count: count.into(), ..self }
    }

    /// One user to recommend to. Each call adds one.
    pub fn user(mut self, user: &str) -> Self {
        self.users.push(user.to_owned());
        self
    }

    /// What some users, new or known, have rated since training. Unless users are named, the lists
    /// are for these.
    pub fn ratings(self, ratings: impl Into<Option<Ratings>>) -> Self {
        Self { ratings: ratings.into(), ..self }
    }

    /// Adds a column `title`, from pairs of an item and its title.
    pub fn titles(self, titles: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { titles: Some(titles.into_iter().collect()), ..self }
    }
}

/// For each list of items, a row of bits over the `units` most popular ones.
pub(crate) fn ranked_rows(
    history: &History,
    units: usize,
    lists: impl Iterator<Item = Vec<usize>>,
) -> Batch {
    let (mut places, mut rows) = (vec![None; history.popular.len()], BatchBuilder::new(units));
    history.popular[..units]
        .iter()
        .zip(0u32..)
        .for_each(|(&item, place)| places[item] = Some(place));
    for items in lists {
        let mut columns = Vec::from_iter(items.into_iter().filter_map(|item| places[item]));
        columns.sort_unstable();
        rows.push(Row::Sparse(&columns, &vec![1.0; columns.len()]));
    }
    rows.finish()
}

impl Recommender {
    /// A table of `user`, `rank`, `item` and `score`, with each user's best items among those that
    /// they have not rated. The score is the ranking machine's probability of the item.
    ///
    /// A user of whom nothing is known gets the most popular items, and the observer a warning.
    pub fn recommend(&self, options: &RecommendOptions) -> Result<Table> {
        let count = options.count.unwrap_or(10);
        require_count("the number of items", count, 1, 1 << 24)?;
        let (mut added, mut unknown) = (HashMap::<&str, Vec<usize>>::new(), 0);
        if let Some(Ratings(ratings)) = &options.ratings {
            for (&[user, _], [_, item]) in ratings.pairs.iter().zip(self.numbers(ratings)) {
                added.entry(&ratings.users.names()[user as usize]).or_default().extend(item);
                unknown += usize::from(item.is_none());
            }
        }
        let users = match &options.ratings {
            _ if !options.users.is_empty() => &options.users,
            Some(ratings) => ratings.0.users.names(),
            None => self.users(),
        };
        let seen = |user: usize| {
            let mut items = self.rated_by(self.number(0, &users[user]));
            items.extend(added.get(&*users[user]).into_iter().flatten());
            items.sort_unstable();
            items.dedup();
            items
        };
        let strangers = Vec::from_iter(
            (0..users.len()).filter(|&user| seen(user).is_empty()).map(|user| &users[user]),
        );
        let warnings = [
            (unknown > 0).then(|| {
                format!("{unknown} of the given ratings are of unknown items, and are left out")
            }),
            (!strangers.is_empty()).then(|| {
                format!(
                    "unknown users get the most popular items ({}): {}",
                    strangers.len(),
                    listed(&strangers)
                )
            }),
        ];
        warnings.iter().flatten().for_each(|warning| self.runtime.tell(Event::Warning(warning)));

        let lists = self.top_items(users.len(), seen, count)?;
        let rows = || {
            lists.iter().enumerate().flat_map(|(user, list)| {
                list.iter().zip(1u32..).map(move |(it, rank)| (user, rank, it))
            })
        };
        if rows().next().is_none() {
            return Err(Error::new(
                ErrorKind::Data,
                "every item has been rated already, so there is nothing to recommend",
            ));
        }
        let items = || rows().map(|(.., &(item, _))| &self.items()[item]);
        let columns = [
            Column::of_labels(rows().map(|(user, ..)| Some(&users[user]))),
            Column::Numbers(rows().map(|(_, rank, _)| rank.into()).collect()),
            Column::of_labels(items().map(Some)),
            Column::Numbers(rows().map(|(.., &(_, score))| widen(score)).collect()),
        ];
        let titles = options
            .titles
            .as_ref()
            .map(|titles| Column::of_labels(items().map(|item| titles.get(item))));
        if options
            .titles
            .as_ref()
            .is_some_and(|titles| !items().any(|item| titles.contains_key(item)))
        {
            self.runtime.tell(Event::Warning("none of these items has a title; each line must start with an item, and then its title"));
        }
        let table = harmonium_data::Table::new(
            "the result",
            Body::from_iter(columns.into_iter().chain(titles)),
        );
        let names = ["user", "rank", "item", "score", "title"].into_iter().take(table.columns());
        Table(table).with_column_names(names)
    }

    /// The items that a user rated in training, ascending.
    pub(crate) fn rated_by(&self, user: Option<usize>) -> Vec<usize> {
        let mut items = Vec::new();
        user.inspect(|&user| {
            self.parts.history.entries[0].row(user).for_each_nonzero(|item, _| items.push(item))
        });
        items
    }

    /// For each of so many users, who have `seen` these items, the best others with their scores.
    pub(crate) fn top_items(
        &self,
        users: usize,
        seen: impl Fn(usize) -> Vec<usize>,
        count: usize,
    ) -> Result<Vec<Vec<(usize, f32)>>> {
        let (history, ranker, pool) =
            (&self.parts.history, self.parts.ranker.as_ref(), &mut self.runtime.pool());
        let (flipped, mut progress, mut lists) =
            (ranker.map(|it| it.flipped()), self.runtime.progress(Task::Inferring), Vec::new());
        for first in (0..users).step_by(USERS_AT_ONCE) {
            let seen = Vec::from_iter((first..users.min(first + USERS_AT_ONCE)).map(&seen));
            let scores = ranker.zip(flipped.as_ref()).map_or(
                Matrix::zeros(seen.len(), 0),
                |(ranker, flipped)| {
                    let rows = ranked_rows(history, ranker.shape().0, seen.iter().cloned());
                    flipped.hidden_means(&Batch::Dense(ranker.hidden_means(&rows, pool)), pool)
                },
            );
            let mut found = vec![Vec::new(); seen.len()];
            pool.for_each(&mut found, |user, list| {
                *list = best(
                    history,
                    if seen[user].is_empty() { &[] } else { scores.row(user) },
                    &seen[user],
                    count,
                )
            });
            lists.extend(found);
            progress(lists.len() as f64 / users as f64)?;
        }
        Ok(lists)
    }
}

/// The best unseen items by the scores of the most popular ones, and after those by popularity.
pub(super) fn best(
    history: &History,
    scores: &[f32],
    seen: &[usize],
    count: usize,
) -> Vec<(usize, f32)> {
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    let (mut places, enough) = (Vec::from_iter(0..scores.len()), count + seen.len());
    if enough < places.len() {
        places.select_nth_unstable_by(enough, order);
        places.truncate(enough);
    }
    places.sort_unstable_by(order);
    let share =
        |item| history.entries[1].row(item).nonzeros() as f32 / history.entries[0].rows() as f32;
    let floor = scores.iter().copied().fold(1.0, f32::min);
    let scored = places.into_iter().map(|place| (history.popular[place], scores[place]));
    let rest = history.popular[scores.len()..].iter().map(|&item| (item, share(item).min(floor)));
    scored.chain(rest).filter(|(item, _)| seen.binary_search(item).is_err()).take(count).collect()
}
