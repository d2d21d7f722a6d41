//! The product of sparse rows of values from 0 to 1, such as grey levels, and a 16-bit matrix.
//!
//! The values are taken to 15 bits and summed in 32, and only the result is rounded. It lies within
//! the range of sums of whole rows, so it fits 16 bits if those do.

use std::ops::Range;

use fearless_simd::{dispatch, i16x32, i32x16, prelude::*};

use crate::isa::level;
use crate::strips::Line;

const BITS: u32 = 15;

/// Such rows, prepared as the left factor of a product.
#[derive(Clone, Debug, Default)]
pub(crate) struct ShadedRows {
    entries: Vec<Entry>,
    rows: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    line: u32,
    /// The value in the low half of a word, and in the high. It is negated, so that 1 fits.
    factors: [i32; 2],
}

impl ShadedRows {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.rows.clear();
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Appends a row: the first line of the matrix that each value goes with, and the value.
    pub fn push(&mut self, entries: impl Iterator<Item = (usize, f32)>) {
        let start = self.entries.len();
        self.entries.extend(entries.map(|(line, value)| {
            debug_assert!((0.0..=1.0).contains(&value));
            let factor = (crate::vector::ROUNDER - value * (1 << BITS) as f32).to_bits() as i32;
            Entry { line: line as u32, factors: [factor & 0xffff, factor << 16] }
        }));
        self.rows.push(start..self.entries.len());
    }

    /// Adds each row's product with `LINES` lines of the matrix to the start of its `stride` lines of `out`.
    pub fn add_to<const LINES: usize>(&self, lines: &[Line], out: &mut [Line], stride: usize) {
        dispatch!(level(), simd => for (row, entries) in self.rows.iter().enumerate() {
            // The sums of the even columns, and of the odd ones.
            let mut sums = [[i32x16::splat(simd, 1 << (BITS - 1)); 2]; LINES];
            for entry in &self.entries[entries.clone()] {
                let lines = &lines[entry.line as usize..][..LINES];
                for half in 0..2 {
                    let factor: i16x32<_> = i32x16::splat(simd, entry.factors[half]).bitcast();
                    for (sums, line) in sums.iter_mut().zip(lines) {
                        sums[half] -= i16x32::load_array_ref(simd, line).pairwise_dot_product(factor);
                    }
                }
            }
            for (out, [even, odd]) in out[row * stride..].iter_mut().zip(sums) {
                let rounded: i16x32<_> = ((even >> BITS) & 0xffff | (odd >> BITS) << 16).bitcast();
                (i16x32::load_array_ref(simd, out) + rounded).store_array(out);
            }
        });
    }
}
