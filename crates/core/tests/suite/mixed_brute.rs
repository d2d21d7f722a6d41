//! A machine with every kind of visible unit that knows its energy, and gets all else by summing
//! over states and by quadrature.

use std::sync::Arc;

use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::likelihood::{Term, cell_terms};
use harmonium_core::units::{Block, Kind, Layer, Layout};
use harmonium_core::{Independent, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Matrix, Pool, Stream, Tiled};

const STEP: f64 = 0.25;
const REACH: i32 = 40;
pub const GAP: f64 = f64::NAN;

/// Two real cells, a binary one, and groups of three and of two.
pub const BLOCKS: [(Kind, usize); 4] =
    [(Kind::Gaussian, 2), (Kind::Bernoulli, 1), (Kind::Categorical, 3), (Kind::Categorical, 2)];

pub fn layout(blocks: &[(Kind, usize)]) -> Layout {
    blocks.iter().map(|&(kind, units)| Block { kind, units }).collect()
}

#[derive(Clone)]
pub struct Mixed {
    pub layout: Arc<Layout>,
    pub hidden: usize,
    /// `W` row by row, then `b/σ`, `c` and `log σ`: what training steps.
    pub parameters: Vec<f64>,
    /// Row `i` is what 1 in real cell `i` adds to the two Gaussian units.
    pub mixing: Option<[[f64; 2]; 2]>,
}

impl Mixed {
    pub fn random(blocks: &[(Kind, usize)], hidden: usize, spread: f32, seed: u64) -> Self {
        let (layout, stream) = (Arc::new(layout(blocks)), Stream::new(seed));
        let count = layout.units() * (hidden + 1) + hidden;
        let mut parameters =
            Vec::from_iter((0..count).map(|at| f64::from(spread * stream.normal(at))));
        let is_real = |unit| layout.units_of(Kind::Gaussian).any(|it| it == unit);
        parameters.extend(
            (0..layout.units())
                .map(|unit| if is_real(unit) { -0.3 - 0.4 * (unit % 2) as f64 } else { 0.0 }),
        );
        Self { layout, hidden, parameters, mixing: None }
    }

    pub fn of(rbm: &Rbm) -> Self {
        let (layer, zeros) = (rbm.visible(), vec![0.0; rbm.shape().0]);
        let parts = [
            rbm.weights().to_matrix().values(),
            layer.bias(),
            rbm.hidden().bias(),
            layer.log_sigma().unwrap_or(&zeros),
        ]
        .concat();
        Self {
            layout: layer.layout().clone(),
            hidden: rbm.shape().1,
            parameters: parts.into_iter().map(f64::from).collect(),
            mixing: None,
        }
    }

    fn parts(&self) -> [&[f64]; 4] {
        let (weights, rest) = self.parameters.split_at(self.layout.units() * self.hidden);
        let (bias, rest) = rest.split_at(self.layout.units());
        [weights, bias, &rest[..self.hidden], &rest[self.hidden..]]
    }

    pub fn rbm(&self) -> Rbm {
        let [weights, bias, hidden, log_sigma] =
            self.parts().map(|it| Vec::from_iter(it.iter().map(|&x| x as f32)));
        let stored = bias.iter().zip(&log_sigma).map(|(bias, log)| bias * log.exp()).collect();
        let weights = Tiled::from_matrix(&Matrix::new(bias.len(), self.hidden, weights));
        Rbm::new(
            Layer::new(self.layout.clone(), stored, Some(log_sigma)),
            Layer::bernoulli(hidden),
            weights,
        )
    }

    /// A start for annealing that is unlike the machine.
    pub fn base(&self) -> Independent {
        let units = self.layout.units();
        Independent(Layer::new(self.layout.clone(), vec![0.2; units], Some(vec![0.3; units])))
    }

    /// The units' values for a row of cells.
    pub fn mixed(&self, row: &[f64]) -> Vec<f64> {
        let mut units = row.to_vec();
        if let Some(mixing) = self.mixing {
            (0..2)
                .for_each(|unit| units[unit] = row[0] * mixing[0][unit] + row[1] * mixing[1][unit]);
        }
        units
    }

    /// `−F` of the units' values, and the hidden means.
    pub fn weigh(&self, v: &[f64]) -> (f64, Vec<f64>) {
        let [weights, bias, hidden, log_sigma] = self.parts();
        let (mut own, mut inputs) = (0.0, hidden.to_vec());
        for (kind, span) in self.layout.spans() {
            for unit in span {
                let sigma = log_sigma[unit].exp();
                own += match kind {
                    Kind::Gaussian => {
                        -(v[unit] - bias[unit] * sigma).powi(2) / (2.0 * sigma * sigma)
                    }
                    _ => bias[unit] * v[unit],
                };
                inputs
                    .iter_mut()
                    .zip(&weights[unit * self.hidden..])
                    .for_each(|(x, w)| *x += v[unit] / sigma * w);
            }
        }
        (
            own + inputs.iter().map(|x| x.exp().ln_1p()).sum::<f64>(),
            inputs.iter().map(|x| 1.0 / (1.0 + (-x).exp())).collect(),
        )
    }

    /// The log of the sum over a row's gaps, and the means of the visible and of the hidden units.
    pub fn sum(&self, row: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
        let (mut rows, mut volume) = (vec![row.to_vec()], 1.0);
        for (kind, cell) in self.layout.cells().filter(|(_, cell)| row[cell.start].is_nan()) {
            let values: Vec<Vec<f64>> = match kind {
                Kind::Counts => unreachable!("documents have their own tests"),
                Kind::Bernoulli => vec![vec![0.0], vec![1.0]],
                Kind::Gaussian => (-REACH..=REACH).map(|at| vec![f64::from(at) * STEP]).collect(),
                Kind::Categorical => cell
                    .clone()
                    .map(|on| cell.clone().map(|it| f64::from(it == on)).collect())
                    .collect(),
            };
            volume *= if kind == Kind::Gaussian { STEP } else { 1.0 };
            let with = |row: &Vec<f64>, value: &Vec<f64>| {
                [&row[..cell.start], value, &row[cell.end..]].concat()
            };
            rows =
                rows.iter().flat_map(|row| values.iter().map(|value| with(row, value))).collect();
        }
        let (mut total, mut visible, mut hidden) =
            (0.0, vec![0.0; row.len()], vec![0.0; self.hidden]);
        for units in rows.iter().map(|row| self.mixed(row)) {
            let (log_weight, means) = self.weigh(&units);
            total += log_weight.exp();
            visible
                .iter_mut()
                .zip(units)
                .chain(hidden.iter_mut().zip(means))
                .for_each(|(sum, x)| *sum += log_weight.exp() * x);
        }
        visible.iter_mut().chain(&mut hidden).for_each(|sum| *sum /= total);
        ((total * volume).ln(), visible, hidden)
    }

    pub fn everything(&self) -> (f64, Vec<f64>, Vec<f64>) {
        Self { mixing: None, ..self.clone() }.sum(&vec![GAP; self.layout.units()])
    }

    /// Central differences of the mean log-likelihood of these rows.
    pub fn gradient(&self, rows: &[Vec<f64>]) -> Vec<f64> {
        let moved = |at: usize, by: f64| {
            let mut moved = self.clone();
            moved.parameters[at] += by;
            rows.iter().map(|row| moved.sum(row).0).sum::<f64>() / rows.len() as f64
                - moved.everything().0
        };
        let first_sigma = self.parameters.len() - self.layout.units();
        let is_used = |at: usize| {
            at < first_sigma
                || self.layout.units_of(Kind::Gaussian).any(|it| first_sigma + it == at)
        };
        (0..self.parameters.len())
            .map(|at| if is_used(at) { (moved(at, 1e-5) - moved(at, -1e-5)) / 2e-5 } else { 0.0 })
            .collect()
    }

    pub fn dataset(&self, rows: &[Vec<f64>]) -> Dataset {
        let zeroed = |row: &Vec<f64>| {
            self.mixed(&Vec::from_iter(row.iter().map(|x| if x.is_nan() { 0.0 } else { *x })))
        };
        let (values, units) =
            (rows.iter().flat_map(zeroed).map(|x| x as f32).collect(), self.layout.units());
        Dataset {
            unknown: Some(BitMatrix::from_fn(rows.len(), units, |row, unit| {
                rows[row][unit].is_nan()
            })),
            mixing: self
                .mixing
                .map(|it| Arc::new(Matrix::from_fn(2, 2, |cell, unit| it[cell][unit] as f32))),
            ..Batch::Dense(Matrix::new(rows.len(), units, values)).into()
        }
        .select(&Vec::from_iter(0..rows.len()))
    }
}

/// The machine as it is, and with its real cells mixed.
pub fn machines(hidden: usize, spread: f32) -> [Mixed; 2] {
    let plain = Mixed::random(&BLOCKS, hidden, spread, 1);
    [plain.clone(), Mixed { mixing: Some([[1.2, -0.5], [0.3, 0.9]]), ..plain }]
}

/// A complete row, and rows with gaps of each kind.
pub fn rows() -> Vec<Vec<f64>> {
    vec![
        vec![0.3, -1.1, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0],
        vec![GAP, 0.7, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        vec![-0.4, 0.2, 1.0, GAP, GAP, GAP, 0.0, 1.0],
        vec![1.5, GAP, GAP, 0.0, 0.0, 1.0, GAP, GAP],
        vec![GAP, GAP, GAP, GAP, GAP, GAP, 1.0, 0.0],
    ]
}

pub fn terms_of(rbm: &Rbm, data: &Dataset) -> Vec<Vec<Option<Term>>> {
    let (base, pool) = (Independent(rbm.visible().clone()), &mut Pool::new(2));
    let inference = Inference::new(rbm, &base, Effort::Full);
    cell_terms(&inference, data, Stream::new(0), pool, &mut |_| Ok(()), |_, terms| terms.to_vec())
        .unwrap()
}
