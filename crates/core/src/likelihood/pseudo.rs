//! `log p(cell | the row's other cells)`, whose sum over a row is the pseudo-log-likelihood.

use std::ops::Range;

use harmonium_kernels::{Batch, Dataset, Pool, Stream, vector};

use super::log_sum_exp;
use crate::gaps::{Freedom, Inference};
use crate::progress::in_stages;
use crate::units::{Kind, softplus};
use crate::{Interrupted, Progress};

/// The draws of a row's missing cells that its known cells' terms are averaged over.
const DRAWS: usize = 16;
/// A real cell's density is followed outward until it is this many nats below its top.
const DEPTH: f64 = 30.0;
const MOST_POINTS: usize = 2000;

/// How well one cell goes with the rest of its row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Term {
    /// The log of its probability or density.
    pub log_p: f64,
    /// The nats that the row would gain if the cell had its likeliest value.
    pub surprise: f64,
}

enum Cell {
    Bernoulli(usize),
    Categorical(Range<usize>),
    /// The line along which the cell moves the statistics, and that line's weights.
    Gaussian(Freedom, Vec<f32>),
}

/// `summary(row, terms)` for each row of states. A missing cell has no term, and is summed out of
/// the others' by draws that depend on `stream` and the row's content.
pub fn cell_terms<T: Clone + Default + Send>(
    inference: &Inference<'_>,
    data: &Dataset,
    stream: Stream,
    pool: &mut Pool,
    progress: Progress<'_>,
    summary: impl Fn(usize, &[Option<Term>]) -> T + Sync,
) -> Result<Vec<T>, Interrupted> {
    let (terms, rbm) = (Terms::new(inference, data), inference.rbm());
    let mut all = Vec::new();
    // A softplus costs about as much as a hundred weights, and a real cell needs twenty of them.
    let points = data.units() + 20 * rbm.visible.layout().units_of(Kind::Gaussian).count();
    let cost = 100 * points * (rbm.hidden.units() + 100) / pool.threads();
    in_stages(data.rows(), cost, progress, |rows| {
        let some = data.values.select(rows.clone());
        all.extend(rbm.map_rows(
            &some,
            pool,
            |index, inputs| match data.gaps(rows.start + index) {
                Some(_) => T::default(),
                None => summary(
                    rows.start + index,
                    &Vec::from_iter(terms.of(&some, index, inputs).map(Some)),
                ),
            },
        ));
    })?;
    let with_gaps = inference.map_gaps(data, pool, progress, |row, given| {
        let draws = Batch::Dense(given.draws(DRAWS, data.stream_of(row, stream)));
        let by_draw = rbm.map_rows(&draws, &mut Pool::new(1), |draw, inputs| {
            Vec::from_iter(terms.of(&draws, draw, inputs))
        });
        let is_known = |unit| data.unknown.as_ref().is_none_or(|unknown| !unknown.get(row, unit));
        let of_cell = |(cell, (_, units)): (usize, (Kind, Range<usize>))| {
            is_known(units.start).then(|| pooled(by_draw.iter().map(|terms| terms[cell])))
        };
        summary(row, &Vec::from_iter(rbm.visible.layout().cells().enumerate().map(of_cell)))
    })?;
    with_gaps.into_iter().for_each(|(row, summary)| all[row] = summary);
    Ok(all)
}

/// The draws knew the cell's value, so it is the reciprocal of its probability that they average.
fn pooled(terms: impl Iterator<Item = Term> + Clone) -> Term {
    let log_p =
        (DRAWS as f64).ln() - log_sum_exp(&Vec::from_iter(terms.clone().map(|it| -it.log_p)));
    let best = terms.map(|it| it.log_p + it.surprise).sum::<f64>() / DRAWS as f64;
    Term { log_p, surprise: (best - log_p).max(0.0) }
}

struct Terms<'a> {
    inference: &'a Inference<'a>,
    cells: Vec<Cell>,
}

impl<'a> Terms<'a> {
    fn new(inference: &'a Inference<'a>, data: &Dataset) -> Self {
        let layer = &inference.rbm().visible;
        let cell = |(kind, units): (Kind, Range<usize>)| match kind {
            Kind::Bernoulli => Cell::Bernoulli(units.start),
            Kind::Categorical | Kind::Counts => Cell::Categorical(units),
            Kind::Gaussian => {
                let mut unknown = vec![0; units.start / 64];
                unknown.push(1 << (units.start % 64));
                let line = Freedom::new(layer, &unknown, data.mixing.as_deref());
                let weights = line.restrict_rows(inference.weights()).into_values();
                Cell::Gaussian(line, weights)
            }
        };
        Self { inference, cells: layer.layout().cells().map(cell).collect() }
    }

    /// The terms of a complete row that gives the hidden layer these inputs.
    fn of(&self, rows: &Batch, row: usize, inputs: &[f32]) -> impl Iterator<Item = Term> {
        let (rbm, weights) = (self.inference.rbm(), self.inference.weights());
        let (bias, mut statistics) = (rbm.visible.bias(), vec![0.0; rows.columns()]);
        rows.row(row).write_to(&mut statistics);
        rbm.visible.to_statistics(&mut statistics);
        let (as_is, mut moved) = (rbm.hidden.log_normalizer(inputs), inputs.to_vec());
        // What the hidden layer adds to `−F` when its inputs are `start + scale × weights`.
        let mut gain = move |start: &[f32], scale: f32, weights: &[f32]| {
            vector::scale_and_add(weights, scale, start, &mut moved);
            rbm.hidden.log_normalizer(&moved) - as_is
        };
        self.cells.iter().map(move |cell| match cell {
            &Cell::Bernoulli(unit) => {
                let change = 1.0 - 2.0 * statistics[unit];
                let odds = f64::from(change * bias[unit]) + gain(inputs, change, weights.row(unit));
                Term { log_p: -softplus(odds), surprise: odds.max(0.0) }
            }
            Cell::Categorical(units) => {
                let on = units.clone().find(|&unit| statistics[unit] != 0.0).unwrap_or(units.start);
                let mut without = inputs.to_vec();
                vector::add_scaled(&mut without, -1.0, weights.row(on));
                let odds = |unit| {
                    f64::from(bias[unit] - bias[on]) + gain(&without, 1.0, weights.row(unit))
                };
                term(&Vec::from_iter(units.clone().map(odds)), 0.0)
            }
            Cell::Gaussian(line, weights) => {
                let [here, centre] = [&*statistics, bias].map(|it| f64::from(line.restrict(it)[0]));
                let odds = |shift: f64| {
                    gain(inputs, shift as f32, weights) - shift * (here - centre + 0.5 * shift)
                };
                term(&walk(here, odds), line.log_volume())
            }
        })
    }
}

/// The term of a cell whose values have these log-odds against the one that it has.
fn term(odds: &[f64], log_volume: f64) -> Term {
    Term {
        log_p: -log_sum_exp(odds) - log_volume,
        surprise: odds.iter().copied().fold(0.0, f64::max),
    }
}

/// The log-odds of the whole numbers around 0, which is the data's mean, and on to where the mass is.
fn walk(here: f64, mut odds_of_shift: impl FnMut(f64) -> f64) -> Vec<f64> {
    let (mut all, mut top) = (Vec::new(), f64::NEG_INFINITY);
    for (start, step) in [(0.0, 1.0), (-1.0, -1.0)] {
        for place in (0..MOST_POINTS).map(|at| start + step * at as f64) {
            let odds = odds_of_shift(place - here);
            all.push(odds);
            top = top.max(odds);
            // The row's own value may lie in a mode beyond a valley.
            if odds < top - DEPTH && (step * (here - place) < 0.0 || top > DEPTH) {
                break;
            }
        }
    }
    all
}
