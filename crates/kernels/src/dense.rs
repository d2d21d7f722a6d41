//! Dense products, whose left factor is read where it lies.
//!
//! A general GEMM first packs both factors. With weights on the left and a batch of a hundred on
//! the right, packing the weights costs a third as much as multiplying them. Here each weight is
//! broadcast from its place, against 16 columns of the batch.

use std::ops::Range;

use fearless_simd::{dispatch, f32x8, f32x16, prelude::*};

use crate::isa::{Cache, level, prefetch};
use crate::tiled::Panel;
use crate::{Matrix, mirror};

/// The multiple that the columns of a right factor must come in.
pub const LANES: usize = 16;
/// The rows whose sums stay in registers: twelve of AVX2's sixteen.
pub const STRIP: usize = 6;
/// So many lines of the right factor fill half of the first cache.
const DEPTH: usize = 256;

/// Some rows of a left factor.
#[derive(Clone, Debug)]
pub enum Left<'a> {
    /// These rows of a matrix, as far as the right factor has rows.
    Rows(&'a Matrix, Range<usize>),
    /// These columns of it, transposed.
    Columns(&'a Matrix, Range<usize>),
}

/// A thread's memory for products.
#[derive(Debug, Default)]
pub struct Multiplier {
    lines: Vec<Line>,
    strips: Vec<[f32; STRIP]>,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Line([f32; LANES]);

impl Multiplier {
    /// `out = left × right`. A row's result does not depend on which others come with it.
    pub fn multiply(&mut self, left: &Left<'_>, right: &Matrix, out: &mut [f32]) {
        let (Left::Rows(_, rows) | Left::Columns(_, rows)) = left;
        assert!(
            right.rows() > 0
                && right.columns().is_multiple_of(LANES)
                && out.len() == rows.len() * right.columns()
        );
        let (out, panels) = (out.as_chunks_mut::<LANES>().0, right.columns() / LANES);
        for start in (0..right.rows()).step_by(DEPTH) {
            let span = start..right.rows().min(start + DEPTH);
            if let Left::Columns(matrix, _) = left {
                self.gather_columns(matrix, rows, &span);
            }
            dispatch!(level(), simd => for panel in 0..panels {
                self.lines.clear();
                self.lines.extend(span.clone().map(|at| Line(right.row(at).as_chunks().0[panel])));
                for (strip, out) in out.chunks_mut(STRIP * panels).enumerate() {
                    let (lines, depth) = (&*self.lines, self.lines.len());
                    let sums = match left {
                        Left::Rows(matrix, _) => {
                            // A short last strip repeats its last row.
                            let row = |at: usize| (rows.start + STRIP * strip + at).min(rows.end - 1);
                            let run = |at: usize| &matrix.row(row(at))[start..][..depth];
                            let runs = [run(0), run(1), run(2), run(3), run(4), run(5)];
                            // SAFETY: each run has just been cut to the number of lines.
                            add_up(simd, lines, |at, row| unsafe { *runs[row].get_unchecked(at) })
                        }
                        Left::Columns(..) => {
                            let factors = &self.strips[strip * depth..][..depth];
                            add_up(simd, lines, |at, row| factors[at][row])
                        }
                    };
                    for (row, sum) in out.chunks_mut(panels).zip(sums) {
                        let sum = if start == 0 { sum } else { f32x16::load_array_ref(simd, &row[panel]) + sum };
                        sum.store_array(&mut row[panel]);
                    }
                }
            });
        }
    }

    fn gather_columns(&mut self, matrix: &Matrix, columns: &Range<usize>, rows: &Range<usize>) {
        self.strips.resize(columns.len().div_ceil(STRIP) * rows.len(), [0.0; STRIP]);
        for (at, row) in rows.clone().enumerate() {
            let (whole, rest) = matrix.row(row)[columns.clone()].as_chunks::<STRIP>();
            whole
                .iter()
                .enumerate()
                .for_each(|(strip, it)| self.strips[strip * rows.len() + at] = *it);
            if !rest.is_empty() {
                self.strips[whole.len() * rows.len() + at][..rest.len()].copy_from_slice(rest);
            }
        }
    }
}

#[inline(always)]
fn add_up<S: Simd>(
    simd: S,
    lines: &[Line],
    factor: impl Fn(usize, usize) -> f32,
) -> [f32x16<S>; STRIP] {
    let mut sums = [f32x16::splat(simd, 0.0); STRIP];
    for (at, line) in lines.iter().enumerate() {
        let line = f32x16::load_array_ref(simd, &line.0);
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = line.mul_add(factor(at, row), *sum);
        }
    }
    sums
}

/// A left factor whose entry `(row, at)` is `values[row × steps[0] + at × steps[1]]`.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    pub values: &'a [f32],
    pub steps: [usize; 2],
    pub depth: usize,
}

/// Writes the product of each row of `left` with the panel to the start of `stride` values of `out`,
/// at the row's place.
pub(crate) fn multiply_panel(
    left: Strided<'_>,
    places: &[usize],
    panel: Panel<'_, f32>,
    out: &mut [f32],
    stride: usize,
) {
    dispatch!(level(), simd => for (strip, places) in places.chunks(STRIP).enumerate() {
        let left = Strided { values: &left.values[STRIP * strip * left.steps[0]..], ..left };
        match places.len() {
            1 | 2 => multiply_strip::<_, 2, 2>(simd, left, places, panel, out, stride),
            3 | 4 => multiply_strip::<_, 4, 1>(simd, left, places, panel, out, stride),
            _ => multiply_strip::<_, STRIP, 1>(simd, left, places, panel, out, stride),
        }
    });
}

/// [`multiply_panel`] for up to `ROWS` rows, in steps of `LINES` vectors.
#[inline(always)]
fn multiply_strip<S: Simd, const ROWS: usize, const LINES: usize>(
    simd: S,
    Strided { values, steps, depth }: Strided<'_>,
    places: &[usize],
    panel: Panel<'_, f32>,
    out: &mut [f32],
    stride: usize,
) {
    // A short strip repeats its last row.
    let runs: [_; ROWS] = std::array::from_fn(|row| {
        &values[row.min(places.len() - 1) * steps[0]..][..=(depth - 1) * steps[1]]
    });
    for start in (0..panel.width).step_by(LINES * LANES) {
        let right = &panel.values[start..][..(depth - 1) * panel.stride + LINES * LANES];
        let mut sums = [[f32x16::splat(simd, 0.0); LINES]; ROWS];
        for at in 0..depth {
            prefetch(right.as_ptr().wrapping_add((at + 8) * panel.stride), Cache::First);
            #[expect(clippy::needless_range_loop, reason = "it indexes the inner arrays")]
            for line in 0..LINES {
                // SAFETY: both factors have just been cut to what the last `at` reads.
                let lanes = unsafe {
                    right.get_unchecked(at * panel.stride + line * LANES..).get_unchecked(..LANES)
                };
                let lanes = f32x16::from_slice(simd, lanes);
                for row in 0..ROWS {
                    // SAFETY: as above.
                    let factor = unsafe { *runs[row].get_unchecked(at * steps[1]) };
                    sums[row][line] = lanes.mul_add(factor, sums[row][line]);
                }
            }
        }
        for (row, sums) in sums.into_iter().enumerate() {
            let out = &mut out[places[row.min(places.len() - 1)] * stride + start..];
            for (out, sum) in out.as_chunks_mut().0.iter_mut().zip(sums) {
                sum.store_array(out);
            }
        }
    }
}

/// Writes these columns of `matrix` to the start of the rows of `out`, which are `stride` apart.
pub fn transpose(
    matrix: &Matrix,
    rows: usize,
    columns: Range<usize>,
    out: &mut [f32],
    stride: usize,
) {
    let (whole_rows, whole_columns) = (rows / 8 * 8, columns.len() / 8 * 8);
    dispatch!(level(), simd => for first in (0..whole_rows).step_by(8) {
        for at in (0..whole_columns).step_by(8) {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (row, lanes) in square.iter_mut().enumerate() {
                *lanes = f32x8::from_slice(simd, &matrix.row(first + row)[columns.start + at..][..8]);
            }
            for (column, lanes) in mirror::transpose(square).into_iter().enumerate() {
                lanes.store_slice(&mut out[(at + column) * stride + first..][..8]);
            }
        }
    });
    for row in 0..rows {
        for at in if row < whole_rows { whole_columns } else { 0 }..columns.len() {
            out[at * stride + row] = matrix.row(row)[columns.start + at];
        }
    }
}
