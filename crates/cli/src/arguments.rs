//! Arguments that several commands share, and parsers of their values.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use harmonium::{
    ColumnKind, DataKind, LikelihoodOptions, Model, ModelKind, Network, Precision, Ratings,
    Recommender, Runtime, Table,
};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::input::{Files, split_part};
use crate::reporter::Reporter;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// The most threads to use, which never changes a result [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Sample with weights of 16 bits where that is safe, or always in f32
    #[arg(long, default_value = "auto", value_parser = one_of::<Precision>(&["auto", "f32"]))]
    precision: Precision,
    /// Where to compute: cpu, gpu, or gpu:NAME for the adapter with that in its name
    #[arg(long, default_value = "cpu")]
    device: String,
    /// Show no progress and no notices
    #[arg(long, short)]
    quiet: bool,
}

impl Running {
    /// The reporter for standard error, and a runtime whose events go to it.
    pub fn start(&self) -> Result<(Reporter, Runtime)> {
        self.reporting_to(Reporter::new(self.quiet))
    }

    /// The same with a reporter that says nothing at all.
    pub fn start_mute(&self) -> Result<(Reporter, Runtime)> {
        self.reporting_to(Reporter::mute())
    }

    fn reporting_to(&self, reporter: Reporter) -> Result<(Reporter, Runtime)> {
        let runtime =
            Runtime::new().threads(self.threads).precision(self.precision).device(&self.device)?;
        runtime.adapter().inspect(|name| reporter.say(&format!("device      {name}")));
        Ok((reporter.clone(), runtime.observer(move |event| reporter.observe(event))))
    }
}

/// A model and the rows to use it on.
#[derive(Args)]
pub struct ModelAndData {
    /// A model file from `harmonium train`
    model: PathBuf,
    /// Rows with the model's columns: in any format that train reads, or - for standard input
    data: PathBuf,
    /// Treat as missing the cells at which this file is not 0; one row of it serves for all
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    #[command(flatten)]
    pub files: Files,
}

impl ModelAndData {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&*self.model, &self.data].into_iter().chain(self.mask.as_deref())
    }

    /// The recommender and the ratings, if the model is one.
    pub fn open_ratings(&self, runtime: &Runtime) -> Result<Option<(Recommender, Ratings)>> {
        if harmonium::model_kind(&self.model)? != ModelKind::Recommender {
            return Ok(None);
        }
        refuse(self.mask.is_some(), "ratings have no mask")?;
        Ok(Some((
            Recommender::load(&self.model)?.with_runtime(runtime.clone()),
            self.files.ratings(&self.data)?,
        )))
    }

    /// The network and the rows, if the model is one.
    pub fn open_network(&self, runtime: &Runtime) -> Result<Option<(Network, Table)>> {
        if harmonium::model_kind(&self.model)? != ModelKind::Network {
            return Ok(None);
        }
        let network = Network::load(&self.model)?.with_runtime(runtime.clone());
        Ok(Some((network.clone(), self.rows(Some(network.kind()))?)))
    }

    pub fn open(&self, runtime: Runtime) -> Result<(Model, Table)> {
        let model = Model::load(&self.model)?.with_runtime(runtime);
        Ok((model.clone(), self.rows(Some(model.kind()))?))
    }

    fn rows(&self, kind: Option<DataKind>) -> Result<Table> {
        let data = self.files.rows(&self.data, kind)?;
        let Some(mask) = &self.mask else { return Ok(data) };
        Ok(data.masked(&self.files.beside(mask)?)?)
    }
}

/// Options that cannot go together, which shows only once the kind of model is known.
#[derive(Debug)]
pub struct Misuse(&'static str);

impl std::fmt::Display for Misuse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Misuse {}

pub fn refuse(is_misused: bool, why: &'static str) -> Result<()> {
    if is_misused { Err(Misuse(why).into()) } else { Ok(()) }
}

#[derive(Args)]
pub struct Weights {
    /// How much each row counts: one of its columns, or a file with a number for each row
    #[arg(long, value_name = "COL|FILE")]
    weights: Option<String>,
}

impl Weights {
    pub fn are_given(&self) -> bool {
        self.weights.is_some()
    }

    pub fn file(&self) -> Option<&Path> {
        self.weights.as_deref().map(Path::new).filter(|path| split_part(path).0.is_file())
    }

    pub fn apply(&self, table: Table, files: &Files) -> Result<Table> {
        let Some(wanted) = &self.weights else { return Ok(table) };
        let is_column = table.column_names().is_some_and(|names| names.contains(wanted));
        Ok(match self.file().filter(|_| !is_column) {
            Some(file) => table.with_weight_table(&files.beside(file)?)?,
            None => table.with_weight_column(wanted)?,
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Likelihood")]
pub struct Likelihood {
    /// Estimate log Z afresh, by this many annealing runs [default: 100]
    #[arg(long, value_name = "N")]
    ais_chains: Option<usize>,
    /// Estimate log Z afresh, by runs of this many steps [default: as many as it needs]
    #[arg(long, value_name = "N")]
    ais_steps: Option<usize>,
    /// The seed for binarising grey rows, for gaps, and for a fresh estimate of log Z
    #[arg(long)]
    seed: Option<u64>,
}

impl Likelihood {
    pub fn asks_for_ais(&self) -> bool {
        self.ais_chains.or(self.ais_steps).is_some()
    }

    pub fn options(&self) -> LikelihoodOptions {
        LikelihoodOptions::new()
            .ais_chains(self.ais_chains)
            .ais_steps(self.ais_steps)
            .seed(self.seed)
    }
}

/// A parser of one of the library's enums, by the names that model files use.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names)
        .try_map(|name| T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(name)))
}

/// Seconds, or a span such as `90s`, `10m` or `1h30m`.
pub fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or(humantime::parse_duration(text).ok()).ok_or("give a time such as 90s, 10m or 2h")
}

/// `COL=KIND`, in which the name may itself hold `=`.
pub fn column_kind(text: &str) -> Result<(String, ColumnKind), &'static str> {
    let kind = |word: &str| {
        ColumnKind::deserialize(IntoDeserializer::<value::Error>::into_deserializer(word)).ok()
    };
    let parts = text.rsplit_once('=').and_then(|(name, word)| Some((name.to_owned(), kind(word)?)));
    parts.ok_or("give a column and one of binary, real, binned, categorical and ignore, as in zip=categorical")
}

/// `COL=VALUE`, in which the value may itself hold `=`.
pub fn condition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("give a column and a value, as in species=Gentoo")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// `balanced`, or `LABEL=WEIGHT`, in which the label may itself hold `=`.
pub fn class_weight(text: &str) -> Result<Option<(String, f64)>, &'static str> {
    let pair = text
        .rsplit_once('=')
        .and_then(|(label, weight)| Some((label.to_owned(), weight.parse().ok()?)));
    if pair.is_some() || text == "balanced" {
        Ok(pair)
    } else {
        Err("give balanced, or a label and its weight, as in fraud=10")
    }
}

pub fn range(text: &str) -> Result<(f32, f32), &'static str> {
    pair(text, &[',']).ok_or("give two numbers, as in 0,255")
}

pub fn image_shape(text: &str) -> Result<(usize, usize), &'static str> {
    pair(text, &['x', 'X', '×', ',']).ok_or("give a height and a width, as in 28x20")
}

fn pair<T: std::str::FromStr>(text: &str, separators: &[char]) -> Option<(T, T)> {
    let (first, second) = text.split_once(separators)?;
    first.trim().parse().ok().zip(second.trim().parse().ok())
}
