//! The commands. Each turns its arguments into calls of the library, and shows the result.

mod demo;
mod evaluate;
mod export;
mod finetune;
mod impute;
mod info;
mod recommend;
mod report;
mod rows;
mod sample;
mod train;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Train, measure and sample restricted Boltzmann machines.
#[derive(Parser)]
#[command(name = "harmonium", bin_name = "harmonium", version)]
#[command(after_help = "Examples:
  harmonium demo
  harmonium train train.csv -o model.safetensors
  harmonium evaluate model.safetensors test.csv
  harmonium report model.safetensors test.csv -o report.html

Each command has its own examples, as in `harmonium train --help`.")]
pub enum Command {
    /// Train on built-in digits, and show what was learned
    #[command(after_help = "Examples:
  harmonium demo
  harmonium demo -o digits.safetensors")]
    Demo(demo::Demo),
    /// Train a model on a file
    #[command(after_help = "Examples:
  harmonium train train.csv -o model.safetensors
  harmonium train images.npy -o model.safetensors --hidden 500 --time 5m
  harmonium train ratings.csv -o model.safetensors --kind ratings
  harmonium train images.npy -o stack.safetensors --hidden 500,500")]
    Train(Box<train::Train>),
    /// Measure a model on held-out rows, beside a trivial baseline
    #[command(after_help = "Examples:
  harmonium evaluate model.safetensors test.csv
  harmonium evaluate model.safetensors test.csv --ais-steps 50000 --json")]
    Evaluate(evaluate::Evaluate),
    /// Give each row's log-likelihood, and the column that makes it odd
    #[command(after_help = "Example:
  harmonium score model.safetensors rows.csv -o scores.csv")]
    Score(rows::Score),
    /// Give each row's features: the hidden units' probabilities
    #[command(after_help = "Example:
  harmonium transform model.safetensors rows.csv -o features.npy")]
    Transform(rows::Transform),
    /// Give each row as the model rebuilds it from its features
    #[command(after_help = "Example:
  harmonium reconstruct model.safetensors images.npy -o rebuilt.png")]
    Reconstruct(rows::Reconstruct),
    /// Give the rows that features, or an autoencoder's codes, stand for
    #[command(after_help = "Example:
  harmonium inverse-transform model.safetensors features.npy -o rows.csv")]
    InverseTransform(rows::InverseTransform),
    /// Draw new rows from a model
    #[command(after_help = "Examples:
  harmonium sample model.safetensors -n 100 -o samples.png
  harmonium sample model.safetensors -n 10 --given species=Gentoo")]
    Sample(sample::Sample),
    /// Fill in the missing cells of a table
    #[command(after_help = "Example:
  harmonium impute model.safetensors gaps.csv -o filled.csv")]
    Impute(impute::Impute),
    /// Make a classifier, a regressor or an autoencoder of a model
    #[command(after_help = "Examples:
  harmonium finetune stack.safetensors images.npy --labels labels.csv -o classifier.safetensors
  harmonium finetune stack.safetensors images.npy --autoencoder -o codec.safetensors")]
    Finetune(Box<finetune::Finetune>),
    /// Work out a network's labels, one column from the others, or the ratings of pairs
    #[command(after_help = "Examples:
  harmonium predict model.safetensors test.csv --target species
  harmonium predict classifier.safetensors images.npy")]
    Predict(impute::Predict),
    /// Give users the items that they are likeliest to want
    #[command(after_help = "Example:
  harmonium recommend model.safetensors --user 42 --titles movies.csv")]
    Recommend(recommend::Recommend),
    /// Show a model's shape, columns and settings
    #[command(after_help = "Example:
  harmonium info model.safetensors")]
    Info(info::Info),
    /// Write a page that shows what a model has learned
    #[command(after_help = "Example:
  harmonium report model.safetensors test.csv -o report.html")]
    Report(report::Report),
    /// Write the way from rows of numbers to features or predictions as ONNX
    #[command(after_help = "Example:
  harmonium export model.safetensors -o features.onnx")]
    Export(export::Export),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Examples:
  harmonium completions bash > ~/.local/share/bash-completion/completions/harmonium
  harmonium completions zsh > ~/.zfunc/_harmonium
  harmonium completions fish > ~/.config/fish/completions/harmonium.fish")]
    Completions { shell: clap_complete::Shell },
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
            Self::InverseTransform(command) => command.run(),
            Self::Finetune(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "harmonium", &mut script);
                crate::output::print(&String::from_utf8_lossy(&script))
            }
        }
    }
}
