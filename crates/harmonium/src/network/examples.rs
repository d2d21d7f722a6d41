//! From tables of rows and of labels to a network's inputs and targets.

use std::collections::HashSet;
use std::sync::Arc;

use harmonium_core::deep::Examples;
use harmonium_data::schema::Hints;
use harmonium_data::{Cell, Schema, column_name, find_column, quoted};
use harmonium_kernels::{Batch, BatchBuilder, Dataset, Row};

use super::Goal;
use crate::error::require;
use crate::model::encode;
use crate::{ColumnKind, DataKind, Error, ErrorKind, Network, Result, Runtime, Table};

/// Whole numbers with up to so many values are taken as classes, and so many classes are the limit.
const MOST_NUMBERED_CLASSES: usize = 30;
const MOST_CLASSES: usize = 1 << 16;

/// How a table becomes a network's input.
pub(crate) struct Reader<'a> {
    pub schema: &'a Schema,
    pub fills: &'a [f32],
    pub target: Option<&'a str>,
    pub hidden_column: Option<usize>,
    pub runtime: &'a Runtime,
}

impl Network {
    pub(crate) fn reader(&self) -> Reader<'_> {
        let (parts, runtime) = (&*self.parts, &self.runtime);
        let (target, hidden_column) = (parts.about.target.as_deref(), parts.about.hidden_column);
        Reader { schema: &parts.schema, fills: &parts.fills, target, hidden_column, runtime }
    }

    pub(super) fn inputs(&self, data: &Table) -> Result<(Arc<Dataset>, Arc<Batch>)> {
        self.reader().inputs(data)
    }
}

/// The name of a table's column `wanted`, and its place in the schema if it has one.
pub(super) fn locate(
    data: &Table,
    wanted: &str,
    schema: &Schema,
) -> Result<(String, Option<usize>)> {
    let column = find_column(data.column_names(), data.columns(), wanted)
        .map_err(|it| it.of(&data.0.name))?;
    let name = column_name(data.column_names(), column);
    let place = match schema.names.is_some() && data.column_names().is_some() {
        true => schema.find(&name).ok(),
        false => (data.columns() == schema.columns).then_some(column),
    };
    require(
        place.is_none() || schema.kind != DataKind::Counts,
        "all columns of counts are words; give the labels in a file",
    )?;
    Ok((name, place))
}

impl Reader<'_> {
    fn target_column(&self, data: &Table) -> Option<Result<usize>> {
        let found = find_column(data.column_names(), data.columns(), self.target?);
        Some(found.map_err(|it| it.of(&data.0.name).into()))
    }

    /// The rows as units, and the same with their gaps filled.
    pub fn inputs(&self, data: &Table) -> Result<(Arc<Dataset>, Arc<Batch>)> {
        let extra = self
            .target_column(data)
            .and_then(Result::ok)
            .filter(|_| data.columns() == self.schema.columns + 1);
        let without = extra.map(|extra| {
            Table(
                data.0
                    .of_columns_at(&Vec::from_iter((0..data.columns()).filter(|&at| at != extra))),
            )
        });
        let rows = encode(
            self.schema,
            without.as_ref().filter(|_| self.hidden_column.is_none()).unwrap_or(data),
            self.hidden_column,
            self.runtime,
        )?
        .data;
        if rows.unknown.is_none() {
            return Ok((Arc::clone(&rows), Arc::clone(&rows.values)));
        }
        let (mut filled, mut values) = (BatchBuilder::new(rows.units()), vec![0.0; rows.units()]);
        for (index, row) in rows.values.iter().enumerate() {
            row.write_to(&mut values);
            Row::Bits(rows.gaps(index).unwrap_or_default())
                .for_each_nonzero(|unit, _| values[unit] += self.fills[unit]);
            filled.push(Row::Dense(&values));
        }
        Ok((rows, Arc::new(filled.finish())))
    }

    /// The labels that are given, or else those in the data, with the data's weights.
    pub fn labels(&self, data: &Table, given: Option<&Table>) -> Result<Table> {
        let labels = match (given, self.target_column(data)) {
            (Some(given), _) => given.0.clone(),
            (None, Some(column)) => data.0.of_columns_at(&[column?]),
            (None, None) => {
                return Err(Error::new(
                    ErrorKind::Options,
                    format!("{}: there are no labels; give them with --labels FILE", data.0.name),
                ));
            }
        };
        paired(data, labels)
    }

    /// The rows that have some weight and some target. Without labels, the targets are the rows.
    pub fn examples(&self, data: &Table, labels: Option<(&Table, &Schema)>) -> Result<Examples> {
        let (rows, inputs) = self.inputs(data)?;
        let targets = match labels {
            Some((labels, schema)) => {
                let mut labels = labels.clone();
                labels.0.names.take_if(|_| schema.columns == 1);
                encode(schema, &labels, None, self.runtime)?.data
            }
            None => rows,
        };
        // A class that is new has no unit, and yet is a mistake to count.
        let is_labelled = |row| {
            labels.is_some_and(|(labels, _)| labels.0.cell(row, 0).among_numbers() != Cell::Missing)
        };
        let is_empty = |row| {
            self.schema.kind == DataKind::Counts
                && labels.is_none()
                && inputs.row(row).total() == 0.0
        };
        let kept = Vec::from_iter((0..targets.rows()).filter(|&row| {
            targets.weight(row) > 0.0
                && !is_empty(row)
                && (!targets.is_blank(row) || is_labelled(row))
        }));
        if kept.is_empty() {
            return Err(Error::new(
                ErrorKind::Data,
                format!("{}: no row has a label, or anything to rebuild", data.0.name),
            ));
        }
        let all = Examples { inputs, targets };
        Ok(if kept.len() == data.rows() { all } else { all.select(&kept) })
    }
}

/// What these labels are for, if the user has not said.
pub(super) fn goal_of(Table(labels): &Table) -> Goal {
    let cells = || {
        (0..labels.rows())
            .map(|row| labels.cell(row, 0).among_numbers())
            .filter(|it| *it != Cell::Missing)
    };
    let numbers = HashSet::<u64>::from_iter(cells().filter_map(Cell::number).map(f64::to_bits));
    let are_whole = numbers.iter().all(|&bits| f64::from_bits(bits).fract() == 0.0);
    // A few slips among many numbers are reported as such.
    let are_words = 2 * cells().filter(|it| it.number().is_none()).count() > cells().count();
    let are_classes = are_words
        || labels.has_labels(0)
        || numbers.len() <= 2
        || (are_whole && numbers.len() <= MOST_NUMBERED_CLASSES);
    if labels.columns() == 1 && are_classes { Goal::Classifier } else { Goal::Regressor }
}

/// How labels become the output units.
pub(super) fn label_schema(Table(labels): &Table, goal: Goal) -> Result<Schema> {
    let refuse =
        |cause: String| Err(Error::new(ErrorKind::Data, format!("{}: {cause}", labels.name)));
    if goal == Goal::Classifier && labels.columns() > 1 {
        return refuse(format!(
            "a classifier takes one column of labels, and there are {}",
            labels.columns()
        ));
    } else if labels.find(|_, cell| cell.among_numbers() != Cell::Missing).is_none() {
        return refuse("every label is missing".to_owned());
    }
    let kind = if goal == Goal::Classifier { ColumnKind::Categorical } else { ColumnKind::Real };
    let mut plain = labels.clone();
    (plain.image, plain.is_sparse) = (None, false);
    let names = plain.names.get_or_insert_with(|| match labels.columns() {
        1 => vec!["label".to_owned()],
        count => (0..count).map(|at| format!("y{at}")).collect(),
    });
    let columns = names.iter().map(|name| (name.clone(), kind)).collect();
    let schema = Schema::infer(
        &plain,
        &Hints { kind: Some(DataKind::Table), columns, whitening: Some(false), ..Hints::default() },
    )?
    .0;
    match schema.labels(0) {
        [only] => refuse(format!(
            "there is only one class, {}; a classifier needs two or more",
            quoted(only)
        )),
        all if all.len() > MOST_CLASSES => {
            refuse(format!("there are {} classes, and the limit is {MOST_CLASSES}", all.len()))
        }
        _ if schema.modelled().len() < schema.columns => refuse(
            "a column of the labels has one value, or none, so there is nothing to learn"
                .to_owned(),
        ),
        _ => Ok(schema),
    }
}

/// The labels with the weights of their rows, if there is one for each.
pub(super) fn paired(data: &Table, mut labels: harmonium_data::Table) -> Result<Table> {
    if labels.rows() != data.rows() {
        let message = format!(
            "{}: there are {} labels, and {} has {} rows",
            labels.name,
            labels.rows(),
            data.0.name,
            data.rows()
        );
        return Err(Error::new(ErrorKind::Data, message));
    }
    (labels.weights, labels.weight_column, labels.first_id) = (data.0.weights.clone(), None, None);
    Ok(Table(labels))
}
