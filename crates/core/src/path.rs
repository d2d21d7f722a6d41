//! The models between independent units and an RBM, along which chains are annealed or tempered.

use harmonium_kernels::BitMatrix;

use crate::units::Layer;
use crate::{Independent, Rbm};

/// A line through parameter space, straight between its nodes.
///
/// Place 0 is `base` with hidden biases of 0, place `n` is anchor `n`, and the end is the engine's
/// own RBM. Without anchors, a place is an inverse temperature. With models from along training as
/// anchors, modes part gradually on the way, as they did in training (Béreux et al. 2024).
///
/// The models on it are distributions of the statistics, so their `σ` plays no part. The base alone
/// is wider than 1, in the statistics of the node after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// The start.
    pub base: Independent,
    /// The nodes between the start and the end.
    pub anchors: Vec<Rbm>,
    /// Hidden states in the modes, if chains are to jump between those.
    pub landmarks: BitMatrix,
}

impl Path {
    /// The most anchors that an engine takes.
    pub const MOST_ANCHORS: usize = 32;
    /// The most landmarks that are worth their cost.
    pub const MOST_LANDMARKS: usize = 256;

    /// The path of temperatures.
    pub fn straight(base: Independent) -> Self {
        Self { base, anchors: Vec::new(), landmarks: BitMatrix::default() }
    }

    /// The place of the engine's RBM.
    pub fn end(&self) -> f64 {
        (self.anchors.len() + 1) as f64
    }

    /// `log Z` of `rbm`, less all that annealing gains on the way to it.
    pub fn first_log_z(&self, rbm: &Rbm) -> f64 {
        let (base, first) = (&self.base.0, &self.anchors.first().unwrap_or(rbm).visible);
        let log_sigmas = |layer: &Layer| {
            layer.log_sigma().into_iter().flatten().copied().map(f64::from).sum::<f64>()
        };
        let of_statistics =
            self.base.log_z() - base.log_constant() + log_sigmas(base) - log_sigmas(first);
        of_statistics
            + rbm.visible.log_constant()
            + rbm.hidden.log_normalizer(&vec![0.0; rbm.hidden.units()])
    }

    /// The `steps + 1` places of a run from start to end.
    pub fn places(&self, steps: usize) -> Vec<f64> {
        let place = |share: f64| match self.anchors.len() {
            // Chains mix more slowly as the temperature falls, so the steps get shorter there.
            0 => 1.0 - (1.0 - share).powi(2),
            _ => share * self.end(),
        };
        (0..=steps).map(|step| place(step as f64 / steps as f64)).collect()
    }

    /// About how many plain sweeps a step on this path costs.
    pub fn step_cost(&self) -> usize {
        1 + usize::from(!self.anchors.is_empty()) + usize::from(self.landmarks.rows() > 0)
    }
}
