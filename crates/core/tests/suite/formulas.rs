use harmonium_core::Independent;

use harmonium_kernels::{Batch, Matrix, Pool, Stream};

use crate::assert_near;
use crate::brute::{Brute, all_states, means, rows_of, states};
use crate::mixed_brute::terms_of;

fn machines() -> impl Iterator<Item = Brute> {
    let shapes = [(1, 1, 1.0), (5, 3, 1.0), (3, 6, 0.2), (8, 1, 2.0), (4, 4, 8.0)];
    shapes.into_iter().zip(0..).map(|((m, n, spread), seed)| Brute::random(m, n, spread, seed))
}

/// Every state, and some rows of probabilities.
fn inputs(units: usize) -> [Batch; 2] {
    let grey = Matrix::from_fn(6, units, |row, unit| Stream::new(9).uniform(row * units + unit));
    [all_states(units), Batch::Dense(grey)]
}

#[test]
fn energy() {
    for brute in machines() {
        let pairs = 1 << (brute.visible + brute.hidden);
        let visible = all_states(brute.visible).select((0..pairs).map(|at| at >> brute.hidden));
        let hidden = all_states(brute.hidden).select((0..pairs).map(|at| at % (1 << brute.hidden)));
        let found = brute.rbm().energy(&visible, &hidden, &mut Pool::new(2));
        for ((v, h), found) in rows_of(&visible).iter().zip(rows_of(&hidden)).zip(found) {
            assert_near(found, brute.energy(v, &h), 2e-5);
        }
    }
}

#[test]
fn both_conditionals_and_the_reconstruction() {
    let pool = &mut Pool::new(2);
    for brute in machines() {
        let rbm = brute.rbm();
        for visible in inputs(brute.visible) {
            let found = rbm.hidden_means(&visible, pool);
            let rebuilt = rbm.flipped().hidden_means(&Batch::Dense(found.clone()), pool);
            for (row, v) in rows_of(&visible).iter().enumerate() {
                let hidden = means(&brute.given_visible(v));
                found.row(row).iter().zip(&hidden).for_each(|(&a, &b)| assert_near(a, b, 2e-6));
                let expected = means(&brute.given_hidden(&hidden));
                rebuilt.row(row).iter().zip(expected).for_each(|(&a, b)| assert_near(a, b, 1e-5));
            }
        }
        let found = rbm.flipped().hidden_means(&all_states(brute.hidden), pool);
        for (row, h) in states(brute.hidden).iter().enumerate() {
            let expected = means(&brute.given_hidden(h));
            found.row(row).iter().zip(expected).for_each(|(&a, b)| assert_near(a, b, 2e-6));
        }
    }
}

#[test]
fn free_energy_and_its_two_splits() {
    let pool = &mut Pool::new(2);
    for brute in machines() {
        let rbm = brute.rbm();
        for visible in inputs(brute.visible) {
            let (free, parts) =
                (rbm.free_energy(&visible, pool), rbm.free_energy_parts(&visible, pool));
            let shares = rbm.expert_shares(&visible, pool);
            for (row, v) in rows_of(&visible).iter().enumerate() {
                assert_near(free[row], brute.free_energy(v), 2e-5);
                let (hidden, chances) = (states(brute.hidden), brute.given_visible(v));
                let energy: f64 =
                    hidden.iter().zip(&chances).map(|(h, p)| p * brute.energy(v, h)).sum();
                assert_near(parts[row].expected_energy, energy, 2e-5);
                assert_near(
                    parts[row].entropy,
                    -chances.iter().map(|p| p * p.ln()).sum::<f64>(),
                    1e-5,
                );
                // An expert's share is what the free energy loses if that unit may be on.
                for (unit, &share) in shares.row(row).iter().enumerate() {
                    let off =
                        chances.iter().enumerate().filter(|(state, _)| state >> unit & 1 == 0);
                    assert_near(share, -off.map(|(_, p)| p).sum::<f64>().ln(), 2e-5);
                }
            }
        }
    }
}

#[test]
fn pseudo_likelihood() {
    for brute in machines() {
        let terms = terms_of(&brute.rbm(), &all_states(brute.visible).into());
        let found = terms.iter().map(|row| row.iter().flatten().map(|it| it.log_p).sum::<f64>());
        let p = brute.marginal();
        for (state, found) in found.enumerate() {
            let term = |unit: usize| (p[state] / (p[state] + p[state ^ 1 << unit])).ln();
            assert_near(found, (0..brute.visible).map(term).sum::<f64>(), 5e-5);
        }
    }
}

#[test]
fn the_baseline_has_the_smoothed_means_of_the_data() {
    let data = Batch::Dense(Matrix::new(3, 3, vec![0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.25]));
    let baseline =
        Independent::fit(Brute::random(3, 1, 1.0, 0).rbm().visible().layout(), &data.into());
    let chances: Vec<_> =
        baseline.log_likelihood(&all_states(3).into()).into_iter().map(f64::exp).collect();
    assert_near(chances.iter().sum::<f64>(), 1.0, 1e-6);
    for (found, expected) in means(&chances).into_iter().zip([0.5 / 4.0, 3.5 / 4.0, 1.75 / 4.0]) {
        assert_near(found, expected, 1e-6);
    }
}
