//! The seam between algorithms and hardware.
//!
//! An [`Engine`] holds the weights, the data, the chains and the optimiser's memory, and offers a
//! few coarse operations. Trainers, samplers and estimators are written once, against it.

mod accelerator;
mod cpu;

use std::ops::Range;
use std::sync::Arc;

pub use accelerator::{Accelerator, Needs};
pub use cpu::CpuEngine;
use harmonium_kernels::{Ascent, Batch, BatchBuilder, BitMatrix, Dataset, Matrix, Stream};
use serde::{Deserialize, Serialize};

use crate::likelihood::Expectations;
use crate::units::Total;
use crate::{Fault, Path, Rbm};

/// With landmarks, a jump is offered in each sweep or step whose number is a multiple of this. It
/// costs about as much as those sweeps do.
pub const SWEEPS_PER_JUMP: usize = 8;
/// The clamped sweeps that fill the gaps of a row that a chain starts from.
pub const SWEEPS_TO_FILL: usize = 200;

/// The weight of each batch in the sliding mean `λ` of centering.
pub const SLIDE: f32 = 0.01;

/// The arithmetic of sampling and of the gradient. The parameters are always `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Precision {
    /// Weights of 16 bits while that is safe and fine enough, else `f32`.
    #[default]
    Auto,
    /// Always `f32`.
    F32,
}

/// Where chains start.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// One at each row of the selected batch, with the hidden layer drawn from it.
    Batch,
    /// This many, with every unit off: for annealing, whose first step forgets the state.
    Blank(usize),
    /// At given states of the hidden layer, on a ladder if there are rungs.
    Hidden {
        /// The chains of each rung in turn, and last those of the RBM itself.
        states: &'a BitMatrix,
        /// The places on the path of the rungs below the RBM.
        rungs: &'a [f64],
    },
}

/// What one update of the parameters does with the statistics.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The optimiser's step. Its penalties apply to the weights alone.
    pub ascent: Ascent,
    /// Whether to step in the parameters of the centered energy (Melchior et al. 2016).
    pub centering: bool,
    /// A pull on the hidden units' mean activity.
    pub sparsity: Option<Sparsity>,
    /// Whether the `σ` of Gaussian units is stepped too.
    pub learns_sigma: bool,
}

/// How an engine's statistics are joined with those of other engines, which have the same weights.
pub struct Pooling<'a> {
    /// This engine's part of the batch's rows, and of the chains.
    pub fractions: [f32; 2],
    /// Each unit's sums over the data of all.
    pub totals: &'a [Total],
    /// Replaces values by their sums over the engines.
    pub sum: &'a dyn Fn(&mut [f32]),
}

/// A penalty of `cost` times the cross-entropy between `target` and each unit's mean activity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sparsity {
    /// The activity to pull toward.
    pub target: f32,
    /// The strength of the pull.
    pub cost: f32,
}

/// The states of all chains, one to a row.
#[derive(Clone, Debug, PartialEq)]
pub struct States {
    /// The visible layer's values.
    pub visible: Batch,
    /// The hidden layer, which was drawn from it.
    pub hidden: BitMatrix,
    /// How many of the states have come up a ladder from its bottom.
    pub renewed: usize,
}

impl States {
    /// The first `count` states of these sets, of which there is at least one.
    pub(crate) fn joined(sets: &[Self], count: usize) -> Self {
        let mut visible = BatchBuilder::new(sets[0].visible.columns());
        let mut hidden = BitMatrix::zeros(0, sets[0].hidden.columns());
        let rows = sets.iter().flat_map(|set| set.visible.iter().zip(set.hidden.iter()));
        for (values, state) in rows.take(count) {
            visible.push(values);
            hidden.push_row().copy_from_slice(state);
        }
        Self {
            visible: visible.finish(),
            hidden,
            renewed: sets.iter().map(|set| set.renewed).sum(),
        }
    }
}

/// What updates remember beside the parameters, in a form that any engine can take over.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// `μ` of centering: the mean of the data.
    pub visible_offsets: Vec<f32>,
    /// `λ` of centering: a sliding mean of the features.
    pub hidden_offsets: Vec<f32>,
    /// A row for each of the optimiser's averages: `W` row by row, then `b`, then `c`, and with
    /// Gaussian units `log σ`.
    pub optimizer: Matrix,
    /// The step of the fixed-point weights, if they are in use.
    pub step: Option<f32>,
    /// If the data has gaps: for each row, the hidden state of its clamped chain, and then whether
    /// it has one yet.
    pub fills: Option<BitMatrix>,
}

impl Memory {
    /// The columns of [`Self::optimizer`] for this machine.
    pub fn parameters(rbm: &Rbm) -> usize {
        let (visible, hidden) = rbm.shape();
        visible * hidden + visible + hidden + rbm.visible.log_sigma().map_or(0, <[f32]>::len)
    }
}

/// How much an engine should be given at once.
#[derive(Clone, Copy, Debug)]
pub struct Appetite {
    /// The chains that keep it busy.
    pub chains: usize,
    /// About how many processors' work it does.
    pub speed: usize,
    /// The updates between two looks at the parameters.
    pub updates: u64,
}

impl Appetite {
    /// That of a processor.
    pub const PROCESSOR: Self = Self { chains: 1024, speed: 1, updates: 1 };
}

/// Runs one RBM on some hardware.
///
/// An operation that gives nothing back may only be queued. If it fails, so does every later read.
///
/// Chain `n` draws from `stream.child(n)` alone, so results do not depend on how work is divided.
pub trait Engine: Send {
    /// An engine like this one, for another RBM.
    fn sibling(&self, rbm: Rbm) -> Result<Box<dyn Engine>, Fault>;

    /// How much it should be given at once.
    fn appetite(&self) -> Appetite;

    /// The threads that work on the host may use.
    fn threads(&self) -> usize;

    /// A copy of the current parameters.
    fn rbm(&self) -> Result<Rbm, Fault>;

    /// The numbers of visible and of hidden units.
    fn shape(&self) -> (usize, usize);

    /// Whether the parameters are sound, in the sense of [`Rbm::is_sound`].
    fn is_sound(&self) -> Result<bool, Fault>;

    /// Sets the rows that batches are taken from.
    fn load_data(&mut self, data: Arc<Dataset>);

    /// Sets the path that places refer to.
    fn load_path(&mut self, path: &Path);

    /// Makes these rows of the data the batch, as seen by the current parameters.
    fn select_batch(&mut self, rows: &[usize]);

    /// Fills the gaps of the batch by so many sweeps with the known units clamped. Each row's chain
    /// goes on from where it was when the row was last in a batch.
    fn fill_gaps(&mut self, sweeps: usize, stream: Stream);

    /// Draws of the hidden states of the batch's rows, up to [`Path::MOST_LANDMARKS`].
    fn draw_from_batch(&mut self, stream: Stream) -> Result<BitMatrix, Fault>;

    /// Replaces the landmarks of the path.
    fn set_landmarks(&mut self, landmarks: BitMatrix);

    /// Replaces the chains.
    fn start_chains(&mut self, start: Start<'_>, stream: Stream);

    /// Runs the sweeps with these numbers. Each draws `v` given `h`, and then `h` given `v`. On a
    /// ladder, neighbouring rungs may swap `v` in between, by the Metropolis rule. Chains of counts
    /// take the lengths of the batch's rows in turn.
    fn advance(&mut self, sweeps: Range<usize>, stream: Stream);

    /// Sets the visible layer of each chain to its means, for an update. The chains end there.
    fn reconstruct(&mut self);

    /// Runs these steps through places of the path. Step `k` draws `v` at `places[k]`, adds the
    /// change in `−F(v)` to the chain's log-weight, and draws `h` at `places[k + 1]`.
    fn anneal(&mut self, places: &[f64], steps: Range<usize>, stream: Stream);

    /// What annealing has added up since the chains started.
    fn log_weights(&self) -> Result<Vec<f64>, Fault>;

    /// For each chain, the change in `−F(v)` from the weights that sampling uses to the `f32` ones.
    fn rounding_gains(&self) -> Result<Vec<f64>, Fault>;

    /// A copy of the states of the RBM's own chains.
    fn states(&self) -> Result<States, Fault>;

    /// The hidden states on all rungs, as [`Start::Hidden`] takes them.
    fn ladder_states(&self) -> Result<BitMatrix, Fault>;

    /// Steps the parameters along the batch's statistics minus the model's. Those are `exact` if
    /// there are no chains, or else those of chains that have advanced since the last update.
    fn update(&mut self, update: &Update, exact: Option<&Expectations>, stream: Stream);

    /// The same, with statistics that are summed with those of other engines first.
    fn update_pooled(
        &mut self,
        update: &Update,
        exact: Option<&Expectations>,
        pooling: &Pooling<'_>,
        stream: Stream,
    );

    /// A copy of what updates remember, if there has been one.
    fn memory(&self) -> Result<Option<Memory>, Fault>;

    /// Takes over what another engine's updates remembered.
    fn restore(&mut self, memory: &Memory);
}

/// The [`sweep_cost`] that would take a processor as long as these chains take the engine.
pub(crate) fn sweep_time(engine: &dyn Engine, chains: usize) -> usize {
    sweep_cost(engine.shape(), chains) / engine.appetite().speed
}

/// About how many weights a sweep of so many chains visits, or costs as much as.
pub fn sweep_cost((visible, hidden): (usize, usize), chains: usize) -> usize {
    // Drawing a unit costs as much as a hundred weights, and a chain's overhead that of 100 units.
    chains.saturating_mul(visible * hidden + 100 * (visible + hidden + 100))
}
