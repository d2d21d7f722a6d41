//! Softmax over groups of neighbouring values.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{SATURATION, Summand, exp_of_negated, load_rest, sum_lanes};
use crate::Stream;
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
fn is_mild(inputs: &[f32]) -> bool {
    inputs.iter().fold(true, |all, input| all & (input.abs() < SATURATION))
}

/// Calls `choose` with one place in each group, drawn by the softmax of the group's inputs, which
/// are used up. Groups end at `ends`; one that starts at `i` takes the stream's number `first + i`.
#[inline]
pub fn draw_categories(
    inputs: &mut [f32],
    ends: &[usize],
    first: usize,
    stream: Stream,
    mut choose: impl FnMut(usize),
) {
    dispatch!(level(), simd => {
        let is_mild = is_mild(inputs);
        if is_mild {
            exponentiate(simd, inputs, 0.0);
        }
        let mut start = 0;
        for &end in ends {
            let group = &mut inputs[start..end];
            if !is_mild {
                exponentiate(simd, group, largest(simd, group));
            }
            accumulate(group);
            start = end;
        }
        // A loop of its own, since a vector load right after scalar stores has to wait for them.
        start = 0;
        for &end in ends {
            let threshold = stream.uniform(first + start) * inputs[end - 1];
            choose(start + count_below(simd, &inputs[start..], end - start - 1, threshold));
            start = end;
        }
    });
}

/// Replaces each value by the sum up to it. Runs of four wait for only one addition of the last run.
#[inline(always)]
fn accumulate(values: &mut [f32]) {
    let ((runs, rest), mut total) = (values.as_chunks_mut::<4>(), 0.0);
    for run in runs {
        let [a, b, c, d] = *run;
        *run = [a, a + b, a + b + c, a + b + c + d].map(|sum| total + sum);
        total = run[3];
    }
    for value in rest {
        total += *value;
        *value = total;
    }
}

/// How many of the first `len` values, which ascend, are below the threshold.
#[inline(always)]
fn count_below<S: Simd>(simd: S, values: &[f32], len: usize, threshold: f32) -> usize {
    let mut count = 0;
    for start in (0..len).step_by(16) {
        let lanes = match values[start..].first_chunk() {
            Some(chunk) => f32::load(simd, chunk),
            None => load_rest(simd, &values[start..], 0.0),
        };
        let ours = (1 << (len - start).min(16)) - 1;
        count += (lanes.simd_lt(threshold).to_bitmask() & ours).count_ones() as usize;
    }
    count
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
fn exponentiate<S: Simd>(simd: S, values: &mut [f32], shift: f32) -> f64 {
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
