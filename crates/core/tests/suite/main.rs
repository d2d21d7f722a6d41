//! The mathematics against brute force in `f64`, on machines small enough to enumerate.

mod brute;
mod counts;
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

const PRECISIONS: [Precision; 2] = [Precision::Auto, Precision::F32];

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
