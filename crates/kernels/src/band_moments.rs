//! `⟨v hᵀ⟩` of the data minus that of the model, a block at a time.
//!
//! Row `i` of it is the sum of the weighted hidden means of the rows in which unit `i` is on: the
//! same kind of product as a half step, with the batch transposed.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::aligned::Aligned;
use crate::bits::transpose_halves;
use crate::dense::{Strided, multiply_panel};
use crate::fixed_product::FixedRows;
use crate::float_product::FloatRows;
use crate::isa::level;
use crate::shaded_product::ShadedRows;
use crate::tiled::{BAND, Panel, TILE};
use crate::{BitMatrix, Moments, Row};

/// A number for each unit of a band, in the data and in the model.
type Totals = [[f32; BAND]; 2];

/// A row-major block of [`BAND`] rows.
#[derive(Clone, Copy, Debug)]
pub enum Block<'a> {
    /// Multiples of a step.
    Fixed(&'a [i16], f32),
    /// The values themselves.
    Float(&'a [f32]),
}

impl Block<'_> {
    /// Copies the values out.
    pub fn write_to(self, out: &mut [f32]) {
        match self {
            Self::Fixed(sums, step) => dispatch!(level(), _ => {
                out.iter_mut().zip(sums).for_each(|(out, &sum)| *out = step * f32::from(sum));
            }),
            Self::Float(values) => out.copy_from_slice(values),
        }
    }
}

/// The moments of one band of visible units: a thread's scratch memory.
#[derive(Debug, Default)]
#[repr(align(128))] // Threads write to neighbouring elements.
pub struct BandMoments {
    /// The band's columns of the visible rows, transposed.
    bits: BitMatrix,
    /// The same columns as they are, if some rows are dense.
    columns: Vec<[f32; BAND]>,
    entries: Entries,
    shaded_rows: ShadedRows,
    fixed_rows: FixedRows,
    float_rows: FloatRows,
    fixed: Aligned<i16>,
    float: Aligned<f32>,
}

impl BandMoments {
    /// Turns to a band, and returns its units' means in the data and in the model. `visible` has
    /// the rows of both phases, in the order of their hidden means.
    pub fn select(&mut self, moments: &Moments, visible: &[Row<'_>], band: usize) -> Totals {
        let [data, model] = moments.rows;
        assert_eq!(visible.len(), data + model);
        let mut totals = [[0.0; BAND]; 2];
        self.float_rows.reset(visible.len());
        self.columns.clear();
        self.shaded_rows.clear();
        if visible.iter().any(|row| matches!(row, Row::Dense(_))) {
            assert!(moments.scale.is_none(), "dense rows need `f32` means");
            self.copy_columns(visible, band);
            totals = self.add_up_columns(data, |value| value);
        } else if moments.scale.is_some() {
            let is_whole = self.transpose_bits(visible, data, band, &mut totals);
            self.fixed_rows.select(&self.bits);
            if !is_whole {
                let rows = visible
                    .iter()
                    .copied()
                    .enumerate()
                    .filter(|it| matches!(it.1, Row::Sparse(..)));
                for span in self.entries.transpose(rows, visible.len(), data, band, &mut totals) {
                    let lines = self.entries.sources[span.clone()]
                        .iter()
                        .map(|&row| row as usize * moments.stride / BAND);
                    self.shaded_rows.push(lines.zip(self.entries.values[span].iter().copied()));
                }
            }
        } else if visible.iter().all(|row| matches!(row, Row::Bits(_))) {
            self.transpose_bits(visible, data, band, &mut totals);
            self.bits.iter().for_each(|words| self.float_rows.push(Row::Bits(words)));
        } else {
            let rows = visible.iter().copied().enumerate();
            for span in self.entries.transpose(rows, visible.len(), data, band, &mut totals) {
                self.float_rows
                    .push_entries(&self.entries.sources[span.clone()], &self.entries.values[span]);
            }
        }
        [0, 1].map(|phase| totals[phase].map(|total| total / moments.divisors[phase]))
    }

    /// The mean squares of the selected band's units in the data and in the model, one of which
    /// must be dense.
    pub fn mean_squares(&self, moments: &Moments) -> Totals {
        let totals = self.add_up_columns(moments.rows[0], |value| value * value);
        [0, 1].map(|phase| totals[phase].map(|total| total / moments.divisors[phase]))
    }

    fn copy_columns(&mut self, visible: &[Row<'_>], band: usize) {
        self.columns.resize(visible.len(), [0.0; BAND]);
        dispatch!(level(), _ => for (out, &row) in self.columns.iter_mut().zip(visible) {
            if let Row::Dense(values) = row && let Some(values) = values[band * BAND..].first_chunk() {
                *out = *values;
            } else {
                within_band(row, band, |unit, value| out[unit] = value);
            }
        });
    }

    /// Each unit's sum of a function of its values, in the rows before `split` and in the others.
    fn add_up_columns(&self, split: usize, term: impl Fn(f32) -> f32) -> Totals {
        let phases: [&[_]; 2] = self.columns.split_at(split).into();
        phases.map(|rows| {
            dispatch!(level(), _ => {
                let mut totals = [0.0; BAND];
                for row in rows {
                    totals.iter_mut().zip(row).for_each(|(total, &value)| *total += term(value));
                }
                totals
            })
        })
    }

    /// Fills `bits` and `totals` from the rows that are bits, and says whether all are.
    fn transpose_bits(
        &mut self,
        visible: &[Row<'_>],
        split: usize,
        band: usize,
        totals: &mut Totals,
    ) -> bool {
        self.bits.reset(BAND, visible.len());
        let mut is_whole = true;
        dispatch!(level(), _ => {
            for (word, rows) in visible.chunks(64).enumerate() {
                let mut squares = [0; BAND];
                for (index, row) in rows.iter().enumerate() {
                    let Row::Bits(words) = row else {
                        is_whole = false;
                        continue;
                    };
                    let half = words[band / 2] >> (band % 2 * 32) & 0xffff_ffff;
                    squares[index % 32] |= half << (index / 32 * 32);
                }
                transpose_halves(&mut squares);
                for (unit, bits) in squares.into_iter().enumerate() {
                    self.bits.row_mut(unit)[word] = bits;
                }
            }
            count_phases(&self.bits, split, totals);
        });
        is_whole
    }

    /// The selected band's moments with the hidden units of one tile.
    pub fn block(&mut self, moments: &Moments, tile: Range<usize>) -> Block<'_> {
        let (stride, width) = (moments.stride, tile.len());
        if let Some(scale) = moments.scale {
            self.fixed.grow(BAND * TILE);
            let panel = Panel { values: &moments.fixed[tile.start..], stride, width };
            self.fixed_rows.multiply(panel, &mut self.fixed);
            let (lines, out) = (panel.values.as_chunks().0, self.fixed.as_chunks_mut().0);
            for first in (0..width / BAND).step_by(2) {
                match width / BAND - first {
                    1 => self.shaded_rows.add_to::<1>(
                        &lines[first..],
                        &mut out[first..],
                        width / BAND,
                    ),
                    _ => self.shaded_rows.add_to::<2>(
                        &lines[first..],
                        &mut out[first..],
                        width / BAND,
                    ),
                }
            }
            Block::Fixed(&self.fixed[..BAND * width], 1.0 / scale)
        } else {
            self.float.grow(BAND * TILE);
            let panel = Panel { values: &moments.float[tile.start..], stride, width };
            if self.columns.is_empty() {
                self.float_rows.multiply(panel, &mut self.float, width);
            } else {
                let left = Strided {
                    values: self.columns.as_flattened(),
                    steps: [1, BAND],
                    depth: self.columns.len(),
                };
                let places: [_; BAND] = std::array::from_fn(|unit| unit);
                multiply_panel(left, &places, panel, &mut self.float, width);
            }
            Block::Float(&self.float[..BAND * width])
        }
    }
}

/// Each unit's values other than 0, and the rows that they are from.
#[derive(Debug, Default)]
struct Entries {
    values: Vec<f32>,
    sources: Vec<u32>,
}

impl Entries {
    /// Takes some of `count` numbered rows, without any work on their zeros, and adds them to
    /// `totals`. Returns where each unit's entries are.
    fn transpose<'a>(
        &mut self,
        rows: impl Iterator<Item = (usize, Row<'a>)>,
        count: usize,
        split: usize,
        band: usize,
        totals: &mut Totals,
    ) -> [Range<usize>; BAND] {
        self.values.resize(BAND * count, 0.0);
        self.sources.resize(BAND * count, 0);
        let mut spans: [_; BAND] = std::array::from_fn(|unit| unit * count..unit * count);
        for (index, row) in rows {
            within_band(row, band, |unit, value| {
                let at = spans[unit].end;
                (self.sources[at], self.values[at]) = (index as u32, value);
                spans[unit].end += 1;
                totals[usize::from(index >= split)][unit] += value;
            });
        }
        spans
    }
}

/// Counts each row's bits before column `split`, and from there on.
#[inline(always)]
fn count_phases(bits: &BitMatrix, split: usize, totals: &mut Totals) {
    for (unit, words) in bits.iter().enumerate() {
        let (mut before, mut all) = (0, 0);
        for (index, word) in words.iter().enumerate() {
            let later = u64::MAX.unbounded_shl(split.saturating_sub(64 * index) as u32);
            before += (word & !later).count_ones();
            all += word.count_ones();
        }
        (totals[0][unit], totals[1][unit]) = (before as f32, (all - before) as f32);
    }
}

/// Calls `visit(place in the band, value)` for at least each value other than 0.
fn within_band(row: Row<'_>, band: usize, mut visit: impl FnMut(usize, f32)) {
    let first = band * BAND;
    match row {
        Row::Bits(words) => {
            Row::Bits(&[words[band / 2] >> (band % 2 * 32) & 0xffff_ffff]).for_each_nonzero(visit);
        }
        Row::Sparse(columns, values) => {
            let start = columns.partition_point(|&column| (column as usize) < first);
            (columns[start..].iter().map(|&column| column as usize - first).zip(&values[start..]))
                .take_while(|(unit, _)| *unit < BAND)
                .for_each(|(unit, &value)| visit(unit, value));
        }
        Row::Dense(values) => {
            values[first..].iter().take(BAND).enumerate().for_each(|(unit, &v)| visit(unit, v));
        }
    }
}
