use std::sync::Arc;

use harmonium_core::engine::{Engine, Precision, Sparsity, Start, Update};
use harmonium_kernels::{Ascent, BitMatrix, Dataset, Rule, Stream};

use crate::mixed_brute::Mixed;
use crate::{AWKWARD, assert_all_near, on_cpu, on_gpu, random_rows};

const PLAIN: Update = Update {
    ascent: Ascent { rule: Rule::Plain, rate: 0.1, l1: 0.0, l2: 0.0 },
    centering: false,
    sparsity: None,
    learns_sigma: false,
};

fn recipes(number: u64) -> [Update; 4] {
    let sparsity = Some(Sparsity { target: 0.1, cost: 0.3 });
    let penalized = |rule, rate| Ascent { rule, rate, l1: 0.02, l2: 0.1 };
    [
        PLAIN,
        Update { sparsity, learns_sigma: true, ..PLAIN },
        Update { ascent: penalized(Rule::Momentum(0.8), 0.02), centering: true, sparsity, ..PLAIN },
        Update {
            ascent: penalized(Rule::Adam(number + 1), 0.003),
            centering: true,
            learns_sigma: true,
            ..PLAIN
        },
    ]
}

/// Chains that end at the means of given hidden states draw nothing, so engines must agree.
fn step(engine: &mut dyn Engine, recipe: usize, number: u64) {
    let chance = |row, unit| Stream::new(number).child(row as u64).uniform(unit);
    let states = &BitMatrix::from_fn(6, engine.shape().1, |row, unit| chance(row, unit) < 0.4);
    engine.select_batch(&Vec::from_iter((0..13).map(|at| (at * 3 + number as usize) % 20)));
    engine.start_chains(Start::Hidden { states, rungs: &[] }, Stream::new(0));
    engine.reconstruct();
    engine.update(&recipes(number)[recipe], None, Stream::new(0));
}

#[track_caller]
fn assert_alike(found: &dyn Engine, expected: &dyn Engine, tolerance: f64) {
    let [ours, theirs] = [found, expected].map(|it| Mixed::of(&it.rbm().unwrap()).parameters);
    assert_all_near(&ours, &theirs, tolerance);
    let [ours, theirs] = [found, expected].map(|it| it.memory().unwrap().unwrap());
    assert_all_near(ours.optimizer.values(), theirs.optimizer.values(), tolerance);
    assert_all_near(&ours.visible_offsets, &theirs.visible_offsets, tolerance);
    assert_all_near(&ours.hidden_offsets, &theirs.hidden_offsets, tolerance);
}

#[test]
fn every_kind_of_update_is_the_processors_and_either_can_take_over() {
    for (blocks, hidden) in AWKWARD {
        let rbm = Mixed::random(blocks, hidden, 0.1, 1).rbm();
        let data = Arc::new(Dataset::from(random_rows(20, rbm.shape().0, 0.4, hidden % 2 == 1)));
        for recipe in 0..recipes(0).len() {
            let mut engines = [on_gpu(&rbm, Precision::F32), on_cpu(&rbm)];
            for engine in &mut engines {
                engine.load_data(Arc::clone(&data));
                (0..3).for_each(|number| step(&mut **engine, recipe, number));
            }
            // Adam makes a full step of a slope that is all rounding.
            let tolerance = if recipe == 3 { 3e-4 } else { 3e-5 };
            assert_alike(&*engines[0], &*engines[1], tolerance);

            let [gpu, cpu] = engines.each_ref().map(|it| it.rbm().unwrap());
            let mut heirs = [on_cpu(&gpu), on_gpu(&cpu, Precision::F32)];
            for (heir, engine) in heirs.iter_mut().zip(&mut engines) {
                heir.load_data(Arc::clone(&data));
                heir.restore(&engine.memory().unwrap().unwrap());
                [&mut *heir, &mut *engine].into_iter().for_each(|it| step(&mut **it, recipe, 3));
                assert_alike(&**heir, &**engine, tolerance);
            }
        }
    }
}

#[test]
fn half_weights_follow_the_updates() {
    for (blocks, hidden) in &AWKWARD[..5] {
        let rbm = Mixed::random(blocks, *hidden, 0.1, 1).rbm();
        let data = Arc::new(Dataset::from(random_rows(20, rbm.shape().0, 0.4, false)));
        let mut trained = on_gpu(&rbm, Precision::Auto);
        trained.load_data(data);
        (0..3).for_each(|number| step(&mut *trained, 0, number));
        // The device has rounded the weights of one engine, and the host those of the other.
        let [ours, theirs] =
            [trained.sibling(trained.rbm().unwrap()).unwrap(), trained].map(|mut engine| {
                engine.start_chains(Start::Blank(20), Stream::new(0));
                engine.anneal(&[1.0, 0.9, 0.5], 0..2, Stream::new(1));
                (engine.states().unwrap(), engine.log_weights().unwrap())
            });
        assert_eq!(ours, theirs);
    }
}
