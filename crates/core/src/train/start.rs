//! The parameters that training starts from.

use std::sync::Arc;

use harmonium_kernels::{Dataset, Matrix, Row, Tiled, vector};

use super::{Plan, Purpose};
use crate::Rbm;
use crate::units::{Block, Kind, LOG_SIGMAS, Layer, Layout, Total};

/// Enough to tell the hidden units apart, and too little to saturate any.
const WEIGHT_SPREAD: f32 = 0.01;
/// The same for whitened units, times the square root of the number of units on both sides.
const WHITENED_SPREAD: f32 = 3.0;

/// Small random weights, with biases that give the visible units the data's means and the hidden
/// units a mean of ½, or of the sparsity target. A `σ` that is learned starts at the data's spread.
pub fn initial_rbm(
    layout: &Arc<Layout>,
    data: &Dataset,
    Block { kind, units: hidden }: Block,
    plan: &Plan,
) -> Rbm {
    let mut spreads = vec![WEIGHT_SPREAD; data.units()];
    if let Some(mixing) = &data.mixing {
        // Whitened units have no correlations to grow from, so near 0 the likelihood is flat.
        spreads[..mixing.rows()].fill(WHITENED_SPREAD / ((mixing.rows() + hidden) as f32).sqrt());
    }
    let weights = Matrix::from_fn(data.units(), hidden, |row, column| {
        spreads[row] * Purpose::Weights.stream(plan.seed, row as u64).normal(column)
    });
    let totals = Total::of_units(data);
    let fitted = Layer::fitted(layout, &totals);
    let floored = |logs: &[f32]| logs.iter().map(|log| log.max(LOG_SIGMAS.0)).collect();
    let log_sigma = fitted.log_sigma().filter(|_| plan.learns_sigma).map(floored);
    let mut visible = fitted.with_parameters(fitted.stored_bias().to_vec(), log_sigma);
    let mut means = Total::means(layout, &totals);
    visible.to_statistics(&mut means);

    let activity = plan.sparsity.map_or(0.5, |sparsity| sparsity.target);
    // With counts, the bias comes once for each word.
    let length = if visible.holds_counts() { totals.iter().map(Total::mean).sum() } else { 1.0 };
    let mut hidden_bias = vec![(activity / (1.0 - activity)).ln() / length; hidden];
    let activities = vec![if kind == Kind::Gaussian { 0.0 } else { activity }; hidden];
    // Each bias makes up for what the other layer sends on average.
    visible.change(|bias, _| {
        for (row, (bias, mean)) in bias.iter_mut().zip(means).enumerate() {
            *bias -= Row::Dense(weights.row(row)).dot(&activities) as f32;
            vector::add_scaled(&mut hidden_bias, -mean, weights.row(row));
        }
    });
    Rbm::new(
        visible,
        Layer::new(Layout::of(kind, hidden), hidden_bias, None),
        Tiled::from_matrix(&weights),
    )
}
