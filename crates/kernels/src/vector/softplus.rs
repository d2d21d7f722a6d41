//! Sums of `log(1 + eˣ)`, and their changes.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{SATURATION, Summand, exp_of_negated, inverse_sigmoid, load_rest, sum_lanes};
use crate::isa::level;

/// Up to this change of an input, the series in [`gather_rise`] is off by less than 10⁻⁸.
const SMALL_RISE: f32 = 0.125;

/// `Σ log(1 + eˣ)`.
///
/// Each term is `max(x, 0) + log(1 + e^−|x|)`. The second parts are factors between 1 and 2, so
/// 512 of them are multiplied without overflow and share one logarithm.
pub fn softplus_sum(inputs: &[f32]) -> f64 {
    dispatch!(level(), simd => {
        let mut total = 0.0;
        for run in inputs.chunks(512) {
            let mut parts = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
            let (chunks, rest) = run.as_chunks::<16>();
            for chunk in chunks {
                parts = gather_softplus(parts, f32::load(simd, chunk));
            }
            if !rest.is_empty() {
                parts = gather_softplus(parts, load_rest(simd, rest, -SATURATION));
            }
            let (low, high) = parts.1.widen();
            total += sum_lanes(parts.0) + (low * high).reduce_product().ln();
        }
        total
    })
}

#[inline(always)]
fn gather_softplus<S: Simd>(
    (sum, product): (f32x16<S>, f32x16<S>),
    x: f32x16<S>,
) -> (f32x16<S>, f32x16<S>) {
    (sum + x.max(0.0), product.mul_add(exp_of_negated(x.abs().min(SATURATION)), product))
}

/// `softplus_sum(after) − softplus_sum(before)`. If the two are close, as in annealing, it takes
/// half as long and nothing cancels.
pub fn softplus_rise(before: &[f32], after: &[f32]) -> f64 {
    assert_eq!(before.len(), after.len());
    let by_series = dispatch!(level(), simd => 'series: {
        let ((from, from_rest), (to, to_rest)) = (before.as_chunks(), after.as_chunks());
        let rests = [load_rest(simd, from_rest, 0.0), load_rest(simd, to_rest, 0.0)];
        let mut parts = gather_rise([f32x16::splat(simd, 0.0); 2], rests);
        for (from, to) in from.chunks(8).zip(to.chunks(8)) {
            for (from, to) in from.iter().zip(to) {
                parts = gather_rise(parts, [f32::load(simd, from), f32::load(simd, to)]);
            }
            if parts[1].simd_gt(SMALL_RISE).any_true() {
                break 'series None;
            }
        }
        parts[1].simd_le(SMALL_RISE).all_true().then(|| sum_lanes(parts[0]))
    });
    by_series.unwrap_or_else(|| softplus_sum(after) - softplus_sum(before))
}

/// Integrates `σ` by the midpoint rule and its first correction, and tracks the largest change.
#[inline(always)]
fn gather_rise<S: Simd>(
    [sum, largest]: [f32x16<S>; 2],
    [from, to]: [f32x16<S>; 2],
) -> [f32x16<S>; 2] {
    let rise = to - from;
    let mean = 1.0 / inverse_sigmoid(rise.mul_add(0.5, from));
    let bend = mean.mul_add(1.0 / 12.0, -1.0 / 8.0).mul_add(mean, 1.0 / 24.0);
    [(rise * rise).mul_add(bend, 1.0).mul_add(rise * mean, sum), largest.max(rise.abs())]
}
