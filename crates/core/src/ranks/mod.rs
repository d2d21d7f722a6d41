//! One job on several processes, or ranks, which all take the same steps and add up their parts.

mod engine;
mod share;
mod team;

pub use engine::SpreadEngine;
pub use share::Share;
pub use team::{Abandoned, Communicator, Team};
