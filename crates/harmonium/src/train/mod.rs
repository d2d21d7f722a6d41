//! Training: from a table and options to a model.

mod checkpoint;
mod defaults;
mod diagnosis;
mod finish;
mod monitor;
mod options;
mod ratings;
mod rows;
mod settings;
mod shares;
mod stack;
mod trials;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use checkpoint::Checkpoint;
pub(crate) use defaults::two_digits;
pub use finish::Trained;
use harmonium_core::train::Trainer;
use harmonium_core::{Independent, Path, Rbm};
pub use monitor::CurvePoint;
use monitor::Monitor;
pub(crate) use monitor::Watch;
pub(crate) use options::StoredOptions;
pub use options::{HiddenKind, Sigma, TrainOptions, Validation};
pub use ratings::TrainedRecommender;
use rows::Rows;
pub(crate) use rows::{checksum_of, counted_rows, held_out_share};
pub(crate) use settings::MOST_CELLS;
pub use settings::Settings;
use stack::Stack;

use crate::error::unless_diverged;
use crate::model::{Parts, describe};
use crate::{Event, Model, Result, Runtime, Table, Task};

// Children of the seed. The trainer's own are the first few.
pub(crate) const SPLIT_STREAM: u64 = u64::MAX;
const TRIAL_STREAM: u64 = u64::MAX - 1;
const TRACKING_STREAM: u64 = u64::MAX - 2;
const DIAGNOSIS_STREAM: u64 = u64::MAX - 3;
const LAYER_STREAM: u64 = u64::MAX - 4;

/// A run of training that the caller steps. [`Model::train`] does it all at once.
pub struct Training {
    trainer: Trainer,
    settings: Settings,
    /// The updates that were made before this run, on other rows.
    first_update: u64,
    rows: Arc<Rows>,
    stack: Stack,
    baseline: Independent,
    monitor: Option<Monitor>,
    /// The updates that the monitor has seen.
    observed: u64,
    learning_curve: Vec<CurvePoint>,
    /// The parameters that the run began with.
    first: Rbm,
    has_diverged: bool,
    runtime: Runtime,
}

impl Model {
    /// Trains a model on a table. Warnings go to the observer.
    pub fn train(data: &Table, options: &TrainOptions) -> Result<Self> {
        let mut training = Training::new(data, options)?;
        while training.step()? {}
        let trained = training.finish()?;
        trained.warnings.iter().for_each(|warning| options.runtime.tell(Event::Warning(warning)));
        Ok(trained.model)
    }
}

impl Training {
    /// Checks the data and the options, and chooses what they leave open, by short trials if
    /// those can help.
    pub fn new(data: &Table, options: &TrainOptions) -> Result<Self> {
        settings::check_combinations(options)?;
        options.require_same_on_ranks()?;
        let (stack, options) = (Stack::new(options)?, &options.of_layer(0));
        let rows = Rows::new(data, None, options)?;
        options.runtime.tell(Event::Columns(&describe(&rows.schema)));
        let settings = trials::settle(options, &rows)?;
        settings.check(&rows.layout)?;
        let trainer = trials::new_trainer(&settings, &rows, &options.runtime)?;
        Self::around(trainer, settings, Arc::new(rows), stack)
    }

    fn around(trainer: Trainer, settings: Settings, rows: Arc<Rows>, stack: Stack) -> Result<Self> {
        let first = trainer.engine().rbm()?;
        Ok(Self {
            baseline: rows.baseline(),
            monitor: Monitor::new(&settings, &rows),
            observed: trainer.updates(),
            first_update: 0,
            learning_curve: Vec::new(),
            has_diverged: false,
            trainer,
            settings,
            rows,
            first,
            runtime: stack.options.runtime.clone(),
            stack,
        })
    }

    /// What was given and what was chosen, for the layer that is being trained.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of updates made so far, on that layer.
    pub fn updates(&self) -> u64 {
        self.trainer.updates()
    }

    /// Whether the parameters grew without bound, which ends the run.
    pub fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    /// Makes the next update, or part of a very long one, and says whether there is more to do.
    /// There is not once the held-out likelihood is past its peak, or the run has diverged.
    pub fn step(&mut self) -> Result<bool> {
        let runtime = self.runtime.clone();
        let mut report = runtime.progress(Task::Training);
        let span = (self.settings.updates - self.first_update) as f64;
        let done = (self.updates() - self.first_update) as f64 / span;
        self.advance(&mut |_| report(done.min(0.999)))?;
        let is_going = self.is_going();
        report(if is_going { (self.updates() - self.first_update) as f64 / span } else { 1.0 })?;
        if !is_going && !self.has_diverged && self.stack.has_more() {
            return self.climb().map(|()| true);
        }
        Ok(is_going)
    }

    /// One piece of work, which is tried again if it is interrupted.
    fn advance(&mut self, progress: harmonium_core::Progress<'_>) -> Result<()> {
        if self.observed == self.updates() && self.is_going() {
            self.has_diverged = unless_diverged(self.trainer.step(progress))?.is_none();
        }
        let (updates, points) = (self.updates(), self.learning_curve.len());
        if let Some(monitor) =
            self.monitor.as_mut().filter(|_| self.observed < updates && !self.has_diverged)
        {
            let seen =
                monitor.observe(&self.trainer, &self.baseline, &mut self.learning_curve, progress);
            self.has_diverged = unless_diverged(seen)?.is_none();
        }
        self.observed = updates;
        self.learning_curve[points..]
            .iter()
            .for_each(|point| self.runtime.tell(Event::Measured(point)));
        Ok(())
    }

    fn is_going(&self) -> bool {
        let is_past_peak =
            self.monitor.as_ref().is_some_and(|it| it.is_past_peak(&self.learning_curve));
        self.updates() < self.settings.updates
            && !self.has_diverged
            && !(self.settings.early_stopping && is_past_peak)
    }

    /// The model to keep if the run ended now: the last one, or with early stopping the best on the
    /// held-out rows. After divergence it is the last that is known to be good.
    pub fn model(&self) -> Result<Model> {
        Ok(self.stack.under(self.kept_layer()?))
    }

    /// Whether the run has diverged by now. On a GPU, steps look only now and then.
    fn is_lost(&self) -> Result<bool> {
        Ok(self.has_diverged || !self.trainer.engine().is_sound()?)
    }

    fn kept_layer(&self) -> Result<Model> {
        let (curve, monitor) = (&self.learning_curve, self.monitor.as_ref());
        let best = monitor.and_then(|monitor| monitor.watch.best.as_ref());
        let earlier = if self.is_lost()? {
            Some(best.map_or((&self.first, self.first_update), |(rbm, point)| {
                (rbm, curve[*point].updates)
            }))
        } else {
            monitor
                .filter(|_| self.settings.early_stopping)
                .and_then(|it| it.better_than_last(curve))
        };
        earlier.map_or_else(
            || self.last_model(),
            |(rbm, updates)| self.model_of(rbm.clone().with_zero_sums(), updates),
        )
    }

    fn last_model(&self) -> Result<Model> {
        self.model_of(self.trainer.engine().rbm()?.with_zero_sums(), self.updates())
    }

    fn model_of(&self, rbm: Rbm, updates_made: u64) -> Result<Model> {
        let Path { anchors, landmarks, .. } = self.trainer.path(self.baseline.clone())?;
        let parts = Parts {
            schema: self.rows.schema.clone(),
            rbm,
            baseline: Some(self.baseline.clone()),
            anchors,
            landmarks,
            settings: Some(Settings { updates_made, ..self.settings.clone() }),
            learning_curve: self.learning_curve.clone(),
            log_z: OnceLock::new(),
            upper: Vec::new(),
        };
        Ok(Model::new(parts, self.runtime.clone()))
    }
}

impl fmt::Debug for Training {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Training").field("settings", &self.settings))
            .field("updates", &self.updates())
            .finish_non_exhaustive()
    }
}
