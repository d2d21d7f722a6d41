//! Visible units without weights: the baseline for likelihoods, and where annealing starts.

use std::sync::Arc;

use harmonium_kernels::Dataset;

use crate::gaps::Opening;
use crate::units::{Layer, Layout, Total};

/// A model of visible units that are independent of each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Independent(pub Layer);

impl Independent {
    /// These units, with the means and the spreads that the data has.
    pub fn fit(layout: &Arc<Layout>, data: &Dataset) -> Self {
        Self(Layer::fitted(layout, &Total::of_units(data)))
    }

    /// The fit to both the `rows` rows that this was fitted to and `data`.
    #[must_use]
    pub fn extended(&self, rows: usize, data: &Dataset) -> Self {
        let both = |(old, new): (Total, Total)| Total {
            rows: old.rows + new.rows,
            sum: old.sum + new.sum,
            squares: old.squares + new.squares,
        };
        let totals = self.0.fitted_totals(rows as f64).into_iter().zip(Total::of_units(data));
        Self(Layer::fitted(self.0.layout(), &Vec::from_iter(totals.map(both))))
    }

    /// The mean of each unit.
    pub fn means(&self) -> Vec<f32> {
        let mut means = self.0.bias().to_vec();
        self.0.to_means(&mut means);
        self.0.to_values(&mut means);
        means
    }

    /// The log of the partition function.
    pub fn log_z(&self) -> f64 {
        self.0.log_normalizer(self.0.bias())
    }

    /// The log-probability of what is known of each row.
    pub fn log_likelihood(&self, data: &Dataset) -> Vec<f64> {
        let log_z = self.log_z();
        let log_weight = |row| match data.gaps(row) {
            None => self.0.log_weight(data.values.row(row)),
            Some(_) => {
                let Opening { layer, log_weight, .. } = Opening::new(&self.0, data, row);
                log_weight + Self(layer).log_z()
            }
        };
        (0..data.rows()).map(|row| log_weight(row) - log_z).collect()
    }
}
