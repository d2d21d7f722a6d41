//! Binary states, 64 to a word.

/// A matrix of bits. Column `j` of a row is bit `j % 64` of word `j / 64`; spare bits are zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BitMatrix {
    rows: usize,
    columns: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, words: vec![0; rows * columns.div_ceil(64)] }
    }

    /// The matrix whose entries are `entry(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> bool) -> Self {
        let mut bits = Self::zeros(rows, columns);
        for row in 0..rows {
            let words = bits.row_mut(row);
            for column in 0..columns {
                words[column / 64] |= u64::from(entry(row, column)) << (column % 64);
            }
        }
        bits
    }

    /// Becomes a matrix of zeros of this shape, reusing its memory.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (rows, columns);
        self.words.clear();
        self.words.resize(rows * columns.div_ceil(64), 0);
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The words of one row.
    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        let stride = self.columns.div_ceil(64);
        &self.words[row * stride..][..stride]
    }

    /// The words of one row, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [u64] {
        let stride = self.columns.div_ceil(64);
        &mut self.words[row * stride..][..stride]
    }

    /// The words of every row, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// All words, row after row.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// All words, to change.
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// One entry.
    pub fn get(&self, row: usize, column: usize) -> bool {
        self.row(row)[column / 64] >> (column % 64) & 1 == 1
    }

    /// A copy of the given rows, in the given order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let words = rows.iter().flat_map(|&row| self.row(row)).copied().collect();
        Self { rows: rows.len(), columns: self.columns, words }
    }

    /// Appends a row of zeros, and returns it.
    pub fn push_row(&mut self) -> &mut [u64] {
        self.rows += 1;
        self.words.resize(self.rows * self.columns.div_ceil(64), 0);
        self.row_mut(self.rows - 1)
    }

    /// Appends the rows of another matrix of the same width.
    pub fn append(&mut self, other: &Self) {
        assert_eq!(self.columns, other.columns);
        self.rows += other.rows;
        self.words.extend_from_slice(&other.words);
    }
}

/// Overwrites `count` (1 to 64) bits of a row from position `first` with the low bits of `bits`.
#[inline(always)]
pub(crate) fn write_bits(words: &mut [u64], first: usize, count: usize, bits: u64) {
    let (word, shift) = (first / 64, first % 64);
    let mask = u64::MAX >> (64 - count);
    words[word] = words[word] & !(mask << shift) | (bits & mask) << shift;
    if shift + count > 64 {
        let next = &mut words[word + 1];
        *next = *next & !(mask >> (64 - shift)) | (bits & mask) >> (64 - shift);
    }
}

/// Transposes two 32 × 32 bit matrices, one in the low halves of the words and one in the high,
/// by swapping ever smaller off-diagonal blocks.
#[inline(always)]
pub(crate) fn transpose_halves(rows: &mut [u64; 32]) {
    swap_blocks::<16>(rows, 0x0000_ffff_0000_ffff);
    swap_blocks::<8>(rows, 0x00ff_00ff_00ff_00ff);
    swap_blocks::<4>(rows, 0x0f0f_0f0f_0f0f_0f0f);
    swap_blocks::<2>(rows, 0x3333_3333_3333_3333);
    swap_blocks::<1>(rows, 0x5555_5555_5555_5555);
}

#[inline(always)]
fn swap_blocks<const SIZE: usize>(rows: &mut [u64; 32], mask: u64) {
    for pair in rows.chunks_exact_mut(2 * SIZE) {
        for row in 0..SIZE {
            let differing = (pair[row] >> SIZE ^ pair[row + SIZE]) & mask;
            pair[row] ^= differing << SIZE;
            pair[row + SIZE] ^= differing;
        }
    }
}
