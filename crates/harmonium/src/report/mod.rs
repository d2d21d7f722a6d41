//! What a model has learned, as figures, and those as one HTML page.

mod figure;
mod of_model;
mod of_network;
mod of_recommender;
mod page;
mod picture;
mod rows;
mod statistics;
mod units;
mod verdict;
pub(crate) mod wording;

use std::collections::HashMap;
use std::path::Path;

use figure::Section;
use harmonium_data::write;
use verdict::Verdict;

use crate::{Result, Table};

/// What a report is called, and what it needs beside the rows.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReportOptions {
    heading: Option<String>,
    seed: Option<u64>,
    labels: Option<Table>,
    titles: Option<HashMap<String, String>>,
}

impl ReportOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The heading of the page.
    pub fn heading(self, heading: &str) -> Self {
        Self { heading: Some(heading.to_owned()), ..self }
    }

    /// The seed of the samples, and of the choice of rows (default 0).
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// For a classifier or a regressor, the rows' labels, unless the rows have their column.
    pub fn labels(self, labels: impl Into<Option<Table>>) -> Self {
        Self { labels: labels.into(), ..self }
    }

    /// For a recommender, pairs of an item and the title to show for it.
    pub fn titles(self, titles: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { titles: Some(titles.into_iter().collect()), ..self }
    }
}

/// What a model has learned, and how far to trust it. It shows some of the rows that it was given.
///
/// ```
/// use harmonium::{Model, ReportOptions, Table, TrainOptions};
///
/// let data = Table::from_values(4, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0].repeat(60))?;
/// let model = Model::train(&data, &TrainOptions::new().hidden(4).updates(2000))?;
/// let report = model.report(Some(&data), &ReportOptions::new())?;
/// assert!(report.verdict().starts_with("The model has learned"));
/// assert!(report.to_html().starts_with("<!doctype html>"));
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    heading: String,
    /// What kind of model it is.
    subject: String,
    verdict: Verdict,
    sections: Vec<Section>,
}

impl Report {
    fn new(
        options: &ReportOptions,
        subject: String,
        verdict: Verdict,
        mut sections: Vec<Section>,
    ) -> Self {
        sections.retain(|section| !section.figures.is_empty());
        let heading =
            options.heading.clone().unwrap_or_else(|| "What the model has learned".to_owned());
        Self { heading, subject, verdict, sections }
    }

    /// The verdict, in a few plain sentences. Their wording may change between releases.
    pub fn verdict(&self) -> String {
        format!("{} {}", self.verdict.headline(), self.verdict.reasons)
    }

    /// What to know before trusting the model or its figures.
    pub fn warnings(&self) -> &[String] {
        &self.verdict.warnings
    }

    /// One page that has no scripts and loads nothing.
    pub fn to_html(&self) -> String {
        page::Page(self).to_string()
    }

    /// Writes that page. The file appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write::replace(path.as_ref(), |out| Ok(out.write_all(self.to_html().as_bytes())?))?)
    }

    pub(crate) fn sections(&self) -> impl serde::Serialize {
        &self.sections
    }
}
