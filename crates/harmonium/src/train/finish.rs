//! The end of a run: `log Z`, the held-out figures and the warnings.

use harmonium_core::engine::sweep_cost;
use harmonium_kernels::Stream;

use super::defaults::update_cost;
use super::{DIAGNOSIS_STREAM, diagnosis, trials};
use crate::model::DEFAULT_WORK;
use crate::{
    BoundEvaluation, Evaluation, LikelihoodOptions, Method, Model, Result, Task, Training,
};

/// The longest annealing run at the end costs about this share of the training.
const SHARE_OF_TRAINING: f64 = 0.04;

/// What a run of training gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The model, with its `log Z`.
    pub model: Model,
    /// Its figures on the held-out rows, if there are any.
    pub evaluation: Option<Evaluation>,
    /// Those of a deep belief network instead, unless its top units are Gaussian.
    pub bound: Option<BoundEvaluation>,
    /// Everything that is wrong with it, those of the evaluation included.
    pub warnings: Vec<String>,
}

impl Training {
    /// The tracked curve can flatter a point, so an earlier model must also beat the last by AIS.
    pub(super) fn confirmed_model(&self) -> Result<Model> {
        let kept = self.kept_layer()?;
        let is_earlier = kept.settings().is_some_and(|it| it.updates_made < self.updates());
        let Some(valid) = self.rows.valid.as_ref().filter(|_| is_earlier && !self.has_diverged)
        else {
            return Ok(kept);
        };
        let (last, states) = (self.last_model()?, self.rows.some_states(valid));
        let steps = SHARE_OF_TRAINING / 4.0
            * self.updates() as f64
            * update_cost(&self.settings, &self.rows.layout);
        let (stream, mut report) = (
            Stream::new(self.settings.seed).child(DIAGNOSIS_STREAM).child(3),
            self.runtime.progress(Task::Normalizing),
        );
        let mut score = |model: &Model| {
            trials::cautious_log_likelihood(
                model.parts.rbm.clone(),
                &model.path(),
                &states,
                steps,
                stream,
                &self.runtime,
                &mut report,
            )
        };
        Ok(if score(&kept)? >= score(&last)? { kept } else { last })
    }

    /// Measures and checks [`Self::model`]. A run of a given length with nothing held out is left
    /// unmeasured, and its model has no `log Z`.
    pub fn finish(mut self) -> Result<Trained> {
        self.has_diverged = self.is_lost()?;
        let (model, updates) = (self.confirmed_model()?, self.updates());
        let Self { settings, rows, baseline, runtime, has_diverged, stack, .. } = self;
        let (rbm, states) = (&model.parts.rbm, rows.some_states(&rows.train));
        let mut warnings = Vec::new();
        if has_diverged {
            let (cause, kept) = (
                diagnosis::divergence(&settings, updates),
                model.settings().map_or(0, |it| it.updates_made),
            );
            warnings.push(format!("{cause}; the model that is kept is that of update {kept}"));
        }
        let is_linear = !rbm.hidden().has_bit_states();
        if !is_linear {
            warnings.extend(diagnosis::idle_units(rbm, &states, &runtime));
            warnings.extend(diagnosis::unchecked_fit(&settings));
        }
        if is_linear || (rows.valid.is_none() && !settings.early_stopping) {
            return Ok(Trained {
                model: stack.under(model),
                evaluation: None,
                bound: None,
                warnings,
            });
        }

        let sweeps = SHARE_OF_TRAINING * updates as f64 * update_cost(&settings, &rows.layout);
        let work =
            ((sweeps.max(2000.0) * sweep_cost(rbm.shape(), 100) as f64) as u64).min(DEFAULT_WORK);
        let options = LikelihoodOptions::new();
        if let Some((_, first)) = &stack.lower {
            let (model, measured) = (
                stack.under(model),
                first.valid.clone().unwrap_or_else(|| first.some_states(&first.train)),
            );
            let found = model.evaluate_bound_encoded(&measured, &options, work)?;
            warnings.extend(found.warnings.iter().cloned());
            return Ok(Trained {
                model,
                evaluation: None,
                bound: first.valid.as_ref().map(|_| found),
                warnings,
            });
        }
        // Documents of different lengths cannot be compared without their `log Z`.
        let (are_counts, mut evaluation) = (rbm.visible().holds_counts(), None);
        if let Some(valid) = &rows.valid {
            let found = model.evaluate_encoded(valid, &options, work)?;
            let (gain, valid) =
                (found.log_likelihood - found.baseline.log_likelihood, rows.some_states(valid));
            if !are_counts {
                warnings.extend(diagnosis::overfitting(
                    rbm,
                    &baseline,
                    [&states, &valid],
                    gain,
                    &runtime,
                )?);
            }
            warnings.extend(found.warnings.iter().cloned());
            evaluation = Some(found);
        } else {
            warnings.extend(model.evaluate_encoded(&states, &options, work)?.warnings);
        }
        let (stream, mut report) =
            (Stream::new(settings.seed).child(DIAGNOSIS_STREAM), runtime.progress(Task::Sampling));
        if matches!(settings.method, Method::Cd | Method::Pcd)
            && !are_counts
            && diagnosis::has_separate_modes(
                rbm.clone(),
                &rows.train,
                stream,
                &runtime,
                &mut report,
            )?
        {
            warnings.push(diagnosis::NOT_MIXING.to_owned());
        }
        Ok(Trained { model, evaluation, bound: None, warnings })
    }
}
