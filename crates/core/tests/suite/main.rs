//! The mathematics against brute force in `f64`, on machines small enough to enumerate.

mod brute;
mod counts;
mod deep;
mod formulas;
mod gaps;
mod gradient;
mod likelihood;
mod mixed;
mod mixed_brute;
mod ratings;
mod sampling;
mod theory;
mod training;
mod units;

use harmonium_core::engine::Precision;
use harmonium_core::train::{Method, Optimizer, Plan, Schedule};

const PRECISIONS: [Precision; 2] = [Precision::Auto, Precision::F32];

/// One plain step at a rate of 1, which moves the parameters by the gradient.
fn one_step(rows: usize) -> Plan {
    Plan {
        method: Method::Cd,
        gibbs_steps: 1,
        chains: rows,
        batch_size: rows,
        shuffle: true,
        updates: 0..1,
        optimizer: Optimizer::Sgd,
        momentum: 0.0,
        learning_rate: 1.0,
        schedule: Schedule::Constant,
        centering: false,
        learns_sigma: false,
        l1: 0.0,
        l2: 0.0,
        sparsity: None,
        seed: 1,
    }
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
