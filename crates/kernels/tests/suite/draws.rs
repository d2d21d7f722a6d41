//! Normal and categorical draws, against scalar twins on the same uniform numbers.

use harmonium_kernels::{Stream, vector};
use proptest::prelude::*;

use crate::{assert_near, awkward_size, config, lattice_point, normal_matrix};

/// `Φ`, by its power series.
fn normal_cdf(x: f64) -> f64 {
    let terms = (0..200)
        .scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 3))));
    0.5 + terms.sum::<f64>() * (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt()
}

#[test]
fn normal_draws_are_the_quantiles_of_their_uniform_numbers_far_into_the_tails() {
    let (stream, mut draws) = (Stream::new(1), vec![0.0; 200_003]);
    vector::draw_normals(&vec![0.5; draws.len()], 7, stream, &mut draws);
    assert!(draws.iter().any(|&draw| draw > 4.5));
    for (at, draw) in draws.into_iter().enumerate() {
        let (found, expected) =
            (normal_cdf(f64::from(draw) - 0.5), f64::from(stream.uniform(7 + at)));
        assert_near(found, expected, 1e-5 * expected.min(1.0 - expected));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn softmax_and_its_draws_match_their_twins(
        sizes in prop_oneof![
            proptest::collection::vec(prop_oneof![awkward_size(), 1..9usize], 1..150),
            (1..26usize, 1..150usize).prop_map(|(size, groups)| vec![size; groups]),
        ],
        spread in prop_oneof![Just(2f32), Just(100.0)],
        seed: u64,
    ) {
        let ends = Vec::from_iter(sizes.iter().scan(0, |end, size| Some(*end + size).inspect(|it| *end = *it)));
        let inputs = normal_matrix(1, ends[ends.len() - 1], spread, Stream::new(seed)).into_values();
        let (stream, mut chosen) = (Stream::new(seed).child(1), Vec::new());
        vector::draw_categories(&mut inputs.clone(), &ends, 3, stream, |unit| chosen.push(unit));
        assert_eq!(chosen.len(), sizes.len());
        for (index, ((end, size), chosen)) in ends.into_iter().zip(sizes).zip(chosen).enumerate() {
            let (start, group) = (end - size, &inputs[end - size..end]);
            let total: f64 = group.iter().map(|&x| f64::from(x).exp()).sum();
            assert_near(vector::log_sum_exp(group), total.ln(), 1e-5);
            let (shares, mut found) = (Vec::from_iter(group.iter().map(|&x| f64::from(x).exp() / total)), group.to_vec());
            vector::softmax(&mut found);
            found.into_iter().zip(&shares).for_each(|(found, &share)| assert_near(found, share, 1e-5));
            let place = chosen - start;
            let lane = |lane: usize| shares.iter().skip(lane).step_by(8);
            let before: f64 = (0..place % 8).flat_map(lane).sum();
            let (ours, above): (f64, f64) = (lane(place % 8).sum(), lane(place % 8).take(place / 8).sum());
            let [across, down] = [0, 1].map(|turns| lattice_point(stream, 3 + index, turns));
            assert_near(across, before + ours / 2.0, ours / 2.0 + 5e-5);
            assert_near(down * ours, above + shares[place] / 2.0, shares[place] / 2.0 + 5e-5 * ours);
        }
    }

    #[test]
    fn multinomial_counts_follow_the_softmax(len in awkward_size(), spread in prop_oneof![Just(1f32), Just(50.0)], seed: u64) {
        let (inputs, draws) = (normal_matrix(1, len, spread, Stream::new(seed)).into_values(), 20_003);
        let (mut multinomial, mut counts) = (vector::Multinomial::default(), vec![0.0; len]);
        let log_total = inputs.iter().map(|&x| f64::from(x).exp()).sum::<f64>().ln();
        assert_near(multinomial.set(&inputs), log_total, 1e-4);
        multinomial.draw(draws, 1.0, Stream::new(seed).child(1));
        multinomial.take().for_each_nonzero(|at, count| counts[at] = f64::from(count));
        assert_eq!((counts.iter().sum::<f64>(), multinomial.take().nonzeros()), (draws as f64, 0));
        for (count, input) in counts.into_iter().zip(inputs) {
            let mean = draws as f64 * (f64::from(input) - log_total).exp();
            assert_near(count, mean, 5.0 * mean.sqrt() + if mean < 1e-6 { 0.5 } else { 4.0 });
        }
    }

    #[test]
    fn dot_products_match_their_twin(len in awkward_size(), seed: u64) {
        let pair = normal_matrix(2, len, 1.0, Stream::new(seed));
        let expected: f64 = pair.row(0).iter().zip(pair.row(1)).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
        assert_near(vector::dot(pair.row(0), pair.row(1)), expected, 1e-4);
    }
}
