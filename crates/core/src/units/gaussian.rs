//! Real units with the energy `(v − b)² / 2σ²`, whose statistic is `s = v/σ`.
//!
//! As a function of `s` that energy is `s²/2 − (b/σ) s` and a constant. So `b/σ` acts as the bias,
//! and `s` is normal with its input as the mean and a variance of 1. The functions here are all in
//! terms of `s`, and [`Scales`] holds the rest.

use std::f64::consts::TAU;

use harmonium_kernels::{RowMut, Stream, vector};

use super::Total;

/// The range of `log σ` in training, for data that has been scaled to a spread of 1.
pub const LOG_SIGMAS: (f32, f32) = (-3.0, 10.0);

/// The parameters of a layer that has Gaussian units. For its other units `σ` is 1.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Scales {
    /// `b`.
    pub stored_bias: Vec<f32>,
    pub log_sigma: Vec<f32>,
    pub sigma: Vec<f32>,
    pub inverse_sigma: Vec<f32>,
    /// `Σ log σ − (b/σ)²/2` over the Gaussian units.
    pub log_constant: f64,
}

pub(super) fn log_normalizer(inputs: &[f32]) -> f64 {
    0.5 * (vector::dot(inputs, inputs) + inputs.len() as f64 * TAU.ln())
}

pub(super) fn entropy(inputs: &[f32]) -> f64 {
    0.5 * inputs.len() as f64 * (1.0 + TAU.ln())
}

pub(super) fn draw(inputs: &[f32], first: usize, stream: Stream, state: &mut RowMut<'_>) {
    let RowMut::Dense(values) = state else { panic!("real values are not bits") };
    vector::draw_normals(inputs, first, stream, &mut values[first..][..inputs.len()]);
}

/// `b` and `log σ`. A row with a variance of 1 is added, so a constant column keeps a spread.
pub(super) fn fit(total: &Total) -> (f32, f32) {
    let mean = if total.rows > 0.0 { total.sum / total.rows } else { 0.0 };
    let scatter = (total.squares - total.sum * mean).max(0.0);
    (mean as f32, (0.5 * ((scatter + 1.0) / (total.rows + 1.0)).ln()) as f32)
}

/// Undoes [`fit`].
pub(super) fn fitted_total(mean: f32, sigma: f32, rows: f64) -> Total {
    let (mean, scatter) = (f64::from(mean), f64::from(sigma).powi(2) * (rows + 1.0) - 1.0);
    Total { rows, sum: rows * mean, squares: scatter + rows * mean * mean }
}
