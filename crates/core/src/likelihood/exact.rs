//! `log Z` and the model's expectations by enumerating a small layer, with the other summed in
//! closed form.

use harmonium_kernels::{Matrix, Pool, Row, vector};

use super::log_sum_exp;
use super::state_sum::{OVERHEAD, StateSum};
use crate::progress::in_stages;
use crate::units::{Kind, Layout};
use crate::{Interrupted, Progress, Rbm};

const MOST_UNITS: usize = 25;
/// The most inputs to go through: 2²⁵ states for a thousand units, some ten seconds on one core.
const MOST_INPUTS: u64 = 1 << 35;
/// The units whose states are tabulated once. A state then costs one addition of two rows, as in a
/// Gray code, but rounding errors do not pile up.
const TABULATED: usize = 8;
/// The most inputs for a sum over categorical states, which runs on one thread with no reports.
const MOST_CATEGORICAL_INPUTS: usize = 1 << 28;

/// Whether it is the hidden layer that is enumerated, of a machine with so many hidden units.
fn goes_by_hidden(visible: &Layout, hidden: usize) -> bool {
    hidden < visible.units() || !visible.is_all(Kind::Bernoulli)
}

/// About how many weights [`expectations`] visits, or costs as much as, unless it would take too long.
pub fn enumeration_cost(visible: &Layout, hidden: usize) -> Option<u64> {
    // A softplus costs about as much as a hundred weights, and a block's overhead that of 50 units.
    let width = visible.units() + 50 * (visible.spans().count() - 1);
    let (listed, summed) =
        if goes_by_hidden(visible, hidden) { (hidden, width) } else { (width, hidden) };
    (listed <= MOST_UNITS && (summed as u64) << listed <= MOST_INPUTS)
        .then(|| 100 * ((summed as u64 + 100) << listed))
}

/// The same for [`exact_log_z`], which can also go through the states of a few categorical groups.
pub fn exact_cost(visible: &Layout, hidden: usize) -> Option<u64> {
    categorical_cost(visible, hidden).or_else(|| enumeration_cost(visible, hidden))
}

/// The cost of a sum over categorical states, if that is the quickest way.
fn categorical_cost(visible: &Layout, hidden: usize) -> Option<u64> {
    let inputs =
        visible.cells().try_fold(hidden + OVERHEAD, |inputs, (kind, cell)| match kind {
            Kind::Bernoulli => inputs.checked_mul(2),
            Kind::Categorical => inputs.checked_mul(cell.len()),
            Kind::Gaussian | Kind::Counts => None,
        })?;
    let cost = (visible.has(Kind::Categorical) && inputs <= MOST_CATEGORICAL_INPUTS)
        .then_some(100 * inputs as u64)?;
    enumeration_cost(visible, hidden).is_none_or(|other| cost < other).then_some(cost)
}

/// The means of the statistics under a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectations {
    /// `⟨v hᵀ⟩`.
    pub pairs: Matrix,
    /// `⟨v⟩`.
    pub visible: Vec<f32>,
    /// `⟨h⟩`.
    pub hidden: Vec<f32>,
}

/// The binary visible states of a machine, in blocks that share their high bits.
struct Enumeration<'a> {
    rbm: &'a Rbm,
    weights: Matrix,
    low_units: usize,
    /// `b·v` and `Wᵀv` for each state of the low bits.
    table: Vec<(f64, Vec<f32>)>,
}

impl<'a> Enumeration<'a> {
    fn new(rbm: &'a Rbm) -> Self {
        let (weights, low_units) = (rbm.weights.to_matrix(), TABULATED.min(rbm.visible.units()));
        let mut all = Self { rbm, weights, low_units, table: Vec::new() };
        let zeros = vec![0.0; rbm.hidden.units()];
        all.table = (0..1 << low_units).map(|low| all.terms(&zeros, low)).collect();
        all
    }

    fn blocks(&self) -> usize {
        1 << (self.rbm.visible.units() - self.low_units)
    }

    /// `b·v` and `start + Wᵀv` for the state `v` with these bits.
    fn terms(&self, start: &[f32], state: u64) -> (f64, Vec<f32>) {
        let mut inputs: Vec<f64> = start.iter().copied().map(f64::from).collect();
        Row::Bits(&[state]).for_each_nonzero(|unit, _| {
            inputs
                .iter_mut()
                .zip(self.weights.row(unit))
                .for_each(|(sum, &w)| *sum += f64::from(w));
        });
        let linear = Row::Bits(&[state]).dot(self.rbm.visible.bias());
        (linear, inputs.into_iter().map(|sum| sum as f32).collect())
    }

    /// `−F(v)` for each state of a block. `inputs` gets a row of hidden inputs for each.
    fn block(&self, block: usize, inputs: &mut Vec<f32>) -> Vec<f64> {
        let (linear, high) = self.terms(self.rbm.hidden.bias(), (block << self.low_units) as u64);
        inputs.resize(self.table.len() * high.len(), 0.0);
        let of_state = |((low_linear, low), inputs): (&(f64, Vec<f32>), &mut [f32])| {
            vector::scale_and_add(low, 1.0, &high, inputs);
            linear + low_linear + self.rbm.hidden.log_normalizer(inputs)
        };
        self.table.iter().zip(inputs.chunks_mut(high.len())).map(of_state).collect()
    }

    /// A block's share of `Z` as a logarithm, and within the block the means of `(h, 1)` times each
    /// of the low bits and times 1.
    fn block_means(&self, block: usize, inputs: &mut Vec<f32>) -> (f64, Matrix) {
        let (log_weights, hidden) = (self.block(block, inputs), self.rbm.hidden.units());
        let log_total = log_sum_exp(&log_weights);
        let mut sums = Matrix::zeros(log_weights.len(), hidden + 1);
        for (state, means) in inputs.chunks_mut(hidden).enumerate() {
            let weight = (log_weights[state] - log_total).max(-60.0).exp() as f32;
            self.rbm.hidden.to_means(means);
            let row = sums.row_mut(state);
            row.iter_mut().zip(&*means).for_each(|(sum, mean)| *sum = weight * mean);
            row[hidden] = weight;
        }
        // Folding the upper half onto the lower sums out the highest bit that is left.
        let (mut means, mut rest) =
            (Matrix::zeros(self.low_units + 1, hidden + 1), sums.values_mut());
        for unit in (0..self.low_units).rev() {
            let (off, on) = rest.split_at_mut(rest.len() / 2);
            on.chunks(hidden + 1).for_each(|row| add(means.row_mut(unit), row));
            add(off, on);
            rest = off;
        }
        means.row_mut(self.low_units).copy_from_slice(rest);
        (log_total, means)
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// `log Z` of a machine that has an [`exact_cost`].
pub fn exact_log_z(rbm: &Rbm, pool: &mut Pool, progress: Progress<'_>) -> Result<f64, Interrupted> {
    let (visible, hidden) = (rbm.visible.layout(), rbm.hidden.units());
    let sum =
        categorical_cost(visible, hidden).and_then(|_| StateSum::new(rbm, MOST_CATEGORICAL_INPUTS));
    match sum {
        Some(sum) => Ok(sum.log_z()),
        None if goes_by_hidden(visible, hidden) => log_z_by_visible(&rbm.flipped(), pool, progress),
        None => log_z_by_visible(rbm, pool, progress),
    }
}

fn log_z_by_visible(
    rbm: &Rbm,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<f64, Interrupted> {
    let (all, scratch) = (Enumeration::new(rbm), &mut Vec::new());
    let mut totals = vec![0.0; all.blocks()];
    in_stages(
        all.blocks(),
        100 * all.table.len() * (rbm.hidden.units() + 100),
        progress,
        |stage| {
            pool.for_each_with(&mut totals[stage.clone()], scratch, |index, total, inputs| {
                *total = log_sum_exp(&all.block(stage.start + index, inputs));
            });
        },
    )?;
    Ok(log_sum_exp(&totals))
}

/// The model's term of the gradient, for a machine that has an [`enumeration_cost`].
pub fn expectations(rbm: &Rbm, pool: &mut Pool) -> Expectations {
    let (visible, hidden) = (rbm.visible.units(), rbm.hidden.units());
    if !goes_by_hidden(rbm.visible.layout(), hidden) {
        return expectations_by_visible(rbm, pool);
    }
    let flipped = expectations_by_visible(&rbm.flipped(), pool);
    let pairs = Matrix::from_fn(visible, hidden, |row, column| flipped.pairs.row(column)[row]);
    Expectations { pairs, visible: flipped.hidden, hidden: flipped.visible }
}

fn expectations_by_visible(rbm: &Rbm, pool: &mut Pool) -> Expectations {
    let (all, (visible, hidden)) = (Enumeration::new(rbm), rbm.shape());
    let mut blocks = vec![(0.0, Matrix::default()); all.blocks()];
    pool.for_each_with(&mut blocks, &mut Vec::new(), |block, out, inputs| {
        *out = all.block_means(block, inputs);
    });
    let log_z = log_sum_exp(&Vec::from_iter(blocks.iter().map(|block| block.0)));
    // The last unit of each layer is always on.
    let mut sums = vec![vec![0.0; hidden + 1]; visible + 1];
    for (block, (log_total, means)) in blocks.iter().enumerate() {
        let (share, high) = ((log_total - log_z).exp(), block | all.blocks());
        for (unit, sums) in sums.iter_mut().enumerate() {
            if unit < all.low_units || high >> (unit - all.low_units) & 1 == 1 {
                let means = means.row(unit.min(all.low_units));
                sums.iter_mut().zip(means).for_each(|(sum, &mean)| *sum += share * f64::from(mean));
            }
        }
    }
    Expectations {
        pairs: Matrix::from_fn(visible, hidden, |row, column| sums[row][column] as f32),
        visible: sums[..visible].iter().map(|row| row[hidden] as f32).collect(),
        hidden: sums[visible][..hidden].iter().map(|&sum| sum as f32).collect(),
    }
}
