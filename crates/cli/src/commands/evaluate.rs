//! `harmonium evaluate`.

use anyhow::Result;
use clap::Args;

use crate::arguments::{Likelihood, ModelAndData, Running, Weights, refuse};
use crate::describe;
use crate::output::{print, print_json};

#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    inputs: ModelAndData,
    #[command(flatten)]
    weights: Weights,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    likelihood: Likelihood,
    #[command(flatten)]
    running: Running,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let (reporter, runtime) = self.running.start();
        if let Some((recommender, ratings)) = self.inputs.open_ratings(&runtime)? {
            refuse(
                self.weights.are_given() || self.likelihood.asks_for_ais(),
                "ratings have no weights, and no likelihood for AIS to find",
            )?;
            let result = recommender.evaluate(&ratings)?;
            reporter.warn(&result.warnings);
            return if self.json {
                print_json(&result)
            } else {
                print(&describe::ratings(&result))
            };
        }
        let (model, data) = self.inputs.open(runtime)?;
        let result = model.evaluate(&self.weights.apply(data)?, &self.likelihood.options())?;
        reporter.warn(&result.warnings);
        if self.json { print_json(&result) } else { print(&describe::evaluation(&result)) }
    }
}
