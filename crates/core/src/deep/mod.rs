//! Stacks of machines: as a deep belief network, and as the start of a feed-forward network.

mod backprop;
mod belief;
mod network;
mod stage;

pub use backprop::{Backprop, Examples, Regimen};
pub use belief::{draw_upward, layer_gains};
pub use network::{Network, feed_forward};
