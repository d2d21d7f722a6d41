//! `harmonium report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Model, ModelKind, Network, Recommender, ReportOptions};

use crate::arguments::Running;
use crate::input::Files;
use crate::output::{print, refuse_to_replace};

#[derive(Args)]
pub struct Report {
    /// A model file from `harmonium train` or `harmonium finetune`
    model: PathBuf,
    /// Rows or ratings that the model was not trained on; the page shows a few of them
    data: Option<PathBuf>,
    /// The page to write
    #[arg(long, short, value_name = "FILE.html")]
    output: PathBuf,
    /// The heading of the page [default: the name of MODEL]
    #[arg(long, value_name = "TEXT")]
    heading: Option<String>,
    /// For a classifier or a regressor, the rows' labels, unless DATA has their column
    #[arg(long, value_name = "FILE", requires = "data")]
    labels: Option<PathBuf>,
    /// For ratings, a file whose lines start with an item and its title
    #[arg(long, value_name = "FILE")]
    titles: Option<PathBuf>,
    /// The seed [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    running: Running,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let others = [&self.data, &self.labels, &self.titles].into_iter().flatten();
        refuse_to_replace(others.chain([&self.model]).map(PathBuf::as_path), &self.output)?;
        Model::check_save_path(&self.output)?;
        let (reporter, runtime) = self.running.start()?;
        let name = self.model.file_name().unwrap_or_default().to_string_lossy();
        let labels = self.labels.as_ref().map(|path| self.files.beside(path)).transpose()?;
        let mut options = ReportOptions::new()
            .heading(self.heading.as_deref().unwrap_or(&name))
            .seed(self.seed)
            .labels(labels);
        if let Some(titles) = &self.titles {
            options = options.titles(self.files.titles(titles)?);
        }
        let rows =
            |kind| self.data.as_ref().map(|path| self.files.rows(path, Some(kind))).transpose();
        let report = match harmonium::model_kind(&self.model)? {
            ModelKind::Recommender => {
                let ratings =
                    self.data.as_ref().map(|path| self.files.ratings(path)).transpose()?;
                Recommender::load(&self.model)?
                    .with_runtime(runtime)
                    .report(ratings.as_ref(), &options)?
            }
            ModelKind::Network => {
                let network = Network::load(&self.model)?.with_runtime(runtime);
                network.report(rows(network.kind())?.as_ref(), &options)?
            }
            _ => {
                let model = Model::load(&self.model)?.with_runtime(runtime);
                model.report(rows(model.kind())?.as_ref(), &options)?
            }
        };
        report.save(&self.output)?;
        reporter.warn(report.warnings());
        print(&report.verdict())
    }
}
