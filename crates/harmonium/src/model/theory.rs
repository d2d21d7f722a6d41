//! The theory of contrastive divergence, for a model small enough to enumerate.

use harmonium_core::theory::{self, MOST_UNITS};
use harmonium_core::units::Kind;
use serde::Serialize;

use crate::error::{require, require_count};
use crate::{Error, ErrorKind, Model, Result, Table};

/// Joint states to go through, over all sweeps: some seconds.
const MOST_WORK: usize = 1 << 32;

/// How CD-k differs from the gradient on some data, exactly (Fischer and Igel 2012).
///
/// Each vector has an entry for each weight, in the order of [`Model::weights`], then for each
/// visible bias and each hidden bias.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CdBias {
    /// The gradient of the mean log-likelihood.
    pub gradient: Vec<f64>,
    /// The expectation of the CD-k update.
    pub expectation: Vec<f64>,
    /// `E[∂ log p(vᵏ)/∂θ]`, which by the first theorem is `gradient − expectation`.
    pub bias: Vec<f64>,
    /// `½ ‖q − p‖₁ (1 − e^−(m+n)Δ)ᵏ`, which by the second theorem no entry of `bias` exceeds in
    /// size. `q` is the data's distribution, and `Δ` the largest input that a unit can receive.
    pub bound: f64,
}

impl Model {
    /// Analyses CD with `gibbs_steps` sweeps on binary rows. The model may have 24 units in all.
    pub fn cd_bias(&self, visible: &Table, gibbs_steps: usize) -> Result<CdBias> {
        let units = self.visible_units() + self.hidden_units();
        let rule =
            format_args!("the exact bias needs a model of at most {MOST_UNITS} units, not {units}");
        require(units <= MOST_UNITS, rule)?;
        require_count("the number of Gibbs steps", gibbs_steps, 0, MOST_WORK >> units.max(8))?;
        let rows = self.encode_for("bias of CD", visible)?;
        if !rows.values.is_binary()
            || rows.unknown.is_some()
            || !self.layout().is_all(Kind::Bernoulli)
        {
            return Err(Error::new(
                ErrorKind::Data,
                "the exact bias needs binary columns, and complete rows of 0 and 1",
            ));
        }
        let theory::CdBias { gradient, expectation, bias, bound } =
            theory::cd_bias(&self.parts.rbm, &rows.values, gibbs_steps);
        Ok(CdBias { gradient, expectation, bias, bound })
    }
}
