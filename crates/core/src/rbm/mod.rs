//! The machine: two layers and the weights between them. With binary units its energy is
//! `E(v, h) = −b·v − c·h − vᵀWh`.

mod conditionals;
mod energy;
mod independent;

use std::sync::Arc;

use harmonium_kernels::{Batch, Pool, Sums, Tiled, vector};

pub use energy::FreeEnergyParts;
pub use independent::Independent;

use crate::units::{Kind, Layer};

/// Rows that share one walk over the weights.
pub(crate) const ROWS_PER_TASK: usize = 128;
/// A product of fewer terms than this is over before a thread has started.
const LEAST_SHARED_WORK: usize = 1 << 23;

/// Whether all of these parameters lie within ±10¹⁵.
pub fn are_sound(parameters: &[f32]) -> bool {
    // Without an early exit this is vectorised.
    parameters.iter().fold(true, |all, value| all & (value.abs() <= 1e15))
}

/// A restricted Boltzmann machine. Its methods use the `f32` weights themselves.
#[derive(Clone, Debug, PartialEq)]
pub struct Rbm {
    pub(crate) visible: Layer,
    pub(crate) hidden: Layer,
    pub(crate) weights: Tiled<f32>,
}

impl Rbm {
    /// Joins two layers by weights of shape visible × hidden.
    pub fn new(visible: Layer, hidden: Layer, weights: Tiled<f32>) -> Self {
        assert_eq!((visible.units(), hidden.units()), (weights.rows(), weights.columns()));
        Self { visible, hidden, weights }
    }

    /// The visible layer.
    pub fn visible(&self) -> &Layer {
        &self.visible
    }

    /// The hidden layer.
    pub fn hidden(&self) -> &Layer {
        &self.hidden
    }

    /// The weights, visible × hidden.
    pub fn weights(&self) -> &Tiled<f32> {
        &self.weights
    }

    /// The numbers of visible and of hidden units.
    pub fn shape(&self) -> (usize, usize) {
        (self.visible.units(), self.hidden.units())
    }

    /// Moves each parameter this share of the way to that of `other`.
    pub fn move_toward(&mut self, other: &Self, share: f32) {
        let approach = |ours: &mut [f32], theirs: &[f32]| {
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(ours, theirs)| *ours += share * (theirs - *ours));
        };
        for (ours, theirs) in
            [(&mut self.visible, &other.visible), (&mut self.hidden, &other.hidden)]
        {
            ours.change(|bias, log_sigma| {
                approach(bias, theirs.bias());
                approach(log_sigma, theirs.log_sigma().unwrap_or_default());
            });
        }
        approach(self.weights.stored_mut(), other.weights.stored());
    }

    /// The same distribution, with each categorical group's biases, and its weights to each hidden
    /// unit, adding up to 0. One unit of a group is always on, so the hidden biases make up for it.
    #[must_use]
    pub fn with_zero_sums(mut self) -> Self {
        let layout = Arc::clone(self.visible.layout());
        if !layout.has(Kind::Categorical) {
            return self;
        }
        let mut weights = self.weights.to_matrix();
        for (_, group) in layout.spans().filter(|(kind, _)| *kind == Kind::Categorical) {
            let (share, mut means) = (1.0 / group.len() as f32, vec![0.0; weights.columns()]);
            group.clone().for_each(|unit| vector::add_scaled(&mut means, share, weights.row(unit)));
            group.clone().for_each(|unit| vector::add_scaled(weights.row_mut(unit), -1.0, &means));
            self.hidden.change(|bias, _| vector::add_scaled(bias, 1.0, &means));
            self.visible.change(|bias, _| {
                let mean = share * bias[group.clone()].iter().sum::<f32>();
                bias[group].iter_mut().for_each(|bias| *bias -= mean);
            });
        }
        Self { weights: Tiled::from_matrix(&weights), ..self }
    }

    /// The same machine with its layers exchanged, whose `p(h|v)` is this one's `p(v|h)`.
    #[must_use]
    pub fn flipped(&self) -> Self {
        Self::new(self.hidden.clone(), self.visible.clone(), self.weights.transposed())
    }

    /// Whether no parameter is NaN, or so large that a sum of them could overflow.
    pub fn is_sound(&self) -> bool {
        [self.visible.bias(), self.hidden.bias(), self.weights.stored()].into_iter().all(are_sound)
    }

    /// Calls `work(row, c + Wᵀs, that row's part of out)` for each row, in parallel.
    pub(crate) fn map_hidden_inputs<T: Send>(
        &self,
        visible: &Batch,
        pool: &mut Pool,
        out: &mut [T],
        work: impl Fn(usize, &mut [f32], &mut [T]) + Sync,
    ) {
        assert_eq!(visible.columns(), self.visible.units());
        let Some(width) = out.len().checked_div(visible.rows()) else { return };
        let visible = &*self.visible.statistics(visible);
        let shared = visible.rows().div_ceil(pool.threads());
        let is_light = visible.rows() * visible.columns() * self.hidden.units() < LEAST_SHARED_WORK;
        let task_rows = if is_light { ROWS_PER_TASK } else { shared.min(ROWS_PER_TASK) };
        let mut tasks: Vec<_> = out.chunks_mut(task_rows * width).collect();
        let scratch = &mut Vec::<(Sums, Vec<f32>)>::new();
        pool.for_each_with(&mut tasks, scratch, |task, out, (sums, inputs)| {
            let first = task * task_rows;
            let rows = first..first + out.len() / width;
            match self.visible.holds_counts() {
                true => sums.multiply_counts(rows.map(|row| visible.row(row)), &self.weights),
                false => sums.multiply(rows.map(|row| visible.row(row)), &self.weights),
            }
            inputs.resize(self.hidden.units(), 0.0);
            for (index, out) in out.chunks_mut(width).enumerate() {
                sums.inputs(index, 1.0, self.hidden.bias(), inputs);
                work(first + index, inputs, out);
            }
        });
    }

    /// One value for each row, from its hidden inputs.
    pub(crate) fn map_rows<T: Clone + Default + Send>(
        &self,
        visible: &Batch,
        pool: &mut Pool,
        value: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let mut values = vec![T::default(); visible.rows()];
        self.map_hidden_inputs(visible, pool, &mut values, |row, inputs, out| {
            out[0] = value(row, inputs);
        });
        values
    }
}
