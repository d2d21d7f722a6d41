//! Training on ratings: settings are chosen on held-out ones, and both machines then learn from all.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::ratings::{Rater, RatingTrainer};
use harmonium_core::train::{Halt, Trainer, initial_rbm};
use harmonium_core::units::{Kind, Layout};
use harmonium_data::Ids;
use harmonium_kernels::{Batch, Dataset, Row, Stream};

use super::defaults::two_digits;
use super::{SPLIT_STREAM, diagnosis, settings};
use crate::error::require;
use crate::recommender::{History, Parts, level_number, levels_of, ranked_rows};
use crate::{
    DataKind, Error, ErrorKind, Event, Method, Optimizer, Per, RatingEvaluation, Ratings,
    Recommender, RecommenderSettings, Result, Schedule, Settings, Task, TrainOptions, Validation,
};

/// With fewer ratings none is held out, unless the user says so.
const FEWEST_TO_SPLIT: usize = 1000;
const MOST_HELD_OUT: usize = 50_000;
/// With more, a run is too long to repeat for the sake of its penalty.
const MOST_TO_TUNE: usize = 2_000_000;
/// The ranking machine is dense in its items, and rare ones never reach a top list.
const MOST_RANKED_ITEMS: usize = 10_000;
const ALWAYS_RANKED_ITEMS: usize = 1000;
const PENALTY_STEP: f64 = 2.0;
const MOST_PENALTY_STEPS: usize = 3;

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

/// These rows, which are in the order of their users and items.
fn history_of(ratings: &harmonium_data::Ratings, mut rows: &[u32], levels: &[f32]) -> History {
    let mut by_user = Batch::default();
    by_user.reset_sparse(ratings.items.names().len());
    for user in 0..ratings.users.names().len() as u32 {
        let own = rows
            .split_off(..rows.partition_point(|&row| ratings.pairs[row as usize][0] <= user))
            .unwrap_or_default();
        let number =
            |row: usize| ratings.values.get(row).map_or(1.0, |&value| level_number(levels, value));
        let (items, numbers): (Vec<_>, Vec<_>) =
            own.iter().map(|&row| (ratings.pairs[row as usize][1], number(row as usize))).unzip();
        by_user.push_sparse(Row::Sparse(&items, &numbers));
    }
    History::new(levels.to_vec(), by_user)
}

/// The rows to choose the settings with, and the ratings to judge those by.
fn split(
    ratings: &harmonium_data::Ratings,
    rows: &[u32],
    options: &TrainOptions,
) -> Result<Option<(Vec<u32>, Ratings)>> {
    let share = match &options.valid {
        Some(Validation::Ratings(valid)) => return Ok(Some((rows.to_vec(), valid.clone()))),
        Some(Validation::Rows(_)) => {
            return Err(Error::new(
                ErrorKind::Options,
                "ratings are validated on ratings, not on a table",
            ));
        }
        Some(Validation::Fraction(share)) => *share,
        None if rows.len() < FEWEST_TO_SPLIT => 0.0,
        None => (MOST_HELD_OUT as f64 / rows.len() as f64).min(0.1),
    };
    require(
        (0.0..1.0).contains(&share),
        format_args!("the share of validation rows must be from 0 to below 1, not {share}"),
    )?;
    let stream = Stream::new(options.seed.unwrap_or(0)).child(SPLIT_STREAM);
    let (held, kept): (Vec<u32>, Vec<u32>) =
        rows.iter().partition(|&&row| f64::from(stream.uniform(row as usize)) < share);
    if held.is_empty() || kept.is_empty() {
        return Ok(None);
    }
    let names = |&row: &u32| ratings.pairs[row as usize].map(|it| it as usize);
    let valid = Ratings::from_pairs(
        held.iter()
            .map(names)
            .map(|[user, item]| (&ratings.users.names()[user], &ratings.items.names()[item])),
    )?;
    let values =
        Vec::from_iter(held.iter().filter_map(|&row| ratings.values.get(row as usize).copied()));
    Ok(Some((kept, if values.is_empty() { valid } else { valid.with_values(values)? })))
}

/// What trials settle: whose ratings make a machine, and both penalties times the rows.
#[derive(Clone, Copy)]
struct Choice {
    per: Per,
    priors: [f64; 2],
}

const USUAL: Choice = Choice { per: Per::Item, priors: [RATING_PRIOR, RANKING_PRIOR] };
const RATING_PRIOR: f64 = 70.0;
const RANKING_PRIOR: f64 = 20.0;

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

    fn choose(&self, valid: &Ratings) -> Result<(Choice, RatingEvaluation)> {
        let (options, is_implicit, mut choice, mut rater) =
            (self.options, self.history.is_implicit(), USUAL, None);
        let may_tune =
            self.history.count() <= MOST_TO_TUNE && options.epochs.or(options.updates).is_none();
        let tell = |trial: String| options.runtime.tell(Event::Trial(&trial));
        require(
            is_implicit || !valid.0.values.is_empty(),
            format_args!("{}: the validation pairs have no ratings", valid.0.name),
        )?;
        if !is_implicit {
            let trial = |per: Per, prior: f64| -> Result<_> {
                let (settings, rater) = self.rate(per, prior)?;
                let rmse = self
                    .recommender(Some((per, rater.clone())), None, None)
                    .evaluate(valid)?
                    .rmse
                    .unwrap_or(0.0);
                tell(format!(
                    "a machine per {}, L2 {}: held-out RMSE {rmse:.4}",
                    if per == Per::User { "user" } else { "item" },
                    settings.l2
                ));
                Ok((-rmse, (per, rater)))
            };
            let mut best = trial(options.per.unwrap_or(Per::Item), RATING_PRIOR)?;
            if let Some(other) = options
                .per
                .is_none()
                .then(|| trial(Per::User, RATING_PRIOR))
                .transpose()?
                .filter(|it| it.0 > best.0)
            {
                best = other;
            }
            choice.per = best.1.0;
            let (prior, best) =
                climb(RATING_PRIOR, best, may_tune && options.l2.is_none(), |prior| {
                    trial(choice.per, prior)
                })?;
            (choice.priors[0], rater) = (prior, Some(best));
        }
        let trial = |prior: f64| -> Result<_> {
            let (settings, ranker) = self.rank(prior)?;
            let gain =
                self.recommender(None, Some(ranker.clone()), None).evaluate(valid)?.ndcg_at_10;
            tell(format!("ranking, L2 {}: held-out nDCG@10 {gain:.4}", settings.l2));
            Ok((gain, ranker))
        };
        let (prior, ranker) = climb(
            RANKING_PRIOR,
            trial(RANKING_PRIOR)?,
            may_tune && (!is_implicit || options.l2.is_none()),
            trial,
        )?;
        choice.priors[1] = prior;
        Ok((choice, self.recommender(rater, Some(ranker), None).evaluate(valid)?))
    }

    fn rate(&self, per: Per, prior: f64) -> Result<(Settings, Rater)> {
        let data = Arc::new(Dataset::from(Arc::clone(
            &self.history.entries[usize::from(per == Per::Item)],
        )));
        // Every column is stepped in every update, so a batch must have at least as many entries.
        let batch_size =
            ((2 * data.units()).max(4000) * data.rows()).div_ceil(self.history.count());
        let epochs = (2e7 / self.history.count() as f64).clamp(10.0, 100.0);
        let updates = (epochs * data.rows() as f64 / batch_size as f64).max(300.0) as u64;
        let settings = resolve(
            self.options,
            &data,
            Usual { hidden: 96, batch_size, updates, learning_rate: 0.03, prior },
        )?;
        let first =
            Rater::initial(&data, self.history.standard_levels(), settings.hidden, settings.seed);
        let mut trainer =
            RatingTrainer::new(first, data, settings.plan(0), self.options.runtime.thread_count());
        self.run(&settings, || trainer.step().map(|()| trainer.updates()))?;
        Ok((settings, trainer.rater().clone()))
    }

    fn rank(&self, prior: f64) -> Result<(Settings, Rbm)> {
        let (history, runtime) = (&*self.history, &self.options.runtime);
        let is_ranked = |&(place, &item): &(usize, &usize)| {
            place < ALWAYS_RANKED_ITEMS || history.entries[1].row(item).nonzeros() > 2
        };
        let units =
            history.popular.iter().enumerate().take_while(is_ranked).count().min(MOST_RANKED_ITEMS);
        let (lists, users) = (self.recommender(None, None, None), history.entries[0].rows());
        let data = Arc::new(Dataset::from(ranked_rows(
            history,
            units,
            (0..users).map(|user| lists.rated_by(Some(user))),
        )));
        let own = TrainOptions::new().seed(self.options.seed).runtime(runtime.clone());
        let updates = (3 * users as u64 / 100).clamp(300, 1000);
        let usual = Usual {
            hidden: (users.min(units) / 2).clamp(8, 200),
            batch_size: 100,
            updates,
            // Adam takes full steps on rare items too, which a user with few others cannot outweigh.
            learning_rate: two_digits(
                (3e-4 * history.count() as f64 / users as f64).clamp(0.003, 0.03),
            ),
            prior,
        };
        let settings =
            resolve(if history.is_implicit() { self.options } else { &own }, &data, usual)?;
        let (layout, plan) = (Arc::new(Layout::of(Kind::Bernoulli, units)), settings.plan(0));
        let mut trainer = Trainer::new(
            runtime.engine(initial_rbm(&layout, &data, settings.hidden_block(), &plan)),
            data,
            plan,
        );
        self.run(&settings, || trainer.step(&mut |_| Ok(())).map(|_| trainer.updates()))?;
        Ok((settings, trainer.engine().rbm()))
    }

    /// Calls `step`, which says how many updates have been made, until they are all.
    fn run(
        &self,
        settings: &Settings,
        mut step: impl FnMut() -> std::result::Result<u64, Halt>,
    ) -> Result<()> {
        let (mut report, mut made) = (self.options.runtime.progress(self.task), 0);
        while made < settings.updates {
            made = step().map_err(|_| {
                Error::new(ErrorKind::Diverged, diagnosis::divergence(settings, made))
            })?;
            report(made as f64 / settings.updates as f64)?;
        }
        Ok(())
    }
}

/// Doubles the prior, or else halves it, while the score of its trial rises.
fn climb<T>(
    mut prior: f64,
    mut best: (f64, T),
    is_open: bool,
    trial: impl Fn(f64) -> Result<(f64, T)>,
) -> Result<(f64, T)> {
    let first = prior;
    for factor in [PENALTY_STEP, 1.0 / PENALTY_STEP] {
        for _ in 0..if is_open && prior == first { MOST_PENALTY_STEPS } else { 0 } {
            let next = trial(prior * factor)?;
            if next.0 <= best.0 {
                break;
            }
            (prior, best) = (prior * factor, next);
        }
    }
    Ok((prior, best.1))
}

/// What a machine gets where the options are silent.
struct Usual {
    hidden: usize,
    batch_size: usize,
    updates: u64,
    learning_rate: f64,
    /// The L2 penalty times the rows.
    prior: f64,
}

fn resolve(options: &TrainOptions, data: &Dataset, usual: Usual) -> Result<Settings> {
    let (rows, batch_size) =
        (data.rows(), options.batch_size.unwrap_or(usual.batch_size).clamp(1, data.rows()));
    let asked = options
        .epochs
        .map(|epochs| epochs.saturating_mul(rows.div_ceil(batch_size) as u64))
        .or(options.updates);
    let settings = Settings {
        rows,
        valid_rows: 0,
        hidden: options.hidden.unwrap_or(usual.hidden),
        hidden_kind: crate::HiddenKind::Bernoulli,
        updates: asked.unwrap_or(usual.updates),
        updates_made: asked.unwrap_or(usual.updates),
        early_stopping: false,
        method: options.method.unwrap_or(Method::MeanField),
        gibbs_steps: options.gibbs_steps.unwrap_or(1),
        chains: batch_size,
        batch_size,
        centering: options.centering.unwrap_or(true),
        sigma: None,
        reweight: None,
        optimizer: options.optimizer.unwrap_or(if options.momentum.is_some() {
            Optimizer::Sgd
        } else {
            Optimizer::Adam
        }),
        learning_rate: options.learning_rate.unwrap_or(usual.learning_rate),
        schedule: options.schedule.unwrap_or(Schedule::Linear),
        momentum: options.momentum.unwrap_or(0.0),
        l1: options.l1.unwrap_or(0.0),
        l2: options.l2.unwrap_or(two_digits(usual.prior / rows as f64)),
        sparsity: None,
        sparsity_cost: 0.0,
        seed: options.seed.unwrap_or(0),
        precision: options.runtime.precision,
    };
    // A batch of ratings takes no room for the columns that it lacks.
    let unbatched = Settings { batch_size: 1, chains: 1, ..settings.clone() };
    unbatched.check(&Layout::of(Kind::Bernoulli, data.units()))?;
    unbatched.require_memory(data.units())?;
    Ok(settings)
}
