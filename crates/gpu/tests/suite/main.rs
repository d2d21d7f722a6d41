//! The GPU engine against the processor's, and against brute force.
//!
//! The tests run on the best card or, without one, on Mesa's software driver. They fail if there is
//! neither. `HARMONIUM_TEST_GPU` names another adapter.

mod chains;
mod conditionals;
mod faults;
#[allow(dead_code)]
#[path = "../../../core/tests/suite/mixed_brute.rs"]
mod mixed_brute;
mod training;
mod updates;

use std::sync::LazyLock;

use harmonium_core::engine::{Accelerator, CpuEngine, Engine, Precision};
use harmonium_core::units::Kind;
use harmonium_core::{Fault, Interrupted, Rbm};
use harmonium_gpu::Gpu;
use harmonium_kernels::{Batch, BatchBuilder, Row, Stream};

type Blocks = [(Kind, usize)];

const DISCRETE: &Blocks = &[(Kind::Bernoulli, 2), (Kind::Categorical, 5), (Kind::Categorical, 3)];
/// Layers and hidden units around the sizes of a quad, a word, a tile and a workgroup.
const AWKWARD: [(&Blocks, usize); 7] = [
    (&[(Kind::Bernoulli, 1)], 1),
    (&[(Kind::Bernoulli, 33)], 63),
    (&[(Kind::Bernoulli, 1027)], 5),
    (&[(Kind::Bernoulli, 6)], 1030),
    (
        &[
            (Kind::Categorical, 1),
            (Kind::Categorical, 2),
            (Kind::Categorical, 70),
            (Kind::Bernoulli, 2),
        ],
        32,
    ),
    (&[(Kind::Gaussian, 35)], 37),
    (&mixed_brute::BLOCKS, 3),
];

static GPU: LazyLock<Gpu> = LazyLock::new(|| open(Gpu::open));

fn open(how: impl Fn(Option<&str>) -> Result<Gpu, Fault>) -> Gpu {
    match std::env::var("HARMONIUM_TEST_GPU") {
        Ok(name) => how(Some(&name)),
        Err(_) => how(None).or_else(|_| how(Some("llvmpipe"))),
    }
    .expect("these tests need a GPU, or Mesa's software Vulkan driver")
}

fn on_gpu(rbm: &Rbm, precision: Precision) -> Box<dyn Engine> {
    GPU.engine(rbm.clone(), precision, 1).unwrap()
}

fn on_cpu(rbm: &Rbm) -> Box<dyn Engine> {
    Box::new(CpuEngine::new(rbm.clone(), Precision::F32, 1))
}

fn quiet(_: f64) -> Result<(), Interrupted> {
    Ok(())
}

/// Rows with this share of values that are not 0, and are bits unless they are `real`.
fn random_rows(rows: usize, units: usize, share: f32, real: bool) -> Batch {
    let mut builder = BatchBuilder::new(units);
    for stream in (0..rows).map(|row| Stream::new(7).child(row as u64)) {
        let value = |unit| if real { stream.uniform(units + unit) } else { 1.0 };
        let row = Vec::from_iter(
            (0..units).map(|it| if stream.uniform(it) < share { value(it) } else { 0.0 }),
        );
        builder.push(Row::Dense(&row));
    }
    builder.finish()
}

#[track_caller]
fn assert_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
fn assert_all_near<T: Copy + Into<f64>>(found: &[T], expected: &[T], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_near(found, expected, tolerance * (1.0 + expected.into().abs()));
    }
}
