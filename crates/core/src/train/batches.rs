//! Minibatches, as a function of the plan and the update's number.

use harmonium_kernels::Stream;

use super::{Plan, Purpose};
use crate::likelihood::systematic_draws;

pub(super) struct Batches {
    size: usize,
    first_update: u64,
    /// The seed for shuffling, if there is any.
    seed: Option<u64>,
    /// The first update of the epoch that `order` belongs to.
    epoch: Option<u64>,
    order: Vec<usize>,
    weights: Option<Vec<f64>>,
}

impl Batches {
    pub fn new(rows: usize, weights: Option<Vec<f64>>, plan: &Plan) -> Self {
        Self {
            size: plan.batch_size,
            first_update: plan.updates.start,
            seed: plan.shuffle.then_some(plan.seed),
            epoch: None,
            order: (0..rows).collect(),
            weights,
        }
    }

    /// The rows of this update. Each epoch has every row once, so its last batch may be short.
    /// With weights, an epoch has as many rows, each about as often as its weight says.
    pub fn rows(&mut self, update: u64) -> &[usize] {
        let rows = self.order.len();
        let batch = (update - self.first_update) % rows.div_ceil(self.size) as u64;
        let epoch = update - batch;
        if let Some(seed) = self.seed
            && self.epoch.replace(epoch) != Some(epoch)
        {
            self.order = Purpose::Shuffling.stream(seed, epoch).permutation(rows);
            if let Some(weights) = &self.weights {
                let drawn = systematic_draws(weights, Purpose::Weighing.stream(seed, epoch));
                self.order.iter_mut().for_each(|row| *row = drawn[*row]);
            }
        }
        let start = batch as usize * self.size;
        let batch = &mut self.order[start..rows.min(start + self.size)];
        // In this order a row has the same place, and so the same draws, on any number of ranks.
        batch.sort_unstable();
        batch
    }

    /// Rows drawn with replacement, in ascending order.
    pub fn any_rows(&self, count: usize, stream: Stream) -> Vec<usize> {
        let mut rows =
            Vec::from_iter((0..count).map(|index| stream.below(index, self.order.len())));
        rows.sort_unstable();
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_has_every_row_once_in_a_new_order() {
        let order = vec![0; 13];
        let mut batches =
            Batches { size: 5, first_update: 7, seed: Some(1), epoch: None, order, weights: None };
        let mut epoch = |first: u64| -> Vec<usize> {
            (first..first + 3).flat_map(|update| batches.rows(update).to_vec()).collect()
        };
        let (first, second) = (epoch(7), epoch(10));
        assert_ne!(first, second);
        assert_eq!(epoch(7), first);
        for mut rows in [first, second] {
            rows.sort_unstable();
            assert_eq!(rows, Vec::from_iter(0..13));
        }
    }
}
