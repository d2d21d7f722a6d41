//! Turns statistics into new parameters, in one pass over the weights.
//!
//! With centering, the energy is `−b̃·v − c̃·h − (v − μ)ᵀW(h − λ)`, and the optimiser steps `W`, `b̃`
//! and `c̃`. The gradient of `W` is then the plain one minus `μ Δhᵀ + Δv λᵀ`, and a step `δ` of `W`
//! moves the stored biases `b = b̃ − Wλ` and `c = c̃ − Wᵀμ` by `−δλ` and `−δᵀμ`.
//!
//! For a document of `D` words, `c` and `μ` count `D` times, so `Δh` is that of `D h`.
//!
//! Gaussian units are stepped in `b/σ` and `log σ`. With those as parameters, `σ` only rescales a
//! column, and the slope of `−E` in `log σ` is `s (s − b/σ − Wh)`.

use harmonium_kernels::{
    Ascent, BAND, Band, BandMoments, Block, Correction, Matrix, Pool, Rule, padded, vector,
};

use super::blend::Net;
use super::statistics::Statistics;
use crate::engine::{Memory, SLIDE, Update};
use crate::likelihood::Expectations;
use crate::units::{Kind, LOG_SIGMAS};

/// What training remembers between updates. All vectors are padded with zeros.
#[derive(Debug)]
pub(super) struct Learner {
    /// `μ`, the mean of the data.
    visible_offsets: Vec<f32>,
    /// `λ`, the sliding mean of the hidden means on the data; empty before the first update.
    hidden_offsets: Vec<f32>,
    visible: BiasLearner,
    hidden: BiasLearner,
    log_sigma: BiasLearner,
    bands: Vec<BandLearner>,
    scratch: Vec<BandMoments>,
}

#[derive(Clone, Debug)]
#[repr(align(128))] // Threads write to neighbouring bands.
struct BandLearner {
    memory: Vec<f32>,
    /// `Δv`: the band's means in the batch minus those in the chains.
    differences: [f32; BAND],
    /// The gradient of `log σ`, had the band's units been Gaussian.
    sigma_slopes: [f32; BAND],
    /// `δλ` for the band's rows.
    row_shifts: [f32; BAND],
    /// The band's share of `δᵀμ`. Shares are added in order, whichever threads made them.
    column_shifts: Vec<f32>,
}

#[derive(Debug)]
struct BiasLearner {
    memory: Vec<f32>,
    gradient: Vec<f32>,
    steps: Vec<f32>,
}

impl Learner {
    /// A learner whose optimiser remembers `memory` numbers for each parameter.
    pub fn new(net: &Net, data_means: &[f32], memory: usize) -> Self {
        let (mut visible_offsets, hidden) = (data_means.to_vec(), padded(net.hidden.units()));
        visible_offsets.resize(padded(net.visible.units()), 0.0);
        let band = BandLearner {
            memory: vec![0.0; memory * BAND * hidden],
            differences: [0.0; BAND],
            sigma_slopes: [0.0; BAND],
            row_shifts: [0.0; BAND],
            column_shifts: vec![0.0; hidden],
        };
        Self {
            visible_offsets,
            hidden_offsets: Vec::new(),
            visible: BiasLearner::new(net.visible.units(), memory),
            hidden: BiasLearner::new(net.hidden.units(), memory),
            log_sigma: BiasLearner::new(sigmas(net), memory),
            bands: vec![band; net.weights.bands()],
            scratch: Vec::new(),
        }
    }

    pub fn from_memory(net: &Net, memory: &Memory) -> Self {
        let slots = memory.optimizer.rows();
        let mut learner = Self::new(net, &memory.visible_offsets, slots);
        learner.hidden_offsets.clone_from(&memory.hidden_offsets);
        learner.hidden_offsets.resize(padded(net.hidden.units()), 0.0);
        let bands = learner.bands.iter_mut().map(|band| &mut band.memory);
        let mut stores: Vec<_> = bands
            .chain(
                [&mut learner.visible, &mut learner.hidden, &mut learner.log_sigma]
                    .map(|it| &mut it.memory),
            )
            .collect();
        for ((store, at), &value) in places(net, slots).zip(memory.optimizer.values()) {
            stores[store][at] = value;
        }
        learner
    }

    pub fn memory(&self, net: &Net) -> Memory {
        let (visible, hidden) = (net.visible.units(), net.hidden.units());
        let slots = self.visible.memory.len() / padded(visible);
        let bands = self.bands.iter().map(|band| &band.memory);
        let stores: Vec<_> = bands
            .chain([&self.visible, &self.hidden, &self.log_sigma].map(|it| &it.memory))
            .collect();
        let values = places(net, slots).map(|(store, at)| stores[store][at]).collect();
        Memory {
            visible_offsets: self.visible_offsets[..visible].to_vec(),
            hidden_offsets: self.hidden_offsets[..hidden].to_vec(),
            optimizer: Matrix::new(
                slots,
                visible * hidden + visible + hidden + sigmas(net),
                values,
            ),
            step: net.weights.step(),
            fills: None,
        }
    }

    pub fn update(
        &mut self,
        net: &mut Net,
        statistics: Statistics<'_>,
        exact: Option<&Expectations>,
        update: &Update,
        pool: &mut Pool,
    ) {
        let hidden_factor = self.compare_hidden_means(statistics, exact, net, update);
        self.step_weights(net, statistics, exact, &hidden_factor, update, pool);
        for (gradient, band) in self.visible.gradient.chunks_mut(BAND).zip(&self.bands) {
            gradient.copy_from_slice(&band.differences);
        }
        let ascent = Ascent { l1: 0.0, l2: 0.0, ..update.ascent };
        for unit in net.visible.layout().units_of(Kind::Gaussian) {
            self.log_sigma.gradient[unit] = self.bands[unit / BAND].sigma_slopes[unit % BAND];
        }
        let centered_bands = self.bands.iter().filter(|_| update.centering);
        net.visible.change(|bias, log_sigma| {
            self.visible.step(&ascent, bias);
            let bands = bias.chunks_mut(BAND).zip(centered_bands.clone());
            bands.for_each(|(bias, band)| subtract(bias, &band.row_shifts));
            if update.learns_sigma {
                self.log_sigma.step(&ascent, log_sigma);
                log_sigma.iter_mut().for_each(|log| *log = log.clamp(LOG_SIGMAS.0, LOG_SIGMAS.1));
            }
        });
        net.hidden.change(|bias, _| {
            self.hidden.step(&ascent, bias);
            centered_bands.for_each(|band| subtract(bias, &band.column_shifts));
        });
    }

    /// Slides `λ`, sets the hidden biases' gradient, and returns the vector whose outer product
    /// with `μ` comes off the weights' gradient.
    fn compare_hidden_means(
        &mut self,
        statistics: Statistics<'_>,
        exact: Option<&Expectations>,
        net: &Net,
        update: &Update,
    ) -> Vec<f32> {
        let [data, mut factor] = statistics.hidden(net);
        exact.inspect(|exact| subtract(&mut factor, &exact.hidden));
        if self.hidden_offsets.is_empty() {
            self.hidden_offsets.clone_from(&data);
        }
        for unit in 0..net.hidden.units() {
            self.hidden_offsets[unit] += SLIDE * (data[unit] - self.hidden_offsets[unit]);
            // The pull acts on a unit's input. A weight feels it times its mean visible value,
            // which is `μ`, or 0 when centered.
            let pull = update.sparsity.map_or(0.0, |it| it.cost * (it.target - data[unit]));
            self.hidden.gradient[unit] = factor[unit] + pull;
            if !update.centering {
                factor[unit] = -pull;
            }
        }
        factor
    }

    fn step_weights(
        &mut self,
        net: &mut Net,
        statistics: Statistics<'_>,
        exact: Option<&Expectations>,
        hidden_factor: &[f32],
        update: &Update,
        pool: &mut Pool,
    ) {
        let is_corrected = update.centering || update.sparsity.is_some();
        let memory = BAND * update.ascent.rule.memory();
        let (learns_sigma, bias) = (update.learns_sigma && sigmas(net) > 0, net.visible.bias());
        net.weights.change(pool, &mut self.bands, &mut self.scratch, |band, state, scratch| {
            let (index, first) = (band.index(), band.index() * BAND);
            let [[data, model], [squares, model_squares]] =
                statistics.select(index, learns_sigma, scratch);
            state.differences = std::array::from_fn(|unit| data[unit] - model[unit]);
            exact.inspect(|exact| subtract(&mut state.differences, &exact.visible[first..]));
            if learns_sigma {
                for (unit, bias) in bias[first..].iter().take(BAND).enumerate() {
                    // Under the model itself the slope has a mean of exactly 1.
                    let of_model = exact.map_or(model_squares[unit] - bias * model[unit], |_| 1.0);
                    state.sigma_slopes[unit] = squares[unit] - bias * data[unit] - of_model;
                }
            }
            let offsets = &self.visible_offsets[first..][..BAND];
            let differences = if update.centering { state.differences } else { [0.0; BAND] };
            if is_corrected {
                state.row_shifts.fill(0.0);
                state.column_shifts.fill(0.0);
            }
            band.change(|tile, weights| {
                let correction = is_corrected.then(|| Correction {
                    rows: [offsets, &differences],
                    columns: [&hidden_factor[tile.clone()], &self.hidden_offsets[tile.clone()]],
                    row_shifts: &mut state.row_shifts,
                    column_shifts: &mut state.column_shifts[tile.clone()],
                });
                let memory = &mut state.memory[memory * tile.start..memory * tile.end];
                let block = statistics.block(index, tile.clone(), scratch);
                if let (Block::Float(pairs), true) = (block, learns_sigma) {
                    let rows = pairs.chunks(tile.len()).zip(weights.chunks(tile.len()));
                    for (slope, (pairs, weights)) in state.sigma_slopes.iter_mut().zip(rows) {
                        *slope -= vector::dot(pairs, weights) as f32;
                    }
                }
                match (block, exact) {
                    (Block::Float(data), Some(exact)) => {
                        let mut block = data.to_vec();
                        for (sums, row) in
                            block.chunks_mut(tile.len()).zip(first..exact.pairs.rows())
                        {
                            subtract(sums, &exact.pairs.row(row)[tile.start..]);
                        }
                        update.ascent.apply(Block::Float(&block), weights, memory, correction);
                    }
                    (block, _) => update.ascent.apply(block, weights, memory, correction),
                }
            });
        });
    }
}

impl BiasLearner {
    fn new(units: usize, memory: usize) -> Self {
        let len = padded(units);
        Self { memory: vec![0.0; memory * len], gradient: vec![0.0; len], steps: vec![0.0; len] }
    }

    /// Without penalties a step does not depend on where it starts, so it is taken from zeros.
    fn step(&mut self, ascent: &Ascent, values: &mut [f32]) {
        self.steps.fill(0.0);
        ascent.apply(Block::Float(&self.gradient), &mut self.steps, &mut self.memory, None);
        values.iter_mut().zip(&self.steps).for_each(|(value, step)| *value += step);
    }
}

/// The length of `log σ`.
fn sigmas(net: &Net) -> usize {
    net.visible.log_sigma().map_or(0, <[f32]>::len)
}

/// For each value of [`Memory::optimizer`]: which of the bands and the vectors holds it, and where.
fn places(net: &Net, slots: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
    let (visible, hidden, bands) = (net.visible.units(), net.hidden.units(), net.weights.bands());
    let sigmas = sigmas(net);
    (0..slots).flat_map(move |slot| {
        let row = move |row| (0..hidden).map(move |at| (row / BAND, Band::place(row, at, hidden)));
        ((0..visible).flat_map(row))
            .chain((0..visible).map(move |unit| (bands, unit)))
            .chain((0..hidden).map(move |unit| (bands + 1, unit)))
            .chain((0..sigmas).map(move |unit| (bands + 2, unit)))
            .map(move |(store, parameter)| (store, Rule::place(parameter, slot, slots)))
    })
}

fn subtract(values: &mut [f32], shifts: &[f32]) {
    values.iter_mut().zip(shifts).for_each(|(value, shift)| *value -= shift);
}
