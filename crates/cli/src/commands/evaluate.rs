//! `harmonium evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::Runtime;
use serde_json::to_string_pretty;

use crate::arguments::{Likelihood, ModelAndData, Running, Weights, refuse};
use crate::ranks::Ranks;
use crate::reporter::Reporter;
use crate::{Connect, describe};

#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    inputs: ModelAndData,
    #[command(flatten)]
    weights: Weights,
    /// For a classifier or a regressor, the rows' labels, unless DATA has their column
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    likelihood: Likelihood,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    ranks: Ranks,
}

impl Evaluate {
    pub fn run(self, connect: Connect<'_>) -> Result<()> {
        self.ranks.run(connect, &self.running, |reporter, runtime| self.run_with(reporter, runtime))
    }

    fn run_with(&self, reporter: &Reporter, runtime: &Runtime) -> Result<()> {
        let show = |warnings: &[String], json: serde_json::Result<String>, text: String| {
            reporter.warn(warnings);
            reporter.print(&if self.json { json? } else { text })
        };
        if let Some((network, data)) = self.inputs.open_network(runtime)? {
            refuse(
                self.likelihood.asks_for_ais(),
                "a fine-tuned network has no likelihood for AIS to find",
            )?;
            let labels =
                self.labels.as_ref().map(|path| self.inputs.files.beside(path)).transpose()?;
            let result = network
                .evaluate(&self.weights.apply(data, &self.inputs.files)?, labels.as_ref())?;
            return show(
                &result.warnings,
                to_string_pretty(&result),
                describe::network_evaluation(&result),
            );
        }
        refuse(self.labels.is_some(), "only a model from finetune takes labels")?;
        if let Some((recommender, ratings)) = self.inputs.open_ratings(runtime)? {
            refuse(
                self.weights.are_given() || self.likelihood.asks_for_ais(),
                "ratings have no weights, and no likelihood for AIS to find",
            )?;
            let result = recommender.evaluate(&ratings)?;
            return show(&result.warnings, to_string_pretty(&result), describe::ratings(&result));
        }
        let (model, data) = self.inputs.open(runtime.clone())?;
        let (data, options) =
            (self.weights.apply(data, &self.inputs.files)?, self.likelihood.options());
        if model.is_deep() {
            let result = model.evaluate_bound(&data, &options)?;
            return show(&result.warnings, to_string_pretty(&result), describe::bound(&result));
        }
        let result = model.evaluate(&data, &options)?;
        show(&result.warnings, to_string_pretty(&result), describe::evaluation(&result))
    }
}
