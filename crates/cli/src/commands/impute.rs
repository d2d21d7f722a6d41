//! `harmonium impute` and `harmonium predict`.

use anyhow::Result;
use clap::Args;
use harmonium::ImputeOptions;

use super::rows::RowJob;

#[derive(Args)]
struct Guessing {
    /// Give this many draws instead of the best guess, as copies of the table
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// Add each category's probability, in columns NAME=LABEL
    #[arg(long)]
    probabilities: bool,
    /// Add NAME_low and NAME_high, between which a number lies with this probability
    #[arg(long, value_name = "SHARE", num_args = 0..=1, default_missing_value = "0.9")]
    interval: Option<f64>,
    /// Guess a binary pixel by its probability, which makes smoother images
    #[arg(long, conflicts_with = "draws")]
    means: bool,
    /// The seed [default: 0]
    #[arg(long)]
    seed: Option<u64>,
}

impl Guessing {
    fn options(&self) -> ImputeOptions {
        ImputeOptions::new()
            .draws(self.draws)
            .probabilities(self.probabilities)
            .interval(self.interval)
            .means(self.means)
            .seed(self.seed)
    }
}

#[derive(Args)]
pub struct Impute {
    #[command(flatten)]
    guessing: Guessing,
    #[command(flatten)]
    job: RowJob,
}

impl Impute {
    pub fn run(self) -> Result<()> {
        self.job.run(|model, data| model.impute(data, &self.guessing.options()))
    }
}

#[derive(Args)]
pub struct Predict {
    /// The column to work out, by its name or its number from 1; DATA need not have it
    #[arg(long, value_name = "COL")]
    target: String,
    #[command(flatten)]
    guessing: Guessing,
    #[command(flatten)]
    job: RowJob,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        self.job.run(|model, data| model.predict(data, &self.target, &self.guessing.options()))
    }
}
