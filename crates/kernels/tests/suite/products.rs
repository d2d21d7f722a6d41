use harmonium_kernels::{BitMatrix, Matrix, Pool, Row, Stream, Sums, Tiled, Weights};
use proptest::prelude::*;

use crate::batch::build;
use crate::{assert_near, awkward_size, config, mixed_rows, normal_matrix, random_bits, sparse};

pub fn product(sums: &Sums, row: usize, width: usize) -> Vec<f32> {
    let mut out = vec![0.0; width];
    sums.inputs(row, 1.0, &vec![0.0; width], &mut out);
    out
}

/// Checks a product against sums of whole numbers, of which it must be an exact multiple.
fn assert_exact(sums: &Sums, states: &BitMatrix, weights: &Matrix, step: f32) {
    for row in 0..states.rows() {
        for (column, found) in product(sums, row, weights.columns()).into_iter().enumerate() {
            let selected = (0..weights.rows()).filter(|&unit| states.get(row, unit));
            let scaled =
                selected.map(|unit| f64::from(weights.row(unit)[column]) * f64::from(1.0 / step));
            // A weight that lies on a tie may go either way without a fused multiply-add.
            let ties = scaled.clone().filter(|x| (x.fract().abs() - 0.5).abs() < 2e-3).count();
            let expected: f64 = scaled.map(f64::round_ties_even).sum();
            assert_near(found / step, expected, 0.02 + ties as f64);
        }
    }
}

fn transposed(matrix: &Matrix) -> Matrix {
    Matrix::from_fn(matrix.columns(), matrix.rows(), |row, column| matrix.row(column)[row])
}

/// Some are long enough for several segments.
fn shapes() -> impl Strategy<Value = (usize, usize)> {
    let long = proptest::sample::select(vec![1023, 1024, 1025, 1536, 2100]);
    prop_oneof![5 => (awkward_size(), awkward_size()), 1 => (long, 1..40usize)]
}

/// Weights that fixed point can hold.
fn spread(visible: usize) -> f32 {
    if visible > 300 { 0.05 } else { 0.5 }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn tiling_loses_nothing(rows in awkward_size(), columns in awkward_size(), seed: u64) {
        let matrix = normal_matrix(rows, columns, 1.0, Stream::new(seed));
        let tiled = Tiled::from_matrix(&matrix);
        assert_eq!(tiled.to_matrix(), matrix);
        assert_eq!(tiled.transposed().to_matrix(), transposed(&matrix));
    }

    #[test]
    fn float_products(rows in 1..24usize, (depth, width) in shapes(), seed: u64) {
        let left = mixed_rows(rows, depth, Stream::new(seed));
        let right = normal_matrix(depth, width, 1.0, Stream::new(!seed));
        let (tiled, mut sums, mut alone) = (Tiled::from_matrix(&right), Sums::default(), Sums::default());
        sums.multiply((0..rows).map(|row| Row::Dense(left.row(row))), &tiled);
        for row in 0..rows {
            let found = product(&sums, row, width);
            for (column, &found) in found.iter().enumerate() {
                let terms = (0..depth).map(|at| f64::from(left.row(row)[at] * right.row(at)[column]));
                assert_near(found, terms.sum::<f64>(), 1e-4 * (depth as f64 / 300.0).max(1.0));
            }
            // Alone, and in whatever storage suits it, a row has the very same product.
            alone.multiply(build(&Matrix::new(1, depth, left.row(row).to_vec())).iter(), &tiled);
            assert_eq!(product(&alone, 0, width), found);
        }
    }

    #[test]
    fn shaded_products_are_rounded_once(rows in 1..12usize, (depth, width) in shapes(), seed: u64) {
        let left = mixed_rows(rows, depth, Stream::new(seed));
        let right = normal_matrix(depth, width, spread(depth), Stream::new(!seed));
        let (weights, mut sums) = (Weights::new(Tiled::from_matrix(&right), true, &mut Pool::new(1)), Sums::default());
        let (step, ones) = (weights.step().unwrap(), BitMatrix::from_fn(depth, depth, |row, column| row == column));
        sums.multiply_bits(&ones, weights.forward());
        let rounded = Vec::from_iter((0..depth).map(|row| product(&sums, row, width)));
        sums.multiply_shades(sparse(&left).iter(), weights.forward());
        for row in 0..rows {
            let shade = |at: usize| f64::from(left.row(row)[at] * 32768.0).round_ties_even() / 32768.0;
            for (column, found) in product(&sums, row, width).into_iter().enumerate() {
                let expected: f64 = (0..depth).map(|at| shade(at) * f64::from(rounded[at][column])).sum();
                assert_near(found, expected, 0.51 * f64::from(step));
            }
        }
        // Those sums are no start for flips.
        let states = random_bits(rows, depth, 0.9, Stream::new(seed));
        sums.multiply_bits(&states, weights.forward());
        assert_exact(&sums, &states, &right, step);
    }

    #[test]
    fn fixed_products_are_exact_and_follow_flips(
        (visible, hidden) in shapes(), density in 0f32..1.0, seed: u64,
    ) {
        let stream = Stream::new(seed);
        let matrix = normal_matrix(visible, hidden, spread(visible), stream.child(0));
        let weights = Weights::new(Tiled::from_matrix(&matrix), true, &mut Pool::new(2));
        let mut sums = Sums::default();
        for (factor, matrix) in [(weights.forward(), matrix.clone()), (weights.backward(), transposed(&matrix))] {
            let mut states = random_bits(3, matrix.rows(), density, stream.child(1));
            for (round, share) in [0.0, 0.01, 0.1, 0.9, 0.05].into_iter().enumerate() {
                let flips = random_bits(3, matrix.rows(), share, stream.child(2 + round as u64));
                states = BitMatrix::from_fn(3, matrix.rows(), |r, c| states.get(r, c) != flips.get(r, c));
                sums.multiply_bits(&states, factor);
                assert_exact(&sums, &states, &matrix, weights.step().unwrap());
            }
        }
    }
}
