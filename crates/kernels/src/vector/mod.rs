//! Element-wise kernels on slices of any length.
//!
//! They work sixteen lanes at a time on every instruction set, so sums are taken in one order.

mod bernoulli;
mod categorical;
mod multinomial;
mod normal;
mod softmax;
mod softplus;

pub use bernoulli::draw_bits;
pub use categorical::draw_categories;
use fearless_simd::{dispatch, f32x16, i16x16, i32x16, mask32x16, prelude::*};
pub use multinomial::Multinomial;
pub use normal::draw_normals;
pub use softmax::{log_sum_exp, softmax, softmax_groups};
pub use softplus::{softplus_rise, softplus_sum};

use crate::indices::count_ones;
use crate::isa::level;
use crate::random::Uniforms;
use crate::{BitMatrix, Stream};

/// Inputs count as at most this large, which keeps products of probabilities from going denormal.
const SATURATION: f32 = 60.0;
/// Adding 1.5 × 2²³ rounds a float to a whole number, and leaves that in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// A polynomial for `2ᶠ` with `|f| ≤ ½`, whose relative error is 1e-7 before rounding.
#[expect(clippy::approx_constant, reason = "the fitted slope is near ln 2, but is not ln 2")]
const POWER: [f32; 6] =
    [1.326_472_7e-3, 9.671_513e-3, 5.550_733_7e-2, 0.240_222_42, 0.693_147, 1.0];
/// One for draws. Its error of 7.5e-5 moves no probability by as much as 4e-5.
const ROUGH_POWER: [f32; 4] = [5.517_177e-2, 0.242_611_57, 0.693_261, 0.999_928_06];

/// A type that sums are kept in.
pub(crate) trait Summand: Copy + Default {
    /// Sixteen values as floats.
    fn load<S: Simd>(simd: S, values: &[Self; 16]) -> f32x16<S>;
}

impl Summand for f32 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[f32; 16]) -> f32x16<S> {
        f32x16::load_array_ref(simd, values)
    }
}

impl Summand for i16 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[i16; 16]) -> f32x16<S> {
        let (low, high) = i16x16::load_array_ref(simd, values).widen();
        low.combine(high).to_float()
    }
}

/// The last, short chunk of a slice, filled up to a vector.
#[inline(always)]
fn load_rest<S: Simd>(simd: S, rest: &[f32], filler: f32) -> f32x16<S> {
    let mut lanes = [filler; 16];
    // Written so, it becomes a masked load.
    for (at, lane) in lanes.iter_mut().enumerate() {
        if let Some(&value) = rest.get(at) {
            *lane = value;
        }
    }
    f32x16::load_array(simd, lanes)
}

/// `e⁻ˣ` for `|x| ≤ SATURATION`.
#[inline(always)]
fn exp_of_negated<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    exp_by(x, -std::f32::consts::LOG2_E, &POWER)
}

/// 2 to the power of `x × scale`, as `2ⁿ` times a polynomial for the rest.
#[inline(always)]
fn exp_by<S: Simd>(x: f32x16<S>, scale: f32, polynomial: &[f32]) -> f32x16<S> {
    let rounded = x.mul_add(scale, ROUNDER);
    let power = horner(polynomial, x.mul_add(scale, ROUNDER - rounded));
    (power.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << 23)).bitcast()
}

#[inline(always)]
fn horner<S: Simd>(coefficients: &[f32], x: f32x16<S>) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// `1 / σ(x)`.
#[inline(always)]
fn inverse_sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    exp_of_negated(x.max(-SATURATION).min(SATURATION)) + 1.0
}

/// Replaces each value by its logistic function.
pub fn sigmoid(values: &mut [f32]) {
    dispatch!(level(), simd => {
        let (chunks, rest) = values.as_chunks_mut::<16>();
        for chunk in chunks {
            (1.0 / inverse_sigmoid(f32::load(simd, chunk))).store_array(chunk);
        }
        if !rest.is_empty() {
            let means = 1.0 / inverse_sigmoid(load_rest(simd, rest, 0.0));
            rest.copy_from_slice(&means.as_slice()[..rest.len()]);
        }
    });
}

/// Makes each factor 0 with probability `share`, and otherwise what keeps its mean at 1.
pub fn draw_dropout(share: f32, stream: Stream, factors: &mut [f32]) {
    if share == 0.0 {
        return factors.fill(1.0);
    }
    dispatch!(level(), simd => {
        let mut uniforms = Uniforms::new(simd, stream, 0);
        let [dropped, kept] = [0.0, 1.0 / (1.0 - share)].map(|it| f32x16::splat(simd, it));
        let (chunks, rest) = factors.as_chunks_mut::<16>();
        for chunk in chunks {
            uniforms.next().simd_lt(share).select(dropped, kept).store_array(chunk);
        }
        rest.copy_from_slice(&uniforms.next().simd_lt(share).select(dropped, kept).as_slice()[..rest.len()]);
    });
}

#[inline(always)]
fn sum_lanes<S: Simd>(lanes: f32x16<S>) -> f64 {
    let (low, high) = lanes.widen();
    (low + high).reduce_sum()
}

/// The sum of the values whose bits are set, without a branch for each bit.
pub fn masked_sum(values: &[f32], words: &[u64]) -> f64 {
    dispatch!(level(), simd => {
        let zero = f32x16::splat(simd, 0.0);
        let bits = |chunk: usize| words[chunk / 4] >> (chunk % 4 * 16) & 0xffff;
        let (chunks, rest) = values.as_chunks::<16>();
        let mut sum = zero;
        for (index, chunk) in chunks.iter().enumerate() {
            sum += mask32x16::from_bitmask(simd, bits(index)).select(f32::load(simd, chunk), zero);
        }
        if !rest.is_empty() {
            let mask = mask32x16::from_bitmask(simd, bits(chunks.len()));
            sum += mask.select(load_rest(simd, rest, 0.0), zero);
        }
        sum_lanes(sum)
    })
}

/// How many rows of `others` share at least `least` set bits with `row`.
pub fn count_overlapping(row: &[u64], others: &BitMatrix, least: u32) -> usize {
    dispatch!(level(), _ => {
        let mut count = 0;
        for other in others.iter() {
            let shared = count_ones(row.iter().zip(other).map(|(ours, theirs)| ours & theirs));
            count += usize::from(shared >= least as usize);
        }
        count
    })
}

/// `Σ left × right`.
pub fn dot(left: &[f32], right: &[f32]) -> f64 {
    assert_eq!(left.len(), right.len());
    dispatch!(level(), simd => {
        let ((left, left_rest), (right, right_rest)) = (left.as_chunks(), right.as_chunks());
        let mut sums = f32x16::splat(simd, 0.0);
        for (left, right) in left.iter().zip(right) {
            sums = f32::load(simd, left).mul_add(f32::load(simd, right), sums);
        }
        if !left_rest.is_empty() {
            sums = load_rest(simd, left_rest, 0.0).mul_add(load_rest(simd, right_rest, 0.0), sums);
        }
        sum_lanes(sums)
    })
}

/// `sums += scale × values`.
pub fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    dispatch!(level(), _ => {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
    });
}

/// `sums += scales[0] × values[0] + scales[1] × values[1]`.
pub fn add_two_scaled(sums: &mut [f32], scales: [f32; 2], values: [&[f32]; 2]) {
    dispatch!(level(), _ => {
        for ((sum, first), second) in sums.iter_mut().zip(values[0]).zip(values[1]) {
            *sum += scales[0] * first + scales[1] * second;
        }
    });
}

/// `Σ values`.
pub fn sum(values: &[f32]) -> f32 {
    dispatch!(level(), simd => {
        let (chunks, rest) = values.as_chunks::<16>();
        let mut sums = f32x16::splat(simd, 0.0);
        for chunk in chunks {
            sums += f32::load(simd, chunk);
        }
        sum_lanes(sums) as f32 + rest.iter().sum::<f32>()
    })
}

/// `values ×= factors`.
pub fn multiply(values: &mut [f32], factors: &[f32]) {
    dispatch!(level(), _ => {
        values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    });
}

/// `out = scale × values + offsets`.
pub fn scale_and_add(values: &[f32], scale: f32, offsets: &[f32], out: &mut [f32]) {
    affine(values, scale, offsets, out);
}

/// [`scale_and_add`] from either type of sum. `values` may be longer than the other two.
pub(crate) fn affine<T: Summand + Into<f32>>(
    values: &[T],
    scale: f32,
    offsets: &[f32],
    out: &mut [f32],
) {
    assert!(offsets.len() == out.len() && values.len() >= out.len());
    dispatch!(level(), simd => {
        let whole = out.len() / 16 * 16;
        let inputs = values.as_chunks::<16>().0.iter().zip(offsets.as_chunks::<16>().0);
        for (out, (values, offsets)) in out.as_chunks_mut::<16>().0.iter_mut().zip(inputs) {
            T::load(simd, values).mul_add(scale, f32::load(simd, offsets)).store_array(out);
        }
        for at in whole..out.len() {
            out[at] = values[at].into() * scale + offsets[at];
        }
    });
}

/// Sets the bits of the values other than 0, and clears the others.
pub(crate) fn mark_nonzeros(values: &[f32], words: &mut [u64]) {
    dispatch!(level(), simd => {
        for (word, values) in words.iter_mut().zip(values.chunks(64)) {
            let (chunks, rest) = values.as_chunks::<16>();
            *word = 0;
            for (part, chunk) in chunks.iter().enumerate() {
                *word |= f32::load(simd, chunk).simd_ne(0.0).to_bitmask() << (16 * part);
            }
            for (at, &value) in rest.iter().enumerate() {
                *word |= u64::from(value != 0.0) << (16 * chunks.len() + at);
            }
        }
    });
}

/// How many values are not 0, and whether all of those are 1.
pub(crate) fn census(values: &[f32]) -> (usize, bool) {
    dispatch!(level(), _ => {
        let (mut nonzeros, mut ones) = (0u32, 0u32);
        for &value in values {
            nonzeros = nonzeros.wrapping_add(u32::from(value != 0.0));
            ones = ones.wrapping_add(u32::from(value == 1.0));
        }
        (nonzeros as usize, nonzeros == ones)
    })
}
