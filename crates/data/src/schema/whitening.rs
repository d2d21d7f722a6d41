//! ZCA whitening: the symmetric map that makes standardised columns uncorrelated.

use harmonium_kernels::Matrix;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::{Code, DataKind, Field};
use crate::{Cause, Error, Table};

/// Real data is whitened unasked if it has up to this many columns, and this many rows for each.
const MOST_WHITENED_UNASKED: usize = 64;
const ROWS_PER_WHITENED: usize = 10;
const MOST_WHITENED: usize = 1024;
/// A direction with less variance than this, as when one column is the sum of others, is treated
/// as having this much.
const LEAST_VARIANCE: f64 = 1e-4;

/// The rows of the matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whitening(Vec<Vec<f64>>);

impl Whitening {
    /// The whitening of a training table's real columns, if it is asked for or usual.
    pub(super) fn of(
        table: &Table,
        fields: &[Field],
        asked: Option<bool>,
        kind: DataKind,
    ) -> Result<Option<Self>, Error> {
        let of_field = |(column, field): (usize, &Field)| match field.code {
            Code::Real { mean, scale, .. } => Some((column, mean, scale)),
            _ => None,
        };
        let reals = Vec::from_iter(fields.iter().enumerate().filter_map(of_field));
        let is_usual =
            kind == DataKind::Real && table.image.is_none() && reals.len() <= MOST_WHITENED_UNASKED;
        if reals.len() < 2 || !asked.unwrap_or(is_usual) {
            return Ok(None);
        }
        let standardised = |row| {
            let cells = reals.iter().map(|&(column, mean, scale)| {
                Some((table.cell(row, column).number()? - mean) / scale)
            });
            Some((cells.collect::<Option<Vec<_>>>()?, table.weight(row)))
        };
        let complete = (0..table.rows()).filter_map(standardised);
        match (asked, complete.clone().count()) {
            (None, rows) if rows < ROWS_PER_WHITENED * reals.len() => Ok(None),
            (_, rows) if rows <= reals.len() || reals.len() > MOST_WHITENED => {
                Err(Cause::CannotWhiten(MOST_WHITENED).of(&table.name))
            }
            _ => Ok(Some(Self::fit(reals.len(), complete))),
        }
    }

    /// For rows of this width with means of 0, each with its weight.
    fn fit(width: usize, rows: impl Iterator<Item = (Vec<f64>, f64)>) -> Self {
        let (mut covariance, mut total) = (DMatrix::zeros(width, width), 0.0);
        for (row, weight) in rows {
            let row = DVector::from_vec(row);
            covariance.ger(weight, &row, &row, 1.0);
            total += weight;
        }
        let mut axes = (covariance / total).symmetric_eigen();
        axes.eigenvalues.apply(|variance| *variance = variance.max(LEAST_VARIANCE).sqrt().recip());
        Self(axes.recompose().row_iter().map(|row| row.iter().copied().collect()).collect())
    }

    fn matrix(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.0.len(), self.0.len(), |row, column| self.0[row][column])
    }

    pub(super) fn is_sound(&self, width: usize) -> bool {
        self.0.len() == width
            && self.0.iter().all(|row| row.len() == width && row.iter().all(|it| it.abs() < 1e6))
            && self.log_determinant().is_finite()
    }

    pub(super) fn width(&self) -> usize {
        self.0.len()
    }

    pub(super) fn log_determinant(&self) -> f64 {
        self.matrix().lu().u().diagonal().iter().map(|pivot| pivot.abs().ln()).sum()
    }

    /// Maps the first values of a row.
    pub(super) fn apply(&self, values: &mut [f64]) {
        let mapped = Vec::from_iter(
            self.0.iter().map(|row| row.iter().zip(&*values).map(|(a, b)| a * b).sum()),
        );
        values[..mapped.len()].copy_from_slice(&mapped);
    }

    pub(super) fn inverse(&self) -> Self {
        let inverse = self
            .matrix()
            .try_inverse()
            .unwrap_or_else(|| DMatrix::zeros(self.width(), self.width()));
        Self(inverse.row_iter().map(|row| row.iter().copied().collect()).collect())
    }

    /// Row `i` is what 1 in column `i` adds to the units.
    pub(super) fn mixing(&self) -> Matrix {
        Matrix::from_fn(self.width(), self.width(), |cell, unit| self.0[unit][cell] as f32)
    }
}
