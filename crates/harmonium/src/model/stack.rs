//! A model of several layers, which is a deep belief network: its layers, and the ways up and down.

use std::sync::{Arc, OnceLock};

use harmonium_core::Rbm;
use harmonium_core::deep::{draw_upward, feed_forward};
use harmonium_data::Schema;
use harmonium_kernels::{Batch, BitMatrix, Dataset, Matrix, Stream};

use super::Parts;
use crate::error::{require, require_count, require_result_memory};
use crate::{Model, Result, Settings, Task};

impl Model {
    /// The number of hidden units in each layer, from the data up.
    pub fn layer_sizes(&self) -> Vec<usize> {
        self.machines().map(|rbm| rbm.shape().1).collect()
    }

    /// How each layer was trained.
    pub fn layer_settings(&self) -> Vec<Option<&Settings>> {
        self.layers().map(|parts| parts.settings.as_ref()).collect()
    }

    /// Whether there are several layers.
    pub fn is_deep(&self) -> bool {
        !self.parts.upper.is_empty()
    }

    /// One layer, counted from 1, as an RBM of its own. A layer of Gaussian units is none.
    pub fn layer(&self, number: usize) -> Result<Self> {
        require_count("the layer", number, 1, self.layer_sizes().len())?;
        let Some(above) = number.checked_sub(2) else { return self.first_layers(1) };
        let parts = Arc::clone(&self.parts.upper[above]);
        require(
            parts.rbm.hidden().has_bit_states(),
            "a layer of Gaussian units cannot be used by itself",
        )?;
        Ok(Self { parts, runtime: self.runtime.clone() })
    }

    /// The model of the first so many layers, whose features are those of the last of them.
    pub fn first_layers(&self, count: usize) -> Result<Self> {
        require_count("the layer", count, 1, self.layer_sizes().len())?;
        let mut model = self.clone();
        if count <= self.parts.upper.len() {
            Arc::make_mut(&mut model.parts).upper.truncate(count - 1);
        }
        Ok(model)
    }

    pub(crate) fn layers(&self) -> impl DoubleEndedIterator<Item = &Parts> + Clone {
        [&*self.parts].into_iter().chain(self.parts.upper.iter().map(|it| &**it))
    }

    pub(crate) fn machines(&self) -> impl DoubleEndedIterator<Item = &Rbm> + Clone {
        self.layers().map(|parts| &parts.rbm)
    }

    /// The most units in any layer, the visible one included.
    pub(super) fn widest_layer(&self) -> usize {
        self.layer_sizes().into_iter().fold(self.visible_units(), usize::max)
    }

    /// The last layer, whatever its units are.
    pub(crate) fn top(&self) -> Self {
        Self {
            parts: Arc::clone(self.parts.upper.last().unwrap_or(&self.parts)),
            runtime: self.runtime.clone(),
        }
    }

    /// The same with its layers exchanged, if its hidden units are Gaussian: chains keep bits.
    pub(super) fn flipped_top(&self) -> Option<Self> {
        let top = self.parts.upper.last().filter(|it| !it.rbm.hidden().has_bit_states())?;
        let parts = Parts {
            schema: Schema::plain(top.rbm.shape().1),
            rbm: top.rbm.flipped(),
            baseline: None,
            anchors: Vec::new(),
            landmarks: BitMatrix::default(),
            log_z: OnceLock::new(),
            ..Parts::clone(top)
        };
        Some(Self::new(parts, self.runtime.clone()))
    }

    /// Refuses a job that only one RBM has.
    pub(crate) fn refuse_deep(&self, job: &str) -> Result<()> {
        require(!self.is_deep(), format_args!("a deep belief network has no {job}"))
    }

    /// Draws of the hidden units of the first `count` layers, as [`draw_upward`] gives them.
    pub(crate) fn draws_upward(
        &self,
        rows: &Dataset,
        count: usize,
        copies: (usize, bool),
        stream: Stream,
    ) -> Result<Vec<Batch>> {
        let above = Vec::from_iter(self.machines().take(count).skip(1));
        self.infer(|first, pool, progress| {
            draw_upward(first, &above, rows, copies, stream, pool, progress)
        })
    }

    /// The means of the top layer, from those of the first.
    pub(super) fn means_upward(&self, first: Matrix) -> Result<Matrix> {
        if !self.is_deep() || self.runtime.adapter().is_some() {
            let pass = |below, rbm| self.runtime.hidden_means(rbm, &Batch::Dense(below));
            return self.machines().skip(1).try_fold(first, pass);
        }
        let progress = &mut self.runtime.progress(Task::Inferring);
        Ok(feed_forward(
            self.machines().skip(1),
            &Batch::Dense(first),
            &mut self.runtime.pool(),
            progress,
        )?)
    }

    /// The visible means, by way of each layer's means.
    pub(super) fn means_downward(&self, top: &Batch) -> Result<Matrix> {
        require_result_memory(top.rows(), self.widest_layer())?;
        let flipped = Vec::from_iter(self.machines().rev().map(Rbm::flipped));
        Ok(feed_forward(
            flipped.iter(),
            top,
            &mut self.runtime.pool(),
            &mut self.runtime.progress(Task::Inferring),
        )?)
    }
}
