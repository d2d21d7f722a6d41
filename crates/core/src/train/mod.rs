//! Training by stochastic gradient ascent, as a value that is stepped.
//!
//! Three parts vary independently: where the model's samples come from ([`Method`]), the gradient
//! (centering and penalties), and the [`Optimizer`].

mod batches;
mod course;
mod plan;
mod start;
mod tempering;

use std::sync::Arc;

pub(crate) use course::Course;
use harmonium_kernels::{BitMatrix, Dataset, Pool, Stream};
pub use plan::{Method, Optimizer, Plan, Schedule};
pub use start::initial_rbm;

use crate::engine::{Engine, Memory, Start, sweep_time};
use crate::likelihood::expectations;
use crate::progress::stage_length;
use crate::ranks::{Share, SpreadEngine};
use crate::sample::Ladder;
use crate::units::Layout;
use crate::{Fault, Independent, Interrupted, Path, Progress, Rbm};

/// How often in a run a ladder is rebuilt, unless that is more often than every so many updates.
const REBUILDS: u64 = 50;
const FEWEST_UPDATES_PER_LADDER: u64 = 50;
/// The fewest and the most sweeps in an update for the chain of a row with gaps.
const CLAMPED_SWEEPS: (usize, usize) = (2, 50);

/// The branches of a run's tree of random streams.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Weights,
    Shuffling,
    FirstRows,
    Starts,
    Sweeps,
    Rounding,
    Ladder,
    Landmarks,
    Gaps,
    Weighing,
}

impl Purpose {
    pub fn stream(self, seed: u64, number: u64) -> Stream {
        Stream::new(seed).child(self as u64).child(number)
    }
}

/// Why a step did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// An update made a parameter NaN or absurdly large.
    Diverged,
    /// The step can be tried again if it was a report that asked to stop.
    Interrupted(Interrupted),
}

impl<T: Into<Interrupted>> From<T> for Halt {
    fn from(cause: T) -> Self {
        Self::Interrupted(cause.into())
    }
}

/// What a run needs, beside the parameters, to go on as if it had never stopped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// The number of updates made.
    pub updates: u64,
    /// The hidden states of the persistent chains on every rung, if there are any yet.
    pub chains: Option<BitMatrix>,
    /// The ladder of a tempered run.
    pub ladder: Option<Ladder>,
    /// What updates remember, if there have been any.
    pub memory: Option<Memory>,
}

impl State {
    /// Whether a run with this plan could have this state.
    pub fn fits(&self, plan: &Plan) -> bool {
        let rungs = self.ladder.as_ref().map_or(0, |ladder| ladder.rungs.len());
        let is_persistent = !plan.method.is_contrastive() && plan.method != Method::Exact;
        let slots = plan.update(plan.updates.start).ascent.rule.memory();
        self.ladder.is_some() == plan.method.is_tempered()
            && rungs <= Ladder::MOST_RUNGS
            && self
                .chains
                .as_ref()
                .map_or(rungs == 0, |it| is_persistent && it.rows() == plan.chains * (rungs + 1))
            && self.memory.as_ref().is_none_or(|memory| memory.optimizer.rows() == slots)
    }
}

/// A run of training.
pub struct Trainer {
    engine: Box<dyn Engine>,
    course: Course,
    /// The sweeps made toward the next update.
    sweeps: usize,
    has_chains: bool,
    ladder: Option<Ladder>,
    /// The threads that enumerate, in exact training.
    pool: Pool,
}

impl Trainer {
    /// Prepares to train the engine's RBM on `data`, which has at least one row.
    pub fn new(mut engine: Box<dyn Engine>, data: Arc<Dataset>, plan: Plan) -> Result<Self, Fault> {
        engine.load_data(Arc::clone(&data));
        Self::on(engine, Course::new(&data, plan), |layout| Independent::fit(layout, &data))
    }

    /// The same for one rank's share of the rows. Every rank must then take the same steps.
    pub fn on_share(
        engine: Box<dyn Engine>,
        share: &Arc<Share>,
        plan: Plan,
    ) -> Result<Self, Fault> {
        let engine = Box::new(SpreadEngine::on_share(engine, Arc::clone(share)));
        Self::on(engine, Course::of_ranks(share, plan), |layout| share.baseline(layout))
    }

    fn on(
        engine: Box<dyn Engine>,
        course: Course,
        base: impl FnOnce(&Arc<Layout>) -> Independent,
    ) -> Result<Self, Fault> {
        let tempered = course.plan.method.is_tempered().then(|| engine.rbm()).transpose()?;
        let ladder = tempered.map(|it| Ladder::plain(&Path::straight(base(it.visible().layout()))));
        let pool = Pool::new(engine.threads());
        Ok(Self { engine, course, sweeps: 0, has_chains: false, ladder, pool })
    }

    /// Goes on from `state`, which fits the engine's RBM and the plan.
    pub fn restore(&mut self, state: &State) {
        self.course.updates = state.updates;
        state.memory.iter().for_each(|memory| self.engine.restore(memory));
        if let Some(ladder) = &state.ladder {
            self.engine.load_path(&ladder.path);
            self.ladder = Some(ladder.clone());
        }
        if let Some(states) = &state.chains {
            let rungs = self.ladder.as_ref().map_or(&[][..], |ladder| &ladder.rungs);
            self.engine.start_chains(Start::Hidden { states, rungs }, Stream::new(0));
            self.has_chains = true;
        }
    }

    /// The state between two updates.
    pub fn state(&self) -> Result<State, Fault> {
        assert!(self.is_between_updates());
        Ok(State {
            updates: self.course.updates,
            chains: self.has_chains.then(|| self.engine.ladder_states()).transpose()?,
            ladder: self.ladder.clone(),
            memory: self.engine.memory()?,
        })
    }

    /// Whether no update is under way.
    pub fn is_between_updates(&self) -> bool {
        self.sweeps == 0
    }

    /// The engine, with the parameters so far.
    pub fn engine(&self) -> &dyn Engine {
        &*self.engine
    }

    /// The parameters so far. They may have diverged since a step last looked at them.
    pub fn rbm(&self) -> Result<Rbm, Halt> {
        Some(self.engine.rbm()?).filter(Rbm::is_sound).ok_or(Halt::Diverged)
    }

    /// The way from `base` to the RBM that the run has found: its anchors, or its chains as landmarks.
    pub fn path(&self, base: Independent) -> Result<Path, Fault> {
        let mut path = Path::straight(base);
        path.anchors =
            self.ladder.as_ref().map_or_else(Vec::new, |ladder| ladder.path.anchors.clone());
        if self.course.plan.method == Method::Jump && self.has_chains {
            let states = self.engine.states()?.hidden;
            let count = states.rows().min(Path::MOST_LANDMARKS);
            path.landmarks =
                BitMatrix::from_fn(count, states.columns(), |row, at| states.get(row, at));
        }
        Ok(path)
    }

    /// The number of updates made.
    pub fn updates(&self) -> u64 {
        self.course.updates
    }

    /// Makes one update, or as much of a very long one as can go without a report. Says whether
    /// the update is complete.
    pub fn step(&mut self, progress: Progress<'_>) -> Result<bool, Halt> {
        if self.is_between_updates() {
            self.begin_update(progress)?;
        }
        let is_exact = self.course.plan.method == Method::Exact;
        let enumerated = is_exact.then(|| self.engine.rbm()).transpose()?;
        let exact = enumerated.map(|rbm| expectations(&rbm, &mut self.pool));
        if !is_exact && !self.advance() {
            return Ok(false);
        }
        let update = self.course.update();
        self.engine.update(&update, exact.as_ref(), self.course.stream(Purpose::Rounding));
        self.course.updates += 1;
        let is_due = self.updates().is_multiple_of(self.engine.appetite().updates)
            || self.updates() == self.course.plan.updates.end;
        if !is_due || self.engine.is_sound()? { Ok(true) } else { Err(Halt::Diverged) }
    }

    /// Runs the next sweeps, and says whether they were the update's last.
    fn advance(&mut self) -> bool {
        let rungs = self.ladder.as_ref().map_or(1, Ladder::step_cost);
        let stage = stage_length(rungs * sweep_time(&*self.engine, self.course.plan.chains));
        let sweeps = self.sweeps..self.course.plan.gibbs_steps.min(self.sweeps + stage);
        self.sweeps = sweeps.end % self.course.plan.gibbs_steps;
        let ends_at_means =
            self.course.plan.method == Method::MeanField && self.is_between_updates();
        self.engine.advance(
            sweeps.start..sweeps.end - usize::from(ends_at_means),
            self.course.stream(Purpose::Sweeps),
        );
        if ends_at_means {
            self.engine.reconstruct();
        }
        self.is_between_updates()
    }

    fn begin_update(&mut self, progress: Progress<'_>) -> Result<(), Interrupted> {
        let (method, starts) = (self.course.plan.method, self.course.stream(Purpose::Starts));
        if !method.is_contrastive() && method != Method::Exact && !self.has_chains {
            let rows = self
                .course
                .batches
                .any_rows(self.course.plan.chains, self.course.stream(Purpose::FirstRows));
            self.engine.select_batch(&rows);
            self.engine.start_chains(Start::Batch, starts);
            // This deals the chains out evenly, whichever ranks had the rows.
            let states = &self.engine.ladder_states()?;
            self.engine.start_chains(Start::Hidden { states, rungs: &[] }, starts);
            self.has_chains = true;
        }
        let (span, stream) = (&self.course.plan.updates, self.course.stream(Purpose::Ladder));
        let between = ((span.end - span.start) / REBUILDS).max(FEWEST_UPDATES_PER_LADDER);
        if let Some(ladder) = &mut self.ladder
            && (ladder.rungs.is_empty() || self.course.updates.is_multiple_of(between))
        {
            tempering::rebuild(
                &mut *self.engine,
                ladder,
                method == Method::Trajectory,
                stream,
                progress,
            )?;
        }
        self.engine.select_batch(self.course.rows());
        let sweeps = (self.course.plan.gibbs_steps / 2).clamp(CLAMPED_SWEEPS.0, CLAMPED_SWEEPS.1);
        self.engine.fill_gaps(sweeps, self.course.stream(Purpose::Gaps));
        match method {
            Method::Cd | Method::MeanField => self.engine.start_chains(Start::Batch, starts),
            Method::Jump => {
                let landmarks =
                    self.engine.draw_from_batch(self.course.stream(Purpose::Landmarks))?;
                self.engine.set_landmarks(landmarks);
            }
            _ => {}
        }
        Ok(())
    }
}
