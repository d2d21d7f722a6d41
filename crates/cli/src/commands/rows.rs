//! The commands that give one row of output for each row of data.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Model, ModelKind, Network, ScoreOptions, Table};

use crate::arguments::{Likelihood, ModelAndData, Running, refuse};
use crate::input::Files;
use crate::output::RowsOut;

#[derive(Args)]
pub(super) struct RowJob {
    #[command(flatten)]
    pub inputs: ModelAndData,
    #[command(flatten)]
    pub output: RowsOut,
    #[command(flatten)]
    pub running: Running,
}

impl RowJob {
    pub fn run(&self, job: impl FnOnce(&Model, &Table) -> harmonium::Result<Table>) -> Result<()> {
        self.output.write(self.inputs.paths(), || {
            let (model, data) = self.inputs.open(self.running.start()?.1)?;
            Ok(job(&model, &data)?)
        })
    }

    /// The same for a job that a fine-tuned network has too.
    fn run_either(
        &self,
        of_model: impl FnOnce(&Model, &Table) -> harmonium::Result<Table>,
        of_network: impl FnOnce(&Network, &Table) -> Result<Table>,
    ) -> Result<()> {
        self.output.write(self.inputs.paths(), || {
            let runtime = self.running.start()?.1;
            if let Some((network, data)) = self.inputs.open_network(&runtime)? {
                return of_network(&network, &data);
            }
            let (model, data) = self.inputs.open(runtime)?;
            Ok(of_model(&model, &data)?)
        })
    }
}

#[derive(Args)]
pub struct Score {
    /// Add expected_energy and entropy, whose difference is free_energy, and pseudo_log_likelihood
    #[arg(long)]
    parts: bool,
    /// Add visible_term and each hidden unit's share, which add up to minus free_energy
    #[arg(long)]
    experts: bool,
    /// Add oddest_column and its surprise [default: unless the data is binary or images, or the output .npy]
    #[arg(long)]
    blame: bool,
    /// Leave those two out
    #[arg(long, conflicts_with = "blame")]
    no_blame: bool,
    #[command(flatten)]
    job: RowJob,
    #[command(flatten)]
    likelihood: Likelihood,
}

impl Score {
    pub fn run(self) -> Result<()> {
        let is_unwanted = self.no_blame || self.job.output.is_array();
        let blame = self.blame.then_some(true).or(is_unwanted.then_some(false));
        let options = ScoreOptions::new().parts(self.parts).experts(self.experts).blame(blame);
        self.job
            .run(|model, data| model.score(data, &options.likelihood(self.likelihood.options())))
    }
}

#[derive(Args)]
pub struct Transform {
    /// The layer of a stack or a network, from 1 [default: the last, or an autoencoder's code]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
    /// Give a draw of the hidden units instead of their probabilities
    #[arg(long)]
    draw: bool,
    /// The seed of that draw
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    job: RowJob,
}

impl Transform {
    pub fn run(self) -> Result<()> {
        let of_model = |model: &Model, data: &Table| {
            let model = model.first_layers(self.layer.unwrap_or(model.layer_sizes().len()))?;
            if self.draw { model.sample_hidden(data, self.seed) } else { model.transform(data) }
        };
        self.job.run_either(of_model, |network, data| {
            refuse(self.draw, "a fine-tuned network draws nothing")?;
            Ok(network.transform(data, self.layer)?)
        })
    }
}

#[derive(Args)]
pub struct Reconstruct {
    #[command(flatten)]
    job: RowJob,
}

impl Reconstruct {
    pub fn run(self) -> Result<()> {
        self.job.run_either(Model::reconstruct, |network, data| Ok(network.reconstruct(data)?))
    }
}

#[derive(Args)]
pub struct InverseTransform {
    /// A model file from `harmonium train`, or from `harmonium finetune --autoencoder`
    model: PathBuf,
    /// Rows as transform gives them
    features: PathBuf,
    #[command(flatten)]
    output: RowsOut,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    running: Running,
}

impl InverseTransform {
    pub fn run(self) -> Result<()> {
        self.output.write([&*self.model, &self.features], || {
            let (runtime, features) =
                (self.running.start()?.1, || self.files.rows(&self.features, None));
            Ok(match harmonium::model_kind(&self.model)? {
                ModelKind::Network => Network::load(&self.model)?
                    .with_runtime(runtime)
                    .inverse_transform(&features()?)?,
                _ => Model::load(&self.model)?
                    .with_runtime(runtime)
                    .inverse_transform(&features()?)?,
            })
        })
    }
}
