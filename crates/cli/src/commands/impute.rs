//! `harmonium impute` and `harmonium predict`.

use anyhow::Result;
use clap::Args;
use harmonium::{ImputeOptions, PredictOptions};

use super::rows::RowJob;
use crate::arguments::refuse;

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
    /// The column to work out, by its name or its number from 1; DATA need not have it. Not for ratings or networks
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    #[command(flatten)]
    guessing: Guessing,
    #[command(flatten)]
    job: RowJob,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let (RowJob { inputs, output, running }, guessing) = (&self.job, &self.guessing);
        output.write(inputs.paths(), || {
            let runtime = running.start()?.1;
            let has_others = self.target.is_some()
                || guessing.draws.is_some()
                || guessing.interval.is_some()
                || guessing.means;
            let refuse_others = || {
                refuse(
                    has_others,
                    "this model knows what to predict, and takes no option but --probabilities",
                )
            };
            let options = PredictOptions::new().probabilities(guessing.probabilities);
            if let Some((recommender, pairs)) = inputs.open_ratings(&runtime)? {
                return refuse_others().and_then(|()| Ok(recommender.predict(&pairs, &options)?));
            } else if let Some((network, data)) = inputs.open_network(&runtime)? {
                return refuse_others().and_then(|()| Ok(network.predict(&data, &options)?));
            }
            refuse(
                self.target.is_none(),
                "say which column to predict, with --target COL, or finetune the model first",
            )?;
            let (model, data) = inputs.open(runtime)?;
            Ok(model.predict(
                &data,
                self.target.as_deref().unwrap_or_default(),
                &guessing.options(),
            )?)
        })
    }
}
