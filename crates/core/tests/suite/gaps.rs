//! Rows with missing cells, against sums over those cells.

use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::likelihood::Estimate;
use harmonium_core::similarity_weights;
use harmonium_core::units::Kind;
use harmonium_kernels::{Batch, BitMatrix, Pool, Stream};

use crate::assert_near;
use crate::mixed::assert_means;
use crate::mixed_brute::{GAP, Mixed, machines, rows, terms_of};

#[test]
fn likelihoods_means_and_draws_match_the_sums() {
    for brute in machines(4, 0.6) {
        let (rbm, base, data) = (brute.rbm(), brute.base(), brute.dataset(&rows()));
        // The rough effort has to go by the hidden layer for the last row.
        for inference in
            [Effort::Full, Effort::Rough].map(|effort| Inference::new(&rbm, &base, effort))
        {
            let energies = inference
                .free_energy(&data, Stream::new(0), &mut Pool::new(2), &mut |_| Ok(()))
                .unwrap();
            for (row, (log_sum, visible, hidden)) in
                rows().iter().map(|row| brute.sum(row)).enumerate()
            {
                assert_near(-energies[row], log_sum, 5e-5);
                if row > 0 {
                    let given = inference.given(&data, row);
                    let means = given.means(Stream::new(0));
                    let expected = visible.iter().chain(&hidden);
                    means
                        .visible
                        .iter()
                        .chain(&means.hidden)
                        .zip(expected)
                        .for_each(|(&a, &b)| assert_near(a, b, 2e-5));
                    assert_means(&Batch::Dense(given.draws(20_000, Stream::new(1))), &visible);
                }
            }
        }
    }
}

#[test]
fn where_the_sums_are_too_long_chains_estimate_them() {
    for brute in machines(500, 0.06) {
        let (rbm, base, row) = (brute.rbm(), brute.base(), &rows()[4..]);
        let (inference, (log_sum, visible, hidden)) =
            (Inference::new(&rbm, &base, Effort::Full), brute.sum(&row[0]));
        let (given, streams) = (inference.given(&brute.dataset(row), 0), (0..200).map(Stream::new));
        let ratio = Estimate::mean_of(&Vec::from_iter(
            streams.clone().map(|it| (-given.free_energy(it) - log_sum).exp()),
        ));
        assert!(ratio.stderr > 1e-4 && ratio.stderr < 0.02);
        assert_near(ratio.value, 1.0, 5.0 * ratio.stderr);
        let means = Vec::from_iter(
            streams.clone().map(|it| given.means(it)).map(|it| [it.visible, it.hidden].concat()),
        );
        for (unit, &expected) in visible.iter().chain(&hidden).enumerate() {
            let found =
                Estimate::mean_of(&Vec::from_iter(means.iter().map(|it| f64::from(it[unit]))));
            assert!(found.stderr < 0.005);
            assert_near(found.value, expected, 5.0 * found.stderr + 1e-6);
        }
        let draws = streams.flat_map(|it| given.draws(1, it).into_values()).collect();
        assert_means(&Batch::Dense(harmonium_kernels::Matrix::new(200, 8, draws)), &visible);
    }
}

#[test]
fn the_baseline_sums_gaps_out_too() {
    for mut brute in machines(1, 0.6) {
        brute.parameters[..8].fill(0.0);
        let found = harmonium_core::Independent(brute.rbm().visible().clone())
            .log_likelihood(&brute.dataset(&rows()));
        rows().iter().zip(found).for_each(|(row, found)| {
            assert_near(found, brute.sum(row).0 - brute.everything().0, 5e-5)
        });
    }
}

#[test]
fn a_cells_term_is_the_rows_likelihood_over_that_without_the_cell() {
    for brute in machines(4, 0.4) {
        let terms = terms_of(&brute.rbm(), &brute.dataset(&rows()[..3]));
        for (index, (row, terms)) in rows().iter().zip(terms).enumerate() {
            for ((kind, cell), term) in brute.layout.cells().zip(terms) {
                assert_eq!(term.is_none(), row[cell.start].is_nan());
                let (Some(term), mut without) = (term, row.clone()) else { continue };
                without[cell.clone()].fill(GAP);
                // With gaps it is an estimate, from 16 draws.
                assert_near(
                    term.log_p,
                    brute.sum(row).0 - brute.sum(&without).0,
                    if index == 0 { 5e-5 } else { 0.5 },
                );
                if index == 0 && kind != Kind::Gaussian {
                    let means = &brute.sum(&without).1[cell];
                    let best =
                        means.iter().copied().fold(1.0 - means.iter().sum::<f64>(), f64::max);
                    assert_near(term.surprise, best.ln() - term.log_p, 5e-5);
                }
            }
        }
    }
}

#[test]
fn a_wild_value_is_the_greatest_surprise() {
    let (brute, mut row) =
        (Mixed::random(&crate::mixed_brute::BLOCKS, 4, 0.4, 1), rows()[0].clone());
    row[1] = 1e4;
    let terms = terms_of(&brute.rbm(), &brute.dataset(&[row])).remove(0);
    let surprises = Vec::from_iter(terms.into_iter().flatten().map(|term| term.surprise));
    assert_near(surprises[1] / (0.5 * (1e4 / (-0.7f64).exp()).powi(2)), 1.0, 1e-3);
    assert!(surprises.iter().all(|&it| it <= surprises[1]));
}

#[test]
fn near_copies_share_their_weight() {
    let rows = [[0, 1, 2, 3], [0, 1, 2, 70], [0, 1, 71, 70], [4, 5, 6, 7]];
    let rows = Batch::Bits(BitMatrix::from_fn(4, 72, |row, unit| rows[row].contains(&unit)));
    let weights = similarity_weights(&rows, 3, &mut Pool::new(2), &mut |_| Ok(())).unwrap();
    assert_eq!(weights, [0.5, 1.0 / 3.0, 0.5, 1.0]);
}
