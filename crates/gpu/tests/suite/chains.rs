use std::sync::Arc;

use harmonium_core::engine::{Precision, Start};
use harmonium_core::likelihood::{
    Annealing, Estimate, annealed_log_z, exact_log_z, reverse_log_z, track_log_z,
};
use harmonium_core::sample::{Origin, gibbs};
use harmonium_core::units::Kind;
use harmonium_core::{Path, Rbm};
use harmonium_kernels::{Batch, Pool, Stream};

use crate::mixed_brute::{BLOCKS, Mixed, rows};
use crate::{Blocks, DISCRETE, assert_near, on_gpu, quiet};

fn exact(rbm: &Rbm) -> f64 {
    exact_log_z(rbm, &mut Pool::new(1), &mut quiet).unwrap()
}

#[track_caller]
fn assert_means(draws: &Batch, expected: &[f64]) {
    let draws = draws.to_matrix();
    for (unit, &expected) in expected.iter().enumerate() {
        let found = Estimate::mean_of(&Vec::from_iter(
            (0..draws.rows()).map(|row| draws.row(row)[unit].into()),
        ));
        assert_near(found.value, expected, 5.0 * found.stderr + 3.0 / draws.rows() as f64);
    }
}

#[test]
fn the_sampler_has_the_exact_distribution() {
    let (brute, chains) = (Mixed::random(&[(Kind::Bernoulli, 5)], 4, 0.8, 1), 20_000);
    let mut engine = on_gpu(&brute.rbm(), Precision::Auto);
    engine.start_chains(Start::Blank(chains), Stream::new(0));
    engine.advance(0..12, Stream::new(1));
    let Batch::Bits(states) = engine.states().unwrap().visible else { panic!("not bits") };
    let pearson = |state: u64| {
        let row = Vec::from_iter((0..5).map(|unit| (state >> unit & 1) as f64));
        let expected = chains as f64 * (brute.weigh(&row).0 - brute.everything().0).exp();
        (states.iter().filter(|it| it[0] == state).count() as f64 - expected).powi(2) / expected
    };
    // χ² with 31 degrees of freedom exceeds this once in a million times.
    assert!((0..32).map(pearson).sum::<f64>() < 84.0);
}

#[test]
fn chains_of_mixed_units_have_the_models_means() {
    for blocks in [&BLOCKS[..], DISCRETE] {
        let brute = Mixed::random(blocks, 4, 0.6, 1);
        let (mut engine, (_, visible, hidden)) =
            (on_gpu(&brute.rbm(), Precision::Auto), brute.everything());
        engine.start_chains(Start::Blank(3000), Stream::new(0));
        engine.advance(0..70, Stream::new(1));
        let states = engine.states().unwrap();
        assert_means(&states.visible, &visible);
        assert_means(&Batch::Bits(states.hidden), &hidden);
    }
}

#[test]
fn clamped_chains_keep_what_is_known_and_draw_the_rest() {
    let brute = Mixed::random(&BLOCKS, 3, 0.6, 1);
    for row in rows() {
        let (mut engine, copies) = (on_gpu(&brute.rbm(), Precision::Auto), 1500);
        engine.load_data(Arc::new(brute.dataset(&vec![row.clone(); copies])));
        // Only chains that go on from their last turn can mix in such short ones.
        for turn in 0..15 {
            engine.select_batch(&Vec::from_iter(0..copies));
            engine.fill_gaps(1, Stream::new(turn));
        }
        engine.start_chains(Start::Batch, Stream::new(100));
        let (states, (_, visible, hidden)) = (engine.states().unwrap(), brute.sum(&row));
        assert_means(&states.visible, &visible);
        assert_means(&Batch::Bits(states.hidden), &hidden);
        for (found, known) in states.visible.to_matrix().values().iter().zip(row.iter().cycle()) {
            assert!(known.is_nan() || (f64::from(*found) - known).abs() < 1e-5);
        }
    }
}

#[test]
fn annealing_and_tracking_find_log_z() {
    let binary: &Blocks = &[(Kind::Bernoulli, 21)];
    for blocks in [binary, &BLOCKS, DISCRETE] {
        let (brute, earlier) =
            (Mixed::random(blocks, 6, 0.7, 1), Mixed::random(blocks, 6, 0.2, 2).rbm());
        let (truth, engine) = (exact(&brute.rbm()), &mut *on_gpu(&brute.rbm(), Precision::Auto));
        let (straight, run) = (Path::straight(brute.base()), Annealing { chains: 100, steps: 400 });
        for path in [&straight, &Path { anchors: vec![earlier.clone()], ..straight.clone() }] {
            for run in [run, Annealing { chains: 2000, steps: 30 }] {
                let forward =
                    annealed_log_z(engine, path, run, Stream::new(1), &mut quiet).unwrap().log;
                assert!(forward.stderr < 0.08);
                assert_near(forward.value, truth, 5.0 * forward.stderr);
            }
        }
        let rows = gibbs(engine, &Origin::Annealed(&straight), 100, 50, Stream::new(2), &mut quiet)
            .unwrap()
            .visible;
        let reverse =
            reverse_log_z(engine, &straight, &rows.into(), run, Stream::new(3), &mut quiet)
                .unwrap();
        // A mean of logarithms is too high by half their variance.
        assert_near(reverse.value - 50.0 * reverse.stderr.powi(2), truth, 5.0 * reverse.stderr);
        let first = &mut *engine.sibling(earlier).unwrap();
        let (population, _) =
            track_log_z(first, &straight, None, run, Stream::new(4), &mut quiet).unwrap();
        let (_, tracked) =
            track_log_z(engine, &straight, Some(&population), run, Stream::new(5), &mut quiet)
                .unwrap();
        assert_near(tracked.value, truth, 5.0 * tracked.stderr);
    }
}

/// With no weights every chain gains the same, so any bias in the arithmetic shows undiluted.
#[test]
fn many_small_gains_add_up_without_loss() {
    let mut brute = Mixed::random(&[(Kind::Bernoulli, 3)], 500, 2.0, 1);
    brute.parameters[..3 * 500].fill(0.0);
    let (rbm, run) = (brute.rbm(), Annealing { chains: 2, steps: 5000 });
    let path = Path::straight(harmonium_core::Independent(rbm.visible().clone()));
    let found =
        annealed_log_z(&mut *on_gpu(&rbm, Precision::Auto), &path, run, Stream::new(1), &mut quiet);
    assert_near(found.unwrap().log.value, exact(&rbm), 1e-3);
}

#[test]
fn annealing_makes_up_for_the_rounding_of_weights() {
    // These weights round down to 16, and keep every unit on.
    let mut brute = Mixed::random(&[(Kind::Bernoulli, 6)], 6, 0.0, 1);
    brute.parameters[..36].fill(16.007);
    let (rbm, run) = (brute.rbm(), Annealing { chains: 200, steps: 3000 });
    let [halves, full] = [Precision::Auto, Precision::F32].map(|precision| {
        let engine = &mut *on_gpu(&rbm, precision);
        let found =
            annealed_log_z(engine, &Path::straight(brute.base()), run, Stream::new(1), &mut quiet);
        (found.unwrap().log, engine.rounding_gains().unwrap()[0])
    });
    assert_near(halves.1, 36.0 * 0.007, 1e-3);
    assert_eq!(full.1, 0.0);
    for (found, _) in [halves, full] {
        assert!(found.stderr < 0.04);
        assert_near(found.value, exact(&rbm), 5.0 * found.stderr);
    }
}
