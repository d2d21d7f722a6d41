//! Drawing from a model: block Gibbs sampling, with or without a ladder, and whether it has mixed.

mod ladder;
mod mixing;

use std::sync::Arc;

use harmonium_kernels::{BitMatrix, Dataset, Stream};
pub use ladder::{Ladder, survey};
pub use mixing::Recall;

use crate::engine::{Engine, SWEEPS_TO_FILL, Start, States, sweep_cost, sweep_time};
use crate::progress::in_stages;
use crate::{Interrupted, Path, Progress};

/// The chains of a mixing check. It sees a correlation of about 3/√256 in the slowest mode.
pub const CHECKED_CHAINS: usize = 256;
const FIRST_CHECK: usize = 32;
const ANNEALING_STEPS: usize = 500;

/// Where sampling starts.
#[derive(Clone, Debug)]
pub enum Origin<'a> {
    /// At these rows in turn.
    Rows(Arc<Dataset>),
    /// At independent units, from which the chains are annealed along this path.
    Annealed(&'a Path),
}

/// The states of `count` independent chains after `sweeps` sweeps.
pub fn gibbs(
    engine: &mut dyn Engine,
    origin: &Origin<'_>,
    count: usize,
    sweeps: usize,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<States, Interrupted> {
    // In waves, the engine's memory does not grow with the number of samples.
    let (wave, mut waves) = (engine.appetite().chains, Vec::new());
    for first in (0..count).step_by(wave) {
        let (chains, stream) = (wave.min(count - first), stream.child(first as u64));
        let mut report =
            |share: f64| progress((first as f64 + share * chains as f64) / count as f64);
        match origin {
            Origin::Rows(data) => {
                engine.load_data(Arc::clone(data));
                engine.select_batch(&Vec::from_iter(
                    (first..first + chains).map(|at| at % data.rows()),
                ));
                engine.fill_gaps(SWEEPS_TO_FILL, stream.child(2));
                engine.start_chains(Start::Batch, stream.child(0));
            }
            Origin::Annealed(path) => {
                start(engine, &Ladder::plain(path), chains, stream.child(0), &mut |_| report(0.0))?;
            }
        }
        let cost = sweep_time(engine, chains);
        in_stages(sweeps, cost, &mut report, |sweeps| engine.advance(sweeps, stream.child(1)))?;
        waves.push(engine.states()?);
    }
    Ok(States::joined(&waves, count))
}

/// Chains that run on, and give a sample each whenever they have forgotten the last.
pub struct Sampler<'a> {
    engine: &'a mut dyn Engine,
    is_tempered: bool,
    cost: usize,
    sweeps: usize,
    stream: Stream,
}

impl<'a> Sampler<'a> {
    /// Anneals [`CHECKED_CHAINS`] chains to each rung of the ladder.
    pub fn new(
        engine: &'a mut dyn Engine,
        ladder: &Ladder,
        stream: Stream,
        progress: Progress<'_>,
    ) -> Result<Self, Interrupted> {
        start(engine, ladder, CHECKED_CHAINS, stream.child(0), progress)?;
        let cost = ladder.step_cost() * sweep_cost(engine.shape(), CHECKED_CHAINS);
        Ok(Self {
            engine,
            is_tempered: !ladder.rungs.is_empty(),
            cost,
            sweeps: 0,
            stream: stream.child(1),
        })
    }

    /// The cost of one sweep, as in [`sweep_cost`].
    pub fn cost(&self) -> usize {
        self.cost
    }

    /// Runs more sweeps.
    pub fn run(&mut self, sweeps: usize, progress: Progress<'_>) -> Result<(), Interrupted> {
        let first = self.sweeps;
        self.sweeps += sweeps;
        in_stages(sweeps, self.cost / self.engine.appetite().speed, progress, |stage| {
            self.engine.advance(first + stage.start..first + stage.end, self.stream);
        })
    }

    /// Doubles the run until the chains forget their state within half of it, and on a ladder also
    /// until most states have come up from the bottom. Returns that half, if it is at most `most`.
    pub fn mix(
        &mut self,
        most: usize,
        progress: Progress<'_>,
    ) -> Result<Option<usize>, Interrupted> {
        let mut lag = FIRST_CHECK / 2;
        self.run(lag, &mut |_| progress(0.0))?;
        while lag <= most.max(FIRST_CHECK) {
            let before = self.engine.states()?;
            self.run(lag, &mut |share| {
                progress((lag as f64 * (1.0 + share) / (2 * most + 1) as f64).min(0.99))
            })?;
            let is_renewed = !self.is_tempered || 10 * before.renewed >= 9 * CHECKED_CHAINS;
            if is_renewed
                && !Recall::between(&before.visible, &self.engine.states()?.visible).exceeds(2.5)
            {
                return Ok(Some(lag));
            }
            lag *= 2;
        }
        Ok(None)
    }

    /// `count` samples, with `lag` sweeps between two from the same chain.
    pub fn collect(
        &mut self,
        count: usize,
        lag: usize,
        progress: Progress<'_>,
    ) -> Result<States, Interrupted> {
        let mut waves = Vec::new();
        for first in (0..count).step_by(CHECKED_CHAINS) {
            if first > 0 {
                self.run(lag, &mut |_| progress(first as f64 / count as f64))?;
            }
            waves.push(self.engine.states()?);
        }
        Ok(States::joined(&waves, count))
    }
}

/// Anneals chains from the start of the ladder's path, and leaves a copy at each rung on the way.
fn start(
    engine: &mut dyn Engine,
    ladder: &Ladder,
    chains: usize,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<(), Interrupted> {
    let (places, mut done) = (ladder.path.places(ANNEALING_STEPS), 0);
    let mut states = BitMatrix::zeros(0, engine.shape().1);
    engine.load_path(&ladder.path);
    engine.start_chains(Start::Blank(chains), stream);
    for (&rung, number) in ladder.rungs.iter().chain([&ladder.path.end()]).zip(0..) {
        let reached = places.partition_point(|&place| place < rung).min(ANNEALING_STEPS);
        anneal(engine, &places[done..=reached], chains, stream.child(number), &mut |_| {
            progress(0.0)
        })?;
        states.append(&engine.states()?.hidden);
        done = reached;
    }
    engine.start_chains(Start::Hidden { states: &states, rungs: &ladder.rungs }, stream);
    Ok(())
}

/// Takes the engine's chains through these places of its path.
pub(crate) fn anneal(
    engine: &mut dyn Engine,
    places: &[f64],
    chains: usize,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<(), Interrupted> {
    let cost = 2 * sweep_time(engine, chains);
    in_stages(places.len() - 1, cost, progress, |steps| engine.anneal(places, steps, stream))
}
