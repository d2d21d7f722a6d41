//! A schema and a network, and what users do with them.

mod bound;
mod columns;
mod conditions;
mod documents;
mod evaluate;
mod impute;
mod info;
mod log_z;
mod quantities;
mod sample;
mod score;
mod stack;
mod theory;

use std::sync::{Arc, OnceLock};

pub use bound::BoundEvaluation;
pub use columns::ColumnInfo;
pub(crate) use columns::{
    describe, encode, encode_plain, hidden_table, informative_rows, layout_of,
};
pub(crate) use documents::{
    rough_log_likelihoods, scale_to_lengths, unigram_per_word, word_scores,
};
pub use evaluate::{Baseline, Evaluation};
pub(crate) use evaluate::{LEAST_GAIN, no_better_than};
use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::units::{Layer, Layout};
use harmonium_core::{Independent, Interrupted, Path, Progress, Rbm};
use harmonium_data::Schema;
use harmonium_kernels::{BitMatrix, Matrix, Pool, Stream, Tiled};
pub use impute::ImputeOptions;
pub(crate) use log_z::DEFAULT_WORK;
pub use log_z::{LikelihoodOptions, LogZ, LogZMethod};
pub use sample::{SampleMethod, SampleOptions};
pub use score::ScoreOptions;
pub(crate) use score::as_states;
pub use theory::CdBias;

use crate::table::checked_names;
use crate::{CurvePoint, Error, ErrorKind, Result, Runtime, Settings, Task};

// Children of a job's seed.
const GAPS_STREAM: u64 = 3;
const DRAWING_STREAM: u64 = 4;
// Work that no GPU takes.
const GAPS: &str = "inferring missing cells";
const COUNTS: &str = "a model of word counts";

/// A restricted Boltzmann machine, and all that is needed to use it on a user's tables. A clone
/// shares the parameters.
///
/// The energy is `E(v, h) = −b·v − c·h − vᵀWh`. A Gaussian unit has `(v − b)²/2σ²` in place of
/// `−bv`, and meets the weights as `v/σ`. Missing cells are summed out. Each row's result depends on that row and
/// the model alone, except that draws are independent even for equal rows.
///
/// With [several layers](crate::TrainOptions::layers) it is a deep belief network. That has features,
/// samples and a bound on its likelihood; its parameters, settings and imputations are its first layer's.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) parts: Arc<Parts>,
    pub(crate) runtime: Runtime,
}

/// What a model file holds.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub schema: Schema,
    pub rbm: Rbm,
    /// Independent columns, fitted to the training rows.
    pub baseline: Option<Independent>,
    /// Models from along training, for trajectory tempering.
    pub anchors: Vec<Rbm>,
    /// Hidden states of the chains, for jumping between modes.
    pub landmarks: BitMatrix,
    pub settings: Option<Settings>,
    pub learning_curve: Vec<CurvePoint>,
    pub log_z: OnceLock<LogZ>,
    /// The further layers of a deep belief network, which have none of their own.
    pub upper: Vec<Arc<Parts>>,
}

impl Model {
    pub(crate) fn new(parts: Parts, runtime: Runtime) -> Self {
        Self { parts: Arc::new(parts), runtime }
    }

    /// A model of binary units with these parameters. `weights` holds one row for each visible unit.
    pub fn from_parameters(
        weights: &[f32],
        visible_bias: &[f32],
        hidden_bias: &[f32],
    ) -> Result<Self> {
        let (visible, hidden) = (visible_bias.len(), hidden_bias.len());
        if weights.is_empty() || visible.checked_mul(hidden) != Some(weights.len()) {
            let count = weights.len();
            let message = format!("{count} weights do not join {visible} units to {hidden}");
            return Err(Error::new(ErrorKind::Model, message));
        }
        let rbm = Rbm::new(
            Layer::bernoulli(visible_bias.to_vec()),
            Layer::bernoulli(hidden_bias.to_vec()),
            Tiled::from_matrix(&Matrix::new(visible, hidden, weights.to_vec())),
        );
        if !rbm.is_sound() {
            return Err(Error::new(
                ErrorKind::Model,
                "a parameter is NaN, infinite or beyond 1e15",
            ));
        }
        let parts = Parts {
            schema: Schema::plain(visible),
            rbm,
            baseline: None,
            anchors: Vec::new(),
            landmarks: BitMatrix::default(),
            settings: None,
            learning_curve: Vec::new(),
            log_z: OnceLock::new(),
            upper: Vec::new(),
        };
        Ok(Self::new(parts, Runtime::new()))
    }

    /// The same model, with these names for its columns.
    pub fn with_column_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let names = checked_names(names, self.parts.schema.columns)?;
        Arc::make_mut(&mut self.parts).schema.names = Some(names);
        Ok(self)
    }

    /// The same model, with its jobs run by `runtime`.
    #[must_use]
    pub fn with_runtime(&self, runtime: Runtime) -> Self {
        Self { parts: Arc::clone(&self.parts), runtime }
    }

    /// The number of visible units.
    pub fn visible_units(&self) -> usize {
        self.parts.rbm.visible().units()
    }

    /// The number of hidden units.
    pub fn hidden_units(&self) -> usize {
        self.parts.rbm.hidden().units()
    }

    /// A copy of `W`, with one row for each visible unit.
    pub fn weights(&self) -> Vec<f32> {
        self.parts.rbm.weights().to_matrix().into_values()
    }

    /// `b`.
    pub fn visible_bias(&self) -> &[f32] {
        self.parts.rbm.visible().stored_bias()
    }

    /// `c`.
    pub fn hidden_bias(&self) -> &[f32] {
        self.parts.rbm.hidden().bias()
    }

    /// `log σ` of each visible unit, if some are Gaussian. It is 0 for the others.
    pub fn visible_log_sigma(&self) -> Option<&[f32]> {
        self.parts.rbm.visible().log_sigma()
    }

    /// How the model was trained, unless it was built from parameters.
    pub fn settings(&self) -> Option<&Settings> {
        self.parts.settings.as_ref()
    }

    /// The measurements on held-out rows during training.
    pub fn learning_curve(&self) -> &[CurvePoint] {
        &self.parts.learning_curve
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        self.parts.rbm.visible().layout()
    }

    /// Runs work on rows that may have gaps.
    fn infer<T>(
        &self,
        work: impl FnOnce(
            &Inference<'_>,
            &mut Pool,
            Progress<'_>,
        ) -> std::result::Result<T, Interrupted>,
    ) -> Result<T> {
        let (base, progress) = (self.base(), &mut self.runtime.progress(Task::Inferring));
        Ok(work(
            &Inference::new(&self.parts.rbm, &base, Effort::Full),
            &mut self.runtime.pool(),
            progress,
        )?)
    }

    /// Where annealing starts.
    pub(crate) fn base(&self) -> Independent {
        self.parts.baseline.clone().unwrap_or_else(|| Independent(self.parts.rbm.visible().clone()))
    }

    /// The way from independent columns to the model, through its stored trajectory if it has one.
    pub(crate) fn path(&self) -> Path {
        Path {
            base: self.base(),
            anchors: self.parts.anchors.clone(),
            landmarks: self.parts.landmarks.clone(),
        }
    }
}

/// The stream of estimates that have one right answer for a row with gaps.
fn gaps_stream(seed: Option<u64>) -> Stream {
    Stream::new(seed.unwrap_or(0)).child(GAPS_STREAM)
}
