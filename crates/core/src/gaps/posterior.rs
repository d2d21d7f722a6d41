//! The distribution of a row's missing cells: summed where that is quick, and otherwise sampled.

use harmonium_kernels::{Batch, Dataset, Matrix, Pool, Stream};

use super::Given;
use crate::engine::{CpuEngine, Engine, Precision, Start, States};
use crate::likelihood::{StateSum, exact_log_weights, log_sum_exp, resample};
use crate::units::Total;
use crate::{Path, Rbm};

/// With more missing cells than this, as in a masked image, importance weights are mostly noise.
const MOST_WEIGHABLE_CELLS: usize = 32;
const MOST_STEPS: usize = 500;
/// The sweeps that part the copies of a resampled chain, and those between two looks at a chain.
const SETTLING_SWEEPS: usize = 16;
const LAG: usize = 3;
const LOOKS: usize = 24;
const MOST_CHAINS: usize = 256;
const NO_FAULTS: &str = "reading from a processor cannot fail";

/// How much work a row may get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Enough to compare models on many rows.
    Rough,
    /// Enough for a result that a user sees: a few milliseconds for a row of a table.
    Full,
}

pub(super) struct Posterior<'a> {
    rbm: &'a Rbm,
    way: Way,
}

enum Way {
    OverVisible(StateSum),
    OverHidden(StateSum),
    Annealed { engine: Box<CpuEngine>, log_weights: Vec<f64>, first_log_z: f64 },
}

impl<'a> Posterior<'a> {
    /// If there have to be chains, there are enough of them for `draws` draws.
    pub fn new(given: &'a Given<'_>, draws: usize, stream: Stream) -> Self {
        let (rbm, effort) = (&given.rbm, given.inference.effort);
        let most_inputs = if effort == Effort::Full { 1 << 21 } else { 1 << 17 };
        let is_flippable = rbm.hidden.units() < 20;
        let way = (StateSum::new(rbm, most_inputs).map(Way::OverVisible))
            .or_else(|| {
                is_flippable
                    .then(|| StateSum::new(&rbm.flipped(), most_inputs))?
                    .map(Way::OverHidden)
            })
            .unwrap_or_else(|| anneal(given, draws, stream.child(0)));
        Self { rbm, way }
    }

    pub fn log_z(&self) -> f64 {
        match &self.way {
            Way::OverVisible(sum) | Way::OverHidden(sum) => sum.log_z(),
            Way::Annealed { log_weights, first_log_z, .. } => {
                first_log_z + log_sum_exp(log_weights) - (log_weights.len() as f64).ln()
            }
        }
    }

    /// The means of the visible and of the hidden units.
    pub fn means(self, stream: Stream) -> [Vec<f32>; 2] {
        let (rbm, pool) = (self.rbm, &mut Pool::new(1));
        match &self.way {
            Way::OverVisible(sum) => sum.means(),
            Way::OverHidden(sum) => {
                let [hidden, visible] = sum.means();
                [visible, hidden]
            }
            Way::Annealed { log_weights, .. } => {
                let count = LOOKS * log_weights.len();
                let States { visible, hidden, .. } = self.run_chains(count, stream);
                // Each layer's means given the other have less noise than its states.
                [
                    rbm.flipped().hidden_means(&Batch::Bits(hidden), pool),
                    rbm.hidden_means(&visible, pool),
                ]
                .map(average)
            }
        }
    }

    /// Draws of the visible units.
    pub fn draws(self, count: usize, stream: Stream) -> Batch {
        let (rbm, pool) = (self.rbm, &mut Pool::new(1));
        let hidden = match &self.way {
            // A real value from the sum lies on a grid, which one sweep takes it off.
            Way::OverVisible(sum) => {
                rbm.draw_hidden(&sum.draws(count, stream.child(1)), stream.child(2), pool)
            }
            Way::OverHidden(sum) => sum.draws(count, stream.child(1)),
            Way::Annealed { .. } => return self.run_chains(count, stream).visible,
        };
        rbm.flipped().draw_hidden(&hidden, stream.child(3), pool)
    }

    /// So many states of the annealed chains, once their weights have been evened out.
    fn run_chains(self, count: usize, stream: Stream) -> States {
        let Way::Annealed { mut engine, log_weights, .. } = self.way else { unreachable!() };
        let chains = log_weights.len();
        if self.rbm.visible.layout().cells().count() <= MOST_WEIGHABLE_CELLS {
            let kept =
                resample(&engine.states().expect(NO_FAULTS).hidden, &log_weights, stream.child(4));
            let states = &kept.select(&stream.child(5).permutation(chains));
            engine.start_chains(Start::Hidden { states, rungs: &[] }, stream);
        }
        let mut looks = Vec::new();
        engine.advance(0..SETTLING_SWEEPS, stream.child(6));
        for look in 0..count.div_ceil(chains) {
            engine.advance(look * LAG..(look + 1) * LAG, stream.child(7));
            looks.push(engine.states().expect(NO_FAULTS));
        }
        States::joined(&looks, count)
    }
}

fn anneal(given: &Given<'_>, draws: usize, stream: Stream) -> Way {
    let cells = given.rbm.visible.layout().cells().count();
    let (chains, steps) = match given.inference.effort {
        Effort::Rough => (6, 16 + cells / 4),
        Effort::Full if cells <= MOST_WEIGHABLE_CELLS => (32, 64),
        Effort::Full => (12, 32 + cells),
    };
    let (path, steps) = (Path::straight(given.base()), steps.min(MOST_STEPS));
    let mut engine = Box::new(CpuEngine::new(given.rbm.clone(), Precision::Auto, 1));
    engine.load_path(&path);
    engine.start_chains(Start::Blank(draws.clamp(chains, MOST_CHAINS)), stream);
    engine.anneal(&path.places(steps), 0..steps, stream);
    Way::Annealed {
        log_weights: exact_log_weights(&*engine).expect(NO_FAULTS),
        first_log_z: path.first_log_z(&given.rbm),
        engine,
    }
}

fn average(rows: Matrix) -> Vec<f32> {
    Total::of_units(&Dataset::from(Batch::Dense(rows))).iter().map(Total::mean).collect()
}
