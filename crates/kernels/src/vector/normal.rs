//! Normal draws, by the inverse of the error function: one uniform number gives one draw.

use std::f32::consts::SQRT_2;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};

use super::{Summand, horner, load_rest};
use crate::Stream;
use crate::isa::level;
use crate::random::Uniforms;

/// Polynomials for `erf⁻¹(x) / x` (Giles 2011), with `w = −log(1 − x²)`: in `w − 2.5` where `w < 5`,
/// and in `√w − 3` beyond.
#[rustfmt::skip]
const POLYNOMIALS: [[f32; 9]; 2] = [
    [2.810_226_4e-8, 3.432_739_4e-7, -3.523_387_7e-6, -4.391_506_5e-6, 2.185_808_7e-4,
     -1.253_725e-3, -4.177_681_6e-3, 0.246_640_73, 1.501_409_4],
    [-2.002_142_6e-4, 1.009_505_6e-4, 1.349_343_2e-3, -3.673_428_4e-3, 5.739_507_7e-3,
     -7.622_461_3e-3, 9.438_870_5e-3, 1.001_674, 2.832_976_8],
];

/// The vectors that are drawn in one go.
const RUN: usize = 12;

/// `out[i] = means[i] + Φ⁻¹(u)`, with the stream's number `u` at position `first + i`.
pub fn draw_normals(means: &[f32], first: usize, stream: Stream, out: &mut [f32]) {
    assert_eq!(means.len(), out.len());
    dispatch!(level(), simd => {
        let mut uniforms = Uniforms::new(simd, stream, first);
        for (means, out) in means.chunks(16 * RUN).zip(out.chunks_mut(16 * RUN)) {
            // In one loop the chain of dependent steps would be longer than a processor looks ahead.
            let mut parts = [[f32x16::splat(simd, 0.0); 2]; RUN];
            let parts = &mut parts[..means.len().div_ceil(16)];
            for [centered, spread] in parts.iter_mut() {
                let u = uniforms.next();
                (*centered, *spread) = ((u - 0.5) * (2.0 * SQRT_2), u * (1.0 - u) * 4.0);
            }
            for [_, spread] in parts.iter_mut() {
                *spread = log(*spread);
            }
            let ((chunks, rest), (outs, out_rest)) = (means.as_chunks(), out.as_chunks_mut::<16>());
            for ((out, means), [centered, log]) in outs.iter_mut().zip(chunks).zip(&*parts) {
                ratio(-*log).mul_add(*centered, f32::load(simd, means)).store_array(out);
            }
            if let Some([centered, log]) = parts.get(chunks.len()) {
                let draws = ratio(-*log).mul_add(*centered, load_rest(simd, rest, 0.0));
                out_rest.copy_from_slice(&draws.as_slice()[..rest.len()]);
            }
        }
    });
}

#[inline(always)]
fn ratio<S: Simd>(w: f32x16<S>) -> f32x16<S> {
    let is_tail = w.simd_ge(5.0);
    let mut ratio = horner(&POLYNOMIALS[0], w - 2.5);
    if is_tail.any_true() {
        ratio = is_tail.select(horner(&POLYNOMIALS[1], w.sqrt() - 3.0), ratio);
    }
    ratio
}

/// The logarithm of a positive number, as that of `2ⁿ m` with `m` between `√½` and `√2`.
#[inline(always)]
fn log<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = z * horner(&[2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0], z * z);
    exponent.to_float::<f32x16<S>>().mul_add(std::f32::consts::LN_2, series)
}
