use std::sync::Arc;

use harmonium_core::engine::{CpuEngine, Engine, Precision, Start, States};
use harmonium_core::sample::{Ladder, Origin, Recall, Sampler, gibbs, survey};
use harmonium_core::{Independent, Path};
use harmonium_kernels::{Batch, BitMatrix, Pool, Stream};

use crate::brute::{Brute, all_states, states};
use crate::{PRECISIONS, assert_near};

const CHAINS: usize = 40_000;

/// Each state's count must lie within five standard errors, and two more for the rarest.
#[track_caller]
fn assert_distributed(samples: &Batch, expected: &[f64]) {
    let Batch::Bits(samples) = samples else { panic!("the states are not bits") };
    let mut counts = vec![0.0; expected.len()];
    samples.iter().for_each(|words| counts[words[0] as usize] += 1.0);
    let total = samples.rows() as f64;
    for (count, p) in counts.into_iter().zip(expected) {
        assert_near(count, total * p, 5.0 * (total * p * (1.0 - p)).sqrt() + 2.0);
    }
}

fn run(brute: &Brute, origin: &Origin<'_>, sweeps: usize, precision: Precision) -> States {
    let engine = &mut CpuEngine::new(brute.rbm(), precision, 2);
    gibbs(engine, origin, CHAINS, sweeps, Stream::new(1), &mut |_| Ok(())).unwrap()
}

/// The distribution of `v` after one more sweep.
pub fn swept(brute: &Brute, before: &[f64]) -> Vec<f64> {
    let mut after = vec![0.0; before.len()];
    for (v, start) in states(brute.visible).iter().zip(before) {
        for (h, up) in states(brute.hidden).iter().zip(brute.given_visible(v)) {
            after
                .iter_mut()
                .zip(brute.given_hidden(h))
                .for_each(|(p, down)| *p += start * up * down);
        }
    }
    after
}

#[test]
fn hidden_draws_follow_the_conditional_even_for_equal_rows() {
    let brute = Brute::random(4, 5, 1.0, 2);
    let visible = all_states(4).select([11; CHAINS]);
    let draws = brute.rbm().draw_hidden(&visible, Stream::new(3), &mut Pool::new(2));
    assert_distributed(&draws, &brute.given_visible(&states(4)[11]));
}

#[test]
fn sweeps_from_a_row_follow_the_transition_matrix() {
    let brute = Brute::random(5, 3, 1.5, 1);
    let origin = Origin::Rows(Arc::new(all_states(5).select([21]).into()));
    let mut expected: Vec<_> = (0..32).map(|state| f64::from(state == 21)).collect();
    for sweeps in 1..4 {
        expected = swept(&brute, &expected);
        for precision in PRECISIONS {
            assert_distributed(&run(&brute, &origin, sweeps, precision).visible, &expected);
        }
    }
}

#[test]
fn the_long_run_has_the_models_distribution() {
    let brute = Brute::random(6, 4, 1.0, 4);
    let path = Path::straight(Independent(brute.rbm().visible().clone()));
    for origin in
        [Origin::Rows(Arc::new(all_states(6).select([0]).into())), Origin::Annealed(&path)]
    {
        for precision in PRECISIONS {
            let end = run(&brute, &origin, 40, precision);
            assert_distributed(&end.visible, &brute.marginal());
            assert_distributed(
                &Batch::Bits(end.hidden),
                &Brute::of(&brute.rbm().flipped()).marginal(),
            );
        }
    }
}

/// A start far from both modes' shares: annealing alone ends in the mode that is all off.
fn lopsided_path(brute: &Brute) -> Path {
    Path::straight(Independent(
        brute.rbm().visible().with_parameters(vec![-0.5; brute.visible], None),
    ))
}

#[test]
fn ladders_and_jumps_keep_the_models_distribution() {
    let brute = Brute::random(6, 4, 1.5, 4);
    let (anchors, straight) = (vec![Brute::random(6, 4, 1.0, 5).rbm()], lopsided_path(&brute));
    let landmarks = BitMatrix::from_fn(3, 4, |row, unit| row == unit);
    for (path, rungs) in [
        (straight.clone(), &[0.0, 0.4, 0.7][..]),
        (Path { anchors, ..straight.clone() }, &[0.0, 0.6, 1.0, 1.5]),
        (Path { landmarks, ..straight }, &[]),
    ] {
        let mut engine = CpuEngine::new(brute.rbm(), Precision::Auto, 2);
        engine.load_path(&path);
        let states = &BitMatrix::zeros(10_000 * (rungs.len() + 1), 4);
        engine.start_chains(Start::Hidden { states, rungs }, Stream::new(0));
        // The last sweep is one with a jump.
        engine.advance(0..65, Stream::new(1));
        assert_distributed(&engine.states().unwrap().visible, &brute.marginal());
    }
}

#[test]
fn separate_modes_get_their_shares_by_tempering_or_jumps_and_plain_chains_are_seen_to_stick() {
    let brute = Brute::two_modes(12, 0.7);
    let (path, quiet) = (lopsided_path(&brute), &mut |_| Ok(()));
    let engine = &mut CpuEngine::new(brute.rbm(), Precision::Auto, 2);
    let landmarks = BitMatrix::from_fn(5, 1, |row, _| row == 0);
    let lengths = survey(engine, &path, Stream::new(0), quiet).unwrap();
    for ladder in
        [Ladder::spaced(path.clone(), &lengths), Ladder::plain(&Path { landmarks, ..path.clone() })]
    {
        let mut sampler = Sampler::new(engine, &ladder, Stream::new(1), quiet).unwrap();
        let lag = sampler.mix(4096, quiet).unwrap().unwrap();
        let on = sampler
            .collect(2000, lag, quiet)
            .unwrap()
            .hidden
            .iter()
            .filter(|state| state[0] == 1)
            .count();
        assert_near(on as f64 / 2000.0, 0.7, 5.0 * (0.21f64 / 2000.0).sqrt());
    }
    let even =
        Path::straight(Independent(brute.rbm().visible().with_parameters(vec![0.0; 12], None)));
    let mut plain = Sampler::new(engine, &Ladder::plain(&even), Stream::new(1), quiet).unwrap();
    assert_eq!(plain.mix(512, quiet), Ok(None));
}

#[test]
fn recall_is_the_share_of_variance_that_persists() {
    let bits = |seed: u64| {
        Batch::Bits(BitMatrix::from_fn(400, 100, |row, unit| {
            Stream::new(if unit < 30 { 0 } else { seed }).uniform(100 * row + unit) < 0.3
        }))
    };
    let found = Recall::between(&bits(1), &bits(2));
    assert_near(found.mean(), 0.3, 5.0 * 2f64.sqrt() * found.chance);
}

#[test]
fn a_few_chains_that_are_stuck_in_a_small_mode_are_noticed() {
    let bits = |stuck, seed| {
        let is_flipped = |row: usize, unit| Stream::new(seed).uniform(100 * row + unit) < 0.05;
        Batch::Bits(BitMatrix::from_fn(256, 100, |row, unit| {
            (row < stuck && unit < 50) != is_flipped(row, unit)
        }))
    };
    assert!(Recall::between(&bits(3, 1), &bits(3, 2)).exceeds(5.0));
    assert!(!Recall::between(&bits(0, 1), &bits(0, 2)).exceeds(5.0));
}
