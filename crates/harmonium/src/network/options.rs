//! The options of fine-tuning as the user gave them, and with their gaps filled.

use std::time::Duration;

use harmonium_core::deep::Regimen;
use harmonium_core::train::Plan;
use serde::{Deserialize, Serialize};

use super::Goal;
use super::examples::{goal_of, label_schema, paired};
use crate::error::{require, require_count, require_memory};
use crate::train::{MOST_CELLS, counted_rows, two_digits};
use crate::{Method, Optimizer, Result, Runtime, Schedule, Table, Validation};

const BATCH_SIZE: usize = 128;
const FEWEST_UPDATES: f64 = 1000.0;
/// The weights that are visited unasked, over all rows of all updates: some minutes.
const MOST_WORK: f64 = 1e13;

/// How to fine-tune. What is set is obeyed exactly, and [`FinetuneSettings`] records the rest.
///
/// It needs one of [`Self::labels`], [`Self::target`] and [`Goal::Autoencoder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FinetuneOptions {
    pub(super) goal: Option<Goal>,
    pub(super) labels: Option<Table>,
    pub(super) target: Option<String>,
    pub(super) valid: Option<Validation>,
    pub(super) valid_labels: Option<Table>,
    pub(super) class_weights: Vec<(String, f64)>,
    pub(super) balanced: bool,
    pub(super) time: Option<Duration>,
    pub(super) seed: Option<u64>,
    pub(super) runtime: Option<Runtime>,
    from_random: bool,
    epochs: Option<u64>,
    updates: Option<u64>,
    batch_size: Option<usize>,
    learning_rate: Option<f64>,
    pretrained_rate: Option<f64>,
    schedule: Option<Schedule>,
    dropout: Option<f64>,
    input_dropout: Option<f64>,
    l2: Option<f64>,
}

/// What a run of fine-tuning did, named as in [`FinetuneOptions`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FinetuneSettings {
    /// The rows trained on.
    pub rows: usize,
    /// The rows held out.
    pub valid_rows: usize,
    /// Whether the pretrained weights were thrown away.
    pub from_random: bool,
    /// The number of updates that the schedule spans.
    pub updates: u64,
    /// The updates that had been made when the network was taken.
    pub updates_made: u64,
    /// Whether the held-out rows may end the run and choose the network.
    pub early_stopping: bool,
    /// The rows for each update.
    pub batch_size: usize,
    /// Adam's highest rate.
    pub learning_rate: f64,
    /// The share of that which pretrained layers got.
    pub pretrained_rate: f64,
    /// How the rate changed.
    pub schedule: Schedule,
    /// The share of the hidden units that was dropped.
    pub dropout: f64,
    /// That of the inputs.
    pub input_dropout: f64,
    /// The penalty on `½ Σw²`.
    pub l2: f64,
    /// How much a row of each class counted; empty if all counted alike.
    pub class_weights: Vec<f64>,
    /// The seed.
    pub seed: u64,
}

impl FinetuneOptions {
    /// Everything left to the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to make (default: a classifier for words or up to 30 whole numbers, else a regressor).
    pub fn goal(self, goal: impl Into<Option<Goal>>) -> Self {
        Self { goal: goal.into(), ..self }
    }

    /// A label for each row, or several numbers. Rows whose label is missing are left out.
    pub fn labels(self, labels: impl Into<Option<Table>>) -> Self {
        Self { labels: labels.into(), ..self }
    }

    /// The data's own column of labels, by its name or its number from 1.
    pub fn target<'a>(self, column: impl Into<Option<&'a str>>) -> Self {
        Self { target: column.into().map(str::to_owned), ..self }
    }

    /// The held-out rows (default: a tenth, at most 5,000, and none of fewer than 100 rows).
    pub fn valid(self, valid: impl Into<Option<Validation>>) -> Self {
        Self { valid: valid.into(), ..self }
    }

    /// The labels of [`Validation::Rows`], if those do not have them.
    pub fn valid_labels(self, labels: impl Into<Option<Table>>) -> Self {
        Self { valid_labels: labels.into(), ..self }
    }

    /// How much a row of one class counts (default 1). Each call sets one.
    pub fn class_weight(mut self, label: &str, weight: f64) -> Self {
        self.class_weights.push((label.to_owned(), weight));
        self
    }

    /// Lets each class count as much as any other, however rare it is.
    pub fn balanced(self, balanced: bool) -> Self {
        Self { balanced, ..self }
    }

    /// Keeps only the model's shape, to show what pretraining is worth.
    pub fn from_random(self, from_random: bool) -> Self {
        Self { from_random, ..self }
    }

    /// The length, in passes over the rows. This turns early stopping off.
    pub fn epochs(self, epochs: impl Into<Option<u64>>) -> Self {
        Self { epochs: epochs.into(), ..self }
    }

    /// The length, in batches. This turns early stopping off.
    pub fn updates(self, updates: impl Into<Option<u64>>) -> Self {
        Self { updates: updates.into(), ..self }
    }

    /// A budget, which is turned into a number of updates at this machine's speed.
    pub fn time(self, time: impl Into<Option<Duration>>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// The rows for each update (default 128).
    pub fn batch_size(self, rows: impl Into<Option<usize>>) -> Self {
        Self { batch_size: rows.into(), ..self }
    }

    /// Adam's highest rate.
    pub fn learning_rate(self, rate: impl Into<Option<f64>>) -> Self {
        Self { learning_rate: rate.into(), ..self }
    }

    /// The share of that rate which pretrained layers get; 0 keeps their weights as they are.
    pub fn pretrained_rate(self, share: impl Into<Option<f64>>) -> Self {
        Self { pretrained_rate: share.into(), ..self }
    }

    /// How the rate changes, after it has risen for a fiftieth of the run (default: linearly to 0).
    pub fn schedule(self, schedule: impl Into<Option<Schedule>>) -> Self {
        Self { schedule: schedule.into(), ..self }
    }

    /// The share of the logistic hidden units that each row goes without.
    pub fn dropout(self, share: impl Into<Option<f64>>) -> Self {
        Self { dropout: share.into(), ..self }
    }

    /// The share of the inputs that each row goes without.
    pub fn input_dropout(self, share: impl Into<Option<f64>>) -> Self {
        Self { input_dropout: share.into(), ..self }
    }

    /// The penalty on `½ Σw²` (default 0).
    pub fn l2(self, penalty: impl Into<Option<f64>>) -> Self {
        Self { l2: penalty.into(), ..self }
    }

    /// The seed (default 0). It gives the same network on any number of threads.
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// The threads and the observer (default: the model's).
    pub fn runtime(self, runtime: Runtime) -> Self {
        Self { runtime: Some(runtime), ..self }
    }

    /// Finds out, before a model is pretrained for it, whether these options and their labels
    /// could be used with `data`.
    pub fn check(&self, data: &Table) -> Result<()> {
        self.resolve(Goal::Classifier, [1, 0, 0], &[1, 1])?;
        let Some(labels) = &self.labels else { return Ok(()) };
        let labels = counted_rows(data, &Runtime::new())(&paired(data, labels.0.clone())?);
        label_schema(&labels, self.goal.unwrap_or_else(|| goal_of(&labels))).map(drop)
    }

    /// The settings for so many rows, held-out rows and rows of pretraining, and layers of these widths from the input on.
    pub(super) fn resolve(
        &self,
        goal: Goal,
        [rows, valid_rows, pretrained_rows]: [usize; 3],
        widths: &[usize],
    ) -> Result<FinetuneSettings> {
        let lengths = [self.epochs.is_some(), self.updates.is_some(), self.time.is_some()];
        require(
            lengths.iter().filter(|&&it| it).count() <= 1,
            "give only one of epochs, updates and a time",
        )?;
        require(self.time.is_none_or(|time| !time.is_zero()), "the time must be above 0")?;
        require(
            !self.from_random || self.pretrained_rate.is_none(),
            "from random weights, no layer is pretrained",
        )?;
        let (asked_size, all_units) =
            (self.batch_size.unwrap_or(BATCH_SIZE), widths.iter().sum::<usize>());
        require_count("the batch size", asked_size, 1, (MOST_CELLS / all_units).max(BATCH_SIZE))?;
        let (batch_size, is_autoencoder) = (asked_size.min(rows), goal == Goal::Autoencoder);
        let (per_epoch, weights) = (
            rows.div_ceil(batch_size) as u64,
            widths.windows(2).map(|it| it[0] * it[1]).sum::<usize>(),
        );
        let what = format_args!("fine-tuning {weights} weights in batches of {batch_size}");
        require_memory(
            40 * weights + 16 * batch_size * all_units,
            what,
            "use smaller layers or batches",
        )?;
        let worth =
            (per_epoch as f64 * if is_autoencoder { 100.0 } else { 50.0 }).max(FEWEST_UPDATES);
        let usual =
            worth.min(MOST_WORK / (batch_size.max(BATCH_SIZE) * weights) as f64).max(100.0) as u64;
        let asked = self.epochs.map(|epochs| epochs.saturating_mul(per_epoch)).or(self.updates);
        // A wide network must lean on what it has seen without labels, if those are few.
        let are_few =
            10 * rows <= pretrained_rows && widths[1..widths.len() - 1].iter().all(|&it| it >= 100);
        let pretrained_rate = if is_autoencoder || self.from_random {
            1.0
        } else if are_few {
            0.15
        } else {
            0.5
        };
        let dropout = match goal {
            Goal::Classifier if are_few => [0.3, 0.5],
            Goal::Classifier => [0.2, 0.2],
            Goal::Regressor => [0.0, 0.1],
            Goal::Autoencoder => [0.0, 0.0],
        };
        let widest = widths.iter().copied().max().unwrap_or(1) as f64;
        let settings = FinetuneSettings {
            rows,
            valid_rows,
            from_random: self.from_random,
            updates: asked.unwrap_or(usual),
            updates_made: 0,
            early_stopping: asked.is_none() && valid_rows > 0,
            batch_size,
            learning_rate: self
                .learning_rate
                .unwrap_or(two_digits((0.15 / widest.sqrt()).min(0.02))),
            pretrained_rate: self.pretrained_rate.unwrap_or(pretrained_rate),
            schedule: self.schedule.unwrap_or(Schedule::Linear),
            dropout: self.dropout.unwrap_or(dropout[1]),
            // In a narrow table no column can stand in for another.
            input_dropout: self.input_dropout.unwrap_or(if widths[0] >= 200 {
                dropout[0]
            } else {
                0.0
            }),
            l2: self.l2.unwrap_or(0.0),
            class_weights: Vec::new(),
            seed: self.seed.unwrap_or(0),
        };
        require(settings.updates > 0, "the number of epochs or updates must be at least 1")?;
        for (what, value, range, rule) in [
            (
                "the learning rate",
                settings.learning_rate,
                f32::MIN_POSITIVE..f32::MAX,
                "a number above 0",
            ),
            ("the pretrained rate", settings.pretrained_rate, 0.0..f32::MAX, "a number from 0"),
            ("the L2 penalty", settings.l2, 0.0..f32::MAX, "a number from 0"),
            ("the dropout", settings.dropout, 0.0..1.0, "from 0 to below 1"),
            ("the input dropout", settings.input_dropout, 0.0..1.0, "from 0 to below 1"),
        ] {
            require(
                range.contains(&(value as f32)),
                format_args!("{what} must be {rule}, not {value}"),
            )?;
        }
        Ok(settings)
    }
}

impl FinetuneSettings {
    /// The length of fine-tuning, in passes over the rows.
    pub fn epochs(&self) -> f64 {
        self.updates as f64 / self.rows.div_ceil(self.batch_size.max(1)) as f64
    }

    pub(super) fn plan(&self) -> Plan {
        Plan {
            method: Method::Exact,
            gibbs_steps: 0,
            chains: 0,
            batch_size: self.batch_size,
            shuffle: true,
            updates: 0..self.updates,
            optimizer: Optimizer::Adam,
            momentum: 0.0,
            learning_rate: self.learning_rate as f32,
            schedule: self.schedule,
            centering: true,
            learns_sigma: false,
            l1: 0.0,
            l2: self.l2 as f32,
            sparsity: None,
            seed: self.seed,
        }
    }

    pub(super) fn regimen(&self, pretrained_layers: usize) -> Regimen {
        Regimen {
            dropout: [self.input_dropout as f32, self.dropout as f32],
            pretrained: (pretrained_layers, self.pretrained_rate as f32),
            warm_up: self.updates / 50,
        }
    }
}
