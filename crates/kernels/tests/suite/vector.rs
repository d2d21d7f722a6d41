use harmonium_kernels::{BitMatrix, Row, Stream, vector};
use proptest::prelude::*;

use crate::{assert_near, awkward_size, config, lattice_point, normal_matrix, random_bits};

fn sigmoid(x: f32) -> f64 {
    1.0 / (1.0 + f64::from(-x).exp())
}

fn inputs(len: usize, spread: f32, seed: u64) -> Vec<f32> {
    normal_matrix(1, len, spread, Stream::new(seed)).into_values()
}

#[test]
fn sigmoid_has_a_small_relative_error_everywhere() {
    let points: Vec<f32> = (-59_000..59_001).map(|at| at as f32 / 1000.0).collect();
    let mut values = points.clone();
    vector::sigmoid(&mut values);
    for (&x, &value) in points.iter().zip(&values) {
        // Without a fused multiply-add, the exponent is rounded as the input itself is.
        assert_near(f64::from(value) / sigmoid(x), 1.0, 4e-7 + 1e-7 * f64::from(x.abs()));
    }
}

#[test]
fn huge_inputs_saturate() {
    let inputs = [89.0, -89.0, 1e30, -1e30, f32::MAX, f32::MIN];
    let mut means = inputs;
    vector::sigmoid(&mut means);
    let mut bits = [0];
    vector::draw_bits(&inputs, 0, Stream::new(0), &mut bits);
    assert_eq!(bits, [0b01_0101]);
    for (x, mean) in inputs.into_iter().zip(means) {
        assert_near(mean, f32::from(x > 0.0), 1e-25);
    }
    assert_near(vector::softplus_sum(&[1000.0, -1000.0, 100.0]), 1100.0, 1e-9);
}

#[test]
fn units_that_share_a_number_are_independent_even_when_rare() {
    let (inputs, rows) =
        (Vec::from_iter((0..1024).map(|at| [0.3, -1.0, 2.0, -7.0][at % 64 / 16])), 20_000);
    let mut counts = [0.0; 16];
    for row in 0..rows {
        let mut words = [0; 16];
        vector::draw_bits(&inputs, 0, Stream::new(4).child(row), &mut words);
        for (word, lane) in words.into_iter().flat_map(|word| (0..16).map(move |lane| (word, lane)))
        {
            counts[(0..4).map(|part| (word >> (16 * part + lane) & 1) << part).sum::<u64>()
                as usize] += 1.0;
        }
    }
    for (pattern, count) in counts.into_iter().enumerate() {
        let share = |part: usize| {
            sigmoid(inputs[16 * part] * if pattern >> part & 1 == 1 { 1.0 } else { -1.0 })
        };
        let mean = (rows * 256) as f64 * (0..4).map(share).product::<f64>();
        assert_near(count, mean, 5.0 * mean.sqrt());
    }
}

#[test]
fn a_long_run_of_zeros_does_not_overflow_the_shared_logarithm() {
    assert_near(vector::softplus_sum(&[0.0; 100_000]), 1e5 * std::f64::consts::LN_2, 1e-6);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn softplus_sums(len in prop_oneof![awkward_size(), 500..1600usize], spread in 0.01f32..40.0, seed: u64) {
        let inputs = inputs(len, spread, seed);
        let expected: f64 = inputs.iter().map(|&x| f64::from(x).exp().ln_1p()).sum();
        assert_near(vector::softplus_sum(&inputs), expected, 2e-7 * (expected + len as f64));
    }

    #[test]
    fn softplus_rises(len in awkward_size(), spread in 0.01f32..40.0, size in -6f32..1.0, seed: u64) {
        let (before, rises) = (inputs(len, spread, seed), inputs(len, 10f32.powf(size), !seed));
        let after = Vec::from_iter(before.iter().zip(&rises).map(|(x, rise)| x + rise));
        let sum = |inputs: &[f32]| inputs.iter().map(|&x| f64::from(x).exp().ln_1p()).sum::<f64>();
        let is_small = rises.iter().all(|rise| rise.abs() < 0.12);
        let scale = if is_small { rises.iter().map(|it| f64::from(it.abs())).sum() } else { sum(&after) + len as f64 };
        assert_near(vector::softplus_rise(&before, &after), sum(&after) - sum(&before), 5e-7 * scale + 1e-11);
    }

    #[test]
    fn draws_follow_the_stream_and_leave_other_bits(len in prop_oneof![awkward_size(), 1000..2200usize], first in 0..130usize, seed: u64) {
        let (inputs, stream) = (inputs(len, 3.0, seed), Stream::new(seed).child(1));
        let before = random_bits(1, first + len + 70, 0.5, stream.child(2));
        let mut after: BitMatrix = before.clone();
        vector::draw_bits(&inputs, first, stream, after.row_mut(0));
        for unit in 0..before.columns() {
            let Some(&x) = unit.checked_sub(first).and_then(|at| inputs.get(at)) else {
                assert_eq!(after.get(0, unit), before.get(0, unit));
                continue;
            };
            let turns = (unit - first) % 64 / 16;
            let margin = sigmoid(x) - lattice_point(stream, unit - 16 * turns, turns as u32);
            assert!(margin.abs() < 2e-5 || after.get(0, unit) == (margin > 0.0));
        }
    }

    #[test]
    fn masked_sums(len in awkward_size(), seed: u64) {
        let (values, bits) = (inputs(len, 1.0, seed), random_bits(1, len, 0.4, Stream::new(!seed)));
        let expected: f64 = (0..len).filter(|&at| bits.get(0, at)).map(|at| f64::from(values[at])).sum();
        assert_near(vector::masked_sum(&values, bits.row(0)), expected, 1e-4);
        assert_near(Row::Bits(bits.row(0)).dot(&values), expected, 1e-12);
    }

    #[test]
    fn scaling_and_adding(len in awkward_size(), scale in -2f32..2.0, seed: u64) {
        let (values, offsets, mut out) = (inputs(len, 1.0, seed), inputs(len, 1.0, !seed), vec![9.0; len]);
        vector::scale_and_add(&values, scale, &offsets, &mut out);
        (0..len).for_each(|at| assert_near(out[at], scale * values[at] + offsets[at], 2e-6));
    }
}
