//! Weights in the forms that the shaders read.

use half::f16;
use harmonium_kernels::Matrix;

use crate::layout::{LARGEST_HALF, SMALLEST_HALF, Shape};

/// From here on, a step of `f16` is coarser than 1/64.
const FINE_IN_HALVES: f32 = 32.0;

pub fn fit_halves(weights: &[f32]) -> bool {
    weights.iter().all(|weight| weight.abs() < FINE_IN_HALVES)
}

/// The nearest normal `f16`, or 0. Adapters may treat denormal ones as 0, or not.
pub fn rounded(weight: f32) -> f32 {
    let bits = weight.clamp(-LARGEST_HALF, LARGEST_HALF).to_bits();
    let nearest = f32::from_bits(bits.wrapping_add(0x1000) & !0x1fff);
    if nearest.abs() < SMALLEST_HALF { 0.0 } else { nearest }
}

/// Values for the weights, row after row, filled up with zeros to whole quads both ways.
pub fn padded(shape: Shape, values: &[f32]) -> Vec<f32> {
    let mut all = vec![0.0; 4 * shape.weight_quads()];
    for (to, from) in all.chunks_mut(4 * shape.quads()[1]).zip(values.chunks(shape.hidden)) {
        to[..shape.hidden].copy_from_slice(from);
    }
    all
}

/// Undoes [`padded`].
pub fn unpadded(shape: Shape, all: &[f32]) -> Matrix {
    let rows = all.chunks(4 * shape.quads()[1]).take(shape.visible);
    let values = rows.flat_map(|row| &row[..shape.hidden]).copied().collect();
    Matrix::new(shape.visible, shape.hidden, values)
}

/// The copy for the way up, and then that for the way down.
pub fn copies(shape: Shape, padded: &[f32], as_halves: bool) -> Vec<u8> {
    let width = 4 * shape.quads()[1];
    let turned = (0..width).flat_map(|column| padded[column..].iter().step_by(width));
    let both = padded.iter().chain(turned);
    match as_halves {
        true => both.flat_map(|&weight| f16::from_f32(rounded(weight)).to_le_bytes()).collect(),
        false => both.flat_map(|weight| weight.to_le_bytes()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::Stream;

    use super::*;

    #[test]
    fn rounded_weights_are_near_and_exact_in_halves() {
        for at in 0..10_000 {
            let weight = Stream::new(1).normal(at) * 2f32.powi(at as i32 % 24 - 20);
            assert_eq!(f16::from_f32(rounded(weight)).to_f32(), rounded(weight));
            assert!((rounded(weight) - weight).abs() <= (weight.abs() / 2048.0).max(SMALLEST_HALF));
        }
    }
}
