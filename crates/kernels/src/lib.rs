//! Vector kernels, random streams and threads. Internal to Harmonium: nothing here is stable.
//!
//! A binary state *selects* rows of a matrix, so most products here are sums of rows, in 16-bit
//! fixed point where that is provably safe. All of the project's `unsafe` is in this crate.

#![allow(unsafe_code)]

mod aligned;
mod allocator;
mod ascent;
mod band_moments;
mod batch;
mod bits;
mod builder;
mod crowding;
mod dataset;
pub mod dense;
mod fixed_product;
mod float_product;
mod indices;
mod isa;
mod matrix;
mod mirror;
mod moments;
mod pool;
mod random;
mod relay;
mod segment;
mod selections;
mod shaded_product;
mod strips;
mod sums;
mod tiled;
pub mod vector;
mod weights;

pub use allocator::OnExhaustion;
pub use ascent::{ADAM_DECAYS, ADAM_EPSILON, Ascent, Correction, Rule};
pub use band_moments::{BandMoments, Block};
pub use batch::{Batch, Row, RowMut, SparseMatrix};
pub use bits::BitMatrix;
pub use builder::BatchBuilder;
pub use dataset::Dataset;
pub use isa::instruction_set;
pub use matrix::Matrix;
pub use moments::{MeansWriter, Moments, Phase};
pub use pool::Pool;
pub use random::Stream;
pub use sums::Sums;
pub use tiled::{BAND, Tiled, padded, tiles};
pub use weights::{Band, Factor, Weights};
