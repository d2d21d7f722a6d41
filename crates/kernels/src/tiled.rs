//! Matrices stored as tiles of columns, so that a sum of rows walks one small block of memory.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use crate::Matrix;
use crate::aligned::Aligned;

/// The columns of a tile: as 16-bit sums they fill eight AVX2 registers.
pub(crate) const TILE: usize = 128;
/// The rows that one task updates, and the multiple that rows and columns are padded to: as 16-bit
/// values they fill one cache line of the transposed matrix.
pub const BAND: usize = 32;

/// A count of units, rounded up to a whole number of bands.
#[inline]
pub fn padded(units: usize) -> usize {
    units.next_multiple_of(BAND)
}

/// The padded columns of each tile.
pub fn tiles(columns: usize) -> impl Iterator<Item = Range<usize>> {
    let end = padded(columns);
    (0..end).step_by(TILE).map(move |start| start..end.min(start + TILE))
}

/// A matrix as a sequence of row-major tiles, padded with zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct Tiled<T> {
    rows: usize,
    columns: usize,
    values: Aligned<T>,
}

/// Up to [`TILE`] columns of a matrix.
#[derive(Clone, Copy)]
pub(crate) struct Panel<'a, T> {
    pub values: &'a [T],
    pub stride: usize,
    /// A multiple of [`BAND`].
    pub width: usize,
}

impl<T: Pod> Tiled<T> {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: Aligned::zeros(padded(rows) * padded(columns)) }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn panel(&self, tile: Range<usize>) -> Panel<'_, T> {
        let rows = padded(self.rows);
        let values = &self.values[tile.start * rows..tile.end * rows];
        Panel { values, stride: tile.len(), width: tile.len() }
    }

    /// Where the part of `row` within `tile` is stored, padding left out.
    fn span(&self, row: usize, tile: &Range<usize>) -> Range<usize> {
        let start = tile.start * padded(self.rows) + row * tile.len();
        start..start + tile.end.min(self.columns) - tile.start
    }

    /// Copies one row out.
    pub fn read_row(&self, row: usize, out: &mut [T]) {
        for (tile, out) in tiles(self.columns).zip(out.chunks_mut(TILE)) {
            out.copy_from_slice(&self.values[self.span(row, &tile)]);
        }
    }

    /// Splits the matrix into bands of rows.
    pub(crate) fn row_bands(&mut self) -> impl Iterator<Item = RowBand<'_, T>> {
        let (rows, columns) = (padded(self.rows), padded(self.columns));
        let base = self.values.as_mut_ptr();
        let band = move |first| RowBand { base, rows, columns, first, matrix: PhantomData };
        (0..rows).step_by(BAND).map(band)
    }

    /// Splits the matrix into bands of columns.
    pub(crate) fn column_bands(&mut self) -> impl Iterator<Item = ColumnBand<'_, T>> {
        let (rows, base) = (padded(self.rows), self.values.as_mut_ptr());
        tiles(self.columns).flat_map(move |tile| {
            let (start, stride) = (tile.start * rows, tile.len());
            (0..stride).step_by(BAND).map(move |offset| {
                let base = base.wrapping_add(start + offset);
                ColumnBand { base, rows, stride, matrix: PhantomData }
            })
        })
    }
}

impl Tiled<f32> {
    /// A tiled copy of a row-major matrix.
    pub fn from_matrix(matrix: &Matrix) -> Self {
        let mut tiled = Self::zeros(matrix.rows(), matrix.columns());
        for row in 0..matrix.rows() {
            for (tile, part) in tiles(matrix.columns()).zip(matrix.row(row).chunks(TILE)) {
                let span = tiled.span(row, &tile);
                tiled.values[span].copy_from_slice(part);
            }
        }
        tiled
    }

    /// A row-major copy.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.rows, self.columns);
        (0..self.rows).for_each(|row| self.read_row(row, matrix.row_mut(row)));
        matrix
    }

    /// The transposed matrix.
    #[must_use]
    pub fn transposed(&self) -> Self {
        let mut transposed = Self::zeros(self.columns, self.rows);
        for (band, mut target) in transposed.column_bands().enumerate() {
            for tile in tiles(self.columns) {
                let size = BAND * tile.len();
                let block = &self.panel(tile.clone()).values[band * size..][..size];
                crate::mirror::transpose_floats(block, tile.start, &mut target);
            }
        }
        transposed
    }

    /// As [`Self::stored`], to change. The padding must stay 0.
    pub fn stored_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// The entries and the padding, in the order of storage.
    pub fn stored(&self) -> &[f32] {
        &self.values
    }
}

/// Sole access to [`BAND`] rows of a matrix, which lie in one block of each tile.
pub(crate) struct RowBand<'a, T> {
    base: *mut T,
    rows: usize,
    columns: usize,
    first: usize,
    matrix: PhantomData<&'a mut [T]>,
}

// SAFETY: a band is a set of `&mut` slices that no other band overlaps.
unsafe impl<T: Send> Send for RowBand<'_, T> {}

impl<T> RowBand<'_, T> {
    /// The band's rows within the tile that starts at this column.
    #[inline]
    pub fn block(&mut self, start: usize) -> &mut [T] {
        assert!(start.is_multiple_of(TILE) && start < self.columns);
        let width = TILE.min(self.columns - start);
        let offset = start * self.rows + self.first * width;
        // SAFETY: the tile exists and holds `rows × width` values; these rows are ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.base.add(offset), BAND * width) }
    }
}

/// Sole access to [`BAND`] columns of a matrix.
pub(crate) struct ColumnBand<'a, T> {
    base: *mut T,
    rows: usize,
    stride: usize,
    matrix: PhantomData<&'a mut [T]>,
}

// SAFETY: a band is a set of `&mut` slices that no other band overlaps.
unsafe impl<T: Send> Send for ColumnBand<'_, T> {}

impl<T> ColumnBand<'_, T> {
    /// The band's columns within one row.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [T; BAND] {
        assert!(row < self.rows);
        // SAFETY: the row exists in the band's tile, and these columns are ours alone.
        unsafe { &mut *self.base.add(row * self.stride).cast() }
    }
}
