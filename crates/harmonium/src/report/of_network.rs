//! The report on a fine-tuned network.

use harmonium_kernels::Stream;

use super::figure::{Plot, Section, Series, settings_table};
use super::of_model::TRANSFORMED;
use super::rows::{Rows, some_of};
use super::units::{Visible, highest, image_shape};
use super::verdict::Verdict;
use super::wording::{clipped, count, percent, short, sizes};
use super::{Report, ReportOptions, statistics};
use crate::error::require;
use crate::{Goal, Network, PredictOptions, Result, Table};

const CLASSES: usize = 20;
const MOST_POINTS: usize = 1500;

impl Network {
    /// What the network has learned and, given rows that it was not trained on, how well it does.
    pub fn report(&self, data: Option<&Table>, options: &ReportOptions) -> Result<Report> {
        require(options.titles.is_none(), "only a model of ratings takes titles")?;
        require(data.is_some() || options.labels.is_none(), "labels need their rows")?;
        let (runtime, warnings) = self.runtime.keeping_warnings();
        let mut verdict = match data {
            Some(data) => Verdict::of_network(
                self.with_runtime(runtime).evaluate(data, options.labels.as_ref())?,
            ),
            None => Verdict::unmeasured(
                "Give the report rows that it was not trained on, to set it beside its baseline.",
            ),
        };
        verdict.warnings.extend(warnings.take());

        let (schema, layers) = (&self.parts.schema, Vec::from_iter(self.parts.encoder()));
        let image = image_shape(schema, layers[0]);
        let mut sections = vec![
            self.curve_section(),
            Visible { schema, means: &self.parts.fills, image }.section(&layers),
        ];
        if let Some(data) = data {
            let network = self.with_runtime(self.runtime.without_notices());
            let few = some_of(data, TRANSFORMED, Stream::new(options.seed.unwrap_or(0)));
            sections.push(match self.goal() {
                Goal::Autoencoder => {
                    let [real, rebuilt] = [
                        Rows::read(schema, &few)?,
                        Rows::made(schema, &network.reconstruct(&few)?)?,
                    ];
                    let figures = [
                        real.plot(schema, image).captioned("Real rows"),
                        rebuilt.plot(schema, image).captioned("Rebuilt from their codes"),
                    ];
                    Section::new(
                        "samples",
                        "Rows and their reconstructions",
                        "The same rows, in the same order.",
                        figures,
                    )
                }
                _ => network.prediction_section(data, options.labels.as_ref())?,
            });
            let binary = 1..=layers.iter().filter(|it| it.hidden().has_bit_states()).count();
            let features = binary.map(|depth| network.transform(&few, depth));
            sections.push(statistics::activity(features.collect::<Result<_>>()?));
        }
        sections
            .push(Section::of_settings([settings_table(self.settings()).captioned("Fine-tuning")]));
        let what = match self.goal() {
            Goal::Classifier => "A classifier",
            Goal::Regressor => "A regressor",
            Goal::Autoencoder => "An autoencoder",
        };
        let subject = format!(
            "{what} of {} inputs and {} hidden units",
            count(self.parts.fills.len()),
            sizes(&self.layer_sizes())
        );
        Ok(Report::new(options, subject, verdict, sections))
    }

    fn curve_section(&self) -> Section {
        let curve = self.learning_curve();
        let axis = if self.goal() == Goal::Classifier { "error rate" } else { "squared error" };
        let points =
            curve.iter().map(|it| [it.updates as f64, it.error_rate.unwrap_or(it.squared_error)]);
        let series = vec![Series { name: "held out", points: points.collect() }];
        let plot = Plot::Lines { axes: ["updates", axis], series, is_x_logarithmic: false };
        let caption = |last: &crate::FinetunePoint| {
            format!("It ends at {}", last.error_rate.map_or(short(last.squared_error), percent))
        };
        let figure = curve.last().map(|last| plot.captioned(caption(last)));
        Section::new(
            "learning_curve",
            "Learning curve",
            "The error on held-out rows during fine-tuning.",
            figure,
        )
    }

    fn prediction_section(&self, data: &Table, labels: Option<&Table>) -> Result<Section> {
        let (labels, predicted) =
            (self.reader().labels(data, labels)?, self.predict(data, &PredictOptions::new())?);
        let figure = if self.goal() == Goal::Classifier {
            let class_of = |table: &Table| -> Result<Vec<_>> {
                let mut nameless = table.0.clone();
                nameless.names = None;
                let encoded = self.parts.outputs().encode(&nameless, None)?.data;
                let class = |row| {
                    let mut found = None;
                    encoded.values.row(row).for_each_nonzero(|class, _| found = Some(class));
                    found
                };
                Ok((0..encoded.rows()).map(class).collect())
            };
            let pairs = class_of(&labels)?.into_iter().zip(class_of(&predicted)?);
            self.confusions(&Vec::from_iter(pairs.filter_map(|(real, given)| real.zip(given))))
                .captioned("Rows of each class, by what they were taken for")
        } else {
            let point = |row| {
                Some([
                    labels.0.cell(row, 0).among_numbers().number()?,
                    predicted.0.cell(row, 0).number()?,
                ])
            };
            let points = (0..data.rows())
                .step_by(data.rows().div_ceil(MOST_POINTS))
                .filter_map(point)
                .collect();
            Plot::Scatter { axes: ["label", "prediction"], points, is_logarithmic: false }
                .captioned(self.parts.outputs().name(0))
        };
        Ok(Section::new(
            "predictions",
            "Predictions against labels",
            "What is off the diagonal is an error.",
            [figure],
        ))
    }

    /// Among the commonest classes.
    fn confusions(&self, pairs: &[(usize, usize)]) -> Plot {
        let mut sizes = vec![0.0; self.classes().len()];
        pairs.iter().for_each(|&(real, _)| sizes[real] += 1.0);
        let mut shown = highest(&sizes, CLASSES);
        shown.sort_unstable();
        let name = |&class: &usize| clipped(&self.classes()[class], 16);
        let line = |real: &usize| {
            let counts = shown
                .iter()
                .map(|&given| count(pairs.iter().filter(|&&it| it == (*real, given)).count()));
            [name(real)].into_iter().chain(counts).collect()
        };
        let head = ["class".to_owned()].into_iter().chain(shown.iter().map(name)).collect();
        Plot::Table { head, rows: shown.iter().map(line).collect() }
    }
}
