//! Rounds and transposes one block of the weights, while it is still in the cache.

use fearless_simd::{dispatch, f32x8, f32x16, i16x8, i16x16, i16x32, i32x16, prelude::*};

use crate::isa::{claim, level};
use crate::strips::Line;
use crate::tiled::{BAND, ColumnBand};
use crate::vector::ROUNDER;

/// For each of [`BAND`] units, the sum of its positive weights and the sum of its negative ones.
/// Every input that the unit can receive lies between them.
///
/// Both saturate, so they are exact unless they sit at a limit of `i16`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Reach {
    positive: [i16; BAND],
    negative: [i16; BAND],
}

impl Reach {
    /// Whether every input is proven to fit 16 bits.
    pub fn fits(&self) -> bool {
        !self.positive.contains(&i16::MAX) && !self.negative.contains(&i16::MIN)
    }

    /// Takes in further weights of the same units.
    pub fn merge(&mut self, other: &Self) {
        for unit in 0..BAND {
            self.positive[unit] = self.positive[unit].saturating_add(other.positive[unit]);
            self.negative[unit] = self.negative[unit].saturating_add(other.negative[unit]);
        }
    }

    #[inline(always)]
    fn extend<S: Simd>(&mut self, simd: S, lines: &[Line; BAND]) {
        let mut positive = i16x32::load_array_ref(simd, &self.positive);
        let mut negative = i16x32::load_array_ref(simd, &self.negative);
        for line in lines {
            let weights = i16x32::load_array_ref(simd, line);
            positive = positive.saturating_add(weights.max(0));
            negative = negative.saturating_add(weights.min(0));
        }
        positive.store_array(&mut self.positive);
        negative.store_array(&mut self.negative);
    }
}

/// The nearest whole numbers to `values × scale`. Anything out of range, NaN too, becomes a limit
/// of `i16`, which no [`Reach`] accepts.
#[inline(always)]
pub(crate) fn round<S: Simd>(values: f32x16<S>, scale: f32) -> i16x16<S> {
    let rounded: i32x16<S> = values.mul_add(scale, ROUNDER).bitcast();
    let (low, high) = (rounded - ROUNDER.to_bits() as i32).split();
    low.saturating_narrow(high)
}

/// Where a square of [`BAND`] rows and columns goes: its rows, and its columns as rows.
pub(crate) struct Square<'a> {
    pub forward: &'a mut [Line; BAND],
    pub backward: &'a mut [Line; BAND],
}

/// Rounds the first [`BAND`] columns of a block to multiples of `step`, writes them both ways to
/// the first of `squares`, and extends the reach of the rows and of the columns.
pub(crate) fn copy_square(
    block: &[f32],
    width: usize,
    step: f32,
    squares: &mut [Square<'_>],
    [rows, columns]: [&mut Reach; 2],
) {
    let [Square { forward, backward }, later @ ..] = squares else { return };
    dispatch!(level(), simd => {
        for (row, line) in forward.iter_mut().enumerate() {
            // The other cores have read the next square since it was last written.
            if let Some(next) = later.first() {
                claim(&next.forward[row]);
                claim(&next.backward[row]);
            }
            let values = block[row * width..][..BAND].as_chunks::<16>().0;
            for (out, values) in line.as_chunks_mut::<16>().0.iter_mut().zip(values) {
                round(f32x16::load_array_ref(simd, values), 1.0 / step).store_array(out);
            }
        }
        columns.extend(simd, forward);
        for across in 0..BAND / 8 {
            for down in 0..BAND / 8 {
                let mut part = [i16x8::splat(simd, 0); 8];
                for (row, lanes) in part.iter_mut().enumerate() {
                    *lanes = i16x8::load_array_ref(simd, &forward[8 * down + row].as_chunks().0[across]);
                }
                for (column, lanes) in transpose(part).into_iter().enumerate() {
                    lanes.store_array(&mut backward[8 * across + column].as_chunks_mut().0[down]);
                }
            }
        }
        rows.extend(simd, backward);
    });
}

/// Transposes eight vectors of eight lanes.
#[inline(always)]
pub(crate) fn transpose<S: Simd, V: SimdBase<S>>(rows: [V; 8]) -> [V; 8] {
    // Three perfect shuffles rotate an element's six address bits by three places.
    shuffle(shuffle(shuffle(rows)))
}

#[inline(always)]
fn shuffle<S: Simd, V: SimdBase<S>>(rows: [V; 8]) -> [V; 8] {
    let mut shuffled = rows;
    for row in 0..4 {
        (shuffled[2 * row], shuffled[2 * row + 1]) = rows[row].interleave(rows[row + 4]);
    }
    shuffled
}

/// Writes the columns of a block of [`BAND`] rows as the rows of `target` from `first` on.
pub(crate) fn transpose_floats(block: &[f32], first: usize, target: &mut ColumnBand<'_, f32>) {
    let width = block.len() / BAND;
    dispatch!(level(), simd => for first_column in (0..width).step_by(8) {
        for down in 0..BAND / 8 {
            let mut part = [f32x8::splat(simd, 0.0); 8];
            for (row, lanes) in part.iter_mut().enumerate() {
                *lanes = f32x8::from_slice(simd, &block[(8 * down + row) * width + first_column..][..8]);
            }
            for (column, lanes) in transpose(part).into_iter().enumerate() {
                lanes.store_array(&mut target.row(first + first_column + column).as_chunks_mut().0[down]);
            }
        }
    });
}
