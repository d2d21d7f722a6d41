//! Training on ratings: settings are chosen on held-out ones, and both machines then learn from all.

mod machines;
mod search;
mod split;

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::ratings::Rater;
use harmonium_data::Ids;

use crate::error::require;
use crate::recommender::{History, Parts, levels_of};
use crate::train::settings;
use crate::{
    DataKind, Error, ErrorKind, Event, Method, Per, RatingEvaluation, Ratings, Recommender,
    RecommenderSettings, Result, Task, TrainOptions,
};

use search::{Choice, USUAL};
use split::{history_of, split};

/// What a run of training on ratings gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainedRecommender {
    /// The model, which has learned from all the ratings.
    pub recommender: Recommender,
    /// The figures of its settings on the held-out ratings, before those were learned too.
    pub evaluation: Option<RatingEvaluation>,
}

/// Training on one set of ratings.
struct Run<'a> {
    ids: Arc<[Ids; 2]>,
    history: Arc<History>,
    options: &'a TrainOptions,
    task: Task,
}

impl Recommender {
    /// Trains on ratings, or on pairs without them. Warnings go to the observer.
    ///
    /// The options are those of the machine that predicts ratings or, for implicit feedback, of the
    /// one that ranks.
    pub fn train(ratings: &Ratings, options: &TrainOptions) -> Result<Self> {
        let TrainedRecommender { recommender, evaluation } =
            Self::train_and_evaluate(ratings, options)?;
        evaluation
            .iter()
            .flat_map(|it| &it.warnings)
            .for_each(|it| options.runtime.tell(Event::Warning(it)));
        Ok(recommender)
    }

    /// The same, with the figures on the held-out ratings, and their warnings.
    pub fn train_and_evaluate(
        Ratings(ratings): &Ratings,
        options: &TrainOptions,
    ) -> Result<TrainedRecommender> {
        check(options)?;
        options.runtime.refuse_ranks("training on ratings")?;
        let (rows, repeats) = ratings.distinct();
        if rows.is_empty() {
            return Err(Error::new(
                ErrorKind::Data,
                format!("{}: every rating is missing", ratings.name),
            ));
        }
        let levels =
            levels_of(rows.iter().filter_map(|&row| ratings.values.get(row as usize).copied()));
        let missing = ratings.pairs.len() - rows.len() - repeats;
        ratings.notices.iter().for_each(|it| options.runtime.tell(Event::Notice(it)));
        let notices = [
            (repeats > 0).then(|| {
                format!(
                    "{repeats} pairs are repeats; the {} rating of a pair counts",
                    if ratings.times.is_empty() { "last" } else { "latest" }
                )
            }),
            (missing > 0).then(|| format!("{missing} pairs have no rating, and are left out")),
            (levels.len() == 1).then(|| {
                "there are no different ratings, so the pairs are implicit feedback".to_owned()
            }),
            rows.iter()
                .any(|&row| ratings.values.get(row as usize).is_some_and(|it| !levels.contains(it)))
                .then(|| format!("the ratings are rounded to {} levels", levels.len())),
        ];
        notices
            .iter()
            .flatten()
            .for_each(|it| options.runtime.tell(Event::Notice(&format!("{}: {it}", ratings.name))));
        require(
            levels.len() > 1 || options.per.is_none(),
            "implicit feedback has a machine for each user, and no other",
        )?;

        let ids = Arc::new([ratings.users.clone(), ratings.items.clone()]);
        let run = |rows: &[u32], task| Run {
            ids: Arc::clone(&ids),
            history: Arc::new(history_of(ratings, rows, &levels)),
            options,
            task,
        };
        let (mut chosen, mut evaluation) = (None, None);
        if let Some((kept, valid)) = split(ratings, &rows, options)? {
            let (settings, found) = run(&kept, Task::Tuning).choose(&valid)?;
            (chosen, evaluation) = (Some(settings), Some(found));
        }
        let run = run(&rows, Task::Training);
        drop(rows);
        Ok(TrainedRecommender { recommender: run.finish(chosen)?, evaluation })
    }
}

fn check(options: &TrainOptions) -> Result<()> {
    settings::check_combinations(options)?;
    let hints = &options.hints;
    let others = [
        ("kind but ratings", hints.kind.is_some_and(|kind| kind != DataKind::Ratings)),
        (
            "options of columns",
            !hints.columns.is_empty()
                || hints.range.is_some()
                || hints.whitening.is_some()
                || options.sigma.is_some(),
        ),
        (
            "options of words or sequences",
            hints.log_counts || hints.vocabulary_size.is_some() || options.reweight.is_some(),
        ),
        ("further layers", !options.upper.is_empty() || options.top_units.is_some()),
        ("time budget", options.time.is_some()),
        (
            "persistent chains",
            options.chains.is_some()
                || options.method.is_some_and(|it| !matches!(it, Method::Cd | Method::MeanField)),
        ),
        ("sparsity", options.sparsity.is_some()),
    ];
    others.into_iter().try_for_each(|(what, is_given)| {
        require(!is_given, format_args!("training on ratings has no {what}"))
    })
}

impl Run<'_> {
    fn recommender(
        &self,
        rater: Option<(Per, Rater)>,
        ranker: Option<Rbm>,
        settings: Option<RecommenderSettings>,
    ) -> Recommender {
        let parts = Parts {
            ids: Arc::clone(&self.ids),
            history: Arc::clone(&self.history),
            rater,
            ranker,
            settings,
        };
        Recommender { parts: Arc::new(parts), runtime: self.options.runtime.clone() }
    }

    fn finish(&self, chosen: Option<Choice>) -> Result<Recommender> {
        let Choice { per, priors } =
            chosen.unwrap_or(Choice { per: self.options.per.unwrap_or(USUAL.per), ..USUAL });
        let (rating, rater) =
            (!self.history.is_implicit()).then(|| self.rate(per, priors[0])).transpose()?.unzip();
        let (ranking, ranker) = self.rank(priors[1])?;
        let settings = RecommenderSettings { per: rating.as_ref().map(|_| per), rating, ranking };
        Ok(self.recommender(rater.map(|it| (per, it)), Some(ranker), Some(settings)))
    }
}
