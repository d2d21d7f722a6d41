//! The options of training, as the user gave them.

use std::time::Duration;

use harmonium_data::schema::Hints;
use serde::{Deserialize, Serialize};

use crate::{ColumnKind, DataKind, Method, Optimizer, Per, Ratings, Runtime, Schedule, Table};

/// What becomes of the `σ` of Gaussian units, which see their columns standardised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sigma {
    /// It is learned, down to a twentieth.
    Learn,
    /// It stays 1.
    Fixed,
}

/// The kind of a layer's hidden units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HiddenKind {
    /// 0 or 1.
    Bernoulli,
    /// Real, with a spread of 1: the linear code of an autoencoder.
    Gaussian,
}

/// The rows on which training measures the model.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a run has one, and a box would burden callers")]
pub enum Validation {
    /// This share of the training table, held out at random; 0 for none.
    Fraction(f64),
    /// Another table.
    Rows(Table),
    /// Other ratings, for a [`Recommender`](crate::Recommender).
    Ratings(Ratings),
}

/// How to train. What is set is obeyed exactly; the rest is chosen from the data, and
/// [`Settings`](crate::Settings) records the outcome.
///
/// Each method takes a value, or `None` for the default.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TrainOptions {
    pub(super) hidden: Option<usize>,
    pub(super) upper: Vec<usize>,
    pub(super) top_units: Option<HiddenKind>,
    pub(super) hints: Hints,
    pub(super) sigma: Option<Sigma>,
    pub(super) per: Option<Per>,
    pub(super) reweight: Option<f64>,
    pub(super) valid: Option<Validation>,
    pub(super) epochs: Option<u64>,
    pub(super) updates: Option<u64>,
    pub(super) time: Option<Duration>,
    pub(super) method: Option<Method>,
    pub(super) gibbs_steps: Option<usize>,
    pub(super) chains: Option<usize>,
    pub(super) batch_size: Option<usize>,
    pub(super) centering: Option<bool>,
    pub(super) optimizer: Option<Optimizer>,
    pub(super) learning_rate: Option<f64>,
    pub(super) schedule: Option<Schedule>,
    pub(super) momentum: Option<f64>,
    pub(super) l1: Option<f64>,
    pub(super) l2: Option<f64>,
    pub(super) sparsity: Option<f64>,
    pub(super) sparsity_cost: Option<f64>,
    pub(super) seed: Option<u64>,
    pub(super) runtime: Runtime,
}

/// The options that a checkpoint keeps for the layers that are still to come.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TrainOptions")]
struct Kept {
    hidden: Option<usize>,
    upper: Vec<usize>,
    top_units: Option<HiddenKind>,
    #[serde(skip)]
    hints: Hints,
    sigma: Option<Sigma>,
    per: Option<Per>,
    reweight: Option<f64>,
    #[serde(skip)]
    valid: Option<Validation>,
    epochs: Option<u64>,
    updates: Option<u64>,
    time: Option<Duration>,
    method: Option<Method>,
    gibbs_steps: Option<usize>,
    chains: Option<usize>,
    batch_size: Option<usize>,
    centering: Option<bool>,
    optimizer: Option<Optimizer>,
    learning_rate: Option<f64>,
    schedule: Option<Schedule>,
    momentum: Option<f64>,
    l1: Option<f64>,
    l2: Option<f64>,
    sparsity: Option<f64>,
    sparsity_cost: Option<f64>,
    seed: Option<u64>,
    #[serde(skip)]
    runtime: Runtime,
}

/// [`TrainOptions`] in a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredOptions(#[serde(with = "Kept")] pub(super) TrainOptions);

impl TrainOptions {
    pub(super) fn require_same_on_ranks(&self) -> crate::Result<()> {
        let shown =
            self.clone().valid(None).runtime(Runtime::new().precision(self.runtime.precision));
        self.runtime.agree("options and seed", format_args!("{shown:?}"))
    }

    /// Everything left to the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of hidden units.
    pub fn hidden(self, units: impl Into<Option<usize>>) -> Self {
        Self { hidden: units.into(), upper: Vec::new(), ..self }
    }

    /// The hidden units of each layer. Several make a deep belief network, whose layers are trained
    /// in turn: each for the epochs or updates that are given, and for its share of a time.
    pub fn layers(self, units: impl IntoIterator<Item = usize>) -> Self {
        let mut units = units.into_iter();
        Self { hidden: units.next(), upper: units.collect(), ..self }
    }

    /// The kind of the last layer's units (default: Bernoulli). Gaussian ones are trained by CD.
    pub fn top_units(self, kind: impl Into<Option<HiddenKind>>) -> Self {
        Self { top_units: kind.into(), ..self }
    }

    /// The kind of data.
    pub fn kind(mut self, kind: impl Into<Option<DataKind>>) -> Self {
        self.hints.kind = kind.into();
        self
    }

    /// The kind of one column, by its name or its number from 1. Each call adds one.
    pub fn column(mut self, column: &str, kind: ColumnKind) -> Self {
        self.hints.columns.push((column.to_owned(), kind));
        self
    }

    /// The values in binary data that stand for 0 and 1. The model keeps this scale.
    pub fn range(mut self, range: impl Into<Option<(f32, f32)>>) -> Self {
        self.hints.range = range.into();
        self
    }

    /// Whether real columns are made uncorrelated first (default: for [`DataKind::Real`] with up to
    /// 64 columns and ten complete rows for each, unless they are images).
    pub fn whitening(mut self, whitening: impl Into<Option<bool>>) -> Self {
        self.hints.whitening = whitening.into();
        self
    }

    /// Takes `round(log(1 + count))` of counts, so that a repeated word does not rule its document.
    pub fn log_counts(mut self, log_counts: bool) -> Self {
        self.hints.log_counts = log_counts;
        self
    }

    /// How many words of plain text to keep (default 5,000).
    pub fn vocabulary_size(mut self, words: impl Into<Option<usize>>) -> Self {
        self.hints.vocabulary_size = words.into();
        self
    }

    /// What becomes of the `σ` of Gaussian units (default: it is learned).
    pub fn sigma(self, sigma: impl Into<Option<Sigma>>) -> Self {
        Self { sigma: sigma.into(), ..self }
    }

    /// Whose ratings make one machine (default: whichever predicts held-out ratings better).
    pub fn per(self, per: impl Into<Option<Per>>) -> Self {
        Self { per: per.into(), ..self }
    }

    /// Weighs each sequence by 1 over the number that agree with it in at least this share of the
    /// sites, as in 0.8 (default: no such weights).
    pub fn reweight(self, identity: impl Into<Option<f64>>) -> Self {
        Self { reweight: identity.into(), ..self }
    }

    /// The held-out rows (default: a tenth, at most 1,000, and none of fewer than 30 rows).
    pub fn valid(self, valid: impl Into<Option<Validation>>) -> Self {
        Self { valid: valid.into(), ..self }
    }

    /// The length of training, in passes over the rows. This turns trials and early stopping off.
    pub fn epochs(self, epochs: impl Into<Option<u64>>) -> Self {
        Self { epochs: epochs.into(), ..self }
    }

    /// The length of training, in batches. This turns trials and early stopping off.
    pub fn updates(self, updates: impl Into<Option<u64>>) -> Self {
        Self { updates: updates.into(), ..self }
    }

    /// A budget for the whole run, which is turned into a number of updates at this machine's speed.
    pub fn time(self, time: impl Into<Option<Duration>>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// Where the model's samples come from (default: PCD, with jumps for tables and
    /// wherever those do better).
    pub fn method(self, method: impl Into<Option<Method>>) -> Self {
        Self { method: method.into(), ..self }
    }

    /// The sweeps for each update: the `k` of CD-k and PCD-k.
    pub fn gibbs_steps(self, steps: impl Into<Option<usize>>) -> Self {
        Self { gibbs_steps: steps.into(), ..self }
    }

    /// The number of persistent chains (default: the batch size).
    pub fn chains(self, chains: impl Into<Option<usize>>) -> Self {
        Self { chains: chains.into(), ..self }
    }

    /// The rows for each update (default 100).
    pub fn batch_size(self, rows: impl Into<Option<usize>>) -> Self {
        Self { batch_size: rows.into(), ..self }
    }

    /// Whether to use the centered gradient (default: yes).
    pub fn centering(self, centering: impl Into<Option<bool>>) -> Self {
        Self { centering: centering.into(), ..self }
    }

    /// How gradients become steps (default: SGD for binary columns alone, and otherwise Adam).
    pub fn optimizer(self, optimizer: impl Into<Option<Optimizer>>) -> Self {
        Self { optimizer: optimizer.into(), ..self }
    }

    /// The first update's step, for a gradient that is a mean over the batch.
    pub fn learning_rate(self, rate: impl Into<Option<f64>>) -> Self {
        Self { learning_rate: rate.into(), ..self }
    }

    /// How the rate changes (default: linearly to 0).
    pub fn schedule(self, schedule: impl Into<Option<Schedule>>) -> Self {
        Self { schedule: schedule.into(), ..self }
    }

    /// The share of its velocity that SGD keeps (default 0).
    pub fn momentum(self, momentum: impl Into<Option<f64>>) -> Self {
        Self { momentum: momentum.into(), ..self }
    }

    /// The penalty on `Σ|w|`, against the mean log-likelihood (default 0).
    pub fn l1(self, penalty: impl Into<Option<f64>>) -> Self {
        Self { l1: penalty.into(), ..self }
    }

    /// The penalty on `½ Σw²`, against the mean log-likelihood.
    pub fn l2(self, penalty: impl Into<Option<f64>>) -> Self {
        Self { l2: penalty.into(), ..self }
    }

    /// The mean activity to pull each hidden unit toward (default: no pull).
    pub fn sparsity(self, target: impl Into<Option<f64>>) -> Self {
        Self { sparsity: target.into(), ..self }
    }

    /// The strength of that pull (default 1).
    pub fn sparsity_cost(self, cost: impl Into<Option<f64>>) -> Self {
        Self { sparsity_cost: cost.into(), ..self }
    }

    /// The seed (default 0). It gives the same model on any number of threads.
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// The threads, arithmetic and observer of training, and of the model that it makes.
    pub fn runtime(self, runtime: Runtime) -> Self {
        Self { runtime, ..self }
    }
}
