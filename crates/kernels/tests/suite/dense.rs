//! The kernels of backpropagation, against scalar twins.

use harmonium_kernels::dense::{Left, Multiplier, transpose};
use harmonium_kernels::{Matrix, Stream, vector};
use proptest::prelude::*;

use crate::{assert_near, awkward_size, config, normal_matrix};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn products_of_rows_and_of_columns_match_their_twin(rows in 2..40usize, depth in awkward_size(), panels in 1..4usize, seed: u64) {
        let (left, right) = (normal_matrix(rows, depth, 1.0, Stream::new(seed)), normal_matrix(depth, 16 * panels, 1.0, Stream::new(!seed)));
        let (mut turned, mut multiplier) = (Matrix::zeros(depth, rows), Multiplier::default());
        transpose(&left, rows, 0..depth, turned.values_mut(), rows);
        for factor in [Left::Rows(&left, 1..rows), Left::Columns(&turned, 1..rows)] {
            let mut found = vec![f32::NAN; (rows - 1) * 16 * panels];
            multiplier.multiply(&factor, &right, &mut found);
            for (at, found) in found.into_iter().enumerate() {
                let term = |inner: usize| f64::from(left.row(1 + at / right.columns())[inner]) * f64::from(right.row(inner)[at % right.columns()]);
                assert_near(found, (0..depth).map(term).sum::<f64>(), 2e-4);
            }
        }
    }

    #[test]
    fn dropout_follows_its_uniform_numbers(len in awkward_size(), seed: u64) {
        let mut factors = vec![f32::NAN; len];
        vector::draw_dropout(0.75, Stream::new(seed), &mut factors);
        assert_eq!(factors, Vec::from_iter((0..len).map(|at| 4.0 * f32::from(Stream::new(seed).uniform(at) >= 0.75))));
    }
}
