//! Settings that have been checked and resolved, and what they mean for each update.

use std::ops::Range;

use harmonium_kernels::{Ascent, Rule};
use serde::{Deserialize, Serialize};

use crate::engine::{Sparsity, Update};

/// Where the model's samples come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Contrastive divergence: chains start at the batch in every update.
    Cd,
    /// The same, ending at the visible means instead of a draw. It learns to reconstruct, which ranks
    /// and predicts well, and gives poor likelihoods.
    MeanField,
    /// Persistent contrastive divergence: chains carry on from one update to the next.
    Pcd,
    /// Persistent chains that can also jump between modes, to states drawn near the rows of the batch.
    Jump,
    /// Parallel tempering: persistent chains that swap states along a ladder of temperatures.
    Pt,
    /// Trajectory tempering: the same on a ladder of the models that training has passed through.
    Trajectory,
    /// No samples: the model's term is summed over all states of its smaller layer.
    Exact,
}

impl Method {
    /// Whether chains start at the batch.
    #[doc(hidden)]
    pub fn is_contrastive(self) -> bool {
        matches!(self, Self::Cd | Self::MeanField)
    }

    /// Whether there is a ladder.
    #[doc(hidden)]
    pub fn is_tempered(self) -> bool {
        matches!(self, Self::Pt | Self::Trajectory)
    }
}

/// How gradients become steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Optimizer {
    /// Stochastic gradient ascent, with or without momentum.
    Sgd,
    /// Adam, with decays of 0.9 and 0.999.
    Adam,
}

/// How the learning rate changes over the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Schedule {
    /// Not at all.
    Constant,
    /// In a straight line to 0.
    Linear,
    /// Along half a cosine to 0.
    Cosine,
}

/// Everything that decides a run, beside the data and the first parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// Where the model's samples come from.
    pub method: Method,
    /// Sweeps for each update; at least 1.
    pub gibbs_steps: usize,
    /// The number of persistent chains.
    pub chains: usize,
    /// Rows for each update.
    pub batch_size: usize,
    /// Whether each epoch takes the rows in a new order.
    pub shuffle: bool,
    /// The numbers of the updates that the schedule spans. An epoch starts at the first.
    pub updates: Range<u64>,
    /// How gradients become steps.
    pub optimizer: Optimizer,
    /// The share of its velocity that SGD keeps.
    pub momentum: f32,
    /// The first update's rate.
    pub learning_rate: f32,
    /// How the rate changes.
    pub schedule: Schedule,
    /// Whether to use the centered gradient.
    pub centering: bool,
    /// Whether the `σ` of Gaussian units is learned, and not left at 1.
    pub learns_sigma: bool,
    /// The penalty on `Σ|w|`.
    pub l1: f32,
    /// The penalty on `½ Σw²`.
    pub l2: f32,
    /// The pull on the hidden units' activity.
    pub sparsity: Option<Sparsity>,
    /// The root of all random streams.
    pub seed: u64,
}

impl Plan {
    /// What the update with this number, from 0, does.
    pub fn update(&self, number: u64) -> Update {
        let Range { start, end } = self.updates;
        let done = ((number - start) as f64 / (end - start) as f64).min(1.0);
        let share = match self.schedule {
            Schedule::Constant => 1.0,
            Schedule::Linear => 1.0 - done,
            Schedule::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * done).cos(),
        };
        let rule = match self.optimizer {
            Optimizer::Sgd if self.momentum == 0.0 => Rule::Plain,
            Optimizer::Sgd => Rule::Momentum(self.momentum),
            Optimizer::Adam => Rule::Adam(number + 1),
        };
        Update {
            ascent: Ascent {
                rule,
                rate: self.learning_rate * share as f32,
                l1: self.l1,
                l2: self.l2,
            },
            centering: self.centering,
            sparsity: self.sparsity,
            learns_sigma: self.learns_sigma,
        }
    }
}
