//! The partition functions of a Replicated Softmax, which has one for each length of document.
//!
//! `Z_D = Σₕ exp(D g(h))`, where `g(h) = c·h + log Σₖ exp(bₖ + Wₖ·h)`. So `D` acts on `h` as an
//! inverse temperature, and one annealing run upward from `Z₀ = 2ⁿ` gives them all.
//!
//! Whole words are too long a step at first. In between, the last word meets the weights and the
//! hidden biases with a share `β` of their strength, and Gibbs sampling stays exact.

use std::f64::consts::LN_2;

use harmonium_kernels::vector::{self, Multinomial};
use harmonium_kernels::{Batch, BitMatrix, Pool, Row, RowMut, Stream, Sums, Tiled};

use super::ais::MeanWeight;
use super::{Annealing, log_sum_exp};
use crate::engine::sweep_cost;
use crate::progress::in_stages;
use crate::{Interrupted, Progress, Rbm};

/// Chains that walk the weights together. The groups are fixed, so threads change nothing.
const GROUP: usize = 16;
/// Places are evenly spaced in the logarithm of the length plus this.
const OFFSET: f64 = 2.0;
/// A run's steps are those that take it to this length.
const USUAL_LENGTH: f64 = 1000.0;
/// Beyond that the hidden state hardly changes, and a sweep is dear.
const LONG_STRIDE: f64 = 10.0;
const MOST_ENUMERATED_INPUTS: usize = 1 << 32;

/// Whether a machine of this shape has few enough hidden states for [`exact_log_zs`].
pub fn has_exact_lengths((words, hidden): (usize, usize)) -> bool {
    hidden <= 22 && (words + 100) << hidden <= MOST_ENUMERATED_INPUTS
}

/// `log Z_D` for each length, by a sum over the hidden states.
pub fn exact_log_zs(
    rbm: &Rbm,
    lengths: &[f64],
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Vec<f64>, Interrupted> {
    let (flipped, hidden, mut gains) = (rbm.flipped(), rbm.shape().1, Vec::new());
    in_stages(1 << hidden, 4 * sweep_cost(rbm.shape(), 1), progress, |states| {
        let states = BitMatrix::from_fn(states.len(), hidden, |row, unit| {
            (states.start + row) >> unit & 1 == 1
        });
        gains.extend(
            flipped.free_energy(&Batch::Bits(states), pool).into_iter().map(|energy| -energy),
        );
    })?;
    gains.sort_unstable_by(|a, b| b.total_cmp(a));
    let log_z = |length: &f64| {
        let terms =
            gains.iter().map(|gain| length * (gain - gains[0])).take_while(|&term| term > -45.0);
        length * gains[0] + terms.map(f64::exp).sum::<f64>().ln()
    };
    Ok(lengths.iter().map(log_z).collect())
}

/// The places of a run, from 0 to the first at or past `longest`. A shorter run is a part of a longer.
fn places(steps: usize, longest: f64) -> Vec<f64> {
    let stride = ((USUAL_LENGTH + OFFSET) / OFFSET).ln() / steps as f64;
    let next = |&place: &f64| {
        let next = (place + OFFSET)
            * (stride * if place < USUAL_LENGTH { 1.0 } else { LONG_STRIDE }).exp()
            - OFFSET;
        (place < longest).then_some(if next - place >= 2.0 { next.round() } else { next })
    };
    std::iter::successors(Some(0.0), next).collect()
}

/// A machine, in both orientations.
struct Machine<'a> {
    rbm: &'a Rbm,
    backward: Tiled<f32>,
    stream: Stream,
}

/// Some chains, with their log-weights less that of their state at the place where they are.
#[derive(Default)]
struct Group {
    first: usize,
    hidden: BitMatrix,
    visible: Batch,
    log_weights: Vec<f64>,
    /// `g` of each state, as of the last step.
    gains: Vec<f64>,
    sums: [Sums; 2],
    multinomial: Multinomial,
}

impl Group {
    /// Takes each chain from one place to another, and sweeps it there.
    /// Returns, for the states before the step, what a log-weight at length `D` has beside `D g`.
    fn step(
        &mut self,
        machine: &Machine<'_>,
        step: usize,
        moves: impl Fn(usize) -> [f64; 2],
    ) -> Vec<f64> {
        let (Machine { rbm, .. }, [down, up]) = (machine, &mut self.sums);
        let (bias, mut inputs, mut rests) =
            (rbm.visible.bias(), rbm.visible.bias().to_vec(), Vec::new());
        let stream = |row: usize, draw| {
            machine.stream.child((self.first + row) as u64).child(3 * step as u64 + draw)
        };
        let unigram = vector::log_sum_exp(bias);
        down.multiply(self.hidden.iter().map(Row::Bits), &machine.backward);
        self.visible.reset_sparse(bias.len());
        self.gains.clear();
        for row in 0..self.hidden.rows() {
            let ([from, to], own) = (
                moves(self.first + row),
                vector::masked_sum(rbm.hidden.bias(), self.hidden.row(row)),
            );
            down.inputs(row, 1.0, bias, &mut inputs);
            let gain = own + self.multinomial.set(&inputs);
            self.multinomial.draw(to as usize, 1.0, stream(row, 0));
            let [before, after] = [from, to].map(|place| match place.fract() {
                0.0 => place * gain,
                share => {
                    down.inputs(row, share as f32, bias, &mut inputs);
                    place.floor() * gain + share * own + self.multinomial.set(&inputs) - unigram
                }
            });
            self.multinomial.draw(usize::from(to.fract() > 0.0), to.fract() as f32, stream(row, 1));
            self.visible.push_sparse(self.multinomial.take());
            rests.push(self.log_weights[row] - before);
            self.log_weights[row] += after - before;
            self.gains.push(gain);
        }
        up.multiply_counts(self.visible.iter(), &rbm.weights);
        inputs.resize(rbm.hidden.units(), 0.0);
        for row in 0..self.hidden.rows() {
            up.inputs(row, 1.0, rbm.hidden.bias(), &mut inputs);
            rbm.hidden.draw(&mut inputs, stream(row, 2), RowMut::Bits(self.hidden.row_mut(row)));
        }
        rests
    }
}

fn groups(hidden: &BitMatrix) -> Vec<Group> {
    let group = |first: usize| {
        let rows = Vec::from_iter(first..hidden.rows().min(first + GROUP));
        Group {
            first,
            hidden: hidden.select(&rows),
            log_weights: vec![0.0; rows.len()],
            ..Group::default()
        }
    };
    (0..hidden.rows()).step_by(GROUP).map(group).collect()
}

/// What annealing upward finds.
#[derive(Clone, Debug)]
pub struct Annealed {
    /// `log Z_D` for each length, which tends to be too low.
    pub log_zs: Vec<MeanWeight>,
    /// For each length, a draw of the hidden layer from each chain as it passed.
    pub states: Vec<BitMatrix>,
}

/// Anneals from empty documents through these lengths, which ascend. The result for a length does
/// not depend on the others.
pub fn anneal_lengths(
    rbm: &Rbm,
    lengths: &[f64],
    run: Annealing,
    stream: Stream,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Annealed, Interrupted> {
    let (hidden, places) =
        (rbm.shape().1, places(run.steps, lengths.last().map_or(0.0, |it| it + 1.0)));
    let machine = Machine { rbm, backward: rbm.weights.transposed(), stream: stream.child(0) };
    let start = BitMatrix::from_fn(run.chains, hidden, |row, unit| {
        stream.child(1).child(row as u64).uniform(unit) < 0.5
    });
    // For each group and length: the log-weights, and the states.
    let mut tasks = Vec::from_iter(
        groups(&start).into_iter().map(|group| (group, Vec::<(Vec<f64>, BitMatrix)>::new())),
    );
    in_stages(places.len() - 1, 8 * sweep_cost(rbm.shape(), run.chains), progress, |steps| {
        pool.for_each(&mut tasks, |_, (group, found)| {
            for step in steps.clone() {
                let (states, ends) = (group.hidden.clone(), [places[step], places[step + 1]]);
                let rests = group.step(&machine, step, |_| ends);
                for length in lengths[found.len()..].iter().take_while(|&&length| length < ends[1])
                {
                    found.push((
                        rests
                            .iter()
                            .zip(&group.gains)
                            .map(|(rest, gain)| rest + length * gain)
                            .collect(),
                        states.clone(),
                    ));
                }
            }
        });
    })?;
    let of_length = |index: usize| {
        let (mut log_weights, mut states) = (Vec::new(), BitMatrix::zeros(0, hidden));
        for (_, found) in &tasks {
            log_weights.extend_from_slice(&found[index].0);
            states.append(&found[index].1);
        }
        (MeanWeight::of(&log_weights, hidden as f64 * LN_2), states)
    };
    let (log_zs, states) = (0..lengths.len()).map(of_length).unzip();
    Ok(Annealed { log_zs, states })
}

/// For each document, `log Z` of its length by a chain that runs down from it. It tends to be too high.
pub fn reverse_log_zs(
    rbm: &Rbm,
    documents: &Batch,
    steps: usize,
    stream: Stream,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Vec<f64>, Interrupted> {
    let lengths = Vec::from_iter(documents.iter().map(|row| f64::from(row.total())));
    let places = places(steps, lengths.iter().copied().fold(0.0, f64::max));
    let machine = Machine { rbm, backward: rbm.weights.transposed(), stream: stream.child(0) };
    let mut groups = groups(&rbm.draw_hidden_bits(documents, stream.child(1), pool));
    in_stages(
        places.len() - 1,
        8 * sweep_cost(rbm.shape(), documents.rows()),
        progress,
        |steps| {
            pool.for_each(&mut groups, |_, group| {
                let longest = lengths[group.first..][..group.hidden.rows()]
                    .iter()
                    .copied()
                    .fold(0.0, f64::max);
                for below in steps
                    .clone()
                    .map(|step| places.len() - 2 - step)
                    .filter(|&at| places[at] < longest)
                {
                    // A shorter document waits at its own length.
                    group.step(&machine, below, |chain| {
                        [places[below + 1], places[below]].map(|it| it.min(lengths[chain]))
                    });
                }
            });
        },
    )?;
    Ok(groups
        .iter()
        .flat_map(|group| &group.log_weights)
        .map(|back| rbm.shape().1 as f64 * LN_2 - back)
        .collect())
}

/// The unigram model's `log p` of each document.
pub fn unigram_log_likelihood(bias: &[f32], documents: &Batch) -> Vec<f64> {
    let log_total = log_sum_exp(bias);
    documents.iter().map(|row| row.dot(bias) - f64::from(row.total()) * log_total).collect()
}

/// A document of `length` words for each of these hidden states.
pub fn draw_documents(rbm: &Rbm, hidden: &Batch, length: usize, stream: Stream) -> Batch {
    let (mut documents, mut multinomial, mut sums) =
        (Batch::default(), Multinomial::default(), Sums::default());
    let (backward, mut inputs) = (rbm.weights.transposed(), rbm.visible.bias().to_vec());
    documents.reset_sparse(inputs.len());
    for (index, state) in hidden.iter().enumerate() {
        sums.multiply([state].into_iter(), &backward);
        sums.inputs(0, 1.0, rbm.visible.bias(), &mut inputs);
        multinomial.set(&inputs);
        multinomial.draw(length, 1.0, stream.child(index as u64));
        documents.push_sparse(multinomial.take());
    }
    documents
}
