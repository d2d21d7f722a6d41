//! Groups of units of which exactly one is on, by the softmax of their inputs.

use harmonium_kernels::{RowMut, Stream, vector};

use super::Total;

pub(super) fn log_normalizer(group: &[f32]) -> f64 {
    vector::log_sum_exp(group)
}

pub(super) fn to_means(group: &mut [f32]) {
    vector::softmax(group);
}

pub(super) fn entropy(group: &[f32]) -> f64 {
    let log_total = log_normalizer(group);
    group.iter().map(|&input| f64::from(input) - log_total).map(|log| -log * log.exp()).sum()
}

/// Draws neighbouring groups, which end at `ends`, into a state in which they are all off.
pub(super) fn draw(
    inputs: &mut [f32],
    ends: &[usize],
    first: usize,
    stream: Stream,
    state: &mut RowMut<'_>,
) {
    vector::draw_categories(inputs, ends, first, stream, |chosen| {
        let unit = first + chosen;
        match state {
            RowMut::Bits(words) => words[unit / 64] |= 1 << (unit % 64),
            RowMut::Dense(values) => values[unit] = 1.0,
        }
    });
}

/// Half a row is added to each category, so an unused one stays finite. The biases add up to 0.
pub(super) fn fit(group: &[Total], bias: &mut [f32]) {
    let log_counts = group.iter().map(|total| (total.sum.max(0.0) + 0.5).ln());
    let mean = log_counts.clone().sum::<f64>() / group.len() as f64;
    bias.iter_mut().zip(log_counts).for_each(|(bias, log)| *bias = (log - mean) as f32);
}

/// Undoes [`fit`].
pub(super) fn fitted_totals(bias: &[f32], rows: f64) -> impl Iterator<Item = Total> {
    let (log_total, padded) = (log_normalizer(bias), rows + 0.5 * bias.len() as f64);
    let sums = bias.iter().map(move |&bias| padded * (f64::from(bias) - log_total).exp() - 0.5);
    sums.map(move |sum| Total { rows, sum, squares: sum })
}
