//! Softmax over groups of neighbouring values.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{SATURATION, Summand, exp_of_negated, load_rest, sum_lanes};
use crate::isa::level;

/// `log Σ eˣ`.
pub fn log_sum_exp(values: &[f32]) -> f64 {
    dispatch!(level(), simd => {
        let (top, (chunks, rest)) = (largest(simd, values), values.as_chunks::<16>());
        let mut sums = exp(load_rest(simd, rest, f32::MIN) - top);
        for chunk in chunks {
            sums += exp(f32::load(simd, chunk) - top);
        }
        f64::from(top) + sum_lanes(sums).ln()
    })
}

/// Replaces each value by its share of `Σ eˣ`.
pub fn softmax(values: &mut [f32]) {
    dispatch!(level(), simd => {
        let top = largest(simd, values);
        let scale = (1.0 / exponentiate(simd, values, top)) as f32;
        values.iter_mut().for_each(|value| *value *= scale);
    });
}

/// [`softmax`] of each group of this size.
pub fn softmax_groups(values: &mut [f32], size: usize) {
    dispatch!(level(), simd => {
        if !is_mild(values) {
            return values.chunks_mut(size).for_each(softmax);
        }
        exponentiate(simd, values, 0.0);
        for group in values.chunks_mut(size) {
            let scale = group.iter().sum::<f32>().recip();
            group.iter_mut().for_each(|value| *value *= scale);
        }
    });
}

/// Inputs of the usual sizes need no shift, so that all groups share whole vectors.
#[inline(always)]
pub(super) fn is_mild(inputs: &[f32]) -> bool {
    inputs.iter().map(|input| input.abs().to_bits()).fold(0, u32::max) < SATURATION.to_bits()
}

#[inline(always)]
pub(super) fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    exp_of_negated((-x).min(SATURATION))
}

#[inline(always)]
pub(super) fn largest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut top = load_rest(simd, rest, f32::MIN);
    for chunk in chunks {
        top = top.max(f32::load(simd, chunk));
    }
    top.reduce_max()
}

/// Replaces each value by `exp(value − shift)`, and returns their sum.
#[inline(always)]
pub(super) fn exponentiate<S: Simd>(simd: S, values: &mut [f32], shift: f32) -> f64 {
    let (chunks, rest) = values.as_chunks_mut::<16>();
    let mut sums = exp(load_rest(simd, rest, f32::MIN) - shift);
    rest.copy_from_slice(&sums.as_slice()[..rest.len()]);
    for chunk in chunks {
        let weights = exp(f32::load(simd, chunk) - shift);
        weights.store_array(chunk);
        sums += weights;
    }
    sum_lanes(sums)
}
