//! The hidden means of a batch and of the chains, as the right factor of the gradient.
//!
//! Where the visible values allow, the means are held in 16 bits and rounded at random, so that the
//! gradient is unbiased however small a mean is.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::aligned::Aligned;
use crate::isa::level;
use crate::random::Uniforms;
use crate::tiled::{BAND, padded};
use crate::{Stream, mirror, vector};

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
    pub(crate) rows: [usize; 2],
    /// What the rows of each phase are divided by.
    pub(crate) divisors: [f32; 2],
    units: usize,
    pub(crate) stride: usize,
    /// What a total of 1 is stored as, if the means are in `fixed`.
    pub(crate) scale: Option<f32>,
    pub(crate) fixed: Aligned<i16>,
    pub(crate) float: Aligned<f32>,
}

impl Moments {
    /// Makes room for the means of this many rows of data and of the model, and returns a writer
    /// for each. They are these `fractions` of all rows. Fixed point may be allowed only if each
    /// visible row is bits, or sparse with values from 0 to 1.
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
