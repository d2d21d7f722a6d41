//! 16-bit matrices in strips one cache line wide.
//!
//! A strip of some 500 rows stays in the first-level cache while all the chains walk it. Longer
//! ones are cut into segments that do.

use crate::aligned::Aligned;
use crate::tiled::{BAND, padded};

/// One row of a strip.
pub(crate) type Line = [i16; BAND];

/// The most rows in a segment.
pub(crate) const LONGEST_SEGMENT: usize = 1024;

/// The rows in each segment of a strip. One cut would cost more than it gains.
pub(crate) fn segment(rows: usize) -> usize {
    if rows <= LONGEST_SEGMENT { LONGEST_SEGMENT } else { LONGEST_SEGMENT / 2 }
}

/// A matrix as a sequence of strips, each of whose segments starts with a row of zeros.
#[derive(Debug)]
pub struct Strips {
    rows: usize,
    columns: usize,
    values: Aligned<i16>,
}

impl Strips {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: Aligned::zeros(height(rows) * padded(columns)) }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The lines of each strip.
    pub(crate) fn strips(&self) -> impl Iterator<Item = &[Line]> {
        self.values.as_chunks().0.chunks(height(self.rows))
    }

    /// Where a row is among those.
    pub(crate) fn line_of(&self, row: usize) -> usize {
        1 + row + row / segment(self.rows)
    }

    /// For each strip, its squares of [`BAND`] rows.
    pub(crate) fn squares_mut(
        &mut self,
    ) -> impl Iterator<Item = impl Iterator<Item = &mut [Line; BAND]>> {
        let rows = self.rows;
        self.values.as_chunks_mut().0.chunks_mut(height(rows)).map(move |strip| {
            let segments = strip.chunks_mut(1 + segment(rows));
            segments.flat_map(|it| it[1..].as_chunks_mut().0).take(padded(rows) / BAND)
        })
    }
}

/// There is a row for each bit of a state's words.
fn height(rows: usize) -> usize {
    rows.div_ceil(segment(rows)) + rows.next_multiple_of(64)
}
