use harmonium_core::engine::{CpuEngine, Precision};
use harmonium_core::likelihood::{
    Annealing, Estimate, annealed_log_z, binarize, enumeration_cost, exact_log_z, reverse_log_z,
    track_log_z,
};
use harmonium_core::sample::{Origin, gibbs};
use harmonium_core::units::{Kind, Layout, Total};
use harmonium_core::{Independent, Interrupted, Path, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Matrix, Pool, Stream};

use crate::brute::Brute;
use crate::{PRECISIONS, assert_near};

fn exact(rbm: &Rbm) -> f64 {
    exact_log_z(rbm, &mut Pool::new(2), &mut |_| Ok(())).unwrap()
}

/// Any start is valid, so this one is unlike the model's own biases.
fn straight(rbm: &Rbm) -> Path {
    let bias = (0..rbm.shape().0).map(|unit| 0.5 * Stream::new(4).normal(unit)).collect();
    Path::straight(Independent(rbm.visible().with_parameters(bias, None)))
}

fn annealed(rbm: &Rbm, precision: Precision, chains: usize, steps: usize, seed: u64) -> Estimate {
    let (engine, run) =
        (&mut CpuEngine::new(rbm.clone(), precision, 2), Annealing { chains, steps });
    annealed_log_z(engine, &straight(rbm), run, Stream::new(seed), &mut |_| Ok(())).unwrap().log
}

#[test]
fn any_path_gives_the_same_log_z_in_both_directions() {
    let rbm = Brute::random(14, 9, 0.6, 1).rbm();
    let anchors = vec![Brute::random(14, 9, 0.3, 2).rbm(), Brute::random(14, 9, 0.5, 1).rbm()];
    let landmarks = BitMatrix::from_fn(5, 9, |row, unit| (row * unit) % 3 == 1);
    for path in [straight(&rbm), Path { anchors, landmarks, ..straight(&rbm) }] {
        let (engine, quiet) =
            (&mut CpuEngine::new(rbm.clone(), Precision::Auto, 2), &mut |_| Ok(()));
        let run = Annealing { chains: 400, steps: 2000 };
        let forward = annealed_log_z(engine, &path, run, Stream::new(1), quiet).unwrap().log;
        assert_near(forward.value, exact(&rbm), 5.0 * forward.stderr);
        let rows = gibbs(engine, &Origin::Annealed(&path), 400, 50, Stream::new(2), quiet).unwrap();
        let rows = Dataset::from(rows.visible);
        let reverse = reverse_log_z(engine, &path, &rows, run, Stream::new(3), quiet).unwrap();
        // A mean of logarithms is off by half their variance.
        assert_near(
            reverse.value - 200.0 * reverse.stderr.powi(2),
            exact(&rbm),
            5.0 * reverse.stderr,
        );
        let hasty = reverse_log_z(
            engine,
            &path,
            &rows,
            Annealing { steps: 3, ..run },
            Stream::new(3),
            quiet,
        );
        assert!(hasty.unwrap().value > exact(&rbm) + 0.5);
    }
}

#[test]
fn tracking_follows_log_z_along_a_drifting_model() {
    let (mut rbm, mut population) = (Brute::random(30, 10, 0.05, 0).rbm(), None);
    for point in 1..=12 {
        rbm.move_toward(&Brute::random(30, 10, 1.0, point / 4).rbm(), 0.2);
        let (engine, run) = (
            &mut CpuEngine::new(rbm.clone(), Precision::Auto, 2),
            Annealing { chains: 200, steps: 200 },
        );
        let found = track_log_z(
            engine,
            &straight(&rbm),
            population.as_ref(),
            run,
            Stream::new(point),
            &mut |_| Ok(()),
        );
        let (next, log_z) = found.unwrap();
        assert!(log_z.stderr < 0.1);
        assert_near(log_z.value, exact(&rbm), 5.0 * log_z.stderr);
        population = Some(next);
    }
}

#[test]
fn enumeration_matches_the_sum_over_both_layers() {
    for (visible, hidden, spread) in
        [(1, 1, 1.0), (7, 3, 1.0), (3, 9, 4.0), (9, 10, 1.0), (10, 9, 0.3)]
    {
        let brute = Brute::random(visible, hidden, spread, 3);
        assert_near(exact(&brute.rbm()), brute.log_z(), 2e-5);
    }
}

#[test]
fn enumeration_is_offered_up_to_25_units() {
    let is_offered =
        |visible, hidden| enumeration_cost(&Layout::of(Kind::Bernoulli, visible), hidden).is_some();
    assert!(is_offered(784, 25) && is_offered(25, 784) && is_offered(20_000, 16));
    assert!(!is_offered(26, 26) && !is_offered(20_000, 25) && !is_offered(100, 100));
}

#[test]
fn annealing_matches_enumeration() {
    for (visible, hidden, spread) in [(1, 1, 1.0), (12, 7, 1.0), (130, 14, 0.3), (15, 65, 0.4)] {
        let rbm = Brute::random(visible, hidden, spread, 5).rbm();
        for precision in PRECISIONS {
            let estimate = annealed(&rbm, precision, 200, 1000, 1);
            assert!(estimate.stderr < 0.05);
            assert_near(estimate.value, exact(&rbm), 5.0 * estimate.stderr);
        }
    }
}

#[test]
fn annealing_is_unbiased_however_short() {
    let rbm = Brute::random(5, 4, 0.7, 6).rbm();
    for steps in [1, 2, 5] {
        let estimate = annealed(&rbm, Precision::Auto, 50_000, steps, 2);
        assert_near(estimate.value, exact(&rbm), 5.0 * estimate.stderr);
    }
}

#[test]
fn annealing_in_fixed_point_measures_the_unrounded_model() {
    // One huge weight makes the step coarse, and all the other weights round to 0.
    let mut brute = Brute::random(12, 12, 0.0, 0);
    brute.parameters[..144].fill(0.006);
    brute.parameters[0] = -420.0;
    let estimate = annealed(&brute.rbm(), Precision::Auto, 4000, 1000, 3);
    assert!(estimate.stderr < 0.01, "rounding changes log Z by 0.2");
    assert_near(estimate.value, exact(&brute.rbm()), 5.0 * estimate.stderr);
}

#[test]
fn error_bars_have_the_size_of_the_errors() {
    let rbm = Brute::random(16, 10, 0.6, 7).rbm();
    let truth = exact(&rbm);
    let estimates = (0..200).map(|seed| annealed(&rbm, Precision::Auto, 100, 100, seed));
    let mean_square =
        estimates.map(|it| ((it.value - truth) / it.stderr).powi(2)).sum::<f64>() / 200.0;
    assert_near(mean_square, 1.0, 5.0 * (2.0f64 / 200.0).sqrt());
}

#[test]
fn a_report_can_stop_the_work() {
    let rbm = Brute::random(30, 20, 0.1, 0).rbm();
    assert_eq!(
        exact_log_z(&rbm, &mut Pool::new(1), &mut |_| Err(Interrupted::Asked)),
        Err(Interrupted::Asked)
    );
}

#[test]
fn binarising_is_fair_and_ignores_a_rows_neighbours() {
    let grey = Batch::Dense(Matrix::from_fn(10_000, 4, |row, unit| {
        [0.0, 1.0, 0.3, row as f32 / 1e4][unit]
    }));
    let (grey, layout) = (Dataset::from(grey), Layout::of(Kind::Bernoulli, 4));
    let drawn = binarize(&layout, &grey, Stream::new(1));
    let sums = Vec::from_iter(Total::of_units(&drawn).iter().map(|total| total.sum));
    assert_eq!(sums[..2], [0.0, 10_000.0]);
    assert_near(sums[2], 3000.0, 5.0 * 2100f64.sqrt());
    let some = &Vec::from_iter((100..400).rev());
    assert_eq!(binarize(&layout, &grey.select(some), Stream::new(1)), drawn.select(some));
}
