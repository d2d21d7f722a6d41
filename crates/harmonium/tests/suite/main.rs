//! The public library, as a program would use it.

mod deep;
mod file;
mod jobs;
mod resuming;
mod tables;
mod training;
mod trust;

use harmonium::{Model, Table, TrainOptions};
use harmonium_kernels::Stream;

/// The patterns 1100 and 0011, in shares of two to one.
fn patterns() -> Table {
    Table::from_values(4, &[1.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0].repeat(50))
        .unwrap()
}

fn trained() -> Model {
    let data =
        patterns().with_column_names(["a", "b", "c", "d"]).unwrap().with_image_shape(2, 2).unwrap();
    Model::train(&data, &TrainOptions::new().hidden(3).updates(500)).unwrap()
}

/// Rows near random prototypes, which come in these numbers, with this share of the bits flipped.
fn clusters(counts: &[usize], columns: usize, noise: f32, seed: u64) -> Table {
    let uniform = |purpose: usize, at| Stream::new(seed).child(purpose as u64).uniform(at);
    let modes =
        counts.iter().enumerate().flat_map(|(mode, &count)| std::iter::repeat_n(mode, count));
    let row = |(row, mode)| {
        (0..columns)
            .map(move |at| f32::from((uniform(mode, at) < 0.5) != (uniform(100 + row, at) < noise)))
    };
    Table::from_values(columns, &Vec::from_iter(modes.enumerate().flat_map(row))).unwrap()
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
