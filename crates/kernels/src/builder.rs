//! Collects rows into the most compact kind of [`Batch`], without holding them all densely first.

use crate::{Batch, BitMatrix, Matrix, Row, RowMut, SparseMatrix, vector};

/// Bits this wide are worth trading for sparse entries, if few of them are set.
const WIDE: usize = 4096;

/// Builds a [`Batch`] row by row. It starts as bits and changes storage when the rows call for it.
#[derive(Debug)]
pub struct BatchBuilder {
    storage: Storage,
    columns: usize,
    rows: usize,
    nonzeros: usize,
    is_binary: bool,
}

#[derive(Debug)]
enum Storage {
    Bits(BitMatrix),
    Sparse(SparseMatrix),
    Dense(Vec<f32>),
}

impl BatchBuilder {
    /// A builder for rows of this width.
    pub fn new(columns: usize) -> Self {
        let storage = Storage::Bits(BitMatrix::zeros(0, columns));
        Self { storage, columns, rows: 0, nonzeros: 0, is_binary: true }
    }

    /// The number of rows so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Appends a row.
    pub fn push(&mut self, row: Row<'_>) {
        let (nonzeros, is_binary) = match row {
            Row::Bits(words) => (words.iter().map(|word| word.count_ones() as usize).sum(), true),
            Row::Sparse(_, values) | Row::Dense(values) => vector::census(values),
        };
        let loses_bits = self.is_binary && !is_binary;
        self.rows += 1;
        self.nonzeros += nonzeros;
        self.is_binary &= is_binary;
        // Looking again only as the rows double keeps the cost of changing storage linear.
        if loses_bits || self.rows.is_power_of_two() {
            self.settle();
        }
        self.storage.push(row, self.columns);
    }

    /// The finished batch.
    pub fn finish(mut self) -> Batch {
        self.settle();
        self.storage.into_batch(self.columns)
    }

    /// Moves the stored rows to the storage that suits all rows seen.
    fn settle(&mut self) {
        let (columns, cells) = (self.columns, self.rows * self.columns);
        let is_nearly_empty = columns >= WIDE && self.nonzeros * 256 < cells;
        let best = if self.is_binary && !is_nearly_empty {
            Storage::Bits(BitMatrix::zeros(0, columns))
        } else if self.nonzeros * 2 < cells {
            let (starts, indices, values) = (vec![0], Vec::new(), Vec::new());
            Storage::Sparse(SparseMatrix { columns, starts, indices, values })
        } else {
            Storage::Dense(Vec::new())
        };
        if std::mem::discriminant(&best) != std::mem::discriminant(&self.storage) {
            let stored = std::mem::replace(&mut self.storage, best).into_batch(columns);
            stored.iter().for_each(|row| self.storage.push(row, columns));
        }
    }
}

impl Storage {
    fn push(&mut self, row: Row<'_>, columns: usize) {
        match (self, row) {
            (Self::Bits(bits), Row::Dense(values)) => {
                vector::mark_nonzeros(values, bits.push_row())
            }
            (Self::Bits(bits), row) => RowMut::Bits(bits.push_row()).copy_from(row),
            (Self::Sparse(sparse), row) => sparse.push(row),
            (Self::Dense(values), row) => {
                let start = values.len();
                values.resize(start + columns, 0.0);
                row.write_to(&mut values[start..]);
            }
        }
    }

    fn into_batch(self, columns: usize) -> Batch {
        match self {
            Self::Bits(bits) => Batch::Bits(bits),
            Self::Sparse(sparse) => Batch::Sparse(sparse),
            Self::Dense(values) => {
                Batch::Dense(Matrix::new(values.len() / columns.max(1), columns, values))
            }
        }
    }
}
