//! Each kernel against a scalar twin, at sizes that do not fill vectors, words, bands or tiles.

mod ascent;
mod batch;
mod dense;
mod draws;
mod moments;
mod pool;
mod products;
mod random;
mod vector;
mod weights;

use harmonium_kernels::{Batch, BitMatrix, Matrix, Row, Stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn awkward_size() -> impl Strategy<Value = usize> {
    let edges = vec![1, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 96, 127, 128, 129, 257];
    prop_oneof![proptest::sample::select(edges), 1..300usize]
}

fn normal_matrix(rows: usize, columns: usize, spread: f32, stream: Stream) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| spread * stream.normal(row * columns + column))
}

fn random_bits(rows: usize, columns: usize, density: f32, stream: Stream) -> BitMatrix {
    BitMatrix::from_fn(rows, columns, |row, column| {
        stream.uniform(row * columns + column) < density
    })
}

/// Rows from empty to full, so that one matrix takes every way through a product.
fn mixed_rows(rows: usize, columns: usize, stream: Stream) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| {
        let stream = stream.child(row as u64);
        let is_on = stream.uniform(2 * column) < (row % 5) as f32 / 4.0;
        f32::from(is_on) * if row % 3 == 0 { 1.0 } else { stream.uniform(2 * column + 1) }
    })
}

fn sparse(matrix: &Matrix) -> Batch {
    let mut batch = Batch::default();
    batch.reset_sparse(matrix.columns());
    (0..matrix.rows()).for_each(|row| batch.push_sparse(Row::Dense(matrix.row(row))));
    batch
}

/// The stream's number at `position`, after so many multiplications by the lattice's factor.
fn lattice_point(stream: Stream, position: usize, turns: u32) -> f64 {
    f64::from(stream.bits(position).wrapping_mul(0x93d7_65dd_u32.wrapping_pow(turns)))
        / 2f64.powi(32)
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
