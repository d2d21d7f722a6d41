//! scikit-learn's algorithm on the caller's own arrays, for the Python package's `BernoulliRBM`.
//! Not public: it may change in any release.
//!
//! Unlike the rest of the library, this takes any finite values, as scikit-learn does.

use std::sync::Arc;

use harmonium_core::engine::Needs;
use harmonium_core::train::{Plan, State, Trainer};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Stream};

use crate::error::{require, unless_diverged};
use crate::{Error, ErrorKind, Method, Model, Optimizer, Result, Runtime, Schedule, Table, Task};

fn rows(model: &Model, table: &Table) -> Result<Arc<Batch>> {
    let (found, expected) = (table.columns(), model.visible_units());
    if found != expected {
        let message = format!("the rows have {found} columns, and the model has {expected}");
        return Err(Error::new(ErrorKind::Data, message));
    }
    Ok(table.0.numbers())
}

/// `p(h = 1 | v)`, row after row.
pub fn transform(model: &Model, visible: &Table, runtime: &Runtime) -> Result<Vec<f32>> {
    Ok(runtime.hidden_means(&model.parts.rbm, &*rows(model, visible)?)?.into_values())
}

/// `F(v)` for each row.
pub fn free_energy(model: &Model, visible: &Table, runtime: &Runtime) -> Result<Vec<f64>> {
    Ok(model.parts.rbm.free_energy(&*rows(model, visible)?, &mut runtime.pool()))
}

/// The rows after one sweep, row after row.
pub fn gibbs(model: &Model, visible: &Table, seed: u64, runtime: &Runtime) -> Result<Vec<f32>> {
    let (rbm, stream, pool) = (&model.parts.rbm, Stream::new(seed), &mut runtime.pool());
    let hidden = rbm.draw_hidden(&*rows(model, visible)?, stream.child(0), pool);
    Ok(rbm.flipped().draw_hidden(&hidden, stream.child(1), pool).to_matrix().into_values())
}

/// How long and how fast to train.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub learning_rate: f32,
    pub batch_size: usize,
    pub epochs: u64,
    pub seed: u64,
}

/// PCD-1 with plain SGD, on batches in the order of the rows.
pub struct Training {
    trainer: Trainer,
    per_epoch: u64,
    total: u64,
    runtime: Runtime,
}

impl Training {
    /// Starts from `model`, and from chains whose hidden states are the rows of `chains`.
    pub fn new(
        model: &Model,
        chains: &Table,
        data: &Table,
        recipe: Recipe,
        runtime: Runtime,
    ) -> Result<Self> {
        let (data, hidden) = (Arc::new(Dataset::from(rows(model, data)?)), model.hidden_units());
        require(recipe.batch_size > 0, "the batch size must be at least 1")?;
        require(
            chains.columns() == hidden && chains.0.numbers().is_binary(),
            format_args!("h_samples_ must hold rows of {hidden} zeros and ones"),
        )?;
        let batch_size = recipe.batch_size.min(data.rows());
        let per_epoch = data.rows().div_ceil(batch_size) as u64;
        let total = per_epoch.saturating_mul(recipe.epochs);
        let plan = Plan {
            method: Method::Pcd,
            gibbs_steps: 1,
            chains: chains.rows(),
            batch_size,
            shuffle: false,
            updates: 0..total,
            optimizer: Optimizer::Sgd,
            momentum: 0.0,
            learning_rate: recipe.learning_rate,
            schedule: Schedule::Constant,
            centering: false,
            learns_sigma: false,
            l1: 0.0,
            l2: 0.0,
            sparsity: None,
            seed: recipe.seed,
        };
        let states = chains.0.numbers().to_matrix();
        let chains =
            BitMatrix::from_fn(states.rows(), hidden, |row, unit| states.row(row)[unit] == 1.0);
        let mut trainer =
            Trainer::new(runtime.engine(model.parts.rbm.clone(), Needs::default())?, data, plan)?;
        trainer.restore(&State { chains: Some(chains), ..State::default() });
        Ok(Self { trainer, per_epoch, total, runtime })
    }

    /// Makes one pass over the rows.
    pub fn epoch(&mut self) -> Result<()> {
        let end = self.total.min(self.trainer.updates() + self.per_epoch);
        while self.trainer.updates() < end {
            unless_diverged(self.trainer.step(&mut |_| Ok(())))?.ok_or_else(|| {
                let message = "training diverged; lower learning_rate, or scale the data to 0 to 1";
                Error::new(ErrorKind::Diverged, message)
            })?;
            self.runtime.progress(Task::Training)(
                self.trainer.updates() as f64 / self.total as f64,
            )?;
        }
        Ok(())
    }

    /// `W`, `b`, `c` and the chains' hidden states, each row after row.
    pub fn arrays(&self) -> Result<[Vec<f32>; 4]> {
        let rbm = self.trainer.engine().rbm()?;
        Ok([
            rbm.weights().to_matrix().into_values(),
            rbm.visible().bias().to_vec(),
            rbm.hidden().bias().to_vec(),
            Batch::Bits(self.trainer.engine().states()?.hidden).to_matrix().into_values(),
        ])
    }
}
