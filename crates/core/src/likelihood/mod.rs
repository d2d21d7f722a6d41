//! Measuring a model: `log p(v) = −F(v) − log Z`, and the pseudo-likelihood, which needs no `Z`.

mod ais;
mod binarize;
mod exact;
mod lengths;
mod pseudo;
mod resample;
mod state_sum;
mod tracking;

pub(crate) use ais::exact_log_weights;
pub use ais::{Annealing, MeanWeight, annealed_log_z, reverse_log_z};
pub use binarize::{are_states, binarize};
pub use exact::{Expectations, enumeration_cost, exact_cost, exact_log_z, expectations};
use harmonium_kernels::Dataset;
pub use lengths::{
    Annealed, anneal_lengths, draw_documents, exact_log_zs, has_exact_lengths, reverse_log_zs,
    unigram_log_likelihood,
};
pub use pseudo::{Term, cell_terms};
pub(crate) use resample::{resample, systematic_draws};
use serde::{Deserialize, Serialize};
pub(crate) use state_sum::StateSum;
pub use tracking::{Population, track_log_z};

/// A number and its standard error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The number.
    pub value: f64,
    /// Its standard error.
    pub stderr: f64,
}

impl Estimate {
    /// A number without error.
    pub fn exactly(value: f64) -> Self {
        Self { value, stderr: 0.0 }
    }

    /// The mean of independent values. One value has no spread, so its error is given as 0.
    pub fn mean_of(values: &[f64]) -> Self {
        Self::weighted(values, |_| 1.0)
    }

    /// The mean of a value for each row of the data, by the rows' weights.
    pub fn over_rows(data: &Dataset, values: &[f64]) -> Self {
        Self::weighted(values, |row| data.weight(row))
    }

    fn weighted(values: &[f64], weight: impl Fn(usize) -> f64) -> Self {
        let (count, total) = (values.len() as f64, (0..values.len()).map(&weight).sum::<f64>());
        let terms = || values.iter().enumerate().map(|(at, value)| (weight(at), value));
        let value = terms().map(|(weight, x)| weight * x).sum::<f64>() / total;
        let squares: f64 = terms().map(|(weight, x)| (weight * (x - value)).powi(2)).sum();
        Self { value, stderr: (squares * count / (count - 1.0).max(1.0)).sqrt() / total }
    }
}

/// `log Σ eˣ`.
pub(crate) fn log_sum_exp<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    let values = values.iter().map(|&value| value.into());
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    // What is further down is lost in rounding anyway.
    largest + values.filter(|x| x - largest > -40.0).map(|x| (x - largest).exp()).sum::<f64>().ln()
}
