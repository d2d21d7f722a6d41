use std::sync::Arc;

use harmonium_core::engine::{Accelerator, Engine, Precision};
use harmonium_core::likelihood::{Annealing, Estimate, annealed_log_z, exact_log_z};
use harmonium_core::train::{Halt, Method, Optimizer, Plan, Schedule, Trainer, initial_rbm};
use harmonium_core::units::{Block, Kind, Layout};
use harmonium_core::{Independent, Path, Rbm};
use harmonium_gpu::Gpu;
use harmonium_kernels::{Batch, BitMatrix, Dataset, Pool, Stream};

use crate::mixed_brute::{BLOCKS, Mixed, rows};
use crate::{GPU, assert_near, on_cpu, on_gpu, open, quiet};

pub const PLAN: Plan = Plan {
    method: Method::Pcd,
    gibbs_steps: 2,
    chains: 30,
    batch_size: 30,
    shuffle: true,
    updates: 0..4000,
    optimizer: Optimizer::Sgd,
    momentum: 0.0,
    learning_rate: 0.2,
    schedule: Schedule::Linear,
    centering: true,
    learns_sigma: true,
    l1: 0.0,
    l2: 1e-4,
    sparsity: None,
    seed: 1,
};

/// Three causes, each of which sets a third of the columns, with 15% of the bits flipped.
pub fn causes(rows: usize, columns: usize, seed: u64) -> Arc<Dataset> {
    let bit = |row, column| {
        let stream = Stream::new(seed).child(row as u64);
        (stream.uniform(column % 3) < 0.5) != (stream.uniform(3 + column) < 0.15)
    };
    Arc::new(Batch::Bits(BitMatrix::from_fn(rows, columns, bit)).into())
}

pub fn untrained(data: &Dataset, kind: Kind, units: usize) -> Rbm {
    initial_rbm(
        &Arc::new(Layout::of(Kind::Bernoulli, data.units())),
        data,
        Block { kind, units },
        &PLAN,
    )
}

pub fn run_to(trainer: &mut Trainer, updates: u64) -> Result<Rbm, Halt> {
    while trainer.updates() < updates {
        trainer.step(&mut quiet)?;
    }
    trainer.rbm()
}

fn train(engine: Box<dyn Engine>, data: &Arc<Dataset>, plan: &Plan) -> Result<Rbm, Halt> {
    run_to(&mut Trainer::new(engine, Arc::clone(data), plan.clone())?, plan.updates.end)
}

#[test]
fn training_reaches_the_processors_likelihood() {
    let (data, test, pool) = (causes(3000, 16, 1), causes(3000, 16, 2), &mut Pool::new(1));
    let first = untrained(&data, Kind::Bernoulli, 8);
    let baseline = Independent::fit(first.visible().layout(), &data).log_likelihood(&test);
    for plan in
        [PLAN, Plan { method: Method::Cd, optimizer: Optimizer::Adam, learning_rate: 0.03, ..PLAN }]
    {
        let [found, expected] = [on_gpu(&first, Precision::Auto), on_cpu(&first)].map(|engine| {
            let rbm = train(engine, &data, &plan).unwrap();
            -Estimate::mean_of(&rbm.free_energy(&test.values, pool)).value
                - exact_log_z(&rbm, pool, &mut quiet).unwrap()
        });
        assert!(expected > Estimate::mean_of(&baseline).value + 2.0);
        assert_near(found, expected, 0.02);
    }
}

#[test]
fn gaussian_hidden_units_learn_as_on_the_processor() {
    let (data, pool) = (causes(1000, 16, 1), &mut Pool::new(1));
    let first = untrained(&data, Kind::Gaussian, 3);
    let plan = Plan { method: Method::Cd, gibbs_steps: 1, learning_rate: 0.03, l2: 0.01, ..PLAN };
    let [found, expected] = [on_gpu(&first, Precision::Auto), on_cpu(&first)].map(|engine| {
        let rbm = train(engine, &data, &plan).unwrap();
        let back =
            rbm.flipped().hidden_means(&Batch::Dense(rbm.hidden_means(&data.values, pool)), pool);
        let pairs = back.values().iter().zip(data.values.to_matrix().into_values());
        pairs.map(|(ours, theirs)| f64::from(ours - theirs).powi(2)).sum::<f64>() / 16_000.0
    });
    assert!(expected < 0.15);
    assert_near(found, expected, 0.005);
}

fn table_with_gaps() -> (Mixed, Arc<Dataset>, Plan) {
    let brute = Mixed::random(&BLOCKS, 5, 0.3, 1);
    let data = brute.dataset(&Vec::from_iter(rows().into_iter().cycle().take(300)));
    // With weights, a row can be in a batch twice.
    let weights = Some(Vec::from_iter((0..300).map(|row| if row < 5 { 30.0 } else { 1.0 })));
    let plan = Plan {
        optimizer: Optimizer::Adam,
        learning_rate: 0.01,
        batch_size: 150,
        chains: 70,
        gibbs_steps: 3,
        updates: 0..6,
        ..PLAN
    };
    (brute, Arc::new(Dataset { weights, ..data }), plan)
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let (brute, gappy, plan) = table_with_gaps();
    let bits = causes(300, 40, 1);
    for (first, data) in [(brute.rbm(), gappy), (untrained(&bits, Kind::Bernoulli, 9), bits)] {
        let start = |rbm: &Rbm| {
            Trainer::new(on_gpu(rbm, Precision::Auto), Arc::clone(&data), plan.clone()).unwrap()
        };
        let mut unbroken = start(&first);
        let mut resumed = start(&run_to(&mut unbroken, 3).unwrap());
        resumed.restore(&unbroken.state().unwrap());
        assert_eq!(run_to(&mut resumed, 6), run_to(&mut unbroken, 6));
        assert_eq!(resumed.state(), unbroken.state());
    }
}

/// The small adapter cannot hold the data, has ten chains in a buffer, and few in a dispatch.
#[test]
fn splitting_the_work_changes_no_result() {
    let ((brute, data, plan), small) =
        (table_with_gaps(), open(|name| Gpu::open_small(name, 9000, 1 << 16)));
    let path = Path {
        anchors: vec![Mixed::random(&BLOCKS, 5, 0.1, 2).rbm()],
        ..Path::straight(brute.base())
    };
    let [split, whole] = [&small, &*GPU].map(|gpu| {
        let engine = || gpu.engine(brute.rbm(), Precision::Auto, 1).unwrap();
        let trained = [Method::Pcd, Method::Cd]
            .map(|method| train(engine(), &data, &Plan { method, ..plan.clone() }).unwrap());
        let run = Annealing { chains: 25, steps: 70 };
        let log_z =
            annealed_log_z(&mut *engine(), &path, run, Stream::new(1), &mut quiet).unwrap().log;
        (trained, log_z, gpu.hidden_means(&brute.rbm(), &data.values, &mut quiet).unwrap())
    });
    assert_eq!(split, whole);
}

#[test]
fn divergence_is_noticed() {
    let data = causes(100, 16, 1);
    for precision in [Precision::Auto, Precision::F32] {
        let engine = on_gpu(&untrained(&data, Kind::Bernoulli, 4), precision);
        let plan = Plan {
            learning_rate: 10.0,
            l2: 1.0,
            schedule: Schedule::Constant,
            updates: 0..100,
            ..PLAN
        };
        assert_eq!(train(engine, &data, &plan), Err(Halt::Diverged));
    }
}
