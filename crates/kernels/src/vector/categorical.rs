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

/// Lanes are picked for this many groups before any row is, so that their long waits overlap.
const AT_ONCE: usize = 64;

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
    let Some(&size) = ends.first() else { return };
    dispatch!(level(), simd => {
        to_weights(simd, inputs, ends);
        let uniforms = Uniforms::new(simd, stream, first);
        // Sites of DNA all have one row and those of proteins three. Knowing so unrolls the loops.
        let is_even = ends.windows(2).fold(true, |is_even, pair| is_even & (pair[1] - pair[0] == size));
        match size.div_ceil(8) {
            1 if is_even => draw(simd, inputs, ends, |_| (1, size), uniforms, &mut choose),
            3 if is_even => draw(simd, inputs, ends, |_| (3, size), uniforms, &mut choose),
            _ => draw(simd, inputs, ends, |len| (len.div_ceil(8), len), uniforms, &mut choose),
        }
    });
}

/// `shape` gives the rows and the length of a group, from its length.
#[inline(always)]
fn draw<S: Simd>(
    simd: S,
    weights: &[f32],
    ends: &[usize],
    shape: impl Fn(usize) -> (usize, usize),
    mut uniforms: Uniforms<S>,
    choose: &mut impl FnMut(usize),
) {
    let (mut picks, mut start) = ([([0; 8], [0.0; 8]); AT_ONCE / 8], 0);
    for ends in ends.chunks(AT_ONCE) {
        let mut from = start;
        for (pick, ends) in picks.iter_mut().zip(ends.chunks(8)) {
            let mut lanes = [f32x8::splat(simd, 0.0); 8];
            for (at, lane) in lanes.iter_mut().enumerate() {
                if let Some(&end) = ends.get(at) {
                    (*lane, from) = (sum_down(simd, &weights[from..], shape(end - from)), end);
                }
            }
            let [across, down] = uniforms.next_pairs();
            *pick = pick_lanes(lanes, across, down);
        }
        for (at, &end) in ends.iter().enumerate() {
            let (picked, levels) = &picks[at / 8];
            let (mut place, mut left) = (start + picked[at % 8] as usize, levels[at % 8]);
            let mut chosen = place;
            for _ in 1..shape(end - start).0 {
                left -= weights[place];
                chosen += 8 * usize::from(left > 0.0);
                place += 8;
            }
            // Rounding can let a number very near 1 pass the last weight.
            choose(chosen.min(end - 1));
            start = end;
        }
    }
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

/// The sum of the `rows` rows of the first `len` weights.
#[inline(always)]
fn sum_down<S: Simd>(simd: S, weights: &[f32], (rows, len): (usize, usize)) -> f32x8<S> {
    let (whole, rest) = weights.split_at(8 * (rows - 1));
    let (mut sums, left) = (f32x8::splat(simd, 0.0), len - whole.len());
    for row in whole.as_chunks().0 {
        sums += f32x8::load_array_ref(simd, row);
    }
    let Some(last) = rest.first_chunk() else {
        return sums + load_rest(simd, &rest[..left], 0.0).split().0;
    };
    let ours = i32x8::from_slice(simd, &FIRST_LANES[8 - left..][..8]);
    sums + (f32x8::load_array_ref(simd, last).bitcast::<i32x8<S>>() & ours).bitcast::<f32x8<S>>()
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
