//! Whether chains still remember where they were.

use harmonium_kernels::{Batch, vector};

/// How much more chains resemble their own earlier states than those of other chains.
#[derive(Clone, Debug)]
pub struct Recall {
    /// For each chain, the covariance of its two states, as a share of the units' total variance.
    pub chains: Vec<f64>,
    /// The standard error of their mean if the chains had been paired at random. It is not taken
    /// from their own spread, which would hide a few chains that are stuck in a small mode.
    pub chance: f64,
}

impl Recall {
    /// Compares the same chains at two times.
    pub fn between(before: &Batch, after: &Batch) -> Self {
        let count = before.rows();
        let pairs = || (0..count * count).map(|at| (at / count, at % count));
        let distances = square_distances(before, after);
        let (mut from, mut to) = (vec![0.0; count], vec![0.0; count]);
        for ((one, other), distance) in pairs().zip(&distances) {
            from[one] += distance / count as f64;
            to[other] += distance / count as f64;
        }
        // With both means taken off, a distance is minus twice the centered states' dot product.
        let typical = from.iter().sum::<f64>() / count as f64;
        let closeness = |(one, other): (usize, usize)| {
            (from[one] + to[other] - typical - distances[one * count + other]) / typical.max(1e-9)
        };
        let squares: f64 = pairs().map(|pair| closeness(pair).powi(2)).sum();
        Self {
            chains: (0..count).map(|chain| closeness((chain, chain))).collect(),
            chance: (squares / (count as f64).powi(3)).sqrt(),
        }
    }

    /// The share of the units' variance that persists.
    pub fn mean(&self) -> f64 {
        self.chains.iter().sum::<f64>() / self.chains.len() as f64
    }

    /// Whether that is more than this many standard errors above 0.
    pub fn exceeds(&self, errors: f64) -> bool {
        self.mean() > errors * self.chance
    }
}

/// From each row of `before` to each of `after`.
fn square_distances(before: &Batch, after: &Batch) -> Vec<f64> {
    let pairs = (0..before.rows()).flat_map(|one| (0..after.rows()).map(move |other| (one, other)));
    if let (Batch::Bits(before), Batch::Bits(after)) = (before, after) {
        let words = |(one, other)| before.row(one).iter().zip(after.row(other));
        return pairs
            .map(|pair| words(pair).map(|(a, b)| f64::from((a ^ b).count_ones())).sum())
            .collect();
    }
    let (before, after, mut gap) =
        (before.to_matrix(), after.to_matrix(), vec![0.0; after.columns()]);
    let distance = |(one, other)| {
        vector::scale_and_add(before.row(one), -1.0, after.row(other), &mut gap);
        vector::dot(&gap, &gap)
    };
    pairs.map(distance).collect()
}
