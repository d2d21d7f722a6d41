//! Systematic resampling: each item is kept about as many times as its weight says.

use harmonium_kernels::{BitMatrix, Stream};

use super::log_sum_exp;

/// As many places as there are weights, ascending.
pub(crate) fn systematic_draws(weights: &[f64], stream: Stream) -> Vec<usize> {
    let (count, total) = (weights.len(), weights.iter().sum::<f64>());
    let (mut kept, mut reached) = (Vec::with_capacity(count), -f64::from(stream.uniform(0)));
    for (place, weight) in weights.iter().enumerate() {
        reached += count as f64 * weight / total;
        while kept.len() < count && (reached > kept.len() as f64 || place + 1 == count) {
            kept.push(place);
        }
    }
    kept
}

/// As many states, with equal weights.
pub(crate) fn resample(states: &BitMatrix, log_weights: &[f64], stream: Stream) -> BitMatrix {
    let log_total = log_sum_exp(log_weights);
    let weights = Vec::from_iter(log_weights.iter().map(|it| (it - log_total).exp()));
    states.select(&systematic_draws(&weights, stream))
}
