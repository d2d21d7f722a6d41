//! The mathematics of restricted Boltzmann machines, on encoded units. Internal to Harmonium:
//! nothing here is stable, and callers have checked shapes and settings.

pub mod deep;
pub mod engine;
pub mod gaps;
pub mod likelihood;
mod path;
mod progress;
pub mod ranks;
pub mod ratings;
mod rbm;
pub mod sample;
mod similarity;
pub mod theory;
pub mod train;
pub mod units;

pub use path::Path;
pub use progress::{Fault, Interrupted, Progress};
pub use rbm::{FreeEnergyParts, Independent, Rbm, are_sound};
pub use similarity::similarity_weights;
