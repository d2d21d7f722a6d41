//! One draw from each of many small softmaxes.
//!
//! A group's weights are seen as rows of eight, so that sums run down the lanes. One number picks a
//! lane, which is done for eight groups at once, and another picks a row.

use std::f32::consts::LOG2_E;

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*};

use super::softmax::{exponentiate, is_mild, largest};
use super::{ROUGH_POWER, Summand, exp_by, load_rest};
use crate::Stream;
use crate::isa::level;
use crate::mirror::transpose;
use crate::random::Uniforms;

/// The eight values from place `8 − n` on keep the first `n` lanes.
static FIRST_LANES: [i32; 16] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];

/// Calls `choose` with one place in each group, drawn by the softmax of the group's inputs, which
/// are used up. Groups end at `ends`, and group `i` takes the stream's number `first + i`.
#[inline]
pub fn draw_categories(
    inputs: &mut [f32],
    ends: &[usize],
    first: usize,
    stream: Stream,
    mut choose: impl FnMut(usize),
) {
    dispatch!(level(), simd => {
        to_weights(simd, inputs, ends);
        let (mut uniforms, mut start) = (Uniforms::new(simd, stream, first), 0);
        for ends in ends.chunks(8) {
            let (mut lanes, mut from) = ([f32x8::splat(simd, 0.0); 8], start);
            for (lanes, &end) in lanes.iter_mut().zip(ends) {
                (*lanes, from) = (sum_down(simd, &inputs[from..], end - from), end);
            }
            let [across, down] = uniforms.next_pairs();
            let (picked, levels) = pick_lanes(lanes, across, down);
            for (at, &end) in ends.iter().enumerate() {
                let (mut place, mut left) = (start + picked[at] as usize, levels[at]);
                let mut chosen = place;
                for _ in 0..(end - start - 1) / 8 {
                    left -= inputs[place];
                    chosen += 8 * usize::from(left > 0.0);
                    place += 8;
                }
                // Rounding can let a number very near 1 pass the last weight.
                choose(chosen.min(end - 1));
                start = end;
            }
        }
    });
}

#[inline(always)]
fn to_weights<S: Simd>(simd: S, inputs: &mut [f32], ends: &[usize]) {
    if !is_mild(inputs) {
        for (&start, &end) in [0].iter().chain(ends).zip(ends) {
            let top = largest(simd, &inputs[start..end]);
            exponentiate(simd, &mut inputs[start..end], top);
        }
        return;
    }
    let (chunks, rest) = inputs.as_chunks_mut::<16>();
    let last = exp_by(load_rest(simd, rest, 0.0), LOG2_E, &ROUGH_POWER);
    rest.copy_from_slice(&last.as_slice()[..rest.len()]);
    for chunk in chunks {
        exp_by(f32::load(simd, chunk), LOG2_E, &ROUGH_POWER).store_array(chunk);
    }
}

/// The sum of the rows of the first `len` weights.
#[inline(always)]
fn sum_down<S: Simd>(simd: S, mut weights: &[f32], mut len: usize) -> f32x8<S> {
    let mut sums = f32x8::splat(simd, 0.0);
    while let Some((row, rest)) = weights.split_first_chunk() {
        let row = f32x8::load_array_ref(simd, row);
        if len <= 8 {
            let ours = i32x8::from_slice(simd, &FIRST_LANES[8 - len..][..8]);
            return sums + (row.bitcast::<i32x8<S>>() & ours).bitcast::<f32x8<S>>();
        }
        (sums, weights, len) = (sums + row, rest, len - 8);
    }
    sums + load_rest(simd, &weights[..len], 0.0).split().0
}

/// For each of eight groups, the lane that `across` picks, and that lane's sum times `down`.
#[inline(always)]
fn pick_lanes<S: Simd>(
    groups: [f32x8<S>; 8],
    across: f32x8<S>,
    down: f32x8<S>,
) -> ([i32; 8], [f32; 8]) {
    let lanes = transpose(groups);
    let mut so_far = lanes;
    for lane in 1..8 {
        so_far[lane] += so_far[lane - 1];
    }
    let (level, mut picked, mut sum) = (across * so_far[7], i32x8::splat(across.simd, 0), lanes[0]);
    for lane in 1..8 {
        let is_beyond = so_far[lane - 1].simd_lt(level);
        picked = is_beyond.select(picked + 1, picked);
        sum = is_beyond.select(lanes[lane], sum);
    }
    (picked.to_array(), (sum * down).to_array())
}
