//! One rank's rows, and what all ranks know of the whole.

use std::sync::Arc;

use harmonium_kernels::Dataset;

use super::Team;
use crate::Independent;
use crate::units::{Layer, Layout, Total};

/// A part of the training rows. The whole is the ranks' parts, end to end.
#[derive(Debug)]
pub struct Share {
    /// The ranks.
    pub team: Arc<Team>,
    /// This rank's rows, of which there is at least one.
    pub rows: Arc<Dataset>,
    /// Where each rank's rows end in the whole.
    pub(super) ends: Vec<usize>,
    /// The weights of all rows, if any has one.
    pub(crate) weights: Option<Vec<f64>>,
    pub(super) totals: Vec<Total>,
}

impl Share {
    /// Tells the other ranks of these rows, and hears of theirs.
    pub fn new(team: &Arc<Team>, rows: Arc<Dataset>) -> Self {
        let totals = Total::of_units(&rows).into_iter().map(|it| [it.rows, it.sum, it.squares]);
        let all = team.gather(&(rows.rows(), rows.weights.clone(), Vec::from_iter(totals)));
        let weight = |count: usize, weights: &Option<Vec<f64>>| {
            weights.as_ref().map_or(count as f64, |it| it.iter().sum())
        };
        let count: usize = all.iter().map(|it| it.0).sum();
        let mean_weight = all.iter().map(|it| weight(it.0, &it.1)).sum::<f64>() / count as f64;
        let (mut ends, mut totals) = (Vec::new(), vec![Total::default(); rows.units()]);
        for (count, weights, parts) in &all {
            ends.push(ends.last().unwrap_or(&0) + count);
            // Each part was scaled to a mean weight of 1 by itself.
            let scale = weight(*count, weights) / (*count as f64 * mean_weight);
            for (total, [rows, sum, squares]) in totals.iter_mut().zip(parts) {
                total.rows += scale * rows;
                total.sum += scale * sum;
                total.squares += scale * squares;
            }
        }
        let weights = all.iter().any(|it| it.1.is_some()).then(|| {
            all.into_iter().flat_map(|it| it.1.unwrap_or_else(|| vec![1.0; it.0])).collect()
        });
        Self { team: Arc::clone(team), rows, ends, weights, totals }
    }

    /// The number of rows on all ranks.
    pub fn all_rows(&self) -> usize {
        self.ends[self.ends.len() - 1]
    }

    /// Independent units, fitted to the rows of all ranks.
    pub fn baseline(&self, layout: &Arc<Layout>) -> Independent {
        Independent(Layer::fitted(layout, &self.totals))
    }
}
