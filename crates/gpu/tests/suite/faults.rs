use harmonium_core::Interrupted;
use harmonium_core::engine::{Accelerator, Precision};
use harmonium_core::train::{Halt, Trainer};
use harmonium_core::units::Kind;
use harmonium_gpu::Gpu;

use crate::open;
use crate::training::{PLAN, causes, run_to, untrained};

#[test]
fn a_lost_device_ends_the_run_with_a_message() {
    let (gpu, data) = (open(Gpu::open), causes(100, 16, 1));
    let first = untrained(&data, Kind::Bernoulli, 4);
    let mut trainer =
        Trainer::new(gpu.engine(first.clone(), Precision::Auto, 1).unwrap(), data, PLAN).unwrap();
    run_to(&mut trainer, 5).unwrap();
    gpu.lose();
    let Err(Halt::Interrupted(Interrupted::Fault(fault))) = run_to(&mut trainer, 1500) else {
        panic!("the run went on");
    };
    assert_eq!(fault.0, format!("the GPU {} failed: the device was lost", gpu.name()));
    assert!(trainer.state().is_err() && trainer.rbm().is_err());
    assert!(gpu.engine(first, Precision::Auto, 1).is_err());
}

#[test]
fn weights_that_do_not_fit_are_refused_and_the_device_goes_on() {
    let (gpu, data) =
        (open(|name| Gpu::open_small(name, 1 << 20, usize::MAX)), causes(10, 1000, 1));
    let engine = |hidden| gpu.engine(untrained(&data, Kind::Bernoulli, hidden), Precision::Auto, 1);
    let message = engine(1000).err().unwrap().0;
    assert!(
        message.contains("no room for the weights: that takes 4 MB, and a buffer holds 1 MB"),
        "{message}"
    );
    assert!(engine(10).unwrap().is_sound().unwrap());
}
