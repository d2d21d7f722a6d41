//! The learning curve: the held-out likelihood along a run, and the best model on it.
//!
//! A noisy iterate is nats worse than the run is. So each point but the last measures the mean of
//! the parameters since the point before, which is also what is kept if a point is the best.

use std::sync::Arc;

use harmonium_core::engine::sweep_cost;
use harmonium_core::likelihood::{
    Annealing, Estimate, Population, exact_cost, exact_log_z, track_log_z,
};
use harmonium_core::train::{Halt, Trainer};
use harmonium_core::{Independent, Interrupted, Progress, Rbm};
use harmonium_kernels::{Dataset, Pool, Stream};
use serde::{Deserialize, Serialize};

use super::defaults::update_cost;
use super::rows::{Rows, log_weights, mean_log_jacobian};
use crate::Settings;
use crate::model::{rough_log_likelihoods, unigram_per_word};

const POINTS: u64 = 20;
const ITERATES_PER_POINT: u64 = 8;
const CHAINS: usize = 100;
/// Steps of tracking, for each sweep's worth of training. A step costs about two and a half sweeps.
const STEPS_PER_SWEEP: f64 = 0.025;
const FEWEST_STEPS: usize = 20;
/// Training stops after this many overfitted points in a row.
const PATIENCE: usize = 4;

/// A measurement during training. Likelihoods are means for a row, or of documents for a word, in nats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The updates made by then.
    pub updates: u64,
    /// The log-likelihood of up to 2,000 held-out rows.
    pub log_likelihood: f64,
    /// The same for as many training rows.
    pub training_log_likelihood: f64,
    /// The same for the held-out rows under the [baseline](crate::Baseline).
    pub baseline_log_likelihood: f64,
    /// The standard error of `log Z`, which builds up along the run and is common to the first two.
    pub log_z_stderr: f64,
}

/// What measuring remembers between points, and so what a checkpoint must hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watch {
    /// The mean of the iterates since the last point, and their number.
    pub average: Option<(Rbm, u32)>,
    pub population: Option<Population>,
    /// The model of the highest point, and that point's place on the curve.
    pub best: Option<(Rbm, usize)>,
}

pub(super) struct Monitor {
    /// Held-out rows and training rows, as states.
    rows: [Arc<Dataset>; 2],
    /// What their means lack to be in the table's own units.
    log_jacobians: [f64; 2],
    interval: u64,
    total: u64,
    steps: usize,
    stream: Stream,
    pub watch: Watch,
}

impl Monitor {
    /// There is none without held-out rows.
    pub fn new(settings: &Settings, rows: &Rows) -> Option<Self> {
        let measured = [rows.valid.as_ref()?, &rows.train].map(|it| rows.some_states(it));
        let interval = settings.updates.div_ceil(POINTS);
        let steps = STEPS_PER_SWEEP * interval as f64 * update_cost(settings, &rows.layout);
        Some(Self {
            log_jacobians: measured.each_ref().map(|it| mean_log_jacobian(it)),
            rows: measured,
            interval,
            total: settings.updates,
            steps: (steps as usize).clamp(FEWEST_STEPS, 1 << 20),
            stream: Stream::new(settings.seed).child(super::TRACKING_STREAM),
            watch: Watch::default(),
        })
    }

    /// Looks at the run after an update, and adds a point to the curve if one is due.
    /// If it is interrupted, nothing has changed.
    pub fn observe(
        &mut self,
        trainer: &Trainer,
        base: &Independent,
        curve: &mut Vec<CurvePoint>,
        progress: Progress<'_>,
    ) -> Result<(), Halt> {
        let updates = trainer.updates();
        let is_point = updates.is_multiple_of(self.interval) || updates == self.total;
        if !is_point && !updates.is_multiple_of(self.interval.div_ceil(ITERATES_PER_POINT)) {
            return Ok(());
        }
        let (mut rbm, mut count) = (trainer.rbm()?, 1);
        if let Some((earlier, iterates)) =
            self.watch.average.as_ref().filter(|_| updates < self.total)
        {
            count += iterates;
            rbm.move_toward(earlier, 1.0 - 1.0 / count as f32);
        }
        if !is_point {
            self.watch.average = Some((rbm, count));
            return Ok(());
        }

        let ([log_likelihood, training_log_likelihood], log_z_stderr) =
            self.measure(&rbm, trainer, base, progress)?;
        if self
            .watch
            .best
            .as_ref()
            .is_none_or(|(_, best)| log_likelihood >= curve[*best].log_likelihood)
        {
            self.watch.best = Some((rbm, curve.len()));
        }
        self.watch.average = None;
        let baseline_log_likelihood = match base.0.holds_counts() {
            true => unigram_per_word(base, &self.rows[0]),
            false => {
                self.log_jacobians[0]
                    + Estimate::over_rows(&self.rows[0], &base.log_likelihood(&self.rows[0])).value
            }
        };
        curve.push(CurvePoint {
            updates,
            log_likelihood,
            training_log_likelihood,
            baseline_log_likelihood,
            log_z_stderr,
        });
        Ok(())
    }

    /// The log-likelihoods of the held-out and of the training rows, and their common error.
    fn measure(
        &mut self,
        rbm: &Rbm,
        trainer: &Trainer,
        base: &Independent,
        progress: Progress<'_>,
    ) -> Result<([f64; 2], f64), Interrupted> {
        let (engine, updates) = (trainer.engine(), trainer.updates());
        let pool = &mut Pool::new(engine.threads());
        if rbm.visible().holds_counts() {
            let means =
                rough_log_likelihoods(rbm, self.rows.each_ref().map(|it| &**it), pool, progress)?;
            return Ok((means.map(|mean| mean.value), means[0].stderr));
        }
        let mut means = self.log_jacobians;
        for (mean, rows) in means.iter_mut().zip(&self.rows) {
            *mean +=
                Estimate::over_rows(rows, &log_weights(rbm, base, rows, pool, progress)?).value;
        }
        let tracking_cost = (3 * self.steps * sweep_cost(rbm.shape(), CHAINS)) as u64;
        let log_z = if exact_cost(rbm.visible().layout(), rbm.shape().1)
            .is_some_and(|cost| cost <= tracking_cost.max(1 << 31))
        {
            Estimate::exactly(exact_log_z(rbm, pool, progress)?)
        } else {
            let (tracker, earlier) =
                (&mut *engine.sibling(rbm.clone())?, self.watch.population.as_ref());
            // The first step of the way, from no weights at all, is by far the longest.
            let run = Annealing {
                chains: CHAINS,
                steps: self.steps * if earlier.is_some() { 1 } else { 4 },
            };
            let (population, log_z) = track_log_z(
                tracker,
                &trainer.path(base.clone())?,
                earlier,
                run,
                self.stream.child(updates),
                progress,
            )?;
            self.watch.population = Some(population);
            log_z
        };
        Ok((means.map(|mean| mean - log_z.value), log_z.stderr))
    }

    /// Whether overfitting has brought the curve down from its peak for good.
    pub fn is_past_peak(&self, curve: &[CurvePoint]) -> bool {
        let best = self.watch.best.as_ref();
        best.is_some_and(|(_, best)| is_past_peak(curve, *best, self.log_jacobians[0]))
    }

    /// The best model and its updates, unless the last is as good as can be told.
    pub fn better_than_last(&self, curve: &[CurvePoint]) -> Option<(&Rbm, u64)> {
        let (rbm, best) = self.watch.best.as_ref()?;
        is_clearly_below(curve.last()?, &curve[*best], 0.0).then_some((rbm, curve[*best].updates))
    }
}

fn is_past_peak(curve: &[CurvePoint], best: usize, log_jacobian: f64) -> bool {
    // One point can spike when the tracked chains miss a mode, so the second highest is the bar.
    let others = curve.iter().enumerate().filter(|(point, _)| *point != best).map(|it| it.1);
    let Some(bar) = others.max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood)) else {
        return false;
    };
    let margin = 0.005 * (bar.log_likelihood - log_jacobian).abs();
    // A fall that the training rows share comes from a wrong `log Z` or from a rate that is still
    // high. To stop then would leave a noisy iterate, nats worse than the end of the schedule.
    let is_overfitted = |point: &&CurvePoint| {
        let fall = bar.log_likelihood - point.log_likelihood;
        is_clearly_below(point, bar, margin)
            && bar.training_log_likelihood - point.training_log_likelihood < fall / 2.0
    };
    curve[best..].iter().rev().take_while(is_overfitted).count() >= PATIENCE
}

/// Whether `later` is lower by more than the tracking between the two can explain, and by `margin`.
fn is_clearly_below(later: &CurvePoint, best: &CurvePoint, margin: f64) -> bool {
    let drift = (later.log_z_stderr.powi(2) - best.log_z_stderr.powi(2)).max(0.0).sqrt();
    best.log_likelihood - later.log_likelihood > (2.0 * drift).max(margin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(points: &[(f64, f64)]) -> Vec<CurvePoint> {
        let point = |&(log_likelihood, training_log_likelihood)| CurvePoint {
            updates: 0,
            log_likelihood,
            training_log_likelihood,
            baseline_log_likelihood: -34.0,
            log_z_stderr: 0.6,
        };
        points.iter().map(point).collect()
    }

    #[test]
    fn only_a_fall_that_spares_the_training_rows_ends_a_run() {
        let peak = [(-7.2, -6.1), (-6.3, -5.1)];
        let shared = [(-9.8, -8.7), (-10.8, -9.8), (-8.1, -7.1), (-10.7, -9.7)];
        let overfitted = [(-7.5, -5.0), (-7.9, -4.9), (-8.1, -4.9), (-8.6, -4.8)];
        assert!(!is_past_peak(&curve(&[&peak[..], &shared].concat()), 1, 0.0));
        assert!(is_past_peak(&curve(&[&peak[..], &overfitted].concat()), 1, 0.0));
        assert!(!is_past_peak(&curve(&[&peak[..], &overfitted[..3]].concat()), 1, 0.0));
    }
}
