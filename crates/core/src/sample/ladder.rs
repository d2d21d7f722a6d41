//! Where to put the rungs of a ladder, so that neighbours swap often.

use harmonium_kernels::Stream;

use crate::engine::{Engine, Start};
use crate::likelihood::Estimate;
use crate::{Interrupted, Path, Progress};

const SURVEY_CHAINS: usize = 64;
const SURVEY_STEPS_PER_SEGMENT: usize = 24;
const LEAST_SURVEY_STEPS: usize = 96;
/// Neighbours this far apart accept about 40% of their swaps.
const SPACING: f64 = 1.2;
const FEWEST_RUNGS: usize = 3;

/// The models of parallel tempering: places on a path, below the RBM itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Ladder {
    /// The path.
    pub path: Path,
    /// The places, ascending from 0. With none, this is plain Gibbs sampling.
    pub rungs: Vec<f64>,
}

impl Ladder {
    /// The most rungs below the RBM.
    pub const MOST_RUNGS: usize = 64;

    /// No rungs.
    pub fn plain(path: &Path) -> Self {
        Self { path: path.clone(), rungs: Vec::new() }
    }

    /// Rungs at equal distances, given the [`survey`] of the path.
    pub fn spaced(path: Path, lengths: &[f64]) -> Self {
        let total: f64 = lengths.iter().sum();
        let count = ((total / SPACING).ceil() as usize).clamp(FEWEST_RUNGS, Self::MOST_RUNGS);
        let (mut rungs, mut covered) = (vec![0.0], 0.0);
        for (step, length) in lengths.iter().enumerate() {
            let next = |rungs: &[f64]| total * rungs.len() as f64 / count as f64;
            while rungs.len() < count && next(&rungs) < covered + length {
                let within = (next(&rungs) - covered) / length;
                rungs.push(path.end() * (step as f64 + within) / lengths.len() as f64);
            }
            covered += length;
        }
        Self { path, rungs }
    }

    /// About how many plain sweeps a sweep of the ladder costs.
    pub fn step_cost(&self) -> usize {
        self.path.step_cost() * (1 + 2 * self.rungs.len())
    }
}

/// The thermodynamic length of each of some equal steps along the path, the same number in each
/// segment: the spread, over annealed chains, of the step's change in free energy.
pub fn survey(
    engine: &mut dyn Engine,
    path: &Path,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<Vec<f64>, Interrupted> {
    let segments = path.anchors.len() + 1;
    let steps = segments * SURVEY_STEPS_PER_SEGMENT.max(LEAST_SURVEY_STEPS / segments);
    let places: Vec<_> = (0..=steps).map(|step| path.end() * step as f64 / steps as f64).collect();
    engine.load_path(path);
    engine.start_chains(Start::Blank(SURVEY_CHAINS), stream);
    let (mut before, mut lengths) = (engine.log_weights()?, Vec::new());
    for step in 0..steps {
        engine.anneal(&places, step..step + 1, stream);
        let after = engine.log_weights()?;
        let gains: Vec<_> =
            after.iter().zip(&before).map(|(after, before)| after - before).collect();
        lengths.push(Estimate::mean_of(&gains).stderr * (SURVEY_CHAINS as f64).sqrt());
        before = after;
        progress(0.0)?;
    }
    Ok(lengths)
}
