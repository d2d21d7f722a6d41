//! A stack that has been fine-tuned into a classifier, a regressor or an autoencoder.

mod evaluate;
mod examples;
mod finetune;
mod options;

use std::sync::Arc;

pub use evaluate::{NetworkErrors, NetworkEvaluation};
pub use finetune::{FinetunePoint, Finetuned};
use harmonium_core::Rbm;
use harmonium_core::deep::feed_forward;
use harmonium_data::schema::{Code, Pick};
use harmonium_data::{Body, Column, Schema, Value, widen};
use harmonium_kernels::{Batch, Matrix};
pub use options::{FinetuneOptions, FinetuneSettings};
use serde::{Deserialize, Serialize};

use crate::error::{require, require_result_memory};
use crate::model::{describe, encode_plain, hidden_table, scale_to_lengths};
use crate::{ColumnInfo, DataKind, PredictOptions, Result, Runtime, Table, Task};

/// Work that no GPU takes.
const NETWORKS: &str = "a fine-tuned network";

/// What a stack is fine-tuned into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Goal {
    /// It tells each row's class.
    Classifier,
    /// It tells one or more numbers.
    Regressor,
    /// It rebuilds each row from a short code.
    Autoencoder,
}

/// A feed-forward network from [`Model::finetune`](crate::Model::finetune). A clone shares the parameters.
///
/// It reads tables as its model did. A missing cell counts as its column's mean in pretraining.
///
/// ```
/// use harmonium::PredictOptions;
/// use harmonium::{Cell, Column, FinetuneOptions, Model, Table, TrainOptions};
///
/// let data = Table::from_values(4, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0].repeat(60))?;
/// let labels = Table::from_columns([Column::text(["left", "right"].repeat(60))])?;
/// let stack = Model::train(&data, &TrainOptions::new().layers([6, 4]).updates(500))?;
/// let network = stack.finetune(&data, &FinetuneOptions::new().labels(labels))?.network;
/// assert_eq!(network.predict(&data, &PredictOptions::new())?.cell(1, 0), Some(Cell::Text("right")));
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    pub(crate) parts: Arc<Parts>,
    pub(crate) runtime: Runtime,
}

/// What a network's file holds.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub schema: Schema,
    pub about: About,
    /// The way up, and then the head or the way down.
    pub layers: Vec<Rbm>,
    /// What is added to each visible unit that is unknown.
    pub fills: Vec<f32>,
    /// The mean of each output's targets in training.
    pub usual: Vec<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct About {
    pub goal: Goal,
    /// How labels are read, unless the rows are their own targets.
    pub labels: Option<Schema>,
    /// The name of the data's column that had the labels.
    pub target: Option<String>,
    /// Its place in the schema, if pretraining had it too. It is never looked at.
    pub hidden_column: Option<usize>,
    pub settings: FinetuneSettings,
    pub learning_curve: Vec<FinetunePoint>,
}

#[derive(Serialize)]
struct Info<'a> {
    goal: Goal,
    kind: DataKind,
    visible_units: usize,
    layers: Vec<usize>,
    column_names: Option<&'a [String]>,
    columns: usize,
    target: Option<&'a str>,
    classes: &'a [String],
    settings: &'a FinetuneSettings,
    learning_curve: &'a [FinetunePoint],
}

impl Parts {
    pub fn encoder(&self) -> &[Rbm] {
        &self.layers[..if self.about.goal == Goal::Autoencoder {
            self.layers.len() / 2
        } else {
            self.layers.len() - 1
        }]
    }

    /// What the outputs stand for.
    pub fn outputs(&self) -> &Schema {
        self.about.labels.as_ref().unwrap_or(&self.schema)
    }

    /// For each output, the mean and the spread that make it a number of the user's.
    pub fn output_scales(&self) -> Vec<(f64, f64)> {
        let fields = self.about.labels.as_ref().map(|labels| labels.fields()).unwrap_or_default();
        let scale = |at: usize| match fields.get(at).map(|field| &field.code) {
            Some(&Code::Real { mean, scale, .. }) => (mean, scale),
            _ => (0.0, 1.0),
        };
        (0..self.usual.len()).map(scale).collect()
    }
}

impl Network {
    /// The same network, with its jobs run by `runtime`.
    #[must_use]
    pub fn with_runtime(&self, runtime: Runtime) -> Self {
        runtime.stay_on_cpu(NETWORKS);
        Self { parts: Arc::clone(&self.parts), runtime }
    }

    /// What it is.
    pub fn goal(&self) -> Goal {
        self.parts.about.goal
    }

    /// The kind of data that it takes.
    pub fn kind(&self) -> DataKind {
        self.parts.schema.kind
    }

    /// How each column of its input is read.
    pub fn columns(&self) -> Vec<ColumnInfo> {
        describe(&self.parts.schema)
    }

    /// The number of units in each hidden layer, up to the code.
    pub fn layer_sizes(&self) -> Vec<usize> {
        self.parts.encoder().iter().map(|layer| layer.shape().1).collect()
    }

    /// A classifier's labels, in the order of their probabilities.
    pub fn classes(&self) -> &[String] {
        self.parts.about.labels.as_ref().map_or(&[], |labels| labels.labels(0))
    }

    /// How it was fine-tuned.
    pub fn settings(&self) -> &FinetuneSettings {
        &self.parts.about.settings
    }

    /// The measurements on held-out rows during fine-tuning.
    pub fn learning_curve(&self) -> &[FinetunePoint] {
        &self.parts.about.learning_curve
    }

    /// Its shape, classes, settings and learning curve, as one object for JSON and the like.
    pub fn info(&self) -> impl Serialize {
        Info {
            goal: self.goal(),
            kind: self.kind(),
            visible_units: self.parts.fills.len(),
            layers: self.layer_sizes(),
            column_names: self.parts.schema.names.as_deref(),
            columns: self.parts.schema.columns,
            target: self.parts.about.target.as_deref(),
            classes: self.classes(),
            settings: self.settings(),
            learning_curve: self.learning_curve(),
        }
    }

    /// A table of each row's label or numbers.
    pub fn predict(&self, data: &Table, options: &PredictOptions) -> Result<Table> {
        require(
            self.goal() != Goal::Autoencoder,
            "an autoencoder predicts nothing; it transforms and reconstructs",
        )?;
        require(
            self.goal() == Goal::Classifier || !options.probabilities,
            "a regressor has no probabilities",
        )?;
        let (outputs, labels, classes) = (
            self.pass(&self.parts.layers, &self.inputs(data)?.1)?,
            self.parts.outputs(),
            self.classes(),
        );
        let column = |at: usize, (mean, scale): (f64, f64)| {
            Column::Numbers(
                (0..outputs.rows()).map(|row| mean + scale * widen(outputs.row(row)[at])).collect(),
            )
        };
        let mut columns = Vec::new();
        if self.goal() == Goal::Classifier {
            let best = (0..outputs.rows())
                .map(|row| Some(Value::Label(&classes[likeliest(outputs.row(row))])));
            columns.push((labels.name(0), Column::of_values(best)));
            let shares = classes.iter().enumerate().filter(|_| options.probabilities);
            columns.extend(shares.map(|(at, class)| {
                (format!("{}={class}", labels.name(0)), column(at, (0.0, 1.0)))
            }));
        } else {
            columns.extend(
                self.parts
                    .output_scales()
                    .into_iter()
                    .enumerate()
                    .map(|(at, it)| (labels.name(at), column(at, it))),
            );
        }
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut table = harmonium_data::Table::new("the result", Body::from_iter(columns));
        table.row_labels.clone_from(&data.0.row_labels);
        Table(table).with_column_names(names)
    }

    /// The activities of a hidden layer, counted from 1: by default the last, or an autoencoder's code.
    pub fn transform(&self, data: &Table, layer: impl Into<Option<usize>>) -> Result<Table> {
        let layers = self.encoder_to(layer.into())?;
        Ok(hidden_table("h", Batch::Dense(self.pass(layers, &self.inputs(data)?.1)?)))
    }

    /// The rows that an autoencoder makes of these codes.
    pub fn inverse_transform(&self, codes: &Table) -> Result<Table> {
        let decoder = self.decoder()?;
        let means =
            self.pass(decoder, &*encode_plain(codes, decoder[0].shape().0, false, &self.runtime)?)?;
        Ok(self.decode(means))
    }

    /// Each row as an autoencoder rebuilds it from its code.
    pub fn reconstruct(&self, data: &Table) -> Result<Table> {
        let (_, (rows, inputs)) = (self.decoder()?, self.inputs(data)?);
        let mut means = self.pass(&self.parts.layers, &inputs)?;
        if self.kind() == DataKind::Counts {
            scale_to_lengths(&mut means, |row| rows.values.row(row).total());
        }
        Ok(self.decode(means))
    }

    pub(crate) fn encoder_to(&self, layer: Option<usize>) -> Result<&[Rbm]> {
        let (all, count) = (self.parts.encoder(), layer.unwrap_or(self.parts.encoder().len()));
        crate::error::require_count("the layer", count, 1, all.len()).map(|()| &all[..count])
    }

    fn decoder(&self) -> Result<&[Rbm]> {
        require(
            self.goal() == Goal::Autoencoder,
            "only an autoencoder has a way back to the rows; fine-tune with --autoencoder",
        )?;
        Ok(&self.parts.layers[self.parts.encoder().len()..])
    }

    fn decode(&self, means: Matrix) -> Table {
        Table(self.parts.schema.decode("the result", Batch::Dense(means), Pick::Mean))
    }

    fn pass(&self, layers: &[Rbm], inputs: &Batch) -> Result<Matrix> {
        require_result_memory(inputs.rows(), layers.last().map_or(0, |it| it.shape().1))?;
        Ok(feed_forward(
            layers.iter(),
            inputs,
            &mut self.runtime.pool(),
            &mut self.runtime.progress(Task::Inferring),
        )?)
    }
}

fn likeliest(shares: &[f32]) -> usize {
    (0..shares.len()).fold(0, |best, at| if shares[at] > shares[best] { at } else { best })
}
