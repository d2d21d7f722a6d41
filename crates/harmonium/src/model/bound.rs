//! The variational lower bound on a deep belief network's log-likelihood.

use std::sync::Arc;

use harmonium_core::deep::layer_gains;
use harmonium_core::likelihood::{Estimate, unigram_log_likelihood};
use harmonium_kernels::{Dataset, Stream};
use serde::Serialize;

use super::documents::UNIGRAM;
use super::log_z::{Check, DEFAULT_WORK};
use super::score::{BINARIZED, as_states, log_likelihood};
use crate::error::require;
use crate::{Baseline, DataKind, Event, LikelihoodOptions, LogZ, LogZMethod, Model, Result, Table};

/// The ways up that are drawn for each row.
const DRAWS: usize = 8;
const BOUND_STREAM: u64 = 5;

/// A deep belief network's figures on some rows, in nats for a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BoundEvaluation {
    /// The number of rows, without those that are blank or have no weight.
    pub rows: usize,
    /// The log of the top layer's partition function.
    pub log_z: f64,
    /// Its standard error; 0 if it is exact.
    pub log_z_stderr: f64,
    /// How it was found.
    pub log_z_method: LogZMethod,
    /// A lower bound on the mean of `log p(v)`.
    pub log_likelihood_bound: f64,
    /// Its standard error, from both the spread of the rows and the error of `log_z`.
    pub log_likelihood_bound_stderr: f64,
    /// The same by reverse AIS, which tends to err low. There is none if `log_z` is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverse_log_likelihood_bound: Option<f64>,
    /// False if the two are over a nat apart, so that neither is the answer.
    pub is_settled: bool,
    /// What to know before trusting these figures.
    pub warnings: Vec<String>,
    /// The figures of the visible units without weights, fitted to the training rows.
    pub baseline: Baseline,
}

impl Model {
    /// For each row, a lower bound on a deep belief network's `log p(the known cells)`.
    ///
    /// It is a mean over eight draws of the hidden layers, which depend on the seed and that row.
    pub fn log_likelihood_bound(
        &self,
        visible: &Table,
        options: &LikelihoodOptions,
    ) -> Result<Vec<f64>> {
        let (bounds, log_z) =
            self.bounds(&self.announced_states(&self.encode(visible)?, options), options, None)?;
        log_z.warning().inspect(|warning| self.runtime.tell(Event::Warning(warning)));
        Ok(bounds)
    }

    /// [`Self::evaluate`] for a deep belief network, whose likelihood can only be bounded.
    pub fn evaluate_bound(
        &self,
        visible: &Table,
        options: &LikelihoodOptions,
    ) -> Result<BoundEvaluation> {
        self.evaluate_bound_encoded(&self.counted_rows(visible)?, options, DEFAULT_WORK)
    }

    pub(crate) fn evaluate_bound_encoded(
        &self,
        rows: &Arc<Dataset>,
        options: &LikelihoodOptions,
        work: u64,
    ) -> Result<BoundEvaluation> {
        let states = as_states(self.layout(), rows, options.seed);
        let (bounds, log_z) = self.bounds(&states, options, Some(work))?;
        let (name, theirs) = match self.kind() {
            DataKind::Counts => {
                (UNIGRAM, unigram_log_likelihood(self.base().0.bias(), &states.values))
            }
            _ => self.baseline_log_likelihood(&self.base(), &states),
        };
        let [ours, theirs] = [bounds, theirs].map(|values| Estimate::over_rows(&states, &values));
        let warnings = [
            (!Arc::ptr_eq(rows, &states)).then(|| BINARIZED.to_owned()),
            log_z.warning(),
            (ours.value <= theirs.value).then(|| format!("the bound does not show the model to be better than {name}; train for longer, or use fewer layers")),
        ];
        Ok(BoundEvaluation {
            rows: rows.rows(),
            log_z: log_z.value,
            log_z_stderr: log_z.stderr,
            log_z_method: log_z.method,
            log_likelihood_bound: ours.value,
            log_likelihood_bound_stderr: ours.stderr.hypot(log_z.stderr),
            reverse_log_likelihood_bound: log_z.reverse.map(|it| ours.value + log_z.value - it),
            is_settled: log_z.is_settled(),
            warnings: warnings.into_iter().flatten().collect(),
            baseline: Baseline {
                name,
                log_likelihood: theirs.value,
                log_likelihood_stderr: theirs.stderr,
                pseudo_log_likelihood: None,
                perplexity: None,
                perplexity_stderr: None,
            },
        })
    }

    /// With `work`, a stored `log Z` is held against these rows.
    fn bounds(
        &self,
        states: &Dataset,
        options: &LikelihoodOptions,
        work: Option<u64>,
    ) -> Result<(Vec<f64>, LogZ)> {
        require(self.is_deep(), "a model of one layer has a likelihood, and needs no bound")?;
        let (stream, pool) =
            (Stream::new(options.seed.unwrap_or(0)).child(BOUND_STREAM), &mut self.runtime.pool());
        let mut draws =
            self.draws_upward(states, self.parts.upper.len(), (DRAWS, false), stream.child(0))?;
        let gains = layer_gains(&Vec::from_iter(self.machines()), states, &draws, pool);
        let (mut top, mut seen) = (self.top(), draws.pop().unwrap_or_default());
        if let Some(flipped) = self.flipped_top() {
            seen = top.parts.rbm.draw_hidden(&seen, stream.child(1), pool);
            top = flipped;
        }
        let seen = &Dataset::from(seen);
        let log_z = top.find_log_z(
            options,
            work.map_or(Check::Trust(Some(seen)), |work| Check::Against(seen, work)),
        )?;
        let energies = self
            .free_energy_of(states, options.seed)?
            .into_iter()
            .zip(gains)
            .map(|(energy, gain)| energy - gain);
        Ok((log_likelihood(states, &Vec::from_iter(energies), log_z), log_z))
    }
}
