//! The machines of ratings, against sums over every level and every hidden state.

use std::sync::Arc;

use harmonium_core::ratings::{Rater, RatingTrainer};
use harmonium_core::train::Plan;
use harmonium_kernels::{Batch, Matrix, Stream};

use crate::{assert_near, one_step};

const HIDDEN: usize = 3;
const LEVELS: usize = 3;
/// Each row's columns, with their levels.
const ROWS: [&[(usize, usize)]; 3] = [&[(0, 2), (1, 0), (3, 1)], &[(1, 2)], &[(0, 0), (2, 2)]];

fn rater(rows: usize) -> Rater {
    let matrix = |key, rows, columns| {
        Matrix::from_fn(rows, columns, |row, at| 0.5 * Stream::new(key).normal(9 * row + at))
    };
    Rater {
        values: vec![-1.2, 0.1, 0.9],
        weights: matrix(1, 4, HIDDEN),
        presence_weights: matrix(2, 4, HIDDEN),
        level_biases: matrix(3, 4, LEVELS),
        shared_level_bias: matrix(4, 1, LEVELS).into_values(),
        column_bias: matrix(5, 1, 4).into_values(),
        row_bias: (0..rows).map(|row| [0.3, -0.4, 0.0][row % 3]).collect(),
        hidden_bias: matrix(6, 1, HIDDEN).into_values(),
    }
}

fn batch(rows: usize) -> Batch {
    let number = |row: usize, column| {
        ROWS[row % 3].iter().find(|it| it.0 == column).map_or(0.0, |it| it.1 as f32 + 1.0)
    };
    Batch::Dense(Matrix::from_fn(rows, 4, number)).select(0..rows)
}

/// `Σₕ exp(−E)`.
fn weight(rater: &Rater, row: usize, entries: &[(usize, usize)]) -> f64 {
    let gain = |state: usize| {
        let dot = |values: &[f32]| {
            (0..HIDDEN)
                .filter(|at| state >> at & 1 == 1)
                .map(|at| f64::from(values[at]))
                .sum::<f64>()
        };
        let of_entry = |&(column, level): &(usize, usize)| {
            let slope = f64::from(rater.column_bias[column])
                + f64::from(rater.row_bias[row])
                + dot(rater.weights.row(column));
            f64::from(rater.shared_level_bias[level])
                + f64::from(rater.level_biases.row(column)[level])
                + f64::from(rater.values[level]) * slope
                + dot(rater.presence_weights.row(column)) / (entries.len() as f64).sqrt()
        };
        dot(&rater.hidden_bias) + entries.iter().map(of_entry).sum::<f64>()
    };
    (0..1 << HIDDEN).map(|state| gain(state).exp()).sum()
}

fn log_likelihood(rater: &Rater, row: usize) -> f64 {
    let entries = |code: usize| {
        Vec::from_iter(
            ROWS[row].iter().zip(0..).map(|(it, at)| (it.0, code / LEVELS.pow(at) % LEVELS)),
        )
    };
    let z: f64 = (0..LEVELS.pow(ROWS[row].len() as u32))
        .map(|code| weight(rater, row, &entries(code)))
        .sum();
    (weight(rater, row, ROWS[row]) / z).ln()
}

#[test]
fn predicted_distributions_match_enumeration_for_new_and_for_rated_columns() {
    let rater = rater(3);
    for (row, entries) in ROWS.into_iter().enumerate() {
        let found = rater.predict(row, batch(3).row(row), &[0, 1, 2, 3]);
        for column in 0..4 {
            let others = entries.iter().copied().filter(|it| it.0 != column);
            let weights = [0, 1, 2].map(|level| {
                weight(&rater, row, &Vec::from_iter(others.clone().chain([(column, level)])))
            });
            for (&found, weight) in found.row(column).iter().zip(weights) {
                assert_near(found, weight / weights.iter().sum::<f64>(), 1e-5);
            }
        }
    }
}

/// The parameters that all rows share.
fn shared(rater: &mut Rater) -> impl Iterator<Item = &mut f32> {
    let matrices = [&mut rater.weights, &mut rater.presence_weights, &mut rater.level_biases]
        .map(Matrix::values_mut);
    let vectors = [&mut *rater.shared_level_bias, &mut rater.column_bias, &mut rater.hidden_bias];
    matrices.into_iter().chain(vectors).flatten()
}

#[test]
fn with_many_rows_an_update_is_the_gradient_of_the_log_likelihood() {
    let rows = 60_000;
    let slope = |change: &dyn Fn(&mut Rater, f32)| {
        let [above, below] = [0.01, -0.01].map(|by| {
            let mut moved = rater(3);
            change(&mut moved, by);
            (0..3).map(|row| log_likelihood(&moved, row) / 3.0).sum::<f64>()
        });
        (above - below) / 0.02
    };
    let plan = Plan { gibbs_steps: 15, ..one_step(rows) };
    let mut trainer = RatingTrainer::new(rater(rows), Arc::new(batch(rows).into()), plan, 2);
    trainer.step().unwrap();
    let (mut after, tolerance) = (trainer.rater().clone(), 5.0 * 1.2 / (rows as f64).sqrt());
    for (at, (after, before)) in shared(&mut after).zip(shared(&mut rater(3))).enumerate() {
        assert_near(
            *after - *before,
            slope(&|it, by| *shared(it).nth(at).unwrap() += by),
            tolerance,
        );
    }
    for (row, before) in rater(3).row_bias.into_iter().enumerate() {
        let moved: f64 =
            after.row_bias[row..].iter().step_by(3).map(|&it| f64::from(it - before)).sum();
        // Each copy of the row has the whole prior, whose precision is 3.
        assert_near(moved + f64::from(before), slope(&|it, by| it.row_bias[row] += by), tolerance);
    }
}
