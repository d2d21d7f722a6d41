//! How good a model is on held-out rows, beside independent columns.

use std::sync::Arc;

use harmonium_core::likelihood::Estimate;
use harmonium_core::units::Layer;
use harmonium_core::{Independent, Rbm};
use harmonium_kernels::{Dataset, Matrix, Tiled};
use serde::Serialize;

use super::log_z::{Check, DEFAULT_WORK};
use super::score::{BINARIZED, as_states, log_likelihood};
use super::{Parts, informative_rows};
use crate::{DataKind, LikelihoodOptions, LogZMethod, Model, Result, Table};

/// A gain on the baseline of fewer nats than this is none.
pub(crate) const LEAST_GAIN: f64 = 0.01;

/// A model's figures on some rows. Likelihoods are means for a row, in nats; higher is better.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows, without those that are blank or have no weight.
    pub rows: usize,
    /// The log of the partition function, unless each length of document has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_z: Option<f64>,
    /// Its standard error; 0 if it is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_z_stderr: Option<f64>,
    /// How it was found.
    pub log_z_method: LogZMethod,
    /// The mean of `log p(v)`.
    pub log_likelihood: f64,
    /// Its standard error, from both the spread of the rows and the error of `log_z`.
    pub log_likelihood_stderr: f64,
    /// The same by reverse AIS, which tends to err low. There is none if `log_z` is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverse_log_likelihood: Option<f64>,
    /// False if the two are over a nat apart (for documents, 0.03 a word), so that neither is the answer.
    pub is_settled: bool,
    /// The mean of `Σᵢ log p(cell i | the other cells)`, which is not a likelihood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pseudo_log_likelihood: Option<f64>,
    /// For documents, `exp(−mean of log p(v) / length)`; lower is better.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub perplexity: Option<f64>,
    /// Its standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub perplexity_stderr: Option<f64>,
    /// The perplexity by reverse AIS, which tends to err high.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverse_perplexity: Option<f64>,
    /// What to know before trusting these figures.
    pub warnings: Vec<String>,
    /// The figures of the units without weights, fitted to the training rows.
    pub baseline: Baseline,
}

/// The figures of the trivial model, named as in [`Evaluation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// What it is: `"independent columns"`, `"the unigram model"`, or for whitened data `"one Gaussian"`.
    pub name: &'static str,
    /// The mean of `log p(v)`.
    pub log_likelihood: f64,
    /// Its standard error.
    pub log_likelihood_stderr: f64,
    /// For independent columns, this equals the log-likelihood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pseudo_log_likelihood: Option<f64>,
    /// For documents, `exp(−mean of log p(v) / length)`; lower is better.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub perplexity: Option<f64>,
    /// Its standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub perplexity_stderr: Option<f64>,
}

impl Model {
    /// Measures the model on rows that it was not trained on.
    ///
    /// Unless `log Z` is exact, AIS and reverse AIS are lengthened until they agree or a budget ends.
    pub fn evaluate(&self, visible: &Table, options: &LikelihoodOptions) -> Result<Evaluation> {
        self.refuse_deep("likelihood to evaluate, but a bound on it")?;
        self.evaluate_encoded(&self.counted_rows(visible)?, options, DEFAULT_WORK)
    }

    pub(super) fn counted_rows(&self, visible: &Table) -> Result<Arc<Dataset>> {
        let rows = self.encode(visible)?;
        let counted = informative_rows(&rows, self.kind(), &visible.0.name)?;
        Ok(if counted.len() < rows.rows() { Arc::new(rows.select(&counted)) } else { rows })
    }

    /// The baseline's name, and its log-likelihood of each row.
    pub(super) fn baseline_log_likelihood(
        &self,
        baseline: &Independent,
        states: &Dataset,
    ) -> (&'static str, Vec<f64>) {
        let mut values = baseline.log_likelihood(states);
        values.iter_mut().enumerate().for_each(|(row, it)| *it += states.log_jacobian(row));
        (self.baseline_name(), values)
    }

    pub(crate) fn baseline_name(&self) -> &'static str {
        match self.kind() {
            DataKind::Counts => super::documents::UNIGRAM,
            _ if self.is_whitened() => "one Gaussian",
            _ => "independent columns",
        }
    }

    pub(crate) fn evaluate_encoded(
        &self,
        rows: &Arc<Dataset>,
        options: &LikelihoodOptions,
        work: u64,
    ) -> Result<Evaluation> {
        if self.kind() == DataKind::Counts {
            return self.evaluate_documents(rows, options);
        }
        let states = as_states(self.layout(), rows, options.seed);
        let mean = |values: &[f64]| Estimate::over_rows(&states, values);
        let log_z = self.find_log_z(options, Check::Against(&states, work))?;
        let ours = log_likelihood(&states, &self.free_energy_of(&states, options.seed)?, log_z);
        let (likelihood, pseudo) =
            (mean(&ours), mean(&self.pseudo_log_likelihood_of(&states, options)?));

        let mut warnings =
            Vec::from_iter((!Arc::ptr_eq(rows, &states)).then(|| BINARIZED.to_owned()));
        warnings.extend(log_z.warning());
        let independent = self.parts.baseline.clone().unwrap_or_else(|| {
            warnings.push(
                "the model has no training means, so the baseline is fitted to these rows".into(),
            );
            Independent::fit(self.layout(), rows)
        });
        let (name, theirs) = self.baseline_log_likelihood(&independent, &states);
        let gain = mean(&Vec::from_iter(ours.iter().zip(&theirs).map(|(a, b)| a - b)));
        if gain.value <= (2.0 * gain.stderr.hypot(log_z.stderr)).max(LEAST_GAIN) {
            warnings.push(no_better_than(name));
        }
        let baseline = mean(&theirs);
        let their_pseudo = match self.is_whitened() {
            true => mean(
                &self.without_weights(independent).pseudo_log_likelihood_of(&states, options)?,
            ),
            false => baseline,
        };
        Ok(Evaluation {
            rows: rows.rows(),
            log_z: Some(log_z.value),
            log_z_stderr: Some(log_z.stderr),
            log_z_method: log_z.method,
            log_likelihood: likelihood.value,
            log_likelihood_stderr: likelihood.stderr.hypot(log_z.stderr),
            reverse_log_likelihood: log_z.reverse.map(|it| likelihood.value + log_z.value - it),
            is_settled: log_z.is_settled(),
            pseudo_log_likelihood: Some(pseudo.value),
            perplexity: None,
            perplexity_stderr: None,
            reverse_perplexity: None,
            warnings,
            baseline: Baseline {
                name,
                log_likelihood: baseline.value,
                log_likelihood_stderr: baseline.stderr,
                pseudo_log_likelihood: Some(their_pseudo.value),
                perplexity: None,
                perplexity_stderr: None,
            },
        })
    }

    fn without_weights(&self, Independent(visible): Independent) -> Self {
        let weights = Tiled::from_matrix(&Matrix::zeros(visible.units(), 1));
        let rbm = Rbm::new(visible, Layer::bernoulli(vec![0.0]), weights);
        Self::new(Parts { rbm, ..Parts::clone(&self.parts) }, self.runtime.clone())
    }
}

pub(crate) fn no_better_than(baseline: &str) -> String {
    format!(
        "the model is no better than {baseline} on these rows; unless the data really is so simple, \
         train for longer, weaken the L1 and L2 penalties, or lower the learning rate"
    )
}
