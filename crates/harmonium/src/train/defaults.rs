//! Settings that follow from the size and the spread of the data, and from a budget of work.
//!
//! Work is counted in sweeps of the chains, never in seconds, so that a seed gives one model.

use harmonium_core::engine::{SWEEPS_PER_JUMP, sweep_cost};
use harmonium_core::likelihood::enumeration_cost;
use harmonium_core::units::{Kind, Layout};
use harmonium_kernels::{Batch, Stream};

use super::Rows;
use crate::{HiddenKind, Method, Optimizer, Schedule, Settings, Sigma, TrainOptions};

/// The most work that is done unasked: 300,000 sweeps of 100 chains on 784 × 500.
const MOST_WORK: f64 = 1.6e13;
/// Beside its sweeps, an update costs about as much as this many more.
const UPDATE_COST: f64 = 4.0;
/// A sweep of a typical ladder costs about this many plain ones.
const LADDER_COST: f64 = 40.0;
/// And a jump this many.
const JUMP_COST: f64 = 12.0;
/// With fewer held-out rows, there are no trials.
pub(super) const FEWEST_VALID_ROWS: usize = 30;
/// So many hidden units are enumerated in an instant, so the likelihood is exact.
pub(super) const ENUMERABLE: usize = 20;
/// With more columns, few jumps are accepted.
const MOST_JUMPING_COLUMNS: usize = 100;
/// More topics combine into modes without documents: soon under CD, and under PCD for long documents.
const MOST_CONTRASTIVE_TOPICS: usize = 64;

/// What the rules need to know of the training rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profile<'a> {
    pub rows: usize,
    pub layout: &'a Layout,
    /// The columns that are modelled.
    pub columns: usize,
    pub valid_rows: usize,
    /// The variance along the data's first principal axis, which limits the learning rate.
    pub spread: f64,
}

impl<'a> Profile<'a> {
    pub fn of(rows: &'a Rows) -> Self {
        let Rows { layout, train, valid, .. } = rows;
        let (columns, valid_rows) = (
            if layout.has(Kind::Counts) { layout.units() } else { layout.cells().count() },
            valid.as_ref().map_or(0, |it| it.rows()),
        );
        Self { rows: rows.count(), layout, columns, valid_rows, spread: spread(&train.values) }
    }

    pub fn is_binary(&self) -> bool {
        self.layout.is_all(Kind::Bernoulli)
    }

    pub fn are_counts(&self) -> bool {
        self.layout.has(Kind::Counts)
    }

    /// The work of a sweep of 100 chains. Real units have no fixed point, and no sums by flips.
    pub fn sweep_cost(&self, hidden: usize) -> f64 {
        let factor = if self.layout.has(Kind::Gaussian) {
            6.0
        } else if self.are_counts() {
            3.0
        } else {
            1.0
        };
        factor * sweep_cost((self.layout.units(), hidden), 100) as f64
    }

    /// The sweeps that the data is worth: more as it holds more, up to a limit.
    pub fn sweeps(&self, hidden: usize) -> f64 {
        // Mixed tables need more help from trials, which the higher floor makes room for.
        let wants_trials = !self.is_binary() && self.valid_rows >= FEWEST_VALID_ROWS;
        let least = if wants_trials { 260_000.0 } else { 30_000.0 };
        let worth = match self.are_counts() {
            // About 30 epochs.
            true => (7.0 * self.rows as f64).max(24_000.0),
            false => (700.0 * ((self.rows * self.columns) as f64).sqrt()).max(least),
        };
        worth.min(MOST_WORK / self.sweep_cost(hidden))
    }
}

/// Power iteration on the covariance of up to a thousand rows.
fn spread(data: &Batch) -> f64 {
    let rows = data.select((0..data.rows()).step_by(data.rows().div_ceil(1000)));
    let mut axis: Vec<f32> = (0..rows.columns()).map(|at| Stream::new(0).normal(at)).collect();
    let mut variance = 0.0;
    for _ in 0..8 {
        let scores: Vec<f64> = rows.iter().map(|row| row.dot(&axis)).collect();
        let (mean, mut image) =
            (scores.iter().sum::<f64>() / scores.len() as f64, vec![0.0; axis.len()]);
        for (row, score) in rows.iter().zip(&scores) {
            row.for_each_nonzero(|column, value| {
                image[column] += f64::from(value) * (score - mean)
            });
        }
        let length = image.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-30);
        variance = length / scores.len() as f64;
        axis = image.iter().map(|x| (x / length) as f32).collect();
    }
    variance
}

/// The options, with the gaps filled for a run of about `sweeps` sweeps of 100 chains.
pub(super) fn choose(options: &TrainOptions, profile: &Profile<'_>, sweeps: f64) -> Settings {
    let (rows, hidden) = (profile.rows, hidden(options, profile));
    let hidden_kind = options.top_units.unwrap_or(HiddenKind::Bernoulli);
    let is_linear = hidden_kind == HiddenKind::Gaussian;
    // A linear code is only a start for fine-tuning, and is soon learned.
    let sweeps = if is_linear && options.time.is_none() { sweeps.min(50_000.0) } else { sweeps };
    // Tables and protein families come in clusters, whose shares plain chains let swing.
    let usual =
        if !profile.is_binary() && !profile.are_counts() && profile.columns <= MOST_JUMPING_COLUMNS
        {
            Method::Jump
        } else {
            Method::Pcd
        };
    // CD gives few topics better features, but lets many of them combine into modes without documents.
    let prefers_cd =
        profile.are_counts() && hidden <= MOST_CONTRASTIVE_TOPICS && options.chains.is_none();
    let method = options.method.unwrap_or(if prefers_cd { Method::Cd } else { usual });
    let asked_batch_size =
        options.batch_size.unwrap_or(if method == Method::Exact { 1000 } else { 100 });
    let batch_size = asked_batch_size.clamp(1, rows);
    let chains = match method {
        Method::Exact => 0,
        Method::Cd | Method::MeanField => batch_size,
        // They become the landmarks, which must not miss a small mode.
        Method::Jump if profile.is_binary() || rows >= 5000 => options.chains.unwrap_or(200),
        _ => options.chains.unwrap_or(asked_batch_size.min(rows.max(100))),
    };
    // Longer runs do best to spend on both more updates and more sweeps for each.
    let gibbs_steps = match method {
        Method::Exact => 0,
        Method::Jump => options.gibbs_steps.unwrap_or(4),
        // With few sweeps, CD grows topics that no document has and that swallow the probability.
        _ if profile.are_counts() => {
            options.gibbs_steps.unwrap_or((sweeps / 600.0).clamp(5.0, 20.0) as usize)
        }
        _ if method.is_tempered() || is_linear => options.gibbs_steps.unwrap_or(1),
        _ => {
            options.gibbs_steps.unwrap_or((sweeps.sqrt() / 60.0).round().clamp(1.0, 30.0) as usize)
        }
    };
    let mut settings = Settings {
        rows,
        valid_rows: profile.valid_rows,
        hidden,
        hidden_kind,
        updates: 0,
        updates_made: 0,
        early_stopping: options.epochs.is_none() && options.updates.is_none(),
        method,
        gibbs_steps,
        chains,
        batch_size,
        centering: options.centering.unwrap_or(true),
        sigma: profile.layout.has(Kind::Gaussian).then(|| options.sigma.unwrap_or(Sigma::Learn)),
        reweight: options.reweight,
        optimizer: options.optimizer.unwrap_or(
            match (profile.is_binary() && !is_linear) || options.momentum.is_some() {
                true => Optimizer::Sgd,
                false => Optimizer::Adam,
            },
        ),
        learning_rate: 0.0,
        schedule: options.schedule.unwrap_or(Schedule::Linear),
        momentum: options.momentum.unwrap_or(0.0),
        l1: options.l1.unwrap_or(0.0),
        l2: options.l2.unwrap_or(l2(profile)),
        sparsity: options.sparsity,
        sparsity_cost: options.sparsity_cost.unwrap_or(f64::from(options.sparsity.is_some())),
        seed: options.seed.unwrap_or(0),
        precision: options.runtime.precision,
    };
    // The noise of a gradient grows as its batch shrinks.
    let rate =
        learning_rate(&settings, profile) * (asked_batch_size as f64 / 100.0).min(1.0).sqrt();
    settings.learning_rate = options.learning_rate.unwrap_or(two_digits(rate));
    let affordable = two_digits(sweeps / update_cost(&settings, profile.layout)).max(1.0) as u64;
    let asked =
        options.epochs.map(|epochs| epochs.saturating_mul(rows.div_ceil(batch_size) as u64));
    Settings { updates: asked.or(options.updates).unwrap_or(affordable), ..settings }
}

pub(super) fn hidden(options: &TrainOptions, profile: &Profile<'_>) -> usize {
    let usual = match profile.layout.units() {
        units if profile.are_counts() => (units / 4).clamp(8, MOST_CONTRASTIVE_TOPICS),
        units if profile.is_binary() => units.clamp(32, 500),
        units if units <= 2 * ENUMERABLE => ENUMERABLE,
        units => (units / 2).min((4 * profile.columns).max(100)).clamp(32, 500),
    };
    let usual = usual.min(profile.rows.max(8));
    let is_enumerated =
        options.method == Some(Method::Exact) && (profile.columns > 12 || !profile.is_binary());
    options.hidden.unwrap_or(if is_enumerated { 12 } else { usual })
}

/// The cost of one update, in sweeps of 100 chains.
pub(super) fn update_cost(settings: &Settings, layout: &Layout) -> f64 {
    let shape = (layout.units(), settings.hidden);
    let sampling = settings.gibbs_steps as f64 * settings.chains as f64 / 100.0;
    let model = match settings.method {
        Method::Exact => {
            enumeration_cost(layout, settings.hidden).unwrap_or(0) as f64
                / sweep_cost(shape, 100) as f64
        }
        Method::Jump => {
            sampling
                + JUMP_COST * settings.chains as f64 / 100.0
                    * settings.gibbs_steps.div_ceil(SWEEPS_PER_JUMP) as f64
        }
        method if method.is_tempered() => LADDER_COST * sampling,
        _ => sampling,
    };
    model + UPDATE_COST * (0.5 + settings.batch_size as f64 / 200.0)
}

fn learning_rate(settings: &Settings, profile: &Profile<'_>) -> f64 {
    match settings.optimizer {
        _ if settings.hidden_kind == HiddenKind::Gaussian => return 0.003,
        Optimizer::Adam if profile.are_counts() => {
            return (0.15 / (settings.hidden as f64).sqrt()).min(0.02);
        }
        Optimizer::Adam if profile.is_binary() => return 0.005,
        // Adam moves each weight by about its rate, and a hidden unit's input by the sum of those.
        Optimizer::Adam => {
            return (0.03 / profile.spread.max(1.0).sqrt())
                .min(0.1 / (profile.layout.units() as f64).sqrt());
        }
        _ => {}
    }
    let stable = match settings.method {
        // The shares of separate modes are the stiffest thing in a model, and must not swing.
        Method::Trajectory | Method::Jump => 0.2 / profile.spread.max(1.0),
        _ => (1.5 / profile.spread).min(0.3),
    };
    // As `σ` shrinks, the statistics of real units grow.
    let stable = stable * if settings.sigma == Some(Sigma::Learn) { 0.1 } else { 1.0 };
    stable * (1.0 - settings.momentum) * if settings.centering { 1.0 } else { 0.25 }
}

/// A fixed prior on the weights counts for less against more rows. The floor keeps chains mixing.
pub(super) fn l2(profile: &Profile<'_>) -> f64 {
    let (prior, floor) = if profile.is_binary() {
        (3.0, 2e-4)
    } else if profile.are_counts() {
        (12.0, 2e-4)
    } else {
        (1.5, 5e-5)
    };
    two_digits((prior / profile.rows as f64).clamp(floor, 0.01))
}

/// Chosen values are rounded, so that they can be read and typed.
pub(crate) fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}
