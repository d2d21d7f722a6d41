//! The Replicated Softmax, against sums over every sequence of words and every hidden state.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::engine::{CpuEngine, Engine, Start};
use harmonium_core::likelihood::{
    Annealing, anneal_lengths, draw_documents, exact_log_zs, reverse_log_zs,
};
use harmonium_core::units::{Kind, Layer, Layout};
use harmonium_kernels::{Batch, Matrix, Pool, Stream, Tiled};

use crate::brute::Brute;
use crate::gradient::PLAIN;
use crate::{PRECISIONS, assert_near};

fn machine(brute: &Brute) -> Rbm {
    let plain = brute.rbm();
    let layout = Arc::new(Layout::of(Kind::Counts, brute.visible));
    let weights = Tiled::from_matrix(&plain.weights().to_matrix());
    Rbm::new(
        Layer::new(layout, plain.visible().bias().to_vec(), None),
        plain.hidden().clone(),
        weights,
    )
}

/// `Σₕ exp(−E)` of a sequence of words.
fn weight(brute: &Brute, words: &[usize]) -> f64 {
    let (m, n, all) = (brute.visible, brute.hidden, &brute.parameters);
    let gain = |state: usize, word: usize| {
        let on = (0..n).filter(|unit| state >> unit & 1 == 1);
        all[m * n + word] + on.map(|unit| all[word * n + unit] + all[m * n + m + unit]).sum::<f64>()
    };
    (0..1 << n).map(|state| words.iter().map(|&word| gain(state, word)).sum::<f64>().exp()).sum()
}

fn log_z(brute: &Brute, length: u32) -> f64 {
    let words = |code: usize| {
        Vec::from_iter((0..length).map(|at| code / brute.visible.pow(at) % brute.visible))
    };
    (0..brute.visible.pow(length)).map(|code| weight(brute, &words(code))).sum::<f64>().ln()
}

fn counts(documents: &[&[usize]], words: usize) -> Batch {
    let count = |row: usize, word| documents[row].iter().filter(|&&it| it == word).count() as f32;
    Batch::Dense(Matrix::from_fn(documents.len(), words, count)).select(0..documents.len())
}

const DOCUMENTS: [&[usize]; 4] = [&[2], &[0, 0, 3], &[1, 2, 3, 3, 3], &[1, 1]];

#[test]
fn free_energies_and_the_partition_function_of_each_length_match_enumeration() {
    let (brute, pool) = (Brute::random(4, 3, 0.8, 1), &mut Pool::new(2));
    let documents = [&DOCUMENTS[..], &[&[]]].concat();
    for (words, energy) in
        documents.iter().zip(machine(&brute).free_energy(&counts(&documents, 4), pool))
    {
        assert_near(-energy, weight(&brute, words).ln(), 1e-5);
    }
    let found =
        exact_log_zs(&machine(&brute), &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0], pool, &mut |_| Ok(()));
    found
        .unwrap()
        .into_iter()
        .zip(0..)
        .for_each(|(found, length)| assert_near(found, log_z(&brute, length), 1e-5));
}

#[test]
fn one_annealing_run_finds_every_length_and_its_reverse_agrees() {
    let (rbm, pool) = (machine(&Brute::random(30, 8, 0.3, 2)), &mut Pool::new(2));
    let (lengths, run) = ([0.0, 1.0, 7.0, 80.0, 3000.0], Annealing { chains: 200, steps: 1000 });
    let exact = exact_log_zs(&rbm, &lengths, pool, &mut |_| Ok(())).unwrap();
    let found = anneal_lengths(&rbm, &lengths, run, Stream::new(1), pool, &mut |_| Ok(())).unwrap();
    for (found, &exact) in found.log_zs.iter().zip(&exact) {
        assert!(found.log.stderr < 0.2);
        assert_near(found.log.value, exact, 5.0 * found.log.stderr + 1e-6 * exact.abs());
    }
    let documents = draw_documents(&rbm, &Batch::Bits(found.states[3].clone()), 80, Stream::new(2));
    assert!(documents.iter().all(|row| row.total() == 80.0));
    let reverse =
        reverse_log_zs(&rbm, &documents, 1000, Stream::new(3), pool, &mut |_| Ok(())).unwrap();
    assert_near(reverse.iter().sum::<f64>() / 200.0, exact[3], 0.2);
}

#[test]
fn with_many_chains_an_update_is_the_gradient_of_the_log_likelihood() {
    let (brute, chains) = (Brute::random(4, 3, 0.3, 3), 100_000);
    let log_likelihood =
        |it: &Brute, words: &[usize]| weight(it, words).ln() - log_z(it, words.len() as u32);
    let gradient =
        brute.gradient(|it| DOCUMENTS.iter().map(|words| log_likelihood(it, words) / 4.0).sum());
    for precision in PRECISIONS {
        let mut engine = CpuEngine::new(machine(&brute), precision, 2);
        engine.load_data(Arc::new(counts(&DOCUMENTS, 4).into()));
        engine.select_batch(&Vec::from_iter((0..chains).map(|chain| chain % 4)));
        engine.start_chains(Start::Batch, Stream::new(1));
        engine.advance(0..25, Stream::new(2));
        engine.update(&PLAIN, None, Stream::new(3));
        for ((after, before), &slope) in Brute::of(&engine.rbm().unwrap())
            .parameters
            .iter()
            .zip(&brute.parameters)
            .zip(&gradient)
        {
            // A statistic lies between 0 and the length.
            assert_near(after - before, slope, 5.0 * 1.6 / (chains as f64).sqrt());
        }
    }
}
