//! Rows of unit values, stored as bits, as sparse entries or densely.

use crate::{BatchBuilder, BitMatrix, Matrix, vector};

/// Rows of equal width. The storage affects speed and memory only.
#[derive(Clone, Debug, PartialEq)]
pub enum Batch {
    /// Every value is 0 or 1.
    Bits(BitMatrix),
    /// Most values are 0.
    Sparse(SparseMatrix),
    /// Anything else.
    Dense(Matrix),
}

/// Compressed sparse rows, with ascending columns in each.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    pub(crate) columns: usize,
    /// Where each row starts, and where the last one ends.
    pub(crate) starts: Vec<usize>,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f32>,
}

/// One row of a [`Batch`].
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    /// Packed bits.
    Bits(&'a [u64]),
    /// Ascending columns, and their values.
    Sparse(&'a [u32], &'a [f32]),
    /// Every value.
    Dense(&'a [f32]),
}

/// One row of a [`Batch`] of states, to change.
#[derive(Debug)]
pub enum RowMut<'a> {
    /// Packed bits.
    Bits(&'a mut [u64]),
    /// Every value.
    Dense(&'a mut [f32]),
}

impl Default for Batch {
    fn default() -> Self {
        Self::Bits(BitMatrix::default())
    }
}

impl Batch {
    /// Becomes zeros of this shape, as bits or densely, reusing its memory.
    pub fn reset(&mut self, rows: usize, columns: usize, as_bits: bool) {
        match (self, as_bits) {
            (Self::Bits(bits), true) => bits.reset(rows, columns),
            (Self::Dense(dense), false) => dense.reset(rows, columns),
            (other, true) => *other = Self::Bits(BitMatrix::zeros(rows, columns)),
            (other, false) => *other = Self::Dense(Matrix::zeros(rows, columns)),
        }
    }

    /// Becomes a sparse batch without rows, reusing its memory.
    pub fn reset_sparse(&mut self, columns: usize) {
        let mut sparse = match std::mem::take(self) {
            Self::Sparse(sparse) => SparseMatrix { columns, ..sparse },
            _ => SparseMatrix { columns, starts: vec![0], indices: Vec::new(), values: Vec::new() },
        };
        sparse.starts.truncate(1);
        sparse.indices.clear();
        sparse.values.clear();
        *self = Self::Sparse(sparse);
    }

    /// Appends a row to a sparse batch.
    pub fn push_sparse(&mut self, row: Row<'_>) {
        let Self::Sparse(sparse) = self else { panic!("the batch is not sparse") };
        sparse.push(row);
    }

    /// One row of a batch that is not sparse, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> RowMut<'_> {
        match self {
            Self::Bits(bits) => RowMut::Bits(bits.row_mut(row)),
            Self::Dense(dense) => RowMut::Dense(dense.row_mut(row)),
            Self::Sparse(_) => panic!("sparse rows cannot be changed in place"),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Bits(bits) => bits.rows(),
            Self::Sparse(sparse) => sparse.starts.len() - 1,
            Self::Dense(dense) => dense.rows(),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match self {
            Self::Bits(bits) => bits.columns(),
            Self::Sparse(sparse) => sparse.columns,
            Self::Dense(dense) => dense.columns(),
        }
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        match self {
            Self::Bits(bits) => Row::Bits(bits.row(row)),
            Self::Sparse(sparse) => {
                let entries = sparse.starts[row]..sparse.starts[row + 1];
                Row::Sparse(&sparse.indices[entries.clone()], &sparse.values[entries])
            }
            Self::Dense(dense) => Row::Dense(dense.row(row)),
        }
    }

    /// Every row, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows()).map(|row| self.row(row))
    }

    /// The stored values, unless they are bits. A sparse batch leaves out its zeros.
    pub fn stored_values(&self) -> &[f32] {
        match self {
            Self::Bits(_) => &[],
            Self::Sparse(sparse) => &sparse.values,
            Self::Dense(dense) => dense.values(),
        }
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Bits(bits) => 8 * bits.rows() * bits.columns().div_ceil(64),
            Self::Sparse(sparse) => 8 * (sparse.starts.len() + sparse.values.len()),
            Self::Dense(dense) => 4 * dense.values().len(),
        }
    }

    /// Whether every value is 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.stored_values().iter().all(|&value| value == 0.0 || value == 1.0)
    }

    /// Whether the rows are sparse, with values from 0 to 1.
    pub fn is_shaded(&self) -> bool {
        matches!(self, Self::Sparse(sparse) if sparse.values.iter().all(|it| (0.0..=1.0).contains(it)))
    }

    /// A copy of the given rows, in the given order.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut builder = BatchBuilder::new(self.columns());
        rows.into_iter().for_each(|row| builder.push(self.row(row)));
        builder.finish()
    }

    /// The transposed batch, which is sparse.
    #[must_use]
    pub fn transposed(&self) -> Self {
        let mut starts = vec![0; self.columns() + 1];
        self.iter().for_each(|row| row.for_each_nonzero(|column, _| starts[column + 1] += 1));
        (0..self.columns()).for_each(|column| starts[column + 1] += starts[column]);
        let (mut next, count) = (starts.clone(), starts[self.columns()]);
        let (mut indices, mut values) = (vec![0; count], vec![0.0; count]);
        for (index, row) in self.iter().enumerate() {
            row.for_each_nonzero(|column, value| {
                (indices[next[column]], values[next[column]]) = (index as u32, value);
                next[column] += 1;
            });
        }
        Self::Sparse(SparseMatrix { columns: self.rows(), starts, indices, values })
    }

    /// A dense copy.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.rows(), self.columns());
        for (index, row) in self.iter().enumerate() {
            row.write_to(matrix.row_mut(index));
        }
        matrix
    }
}

impl SparseMatrix {
    pub(crate) fn push(&mut self, row: Row<'_>) {
        let mut push = |column: usize, value| {
            self.indices.push(column as u32);
            self.values.push(value);
        };
        match row {
            Row::Sparse(columns, values) if vector::census(values).0 == values.len() => {
                self.indices.extend_from_slice(columns);
                self.values.extend_from_slice(values);
            }
            // A branch on each value would be mispredicted at each edge in an image.
            Row::Dense(values) => {
                for (values, first) in values.chunks(1024).zip((0..).step_by(1024)) {
                    let mut marks = [0; 16];
                    vector::mark_nonzeros(values, &mut marks);
                    Row::Bits(&marks).for_each_nonzero(|at, _| push(first + at, values[at]));
                }
            }
            _ => row.for_each_nonzero(push),
        }
        self.starts.push(self.indices.len());
    }
}

impl RowMut<'_> {
    /// Takes the values of `source`, which must be 0 or 1 if these are bits.
    #[inline]
    pub fn copy_from(self, source: Row<'_>) {
        match (self, source) {
            (Self::Bits(words), Row::Bits(source)) => words.copy_from_slice(source),
            (Self::Bits(words), source) => {
                words.fill(0);
                source.for_each_nonzero(|column, _| words[column / 64] |= 1 << (column % 64));
            }
            (Self::Dense(values), source) => source.write_to(values),
        }
    }

    /// Exchanges values with a row that is stored in the same way.
    pub fn swap(self, other: Self) {
        match (self, other) {
            (Self::Bits(ours), Self::Bits(theirs)) => ours.swap_with_slice(theirs),
            (Self::Dense(ours), Self::Dense(theirs)) => ours.swap_with_slice(theirs),
            _ => panic!("the rows are stored in different ways"),
        }
    }
}

impl Row<'_> {
    /// Calls `visit(column, value)` for each value other than 0, from left to right.
    #[inline]
    pub fn for_each_nonzero(self, mut visit: impl FnMut(usize, f32)) {
        match self {
            Self::Bits(words) => {
                for (index, mut word) in words.iter().copied().enumerate() {
                    while word != 0 {
                        visit(index * 64 + word.trailing_zeros() as usize, 1.0);
                        word &= word - 1;
                    }
                }
            }
            Self::Sparse(columns, values) => (columns.iter().zip(values))
                .filter(|(_, value)| **value != 0.0)
                .for_each(|(&column, &value)| visit(column as usize, value)),
            Self::Dense(values) => (values.iter().enumerate())
                .filter(|(_, value)| **value != 0.0)
                .for_each(|(column, &value)| visit(column, value)),
        }
    }

    /// The number of values other than 0.
    pub fn nonzeros(self) -> usize {
        match self {
            Self::Bits(_) => self.total() as usize,
            Self::Sparse(_, values) | Self::Dense(values) => crate::vector::census(values).0,
        }
    }

    /// The sum of the values, which for counts is the length.
    pub fn total(self) -> f32 {
        match self {
            Self::Bits(words) => words.iter().map(|word| word.count_ones()).sum::<u32>() as f32,
            Self::Sparse(_, values) | Self::Dense(values) => {
                values.iter().fold(0.0, |sum, it| sum + it)
            }
        }
    }

    /// The dot product with a dense vector.
    pub fn dot(self, vector: &[f32]) -> f64 {
        let mut sum = 0.0;
        self.for_each_nonzero(|column, value| sum += f64::from(value) * f64::from(vector[column]));
        sum
    }

    /// Writes every value, zeros too.
    pub fn write_to(self, dense: &mut [f32]) {
        if let Self::Dense(values) = self {
            dense.copy_from_slice(values);
        } else {
            dense.fill(0.0);
            self.for_each_nonzero(|column, value| dense[column] = value);
        }
    }
}
