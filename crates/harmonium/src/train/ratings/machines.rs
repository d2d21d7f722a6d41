//! Trains the machine that predicts ratings, and the one that ranks.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::engine::Needs;
use harmonium_core::ratings::{Rater, RatingTrainer};
use harmonium_core::train::{Halt, Trainer, initial_rbm};
use harmonium_core::units::{Kind, Layout};
use harmonium_kernels::Dataset;

use crate::error::unless_diverged;
use crate::recommender::ranked_rows;
use crate::train::defaults::two_digits;
use crate::train::diagnosis;
use crate::{Error, ErrorKind, Method, Optimizer, Per, Result, Schedule, Settings, TrainOptions};

use super::Run;

/// The ranking machine is dense in its items, and rare ones never reach a top list.
const MOST_RANKED_ITEMS: usize = 10_000;
const ALWAYS_RANKED_ITEMS: usize = 1000;

impl Run<'_> {
    pub(super) fn rate(&self, per: Per, prior: f64) -> Result<(Settings, Rater)> {
        let data = Arc::new(Dataset::from(Arc::clone(
            &self.history.entries[usize::from(per == Per::Item)],
        )));
        // Every column is stepped in every update, so a batch must have at least as many entries.
        let batch_size =
            ((2 * data.units()).max(4000) * data.rows()).div_ceil(self.history.count());
        let epochs = (2e7 / self.history.count() as f64).clamp(10.0, 100.0);
        let updates = (epochs * data.rows() as f64 / batch_size as f64).max(300.0) as u64;
        let settings = resolve(
            self.options,
            &data,
            Usual { hidden: 96, batch_size, updates, learning_rate: 0.03, prior },
        )?;
        self.options.runtime.stay_on_cpu("the machine that predicts ratings");
        let first =
            Rater::initial(&data, self.history.standard_levels(), settings.hidden, settings.seed);
        let mut trainer =
            RatingTrainer::new(first, data, settings.plan(0), self.options.runtime.thread_count());
        self.run(&settings, || trainer.step().map(|()| trainer.updates()))?;
        Ok((settings, trainer.rater().clone()))
    }

    pub(super) fn rank(&self, prior: f64) -> Result<(Settings, Rbm)> {
        let (history, runtime) = (&*self.history, &self.options.runtime);
        let is_ranked = |&(place, &item): &(usize, &usize)| {
            place < ALWAYS_RANKED_ITEMS || history.entries[1].row(item).nonzeros() > 2
        };
        let units =
            history.popular.iter().enumerate().take_while(is_ranked).count().min(MOST_RANKED_ITEMS);
        let (lists, users) = (self.recommender(None, None, None), history.entries[0].rows());
        let data = Arc::new(Dataset::from(ranked_rows(
            history,
            units,
            (0..users).map(|user| lists.rated_by(Some(user))),
        )));
        let own = TrainOptions::new().seed(self.options.seed).runtime(runtime.clone());
        let updates = (3 * users as u64 / 100).clamp(300, 1000);
        let usual = Usual {
            hidden: (users.min(units) / 2).clamp(8, 200),
            batch_size: 100,
            updates,
            // Adam takes full steps on rare items too, which a user with few others cannot outweigh.
            learning_rate: two_digits(
                (3e-4 * history.count() as f64 / users as f64).clamp(0.003, 0.03),
            ),
            prior,
        };
        let settings =
            resolve(if history.is_implicit() { self.options } else { &own }, &data, usual)?;
        let (layout, plan) = (Arc::new(Layout::of(Kind::Bernoulli, units)), settings.plan(0));
        let first = initial_rbm(&layout, &data, settings.hidden_block(), &plan);
        let mut trainer =
            Trainer::new(runtime.engine(first, Needs::of_method(plan.method))?, data, plan)?;
        self.run(&settings, || trainer.step(&mut |_| Ok(())).map(|_| trainer.updates()))?;
        Ok((settings, trainer.engine().rbm()?))
    }

    /// Calls `step`, which says how many updates have been made, until they are all.
    fn run(
        &self,
        settings: &Settings,
        mut step: impl FnMut() -> std::result::Result<u64, Halt>,
    ) -> Result<()> {
        let (mut report, mut made) = (self.options.runtime.progress(self.task), 0);
        while made < settings.updates {
            made = unless_diverged(step())?.ok_or_else(|| {
                Error::new(ErrorKind::Diverged, diagnosis::divergence(settings, made))
            })?;
            report(made as f64 / settings.updates as f64)?;
        }
        Ok(())
    }
}

/// What a machine gets where the options are silent.
struct Usual {
    hidden: usize,
    batch_size: usize,
    updates: u64,
    learning_rate: f64,
    /// The L2 penalty times the rows.
    prior: f64,
}

fn resolve(options: &TrainOptions, data: &Dataset, usual: Usual) -> Result<Settings> {
    let (rows, batch_size) =
        (data.rows(), options.batch_size.unwrap_or(usual.batch_size).clamp(1, data.rows()));
    let asked = options
        .epochs
        .map(|epochs| epochs.saturating_mul(rows.div_ceil(batch_size) as u64))
        .or(options.updates);
    let settings = Settings {
        rows,
        valid_rows: 0,
        hidden: options.hidden.unwrap_or(usual.hidden),
        hidden_kind: crate::HiddenKind::Bernoulli,
        updates: asked.unwrap_or(usual.updates),
        updates_made: asked.unwrap_or(usual.updates),
        early_stopping: false,
        method: options.method.unwrap_or(Method::MeanField),
        gibbs_steps: options.gibbs_steps.unwrap_or(1),
        chains: batch_size,
        batch_size,
        centering: options.centering.unwrap_or(true),
        sigma: None,
        reweight: None,
        optimizer: options.optimizer.unwrap_or(if options.momentum.is_some() {
            Optimizer::Sgd
        } else {
            Optimizer::Adam
        }),
        learning_rate: options.learning_rate.unwrap_or(usual.learning_rate),
        schedule: options.schedule.unwrap_or(Schedule::Linear),
        momentum: options.momentum.unwrap_or(0.0),
        l1: options.l1.unwrap_or(0.0),
        l2: options.l2.unwrap_or(two_digits(usual.prior / rows as f64)),
        sparsity: None,
        sparsity_cost: 0.0,
        seed: options.seed.unwrap_or(0),
        precision: options.runtime.precision,
    };
    // A batch of ratings takes no room for the columns that it lacks.
    let unbatched = Settings { batch_size: 1, chains: 1, ..settings.clone() };
    unbatched.check(&Layout::of(Kind::Bernoulli, data.units()))?;
    unbatched.require_memory(data.units())?;
    Ok(settings)
}
