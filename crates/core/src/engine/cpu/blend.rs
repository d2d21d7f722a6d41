//! The parameters that chains run under: the engine's own, or those at a place on its path.

use std::borrow::Cow;

use harmonium_kernels::{BitMatrix, Pool, RowMut, Stream, Weights, vector};

use crate::Rbm;
use crate::engine::Precision;
use crate::units::Layer;

/// One RBM, in the form that sampling reads.
#[derive(Debug)]
pub(super) struct Net {
    pub visible: Layer,
    pub hidden: Layer,
    pub weights: Weights,
}

impl Net {
    pub fn new(rbm: Rbm, precision: Precision, pool: &mut Pool) -> Self {
        // Real values go up through the `f32` weights, and both ways must use the same ones.
        // Counts do too, but they are annealed elsewhere, and only that must be exact.
        let allow_fixed = precision == Precision::Auto
            && rbm.visible.log_sigma().or(rbm.hidden.log_sigma()).is_none();
        let weights = Weights::new(rbm.weights, allow_fixed, pool);
        Self { visible: rbm.visible, hidden: rbm.hidden, weights }
    }
}

/// The engine's RBM, and the path that leads to it.
#[derive(Debug)]
pub(super) struct Nets {
    pub own: Net,
    pub base: Layer,
    pub anchors: Vec<Net>,
    pub landmarks: BitMatrix,
}

/// The parameters at one place. The weights are never formed: their products are mixed instead.
#[derive(Clone, Debug, Default)]
pub(super) struct Blend {
    /// Up to two nets, as numbered by [`Nets::get`], with their shares.
    pub terms: Vec<(usize, f32)>,
    pub visible_bias: Vec<f32>,
    pub hidden_bias: Vec<f32>,
    /// The standard deviation of each visible statistic given its input; empty if all are 1.
    pub spreads: Vec<f32>,
}

impl Blend {
    /// Draws visible statistics. A wider one is its spread times one that has its input so scaled.
    pub fn draw_visible(
        &self,
        layer: &Layer,
        inputs: &mut [f32],
        stream: Stream,
        mut state: RowMut<'_>,
    ) {
        match &mut state {
            RowMut::Dense(values) if !self.spreads.is_empty() => {
                vector::multiply(inputs, &self.spreads);
                layer.draw(inputs, stream, RowMut::Dense(values));
                vector::multiply(values, &self.spreads);
            }
            _ => layer.draw(inputs, stream, state),
        }
    }

    /// How much more than a Gaussian unit of spread 1 a unit's square counts in `−F`.
    pub fn curvature(&self, unit: usize) -> f32 {
        self.spreads.get(unit).map_or(0.0, |spread| 0.5 - 0.5 / (spread * spread))
    }
}

impl Nets {
    /// The number of the engine's own net.
    pub const OWN: usize = 0;

    /// The own net, or the anchor at this place.
    pub fn get(&self, number: usize) -> &Net {
        number.checked_sub(1).map_or(&self.own, |anchor| &self.anchors[anchor])
    }

    pub fn end(&self) -> Blend {
        Blend {
            terms: vec![(Self::OWN, 1.0)],
            visible_bias: self.own.visible.bias().to_vec(),
            hidden_bias: self.own.hidden.bias().to_vec(),
            spreads: Vec::new(),
        }
    }

    pub fn at(&self, place: f64) -> Blend {
        let below = (place as usize).min(self.anchors.len());
        let above = if below == self.anchors.len() { Self::OWN } else { below + 1 };
        let share = (place - below as f64) as f32;
        let zeros = vec![0.0; self.base.units().max(self.own.hidden.units())];
        let (mut base_bias, mut spreads) = (Cow::Borrowed(self.base.bias()), Vec::new());
        if below == 0 && !self.base.has_bit_states() {
            for (unit, bias) in base_bias.to_mut().iter_mut().enumerate() {
                let ratio = self.get(above).visible.sigma(unit) / self.base.sigma(unit);
                *bias *= ratio;
                // The weights add variance by the square of their share, so this keeps the total.
                spreads
                    .push((ratio * ratio + share * share * (1.0 - ratio * ratio)).sqrt().recip());
            }
        }
        let (visible, hidden) = match below {
            0 => (&*base_bias, &zeros[..self.own.hidden.units()]),
            _ => (self.get(below).visible.bias(), self.get(below).hidden.bias()),
        };
        let mix = |from: &[f32], to: &Layer| {
            let (mut rest, mut mixed) = (from.to_vec(), from.to_vec());
            vector::scale_and_add(from, 1.0 - share, &zeros[..from.len()], &mut rest);
            vector::scale_and_add(to.bias(), share, &rest, &mut mixed);
            mixed
        };
        let terms = [(below > 0).then_some((below, 1.0 - share)), Some((above, share))];
        Blend {
            terms: terms.into_iter().flatten().filter(|&(_, share)| share != 0.0).collect(),
            visible_bias: mix(visible, &self.get(above).visible),
            hidden_bias: mix(hidden, &self.get(above).hidden),
            spreads,
        }
    }
}
