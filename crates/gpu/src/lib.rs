//! An engine for graphics cards, in `wgpu` compute shaders. Internal to Harmonium: nothing here is
//! stable.
//!
//! Weights, data, chains and the optimiser's memory stay on the card. A chain has a workgroup to
//! itself, which runs many sweeps in a dispatch and adds only the weights of units that changed.

mod accelerator;
mod adapter;
mod device;
mod engine;
mod kernels;
mod layout;
mod learner;
mod net;
mod pages;
mod recorder;
mod rows;
mod sweeps;
mod transfers;
mod weights;

pub use accelerator::Gpu;
