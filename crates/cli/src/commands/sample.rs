//! `harmonium sample`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Model, SampleMethod, SampleOptions, Table};

use crate::arguments::{Running, condition, one_of};
use crate::input::Files;
use crate::output::RowsOut;

const DEFAULT_COUNT: usize = 100;

#[derive(Args)]
pub struct Sample {
    /// A model file from `harmonium train`
    model: PathBuf,
    /// How many rows to draw [default: 100, or the rows of --from]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// Draw only rows with this value in this column; may be repeated
    #[arg(long, value_name = "COL=VALUE", value_parser = condition, conflicts_with = "from")]
    given: Vec<(String, String)>,
    /// Start the chains at these rows in turn, instead of annealing them from independent columns
    #[arg(long, value_name = "DATA")]
    from: Option<PathBuf>,
    /// Plain Gibbs sampling, or parallel tempering on temperatures or on the stored trajectory
    #[arg(long, default_value = "auto", value_parser = one_of::<SampleMethod>(&["auto", "gibbs", "pt", "trajectory"]))]
    method: SampleMethod,
    /// The sweeps before each sample [default: until the chains mix, or 200 with --from]
    #[arg(long, value_name = "K")]
    gibbs_steps: Option<usize>,
    /// The words in each new document [default: the median in training]
    #[arg(long, value_name = "N")]
    length: Option<usize>,
    /// Give means instead of a last draw, which makes smoother images
    #[arg(long)]
    means: bool,
    /// The seed [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    output: RowsOut,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    running: Running,
}

impl Sample {
    pub fn run(self) -> Result<()> {
        self.output.write([&*self.model].into_iter().chain(self.from.as_deref()), || {
            let model = Model::load(&self.model)?.with_runtime(self.running.start()?.1);
            let start = self
                .from
                .as_ref()
                .map(|path| self.files.rows(path, Some(model.kind())))
                .transpose()?;
            let count = self.count.or(start.as_ref().map(Table::rows)).unwrap_or(DEFAULT_COUNT);
            let options = SampleOptions::new()
                .method(self.method)
                .gibbs_steps(self.gibbs_steps)
                .length(self.length)
                .seed(self.seed);
            let options =
                self.given.iter().fold(options, |all, (column, value)| all.given(column, value));
            Ok(model.sample(count, &options.means(self.means).start_from(start))?)
        })
    }
}
