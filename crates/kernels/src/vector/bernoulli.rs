//! Draws of binary units, straight into bits.

use std::mem::MaybeUninit;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*, u32x16};

use super::{ROUGH_POWER, SATURATION, Summand, exp_by, load_rest};
use crate::Stream;
use crate::bits::write_bits;
use crate::isa::level;
use crate::random::{LATTICE, Uniforms};

/// The units that are drawn in one go.
const RUN: usize = 1024;

/// Sets bit `first + i` with probability `σ(inputs[i])`.
///
/// Of each 64 units, the first 16 take the stream's numbers at their positions. Each later one takes
/// that of the unit 16 before it times [`LATTICE`], modulo 1.
pub fn draw_bits(inputs: &[f32], first: usize, stream: Stream, words: &mut [u64]) {
    dispatch!(level(), simd => {
        let mut uniforms = Uniforms::new(simd, stream, first);
        // Clearing these would take a third as long as a small layer's draws.
        let mut odds = [[MaybeUninit::<f32x16<_>>::uninit(); 4]; RUN / 64];
        let mut numbers = [MaybeUninit::<u32x16<_>>::uninit(); RUN / 64];
        for (run, first) in inputs.chunks(RUN).zip((first..).step_by(RUN)) {
            // In one loop the chain of dependent steps would be longer than a processor looks ahead.
            let ((chunks, rest), count) = (run.as_chunks::<16>(), run.len().div_ceil(64));
            for out in &mut numbers[..count] {
                out.write(uniforms.next_bits(64));
            }
            odds[count - 1] = [MaybeUninit::new(f32x16::splat(simd, 0.0)); 4];
            let outs = odds.as_flattened_mut();
            if !rest.is_empty() {
                outs[chunks.len()].write(odds_against(load_rest(simd, rest, 0.0)));
            }
            for (out, chunk) in outs.iter_mut().zip(chunks) {
                out.write(odds_against(f32::load(simd, chunk)));
            }
            for (index, (odds, numbers)) in odds[..count].iter().zip(&numbers).enumerate() {
                // SAFETY: the first `count` of both have just been written.
                let (odds, a) = unsafe { (odds.map(|it| it.assume_init()), numbers.assume_init()) };
                let (b, c, d) = (a * LATTICE, a * LATTICE.wrapping_pow(2), a * LATTICE.wrapping_pow(3));
                let low = margins(a, odds[0]).saturating_narrow(margins(b, odds[1]));
                let high = margins(c, odds[2]).saturating_narrow(margins(d, odds[3]));
                let (bits, len) = (low.saturating_narrow(high).simd_lt(0).to_bitmask(), run.len() - 64 * index);
                if first % 64 == 0 && len >= 64 {
                    words[first / 64 + index] = bits;
                } else {
                    write_bits(words, first + 64 * index, len.min(64), bits);
                }
            }
        }
    });
}

/// `e⁻ˣ`, which saturates.
#[inline(always)]
fn odds_against<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Clamping the bits as integers leaves the multipliers free.
    let below = x.bitcast::<i32x16<S>>().min(SATURATION.to_bits() as i32);
    let within = below.bitcast::<u32x16<S>>().min((-SATURATION).to_bits());
    exp_by(within.bitcast(), -std::f32::consts::LOG2_E, &ROUGH_POWER)
}

/// Negative where `u < σ(x)`, which is rearranged to need no division.
#[inline(always)]
fn margins<S: Simd>(numbers: u32x16<S>, odds: f32x16<S>) -> i32x16<S> {
    let u: f32x16<S> = (numbers >> 1).bitcast::<i32x16<S>>().to_float();
    u.mul_add(odds, u).bitcast::<i32x16<S>>() - 2_147_483_648f32.to_bits() as i32
}
