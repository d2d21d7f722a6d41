//! Settles what the options leave open, by short runs measured on the held-out rows.

use std::sync::Arc;
use std::time::Instant;

use harmonium_core::engine::Needs;
use harmonium_core::likelihood::{
    Annealing, Estimate, annealed_log_z, exact_cost, exact_log_z, reverse_log_z,
};
use harmonium_core::train::{Trainer, initial_rbm};
use harmonium_core::{Path, Progress, Rbm};
use harmonium_kernels::{Dataset, Stream};

use super::defaults::{self, ENUMERABLE, FEWEST_VALID_ROWS, Profile, two_digits};
use super::diagnosis::has_separate_modes;
use super::rows::{Rows, log_weights, mean_log_jacobian};
use crate::error::unless_diverged;
use crate::model::rough_log_likelihoods;
use crate::{Event, Method, Result, Runtime, Settings, Task, TrainOptions};

/// A trial gets this share of the sweeps that the real run does.
const TRIAL_SHARE: f64 = 0.08;
/// About as many trials as are ever run, for reports and for budgets.
const USUAL_TRIALS: f64 = 7.0;
/// Shorter trials say too little about a long run.
const FEWEST_TRIAL_EPOCHS: f64 = 15.0;
const FEWEST_TRIAL_UPDATES: u64 = 1000;
/// A smaller gain, in nats, is noise.
const LEAST_GAIN: f64 = 0.02;
const LEAST_GAIN_PER_WORD: f64 = 0.003;
/// A model whose likelihood can only be estimated must gain this much.
const PRICE_OF_EXACTNESS: f64 = 0.5;
const JUMP_TRIAL_LENGTH: f64 = 3.0;
const JUMP_HANDICAP: f64 = 0.05;
/// What 2²⁰ states cost under a narrow table: about a tenth of a second.
const QUICK_ENUMERATION: u64 = 1 << 36;
const LANDMARKS: usize = 128;
/// Of a time budget, this share goes to updates, and the rest to measuring.
const SHARE_OF_TIME: f64 = 0.75;

struct Trials<'a> {
    rows: &'a Rows,
    valid: Arc<Dataset>,
    profile: Profile<'a>,
    sweeps: f64,
    runtime: &'a Runtime,
    count: f64,
    /// Whether the first trial showed the data to have separate modes.
    has_modes: bool,
}

struct Outcome {
    options: TrainOptions,
    settings: Settings,
    /// The held-out log-likelihood by the less flattering direction of AIS.
    score: f64,
    /// The machine, unless it diverged.
    rbm: Option<Rbm>,
}

/// The settings of the real run.
pub(super) fn settle(options: &TrainOptions, rows: &Rows) -> Result<Settings> {
    let profile = Profile::of(rows);
    let mut sweeps = profile.sweeps(defaults::hidden(options, &profile));
    let first = defaults::choose(options, &profile, sweeps);
    first.check(&rows.layout)?;
    first.require_memory(rows.layout.units())?;
    if let Some(time) = options.time {
        sweeps = SHARE_OF_TIME * time.as_secs_f64() * sweeps_per_second(options, &first, rows)?;
    }
    let trial = defaults::choose(options, &profile, TRIAL_SHARE * sweeps);
    let is_informative = trial.early_stopping
        && trial.epochs() >= FEWEST_TRIAL_EPOCHS
        && trial.updates >= FEWEST_TRIAL_UPDATES
        && profile.valid_rows >= FEWEST_VALID_ROWS
        && rows.copies == 1;
    let Some(valid) = rows.valid.as_ref().filter(|_| is_informative) else {
        return Ok(defaults::choose(options, &profile, sweeps));
    };
    if options.time.is_some() {
        sweeps /= 1.0 + 1.5 * USUAL_TRIALS * TRIAL_SHARE;
    }
    let (valid, runtime) = (rows.some_states(valid), &options.runtime);
    let mut trials = Trials {
        rows,
        valid,
        profile,
        sweeps: TRIAL_SHARE * sweeps,
        runtime,
        count: 0.0,
        has_modes: false,
    };
    let best = trials.search(options)?;
    runtime.progress(Task::Tuning)(1.0)?;
    sweeps *=
        profile.sweep_cost(first.hidden) / profile.sweep_cost(defaults::hidden(&best, &profile));
    Ok(defaults::choose(&best, &profile, sweeps))
}

/// This machine's speed, from the start of a run.
fn sweeps_per_second(options: &TrainOptions, settings: &Settings, rows: &Rows) -> Result<f64> {
    // A ladder starts short and grows, so its cost is estimated from that of plain chains.
    let method = if settings.method.is_tempered() { Method::Pcd } else { settings.method };
    let settings = &Settings { method, ..settings.clone() };
    let seconds = options.time.map_or(0.0, |time| 0.03 * time.as_secs_f64()).min(5.0);
    let mut report = options.runtime.progress(Task::Tuning);
    if options.runtime.adapter().is_some() {
        // The first update waits for its shaders to be compiled.
        let mut first = new_trainer(settings, rows, &options.runtime)?;
        unless_diverged(first.step(&mut |_| report(0.0)).and_then(|_| first.rbm()))?;
    }
    let (mut trainer, start) = (new_trainer(settings, rows, &options.runtime)?, Instant::now());
    while trainer.updates() == 0
        || (!options.runtime.any_rank(start.elapsed().as_secs_f64() >= seconds)
            && trainer.updates() < settings.updates)
    {
        if unless_diverged(trainer.step(&mut |_| report(0.0)))?.is_none() {
            break;
        }
        report(0.0)?;
    }
    // Reading waits for the updates that were only queued.
    trainer.engine().is_sound()?;
    let seconds = options.runtime.of_first_rank(start.elapsed().as_micros() as u64) as f64 / 1e6;
    Ok(trainer.updates() as f64 * defaults::update_cost(settings, &rows.layout) / seconds)
}

pub(super) fn new_trainer(settings: &Settings, rows: &Rows, runtime: &Runtime) -> Result<Trainer> {
    let plan = settings.plan(0);
    rows.trainer(
        initial_rbm(&rows.layout, &rows.train, settings.hidden_block(), &plan),
        plan,
        runtime,
    )
}

impl Trials<'_> {
    /// Moves one setting at a time, for as long as that helps.
    fn search(&mut self, given: &TrainOptions) -> Result<TrainOptions> {
        let mut best = self.run(given.clone())?;
        if given.l2.is_none() {
            let scaled =
                |it: &Outcome, by: f64| it.options.clone().l2(two_digits(it.settings.l2 * by));
            if !self.climb(&mut best, 3, |it| scaled(it, 2.5))? {
                self.climb(&mut best, 2, |it| scaled(it, 0.4))?;
            }
        }
        if given.hidden.is_none()
            && best.settings.hidden <= 250
            && best.settings.method != Method::Exact
        {
            self.climb(&mut best, 1, |it| it.options.clone().hidden(2 * it.settings.hidden))?;
        }
        if given.learning_rate.is_none() {
            let slower = |it: &Outcome| {
                it.options.clone().learning_rate(two_digits(0.4 * it.settings.learning_rate))
            };
            self.climb(&mut best, 2, slower)?;
        }
        if self.has_modes && given.method.is_none() && best.settings.method == Method::Pcd {
            // Jumps need a gentle rate, so their trial is longer. They also win a near tie, since a
            // plain run that gets the modes' shares right does so by luck.
            self.sweeps *= JUMP_TRIAL_LENGTH;
            let jumping = self.run(given.clone().method(Method::Jump))?;
            if jumping.score > best.score - JUMP_HANDICAP * best.score.abs() {
                return Ok(jumping.options);
            }
        }
        Ok(best.options)
    }

    /// Takes up to `most` steps while each is better, and says whether one was.
    fn climb(
        &mut self,
        best: &mut Outcome,
        most: usize,
        step: impl Fn(&Outcome) -> TrainOptions,
    ) -> Result<bool> {
        for taken in 0..most {
            let outcome = self.run(step(best))?;
            if outcome.score <= best.score + self.least_gain(best, &outcome)
                || (outcome.settings.l2 < best.settings.l2 && self.is_stuck(&outcome)?)
            {
                return Ok(taken > 0);
            }
            *best = outcome;
        }
        Ok(true)
    }

    fn least_gain(&self, from: &Outcome, to: &Outcome) -> f64 {
        let loses_exactness = from.settings.hidden <= ENUMERABLE && to.settings.hidden > ENUMERABLE;
        if loses_exactness && !self.profile.is_binary() {
            PRICE_OF_EXACTNESS
        } else if self.profile.are_counts() {
            LEAST_GAIN_PER_WORD
        } else {
            LEAST_GAIN
        }
    }

    /// Whether plain chains already fail to mix. A weaker penalty then gains in a trial, but lets
    /// the far longer real run grow modes that its chains never see.
    fn is_stuck(&self, outcome: &Outcome) -> Result<bool> {
        match (&outcome.rbm, outcome.settings.method) {
            (Some(rbm), Method::Cd | Method::Pcd) => self.shows_modes(rbm, outcome.settings.seed),
            _ => Ok(false),
        }
    }

    fn shows_modes(&self, rbm: &Rbm, seed: u64) -> Result<bool> {
        let (stream, mut report) =
            (Stream::new(seed).child(super::DIAGNOSIS_STREAM), self.runtime.progress(Task::Tuning));
        let progress = &mut |_| report(self.done());
        Ok(!self.profile.are_counts()
            && has_separate_modes(rbm.clone(), &self.rows.train, stream, self.runtime, progress)?)
    }

    fn done(&self) -> f64 {
        (self.count / USUAL_TRIALS).min(0.99)
    }

    fn run(&mut self, options: TrainOptions) -> Result<Outcome> {
        let settings = defaults::choose(&options, &self.profile, self.sweeps);
        let (mut trainer, mut report) =
            (new_trainer(&settings, self.rows, self.runtime)?, self.runtime.progress(Task::Tuning));
        let (is_first, mut score) = (self.count == 0.0, f64::NEG_INFINITY);
        while trainer.updates() < settings.updates {
            let done = ((self.count + trainer.updates() as f64 / settings.updates as f64)
                / USUAL_TRIALS)
                .min(0.99);
            report(done)?;
            if unless_diverged(trainer.step(&mut |_| report(done)))?.is_none() {
                break;
            }
        }
        self.count += 1.0;
        let rbm = unless_diverged(trainer.rbm())?;
        if let Some(rbm) = &rbm {
            self.has_modes |= is_first && self.shows_modes(rbm, settings.seed)?;
            score = self.score(&trainer, settings.seed, &mut |_| report(self.done()))?;
        }
        let Settings { hidden, learning_rate, l2, method, .. } = settings;
        let (method, shown) =
            (format!("{method:?}").to_lowercase(), score + mean_log_jacobian(&self.valid));
        self.runtime.tell(Event::Trial(&format!(
            "{method}, {hidden} hidden, rate {learning_rate}, L2 {l2}: held-out log-likelihood {shown:.2}"
        )));
        Ok(Outcome { options, settings, score, rbm })
    }

    fn score(&self, trainer: &Trainer, seed: u64, progress: Progress<'_>) -> Result<f64> {
        let (rbm, stream) = (trainer.engine().rbm()?, Stream::new(seed).child(super::TRIAL_STREAM));
        let mut path = trainer.path(self.rows.baseline())?;
        if self.has_modes {
            // Without jumps, annealing would misjudge the modes' weights, whatever the method was.
            let rows = &self.rows.train.values;
            let some = rows.select((0..LANDMARKS).map(|at| stream.child(2).below(at, rows.rows())));
            path.landmarks = rbm.draw_hidden_bits(&some, stream.child(3), &mut self.runtime.pool());
        }
        cautious_log_likelihood(
            rbm,
            &path,
            &self.valid,
            self.sweeps / 12.0,
            stream,
            self.runtime,
            progress,
        )
    }
}

/// The mean log-likelihood of the units' `states` by the less flattering direction of AIS, in about so many steps, or
/// exactly if that is quick.
pub(super) fn cautious_log_likelihood(
    rbm: Rbm,
    path: &Path,
    states: &Dataset,
    steps: f64,
    stream: Stream,
    runtime: &Runtime,
    progress: Progress<'_>,
) -> Result<f64> {
    if rbm.visible().holds_counts() {
        return Ok(rough_log_likelihoods(&rbm, [states], &mut runtime.pool(), progress)?[0].value);
    }
    let log_weights = log_weights(&rbm, &path.base, states, &mut runtime.pool(), progress)?;
    let unnormalized = Estimate::over_rows(states, &log_weights).value;
    if exact_cost(rbm.visible().layout(), rbm.shape().1)
        .is_some_and(|cost| cost <= QUICK_ENUMERATION)
    {
        return Ok(unnormalized - exact_log_z(&rbm, &mut runtime.pool(), progress)?);
    }
    let run = Annealing { chains: 100, steps: steps.clamp(100.0, 4000.0) as usize };
    let engine = &mut *runtime.engine(rbm, Needs::of_path(path).on(Some(states)))?;
    let forward = annealed_log_z(engine, path, run, stream.child(0), progress)?.log.value;
    let reverse = reverse_log_z(engine, path, states, run, stream.child(1), progress)?.value;
    Ok(unnormalized - forward.max(reverse))
}
