//! The parameters with which a layer by itself best explains some rows.

use std::sync::Arc;

use harmonium_kernels::{Dataset, Row};

use super::{Kind, Layer, Layout, bernoulli, categorical, gaussian};

/// Sums over the rows in which one unit is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    /// Their number.
    pub rows: f64,
    /// The sum of the unit's values.
    pub sum: f64,
    /// The sum of their squares.
    pub squares: f64,
}

impl Total {
    /// Each unit's sums, with the rows' weights scaled to a mean of 1.
    pub fn of_units(data: &Dataset) -> Vec<Self> {
        let rows = data.rows() as f64;
        let scale = data.weights.as_ref().map_or(1.0, |it| rows / it.iter().sum::<f64>());
        let mut totals = vec![Self { rows, ..Self::default() }; data.units()];
        let mixed_units = data.mixing.as_ref().map_or(0, |mixing| mixing.rows());
        for (index, row) in data.values.iter().enumerate() {
            let (weight, gaps) =
                (scale * data.weight(index), Row::Bits(data.gaps(index).unwrap_or(&[])));
            // One missing cell spoils all the units that it is mixed into.
            let mut spoiled = 0;
            gaps.for_each_nonzero(|unit, _| match unit < mixed_units {
                true => spoiled = mixed_units,
                false => totals[unit].rows -= weight,
            });
            totals[..spoiled].iter_mut().for_each(|total| total.rows -= weight);
            row.for_each_nonzero(|unit, value| {
                if unit >= spoiled {
                    totals[unit].sum += weight * f64::from(value);
                    totals[unit].squares += weight * f64::from(value).powi(2);
                }
            });
        }
        totals
    }

    /// What each unit has on average: in a row or, of counts, in a word.
    pub(crate) fn means(layout: &Layout, totals: &[Self]) -> Vec<f32> {
        let words: f64 = totals.iter().map(|total| total.sum).sum();
        let of_unit = |total: &Self| {
            if layout.has(Kind::Counts) { Self { rows: words, ..*total } } else { *total }
        };
        totals.iter().map(|total| of_unit(total).mean()).collect()
    }

    /// The unit's mean, or 0 if it is never known.
    pub fn mean(&self) -> f32 {
        if self.rows > 1e-9 { (self.sum / self.rows) as f32 } else { 0.0 }
    }
}

impl Layer {
    /// Independent units that explain rows with these totals.
    pub(crate) fn fitted(layout: &Arc<Layout>, totals: &[Total]) -> Self {
        let (mut bias, mut log_sigma) = (vec![0.0; totals.len()], vec![0.0; totals.len()]);
        for (kind, cell) in layout.cells() {
            let unit = cell.start;
            match kind {
                Kind::Bernoulli => bias[unit] = bernoulli::fit(&totals[unit]),
                Kind::Gaussian => (bias[unit], log_sigma[unit]) = gaussian::fit(&totals[unit]),
                Kind::Categorical | Kind::Counts => {
                    categorical::fit(&totals[cell.clone()], &mut bias[cell])
                }
            }
        }
        Self::new(Arc::clone(layout), bias, Some(log_sigma))
    }

    /// The totals that [`Self::fitted`] was given, if they were of this many complete rows.
    pub(crate) fn fitted_totals(&self, rows: f64) -> Vec<Total> {
        let (bias, mut totals) = (self.stored_bias(), Vec::new());
        for (kind, cell) in self.layout().cells() {
            let unit = cell.start;
            match kind {
                Kind::Bernoulli => totals.push(bernoulli::fitted_total(bias[unit], rows)),
                Kind::Gaussian => {
                    totals.push(gaussian::fitted_total(bias[unit], self.sigma(unit), rows));
                }
                Kind::Categorical | Kind::Counts => {
                    totals.extend(categorical::fitted_totals(&bias[cell], rows))
                }
            }
        }
        totals
    }
}
