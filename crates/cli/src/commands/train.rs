//! `harmonium train`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use harmonium::{
    ColumnKind, DataKind, HiddenKind, Method, Model, Optimizer, Per, Recommender, Runtime,
    Schedule, Sigma, Table, TrainOptions, Trained, Training, Validation,
};
use serde_json::json;

use crate::arguments::{self, Running, Weights, one_of, refuse};
use crate::checkpoints::Checkpoints;
use crate::input::Files;
use crate::output::{print, print_json, refuse_to_replace, with_suffix};
use crate::ranks::Ranks;
use crate::reporter::Reporter;
use crate::{Connect, describe};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(
    after_help = "Options without a stated default are chosen from the data, printed and stored."
)]
pub struct Train {
    /// Delimited text, .xlsx, Parquet, .npy, .npz, IDX, FASTA, libsvm or Matrix Market, gzipped or not, a folder of PNG images, or - for standard input; for counts, also plain text or a folder of it
    data: PathBuf,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// The number of hidden units; several, as in 500,500,2000, make a deep belief network
    #[arg(long, value_name = "N[,N…]", value_delimiter = ',', action = clap::ArgAction::Set)]
    hidden: Vec<usize>,
    /// The units of the last of several layers; gaussian gives an autoencoder its linear code
    #[arg(long, value_parser = one_of::<HiddenKind>(&["bernoulli", "gaussian"]))]
    top_units: Option<HiddenKind>,
    /// The seed, which gives the same model on any number of threads [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// Go on from MODEL.checkpoint, to the model that an unbroken run would have made
    #[arg(long)]
    resume: bool,
    /// How often to write MODEL.checkpoint, which Ctrl-C and SIGTERM also do
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = arguments::time)]
    checkpoint_every: Duration,
    /// Print the settings, the time and the held-out figures as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    ranks: Ranks,
}

#[derive(Args)]
#[command(next_help_heading = "Data")]
struct Reading {
    /// The kind of data
    #[arg(long, value_parser = one_of::<DataKind>(&["binary", "real", "table", "counts", "ratings", "sequences"]))]
    kind: Option<DataKind>,
    /// The kind of one column: binary, real, binned, categorical or ignore; may be repeated
    #[arg(long, value_name = "COL=KIND", value_parser = arguments::column_kind)]
    column: Vec<(String, ColumnKind)>,
    /// Make the real columns uncorrelated first [default: for --kind real, up to 64 columns]
    #[arg(long)]
    whitening: bool,
    /// Only standardise them
    #[arg(long, conflicts_with = "whitening")]
    no_whitening: bool,
    #[command(flatten)]
    weights: Weights,
    /// Let sequences that agree in this share of their sites count as one, as in 0.8
    #[arg(long, value_name = "IDENTITY")]
    reweight: Option<f64>,
    /// The words that the counts are of, one on each line; for plain text, the words to keep
    #[arg(long, value_name = "FILE")]
    vocabulary: Option<PathBuf>,
    /// How many words of plain text to keep [default: 5000]
    #[arg(long, value_name = "N", conflicts_with = "vocabulary")]
    vocabulary_size: Option<usize>,
    /// Take round(log(1 + count)), so that a repeated word does not rule its document
    #[arg(long)]
    log_counts: bool,
    /// Whose ratings make one machine [default: whichever predicts held-out ratings better]
    #[arg(long, value_parser = one_of::<Per>(&["user", "item"]))]
    per: Option<Per>,
    /// Held-out rows: a file, or a share of DATA; 0 for none [default: a tenth, up to 1000 rows]
    #[arg(long, value_name = "FILE|FRACTION")]
    valid: Option<PathBuf>,
    /// The values that stand for 0 and 1, as in 0,255
    #[arg(long, value_name = "LOW,HIGH", value_parser = arguments::range, allow_hyphen_values = true)]
    range: Option<(f32, f32)>,
    /// The shape of the rows as images, as in 28x20, if the file does not say
    #[arg(long, value_name = "HEIGHTxWIDTH", value_parser = arguments::image_shape)]
    image_shape: Option<(usize, usize)>,
    #[command(flatten)]
    files: Files,
}

#[derive(Args)]
#[command(next_help_heading = "Learning")]
struct Learning {
    /// Train for this many passes over the rows
    #[arg(long, value_name = "N", conflicts_with = "updates")]
    epochs: Option<u64>,
    /// Train for this many batches
    #[arg(long, value_name = "N")]
    updates: Option<u64>,
    /// Fit the whole run into this time, as in 90s or 10m
    #[arg(long, value_parser = arguments::time, conflicts_with_all = ["epochs", "updates"])]
    time: Option<Duration>,
    /// Contrastive divergence, its persistent form, that with jumps between modes, parallel or trajectory tempering, the exact gradient, or CD that ends at means
    #[arg(long, value_parser = one_of::<Method>(&["cd", "pcd", "jump", "pt", "trajectory", "exact", "mean_field"]))]
    method: Option<Method>,
    /// Gibbs sweeps for each update
    #[arg(long, value_name = "K")]
    gibbs_steps: Option<usize>,
    /// Persistent chains [default: the batch size, or up to 200 for jump]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Rows for each update [default: 100; 1000 for exact]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Use the plain gradient instead of the centered one
    #[arg(long)]
    no_centering: bool,
    /// Learn the spread of each Gaussian unit, or leave it that of its column [default: learn]
    #[arg(long, value_parser = one_of::<Sigma>(&["learn", "fixed"]))]
    sigma: Option<Sigma>,
    /// How gradients become steps
    #[arg(long, value_parser = one_of::<Optimizer>(&["sgd", "adam"]))]
    optimizer: Option<Optimizer>,
    /// The first update's rate
    #[arg(long, value_name = "X")]
    learning_rate: Option<f64>,
    /// How the rate changes; linear and cosine end at 0 [default: linear]
    #[arg(long, value_parser = one_of::<Schedule>(&["linear", "cosine", "constant"]))]
    schedule: Option<Schedule>,
    /// SGD's momentum [default: 0]
    #[arg(long, value_name = "X")]
    momentum: Option<f64>,
    /// The penalty on the weights' absolute values [default: 0]
    #[arg(long, value_name = "X")]
    l1: Option<f64>,
    /// The penalty on half the weights' squares
    #[arg(long, value_name = "X")]
    l2: Option<f64>,
    /// Pull each hidden unit's mean activity toward this value
    #[arg(long, value_name = "X")]
    sparsity: Option<f64>,
    /// The strength of that pull [default: 1]
    #[arg(long, value_name = "X")]
    sparsity_cost: Option<f64>,
}

impl Train {
    pub fn run(self, connect: Connect<'_>) -> Result<()> {
        self.ranks.run(connect, &self.running, |reporter, runtime| self.run_with(reporter, runtime))
    }

    fn run_with(&self, reporter: &Reporter, runtime: &Runtime) -> Result<()> {
        let Reading { valid, weights, vocabulary, files, .. } = &self.reading;
        let own_file = self.ranks.own_file(&self.data, runtime);
        let path = own_file.as_ref().unwrap_or(&self.data);
        let inputs = [Some(&**path), valid.as_deref(), weights.file(), vocabulary.as_deref()];
        for suffix in ["", ".checkpoint", ".last-good"] {
            refuse_to_replace(inputs.into_iter().flatten(), &with_suffix(&self.output, suffix))?;
        }
        let writes = runtime.rank() == 0;
        if writes {
            Model::check_save_path(&self.output)?;
        }
        let save = |model: &Model, path: &Path| if writes { model.save(path) } else { Ok(()) };
        let options = self
            .learning
            .options()
            .layers(self.hidden.iter().copied())
            .top_units(self.top_units)
            .seed(self.seed);
        let options = self.reading.apply(options)?.runtime(runtime.clone());
        if self.reading.kind == Some(DataKind::Ratings) {
            return self.run_on_ratings(&options, reporter);
        }
        let data = weights.apply(self.reading.read(path)?, files)?;
        let data = if own_file.is_some() { data } else { runtime.share_of(data)? };

        let start = Instant::now();
        let mut checkpoints = Checkpoints::beside(&self.output, self.checkpoint_every, runtime);
        let mut training = match checkpoints.load_if(self.resume, reporter)? {
            Some(checkpoint) => Training::resume(&checkpoint, &data, &options)?,
            None => Training::new(&data, &options)?,
        };
        drop(data);
        reporter.say(&describe::settings(training.settings()));
        let ranks = (runtime.rank_count() > 1)
            .then(|| format!(" on each of {} ranks", runtime.rank_count()));
        reporter.say(&format!(
            "threads     {}{}, {}",
            runtime.thread_count(),
            ranks.unwrap_or_default(),
            runtime.instruction_set()
        ));
        checkpoints.run(&mut training, reporter)?;
        let seconds = start.elapsed().as_secs_f64();
        // What is left of a run that diverged must not replace a model that may be good.
        let is_set_aside = training.has_diverged() && self.output.is_file();
        let output = with_suffix(&self.output, if is_set_aside { ".last-good" } else { "" });
        // Measuring takes a while, and an impatient Ctrl-C must not cost the training.
        save(&training.model()?, &output)?;
        reporter.say(&format!("trained in {seconds:.1} s; saved {}", output.display()));

        let Trained { model, evaluation, bound, warnings, .. } = training.finish()?;
        save(&model, &output)?;
        checkpoints.remove();
        if let Some(kept) =
            model.layer_settings().pop().flatten().filter(|it| it.updates_made < it.updates)
        {
            reporter
                .say(&format!("kept the model of update {}", describe::count(kept.updates_made)));
        }
        reporter.warn(&warnings);
        ensure!(
            !is_set_aside,
            "training diverged, so {} is left as it was; the last good model is in {}",
            self.output.display(),
            output.display()
        );
        if !writes {
            return Ok(());
        } else if self.json {
            let (settings, valid) = (
                model.layer_settings(),
                if model.is_deep() { json!(bound) } else { json!(evaluation) },
            );
            return print_json(&json!({
                "settings": settings[0], "upper_settings": settings[1..], "seconds": seconds, "valid": valid, "warnings": warnings
            }));
        }
        let figures =
            evaluation.as_ref().map(describe::evaluation).or(bound.as_ref().map(describe::bound));
        figures.map_or(Ok(()), |figures| print(&figures))
    }

    fn run_on_ratings(&self, options: &TrainOptions, reporter: &Reporter) -> Result<()> {
        let Reading { weights, vocabulary, image_shape, .. } = &self.reading;
        let has_others =
            self.resume || weights.are_given() || vocabulary.is_some() || image_shape.is_some();
        refuse(
            has_others,
            "training on ratings has no checkpoints, weights, vocabulary or image shape",
        )?;
        let (ratings, start) = (self.reading.files.ratings(&self.data)?, Instant::now());
        let trained = Recommender::train_and_evaluate(&ratings, options)?;
        let (recommender, valid, seconds) =
            (trained.recommender, trained.evaluation, start.elapsed().as_secs_f64());
        drop(ratings);
        recommender.save(&self.output)?;
        reporter.say(&describe::recommender(&recommender));
        reporter.say(&format!("trained in {seconds:.1} s; saved {}", self.output.display()));
        let warnings = valid.as_ref().map_or(&[][..], |valid| &valid.warnings);
        reporter.warn(warnings);
        if self.json {
            let settings = recommender.settings();
            return print_json(
                &json!({ "settings": settings, "seconds": seconds, "valid": valid, "warnings": warnings }),
            );
        }
        valid.as_ref().map_or(Ok(()), |valid| print(&describe::ratings(valid)))
    }
}

impl Reading {
    fn read(&self, path: &Path) -> Result<Table> {
        let mut table = self.files.rows(path, self.kind)?;
        if let Some(vocabulary) = &self.vocabulary {
            table = table.with_vocabulary(self.files.vocabulary(vocabulary)?)?;
        }
        Ok(match self.image_shape {
            Some((height, width)) => table.with_image_shape(height, width)?,
            None => table,
        })
    }

    fn apply(&self, options: TrainOptions) -> Result<TrainOptions> {
        let options = self.column.iter().fold(options, |all, (name, kind)| all.column(name, *kind));
        Ok((options.kind(self.kind).range(self.range).reweight(self.reweight))
            .whitening((self.whitening || self.no_whitening).then_some(self.whitening))
            .per(self.per)
            .log_counts(self.log_counts)
            .vocabulary_size(self.vocabulary_size)
            .valid(self.validation()?))
    }

    fn validation(&self) -> Result<Option<Validation>> {
        let Some(valid) = &self.valid else { return Ok(None) };
        Ok(Some(match valid.to_str().and_then(|text| text.parse().ok()) {
            Some(share) => Validation::Fraction(share),
            None if self.kind == Some(DataKind::Ratings) => {
                Validation::Ratings(self.files.ratings(valid)?)
            }
            // A column of weights is one of this file too, but a file of them is not.
            None if self.weights.file().is_some() => Validation::Rows(self.read(valid)?),
            None => Validation::Rows(self.weights.apply(self.read(valid)?, &self.files)?),
        }))
    }
}

impl Learning {
    fn options(&self) -> TrainOptions {
        TrainOptions::new()
            .epochs(self.epochs)
            .updates(self.updates)
            .time(self.time)
            .method(self.method)
            .gibbs_steps(self.gibbs_steps)
            .chains(self.chains)
            .batch_size(self.batch_size)
            .centering(self.no_centering.then_some(false))
            .sigma(self.sigma)
            .optimizer(self.optimizer)
            .learning_rate(self.learning_rate)
            .schedule(self.schedule)
            .momentum(self.momentum)
            .l1(self.l1)
            .l2(self.l2)
            .sparsity(self.sparsity)
            .sparsity_cost(self.sparsity_cost)
    }
}
