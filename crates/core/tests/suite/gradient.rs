//! One update at a rate of 1 moves the parameters by the gradient.

use std::sync::Arc;

use harmonium_core::engine::{CpuEngine, Engine, Precision, Sparsity, Start, Update};
use harmonium_core::likelihood::{exact_log_z, expectations};
use harmonium_kernels::{Ascent, Batch, BitMatrix, Matrix, Pool, Rule, Stream};

use crate::brute::{Brute, means, rows_of};
use crate::{PRECISIONS, assert_near};

pub const PLAIN: Update = Update {
    ascent: Ascent { rule: Rule::Plain, rate: 1.0, l1: 0.0, l2: 0.0 },
    centering: false,
    sparsity: None,
    learns_sigma: true,
};

/// The parameters after an update, and the chains that it used.
fn updated(
    brute: &Brute,
    data: &Batch,
    (chains, sweeps): (usize, usize),
    update: &Update,
    precision: Precision,
) -> (Brute, Vec<Vec<f64>>) {
    let mut engine = CpuEngine::new(brute.rbm(), precision, 2);
    engine.load_data(Arc::new(data.clone().into()));
    engine.start_chains(Start::Blank(chains), Stream::new(1));
    engine.advance(0..sweeps, Stream::new(2));
    engine.select_batch(&Vec::from_iter(0..data.rows()));
    engine.update(update, None, Stream::new(3));
    (Brute::of(&engine.rbm().unwrap()), rows_of(&engine.states().unwrap().visible))
}

/// Thirteen rows, as bits, as probabilities, and as a sparse mixture.
fn batches(units: usize) -> [Batch; 3] {
    let value = |row: usize, unit: usize| Stream::new(8).uniform(row * units + unit);
    let mixture = Matrix::from_fn(13, units, |row, unit| (2.0 * value(row, unit) - 1.3).max(0.0));
    [
        Batch::Bits(BitMatrix::from_fn(13, units, |row, unit| value(row, unit) < 0.4)),
        Batch::Dense(Matrix::from_fn(13, units, value)),
        Batch::Dense(mixture).select(0..13),
    ]
}

#[track_caller]
fn assert_moved_by(before: &Brute, after: &Brute, gradient: &[f64], tolerance: f64) {
    for ((before, after), &slope) in before.parameters.iter().zip(&after.parameters).zip(gradient) {
        assert_near(after - before, slope, tolerance);
    }
}

fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::Auto { 1e-3 } else { 2e-5 }
}

pub fn column_means(rows: &[Vec<f64>]) -> Vec<f64> {
    (0..rows[0].len())
        .map(|at| rows.iter().map(|row| row[at]).sum::<f64>() / rows.len() as f64)
        .collect()
}

fn hidden_activity(brute: &Brute, rows: &[Vec<f64>]) -> Vec<f64> {
    column_means(&Vec::from_iter(rows.iter().map(|v| means(&brute.given_visible(v)))))
}

#[test]
fn with_many_chains_it_is_the_gradient_of_the_log_likelihood() {
    let (brute, [data, ..], chains) = (Brute::random(5, 4, 0.8, 1), batches(5), 100_000);
    let rows = rows_of(&data);
    let gradient = brute.gradient(|it| -it.mean_free_energy(&rows) - it.log_z());
    let (after, _) = updated(&brute, &data, (chains, 30), &PLAIN, Precision::Auto);
    // A statistic lies between 0 and 1, so its standard deviation is at most ½.
    assert_moved_by(&brute, &after, &gradient, 5.0 * 0.5 / (chains as f64).sqrt());
}

#[test]
fn with_exact_expectations_it_is_that_gradient_to_rounding() {
    for (visible, hidden) in [(1, 1), (5, 3), (3, 6), (9, 2)] {
        let (brute, [data, ..]) = (Brute::random(visible, hidden, 0.8, 1), batches(visible));
        let mut engine = CpuEngine::new(brute.rbm(), Precision::Auto, 2);
        engine.load_data(Arc::new(Batch::Dense(data.to_matrix()).into()));
        engine.select_batch(&Vec::from_iter(0..13));
        engine.update(&PLAIN, Some(&expectations(&brute.rbm(), &mut Pool::new(2))), Stream::new(0));
        let gradient = brute.gradient(|it| -it.mean_free_energy(&rows_of(&data)) - it.log_z());
        assert_moved_by(&brute, &Brute::of(&engine.rbm().unwrap()), &gradient, 2e-5);
    }
}

#[test]
fn expectations_of_larger_machines_are_the_slopes_of_log_z() {
    let (brute, pool) = (Brute::random(11, 12, 0.4, 2), &mut Pool::new(2));
    let found = expectations(&brute.rbm(), pool);
    for (at, found) in
        [found.pairs.values(), &found.visible, &found.hidden].concat().into_iter().enumerate()
    {
        let [above, below] = [0.02, -0.02].map(|by| {
            let mut moved = brute.clone();
            moved.parameters[at] += by;
            exact_log_z(&moved.rbm(), pool, &mut |_| Ok(())).unwrap()
        });
        assert_near(found, (above - below) / 0.04, 1e-4);
    }
}

#[test]
fn each_term_is_a_mean_over_its_own_rows_and_l2_spares_the_biases() {
    let brute = Brute::random(35, 3, 0.4, 2);
    let update = Update { ascent: Ascent { l2: 0.25, ..PLAIN.ascent }, ..PLAIN };
    for (data, precision) in batches(35).iter().flat_map(|data| PRECISIONS.map(|it| (data, it))) {
        let ((after, chains), rows) =
            (updated(&brute, data, (30, 2), &update, precision), rows_of(data));
        let gradient = brute.gradient(|it| {
            let squares: f64 = it.parameters[..35 * 3].iter().map(|w| w * w).sum();
            it.mean_free_energy(&chains) - it.mean_free_energy(&rows) - 0.25 * squares / 2.0
        });
        assert_moved_by(&brute, &after, &gradient, tolerance(precision));
    }
}

/// From centered parameters to plain ones (`sign` = −1), or back (+1).
fn shifted(brute: &Brute, visible_offsets: &[f64], hidden_offsets: &[f64], sign: f64) -> Brute {
    let (mut shifted, m, n) = (brute.clone(), brute.visible, brute.hidden);
    for (at, weight) in brute.parameters[..m * n].iter().enumerate() {
        shifted.parameters[m * n + at / n] += sign * weight * hidden_offsets[at % n];
        shifted.parameters[m * n + m + at % n] += sign * weight * visible_offsets[at / n];
    }
    shifted
}

#[test]
fn centering_follows_the_gradient_in_the_centered_parameters() {
    let (brute, update) = (Brute::random(35, 3, 0.4, 3), Update { centering: true, ..PLAIN });
    for (data, precision) in batches(35).iter().flat_map(|data| PRECISIONS.map(|it| (data, it))) {
        let ((after, chains), rows) =
            (updated(&brute, data, (30, 2), &update, precision), rows_of(data));
        let (mu, lambda) = (column_means(&rows), hidden_activity(&brute, &rows));
        let centered = shifted(&brute, &mu, &lambda, 1.0);
        let gradient = centered.gradient(|it| {
            let plain = shifted(it, &mu, &lambda, -1.0);
            plain.mean_free_energy(&chains) - plain.mean_free_energy(&rows)
        });
        assert_moved_by(
            &centered,
            &shifted(&after, &mu, &lambda, 1.0),
            &gradient,
            tolerance(precision),
        );
    }
}

#[test]
fn sparsity_pulls_each_input_by_the_gap_to_the_target() {
    let (brute, [data, ..]) = (Brute::random(6, 3, 0.5, 4), batches(6));
    let update = Update { sparsity: Some(Sparsity { target: 0.1, cost: 0.5 }), ..PLAIN };
    let (without, _) = updated(&brute, &data, (10, 1), &PLAIN, Precision::F32);
    let (with, _) = updated(&brute, &data, (10, 1), &update, Precision::F32);
    let rows = rows_of(&data);
    let pulls: Vec<_> =
        hidden_activity(&brute, &rows).iter().map(|mean| 0.5 * (0.1 - mean)).collect();
    let on_weights =
        column_means(&rows).into_iter().flat_map(|mean| pulls.iter().map(move |p| mean * p));
    let expected: Vec<_> = on_weights.chain([0.0; 6]).chain(pulls.clone()).collect();
    assert_moved_by(&without, &with, &expected, 1e-5);
}
