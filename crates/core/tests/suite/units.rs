//! What every kind of unit must do, alone and in a mixture.

use harmonium_core::Independent;
use harmonium_core::units::{Kind, Layer};
use harmonium_kernels::{Batch, Dataset, Row, Stream};

use crate::assert_near;
use crate::brute::rows_of;
use crate::gradient::column_means;
use crate::mixed_brute::{BLOCKS, Mixed};

const DRAWS: usize = 40_000;

/// Machines whose one hidden unit has no weights, so that their visible layers stand alone.
fn layers() -> impl Iterator<Item = (Mixed, Layer)> {
    let (bernoulli, gaussian, group) = (Kind::Bernoulli, Kind::Gaussian, Kind::Categorical);
    let kinds: [&[(Kind, usize)]; 6] = [
        &[(bernoulli, 5)],
        &[(gaussian, 2)],
        &[(group, 1)],
        &[(group, 21), (group, 3), (group, 70)],
        &[(group, 4), (bernoulli, 3)],
        &BLOCKS,
    ];
    let layer = |blocks: &[(Kind, usize)]| {
        let mut alone = Mixed::random(blocks, 1, 1.0, 3);
        let units = alone.layout.units();
        alone.parameters[..units].fill(0.0);
        alone.parameters[2 * units] = -700.0;
        (alone.clone(), alone.rbm().visible().clone())
    };
    Vec::from_iter(kinds.map(layer)).into_iter()
}

fn means(layer: &Layer) -> Vec<f32> {
    let mut means = layer.bias().to_vec();
    layer.to_means(&mut means);
    means
}

fn draws(layer: &Layer, inputs: &[f32], as_bits: bool) -> Vec<Vec<f64>> {
    let mut states = Batch::default();
    states.reset(DRAWS, layer.units(), as_bits);
    for row in 0..DRAWS {
        // The first draw leaves something behind for the second to clear.
        for seed in 0..2 {
            layer.draw(
                &mut inputs.to_vec(),
                Stream::new(seed).child(row as u64),
                states.row_mut(row),
            );
        }
    }
    rows_of(&states)
}

#[test]
fn the_log_normalizer_is_the_sum_or_integral() {
    for (brute, layer) in layers() {
        assert_near(layer.log_normalizer(layer.bias()), brute.everything().0, 2e-5);
    }
}

#[test]
fn its_slope_is_the_mean_statistic() {
    for (brute, layer) in layers() {
        assert!(
            Independent(layer.clone())
                .means()
                .iter()
                .zip(brute.everything().1)
                .all(|(&a, b)| (f64::from(a) - b).abs() < 1e-5)
        );
        for (unit, mean) in means(&layer).into_iter().enumerate() {
            let [above, below] = [0.02, -0.02].map(|by| {
                let mut inputs = layer.bias().to_vec();
                inputs[unit] += by;
                layer.log_normalizer(&inputs)
            });
            assert_near(mean, (above - below) / 0.04, 1e-4);
        }
    }
}

#[test]
fn draws_have_the_right_moments_and_entropy_and_a_fit_recovers_the_layer() {
    for (_, layer) in layers() {
        for as_bits in [false, layer.has_bit_states()] {
            let (rows, means) = (draws(&layer, layer.bias(), as_bits), means(&layer));
            for (kind, cell) in layer.layout().cells() {
                assert!(
                    kind != Kind::Categorical
                        || rows.iter().all(|row| row[cell.clone()].iter().sum::<f64>() == 1.0)
                );
                for unit in cell {
                    let mean = f64::from(means[unit]);
                    let variance = if kind == Kind::Gaussian { 1.0 } else { mean * (1.0 - mean) };
                    let moment = |power| {
                        rows.iter().map(|row| (row[unit] - mean).powi(power)).sum::<f64>()
                            / DRAWS as f64
                    };
                    assert_near(moment(1), 0.0, 5.0 * (variance / DRAWS as f64).sqrt() + 1e-4);
                    assert_near(
                        moment(2),
                        variance,
                        5.0 * (2.0 * variance / DRAWS as f64).sqrt() + 1e-4,
                    );
                }
            }
            let sigma = |unit: usize| layer.log_sigma().map_or(1.0, |logs| logs[unit].exp());
            let values = rows
                .iter()
                .flat_map(|row| row.iter().enumerate().map(|(unit, &s)| s as f32 * sigma(unit)));
            let data = Dataset::from(Batch::Dense(harmonium_kernels::Matrix::new(
                DRAWS,
                layer.units(),
                values.collect(),
            )));
            let surprise = |layer: Independent| {
                -column_means(&Vec::from_iter(
                    layer.log_likelihood(&data).into_iter().map(|it| vec![it]),
                ))[0]
            };
            let own = surprise(Independent(layer.clone()));
            assert_near(own, layer.entropy(layer.bias()), 5.0 * 2.0 / (DRAWS as f64).sqrt());
            // A fit gains about half a nat in all for each parameter.
            assert_near(
                surprise(Independent::fit(layer.layout(), &data)),
                own,
                (layer.units() + 10) as f64 / DRAWS as f64,
            );
        }
    }
}

#[test]
fn huge_inputs_stay_finite_and_keep_their_odds() {
    let (_, layer) = layers().nth(4).unwrap();
    let inputs = [1000.0, 1000.0 + 3f32.ln(), -1000.0, 0.0, 200.0, -200.0, 0.0];
    assert_near(layer.log_normalizer(&inputs), 1200.0 + 8f64.ln(), 1e-3);
    for (found, expected) in column_means(&draws(&layer, &inputs, true))
        .into_iter()
        .zip([0.25, 0.75, 0.0, 0.0, 1.0, 0.0, 0.5])
    {
        assert_near(found, expected, 5.0 * 0.5 / (DRAWS as f64).sqrt());
    }
}

#[test]
fn a_fit_in_two_parts_is_the_fit_to_both() {
    let (brute, layer) = layers().last().unwrap();
    let data = brute.dataset(&draws(&layer, layer.bias(), false)[..300]);
    let [first, second] = [0..100, 100..300].map(|rows| data.select(&Vec::from_iter(rows)));
    let (parts, whole) = (
        Independent::fit(layer.layout(), &first).extended(100, &second),
        Independent::fit(layer.layout(), &data),
    );
    for row in
        data.values.iter().take(20).chain([Row::Dense(&[3.0, -3.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0])])
    {
        assert_near(parts.0.log_weight(row), whole.0.log_weight(row), 1e-4);
    }
}
