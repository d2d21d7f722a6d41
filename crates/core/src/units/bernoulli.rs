//! Units that are 0 or 1, and 1 with probability `σ(input)`.

use harmonium_kernels::{RowMut, Stream, vector};

use super::Total;

/// `log(1 + eˣ)`.
pub(crate) fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

pub(super) fn log_normalizer(inputs: &[f32]) -> f64 {
    vector::softplus_sum(inputs)
}

pub(super) fn to_means(inputs: &mut [f32]) {
    vector::sigmoid(inputs);
}

pub(super) fn entropy(inputs: &[f32]) -> f64 {
    // In terms of the less likely value, both parts are positive and nothing cancels.
    let of_unit = |input: &f32| {
        let size = f64::from(input.abs());
        let odds = (-size).exp();
        odds.ln_1p() + size * odds / (1.0 + odds)
    };
    inputs.iter().map(of_unit).sum()
}

pub(super) fn draw(inputs: &[f32], first: usize, stream: Stream, state: &mut RowMut<'_>) {
    match state {
        RowMut::Bits(words) => vector::draw_bits(inputs, first, stream, words),
        RowMut::Dense(values) => {
            for (inputs, first) in inputs.chunks(64).zip((first..).step_by(64)) {
                let mut word = [0];
                vector::draw_bits(inputs, 0, stream.child(first as u64), &mut word);
                for (bit, value) in values[first..][..inputs.len()].iter_mut().enumerate() {
                    *value = f32::from(word[0] >> bit & 1 == 1);
                }
            }
        }
    }
}

/// Half a row is added to each outcome (Jeffreys's prior), so a constant column stays finite.
pub(super) fn fit(total: &Total) -> f32 {
    let on = total.sum.min(total.rows).max(0.0);
    ((on + 0.5) / (total.rows - on + 0.5)).ln() as f32
}

/// Undoes [`fit`].
pub(super) fn fitted_total(bias: f32, rows: f64) -> Total {
    let sum = (rows + 1.0) / (1.0 + f64::from(-bias).exp()) - 0.5;
    Total { rows, sum, squares: sum }
}
