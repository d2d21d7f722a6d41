//! One layer of a network in training: its weights, and its three products.
//!
//! Activities have a row for each unit and a column for each example, so a thread that takes some
//! units writes one run of memory. A layer computes `W (x − μ) + b̃`, with `μ` near the mean of
//! its inputs: as in a centered RBM, that removes the stiffest direction from its gradient.

use std::ops::Range;

use harmonium_kernels::dense::{LANES, Left, Multiplier, STRIP, transpose};
use harmonium_kernels::{Ascent, Block, Matrix, Pool, Stream, vector};

use super::Network;
use crate::Rbm;
use crate::units::{Kind, Layer};

/// The most units in a task, whose block of the gradient stays in the second cache.
const UNITS_PER_TASK: usize = 96;
/// Less work than this is done sooner than it is handed to another thread.
const LEAST_WORK_PER_TASK: usize = 1 << 18;
/// The weight of a batch in the mean of the inputs.
const SLIDE: f32 = 0.05;

#[derive(Debug)]
pub(super) struct Workers {
    pub pool: Pool,
    scratch: Vec<(Multiplier, Vec<f32>)>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { pool: Pool::new(threads), scratch: Vec::new() }
    }

    /// The units in each task, such that all threads get as many.
    fn share(&self, units: usize, work_per_unit: usize) -> usize {
        let threads = self.pool.threads().min(units * work_per_unit / LEAST_WORK_PER_TASK).max(1);
        units
            .div_ceil(units.div_ceil(UNITS_PER_TASK).next_multiple_of(threads))
            .next_multiple_of(STRIP)
    }

    /// Makes `out` the transpose of the first rows and columns of `matrix`, padded with zeros.
    pub fn transpose(&mut self, matrix: &Matrix, [rows, columns]: [usize; 2], out: &mut Matrix) {
        let stride = rows.next_multiple_of(LANES);
        fit(out, columns, stride);
        let share = if rows * columns < LEAST_WORK_PER_TASK / 16 { columns } else { LANES };
        let mut tasks = Vec::from_iter(out.values_mut().chunks_mut(share * stride));
        self.pool.for_each(&mut tasks, |task, out| {
            transpose(matrix, rows, span(task, share, columns), out, stride);
            out.chunks_mut(stride).for_each(|row| row[rows..].fill(0.0));
        });
    }
}

fn span(task: usize, share: usize, all: usize) -> Range<usize> {
    task * share..all.min((task + 1) * share)
}

/// Gives a matrix this shape, with any values.
pub(super) fn fit(matrix: &mut Matrix, rows: usize, columns: usize) {
    if (matrix.rows(), matrix.columns()) != (rows, columns) {
        matrix.reset(rows, columns);
    }
}

/// What a layer is given for one batch.
#[derive(Debug)]
pub(super) struct Inlet {
    /// `x − μ`, after dropout; inputs × examples.
    pub sent: Matrix,
    /// The slope of each of those in the input of the unit that it comes from.
    slopes: Matrix,
    /// For each input, `μ` and a sliding mean.
    centers: Vec<[f32; 2]>,
    dropout: f32,
}

impl Inlet {
    /// Turns the values in `sent`, or the inputs of `logistic` units, into what the layer sees.
    pub fn receive(
        &mut self,
        examples: usize,
        is_logistic: bool,
        stream: Stream,
        workers: &mut Workers,
    ) {
        let (width, dropout) = (self.sent.columns(), self.dropout);
        fit(&mut self.slopes, self.sent.rows(), width);
        let share = workers.share(self.centers.len(), 32 * width);
        let rows = self
            .sent
            .values_mut()
            .chunks_mut(share * width)
            .zip(self.slopes.values_mut().chunks_mut(share * width));
        let mut tasks = Vec::from_iter(rows.zip(self.centers.chunks_mut(share)));
        workers.pool.for_each(&mut tasks, |task, ((sent, slopes), centers)| {
            if is_logistic {
                vector::sigmoid(sent);
            }
            let rows = sent.chunks_mut(width).zip(slopes.chunks_mut(width));
            for (((sent, slopes), [center, mean]), unit) in
                rows.zip(&mut **centers).zip(task * share..)
            {
                *mean += SLIDE * (vector::sum(&sent[..examples]) / examples as f32 - *mean);
                vector::draw_dropout(dropout, stream.child(unit as u64), slopes);
                for (value, factor) in sent.iter_mut().zip(slopes) {
                    let slope = if is_logistic { *value * (1.0 - *value) } else { 1.0 };
                    (*value, *factor) = ((*value - *center) * *factor, slope * *factor);
                }
            }
        });
    }
}

#[derive(Debug)]
pub(super) struct Stage {
    /// The kind of its outputs. The bias is the one it started with.
    pub units: Layer,
    pub inlet: Inlet,
    /// Outputs × inputs, padded.
    weights: Matrix,
    /// `b̃`.
    bias: Vec<f32>,
    /// The optimiser's, for the weights and for the bias.
    memory: [Vec<f32>; 2],
    /// The slope of the objective in each output's input; outputs × examples.
    pub errors: Matrix,
    by_example: Matrix,
}

impl Stage {
    pub fn new(layer: &Rbm, input_means: &[f32], dropout: f32) -> Self {
        let (inputs, outputs) = layer.shape();
        let (mut weights, transposed) =
            (Matrix::zeros(outputs, inputs.next_multiple_of(LANES)), layer.weights.transposed());
        (0..outputs)
            .for_each(|unit| transposed.read_row(unit, &mut weights.row_mut(unit)[..inputs]));
        let centers = input_means.iter().map(|&mean| [0.0, mean]).collect();
        let mut stage = Self {
            units: layer.hidden.clone(),
            inlet: Inlet { sent: Matrix::default(), slopes: Matrix::default(), centers, dropout },
            weights,
            bias: layer.hidden.bias().to_vec(),
            memory: Default::default(),
            errors: Matrix::default(),
            by_example: Matrix::default(),
        };
        stage.recenter();
        stage
    }

    pub fn is_logistic(&self) -> bool {
        self.units.layout().is_all(Kind::Bernoulli)
    }

    /// `b̃ + W shifts`.
    fn shifted_bias(&self, shift: impl Fn(&[f32; 2]) -> f32) -> Vec<f32> {
        let shifts = Vec::from_iter(self.inlet.centers.iter().map(shift));
        let shifted = |(unit, bias): (usize, &f32)| {
            bias + vector::dot(&self.weights.row(unit)[..shifts.len()], &shifts) as f32
        };
        self.bias.iter().enumerate().map(shifted).collect()
    }

    /// Moves `μ` to the mean of the inputs, without changing what the layer computes.
    pub fn recenter(&mut self) {
        self.bias = self.shifted_bias(|[center, mean]| mean - center);
        self.inlet.centers.iter_mut().for_each(|[center, mean]| *center = *mean);
    }

    pub fn to_layer(&self) -> Rbm {
        let weights = Matrix::from_fn(self.inlet.centers.len(), self.bias.len(), |input, unit| {
            self.weights.row(unit)[input]
        });
        Network::layer(&weights, self.units.layout(), self.shifted_bias(|[center, _]| -center))
    }

    /// Writes the inputs of the layer's units.
    pub fn forward(&self, out: &mut Matrix, workers: &mut Workers) {
        let (units, width) = (self.bias.len(), self.inlet.sent.columns());
        fit(out, units, width);
        let share = workers.share(units, self.inlet.sent.values().len());
        let mut tasks = Vec::from_iter(out.values_mut().chunks_mut(share * width));
        workers.pool.for_each_with(
            &mut tasks,
            &mut workers.scratch,
            |task, out, (multiplier, _)| {
                multiplier.multiply(
                    &Left::Rows(&self.weights, span(task, share, units)),
                    &self.inlet.sent,
                    out,
                );
                for (row, bias) in out.chunks_mut(width).zip(&self.bias[task * share..]) {
                    row.iter_mut().for_each(|input| *input += bias);
                }
            },
        );
    }

    /// Writes the errors of the layer before.
    pub fn backward(&self, out: &mut Matrix, workers: &mut Workers) {
        let (units, width) = (self.inlet.centers.len(), self.errors.columns());
        fit(out, units, width);
        let share = workers.share(units, self.errors.values().len());
        let mut tasks = Vec::from_iter(out.values_mut().chunks_mut(share * width));
        workers.pool.for_each_with(
            &mut tasks,
            &mut workers.scratch,
            |task, out, (multiplier, _)| {
                multiplier.multiply(
                    &Left::Columns(&self.weights, span(task, share, units)),
                    &self.errors,
                    out,
                );
                for (error, slope) in
                    out.iter_mut().zip(&self.inlet.slopes.values()[task * share * width..])
                {
                    // A saturated unit's error would go denormal further down.
                    *error = (*error * slope + 1e-9) - 1e-9;
                }
            },
        );
    }

    /// Steps each block of the weights while its gradient is in the cache.
    pub fn step(&mut self, ascent: &Ascent, examples: usize, workers: &mut Workers) {
        let (units, width, slots) = (self.bias.len(), self.weights.columns(), ascent.rule.memory());
        workers.transpose(
            &self.inlet.sent,
            [self.inlet.centers.len(), examples],
            &mut self.by_example,
        );
        let ([memory, bias_memory], share) =
            (&mut self.memory, workers.share(units, examples * width));
        memory.resize(slots * units * width, 0.0);
        let mut rest = &mut **memory;
        let blocks = self.weights.values_mut().chunks_mut(share * width);
        let mut tasks =
            Vec::from_iter(blocks.map(|block| {
                (rest.split_off_mut(..slots * block.len()).unwrap_or_default(), block)
            }));
        workers.pool.for_each_with(
            &mut tasks,
            &mut workers.scratch,
            |task, (memory, weights), (multiplier, gradient)| {
                gradient.resize(gradient.len().max(weights.len()), 0.0);
                let gradient = &mut gradient[..weights.len()];
                multiplier.multiply(
                    &Left::Rows(&self.errors, span(task, share, units)),
                    &self.by_example,
                    gradient,
                );
                ascent.apply(Block::Float(gradient), weights, memory, None);
            },
        );
        let gradient =
            (0..units).map(|unit| vector::sum(&self.errors.row(unit)[..examples])).collect();
        Ascent { l1: 0.0, l2: 0.0, ..*ascent }.apply_to_any(gradient, &mut self.bias, bias_memory);
    }
}
