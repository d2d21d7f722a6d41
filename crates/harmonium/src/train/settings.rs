//! The options of training once they are checked, and the gaps filled in from the data.

use harmonium_core::engine::Sparsity;
use harmonium_core::likelihood::enumeration_cost;
use harmonium_core::sample::Ladder;
use harmonium_core::train::Plan;
use harmonium_core::units::{Block, Kind, Layout};
use harmonium_kernels::padded;
use serde::{Deserialize, Serialize};

use crate::error::{require, require_count, require_memory};
use crate::{HiddenKind, Method, Optimizer, Precision, Result, Schedule, Sigma, TrainOptions};

/// The most weights, or values of a batch or of the chains: a gigabyte in `f32`.
pub(crate) const MOST_CELLS: usize = 1 << 28;

/// What training takes for each weight, with plain SGD.
pub(super) const LEAST_BYTES_PER_WEIGHT: usize = 44;

/// An exact update may take a few tenths of a second.
const MOST_EXACT_COST: u64 = 1 << 35;

/// What a run of training did, named as in [`TrainOptions`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// The rows trained on.
    pub rows: usize,
    /// The rows held out.
    pub valid_rows: usize,
    /// The number of hidden units.
    pub hidden: usize,
    /// Their kind.
    pub hidden_kind: HiddenKind,
    /// The number of updates that the schedule spans.
    pub updates: u64,
    /// The updates that had been made when the model was taken.
    pub updates_made: u64,
    /// Whether the held-out rows may end the run and choose the model.
    pub early_stopping: bool,
    /// Where the model's samples came from.
    pub method: Method,
    /// The sweeps for each update.
    pub gibbs_steps: usize,
    /// The number of chains.
    pub chains: usize,
    /// The rows for each update.
    pub batch_size: usize,
    /// Whether the gradient was centered.
    pub centering: bool,
    /// What became of `σ`, if there are Gaussian units.
    pub sigma: Option<Sigma>,
    /// The identity by which sequences were reweighted.
    pub reweight: Option<f64>,
    /// How gradients became steps.
    pub optimizer: Optimizer,
    /// The first update's rate.
    pub learning_rate: f64,
    /// How the rate changed.
    pub schedule: Schedule,
    /// SGD's momentum.
    pub momentum: f64,
    /// The penalty on `Σ|w|`.
    pub l1: f64,
    /// The penalty on `½ Σw²`.
    pub l2: f64,
    /// The target of the hidden units' activity.
    pub sparsity: Option<f64>,
    /// The strength of the pull toward it.
    pub sparsity_cost: f64,
    /// The seed.
    pub seed: u64,
    /// The arithmetic that was asked for.
    pub precision: Precision,
}

impl Settings {
    /// The length of training, in passes over the rows.
    pub fn epochs(&self) -> f64 {
        self.updates as f64 / self.rows.div_ceil(self.batch_size.max(1)) as f64
    }

    /// Refuses an option that says otherwise.
    pub(super) fn require_agreement(&self, options: &TrainOptions) -> Result<()> {
        fn differs<T: PartialEq>(given: Option<T>, stored: T) -> bool {
            given.is_some_and(|given| given != stored)
        }
        let contradictions = [
            ("hidden", differs(options.hidden, self.hidden)),
            ("epochs", differs(options.epochs.map(|epochs| epochs as f64), self.epochs())),
            ("updates", differs(options.updates, self.updates)),
            ("method", differs(options.method, self.method)),
            ("gibbs_steps", differs(options.gibbs_steps, self.gibbs_steps)),
            ("chains", differs(options.chains, self.chains)),
            (
                "batch_size",
                differs(options.batch_size.map(|it| it.min(self.rows)), self.batch_size),
            ),
            ("centering", differs(options.centering, self.centering)),
            ("sigma", differs(options.sigma.map(Some), self.sigma)),
            ("reweight", differs(options.reweight.map(Some), self.reweight)),
            ("optimizer", differs(options.optimizer, self.optimizer)),
            ("learning_rate", differs(options.learning_rate, self.learning_rate)),
            ("schedule", differs(options.schedule, self.schedule)),
            ("momentum", differs(options.momentum, self.momentum)),
            ("l1", differs(options.l1, self.l1)),
            ("l2", differs(options.l2, self.l2)),
            ("sparsity", differs(options.sparsity.map(Some), self.sparsity)),
            ("sparsity_cost", differs(options.sparsity_cost, self.sparsity_cost)),
            ("precision", ![Precision::Auto, self.precision].contains(&options.runtime.precision)),
            ("seed", differs(options.seed, self.seed)),
        ];
        contradictions.into_iter().try_for_each(|(name, differs)| {
            require(
                !differs,
                format_args!(
                    "the option {name} differs from the checkpoint's; leave it out, or start afresh"
                ),
            )
        })
    }

    pub(super) fn check(&self, layout: &Layout) -> Result<()> {
        let columns = layout.units();
        // Storage is padded, so a narrow table does not make room for more hidden units.
        require_count("the number of hidden units", self.hidden, 1, MOST_CELLS / columns.max(32))?;
        let most_rows = (MOST_CELLS / (columns + self.hidden).max(64)).max(100);
        require_count("the batch size", self.batch_size, 1, most_rows)?;
        require(
            !layout.has(Kind::Counts) || matches!(self.method, Method::Cd | Method::Pcd),
            "counts are trained by cd or pcd, since each length of document is a model of its own",
        )?;
        if self.method == Method::Exact {
            let is_small =
                enumeration_cost(layout, self.hidden).is_some_and(|cost| cost <= MOST_EXACT_COST);
            require(
                is_small,
                "exact training needs a layer of at most about 20 binary units; lower --hidden",
            )?;
        } else {
            let rungs = if self.method.is_tempered() { Ladder::MOST_RUNGS } else { 1 };
            require_count("the number of chains", self.chains, 1, (most_rows / rungs).max(100))?;
            require_count("the number of Gibbs steps", self.gibbs_steps, 1, 1 << 20)?;
        }
        require(self.updates > 0, "the number of epochs or updates must be at least 1")?;
        // These are checked as the `f32` values that training will use.
        let within = |what: &str, value: f64, holds: fn(f32) -> bool, rule: &str| {
            let is_valid = (value as f32).is_finite() && holds(value as f32);
            require(is_valid, format_args!("{what} must be {rule}, not {value}"))
        };
        within("the momentum", self.momentum, |x| (0.0..1.0).contains(&x), "from 0 to below 1")?;
        within("the learning rate", self.learning_rate, |x| x > 0.0, "a number above 0")?;
        within("the L1 penalty", self.l1, |x| x >= 0.0, "a number from 0")?;
        within("the L2 penalty", self.l2, |x| x >= 0.0, "a number from 0")?;
        within("the sparsity cost", self.sparsity_cost, |x| x >= 0.0, "a number from 0")?;
        let target = self.sparsity.unwrap_or(0.5);
        within("the sparsity target", target, |x| 0.0 < x && x < 1.0, "between 0 and 1")
    }

    /// Refuses a run that would not fit. The figures are measured peaks, with a checkpoint and the best model so far.
    pub(super) fn require_memory(&self, visible: usize) -> Result<()> {
        let has_moments = self.optimizer == Optimizer::Adam || self.momentum > 0.0;
        let (for_anchors, per_state) = match self.method {
            Method::Trajectory => (100, 160),
            method if method.is_tempered() => (0, 160),
            Method::Jump => (0, 18),
            _ => (0, 10),
        };
        let per_weight = LEAST_BYTES_PER_WEIGHT + for_anchors + if has_moments { 24 } else { 0 };
        let bytes = per_weight * padded(visible) * padded(self.hidden)
            + (per_state * self.chains + 8 * self.batch_size) * (visible + self.hidden);
        let what = format_args!(
            "training {visible} × {} weights with {} chains",
            self.hidden, self.chains
        );
        require_memory(bytes, what, "use fewer columns, hidden units or chains")
    }

    pub(super) fn hidden_block(&self) -> Block {
        let is_real = self.hidden_kind == HiddenKind::Gaussian;
        Block { kind: if is_real { Kind::Gaussian } else { Kind::Bernoulli }, units: self.hidden }
    }

    /// The plan for the run, which has these settings from update `first` on.
    pub(super) fn plan(&self, first: u64) -> Plan {
        let cost = self.sparsity_cost as f32;
        Plan {
            method: self.method,
            gibbs_steps: self.gibbs_steps,
            chains: self.chains,
            batch_size: self.batch_size,
            shuffle: true,
            updates: first..self.updates,
            optimizer: self.optimizer,
            momentum: self.momentum as f32,
            learning_rate: self.learning_rate as f32,
            schedule: self.schedule,
            centering: self.centering,
            learns_sigma: self.sigma == Some(Sigma::Learn),
            l1: self.l1 as f32,
            l2: self.l2 as f32,
            sparsity: self.sparsity.map(|target| Sparsity { target: target as f32, cost }),
            seed: self.seed,
        }
    }
}

/// An option that would be ignored is refused.
pub(super) fn check_combinations(options: &TrainOptions) -> Result<()> {
    require(options.batch_size != Some(0), "the batch size must be at least 1")?;
    require(
        options.hidden.is_none_or(|it| (1..=MOST_CELLS).contains(&it)),
        format_args!("the number of hidden units must be from 1 to {MOST_CELLS}"),
    )?;
    require(options.time.is_none_or(|time| !time.is_zero()), "the time must be above 0")?;
    require(
        options.time.is_none() || options.epochs.or(options.updates).is_none(),
        "give a time, or epochs or updates, not both",
    )?;
    require(
        options.method != Some(Method::Exact) || options.chains.or(options.gibbs_steps).is_none(),
        "exact training has no chains, so it takes no number of them or of Gibbs steps",
    )?;
    require(
        options.epochs.is_none() || options.updates.is_none(),
        "give epochs or updates, not both",
    )?;
    require(
        options.chains.is_none() || !options.method.is_some_and(Method::is_contrastive),
        "CD starts one chain at each row of the batch, so it takes no number of chains",
    )?;
    require(
        options.momentum.is_none_or(|it| it == 0.0) || options.optimizer != Some(Optimizer::Adam),
        "momentum is an option of SGD; Adam has its own",
    )?;
    require(
        options.sparsity_cost.is_none() || options.sparsity.is_some(),
        "a sparsity cost needs a sparsity target",
    )
}
