//! `log Z` along a run of training, by annealing one population of chains from each model to the
//! next. Neighbouring models are close, so that takes far fewer steps than starting afresh.

use harmonium_kernels::{BitMatrix, Stream};

use super::ais::{Annealing, MeanWeight, exact_log_weights};
use super::{Estimate, resample};
use crate::engine::{Engine, Start};
use crate::sample::anneal;
use crate::{Interrupted, Path, Progress, Rbm};

/// Samples of one model, and its `log Z`.
#[derive(Clone, Debug, PartialEq)]
pub struct Population {
    /// The model.
    pub rbm: Rbm,
    /// The chains' hidden states, which have equal weights.
    pub chains: BitMatrix,
    /// `log Z` of the model as the engine rounds it, with the errors of all steps so far.
    pub log_z: Estimate,
}

/// The population of the engine's RBM, from that of an earlier model if there is one, and `log Z`.
/// Of `own_path`, only the base and the landmarks are used.
pub fn track_log_z(
    engine: &mut dyn Engine,
    own_path: &Path,
    earlier: Option<&Population>,
    run: Annealing,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<(Population, Estimate), Interrupted> {
    let (rbm, anchors) = (engine.rbm()?, Vec::from_iter(earlier.map(|it| it.rbm.clone())));
    let path = Path { base: own_path.base.clone(), anchors, landmarks: own_path.landmarks.clone() };
    let (start, before) = match earlier {
        Some(Population { rbm: earlier, chains, log_z }) => {
            let value = log_z.value - earlier.visible.log_constant() + rbm.visible.log_constant();
            (Start::Hidden { states: chains, rungs: &[] }, Estimate { value, ..*log_z })
        }
        None => (Start::Blank(run.chains), Estimate::exactly(path.first_log_z(&rbm))),
    };
    engine.load_path(&path);
    engine.start_chains(start, stream);
    let place = |step| path.end() - 1.0 + step as f64 / run.steps as f64;
    anneal(
        engine,
        &Vec::from_iter((0..=run.steps).map(place)),
        run.chains,
        stream.child(0),
        progress,
    )?;

    let after = |log_weights: &[f64]| {
        let step = MeanWeight::of(log_weights, before.value).log;
        Estimate { value: step.value, stderr: step.stderr.hypot(before.stderr) }
    };
    let log_weights = engine.log_weights()?;
    let chains = resample(&engine.states()?.hidden, &log_weights, stream.child(1));
    Ok((Population { rbm, chains, log_z: after(&log_weights) }, after(&exact_log_weights(engine)?)))
}
