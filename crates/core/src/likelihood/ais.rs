//! `log Z` by annealed importance sampling, in both directions (Neal 2001; Salakhutdinov and Murray
//! 2008; Burda, Grosse and Salakhutdinov 2015).

use harmonium_kernels::{Dataset, Stream};

use super::{Estimate, log_sum_exp};
use crate::engine::{Engine, SWEEPS_TO_FILL, Start};
use crate::sample::anneal;
use crate::{Fault, Interrupted, Path, Progress};

/// The size of an annealing run.
#[derive(Clone, Copy, Debug)]
pub struct Annealing {
    /// The number of chains.
    pub chains: usize,
    /// The steps of each.
    pub steps: usize,
}

/// The log of the mean of some importance weights.
#[derive(Clone, Copy, Debug)]
pub struct MeanWeight {
    /// Its error is the relative standard error of the mean, which cannot know of modes that no
    /// chain found.
    pub log: Estimate,
    /// How many equally weighted chains the mean is worth.
    pub effective_chains: f64,
}

impl MeanWeight {
    /// The mean of these weights, times `exp(offset)`.
    pub(super) fn of(log_weights: &[f64], offset: f64) -> Self {
        let chains = log_weights.len() as f64;
        let log_mean = log_sum_exp(log_weights) - chains.ln();
        let ratios: Vec<f64> = log_weights.iter().map(|weight| (weight - log_mean).exp()).collect();
        Self {
            log: Estimate { value: offset + log_mean, stderr: Estimate::mean_of(&ratios).stderr },
            effective_chains: chains * chains
                / ratios.iter().map(|ratio| ratio * ratio).sum::<f64>(),
        }
    }
}

/// The log-weights of annealed chains, with one more importance step from the rounded weights to
/// the real ones.
pub(crate) fn exact_log_weights(engine: &dyn Engine) -> Result<Vec<f64>, Fault> {
    let pairs = engine.log_weights()?.into_iter().zip(engine.rounding_gains()?);
    Ok(pairs.map(|(so_far, gain)| so_far + gain).collect())
}

/// `log Z` from chains that run from the start of the path to the RBM. It tends to be too low.
pub fn annealed_log_z(
    engine: &mut dyn Engine,
    path: &Path,
    run: Annealing,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<MeanWeight, Interrupted> {
    engine.load_path(path);
    engine.start_chains(Start::Blank(run.chains), stream);
    anneal(engine, &path.places(run.steps), run.chains, stream, progress)?;
    Ok(MeanWeight::of(&exact_log_weights(engine)?, path.first_log_z(&engine.rbm()?)))
}

/// `log Z` from chains that run back from rows of data. It tends to be too high.
///
/// For each row, `−F(v)` minus its chain's estimate is in expectation a lower bound on the row's
/// log-probability under the annealing process. So this is a mean of logarithms, which feels a mode
/// that the forward chains miss in proportion to the rows that lie in it.
pub fn reverse_log_z(
    engine: &mut dyn Engine,
    path: &Path,
    states: &Dataset,
    run: Annealing,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<Estimate, Interrupted> {
    let order = stream.child(0).permutation(states.rows());
    let starts = states.select(&Vec::from_iter(order.into_iter().cycle().take(run.chains)));
    engine.load_path(path);
    engine.load_data(starts.clone().into());
    engine.select_batch(&Vec::from_iter(0..run.chains));
    engine.fill_gaps(SWEEPS_TO_FILL, stream.child(4));
    engine.start_chains(Start::Batch, stream.child(1));
    engine.advance(0..1, stream.child(2));
    let (rounding, mut places) = (engine.rounding_gains()?, path.places(run.steps));
    places.reverse();
    anneal(engine, &places, run.chains, stream.child(3), progress)?;
    let first = path.first_log_z(&engine.rbm()?);
    let estimates =
        engine.log_weights()?.into_iter().zip(rounding).map(|(back, gain)| first - back + gain);
    Ok(Estimate::over_rows(&starts, &Vec::from_iter(estimates)))
}
