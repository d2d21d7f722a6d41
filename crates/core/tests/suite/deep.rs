//! Backpropagation against finite differences, and the bound against enumeration.

use std::sync::Arc;

use harmonium_core::deep::{
    Backprop, Examples, Network, Regimen, draw_upward, feed_forward, layer_gains,
};
use harmonium_core::engine::{CpuEngine, Engine, Precision, Start};
use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::units::{Block, Kind, Layer, Layout};
use harmonium_core::{Independent, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Matrix, Pool, Stream};

use crate::brute::{Brute, rows_of};
use crate::gradient::PLAIN;
use crate::{assert_near, one_step};

const ROWS: usize = 19;
const NO_REGIMEN: Regimen = Regimen { dropout: [0.0; 2], pretrained: (0, 1.0), warm_up: 0 };

fn normals(key: u64, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, at| 0.7 * Stream::new(key).normal(row * columns + at))
}

/// Logistic, linear and logistic layers, under a Gaussian, a binary and three categorical outputs.
fn network() -> Network {
    let output = [(Kind::Gaussian, 1), (Kind::Bernoulli, 1), (Kind::Categorical, 3)]
        .map(|(kind, units)| Block { kind, units });
    let layouts = [
        Layout::of(Kind::Bernoulli, 17),
        Layout::of(Kind::Gaussian, 2),
        Layout::of(Kind::Bernoulli, 7),
        Layout::from_iter(output),
    ];
    let layer = |((layout, inputs), key): ((Layout, usize), u64)| {
        let (units, layout) = (layout.units(), Arc::new(layout));
        Network::layer(
            &normals(key, inputs, units),
            &layout,
            normals(key + 9, 1, units).into_values(),
        )
    };
    Network(layouts.into_iter().zip([3, 17, 2, 7]).zip(1..).map(layer).collect())
}

fn examples() -> Examples {
    let target = |row: usize, unit| match unit {
        0 => row as f32 / 9.0,
        1 => 0.25 * (row % 5) as f32,
        _ => f32::from(row % 3 + 2 == unit),
    };
    let unknown = Some(BitMatrix::from_fn(ROWS, 5, |row, unit| (row, unit) == (4, 0)));
    let targets = Dataset { unknown, ..Batch::Dense(Matrix::from_fn(ROWS, 5, target)).into() };
    Examples { inputs: Arc::new(Batch::Dense(normals(5, ROWS, 3))), targets: Arc::new(targets) }
}

/// Each layer's weights row by row, with its bias as the last row.
fn parameters(network: &Network) -> Vec<Vec<f64>> {
    let of_layer = |it: &Rbm| {
        [it.weights().to_matrix().values(), it.hidden().bias()]
            .concat()
            .into_iter()
            .map(f64::from)
            .collect()
    };
    network.0.iter().map(of_layer).collect()
}

/// What each layer is given, and the inputs of the output units.
fn activities(layers: &[Vec<f64>], row: &[f64]) -> Vec<Vec<f64>> {
    let mut all = vec![row.to_vec()];
    for (index, layer) in layers.iter().enumerate() {
        let (given, units) =
            ([&all[index][..], &[1.0]].concat(), layer.len() / (all[index].len() + 1));
        let inputs = (0..units).map(|unit| {
            given.iter().zip(layer.chunks(units)).map(|(x, row)| x * row[unit]).sum::<f64>()
        });
        all.push(
            inputs.map(|x| if index % 2 == 0 { 1.0 / (1.0 + (-x).exp()) } else { x }).collect(),
        );
    }
    all
}

fn objective(layers: &[Vec<f64>]) -> f64 {
    let Examples { inputs, targets } = examples();
    let of_row = |(row, (inputs, t)): (usize, (&Vec<f64>, Vec<f64>))| {
        let y = &activities(layers, inputs)[4];
        let real = if row == 4 { 0.0 } else { -0.5 * (y[0] - t[0]).powi(2) };
        let chosen: f64 = (1..5).map(|at| t[at] * y[at]).sum();
        real + chosen - y[1].exp().ln_1p() - y[2..].iter().map(|it| it.exp()).sum::<f64>().ln()
    };
    rows_of(&inputs).iter().zip(rows_of(&targets.values)).enumerate().map(of_row).sum::<f64>()
        / ROWS as f64
}

#[test]
fn an_update_follows_the_gradient_in_the_centered_parameters() {
    let regimen = Regimen { pretrained: (2, 0.5), ..NO_REGIMEN };
    let mut run = Backprop::new(&network(), examples(), one_step(ROWS), regimen, 2);
    run.step();
    let (before, after) = (parameters(&network()), parameters(&run.network()));
    let seen =
        Vec::from_iter(rows_of(&examples().inputs).iter().map(|row| activities(&before, row)));
    for layer in 0..4 {
        let (inputs, units) = network().0[layer].shape();
        let mean = |input: usize| seen.iter().map(|it| it[layer][input]).sum::<f64>() / ROWS as f64;
        let moved =
            |at: usize| (after[layer][at] - before[layer][at]) / if layer < 2 { 0.5 } else { 1.0 };
        for at in 0..before[layer].len() {
            let (input, bias) = (at / units, inputs * units + at % units);
            let [above, below] = [1e-5, -1e-5].map(|by| {
                let mut changed = before.clone();
                changed[layer][at] += by;
                changed[layer][bias] -= if at == bias { 0.0 } else { by * mean(input) };
                objective(&changed)
            });
            let shift: f64 =
                (0..inputs).map(|input| mean(input) * moved(input * units + at % units)).sum();
            assert_near(
                moved(at) + if at == bias { shift } else { 0.0 },
                (above - below) / 2e-5,
                2e-5,
            );
        }
    }
}

#[test]
fn a_run_with_dropout_learns_and_is_the_same_on_any_number_of_threads() {
    let wide = Network(vec![
        Network::layer(
            &normals(1, 3, 700),
            &Arc::new(Layout::of(Kind::Bernoulli, 700)),
            vec![0.0; 700],
        ),
        Network::layer(&Matrix::zeros(700, 5), network().0[3].hidden().layout(), vec![0.0; 5]),
    ]);
    let trained = [1, 3].map(|threads| {
        let plan =
            harmonium_core::train::Plan { learning_rate: 0.02, updates: 0..200, ..one_step(12) };
        let mut run = Backprop::new(
            &wide,
            examples(),
            plan,
            Regimen { dropout: [0.1, 0.3], ..NO_REGIMEN },
            threads,
        );
        (0..200).for_each(|_| run.step());
        run.network()
    });
    assert_eq!(trained[0], trained[1]);
    let error = |network: &Network| {
        let outputs =
            feed_forward(network.0.iter(), &examples().inputs, &mut Pool::new(1), &mut |_| Ok(()))
                .unwrap();
        (0..ROWS).map(|row| (outputs.row(row)[0] - row as f32 / 9.0).powi(2)).sum::<f32>()
    };
    assert!(error(&trained[0]) < 0.3 * error(&wide));
}

#[test]
fn an_unrolled_stack_computes_its_machines_conditionals() {
    let (plain, pool) = (Brute::random(4, 3, 0.8, 1).rbm(), &mut Pool::new(1));
    for kind in [Kind::Gaussian, Kind::Counts] {
        let visible = Layer::new(
            Layout::of(kind, 4),
            plain.visible().bias().to_vec(),
            Some(vec![-0.5, 0.0, 0.3, 1.0]),
        );
        let rbm = Rbm::new(visible, plain.hidden().clone(), plain.weights().clone());
        let pairs = [
            (Network::encoder([&rbm].into_iter()), rbm.clone()),
            (Network::decoder([&rbm].into_iter()), rbm.flipped()),
        ];
        let mut rows =
            Batch::Dense(Matrix::new(2, 4, vec![2.0, 0.0, 1.0, 3.0, 0.0, 1.0, 0.0, 0.0]));
        for (network, machine) in pairs {
            let (found, expected) =
                (network.0[0].hidden_means(&rows, pool), machine.hidden_means(&rows, pool));
            found
                .values()
                .iter()
                .zip(expected.values())
                .for_each(|(&a, &b)| assert_near(a, b, 1e-5));
            rows = Batch::Dense(expected);
        }
    }
}

#[test]
fn the_bound_is_its_formula_and_lies_below_the_enumerated_likelihood() {
    let stack =
        [Brute::random(4, 3, 0.9, 1), Brute::random(3, 2, 0.9, 2), Brute::random(2, 3, 0.9, 3)];
    let state =
        |code: usize, units: usize| Vec::from_iter((0..units).map(|at| (code >> at & 1) as f64));
    let joint = |layer: usize, x: usize, h: usize| {
        (-stack[layer].energy(&state(x, stack[layer].visible), &state(h, stack[layer].hidden)))
            .exp()
    };
    let down = |layer: usize, x, h| {
        joint(layer, x, h) / (0..1 << stack[layer].visible).map(|x| joint(layer, x, h)).sum::<f64>()
    };
    let up = |layer: usize, x, h| {
        joint(layer, x, h) / (0..1 << stack[layer].hidden).map(|h| joint(layer, x, h)).sum::<f64>()
    };
    let top = |x| (0..8).map(|h| joint(2, x, h)).sum::<f64>() / stack[2].log_z().exp();

    // The last row is the first with its last unit missing.
    let known: [&[usize]; 3] = [&[5], &[14], &[5, 13]];
    let values = Batch::Bits(BitMatrix::from_fn(3, 4, |row, at| known[row][0] >> at & 1 == 1));
    let data = Dataset {
        unknown: Some(BitMatrix::from_fn(3, 4, |row, at| (row, at) == (2, 3))),
        ..values.into()
    };
    let (machines, pool, quiet) =
        (stack.each_ref().map(Brute::rbm), &mut Pool::new(2), &mut |_| Ok(()));
    let (base, machines) = (Independent(machines[0].visible().clone()), machines.each_ref());
    let first = Inference::new(machines[0], &base, Effort::Full);
    let states =
        draw_upward(&first, &machines[1..2], &data, (50_000, false), Stream::new(1), pool, quiet)
            .unwrap();
    let (gains, energies) = (
        layer_gains(&machines, &data, &states, pool),
        first.free_energy(&data, Stream::new(0), pool, quiet).unwrap(),
    );
    for (row, rows) in known.into_iter().enumerate() {
        let weight = |h| rows.iter().map(|&v| joint(0, v, h)).sum::<f64>();
        let (mut likelihood, mut bound, mut square) = (0.0, 0.0, 0.0);
        for (first, second) in (0..32).map(|code| (code % 8, code / 8)) {
            let p = rows.iter().map(|&v| down(0, v, first)).sum::<f64>()
                * down(1, first, second)
                * top(second);
            let q = weight(first) / (0..8).map(weight).sum::<f64>() * up(1, first, second);
            (likelihood, bound, square) =
                (likelihood + p, bound + q * (p / q).ln(), square + q * (p / q).ln().powi(2));
        }
        let found = gains[row] - energies[row] - stack[2].log_z();
        assert_near(found, bound, 5.0 * ((square - bound * bound) / 50_000.0).sqrt());
        assert!(found < likelihood.ln() - 0.02);
    }
}

#[test]
fn with_gaussian_hidden_units_an_update_is_the_gradient_too() {
    let (brute, chains) = (Brute::random(3, 2, 0.4, 1), 100_000);
    let log_weight = |it: &Brute, code: usize| {
        let on = || (0..3).filter(move |at| code >> at & 1 == 1);
        let input = |unit: usize| {
            it.parameters[9 + unit] + on().map(|at| it.parameters[2 * at + unit]).sum::<f64>()
        };
        on().map(|at| it.parameters[6 + at]).sum::<f64>()
            + 0.5 * (input(0).powi(2) + input(1).powi(2))
    };
    let gradient = brute.gradient(|it| {
        log_weight(it, 5) - (0..8).map(|code| log_weight(it, code).exp()).sum::<f64>().ln()
    });
    let plain = brute.rbm();
    let hidden = Layer::new(Layout::of(Kind::Gaussian, 2), plain.hidden().bias().to_vec(), None);
    let mut engine = CpuEngine::new(
        Rbm::new(plain.visible().clone(), hidden, plain.weights().clone()),
        Precision::Auto,
        2,
    );
    engine.load_data(Arc::new(Batch::Bits(BitMatrix::from_fn(1, 3, |_, at| at != 1)).into()));
    engine.select_batch(&vec![0; chains]);
    engine.start_chains(Start::Batch, Stream::new(1));
    engine.advance(0..20, Stream::new(2));
    engine.update(&PLAIN, None, Stream::new(3));
    for ((after, before), slope) in
        Brute::of(&engine.rbm().unwrap()).parameters.iter().zip(&brute.parameters).zip(gradient)
    {
        assert_near(after - before, slope, 5.0 / (chains as f64).sqrt());
    }
}
