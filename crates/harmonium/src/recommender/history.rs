//! The training ratings, and the two baselines that follow from them.

use std::sync::Arc;

use harmonium_kernels::{Batch, Row};

/// The ratings' worth of pull toward 0 on a user's bias and on an item's.
const SHRINKAGE: [f64; 2] = [15.0, 10.0];
const ROUNDS: usize = 10;
/// A scale with more values is rounded to this many.
const MOST_LEVELS: usize = 21;

/// Who rated what, and how.
#[derive(Clone, Debug)]
pub(crate) struct History {
    /// The ratings that there are, ascending. Implicit feedback has one.
    pub levels: Vec<f32>,
    /// Users × items, and items × users: the number of each rating's level, counted from 1.
    pub entries: [Arc<Batch>; 2],
    pub mean: f64,
    /// Those of users and of items, in the model `mean + user's + item's`.
    pub biases: [Vec<f64>; 2],
    /// The items, from the most rated down.
    pub popular: Vec<usize>,
    /// The share of each level.
    pub shares: Vec<f64>,
}

impl History {
    pub fn new(levels: Vec<f32>, by_user: Batch) -> Self {
        let by_item = by_user.transposed();
        let mut popular = Vec::from_iter(0..by_item.rows());
        popular.sort_by_cached_key(|&item| std::cmp::Reverse(by_item.row(item).nonzeros()));
        let (numbers, mut shares) = (by_user.stored_values(), vec![0.0; levels.len()]);
        numbers
            .iter()
            .for_each(|&number| shares[number as usize - 1] += 1.0 / numbers.len() as f64);
        let mean = shares.iter().zip(&levels).map(|(share, &level)| share * f64::from(level)).sum();
        let entries = [by_user, by_item].map(Arc::new);
        let mut biases = entries.each_ref().map(|rows| vec![0.0; rows.rows()]);
        for side in [1, 0].repeat(ROUNDS) {
            let bias = |row: Row<'_>| {
                let (mut sum, mut count) = (0.0, SHRINKAGE[side]);
                row.for_each_nonzero(|other, number| {
                    (sum, count) = (
                        sum + f64::from(levels[number as usize - 1])
                            - mean
                            - biases[1 - side][other],
                        count + 1.0,
                    );
                });
                sum / count
            };
            biases[side] = entries[side].iter().map(bias).collect();
        }
        Self { levels, entries, mean, biases, popular, shares }
    }

    pub fn is_implicit(&self) -> bool {
        self.levels.len() == 1
    }

    pub fn count(&self) -> usize {
        self.entries[0].stored_values().len()
    }

    /// The levels as a machine sees them: with a mean of 0 and a spread of 1.
    pub fn standard_levels(&self) -> Vec<f32> {
        let centered = self.levels.iter().map(|&level| f64::from(level) - self.mean);
        let variance: f64 =
            centered.clone().zip(&self.shares).map(|(it, share)| share * it * it).sum();
        centered
            .map(|it| (it / if variance > 0.0 { variance.sqrt() } else { 1.0 }) as f32)
            .collect()
    }

    /// What the biases alone predict for a user and an item, as far as they are known.
    pub fn usual_rating(&self, pair: [Option<usize>; 2]) -> f64 {
        let biases = pair.iter().zip(&self.biases).filter_map(|(id, biases)| Some(biases[(*id)?]));
        (self.mean + biases.sum::<f64>())
            .clamp(self.levels[0].into(), self.levels[self.levels.len() - 1].into())
    }

    /// The levels' shares, tilted as little as can be to have this mean.
    pub fn tilted_shares(&self, mean: f64) -> Vec<f32> {
        let values = self.standard_levels();
        let tilted = |slope: f64| {
            let weights = self
                .shares
                .iter()
                .zip(&values)
                .map(|(share, &it)| (share + 1e-12) * (slope * f64::from(it)).min(600.0).exp());
            let total: f64 = weights.clone().sum();
            Vec::from_iter(weights.map(|weight| (weight / total) as f32))
        };
        let halve = |(low, high): (f64, f64), _| match 0.5 * (low + high) {
            middle if self.expected(&tilted(middle)) < mean => (middle, high),
            middle => (low, middle),
        };
        tilted((0..30).fold((-30.0, 30.0), halve).0)
    }

    /// The mean rating, given each level's probability.
    pub fn expected(&self, probabilities: &[f32]) -> f64 {
        probabilities
            .iter()
            .zip(&self.levels)
            .map(|(&share, &level)| f64::from(share) * f64::from(level))
            .sum()
    }
}

/// The distinct ratings or, of many, evenly spaced quantiles.
pub(crate) fn levels_of(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut sorted = Vec::from_iter(values.map(|value| value + 0.0));
    sorted.sort_unstable_by(f32::total_cmp);
    let mut levels = Vec::from_iter(sorted.chunk_by(f32::eq).map(|run| run[0]));
    if levels.len() > MOST_LEVELS {
        levels = (0..MOST_LEVELS)
            .map(|at| sorted[at * (sorted.len() - 1) / (MOST_LEVELS - 1)])
            .collect();
        levels.dedup();
    }
    if levels.is_empty() { vec![1.0] } else { levels }
}

/// The number, from 1, of the level that is nearest to a rating.
pub(crate) fn level_number(levels: &[f32], value: f32) -> f32 {
    (1 + levels.windows(2).take_while(|pair| value - pair[0] > pair[1] - value).count()) as f32
}
