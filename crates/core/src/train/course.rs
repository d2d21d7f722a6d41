//! How far a run has got, and what its next update is: the part of training that all machines share.

use harmonium_kernels::{Dataset, Stream};

use super::batches::Batches;
use super::{Plan, Purpose};
use crate::engine::Update;
use crate::ranks::Share;

pub(crate) struct Course {
    pub plan: Plan,
    /// The number of updates made.
    pub updates: u64,
    pub(super) batches: Batches,
}

impl Course {
    pub fn new(data: &Dataset, plan: Plan) -> Self {
        Self { batches: Batches::new(data.rows(), data.weights.clone(), &plan), plan, updates: 0 }
    }

    /// Through the rows of all ranks.
    pub fn of_ranks(share: &Share, plan: Plan) -> Self {
        Self {
            batches: Batches::new(share.all_rows(), share.weights.clone(), &plan),
            plan,
            updates: 0,
        }
    }

    /// The rows of the next update.
    pub fn rows(&mut self) -> &[usize] {
        self.batches.rows(self.updates)
    }

    /// A short batch takes a short step, or its few rows would outweigh all the others.
    pub fn update(&mut self) -> Update {
        let mut update = self.plan.update(self.updates);
        update.ascent.rate *= self.rows().len() as f32 / self.plan.batch_size as f32;
        update
    }

    pub fn stream(&self, purpose: Purpose) -> Stream {
        purpose.stream(self.plan.seed, self.updates)
    }
}
