//! `⟨v hᵀ⟩` of the data minus that of the model, a block at a time.
//!
//! Row `i` of it is the sum of the weighted hidden means of the rows in which unit `i` is on: the
//! same kind of product as a half step, with the batch transposed. For binary rows the means are
//! held in 16 bits and rounded at random, so the result is unbiased however small a mean is.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::aligned::Aligned;
use crate::bits::transpose_halves;
use crate::fixed_product::FixedRows;
use crate::float_product::FloatRows;
use crate::isa::level;
use crate::random::Uniforms;
use crate::tiled::{BAND, Panel, TILE, padded};
use crate::{BitMatrix, Row, Stream, mirror, vector};

/// With more rows a mean gets under 31 levels, and rounding would add noticeable noise.
const MOST_FIXED_ROWS: usize = 1024;

/// One of the two terms of the gradient.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// The rows of the batch, which come first.
    Data,
    /// The chains.
    Model,
}

/// The hidden means of both phases, each divided by its number of rows, the model's negated.
#[derive(Debug, Default)]
pub struct Moments {
    rows: [usize; 2],
    /// What the rows of each phase are divided by.
    divisors: [f32; 2],
    units: usize,
    stride: usize,
    /// What a total of 1 is stored as, if the means are in `fixed`.
    scale: Option<f32>,
    fixed: Aligned<i16>,
    float: Aligned<f32>,
}

impl Moments {
    /// Makes room for the means of this many rows of data and of the model, and returns a writer
    /// for each. They are these `fractions` of all rows. Fixed point may be allowed only if the visible rows are [`Row::Bits`].
    pub fn start(
        &mut self,
        rows: [usize; 2],
        fractions: [f32; 2],
        units: usize,
        allow_fixed: bool,
    ) -> [MeansWriter<'_>; 2] {
        self.divisors = [0, 1].map(|phase| rows[phase].max(1) as f32 / fractions[phase]);
        let most = self.divisors.into_iter().filter(|it| it.is_finite()).fold(1.0, f32::max).round()
            as usize;
        // Rounding adds at most 1 a row, so neither phase's sum can pass `i16::MAX`; and they have
        // opposite signs.
        self.scale = (allow_fixed && most <= MOST_FIXED_ROWS).then(|| (32_767 - most) as f32);
        // An odd number of cache lines spreads a panel's rows over all sets of the cache.
        (self.rows, self.units, self.stride) = (rows, units, ((padded(units) / BAND) | 1) * BAND);
        let (stride, len) = (self.stride, (rows[0] + rows[1]) * self.stride);
        let target = if self.scale.is_some() {
            self.fixed.grow(len);
            Target::Fixed(&mut self.fixed[..len])
        } else {
            self.float.grow(len);
            Target::Float(&mut self.float[..len])
        };
        let scale = self.scale.unwrap_or(1.0);
        let mut model = MeansWriter { target, stride, weight: -scale / self.divisors[1] };
        let data = MeansWriter { weight: scale / self.divisors[0], ..model.split_off(rows[0]) };
        [data, model]
    }

    /// The average hidden means of one phase, as they were stored. `out` is padded.
    pub fn hidden_means(&self, phase: Phase, out: &mut [f32]) {
        let (rows, sign) = match phase {
            Phase::Data => (0..self.rows[0], 1.0),
            Phase::Model => (self.rows[0]..self.rows[0] + self.rows[1], -1.0),
        };
        let out = &mut out[..padded(self.units)];
        let span = rows.start * self.stride..rows.end * self.stride;
        out.fill(0.0);
        dispatch!(level(), _ => match self.scale {
            Some(_) => add_up(&self.fixed[span], self.stride, out),
            None => add_up(&self.float[span], self.stride, out),
        });
        let factor = sign / self.scale.unwrap_or(1.0);
        out.iter_mut().for_each(|mean| *mean *= factor);
    }

    /// The average of the hidden means times a factor for each row, in the data less in the model.
    /// The means must not be in fixed point.
    pub fn scaled_difference(&self, factors: impl Iterator<Item = f32>, out: &mut [f32]) {
        assert!(self.scale.is_none());
        out.fill(0.0);
        for (means, factor) in self.float.chunks(self.stride).zip(factors) {
            vector::add_scaled(&mut out[..self.units], factor, means);
        }
    }
}

#[inline(always)]
fn add_up<T: Copy + Into<f32>>(rows: &[T], stride: usize, sums: &mut [f32]) {
    for row in rows.chunks_exact(stride) {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += value.into();
        }
    }
}

/// Writes the hidden means of a run of rows.
#[derive(Debug)]
pub struct MeansWriter<'a> {
    target: Target<'a>,
    stride: usize,
    weight: f32,
}

#[derive(Debug)]
enum Target<'a> {
    Fixed(&'a mut [i16]),
    Float(&'a mut [f32]),
}

impl MeansWriter<'_> {
    /// Hands the first `rows` rows to a writer of their own.
    #[must_use]
    pub fn split_off(&mut self, rows: usize) -> Self {
        let len = rows * self.stride;
        let target = match &mut self.target {
            Target::Fixed(rest) => rest.split_off_mut(..len).map(Target::Fixed),
            Target::Float(rest) => rest.split_off_mut(..len).map(Target::Float),
        };
        Self { target: target.expect("no more rows than were announced"), ..*self }
    }

    /// Stores one row's means, which lie between 0 and 1 and are padded with zeros.
    pub fn write(&mut self, row: usize, means: &[f32], stream: Stream) {
        let (span, weight) = (row * self.stride..(row + 1) * self.stride, self.weight);
        match &mut self.target {
            Target::Fixed(rows) => dispatch!(level(), simd => {
                let mut uniforms = Uniforms::new(simd, stream, 0);
                for (out, means) in rows[span].as_chunks_mut().0.iter_mut().zip(means.as_chunks().0) {
                    let dither = uniforms.next() - 0.5;
                    let dithered = f32x16::load_array_ref(simd, means).mul_add(weight, dither);
                    mirror::round(dithered, 1.0).store_array(out);
                }
            }),
            Target::Float(rows) => {
                rows[span].iter_mut().zip(means).for_each(|(out, mean)| *out = mean * weight);
            }
        }
    }
}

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
    values: Vec<f32>,
    /// For sparse rows, the rows that `values` are from.
    sources: Vec<u32>,
    fixed_rows: FixedRows,
    float_rows: FloatRows,
    fixed: Aligned<i16>,
    float: Aligned<f32>,
}

impl BandMoments {
    /// Turns to a band, and returns its units' means in the data and in the model. `visible` has
    /// the rows of both phases, in the order of their hidden means.
    pub fn select(
        &mut self,
        moments: &Moments,
        visible: &[Row<'_>],
        band: usize,
    ) -> [[f32; BAND]; 2] {
        let [data, model] = moments.rows;
        assert_eq!(visible.len(), data + model);
        let mut totals = [[0.0; BAND]; 2];
        self.float_rows.reset(visible.len());
        if self.transpose_bits(visible, band) {
            dispatch!(level(), _ => count_phases(&self.bits, data, &mut totals));
            if moments.scale.is_some() {
                self.fixed_rows.select(&self.bits);
            } else {
                (0..BAND).for_each(|unit| self.float_rows.push(Row::Bits(self.bits.row(unit))));
            }
        } else if !visible.iter().any(|row| matches!(row, Row::Dense(_))) {
            assert!(moments.scale.is_none(), "fixed point needs bits");
            self.transpose_entries(visible, data, band, &mut totals);
        } else {
            assert!(moments.scale.is_none(), "fixed point needs bits");
            self.values.clear();
            self.values.resize(BAND * visible.len(), 0.0);
            for (index, &row) in visible.iter().enumerate() {
                within_band(row, band, |unit, value| {
                    self.values[unit * visible.len() + index] = value;
                    totals[usize::from(index >= data)][unit] += value;
                });
            }
            self.values.chunks(visible.len()).for_each(|row| self.float_rows.push(Row::Dense(row)));
        }
        [0, 1].map(|phase| totals[phase].map(|total| total / moments.divisors[phase]))
    }

    /// The mean squares of the selected band's units in the data and in the model, one of which
    /// must be dense.
    pub fn mean_squares(&self, moments: &Moments) -> [[f32; BAND]; 2] {
        let mut means = [[0.0; BAND]; 2];
        for (unit, values) in self.values.chunks(moments.rows[0] + moments.rows[1]).enumerate() {
            let phases: [&[f32]; 2] = values.split_at(moments.rows[0]).into();
            for ((means, values), divisor) in means.iter_mut().zip(phases).zip(moments.divisors) {
                means[unit] = vector::dot(values, values) as f32 / divisor;
            }
        }
        means
    }

    /// Lists each unit's entries, which spares sparse rows all work on their zeros.
    fn transpose_entries(
        &mut self,
        visible: &[Row<'_>],
        split: usize,
        band: usize,
        totals: &mut [[f32; BAND]; 2],
    ) {
        let (rows, mut lens) = (visible.len(), [0; BAND]);
        self.values.resize(BAND * rows, 0.0);
        self.sources.resize(BAND * rows, 0);
        for (index, &row) in visible.iter().enumerate() {
            within_band(row, band, |unit, value| {
                let at = unit * rows + lens[unit];
                (self.sources[at], self.values[at]) = (index as u32, value);
                lens[unit] += 1;
                totals[usize::from(index >= split)][unit] += value;
            });
        }
        for (unit, len) in lens.into_iter().enumerate() {
            let span = unit * rows..unit * rows + len;
            self.float_rows.push_entries(&self.sources[span.clone()], &self.values[span]);
        }
    }

    /// Fills `bits`, unless some row is not bits.
    fn transpose_bits(&mut self, visible: &[Row<'_>], band: usize) -> bool {
        self.bits.reset(BAND, visible.len());
        dispatch!(level(), _ => {
            for (word, rows) in visible.chunks(64).enumerate() {
                let mut squares = [0; BAND];
                for (index, row) in rows.iter().enumerate() {
                    let Row::Bits(words) = row else { return false };
                    let half = words[band / 2] >> (band % 2 * 32) & 0xffff_ffff;
                    squares[index % 32] |= half << (index / 32 * 32);
                }
                transpose_halves(&mut squares);
                for (unit, bits) in squares.into_iter().enumerate() {
                    self.bits.row_mut(unit)[word] = bits;
                }
            }
            true
        })
    }

    /// The selected band's moments with the hidden units of one tile.
    pub fn block(&mut self, moments: &Moments, tile: Range<usize>) -> Block<'_> {
        let (stride, width) = (moments.stride, tile.len());
        if let Some(scale) = moments.scale {
            self.fixed.grow(BAND * TILE);
            let panel = Panel { values: &moments.fixed[tile.start..], stride, width };
            self.fixed_rows.multiply(panel, &mut self.fixed);
            Block::Fixed(&self.fixed[..BAND * width], 1.0 / scale)
        } else {
            self.float.grow(BAND * TILE);
            let panel = Panel { values: &moments.float[tile.start..], stride, width };
            self.float_rows.multiply(panel, &mut self.float, width);
            Block::Float(&self.float[..BAND * width])
        }
    }
}

/// Counts each row's bits before column `split`, and from there on.
#[inline(always)]
fn count_phases(bits: &BitMatrix, split: usize, totals: &mut [[f32; BAND]; 2]) {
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
