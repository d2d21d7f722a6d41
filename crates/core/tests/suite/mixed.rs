//! Machines with real and categorical units, through the same estimators and trainers.

use std::sync::Arc;

use harmonium_core::engine::{CpuEngine, Engine, Precision, Start, Update};
use harmonium_core::likelihood::{
    Annealing, Estimate, annealed_log_z, exact_cost, exact_log_z, expectations, reverse_log_z,
    track_log_z,
};
use harmonium_core::sample::{Origin, gibbs};
use harmonium_core::units::Kind;
use harmonium_core::{Path, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Pool, Stream};

use crate::assert_near;
use crate::brute::rows_of;
use crate::gradient::PLAIN;
use crate::mixed_brute::{BLOCKS, Mixed, machines, rows};

const DISCRETE: [(Kind, usize); 3] =
    [(Kind::Bernoulli, 2), (Kind::Categorical, 5), (Kind::Categorical, 3)];

fn exact(rbm: &Rbm) -> f64 {
    exact_log_z(rbm, &mut Pool::new(2), &mut |_| Ok(())).unwrap()
}

fn engine(brute: &Mixed) -> CpuEngine {
    CpuEngine::new(brute.rbm(), Precision::Auto, 2)
}

/// A straight path, one through another machine with another σ, and one with landmarks.
fn paths(brute: &Mixed, blocks: &[(Kind, usize)]) -> [Path; 3] {
    let (straight, mut anchor) =
        (Path::straight(brute.base()), Mixed::random(blocks, brute.hidden, 0.3, 2));
    anchor.parameters.iter_mut().for_each(|it| *it *= 0.5);
    let landmarks = BitMatrix::from_fn(3, brute.hidden, |row, unit| row == unit);
    [
        straight.clone(),
        Path { anchors: vec![anchor.rbm()], ..straight.clone() },
        Path { landmarks, ..straight },
    ]
}

#[test]
fn free_energy_features_and_log_z_match_quadrature() {
    let pool = &mut Pool::new(2);
    for hidden in [1, 4, 10] {
        let brute = Mixed::random(&BLOCKS, hidden, 0.5, 1);
        let (rbm, row, (log_weight, means)) =
            (brute.rbm(), brute.dataset(&rows()[..1]).values, brute.weigh(&rows()[0]));
        assert_near(-rbm.free_energy(&row, pool)[0], log_weight, 2e-5);
        rbm.hidden_means(&row, pool)
            .row(0)
            .iter()
            .zip(means)
            .for_each(|(&a, b)| assert_near(a, b, 2e-6));
        assert_near(exact(&rbm), brute.everything().0, 5e-5);
    }
}

#[test]
fn a_few_categories_are_enumerated_under_many_hidden_units() {
    let brute = Mixed::random(&DISCRETE, 60, 0.3, 1);
    assert!(
        exact_cost(&brute.layout, 60).is_some()
            && exact_cost(&Mixed::random(&BLOCKS, 1, 0.0, 0).layout, 60).is_none()
    );
    assert_near(exact(&brute.rbm()), brute.everything().0, 5e-5);
}

#[test]
fn zero_sums_leave_the_distribution_as_it_is() {
    let brute = Mixed::random(&BLOCKS, 3, 0.6, 1);
    let shifted = Mixed::of(&brute.rbm().with_zero_sums());
    for row in rows() {
        assert_near(
            shifted.sum(&row).0 - shifted.everything().0,
            brute.sum(&row).0 - brute.everything().0,
            1e-5,
        );
    }
    assert_near(shifted.parameters[9] + shifted.parameters[12] + shifted.parameters[15], 0.0, 1e-6);
    assert_near(shifted.parameters[27..30].iter().sum::<f64>(), 0.0, 1e-6);
}

#[test]
fn annealing_and_tracking_find_log_z_on_any_path() {
    for blocks in [&BLOCKS[..], &DISCRETE] {
        let (brute, quiet) = (Mixed::random(blocks, 6, 0.7, 1), &mut |_| Ok(()));
        let (truth, engine, run) =
            (exact(&brute.rbm()), &mut engine(&brute), Annealing { chains: 400, steps: 1000 });
        let paths = paths(&brute, blocks);
        for path in &paths {
            for run in [run, Annealing { chains: 20_000, steps: 30 }] {
                let forward = annealed_log_z(engine, path, run, Stream::new(1), quiet).unwrap().log;
                assert!(forward.stderr < 0.05);
                assert_near(forward.value, truth, 5.0 * forward.stderr);
            }
            let rows = gibbs(engine, &Origin::Annealed(path), 400, 50, Stream::new(2), quiet)
                .unwrap()
                .visible;
            let reverse =
                reverse_log_z(engine, path, &rows.into(), run, Stream::new(3), quiet).unwrap();
            assert_near(
                reverse.value - 200.0 * reverse.stderr.powi(2),
                truth,
                5.0 * reverse.stderr,
            );
        }
        let earlier = &mut *engine.sibling(paths[1].anchors[0].clone()).unwrap();
        let (population, _) =
            track_log_z(earlier, &paths[0], None, run, Stream::new(4), quiet).unwrap();
        let (_, tracked) =
            track_log_z(engine, &paths[0], Some(&population), run, Stream::new(5), quiet).unwrap();
        assert_near(tracked.value, truth, 5.0 * tracked.stderr);
    }
}

#[test]
fn chains_ladders_and_jumps_have_the_models_means() {
    for blocks in [&BLOCKS[..], &DISCRETE] {
        let brute = Mixed::random(blocks, 4, 0.8, 1);
        let (_, visible, hidden) = brute.everything();
        for (path, rungs) in
            paths(&brute, blocks).iter().zip([&[0.0, 0.5][..], &[0.0, 0.6, 1.5], &[]])
        {
            let (mut engine, states) =
                (engine(&brute), &BitMatrix::zeros(8000 * (rungs.len() + 1), 4));
            engine.load_path(path);
            engine.start_chains(Start::Hidden { states, rungs }, Stream::new(0));
            engine.advance(0..65, Stream::new(1));
            let states = engine.states().unwrap();
            assert_means(&states.visible, &visible);
            assert_means(&Batch::Bits(states.hidden), &hidden);
        }
    }
}

#[track_caller]
pub fn assert_means(draws: &Batch, expected: &[f64]) {
    let rows = rows_of(draws);
    for (unit, &expected) in expected.iter().enumerate() {
        let found = Estimate::mean_of(&Vec::from_iter(rows.iter().map(|row| row[unit])));
        assert_near(found.value, expected, 5.0 * found.stderr + 3.0 / rows.len() as f64);
    }
}

/// The step of one update at a rate of 1, on so many copies of the rows, with so many chains.
fn step(
    brute: &Mixed,
    rows: &[Vec<f64>],
    copies: usize,
    chains: usize,
    update: &Update,
    seed: u64,
) -> Vec<f64> {
    let (mut engine, stream) = (engine(brute), Stream::new(seed));
    let rows = Vec::from_iter(rows.iter().cycle().take(copies * rows.len()).cloned());
    engine.load_data(Arc::new(brute.dataset(&rows)));
    // Only chains that go on from their last turn can mix in such short ones.
    for turn in 0..20 {
        engine.select_batch(&Vec::from_iter(0..rows.len()));
        engine.fill_gaps(2, stream.child(turn));
    }
    let expected = (chains == 0).then(|| expectations(&brute.rbm(), &mut Pool::new(1)));
    if chains > 0 {
        engine.start_chains(Start::Blank(chains), stream);
        engine.advance(0..40, stream.child(100));
    }
    engine.update(update, expected.as_ref(), stream.child(101));
    Mixed::of(&engine.rbm().unwrap())
        .parameters
        .iter()
        .zip(&brute.parameters)
        .map(|(after, before)| after - before)
        .collect()
}

#[test]
fn the_exact_gradient_matches_finite_differences_for_sigma_too() {
    let brute = Mixed::random(&BLOCKS, 3, 0.5, 1);
    let complete = [rows()[0].clone(), vec![-0.2, 0.4, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]];
    let gradient = brute.gradient(&complete);
    step(&brute, &complete, 1, 0, &PLAIN, 0)
        .into_iter()
        .zip(&gradient)
        .for_each(|(a, &b)| assert_near(a, b, 1e-4));
    let fixed = step(&brute, &complete, 1, 0, &Update { learns_sigma: false, ..PLAIN }, 0);
    assert!(gradient[35].abs() > 0.1 && fixed[35].abs() < 1e-6);
}

#[test]
fn with_gaps_and_chains_it_does_so_on_average() {
    let discrete = Mixed::random(&DISCRETE, 3, 0.8, 1);
    let gap = f64::NAN;
    let bits = vec![
        vec![gap, 1.0, gap, gap, gap, gap, gap, 0.0, 1.0, 0.0],
        vec![0.0, gap, 0.0, 0.0, 1.0, 0.0, 0.0, gap, gap, gap],
    ];
    for (brute, rows) in
        machines(3, 0.5).map(|it| (it, rows())).into_iter().chain([(discrete, bits)])
    {
        let steps =
            Vec::from_iter((0..40).map(|seed| step(&brute, &rows, 200, 1000, &PLAIN, seed)));
        for (at, slope) in brute.gradient(&rows).into_iter().enumerate() {
            let found = Estimate::mean_of(&Vec::from_iter(steps.iter().map(|step| step[at])));
            assert!(found.stderr < 0.03);
            assert_near(found.value, slope, 5.0 * found.stderr + 1e-4);
        }
    }
}
