use std::sync::Arc;

use harmonium_core::engine::{CpuEngine, Precision, Sparsity};
use harmonium_core::likelihood::{Estimate, exact_log_z};
use harmonium_core::train::{Halt, Method, Optimizer, Plan, Schedule, Trainer, initial_rbm};
use harmonium_core::units::{Block, Kind, Layout, Total};
use harmonium_core::{Independent, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Matrix, Pool, Stream};

use crate::{PRECISIONS, assert_near};

const PLAN: Plan = Plan {
    method: Method::Pcd,
    gibbs_steps: 5,
    chains: 50,
    batch_size: 50,
    shuffle: true,
    updates: 0..2000,
    optimizer: Optimizer::Sgd,
    momentum: 0.0,
    learning_rate: 0.2,
    schedule: Schedule::Linear,
    centering: true,
    learns_sigma: true,
    l1: 0.0,
    l2: 1e-4,
    sparsity: None,
    seed: 1,
};

/// Three causes, each of which sets a third of the columns, with 15% of the bits flipped.
fn causes(rows: usize, columns: usize, seed: u64) -> Batch {
    Batch::Bits(BitMatrix::from_fn(rows, columns, |row, column| {
        let stream = Stream::new(seed).child(row as u64);
        (stream.uniform(column % 3) < 0.5) != (stream.uniform(3 + column) < 0.15)
    }))
}

fn train(
    data: &Batch,
    hidden: usize,
    plan: &Plan,
    precision: Precision,
    threads: usize,
) -> Result<Rbm, Halt> {
    let (layout, data) =
        (Arc::new(Layout::of(Kind::Bernoulli, data.columns())), Dataset::from(data.clone()));
    let engine = CpuEngine::new(
        initial_rbm(&layout, &data, Block { kind: Kind::Bernoulli, units: hidden }, plan),
        precision,
        threads,
    );
    let mut trainer = Trainer::new(Box::new(engine), Arc::new(data), plan.clone()).unwrap();
    while trainer.updates() < plan.updates.end {
        trainer.step(&mut |_| Ok(()))?;
    }
    Ok(trainer.engine().rbm().unwrap())
}

fn log_likelihood(rbm: &Rbm, data: &Batch) -> f64 {
    let pool = &mut Pool::new(1);
    -Estimate::mean_of(&rbm.free_energy(data, pool)).value
        - exact_log_z(rbm, pool, &mut |_| Ok(())).unwrap()
}

#[test]
fn every_recipe_comes_near_the_true_distribution() {
    let (data, test) = (causes(3000, 18, 1), causes(3000, 18, 2));
    let true_log_p = |row: &[f32]| -> f64 {
        let given = |ones: i32| 0.85f64.powi(ones) * 0.15f64.powi(6 - ones) / 2.0;
        let ones = |cause| row.iter().skip(cause).step_by(3).sum::<f32>() as i32;
        (0..3).map(|cause| (given(ones(cause)) + given(6 - ones(cause))).ln()).sum()
    };
    let best = test.to_matrix().values().chunks(18).map(true_log_p).sum::<f64>() / 3000.0;
    let recipes = [
        PLAN,
        Plan { method: Method::Cd, ..PLAN },
        Plan { method: Method::Jump, ..PLAN },
        Plan { method: Method::Pt, gibbs_steps: 1, ..PLAN },
        Plan { method: Method::Trajectory, gibbs_steps: 1, ..PLAN },
        Plan { method: Method::Exact, ..PLAN },
        Plan { centering: false, updates: 0..6000, ..PLAN },
        Plan { momentum: 0.9, learning_rate: 0.02, schedule: Schedule::Cosine, ..PLAN },
        Plan { optimizer: Optimizer::Adam, learning_rate: 0.02, ..PLAN },
        Plan { chains: 17, batch_size: 64, l1: 1e-4, ..PLAN },
    ];
    for (plan, precision) in recipes.iter().flat_map(|plan| PRECISIONS.map(|it| (plan, it))) {
        let rbm = train(&data, 12, plan, precision, 1).unwrap();
        let baseline = Estimate::mean_of(
            &Independent::fit(rbm.visible().layout(), &data.clone().into())
                .log_likelihood(&test.clone().into()),
        );
        assert!(baseline.value < best - 2.5);
        // Fitting 246 parameters to 3,000 rows costs about 0.04 nats.
        assert_near(log_likelihood(&rbm, &test), best, 0.12);
    }
}

#[test]
fn a_seed_gives_the_same_parameters_on_any_number_of_threads() {
    let bits = causes(333, 300, 3);
    let scaled = |floor: f32| {
        let values = bits.to_matrix();
        let grey = |row: usize, at: usize| {
            floor + 0.7 * values.row(row)[at] * f32::from(at.is_multiple_of(2))
        };
        Batch::Dense(Matrix::from_fn(333, 300, grey)).select(0..333)
    };
    let base = Plan { updates: 0..12, gibbs_steps: 2, batch_size: 100, chains: 77, ..PLAN };
    let sparsity = Some(Sparsity { target: 0.2, cost: 1.0 });
    let other = Plan {
        method: Method::Cd,
        optimizer: Optimizer::Adam,
        learning_rate: 0.01,
        sparsity,
        ..base.clone()
    };
    for data in [scaled(0.0), scaled(0.1), bits.clone()] {
        for (plan, precision) in
            [&base, &other].into_iter().flat_map(|plan| PRECISIONS.map(|it| (plan, it)))
        {
            let alone = train(&data, 129, plan, precision, 1).unwrap();
            for threads in [2, 3, 16] {
                assert!(train(&data, 129, plan, precision, threads).unwrap() == alone);
            }
            assert!(
                train(&data, 129, &Plan { seed: 2, ..plan.clone() }, precision, 1).unwrap()
                    != alone
            );
        }
    }
}

#[test]
fn l1_zeroes_the_weights_that_explain_nothing() {
    let rbm = train(
        &causes(3000, 18, 1),
        3,
        &Plan {
            l1: 0.02,
            learning_rate: 0.5,
            batch_size: 1000,
            chains: 1000,
            updates: 0..600,
            ..PLAN
        },
        Precision::Auto,
        2,
    );
    let weights = rbm.unwrap().weights().to_matrix().into_values();
    assert!(weights.iter().filter(|&&weight| weight == 0.0).count() >= 30, "{weights:?}");
}

#[test]
fn sparsity_brings_the_activity_most_of_the_way_to_its_target() {
    let data = causes(1000, 18, 1);
    for centering in [true, false] {
        let gap = |sparsity| {
            let rbm = train(&data, 12, &Plan { sparsity, centering, ..PLAN }, Precision::Auto, 1);
            let means = rbm.unwrap().hidden_means(&data, &mut Pool::new(1));
            Total::of_units(&Batch::Dense(means).into())
                .iter()
                .map(|total| (total.sum / 1000.0 - 0.1).abs())
                .sum::<f64>()
        };
        assert!(gap(Some(Sparsity { target: 0.1, cost: 1.0 })) < 0.2 * gap(None));
    }
}

#[test]
fn a_last_batch_of_one_row_takes_a_step_to_match() {
    let after = |updates| {
        let plan = Plan { schedule: Schedule::Constant, updates: 0..updates, ..PLAN };
        train(&causes(51, 18, 1), 3, &plan, Precision::F32, 1).unwrap().weights().to_matrix()
    };
    // No centered statistic differs by more than 2.
    let (before, after) = (after(1), after(2));
    before
        .values()
        .iter()
        .zip(after.values())
        .for_each(|(&a, &b)| assert_near(a, b, 2.0 * 0.2 / 50.0));
}

#[test]
fn schedules_fall_as_they_say() {
    for (schedule, shares) in [
        (Schedule::Constant, [1.0, 1.0, 1.0]),
        (Schedule::Linear, [1.0, 0.75, 0.5]),
        (Schedule::Cosine, [1.0, 0.853_553, 0.5]),
    ] {
        for (update, share) in [0, 500, 1000].into_iter().zip(shares) {
            assert_near(Plan { schedule, ..PLAN }.update(update).ascent.rate, 0.2 * share, 1e-6);
        }
    }
}

#[test]
fn a_rate_far_too_high_stays_finite_or_says_so() {
    let data = causes(200, 18, 1);
    for precision in PRECISIONS {
        let wild = train(&data, 6, &Plan { learning_rate: 200.0, ..PLAN }, precision, 1).unwrap();
        assert!(log_likelihood(&wild, &data).is_finite());
        let unstable = Plan { learning_rate: 200.0, l2: 0.1, ..PLAN };
        assert_eq!(train(&data, 6, &unstable, precision, 1), Err(Halt::Diverged));
    }
}
