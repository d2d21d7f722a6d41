//! The way up a model or through a network, for other runtimes.

mod graph;
mod messages;

use std::path::Path;

use graph::Graph;
use harmonium_core::units::Kind;
use harmonium_core::{Rbm, deep};
use harmonium_data::Schema;
use harmonium_data::schema::{Coding, Reading, Term};
use harmonium_kernels::{Matrix, Row, vector};
use messages::{FLOAT, INT64, STRING};
use serde_json::json;

use crate::error::require;
use crate::file::save;
use crate::{Goal, Model, Network, Result};

/// A protocol buffer holds 2 GiB.
const MOST_BYTES: usize = i32::MAX as usize;

impl Model {
    /// Writes an ONNX file, whose output `features` is [`Self::transform`] of complete rows of numbers.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        let (schema, layers) = (&self.parts.schema, deep::Network::encoder(self.machines()).0);
        let (mut graph, features) = graph_of(schema, None, &layers)?;
        graph.output("features", &features, FLOAT, Some(self.top().hidden_units()));
        write(graph, schema, None, &[], path.as_ref())
    }
}

impl Network {
    /// Writes an ONNX file for complete rows of numbers. Its outputs are a classifier's `label` and
    /// `probabilities`, a regressor's `prediction`, or an autoencoder's code as `features`.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        let (parts, classes) = (&*self.parts, self.classes());
        let layers = if self.goal() == Goal::Autoencoder { parts.encoder() } else { &parts.layers };
        let (left_out, width) =
            (parts.about.hidden_column, Some(layers[layers.len() - 1].shape().1));
        let (mut graph, last) =
            graph_of(&parts.schema, left_out.map(|column| (column, &*parts.fills)), layers)?;
        match self.goal() {
            Goal::Autoencoder => graph.output("features", &last, FLOAT, width),
            Goal::Regressor => {
                let scaled = graph.apply_to_columns(
                    "Mul",
                    &last,
                    parts.output_scales().iter().map(|it| it.1 as f32),
                );
                let shifted = graph.apply_to_columns(
                    "Add",
                    &scaled,
                    parts.output_scales().iter().map(|it| it.0 as f32),
                );
                graph.output("prediction", &shifted, FLOAT, width);
            }
            Goal::Classifier => {
                let whole = |label: &String| {
                    label.parse::<i64>().ok().filter(|it| it.to_string() == *label)
                };
                let (labels, kind) = match classes.iter().map(whole).collect() {
                    Some(numbers) => (graph.integers(numbers), INT64),
                    None => (graph.strings(classes.to_vec()), STRING),
                };
                let best = graph.apply("ArgMax", &[&last], &[("axis", 1), ("keepdims", 0)]);
                let label = graph.apply("Gather", &[&labels, &best], &[]);
                graph.output("label", &label, kind, None);
                graph.output("probabilities", &last, FLOAT, width);
            }
        }
        write(graph, &parts.schema, left_out, classes, path.as_ref())
    }
}

fn write(
    graph: Graph,
    schema: &Schema,
    left_out: Option<usize>,
    classes: &[String],
    path: &Path,
) -> Result<()> {
    let columns = Vec::from_iter(
        (0..schema.columns).filter(|&at| Some(at) != left_out).map(|at| schema.name(at)),
    );
    let classes = (!classes.is_empty()).then(|| ("classes", json!(classes).to_string()));
    let bytes =
        graph.into_bytes([("columns", json!(columns).to_string())].into_iter().chain(classes));
    require(bytes.len() <= MOST_BYTES, "the model is over the 2 GiB that an ONNX file can hold")?;
    save(path, &bytes)
}

/// The graph from a table's cells through these layers, and its last value. The column that is
/// `left_out` is no input, and its units have the values that come with it.
fn graph_of(
    schema: &Schema,
    left_out: Option<(usize, &[f32])>,
    layers: &[Rbm],
) -> Result<(Graph, String)> {
    let (mut graph, absent) = (Graph::default(), left_out.map(|it| it.0));
    let (terms, mut constants) = schema.terms(absent).map_err(|cause| cause.of("the model"))?;
    if let Some((column, fills)) = left_out {
        schema.fields()[column].span().for_each(|unit| constants[unit] = fills[unit]);
    }
    let mut input = graph.input("input", schema.columns - usize::from(absent.is_some()));
    if matches!(schema.coding, Coding::Counts { is_logarithmic: true, .. }) {
        input = graph.apply_to_columns("Add", &input, [1.0]);
        input = ["Log", "Round"]
            .iter()
            .fold(input, |value, operator| graph.apply(operator, &[&value], &[]));
    }
    let is_step = |term: &Term| matches!(term.reading, Reading::AtLeast(_));
    let (steps, mut terms): (Vec<_>, Vec<_>) = terms.into_iter().partition(is_step);
    let mut groups = Vec::new();
    for group in [&terms, &steps].into_iter().filter(|it| !it.is_empty()) {
        let places = graph.integers(
            group
                .iter()
                .map(|it| it.column as i64 - i64::from(absent.is_some_and(|at| at < it.column)))
                .collect(),
        );
        let (cells, numbers) = (
            graph.apply("Gather", &[&input, &places], &[("axis", 1)]),
            group.iter().map(|it| it.reading.number() as f32),
        );
        groups.push(if is_step(&group[0]) {
            let flags = graph.apply_to_columns("GreaterOrEqual", &cells, numbers);
            graph.apply("Cast", &[&flags], &[("to", FLOAT.into())])
        } else {
            graph.apply_to_columns("Sub", &cells, numbers)
        });
    }
    terms.extend(steps);
    require(!terms.is_empty(), "the model reads no column, so there is nothing to export")?;
    let mut value =
        graph.apply("Concat", &Vec::from_iter(groups.iter().map(String::as_str)), &[("axis", 1)]);
    for (index, layer) in layers.iter().enumerate() {
        let (mut weights, mut bias) = (layer.weights().to_matrix(), layer.hidden().bias().to_vec());
        if index == 0 {
            // The units are linear in the terms, so the first layer takes those instead.
            Row::Dense(&constants)
                .for_each_nonzero(|unit, it| vector::add_scaled(&mut bias, it, weights.row(unit)));
            let mut folded = Matrix::zeros(terms.len(), bias.len());
            for (row, term) in terms.iter().enumerate() {
                term.adds.iter().for_each(|&(unit, it)| {
                    vector::add_scaled(folded.row_mut(row), it as f32, weights.row(unit))
                });
            }
            weights = folded;
        }
        let shape = [weights.rows(), bias.len()];
        let (weights, bias) =
            (graph.floats(&shape, weights.into_values()), graph.floats(&shape[1..], bias));
        value = graph.apply("Gemm", &[&value, &weights, &bias], &[]);
        let kinds = [(Kind::Bernoulli, "Sigmoid"), (Kind::Categorical, "Softmax")];
        if let Some((_, operator)) =
            kinds.iter().find(|(kind, _)| layer.hidden().layout().has(*kind))
        {
            value = graph.apply(operator, &[&value], &[]);
        }
    }
    Ok((graph, value))
}
