//! The options of a prediction whose target the model knows.

/// What [`Network::predict`](crate::Network::predict) and
/// [`Recommender::predict`](crate::Recommender::predict) give beside the best guess.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PredictOptions {
    pub(crate) probabilities: bool,
}

impl PredictOptions {
    /// The defaults: the best guess alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column `NAME=LABEL` with the probability of each class, or of each level of rating.
    pub fn probabilities(mut self, probabilities: bool) -> Self {
        self.probabilities = probabilities;
        self
    }
}
