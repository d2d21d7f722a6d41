use harmonium_core::Rbm;
use harmonium_core::engine::{Accelerator, Precision, Start};
use harmonium_core::units::{Kind, Layer, Layout};
use harmonium_kernels::{Batch, BitMatrix, Pool, Stream};

use crate::mixed_brute::Mixed;
use crate::{AWKWARD, GPU, assert_all_near, assert_near, on_cpu, on_gpu, quiet, random_rows};

#[test]
fn hidden_means_are_the_processors_for_every_form_of_rows() {
    let mut forms = [false; 3];
    for (blocks, hidden) in AWKWARD {
        let rbm = Mixed::random(blocks, hidden, 0.3, 1).rbm();
        let linear =
            Layer::new(Layout::of(Kind::Gaussian, hidden), rbm.hidden().bias().to_vec(), None);
        for rbm in [Rbm::new(rbm.visible().clone(), linear, rbm.weights().clone()), rbm] {
            for (share, real) in [(0.5, false), (0.05, true), (1.0, true)] {
                let rows = random_rows(19, rbm.shape().0, share, real);
                forms[match rows {
                    Batch::Bits(_) => 0,
                    Batch::Sparse(_) => 1,
                    Batch::Dense(_) => 2,
                }] = true;
                let found = GPU.hidden_means(&rbm, &rows, &mut quiet).unwrap();
                assert_all_near(
                    found.values(),
                    rbm.hidden_means(&rows, &mut Pool::new(1)).values(),
                    2e-5,
                );
            }
        }
    }
    assert_eq!(forms, [true; 3]);
}

#[test]
fn parameters_and_states_come_back_as_they_went() {
    for (blocks, hidden) in AWKWARD {
        let rbm = Mixed::random(blocks, hidden, 0.3, 1).rbm();
        let states = &BitMatrix::from_fn(9, hidden, |row, unit| (row * unit + unit) % 3 == 0);
        let mut engine = on_gpu(&rbm, Precision::Auto);
        engine.start_chains(Start::Hidden { states, rungs: &[] }, Stream::new(0));
        assert_eq!((&engine.rbm().unwrap(), &engine.ladder_states().unwrap()), (&rbm, states));
    }
}

/// Each draw is scored against its own conditional, after sweeps whose sums only followed changes.
#[test]
fn draws_follow_the_processors_conditionals_at_awkward_sizes() {
    for (blocks, hidden) in AWKWARD {
        let (rbm, pool) = (Mixed::random(blocks, hidden, 0.3, 1).rbm(), &mut Pool::new(1));
        let mut engine = on_gpu(&rbm, Precision::Auto);
        engine.start_chains(Start::Blank(400), Stream::new(0));
        engine.advance(0..5, Stream::new(1));
        let before = Batch::Bits(engine.states().unwrap().hidden);
        engine.advance(5..6, Stream::new(1));
        let after = engine.states().unwrap();
        for (rbm, given, drawn) in [
            (&rbm.flipped(), &before, &after.visible),
            (&rbm, &after.visible, &Batch::Bits(after.hidden)),
        ] {
            let (means, drawn) = (rbm.hidden_means(given, pool), drawn.to_matrix());
            let is_real =
                |unit| rbm.hidden().layout().units_of(Kind::Gaussian).any(|it| it == unit);
            for unit in 0..means.columns() {
                let sigma = is_real(unit).then(|| rbm.hidden().log_sigma().unwrap()[unit].exp());
                let (mut errors, mut squares, mut variance) = (0.0, 0.0, 0.0);
                for row in 0..means.rows() {
                    let (mean, value) = (means.row(row)[unit], drawn.row(row)[unit]);
                    errors += value - mean;
                    squares += (value - mean).powi(2);
                    variance += sigma.map_or(mean * (1.0 - mean), |it| it * it);
                }
                // The constant allows for the long tail of rare units.
                let tolerance = f64::from(5.5 * variance.sqrt() + 4.0);
                assert_near(errors, 0.0, tolerance);
                assert_near(squares, variance, 1.5 * tolerance);
            }
        }
    }
}

#[test]
fn visible_means_are_the_processors() {
    let rbm = Mixed::random(
        &[(Kind::Gaussian, 3), (Kind::Categorical, 70), (Kind::Bernoulli, 130)],
        9,
        2.0,
        1,
    )
    .rbm();
    let states = &BitMatrix::from_fn(9, 9, |row, unit| (row + unit * unit) % 3 == 0);
    let [found, expected] = [on_gpu(&rbm, Precision::F32), on_cpu(&rbm)].map(|mut engine| {
        engine.start_chains(Start::Hidden { states, rungs: &[] }, Stream::new(0));
        engine.reconstruct();
        engine.states().unwrap().visible.to_matrix()
    });
    assert_all_near(found.values(), expected.values(), 1e-5);
}
