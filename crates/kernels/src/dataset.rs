//! Rows as a model meets them: values of units, some of them unknown, and a weight for each row.

use std::sync::Arc;

use crate::{Batch, BitMatrix, Matrix, Stream};

/// Rows of unit values. A part that the rows lack costs nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// The values, in which a missing cell counts as 0.
    pub values: Arc<Batch>,
    /// For each row, the units whose cells are missing.
    pub unknown: Option<BitMatrix>,
    /// If the first units are a linear mixture of as many cells: row `i` is what 1 in cell `i`
    /// adds to them. A row that lacks the cell is known only up to a multiple of that.
    pub mixing: Option<Arc<Matrix>>,
    /// How much each row counts; above 0.
    pub weights: Option<Vec<f64>>,
    /// What turns each row's log-probability into one in the units of its source.
    pub log_jacobians: Option<Vec<f64>>,
}

impl From<Arc<Batch>> for Dataset {
    fn from(values: Arc<Batch>) -> Self {
        Self { values, unknown: None, mixing: None, weights: None, log_jacobians: None }
    }
}

impl From<Batch> for Dataset {
    fn from(values: Batch) -> Self {
        Arc::new(values).into()
    }
}

impl Dataset {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.rows()
    }

    /// The number of units.
    pub fn units(&self) -> usize {
        self.values.columns()
    }

    /// The unknown units of a row, if it has any.
    pub fn gaps(&self, row: usize) -> Option<&[u64]> {
        let words = self.unknown.as_ref()?.row(row);
        words.iter().any(|&word| word != 0).then_some(words)
    }

    /// The rows that have unknown units.
    pub fn rows_with_gaps(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&row| self.gaps(row).is_some()).collect()
    }

    /// Whether nothing at all is known of a row.
    pub fn is_blank(&self, row: usize) -> bool {
        let count = |words: &[u64]| words.iter().map(|word| word.count_ones() as usize).sum();
        self.gaps(row).map_or(0, count) == self.units()
    }

    /// How much a row counts.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// A row's entry of [`Self::log_jacobians`].
    pub fn log_jacobian(&self, row: usize) -> f64 {
        self.log_jacobians.as_ref().map_or(0.0, |terms| terms[row])
    }

    /// The child of `stream` that belongs to a row's content, wherever the row stands.
    pub fn stream_of(&self, row: usize, mut stream: Stream) -> Stream {
        self.values.row(row).for_each_nonzero(|unit, value| {
            stream = stream.child((unit as u64) << 32 | u64::from(value.to_bits()));
        });
        self.gaps(row).into_iter().flatten().fold(stream, |stream, &word| stream.child(word))
    }

    /// A copy of the given rows, in the given order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        let has_gaps = rows.iter().any(|&row| self.gaps(row).is_some());
        Self {
            values: Arc::new(self.values.select(rows.iter().copied())),
            unknown: self.unknown.as_ref().filter(|_| has_gaps).map(|all| all.select(rows)),
            mixing: self.mixing.clone(),
            weights: self.weights.as_ref().map(pick),
            log_jacobians: self.log_jacobians.as_ref().map(pick),
        }
    }
}
