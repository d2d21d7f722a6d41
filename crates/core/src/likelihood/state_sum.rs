//! A sum over all visible states of a machine with few visible cells, of any kinds.
//!
//! A Gaussian statistic is summed over whole numbers. Its density is a mixture of normal ones with
//! a variance of 1, for which that differs from the integral by one part in 10⁸.

use harmonium_kernels::{Batch, Matrix, Stream, vector};

use super::log_sum_exp;
use crate::Rbm;
use crate::units::{Kind, Layer};

/// The standard deviations to cover beyond the farthest possible mean.
const MARGIN: f32 = 6.0;
/// A state's overhead, in inputs.
pub(super) const OVERHEAD: usize = 64;
/// States that are less likely than this do not move a mean.
const NEGLIGIBLE: f64 = 1e-10;

/// One value of a cell: the statistic of one unit, with the cell's other units at 0.
#[derive(Clone, Copy, Debug)]
struct Choice {
    unit: usize,
    statistic: f32,
    log_weight: f64,
}

#[derive(Debug)]
pub(crate) struct StateSum {
    layers: [Layer; 2],
    weights: Matrix,
    cells: Vec<Vec<Choice>>,
    /// For each state, with the last cell varying fastest.
    probabilities: Vec<f64>,
    log_z: f64,
}

impl StateSum {
    /// Does the sum, unless that means going through more than so many hidden inputs.
    pub fn new(rbm: &Rbm, most_inputs: usize) -> Option<Self> {
        let (layer, weights) = (&rbm.visible, rbm.weights.to_matrix());
        let (mut cells, mut room) = (Vec::new(), most_inputs / (rbm.hidden.units() + OVERHEAD));
        for (kind, cell) in layer.layout().cells() {
            let linear = |unit, statistic| Choice {
                unit,
                statistic,
                log_weight: f64::from(statistic * layer.bias()[unit]),
            };
            let choices: Vec<_> = match kind {
                Kind::Bernoulli => vec![linear(cell.start, 0.0), linear(cell.start, 1.0)],
                Kind::Categorical | Kind::Counts => cell.map(|unit| linear(unit, 1.0)).collect(),
                Kind::Gaussian => {
                    grid(layer, cell.start, weights.row(cell.start)).take(room + 1).collect()
                }
            };
            room = Some(room / choices.len()).filter(|&room| room > 0)?;
            cells.push(choices);
        }
        let layers = [layer.clone(), rbm.hidden.clone()];
        let mut sum = Self { layers, weights, cells, probabilities: Vec::new(), log_z: 0.0 };
        let mut log_weights = Vec::new();
        sum.for_each_state(|own, inputs| log_weights.push(own + rbm.hidden.log_normalizer(inputs)));
        sum.log_z = log_sum_exp(&log_weights);
        sum.probabilities = log_weights.into_iter().map(|it| (it - sum.log_z).exp()).collect();
        Some(sum)
    }

    pub fn log_z(&self) -> f64 {
        self.log_z
    }

    /// The means of the visible and of the hidden units.
    pub fn means(&self) -> [Vec<f32>; 2] {
        let mut sums = self.layers.each_ref().map(|layer| vec![0.0; layer.units()]);
        let (mut states, mut means) = (self.probabilities.iter().enumerate(), Vec::new());
        self.for_each_state(|_, inputs| {
            let Some((state, &p)) = states.next().filter(|(_, p)| **p > NEGLIGIBLE) else { return };
            self.choices(state).for_each(|it| sums[0][it.unit] += p * f64::from(it.statistic));
            inputs.clone_into(&mut means);
            self.layers[1].to_means(&mut means);
            sums[1].iter_mut().zip(&means).for_each(|(sum, &mean)| *sum += p * f64::from(mean));
        });
        [0, 1].map(|side| {
            let mut means = Vec::from_iter(sums[side].iter().map(|&sum| sum as f32));
            self.layers[side].to_values(&mut means);
            means
        })
    }

    /// Independent draws among the states that were summed over.
    pub fn draws(&self, count: usize, stream: Stream) -> Batch {
        let add = |total: &mut f64, p| Some(*total + p).inspect(|sum| *total = *sum);
        let cumulative: Vec<f64> = self.probabilities.iter().scan(0.0, add).collect();
        let mut rows = Matrix::zeros(count, self.layers[0].units());
        for index in 0..count {
            let (row, level) = (rows.row_mut(index), f64::from(stream.uniform(index)));
            let state =
                cumulative.partition_point(|&total| total < level).min(cumulative.len() - 1);
            self.choices(state).for_each(|choice| row[choice.unit] = choice.statistic);
            self.layers[0].to_values(row);
        }
        Batch::Dense(rows)
    }

    fn choices(&self, state: usize) -> impl Iterator<Item = &Choice> {
        self.cells.iter().rev().scan(state, |rest, choices| {
            Some(&choices[std::mem::replace(rest, *rest / choices.len()) % choices.len()])
        })
    }

    /// Calls `visit(the visible layer's own log-weight, hidden inputs)` for each state, in order.
    fn for_each_state(&self, mut visit: impl FnMut(f64, &[f32])) {
        let mut inputs = self.layers[1].bias().repeat(self.cells.len() + 1);
        self.descend(&self.cells, 0.0, &mut inputs, &mut visit);
    }

    /// `inputs` starts with those of the choices so far, and has room for those of each next cell.
    fn descend(
        &self,
        cells: &[Vec<Choice>],
        own: f64,
        inputs: &mut [f32],
        visit: &mut impl FnMut(f64, &[f32]),
    ) {
        let Some((choices, later)) = cells.split_first() else { return visit(own, inputs) };
        let (so_far, deeper) = inputs.split_at_mut(self.weights.columns());
        for choice in choices {
            let row = self.weights.row(choice.unit);
            vector::scale_and_add(row, choice.statistic, so_far, &mut deeper[..row.len()]);
            self.descend(later, own + choice.log_weight, deeper, visit);
        }
    }
}

/// The statistics of a Gaussian unit to sum over, when the other layer's lie between 0 and 1.
fn grid(layer: &Layer, unit: usize, weights: &[f32]) -> impl Iterator<Item = Choice> {
    let reach = |part: fn(f32, f32) -> f32| weights.iter().map(|&w| part(w, 0.0)).sum::<f32>();
    let offsets =
        (reach(f32::min) - MARGIN).floor() as i64..=(reach(f32::max) + MARGIN).ceil() as i64;
    let (bias, log_sigma) = (layer.bias()[unit], f64::from(layer.sigma(unit)).ln());
    offsets.map(move |offset| Choice {
        unit,
        statistic: bias + offset as f32,
        log_weight: log_sigma - 0.5 * (offset as f64).powi(2),
    })
}
