//! Layers of units. A layer is a list of blocks, each of one kind of unit.
//!
//! What couples to the weights is a unit's *statistic*: its value, or for a Gaussian unit its value
//! over `σ`. Given its *inputs* (its bias plus what the other layer sends), a kind of unit has a
//! log-normaliser, and means and draws of that statistic. All else is written once on top of those.

mod bernoulli;
mod categorical;
mod fit;
mod gaussian;
mod layout;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use bernoulli::softplus;
pub use fit::Total;
pub use gaussian::LOG_SIGMAS;
use gaussian::Scales;
use harmonium_kernels::{Batch, Row, RowMut, Stream, vector};
pub use layout::{Block, Kind, Layout};

/// The units on one side of the weights, and their own parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    layout: Arc<Layout>,
    bias: Vec<f32>,
    scales: Option<Scales>,
}

impl Layer {
    /// A layer with `b` and `log σ` for each unit. The second is 0 if it is absent, and counts only
    /// for Gaussian units.
    pub fn new(
        layout: impl Into<Arc<Layout>>,
        stored_bias: Vec<f32>,
        log_sigma: Option<Vec<f32>>,
    ) -> Self {
        let layout: Arc<Layout> = layout.into();
        assert_eq!(layout.units(), stored_bias.len());
        if !layout.has(Kind::Gaussian) {
            return Self { layout, bias: stored_bias, scales: None };
        }
        let (mut bias, ones) = (stored_bias.clone(), vec![1.0; stored_bias.len()]);
        let mut scales = Scales {
            stored_bias,
            log_sigma: vec![0.0; bias.len()],
            sigma: ones.clone(),
            inverse_sigma: ones,
            log_constant: 0.0,
        };
        for unit in layout.units_of(Kind::Gaussian) {
            let log = log_sigma.as_ref().map_or(0.0, |logs| logs[unit]);
            let sigma = log.exp();
            (scales.log_sigma[unit], scales.sigma[unit]) = (log, sigma);
            scales.inverse_sigma[unit] = 1.0 / sigma;
            bias[unit] /= sigma;
            scales.log_constant += f64::from(log) - 0.5 * f64::from(bias[unit]).powi(2);
        }
        Self { layout, bias, scales: Some(scales) }
    }

    /// A layer of Bernoulli units.
    pub fn bernoulli(bias: Vec<f32>) -> Self {
        Self::new(Layout::of(Kind::Bernoulli, bias.len()), bias, None)
    }

    /// The same units, with another `b` and `log σ`.
    #[must_use]
    pub fn with_parameters(&self, stored_bias: Vec<f32>, log_sigma: Option<Vec<f32>>) -> Self {
        Self::new(Arc::clone(&self.layout), stored_bias, log_sigma)
    }

    /// Lets `change` move [`Self::bias`] and `log σ`, which is empty without Gaussian units.
    pub(crate) fn change(&mut self, change: impl FnOnce(&mut [f32], &mut [f32])) {
        let Some(Scales { mut log_sigma, .. }) = self.scales.take() else {
            return change(&mut self.bias, &mut []);
        };
        change(&mut self.bias, &mut log_sigma);
        // All is derived anew from what a file would hold, so that saving changes nothing.
        let mut stored_bias = std::mem::take(&mut self.bias);
        self.layout
            .units_of(Kind::Gaussian)
            .for_each(|unit| stored_bias[unit] *= log_sigma[unit].exp());
        *self = self.with_parameters(stored_bias, Some(log_sigma));
    }

    /// The number of units.
    pub fn units(&self) -> usize {
        self.bias.len()
    }

    /// The blocks.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Whether every state is zeros and ones.
    pub fn has_bit_states(&self) -> bool {
        self.scales.is_none() && !self.holds_counts()
    }

    /// Whether the units are counts of words.
    pub fn holds_counts(&self) -> bool {
        self.layout.has(Kind::Counts)
    }

    /// What the units' inputs start from: `b`, or `b/σ` for Gaussian units.
    pub fn bias(&self) -> &[f32] {
        &self.bias
    }

    /// `b`.
    pub fn stored_bias(&self) -> &[f32] {
        self.scales.as_ref().map_or(&self.bias, |scales| &scales.stored_bias)
    }

    /// `log σ`, if there are Gaussian units. It is 0 for the others.
    pub fn log_sigma(&self) -> Option<&[f32]> {
        self.scales.as_ref().map(|scales| &*scales.log_sigma)
    }

    /// One unit's `σ`.
    pub(crate) fn sigma(&self, unit: usize) -> f32 {
        self.scales.as_ref().map_or(1.0, |scales| scales.sigma[unit])
    }

    /// What `log Z` has beyond that of the statistics under the energy `s²/2 − bias·s`.
    pub(crate) fn log_constant(&self) -> f64 {
        self.scales.as_ref().map_or(0.0, |scales| scales.log_constant)
    }

    /// Replaces each unit's value by its statistic.
    pub(crate) fn to_statistics(&self, values: &mut [f32]) {
        self.scales.iter().for_each(|scales| vector::multiply(values, &scales.inverse_sigma));
    }

    /// The mean of each unit's statistic, from its sums over some rows.
    pub fn mean_statistics(&self, totals: &[Total]) -> Vec<f32> {
        let mut means = Total::means(&self.layout, totals);
        self.to_statistics(&mut means);
        means
    }

    /// Replaces each unit's statistic by its value.
    pub fn to_values(&self, statistics: &mut [f32]) {
        self.scales.iter().for_each(|scales| vector::multiply(statistics, &scales.sigma));
    }

    /// The statistics of rows of values.
    pub(crate) fn statistics<'a>(&self, values: &'a Batch) -> Cow<'a, Batch> {
        if self.scales.is_none() {
            return Cow::Borrowed(values);
        }
        let mut rows = values.to_matrix();
        rows.values_mut().chunks_mut(self.units()).for_each(|row| self.to_statistics(row));
        Cow::Owned(Batch::Dense(rows))
    }

    /// Minus the layer's own energy at these values: `b·v`, or `−(v − b)²/2σ²` for Gaussian units.
    pub fn log_weight(&self, values: Row<'_>) -> f64 {
        let Some(scales) = &self.scales else { return values.dot(&self.bias) };
        let mut dense = vec![0.0; self.units()];
        values.write_to(&mut dense);
        let of_unit = |kind, unit: usize| {
            let [value, bias, sigma] =
                [&dense, &scales.stored_bias, &scales.sigma].map(|it| f64::from(it[unit]));
            if kind == Kind::Gaussian {
                -0.5 * ((value - bias) / sigma).powi(2)
            } else {
                bias * value
            }
        };
        self.layout.spans().flat_map(|(kind, span)| span.map(move |unit| of_unit(kind, unit))).sum()
    }

    /// The log of the sum or integral, over all values of the layer, of its own weight times
    /// `exp((inputs − bias)·s)`.
    pub fn log_normalizer(&self, inputs: &[f32]) -> f64 {
        let of_block = |(kind, span)| match kind {
            Kind::Bernoulli => bernoulli::log_normalizer(&inputs[span]),
            Kind::Gaussian => gaussian::log_normalizer(&inputs[span]),
            Kind::Categorical | Kind::Counts => categorical::log_normalizer(&inputs[span]),
        };
        self.log_constant() + self.layout.spans().map(of_block).sum::<f64>()
    }

    /// Replaces each input by the mean of that unit's statistic.
    pub fn to_means(&self, inputs: &mut [f32]) {
        for (kind, span) in self.layout.spans() {
            match kind {
                Kind::Bernoulli => bernoulli::to_means(&mut inputs[span]),
                Kind::Gaussian => {}
                Kind::Categorical | Kind::Counts => categorical::to_means(&mut inputs[span]),
            }
        }
    }

    /// The entropy of the layer's values.
    pub fn entropy(&self, inputs: &[f32]) -> f64 {
        let of_block = |(kind, span)| match kind {
            Kind::Bernoulli => bernoulli::entropy(&inputs[span]),
            Kind::Gaussian => gaussian::entropy(&inputs[span]),
            Kind::Categorical | Kind::Counts => categorical::entropy(&inputs[span]),
        };
        let log_sigma = self.log_sigma().into_iter().flatten().copied().map(f64::from);
        self.layout.spans().map(of_block).chain(log_sigma).sum()
    }

    /// Draws the layer's statistics. The inputs are used up.
    pub fn draw(&self, inputs: &mut [f32], stream: Stream, mut state: RowMut<'_>) {
        if self.layout.has(Kind::Categorical) || self.holds_counts() {
            match &mut state {
                RowMut::Bits(words) => words.fill(0),
                RowMut::Dense(values) => values.fill(0.0),
            }
        }
        for run in &self.layout.runs {
            let (inputs, first) = (&mut inputs[run.span.clone()], run.span.start);
            match run.kind {
                Kind::Bernoulli => bernoulli::draw(inputs, first, stream, &mut state),
                Kind::Gaussian => gaussian::draw(inputs, first, stream, &mut state),
                Kind::Categorical | Kind::Counts => {
                    categorical::draw(inputs, &run.ends, first, stream, &mut state)
                }
            }
        }
    }
}
