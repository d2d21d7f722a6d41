//! `harmonium evaluate`.

use anyhow::Result;
use clap::Args;

use crate::arguments::{Likelihood, ModelAndData, Running, Weights};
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
        let (model, data) = self.inputs.open(runtime)?;
        let result = model.evaluate(&self.weights.apply(data)?, &self.likelihood.options())?;
        reporter.warn(&result.warnings);
        if self.json { print_json(&result) } else { print(&describe::evaluation(&result)) }
    }
}
