//! Feed-forward networks, each of whose layers is one direction of a machine.

use std::sync::Arc;

use harmonium_kernels::{Batch, Matrix, Pool, Stream, Tiled, vector};

use crate::units::{Kind, Layer, Layout};
use crate::{Interrupted, Progress, Rbm};

/// The rows that go through all layers together, which bounds the memory between those.
const ROWS_AT_ONCE: usize = 2048;

/// Layers that each give the hidden means of what the one before gave. Their visible units are
/// plain numbers, a Gaussian hidden unit is linear, and the last hidden layer is the output.
#[derive(Clone, Debug, PartialEq)]
pub struct Network(pub Vec<Rbm>);

/// The hidden means of the last machine, when each is given those of the one before.
pub fn feed_forward<'a>(
    machines: impl Iterator<Item = &'a Rbm> + Clone,
    rows: &Batch,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Matrix, Interrupted> {
    let width = machines.clone().last().map_or(rows.columns(), |it| it.shape().1);
    let mut values = Vec::with_capacity(rows.rows() * width);
    for first in (0..rows.rows()).step_by(ROWS_AT_ONCE) {
        let end = rows.rows().min(first + ROWS_AT_ONCE);
        let pass = |inputs: Batch, rbm: &Rbm| Batch::Dense(rbm.hidden_means(&inputs, pool));
        values.extend_from_slice(
            machines.clone().fold(rows.select(first..end), pass).to_matrix().values(),
        );
        progress(end as f64 / rows.rows() as f64)?;
    }
    Ok(Matrix::new(rows.rows(), width, values))
}

impl Network {
    /// A layer with these weights, inputs × outputs.
    pub fn layer(weights: &Matrix, layout: &Arc<Layout>, bias: Vec<f32>) -> Rbm {
        let inputs = Layer::bernoulli(vec![0.0; weights.rows()]);
        Rbm::new(inputs, Layer::new(Arc::clone(layout), bias, None), Tiled::from_matrix(weights))
    }

    /// The way up a stack.
    pub fn encoder<'a>(machines: impl Iterator<Item = &'a Rbm>) -> Self {
        let upward = |rbm: &Rbm| {
            let (mut weights, mut bias) = (rbm.weights.to_matrix(), rbm.hidden.bias().to_vec());
            for unit in 0..weights.rows() {
                weights.row_mut(unit).iter_mut().for_each(|it| *it /= rbm.visible.sigma(unit));
                // Each word brings the hidden bias with it.
                vector::add_scaled(weights.row_mut(unit), rbm.visible.holds_counts().into(), &bias);
            }
            if rbm.visible.holds_counts() {
                bias.fill(0.0);
            }
            Self::layer(&weights, rbm.hidden.layout(), bias)
        };
        Self(machines.map(upward).collect())
    }

    /// The way down a stack, which is given from the bottom.
    pub fn decoder<'a>(machines: impl DoubleEndedIterator<Item = &'a Rbm>) -> Self {
        let downward = |rbm: &Rbm| {
            let mut weights = rbm.weights.transposed().to_matrix();
            weights
                .values_mut()
                .chunks_mut(rbm.shape().0)
                .for_each(|row| rbm.visible.to_values(row));
            Self::layer(&weights, rbm.visible.layout(), rbm.visible.stored_bias().to_vec())
        };
        Self(machines.rev().map(downward).collect())
    }

    /// The same shape with Glorot's random weights, and hidden inputs whose means are 0 if those of
    /// the network's own inputs are `means`.
    #[must_use]
    pub fn randomized(&self, means: &[f32], stream: Stream) -> Self {
        let (mut means, last) = (means.to_vec(), self.0.len() - 1);
        let layer = |(index, rbm): (usize, &Rbm)| {
            let ((inputs, outputs), layout) = (rbm.shape(), rbm.hidden.layout());
            // The logistic function has a slope of a quarter.
            let gain = if index < last && layout.is_all(Kind::Bernoulli) { 4.0 } else { 1.0 };
            let (spread, stream) =
                (gain * (2.0 / (inputs + outputs) as f32).sqrt(), stream.child(index as u64));
            let weights = Matrix::from_fn(inputs, outputs, |row, at| {
                spread * stream.child(row as u64).normal(at)
            });
            let mut bias = vec![0.0; outputs];
            means
                .iter()
                .enumerate()
                .for_each(|(row, mean)| vector::add_scaled(&mut bias, -mean, weights.row(row)));
            means = vec![if layout.is_all(Kind::Bernoulli) { 0.5 } else { 0.0 }; outputs];
            Self::layer(&weights, layout, bias)
        };
        Self(self.0.iter().enumerate().map(layer).collect())
    }
}
