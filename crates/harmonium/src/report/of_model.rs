//! The report on a machine or a stack.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_kernels::{Batch, Stream};

use super::figure::{Figure, Plot, Section, Series, settings_table};
use super::rows::{IMAGES, Rows, some_of};
use super::units::{Visible, image_shape};
use super::verdict::Verdict;
use super::wording::{clipped, count, short, sizes};
use super::{Report, ReportOptions, statistics};
use crate::error::require;
use crate::model::{as_states, encode};
use crate::{
    ColumnInfo, CurvePoint, DataKind, LikelihoodOptions, Model, Result, SampleOptions, Table,
};

/// The rows of the data, and the samples, whose statistics are compared.
const COMPARED: usize = 4096;
/// Fewer samples for a model with more weights than this.
const LARGE: usize = 100_000;
pub(super) const TRANSFORMED: usize = 500;
const LISTED_COLUMNS: usize = 60;

impl Model {
    /// What the model has learned. With rows that it was not trained on, it is measured on those
    /// and compared with them; without, the verdict is that of the learning curve.
    pub fn report(&self, data: Option<&Table>, options: &ReportOptions) -> Result<Report> {
        require(options.labels.is_none(), "only a model from finetune takes labels")?;
        require(options.titles.is_none(), "only a model of ratings takes titles")?;
        let (runtime, warnings) = self.runtime.keeping_warnings();
        let (model, stream) = (self.with_runtime(runtime), Stream::new(options.seed.unwrap_or(0)));
        let mut verdict = model.verdict(data)?;
        let real = data.map(|data| some_of(data, COMPARED, stream.child(0)));
        let samples = model.samples_like(real.as_ref(), options.seed)?;
        verdict.warnings.extend(warnings.take());

        let model = self.with_runtime(self.runtime.without_notices());
        let (schema, layers) = (&self.parts.schema, Vec::from_iter(self.machines()));
        let image = image_shape(schema, layers[0]);
        let mut sections = vec![
            self.curve_section(),
            Visible { schema, means: &self.base().means(), image }.section(&layers),
        ];
        sections.extend(model.sample_sections(real.as_ref(), &samples, image, options.seed)?);
        let few = some_of(real.as_ref().unwrap_or(&samples), TRANSFORMED, stream.child(1));
        let binary = 1..=layers.iter().filter(|it| it.hidden().has_bit_states()).count();
        let features = binary.map(|depth| model.first_layers(depth)?.transform(&few));
        sections.push(statistics::activity(features.collect::<Result<_>>()?));
        sections.extend(model.mixing_section(&samples, stream.child(2))?);
        sections.push(self.settings_section());

        let what =
            if self.is_deep() { "A deep belief network" } else { "A restricted Boltzmann machine" };
        let subject = format!(
            "{what} of {} visible and {} hidden units",
            count(self.visible_units()),
            sizes(&self.layer_sizes())
        );
        Ok(Report::new(options, subject, verdict, sections))
    }

    fn verdict(&self, data: Option<&Table>) -> Result<Verdict> {
        let (options, has_bound) =
            (&LikelihoodOptions::new(), self.machines().all(|it| it.hidden().has_bit_states()));
        Ok(match data {
            Some(data) if !self.is_deep() => Verdict::of_evaluation(self.evaluate(data, options)?),
            Some(data) if has_bound => Verdict::of_bound(self.evaluate_bound(data, options)?),
            Some(data) => {
                let verdict =
                    Verdict::of_evaluation(self.first_layers(1)?.evaluate(data, options)?);
                let reasons = format!(
                    "Gaussian top units have no likelihood, so this is of the first layer. {}",
                    verdict.reasons
                );
                Verdict { reasons, ..verdict }
            }
            None => {
                let kept = |it: &&CurvePoint| {
                    self.settings().is_some_and(|all| all.updates_made == it.updates)
                };
                let Some(point) = self.learning_curve().iter().find(kept) else {
                    return Ok(Verdict::unmeasured(
                        "No held-out figure is stored with it. Give the report rows that it was not trained on.",
                    ));
                };
                let whose = if self.is_deep() { " under the first layer" } else { "" };
                Verdict::of_curve(point, self.measured_unit(), self.baseline_name(), whose)
            }
        })
    }

    fn measured_unit(&self) -> &'static str {
        if self.kind() == DataKind::Counts { "word" } else { "row" }
    }

    fn samples_like(&self, real: Option<&Table>, seed: Option<u64>) -> Result<Table> {
        let is_large = self.machines().any(|it| it.shape().0 * it.shape().1 > LARGE);
        let count =
            if is_large && self.kind() != DataKind::Counts { COMPARED / 4 } else { COMPARED };
        // Statistics of documents depend on their lengths, which chains keep.
        let start = real.filter(|_| self.kind() == DataKind::Counts && !self.is_deep());
        self.sample(
            start.map_or(count, Table::rows),
            &SampleOptions::new().seed(seed).start_from(start.cloned()),
        )
    }

    fn sample_sections(
        &self,
        real: Option<&Table>,
        samples: &Table,
        image: Option<[usize; 2]>,
        seed: Option<u64>,
    ) -> Result<Vec<Section>> {
        let schema = &self.parts.schema;
        let (real, made) =
            (real.map(|it| Rows::read(schema, it)).transpose()?, Rows::made(schema, samples)?);
        let origin = match real.is_some() && self.kind() == DataKind::Counts && !self.is_deep() {
            true => {
                "Each sample is where a chain got to in 200 sweeps from a real document, whose length it keeps."
            }
            false => "No sample started at a row of data.",
        };
        let shown = real.iter().map(|it| it.plot(schema, image).captioned("Real rows"));
        // Beside grey images, draws of each pixel would look like noise.
        let is_grey = self.kind() == DataKind::Binary
            && image.is_some()
            && real.as_ref().is_some_and(|it| !matches!(*it.units.values, Batch::Bits(_)));
        let figures = shown.chain([if is_grey {
            let means = self.sample(IMAGES, &SampleOptions::new().seed(seed).means(true))?;
            Rows::made(schema, &means)?.plot(schema, image).captioned("Samples, as mean pixels")
        } else {
            made.plot(schema, image).captioned("Samples")
        }]);
        let mut sections =
            vec![Section::new("samples", "Samples beside real rows", origin, figures)];
        if let Some(real) = real {
            let is_state = self.kind() == DataKind::Counts;
            let states =
                if is_state { real.units } else { as_states(self.layout(), &real.units, seed) };
            let (sets, what) = (
                [&*states, &*made.units],
                if is_state { "Frequencies of words" } else { "Means of units" },
            );
            let figures = [
                statistics::agreement(self.layout(), sets, what),
                statistics::distributions(schema, sets),
            ];
            let how = format!(
                "{} rows of the data against {} samples.",
                count(states.rows()),
                count(samples.rows())
            );
            sections.push(statistics::comparison(&how, figures.concat()));
        }
        Ok(sections)
    }

    /// Of the top machine, which is the one that samples.
    fn mixing_section(&self, samples: &Table, stream: Stream) -> Result<Option<Section>> {
        let top: &Rbm = &self.top().parts.rbm;
        let mut rows = match self.kind() {
            // Lengths never change, and so must all be the same.
            DataKind::Counts => {
                Arc::new(self.sample(statistics::CHAINS, &SampleOptions::new())?.0.numbers().into())
            }
            _ => encode(&self.parts.schema, samples, None, &self.runtime)?.data,
        };
        if self.is_deep() {
            let mut draws =
                self.draws_upward(&rows, self.parts.upper.len(), (1, true), stream.child(2))?;
            rows = Arc::new(draws.pop().unwrap_or_default().into());
        }
        top.hidden()
            .has_bit_states()
            .then(|| statistics::mixing(top, &rows, stream, &self.runtime))
            .transpose()
    }

    fn curve_section(&self) -> Section {
        let figure = |(curve, number): (&[CurvePoint], usize)| {
            let series = |name, value: fn(&CurvePoint) -> f64| Series {
                name,
                points: curve.iter().map(|it| [it.updates as f64, value(it)]).collect(),
            };
            let mut series = vec![
                series("held out", |it| it.log_likelihood),
                series("training", |it| it.training_log_likelihood),
                series("baseline", |it| it.baseline_log_likelihood),
            ];
            // A baseline far below would flatten the curve.
            let (start, end) = (curve.first()?, curve.last()?);
            let rise = (end.training_log_likelihood - start.log_likelihood).abs();
            series.truncate(if start.log_likelihood - start.baseline_log_likelihood > 2.0 * rise {
                2
            } else {
                3
            });
            let layer = if self.is_deep() { format!("Layer {number}: ") } else { String::new() };
            let caption =
                format!("{layer}The baseline is at {}", short(end.baseline_log_likelihood));
            Some(
                Plot::Lines {
                    axes: ["updates", "log-likelihood"],
                    series,
                    is_x_logarithmic: false,
                }
                .captioned(caption),
            )
        };
        let guide = format!(
            "The mean log-likelihood of a {} during training, in nats. If the held-out curve falls while \
             the other rises, the model is learning its rows by heart.",
            self.measured_unit()
        );
        let curves = self.layers().map(|it| &*it.learning_curve).zip(1..);
        Section::new("learning_curve", "Learning curve", guide, curves.filter_map(figure))
    }

    fn settings_section(&self) -> Section {
        let caption =
            |number| if self.is_deep() { format!("Layer {number}") } else { "Training".to_owned() };
        let layers = self.layer_settings().into_iter().zip(1..);
        let tables = layers.filter_map(|(settings, number)| {
            Some(settings_table(settings?).captioned(caption(number)))
        });
        let is_listed =
            matches!(self.kind(), DataKind::Table | DataKind::Real) && self.image_shape().is_none();
        Section::of_settings(tables.chain(is_listed.then(|| columns_table(&self.columns()))))
    }
}

fn columns_table(columns: &[ColumnInfo]) -> Figure {
    let line = |column: &ColumnInfo| {
        let range = column
            .range
            .map(|(least, greatest)| format!("{} to {}", short(least), short(greatest)));
        let values =
            column.reason.clone().or(range).unwrap_or_else(|| column.categories.join(", "));
        [
            clipped(&column.name, 32),
            format!("{:?}", column.kind).to_lowercase(),
            clipped(&values, 40),
        ]
    };
    let caption = match columns.len() {
        ..=LISTED_COLUMNS => "Columns".to_owned(),
        all => format!("The first {LISTED_COLUMNS} of {} columns", count(all)),
    };
    Plot::table(["column", "kind", "values"], columns.iter().take(LISTED_COLUMNS).map(line))
        .captioned(caption)
}
