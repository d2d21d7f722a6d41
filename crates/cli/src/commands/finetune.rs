//! `harmonium finetune`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{ArgGroup, Args};
use harmonium::{FinetuneOptions, Finetuned, Goal, Model, Schedule, Validation};
use serde_json::json;

use crate::arguments::{self, ModelAndData, Running, Weights, one_of};
use crate::describe;
use crate::output::{print, print_json, refuse_to_replace};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(group = ArgGroup::new("source").required(true).args(["labels", "target", "autoencoder"]))]
#[command(after_help = "Examples:
  harmonium train images.npy -o stack.safetensors --hidden 500,500,2000
  harmonium finetune stack.safetensors some.npy -o classifier.safetensors --labels labels.csv
  harmonium train images.npy -o stack.safetensors --hidden 1000,500,250,30 --top-units gaussian
  harmonium finetune stack.safetensors images.npy -o codec.safetensors --autoencoder")]
pub struct Finetune {
    #[command(flatten)]
    inputs: ModelAndData,
    /// The model file to write
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// A label, or some numbers, for each row; rows whose label is missing are left out
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The column of DATA that has the labels, by its name or its number from 1
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// Unroll the layers, to rebuild each row from the last one
    #[arg(long, group = "goal")]
    autoencoder: bool,
    /// Take the labels as classes [default: for words, and up to 30 whole numbers]
    #[arg(long, group = "goal")]
    classifier: bool,
    /// Take the labels as numbers
    #[arg(long, group = "goal")]
    regressor: bool,
    /// Keep only the model's shape, to see what pretraining is worth
    #[arg(long)]
    from_random: bool,
    /// balanced, or how much a row of one class counts; may be repeated
    #[arg(long, value_name = "balanced|LABEL=X", value_parser = arguments::class_weight)]
    class_weight: Vec<Option<(String, f64)>>,
    #[command(flatten)]
    weights: Weights,
    /// Held-out rows: a file, or a share of DATA; 0 for none [default: a tenth, up to 5000 rows]
    #[arg(long, value_name = "FILE|FRACTION")]
    valid: Option<PathBuf>,
    /// The labels of that file
    #[arg(long, value_name = "FILE", requires = "valid")]
    valid_labels: Option<PathBuf>,
    /// The seed, which gives the same network on any number of threads [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// Print the settings, the time and the held-out figures as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
#[command(next_help_heading = "Learning")]
struct Learning {
    /// Train for this many passes over the rows, and keep the last network
    #[arg(long, value_name = "N", group = "length")]
    epochs: Option<u64>,
    /// Train for this many batches, and keep the last network
    #[arg(long, value_name = "N", group = "length")]
    updates: Option<u64>,
    /// Fit the run into this time, as in 90s or 10m
    #[arg(long, value_parser = arguments::time, group = "length")]
    time: Option<Duration>,
    /// Rows for each update [default: 128]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Adam's highest rate
    #[arg(long, value_name = "X")]
    learning_rate: Option<f64>,
    /// The share of that rate which pretrained layers get; 0 keeps their weights
    #[arg(long, value_name = "X")]
    pretrained_rate: Option<f64>,
    /// How the rate changes [default: linear]
    #[arg(long, value_parser = one_of::<Schedule>(&["linear", "cosine", "constant"]))]
    schedule: Option<Schedule>,
    /// The share of the hidden units that each row goes without
    #[arg(long, value_name = "X")]
    dropout: Option<f64>,
    /// The share of the inputs that each row goes without
    #[arg(long, value_name = "X")]
    input_dropout: Option<f64>,
    /// The penalty on half the weights' squares [default: 0]
    #[arg(long, value_name = "X")]
    l2: Option<f64>,
}

impl Finetune {
    pub fn run(self) -> Result<()> {
        let (reporter, runtime) = self.running.start()?;
        let files =
            [&self.labels, &self.valid, &self.valid_labels].into_iter().flatten().map(|it| &**it);
        refuse_to_replace(
            self.inputs.paths().chain(files).chain(self.weights.file()),
            &self.output,
        )?;
        Model::check_save_path(&self.output)?;
        let (model, data) = self.inputs.open(runtime)?;
        let (options, data, start) =
            (self.options(&model)?, self.weights.apply(data, &self.inputs.files)?, Instant::now());
        let Finetuned { network, evaluation, .. } = model.finetune(&data, &options)?;
        let (seconds, settings) = (start.elapsed().as_secs_f64(), network.settings());
        network.save(&self.output)?;
        reporter.say(&format!("fine-tuned in {seconds:.1} s; saved {}", self.output.display()));
        if settings.updates_made < settings.updates {
            reporter.say(&format!(
                "kept the network of update {}",
                describe::count(settings.updates_made)
            ));
        }
        let warnings = evaluation.as_ref().map_or(&[][..], |valid| &valid.warnings);
        reporter.warn(warnings);
        if self.json {
            return print_json(
                &json!({ "settings": settings, "seconds": seconds, "valid": evaluation, "warnings": warnings }),
            );
        }
        evaluation.as_ref().map_or(Ok(()), |valid| print(&describe::network_evaluation(valid)))
    }

    fn options(&self, model: &Model) -> Result<FinetuneOptions> {
        let goals = [
            (self.autoencoder, Goal::Autoencoder),
            (self.classifier, Goal::Classifier),
            (self.regressor, Goal::Regressor),
        ];
        let valid = self.valid.as_ref().map(|valid| {
            match valid.to_str().and_then(|text| text.parse().ok()) {
                Some(share) => Ok(Validation::Fraction(share)),
                None => self.inputs.files.rows(valid, Some(model.kind())).map(Validation::Rows),
            }
        });
        let options = self
            .class_weight
            .iter()
            .flatten()
            .fold(FinetuneOptions::new(), |all, (label, weight)| all.class_weight(label, *weight));
        let learning = &self.learning;
        Ok(options
            .balanced(self.class_weight.contains(&None))
            .goal(goals.into_iter().find_map(|(is_asked, goal)| is_asked.then_some(goal)))
            .labels(self.labels.as_ref().map(|path| self.inputs.files.beside(path)).transpose()?)
            .target(self.target.as_deref())
            .valid(valid.transpose()?)
            .valid_labels(
                self.valid_labels
                    .as_ref()
                    .map(|path| self.inputs.files.beside(path))
                    .transpose()?,
            )
            .from_random(self.from_random)
            .seed(self.seed)
            .epochs(learning.epochs)
            .updates(learning.updates)
            .time(learning.time)
            .batch_size(learning.batch_size)
            .learning_rate(learning.learning_rate)
            .pretrained_rate(learning.pretrained_rate)
            .schedule(learning.schedule)
            .dropout(learning.dropout)
            .input_dropout(learning.input_dropout)
            .l2(learning.l2))
    }
}
