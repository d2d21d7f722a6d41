//! Training that stops and goes on.

use std::sync::Arc;

use harmonium_core::train::{State, initial_rbm};

use super::defaults::{self, Profile};
use super::{Rows, Stack, StoredOptions, Watch, diagnosis, settings};
use crate::error::require;
use crate::{
    Error, ErrorKind, HiddenKind, Method, Model, Result, Runtime, Schedule, Settings, Table,
    TrainOptions, Training, Validation,
};

/// A model together with its chains and its optimiser's memory, from which training can go on.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub(crate) model: Model,
    pub(crate) state: State,
    pub(crate) watch: Watch,
    /// The checksum of the rows that the run is on.
    pub(crate) data: Option<u32>,
    /// Those of all layers, if there are to be several.
    pub(crate) options: Option<StoredOptions>,
}

impl Checkpoint {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }
}

/// Training goes on from the model's parameters, with new chains.
impl From<Model> for Checkpoint {
    fn from(model: Model) -> Self {
        let updates = model.top().settings().map_or(0, |settings| settings.updates_made);
        Self {
            model,
            state: State { updates, ..State::default() },
            watch: Watch::default(),
            data: None,
            options: None,
        }
    }
}

impl Training {
    /// The run as it is after the update that is under way.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        while !self.trainer.is_between_updates() || self.observed < self.updates() {
            self.advance(&mut |_| Ok(()))?;
        }
        if self.is_lost()? {
            return Err(Error::new(
                ErrorKind::Diverged,
                diagnosis::divergence(&self.settings, self.updates()),
            ));
        }
        Ok(Checkpoint {
            // The optimiser goes on from the parameters just as they are.
            model: self.stack.under(self.model_of(self.trainer.engine().rbm()?, self.updates())?),
            state: self.trainer.state()?,
            watch: self.monitor.as_ref().map(|monitor| monitor.watch.clone()).unwrap_or_default(),
            data: Some(self.stack.lower.as_ref().map_or(&self.rows, |(_, first)| first).checksum()),
            options: (!self.stack.options.upper.is_empty())
                .then(|| StoredOptions(self.stack.options.clone().runtime(Runtime::new()))),
        })
    }

    /// Goes on with a run, to the very parameters that it would have reached unbroken.
    ///
    /// `data` and the held-out rows must be those of the run, and no option may contradict it.
    pub fn resume(checkpoint: &Checkpoint, data: &Table, options: &TrainOptions) -> Result<Self> {
        let parts = &*checkpoint.model.parts;
        options.runtime.agree(
            "checkpoint",
            format_args!("{:?}", (checkpoint.data, checkpoint.state.updates)),
        )?;
        let unfit = |what: &str| Error::new(ErrorKind::Model, format!("the checkpoint {what}"));
        let (Some(stored), Some(settings)) = (checkpoint.data, parts.settings.clone()) else {
            return Err(unfit("is only a model, and has no run to resume"));
        };
        let planned = checkpoint.options.as_ref().map_or_else(TrainOptions::new, |it| it.0.clone());
        let has_same_layers = (options.hidden.is_none() || options.upper == planned.upper)
            && options
                .top_units
                .is_none_or(|it| it == planned.top_units.unwrap_or(HiddenKind::Bernoulli));
        require(
            has_same_layers,
            "the layers differ from the checkpoint's; leave them out, or start afresh",
        )?;
        settings.require_agreement(options)?;
        let image = data.0.image.filter(|&image| Some(image) != parts.schema.image);
        require(
            image.is_none() && parts.schema.agrees_with(&options.hints),
            "the range, the image shape or the kind of a column differs from the checkpoint's",
        )?;
        let runtime = options.runtime.clone().precision(settings.precision);
        let options = options.clone().seed(settings.seed).reweight(settings.reweight);
        let rows = Rows::new(data, Some(&parts.schema), &options)?;
        if rows.checksum() != stored {
            let message = "the checkpoint is of a run on other rows, or with other rows held out, or on other ranks";
            return Err(Error::new(ErrorKind::Data, message));
        }
        let mut stack = Stack::new(&planned.runtime(runtime.clone()))
            .map_err(|_| unfit("is damaged: its layers are unusable"))?;
        let (mut rows, top) = (Arc::new(rows), checkpoint.model.top());
        if checkpoint.model.is_deep() {
            let lower =
                checkpoint.model.with_runtime(runtime.clone()).first_layers(parts.upper.len())?;
            let lifted = Arc::new(stack.lifted(&lower, &rows)?);
            stack.lower = Some((lower, std::mem::replace(&mut rows, lifted)));
        }
        let (parts, settings) =
            (&*top.parts, top.settings().cloned().ok_or_else(|| unfit("has no settings"))?);
        let plan = settings.plan(0);
        let (state, best) = (&checkpoint.state, checkpoint.watch.best.as_ref());
        let is_consistent = settings.check(&rows.layout).is_ok()
            && settings.rows == rows.count()
            && parts.rbm.hidden().layout().blocks() == [settings.hidden_block()]
            && (parts.rbm.hidden().has_bit_states()
                || (settings.method.is_contrastive() && rows.valid.is_none()))
            && state.updates <= settings.updates
            && best.is_none_or(|(_, point)| *point < parts.learning_curve.len())
            && state.fits(&plan);
        if !is_consistent {
            return Err(unfit("is damaged: its state does not fit its settings"));
        }
        settings.require_memory(rows.layout.units())?;
        let mut trainer = rows.trainer(parts.rbm.clone(), plan, &runtime)?;
        trainer.restore(state);
        let first =
            initial_rbm(&rows.layout, &rows.train, settings.hidden_block(), &settings.plan(0));
        let mut training = Self::around(trainer, settings, rows, stack)?;
        training.learning_curve.clone_from(&parts.learning_curve);
        training.monitor.iter_mut().for_each(|monitor| monitor.watch = checkpoint.watch.clone());
        Ok(Self { first, ..training })
    }

    /// Trains on the next part of a stream of rows, going on from `earlier` if there is one.
    ///
    /// Nothing is held out. By default there is one epoch, at a constant rate that is a quarter of
    /// the usual first one. The baseline and the L2 penalty follow all the rows so far, and the
    /// columns' kinds, scales and categories are those of the first part.
    pub fn streaming(
        earlier: Option<&Checkpoint>,
        data: &Table,
        options: &TrainOptions,
    ) -> Result<Self> {
        options.runtime.refuse_ranks("training on a stream")?;
        let parts = earlier.map(|earlier| &*earlier.model.parts);
        require(
            options.upper.is_empty() && parts.is_none_or(|it| it.upper.is_empty()),
            "layers are trained in turn, so they cannot learn from a stream",
        )?;
        let (schema, runtime) = (parts.map(|parts| &parts.schema), options.runtime.clone());
        let rows = Rows::new(data, schema, &options.clone().valid(Validation::Fraction(0.0)))?;
        let hidden = parts.map(|parts| parts.rbm.shape().1).or(options.hidden);
        let rule = "the number of hidden units cannot change once training has begun";
        require(options.hidden.is_none() || options.hidden == hidden, rule)?;
        let before = parts.and_then(|parts| parts.settings.as_ref());
        let settings = streaming_settings(&options.clone().hidden(hidden), before, &rows)?;

        let first_update = before.map_or(0, |before| before.updates_made);
        let plan = settings.plan(first_update);
        let rbm = parts.map_or_else(
            || initial_rbm(&rows.layout, &rows.train, settings.hidden_block(), &plan),
            |it| it.rbm.clone(),
        );
        let trainer = rows.trainer(rbm, plan.clone(), &runtime)?;
        let mut training = Self::around(trainer, settings, Arc::new(rows), Stack::new(options)?)?;
        if let Some((baseline, before)) =
            parts.and_then(|parts| parts.baseline.as_ref()).zip(before)
        {
            training.baseline = baseline.extended(before.rows, &training.rows.train);
        }
        if let Some(earlier) = earlier {
            // If the options have changed, chains and optimiser start afresh.
            let mut state =
                Some(earlier.state.clone()).filter(|state| state.fits(&plan)).unwrap_or_default();
            if let Some(memory) = &mut state.memory {
                (memory.visible_offsets, memory.fills) = (training.baseline.means(), None);
            }
            training.trainer.restore(&State { updates: first_update, ..state });
            training.learning_curve.clone_from(&earlier.model.parts.learning_curve);
        }
        Ok(Self { first_update, observed: first_update, ..training })
    }
}

/// The end of a stream is unknown, and a part of it says little about its size.
fn streaming_settings(
    options: &TrainOptions,
    before: Option<&Settings>,
    rows: &Rows,
) -> Result<Settings> {
    settings::check_combinations(options)?;
    require(
        options.time.is_none(),
        "a stream has no time budget; give epochs or updates for each part",
    )?;
    let (earlier_rows, earlier_updates) = before.map_or((0, 0), |it| (it.rows, it.updates_made));
    let (profile, all_rows) = (Profile::of(rows), earlier_rows.saturating_add(rows.train.rows()));
    let filled = (options.clone())
        .hidden(defaults::hidden(options, &Profile { rows: usize::MAX, ..profile }))
        .epochs(options.epochs.or(options.updates.is_none().then_some(1)))
        .gibbs_steps(options.gibbs_steps.or((options.method != Some(Method::Exact)).then_some(5)))
        .schedule(options.schedule.unwrap_or(Schedule::Constant))
        .l2(options.l2.unwrap_or(defaults::l2(&Profile { rows: all_rows, ..profile })));
    let fresh = defaults::choose(&filled, &profile, 0.0);
    fresh.check(&rows.layout)?;
    fresh.require_memory(rows.layout.units())?;
    Ok(Settings {
        rows: all_rows,
        updates: earlier_updates.saturating_add(fresh.updates),
        learning_rate: options.learning_rate.unwrap_or(fresh.learning_rate / 4.0),
        ..fresh
    })
}
