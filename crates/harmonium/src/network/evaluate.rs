//! A network's errors, beside those of always giving the training rows' mean.

use harmonium_core::deep::Examples;
use harmonium_kernels::{Dataset, Row};
use serde::Serialize;

use super::{Goal, likeliest};
use crate::error::require;
use crate::{DataKind, Network, Result, Table};

/// Means over rows, by their weights; lower is better.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NetworkErrors {
    /// A classifier's share of wrong labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_rate: Option<f64>,
    /// A regressor's root mean squared error, in the labels' units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// Its mean absolute error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// The sum of a row's squared errors: of a classifier's probabilities, of a regressor's numbers,
    /// or of an autoencoder's units.
    pub squared_error: f64,
}

/// A network's figures on some rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NetworkEvaluation {
    /// The number of rows, without those that have no label or no weight.
    pub rows: usize,
    /// Its errors.
    #[serde(flatten)]
    pub errors: NetworkErrors,
    /// What to know before trusting these figures.
    pub warnings: Vec<String>,
    /// The errors of the commonest class, or of the mean.
    pub baseline: NetworkErrors,
}

impl Network {
    /// Measures the network on rows that it was not trained on. Labels are needed unless it is an
    /// autoencoder, or they are in the column that they were in for fine-tuning.
    pub fn evaluate(&self, data: &Table, labels: Option<&Table>) -> Result<NetworkEvaluation> {
        let (reader, schema) = (self.reader(), self.parts.about.labels.as_ref());
        require(schema.is_some() || labels.is_none(), "an autoencoder takes no labels")?;
        let labels = schema.map(|_| reader.labels(data, labels)).transpose()?;
        self.evaluate_examples(&reader.examples(data, labels.as_ref().zip(schema))?)
    }

    pub(super) fn evaluate_examples(
        &self,
        Examples { inputs, targets }: &Examples,
    ) -> Result<NetworkEvaluation> {
        let outputs = self.pass(&self.parts.layers, inputs)?;
        let (errors, baseline) = (
            self.errors(targets, |row| outputs.row(row)),
            self.errors(targets, |_| &self.parts.usual),
        );
        let mut counts = vec![[0, 0]; self.classes().len()];
        for row in (0..targets.rows()).filter(|_| self.goal() == Goal::Classifier) {
            counts[likeliest(outputs.row(row))][0] += 1;
            targets.values.row(row).for_each_nonzero(|class, _| counts[class][1] += 1);
        }
        let neglected = Vec::from_iter(
            self.classes()
                .iter()
                .zip(counts)
                .filter(|(_, it)| it[0] == 0 && it[1] >= 3)
                .map(|it| it.0),
        );
        let warnings = [
            (errors.squared_error >= baseline.squared_error).then(|| {
                "the network is no better than always giving the mean; fine-tune for longer, or with less dropout".to_owned()
            }),
            (!neglected.is_empty()).then(|| {
                format!("some classes are never predicted: {}; for rare ones, fine-tune with --class-weight balanced", harmonium_data::listed(neglected))
            }),
        ];
        Ok(NetworkEvaluation {
            rows: targets.rows(),
            errors,
            warnings: warnings.into_iter().flatten().collect(),
            baseline,
        })
    }

    fn errors<'a>(&self, targets: &Dataset, outputs: impl Fn(usize) -> &'a [f32]) -> NetworkErrors {
        let (scales, mut differences) = (self.parts.output_scales(), vec![0.0; targets.units()]);
        let are_counts = self.goal() == Goal::Autoencoder && self.kind() == DataKind::Counts;
        let [mut rows, mut cells, mut wrong, mut squares, mut absolutes] = [0.0; 5];
        for (row, target) in targets.values.iter().enumerate() {
            let (weight, gaps) =
                (targets.weight(row), Row::Bits(targets.gaps(row).unwrap_or_default()));
            target.write_to(&mut differences);
            wrong += weight * f64::from(differences[likeliest(outputs(row))] == 0.0);
            let length = if are_counts { target.total() } else { 1.0 };
            differences
                .iter_mut()
                .zip(outputs(row))
                .for_each(|(it, output)| *it = *it / length - output);
            if self.goal() != Goal::Classifier {
                gaps.for_each_nonzero(|unit, _| differences[unit] = 0.0);
            }
            for (&difference, (_, scale)) in differences.iter().zip(&scales) {
                let size = f64::from(difference).abs() * scale;
                (squares, absolutes) = (squares + weight * size * size, absolutes + weight * size);
            }
            (rows, cells) =
                (rows + weight, cells + weight * (targets.units() - gaps.nonzeros()) as f64);
        }
        let is_regressor = self.goal() == Goal::Regressor;
        NetworkErrors {
            error_rate: (self.goal() == Goal::Classifier).then_some(wrong / rows),
            rmse: is_regressor.then(|| (squares / cells).sqrt()),
            mae: is_regressor.then_some(absolutes / cells),
            squared_error: squares / rows,
        }
    }
}
