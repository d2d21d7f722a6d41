//! The product of any rows and an `f32` matrix: sums of scaled rows, or a dense product.
//!
//! The way is chosen for each row from its own values, so its result is the same to the last bit
//! whatever its neighbours are and however it is stored.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::dense::{Strided, multiply_panel};
use crate::indices::Indices;
use crate::isa::level;
use crate::tiled::Panel;
use crate::{Row, vector};

/// So many rows of a panel fill half of the second cache.
const PART: usize = 512;

/// Rows prepared as the left factor of a product.
#[derive(Clone, Debug, Default)]
pub(crate) struct FloatRows {
    columns: usize,
    plans: Vec<Plan>,
    indices: Indices,
    scales: Vec<f32>,
    /// The values of the dense rows, and their places.
    dense: Vec<f32>,
    dense_rows: Vec<usize>,
    marks: Vec<u64>,
}

#[derive(Clone, Debug)]
enum Plan {
    Add(Range<usize>),
    /// The positions, and where their factors start in `scales`.
    Scale(Range<usize>, usize),
    Dense,
}

impl FloatRows {
    /// Forgets the rows, ready for new ones of this width.
    pub fn reset(&mut self, columns: usize) {
        self.columns = columns;
        self.plans.clear();
        self.indices.clear();
        self.scales.clear();
        self.dense.clear();
        self.dense_rows.clear();
        self.marks.resize(columns.div_ceil(64), 0);
    }

    pub fn rows(&self) -> usize {
        self.plans.len()
    }

    pub fn push(&mut self, row: Row<'_>) {
        let (nonzeros, is_binary) = match row {
            Row::Bits(_) => (0, true),
            Row::Sparse(_, values) | Row::Dense(values) => vector::census(values),
        };
        // A dense product does about two multiplications in the time that a sum of rows does one.
        if !is_binary && 2 * nonzeros > self.columns {
            let start = self.dense.len();
            self.dense.resize(start + self.columns, 0.0);
            row.write_to(&mut self.dense[start..]);
            self.dense_rows.push(self.plans.len());
            return self.plans.push(Plan::Dense);
        }
        let first_scale = self.scales.len();
        let plan = match row {
            Row::Bits(words) => Plan::Add(push_ones(&mut self.indices, words)),
            Row::Sparse(columns, values) => return self.push_entries(columns, values),
            Row::Dense(values) => {
                vector::mark_nonzeros(values, &mut self.marks);
                let list = push_ones(&mut self.indices, &self.marks);
                self.scales.extend(self.indices.get(&list).iter().map(|&at| values[at as usize]));
                Plan::Scale(list, first_scale)
            }
        };
        self.plans.push(plan);
    }

    /// Appends a row that is summed entry by entry, however many it has.
    pub fn push_entries(&mut self, columns: &[u32], values: &[f32]) {
        self.plans.push(Plan::Scale(self.indices.push(columns), self.scales.len()));
        self.scales.extend_from_slice(values);
    }

    /// Writes each row's product with the panel to the start of its `stride` values of `out`.
    pub fn multiply(&self, panel: Panel<'_, f32>, out: &mut [f32], stride: usize) {
        // If rows of a long panel are read more than once, a part at a time stays in the cache.
        let is_cut = self.columns > 2 * PART && self.indices.len() > 2 * self.columns;
        let len = if is_cut { PART } else { self.columns };
        for first in (0..self.columns).step_by(len) {
            let rows = first..self.columns.min(first + len);
            for start in (0..panel.width).step_by(64) {
                let part = Panel { values: &panel.values[start..], ..panel };
                let out = &mut out[start..];
                dispatch!(level(), simd => match panel.width - start {
                    32 => self.add_rows::<_, 2>(simd, part, &rows, out, stride),
                    _ => self.add_rows::<_, 4>(simd, part, &rows, out, stride),
                });
            }
        }
        let left = Strided { values: &self.dense, steps: [self.columns, 1], depth: self.columns };
        multiply_panel(left, &self.dense_rows, panel, out, stride);
    }

    /// Goes on with the sums through these rows of the panel.
    #[inline(always)]
    fn add_rows<S: Simd, const LINES: usize>(
        &self,
        simd: S,
        panel: Panel<'_, f32>,
        rows: &Range<usize>,
        out: &mut [f32],
        stride: usize,
    ) {
        let (lines, step) = (panel.values.as_chunks::<16>().0, panel.stride / 16);
        for (row, plan) in self.plans.iter().enumerate() {
            let (Plan::Add(list) | Plan::Scale(list, _)) = plan else { continue };
            let (mut indices, mut skipped) = (self.indices.get(list), 0);
            if rows.len() < self.columns {
                skipped = indices.partition_point(|&index| (index as usize) < rows.start);
                indices = &indices
                    [skipped..indices.partition_point(|&index| (index as usize) < rows.end)];
            }
            let out = &mut out[row * stride..].as_chunks_mut::<16>().0[..LINES];
            let mut sums = [f32x16::splat(simd, 0.0); LINES];
            if rows.start > 0 {
                for line in 0..LINES {
                    sums[line] = f32x16::load_array_ref(simd, &out[line]);
                }
            }
            if let Plan::Scale(_, first) = plan {
                for (&index, &scale) in indices.iter().zip(&self.scales[first + skipped..]) {
                    let start = index as usize * step;
                    for (sum, line) in sums.iter_mut().zip(&lines[start..start + LINES]) {
                        *sum = f32x16::load_array_ref(simd, line).mul_add(scale, *sum);
                    }
                }
            } else {
                for &index in indices {
                    let start = index as usize * step;
                    for (sum, line) in sums.iter_mut().zip(&lines[start..start + LINES]) {
                        *sum += f32x16::load_array_ref(simd, line);
                    }
                }
            }
            for line in 0..LINES {
                sums[line].store_array(&mut out[line]);
            }
        }
    }
}

fn push_ones(indices: &mut Indices, words: &[u64]) -> Range<usize> {
    dispatch!(level(), simd => indices.push_ones(simd, words.iter().copied()))
}
