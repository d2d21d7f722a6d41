//! The commands. Each turns its arguments into calls of the library, and shows the result.

mod demo;
mod evaluate;
mod export;
mod finetune;
mod impute;
mod info;
mod recommend;
mod rows;
mod sample;
mod train;

use anyhow::Result;
use clap::Parser;

/// Train, measure and sample restricted Boltzmann machines.
#[derive(Parser)]
#[command(name = "harmonium", bin_name = "harmonium", version)]
#[command(after_help = "Examples:
  harmonium demo
  harmonium train train.csv -o model.safetensors
  harmonium evaluate model.safetensors test.csv
  harmonium sample model.safetensors -n 100 -o samples.png
  harmonium impute model.safetensors gaps.csv -o filled.csv
  harmonium predict model.safetensors test.csv --target species")]
pub enum Command {
    /// Train on built-in digits, and show what was learned
    Demo(demo::Demo),
    /// Train a model on a file
    Train(Box<train::Train>),
    /// Measure a model on held-out rows, beside a trivial baseline
    Evaluate(evaluate::Evaluate),
    /// Give each row's log-likelihood, and the column that makes it odd
    Score(rows::Score),
    /// Give each row's features: the hidden units' probabilities
    Transform(rows::Transform),
    /// Give each row as the model rebuilds it from its features
    Reconstruct(rows::Reconstruct),
    /// Give the rows that features, or an autoencoder's codes, stand for
    Decode(rows::Decode),
    /// Draw new rows from a model
    Sample(sample::Sample),
    /// Fill in the missing cells of a table
    Impute(impute::Impute),
    /// Make a classifier, a regressor or an autoencoder of a model
    Finetune(Box<finetune::Finetune>),
    /// Work out a network's labels, one column from the others, or the ratings of pairs
    Predict(impute::Predict),
    /// Give users the items that they are likeliest to want
    Recommend(recommend::Recommend),
    /// Show a model's shape, columns and settings
    Info(info::Info),
    /// Write the way from rows of numbers to features or predictions as ONNX
    Export(export::Export),
}

impl Command {
    pub fn run(self, connect: crate::Connect<'_>) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(),
            Self::Train(command) => command.run(connect),
            Self::Evaluate(command) => command.run(connect),
            Self::Score(command) => command.run(),
            Self::Transform(command) => command.run(),
            Self::Reconstruct(command) => command.run(),
            Self::Sample(command) => command.run(),
            Self::Impute(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Recommend(command) => command.run(),
            Self::Decode(command) => command.run(),
            Self::Finetune(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Info(command) => command.run(),
        }
    }
}
