//! Fine-tuning by backpropagation.
//!
//! The objective is the log-likelihood of the targets under the output layer, whatever its kinds of
//! unit are. Its slope in that layer's inputs is always the target minus the mean.

use std::sync::Arc;

use harmonium_kernels::{Ascent, Batch, Dataset, Matrix, Row};

use super::Network;
use super::stage::{Stage, Workers, fit};
use crate::train::{Course, Plan, Purpose};

const BETWEEN_RECENTERINGS: u64 = 32;
/// The rows that give the first means of each layer's inputs.
const FIRST_ROWS: usize = 256;

/// Inputs, and what the network is to make of each.
#[derive(Clone, Debug)]
pub struct Examples {
    /// The inputs.
    pub inputs: Arc<Batch>,
    /// The targets. An unknown unit is not asked for, and counts stand for their shares.
    pub targets: Arc<Dataset>,
}

impl Examples {
    /// A copy of the given rows, in the given order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let targets = self.targets.select(rows);
        let are_same = Arc::ptr_eq(&self.inputs, &self.targets.values);
        let inputs = if are_same {
            Arc::clone(&targets.values)
        } else {
            Arc::new(self.inputs.select(rows.iter().copied()))
        };
        Self { inputs, targets: Arc::new(targets) }
    }
}

/// What a [`Plan`] does not say of backpropagation.
#[derive(Clone, Copy, Debug)]
pub struct Regimen {
    /// The share of the inputs that is dropped, and that of the logistic hidden units.
    pub dropout: [f32; 2],
    /// How many of the first layers were pretrained, and their share of the learning rate.
    pub pretrained: (usize, f32),
    /// The updates over which the rate first rises from 0.
    pub warm_up: u64,
}

/// A run of backpropagation.
pub struct Backprop {
    stages: Vec<Stage>,
    examples: Examples,
    course: Course,
    regimen: Regimen,
    workers: Workers,
    /// The first layer's inputs and the last one's, by example; and those by unit.
    ends: [Matrix; 3],
}

impl Backprop {
    /// Prepares to train a copy of `network`, whose layers but the last are logistic or linear.
    pub fn new(
        network: &Network,
        examples: Examples,
        plan: Plan,
        regimen: Regimen,
        threads: usize,
    ) -> Self {
        let (mut workers, rows) = (Workers::new(threads), examples.inputs.rows());
        let mut some =
            examples.inputs.select((0..rows).step_by(rows.div_ceil(FIRST_ROWS))).to_matrix();
        let mut stages = Vec::<Stage>::new();
        for layer in &network.0 {
            let mean = |unit| {
                (0..some.rows()).map(|row| some.row(row)[unit]).sum::<f32>() / some.rows() as f32
            };
            let dropout = stages.last().map_or(regimen.dropout[0], |before| {
                regimen.dropout[1] * f32::from(before.is_logistic())
            });
            stages.push(Stage::new(layer, &Vec::from_iter((0..some.columns()).map(mean)), dropout));
            some = layer.hidden_means(&Batch::Dense(some), &mut workers.pool);
        }
        let course = Course::new(&examples.targets, plan);
        Self { stages, examples, course, regimen, workers, ends: Default::default() }
    }

    /// The network so far.
    pub fn network(&self) -> Network {
        Network(self.stages.iter().map(Stage::to_layer).collect())
    }

    /// The number of updates made.
    pub fn updates(&self) -> u64 {
        self.course.updates
    }

    /// Makes one update.
    pub fn step(&mut self) {
        let (rows, ascent) = (self.course.rows().to_vec(), self.course.update().ascent);
        if self.updates() % BETWEEN_RECENTERINGS == BETWEEN_RECENTERINGS - 1 {
            self.workers.pool.for_each(&mut self.stages, |_, stage| stage.recenter());
        }
        self.forward(&rows);
        self.compare(&rows);
        let (pretrained, share) = self.regimen.pretrained;
        let warmth = ((self.updates() + 1) as f32 / (self.regimen.warm_up + 1) as f32).min(1.0);
        for index in (0..self.stages.len()).rev() {
            let (before, rest) = self.stages.split_at_mut(index);
            if let Some(before) = before.last_mut() {
                rest[0].backward(&mut before.errors, &mut self.workers);
            }
            let rate = ascent.rate * warmth * if index < pretrained { share } else { 1.0 };
            rest[0].step(&Ascent { rate, ..ascent }, rows.len(), &mut self.workers);
        }
        self.course.updates += 1;
    }

    fn forward(&mut self, rows: &[usize]) {
        let ([inputs, _, outputs], units) = (&mut self.ends, self.examples.inputs.columns());
        fit(inputs, rows.len(), units);
        rows.iter()
            .enumerate()
            .for_each(|(at, &row)| self.examples.inputs.row(row).write_to(inputs.row_mut(at)));
        self.workers.transpose(inputs, [rows.len(), units], &mut self.stages[0].inlet.sent);
        let (mut stages, mut is_logistic) = (&mut *self.stages, false);
        let streams = self.course.stream(Purpose::Sweeps);
        while let Some((stage, rest)) = stages.split_first_mut() {
            stage.inlet.receive(
                rows.len(),
                is_logistic,
                streams.child(rest.len() as u64),
                &mut self.workers,
            );
            stage.forward(
                rest.first_mut().map_or(&mut *outputs, |next| &mut next.inlet.sent),
                &mut self.workers,
            );
            (is_logistic, stages) = (stage.is_logistic(), rest);
        }
    }

    /// Sets the errors of the last layer.
    fn compare(&mut self, rows: &[usize]) {
        let ([_, errors, outputs], targets) = (&mut self.ends, &*self.examples.targets);
        let (last, units) = (self.stages.last_mut().expect("there is a layer"), targets.units());
        self.workers.transpose(outputs, [units, rows.len()], errors);
        let stride = errors.columns();
        let mut tasks = Vec::from_iter(errors.values_mut().chunks_mut(stride));
        self.workers.pool.for_each(&mut tasks, |at, errors| {
            let (errors, target) = (&mut errors[..units], targets.values.row(rows[at]));
            let length = if last.units.holds_counts() { target.total().max(1.0) } else { 1.0 };
            last.units.to_means(errors);
            target.for_each_nonzero(|unit, value| errors[unit] -= value / length);
            errors.iter_mut().for_each(|error| *error *= -1.0 / rows.len() as f32);
            Row::Bits(targets.gaps(rows[at]).unwrap_or_default())
                .for_each_nonzero(|unit, _| errors[unit] = 0.0);
        });
        self.workers.transpose(errors, [rows.len(), units], &mut last.errors);
    }
}
