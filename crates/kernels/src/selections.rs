//! Binary rows as the left factor of a product with 16-bit strips.
//!
//! Additions wrap, so a result is exact whenever it fits 16 bits, whatever happens on the way.
//! That lets a sum follow a changing state by its flips alone, for ever, without drift.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::BitMatrix;
use crate::indices::count_ones;
use crate::isa::level;
use crate::segment::{Segment, Way};
use crate::strips::{Line, Strips, segment};

/// Binary rows, prepared as the left factor of a product.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selections {
    /// The bits in a row.
    columns: usize,
    /// The words of all rows: the bits that are on, that have come on, and that have gone off.
    bits: [Vec<u64>; 3],
    segments: Vec<Segment>,
}

impl Selections {
    /// Prepares `states`. If the output will hold the products of `previous`, each row takes the
    /// shorter way: from zero, or from there.
    pub fn select(&mut self, states: &BitMatrix, previous: Option<&BitMatrix>) {
        self.columns = states.columns();
        self.segments.resize_with(self.columns.div_ceil(segment(self.columns)), Segment::default);
        self.segments.iter_mut().for_each(Segment::clear);
        dispatch!(level(), simd => {
            self.compare(states.words(), previous.map_or(&[], BitMatrix::words));
            let (width, part) = (self.columns.div_ceil(64), segment(self.columns) / 64);
            for row in 0..states.rows() {
                self.plan(row, row * width..(row + 1) * width, previous.is_some());
            }
            for (index, segment) in self.segments.iter_mut().enumerate() {
                let first = index * part;
                segment.write(simd, &self.bits, first..width.min(first + part), width);
            }
        });
    }

    #[inline(always)]
    fn compare(&mut self, new: &[u64], old: &[u64]) {
        self.bits.iter_mut().for_each(Vec::clear);
        let [ones, gains, losses] = &mut self.bits;
        ones.extend_from_slice(new);
        gains.extend(new.iter().zip(old).map(|(new, old)| new & !old));
        losses.extend(new.iter().zip(old).map(|(new, old)| old & !new));
        self.bits.iter_mut().for_each(|words| words.extend([0; 8]));
    }

    /// Chooses the way of the row that has these words, and sizes its lists.
    #[inline(always)]
    fn plan(&mut self, row: usize, words: Range<usize>, may_flip: bool) {
        let (whole, part) = (self.lens(words.clone(), may_flip), segment(self.columns) / 64);
        for (segment, start) in words.clone().step_by(part).enumerate() {
            let (ones, flips) = if words.len() <= part {
                whole
            } else {
                self.lens(start..words.end.min(start + part), may_flip)
            };
            let (way, len) = match (whole.1 < whole.0, start == words.start) {
                (true, _) => (Way::Flip, flips),
                (false, true) => (Way::Set, ones),
                (false, false) => (Way::Add, ones),
            };
            if len > 0 || way == Way::Set {
                self.segments[segment].plan(row, way, len);
            }
        }
    }

    /// The lengths of the lists for some words, from zero and by flips.
    #[inline(always)]
    fn lens(&self, words: Range<usize>, may_flip: bool) -> (usize, usize) {
        let ones = count_ones(self.bits[0][words.clone()].iter().copied());
        if !may_flip {
            return (ones, usize::MAX);
        }
        let gains = count_ones(self.bits[1][words.clone()].iter().copied());
        (ones, 2 * gains.max(count_ones(self.bits[2][words].iter().copied())))
    }

    /// Writes each row's product with the matrix to the start of its `stride` lines of `out`.
    pub fn multiply(&self, matrix: &Strips, out: &mut [Line], stride: usize) {
        assert_eq!(self.columns, matrix.shape().0);
        dispatch!(level(), simd => for (strip, lines) in matrix.strips().enumerate() {
            for (segment, lines) in self.segments.iter().zip(lines.chunks(1 + segment(self.columns))) {
                // SAFETY: an offset is that of row 0, or of one more than the place of a bit in the
                // segment, and a matrix with as many rows as there are bits has all those.
                unsafe { segment.add_up(simd, lines, &mut out[strip..], stride) };
            }
        });
    }
}
