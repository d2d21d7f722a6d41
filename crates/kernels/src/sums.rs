//! What one layer's states send to the other layer through the weights.

use crate::aligned::Aligned;
use crate::float_product::FloatRows;
use crate::selections::Selections;
use crate::shaded_product::ShadedRows;
use crate::tiled::{BAND, padded, tiles};
use crate::{Batch, BitMatrix, Factor, Row, Tiled, Weights, vector};

/// The product of some rows and the weights, and the memory to work it out again.
#[derive(Clone, Debug, Default)]
pub struct Sums {
    stride: usize,
    /// The step and the version of the weights, if the product is in `fixed`.
    fixed_from: Option<(f32, u64)>,
    fixed: Aligned<i16>,
    selections: Selections,
    shaded_rows: ShadedRows,
    /// The states that `fixed` is the product of.
    summed: BitMatrix,
    float: Aligned<f32>,
    float_rows: FloatRows,
    /// For rows of counts, their totals.
    lengths: Vec<f32>,
}

impl Sums {
    /// Multiplies visible states: bits by the weights that sampling reads, and others in `f32`.
    pub fn multiply_states(&mut self, states: &Batch, weights: &Weights) {
        match states {
            Batch::Bits(bits) => self.multiply_bits(bits, weights.forward()),
            _ => self.multiply(states.iter(), weights.master()),
        }
    }

    /// Multiplies binary states. Under unchanged fixed-point weights, only flips cost anything.
    pub fn multiply_bits(&mut self, states: &BitMatrix, weights: Factor<'_>) {
        let (matrix, step, version) = match weights {
            Factor::Fixed { matrix, step, version } => (matrix, step, version),
            Factor::Float(matrix) => return self.multiply(states.iter().map(Row::Bits), matrix),
        };
        let (rows, columns) = matrix.shape();
        assert_eq!(states.columns(), rows);
        let is_current = self.fixed_from == Some((step, version))
            && (self.summed.rows(), self.summed.columns()) == (states.rows(), states.columns());
        self.selections.select(states, is_current.then_some(&self.summed));
        self.summed.reset(0, states.columns());
        self.summed.append(states);
        self.start_fixed(states.rows(), columns, (step, version));
        self.selections.multiply(matrix, self.fixed.as_chunks_mut().0, self.stride / BAND);
    }

    /// Multiplies sparse rows of values from 0 to 1.
    pub fn multiply_shades<'a>(
        &mut self,
        rows: impl Iterator<Item = Row<'a>>,
        weights: Factor<'_>,
    ) {
        let (matrix, step, version) = match weights {
            Factor::Fixed { matrix, step, version } => (matrix, step, version),
            Factor::Float(matrix) => return self.multiply(rows, matrix),
        };
        self.shaded_rows.clear();
        for row in rows {
            let Row::Sparse(columns, values) = row else { panic!("the rows are not sparse") };
            let lines = columns.iter().map(|&column| matrix.line_of(column as usize));
            self.shaded_rows.push(lines.zip(values.iter().copied()));
        }
        self.summed.reset(0, 0);
        self.start_fixed(self.shaded_rows.rows(), matrix.shape().1, (step, version));
        self.fixed.fill(0);
        for (strip, lines) in matrix.strips().enumerate() {
            let out = &mut self.fixed.as_chunks_mut().0[strip..];
            self.shaded_rows.add_to::<1>(lines, out, self.stride / BAND);
        }
    }

    fn start_fixed(&mut self, rows: usize, columns: usize, from: (f32, u64)) {
        self.lengths.clear();
        self.fixed_from = Some(from);
        // An odd number of cache lines spreads a strip's sums over all sets of the cache.
        self.stride = ((padded(columns) / BAND) | 1) * BAND;
        self.fixed.grow(rows.max(1) * self.stride);
    }

    /// Multiplies rows of any kind, in `f32`.
    pub fn multiply<'a>(&mut self, rows: impl Iterator<Item = Row<'a>>, matrix: &Tiled<f32>) {
        self.lengths.clear();
        self.float_rows.reset(matrix.rows());
        rows.for_each(|row| self.float_rows.push(row));
        self.fixed_from = None;
        self.stride = padded(matrix.columns());
        self.float.grow(self.float_rows.rows().max(1) * self.stride);
        for tile in tiles(matrix.columns()) {
            let out = &mut self.float[tile.start..];
            self.float_rows.multiply(matrix.panel(tile), out, self.stride);
        }
    }

    /// Multiplies rows of counts, in whose inputs the bias counts once for each word.
    pub fn multiply_counts<'a>(
        &mut self,
        rows: impl Iterator<Item = Row<'a>> + Clone,
        matrix: &Tiled<f32>,
    ) {
        self.multiply(rows.clone(), matrix);
        self.lengths.extend(rows.map(Row::total));
    }

    /// The totals of the rows, if they are counts.
    pub fn lengths(&self) -> &[f32] {
        &self.lengths
    }

    /// Takes on the product that `other` holds.
    pub fn copy_from(&mut self, other: &Self) {
        (self.stride, self.fixed_from) = (other.stride, other.fixed_from);
        self.lengths.clone_from(&other.lengths);
        if other.fixed_from.is_some() {
            self.fixed.copy_from(&other.fixed);
            self.summed.reset(0, other.summed.columns());
            self.summed.append(&other.summed);
        } else {
            self.float.copy_from(&other.float);
        }
    }

    /// One row's inputs to the other layer: `out = scale × product + bias`.
    pub fn inputs(&self, row: usize, scale: f32, bias: &[f32], out: &mut [f32]) {
        let start = row * self.stride;
        match self.fixed_from {
            Some((step, _)) => vector::affine(&self.fixed[start..], scale * step, bias, out),
            None => vector::affine(&self.float[start..], scale, bias, out),
        }
        if let Some(length) = self.lengths.get(row) {
            vector::add_scaled(out, length - 1.0, bias);
        }
    }
}
