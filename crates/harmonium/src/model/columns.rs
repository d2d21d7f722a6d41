//! The model's columns, and the way between a user's tables and its units.

use std::sync::Arc;

use harmonium_core::units::{Block, Kind, Layout};
use harmonium_data::schema::{Coding, Encoded, Pick, Units};
use harmonium_data::{Cause, Schema, quoted};
use harmonium_kernels::{Batch, Dataset};
use serde::Serialize;

use crate::{ColumnKind, DataKind, Error, ErrorKind, Event, Model, Result, Runtime, Table};

/// How one column of the training table is modelled.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name, or else `x0`, `x1` and so on.
    pub name: String,
    /// Its kind.
    pub kind: ColumnKind,
    /// Its first visible unit, which is its first row of the weights.
    pub first_unit: usize,
    /// The number of its units.
    pub units: usize,
    /// Its categories, in the order of their units. Of a binary column's two, the second is on.
    pub categories: Vec<String>,
    /// The least and the greatest of its numbers.
    pub range: Option<(f64, f64)>,
    /// Why it is ignored, as in `"ids"` or `"constant"`.
    pub reason: Option<String>,
}

impl Model {
    /// The kind of data.
    pub fn kind(&self) -> DataKind {
        self.parts.schema.kind
    }

    /// How each column of the training table is modelled.
    pub fn columns(&self) -> Vec<ColumnInfo> {
        describe(&self.parts.schema)
    }

    /// The names of the training table's columns, if it had any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.parts.schema.names.as_deref()
    }

    /// Height and width, if the rows are known to be images.
    pub fn image_shape(&self) -> Option<(usize, usize)> {
        self.parts.schema.image.map(Into::into)
    }

    /// The values that stand for 0 and 1, if all columns are probabilities.
    pub fn range(&self) -> Option<(f32, f32)> {
        match self.parts.schema.coding {
            Coding::Uniform { scale, .. } => Some(scale.range()),
            Coding::Fields { .. } | Coding::Counts { .. } => None,
        }
    }

    /// Whether the real columns are made uncorrelated before they become units.
    pub fn is_whitened(&self) -> bool {
        self.parts.schema.is_whitened()
    }

    /// The column with units that a user means.
    pub(super) fn modelled_column(&self, wanted: &str) -> Result<usize> {
        self.refuse_counts("columns to predict or to give")?;
        let schema = &self.parts.schema;
        let column = schema.find(wanted).map_err(|cause: Cause| cause.of("the model"))?;
        let Some(reason) = schema.fields()[column].code.reason().map(str::to_owned) else {
            return Ok(column);
        };
        let name = quoted(&schema.name(column));
        let message = format!(
            "the model leaves out the column {name} ({reason})\n  to model it, train with --column NAME=KIND"
        );
        Err(Error::new(ErrorKind::Data, message))
    }

    pub(super) fn encode(&self, visible: &Table) -> Result<Arc<Dataset>> {
        Ok(encode(&self.parts.schema, visible, None, &self.runtime)?.data)
    }

    /// For a job that only one RBM has.
    pub(super) fn encode_for(&self, job: &str, visible: &Table) -> Result<Arc<Dataset>> {
        self.refuse_deep(job)?;
        self.encode(visible)
    }

    pub(super) fn encode_hidden(&self, hidden: &Table) -> Result<Arc<Batch>> {
        let top = &self.top().parts.rbm;
        encode_plain(hidden, top.shape().1, top.hidden().has_bit_states(), &self.runtime)
    }

    pub(super) fn decode(&self, visible: Batch, pick: Pick) -> Table {
        Table(self.parts.schema.decode("the result", visible, pick))
    }
}

pub(crate) fn describe(schema: &Schema) -> Vec<ColumnInfo> {
    let info = |(column, field): (usize, &harmonium_data::schema::Field)| ColumnInfo {
        name: schema.name(column),
        kind: field.code.kind(),
        first_unit: field.span().start,
        units: field.span().len(),
        categories: field.code.labels().to_vec(),
        range: field.code.range(),
        reason: field.code.reason().map(str::to_owned),
    };
    schema.fields().iter().enumerate().map(info).collect()
}

/// The visible units that the columns call for.
pub(crate) fn layout_of(schema: &Schema) -> Arc<Layout> {
    let block = |(_, units): (usize, Units)| match units {
        Units::Gaussian => Block { kind: Kind::Gaussian, units: 1 },
        Units::Count => Block { kind: Kind::Counts, units: 1 },
        Units::Bernoulli => Block { kind: Kind::Bernoulli, units: 1 },
        Units::Categorical(units) => Block { kind: Kind::Categorical, units },
    };
    if schema.kind == DataKind::Counts {
        return Arc::new(Layout::of(Kind::Counts, schema.columns));
    }
    Arc::new(schema.modelled().into_iter().map(block).collect())
}

/// The units' values for a table, with the observer told how they were got.
pub(crate) fn encode(
    schema: &Schema,
    table: &Table,
    target: Option<usize>,
    runtime: &Runtime,
) -> Result<Encoded> {
    let encoded = schema.encode(&table.0, target)?;
    encoded.notices.iter().for_each(|notice| runtime.tell(Event::Notice(notice)));
    encoded.warnings.iter().for_each(|warning| runtime.tell(Event::Warning(warning)));
    Ok(encoded)
}

/// Complete rows of so many hidden units, which are probabilities or else any numbers.
pub(crate) fn encode_plain(
    hidden: &Table,
    units: usize,
    are_probabilities: bool,
    runtime: &Runtime,
) -> Result<Arc<Batch>> {
    let Table(table) = hidden;
    table.require_numbers("hidden units are numbers")?;
    if let Some((row, column)) = table
        .numbers()
        .stored_values()
        .iter()
        .any(|it| it.is_nan())
        .then(|| table.find(|_, cell| cell.number().is_none()))
        .flatten()
    {
        return Err(Error::new(
            ErrorKind::Data,
            format!("{}{}: a hidden row has a missing value", table.name, table.place(row, column)),
        ));
    } else if are_probabilities {
        return Ok(Arc::clone(&encode(&Schema::plain(units), hidden, None, runtime)?.data.values));
    } else if table.columns() != units {
        return Err(Cause::WrongWidth { found: table.columns(), expected: units }
            .of(&table.name)
            .into());
    }
    Ok(table.numbers())
}

/// Values of hidden units, in numbered columns.
pub(crate) fn hidden_table(prefix: &str, values: Batch) -> Table {
    let names = (0..values.columns()).map(|unit| format!("{prefix}{unit}"));
    Table::computed(values, names)
}

/// The rows that count in a mean: those with some weight and some known cell, or some word.
pub(crate) fn informative_rows(data: &Dataset, kind: DataKind, name: &str) -> Result<Vec<usize>> {
    let is_empty = |row| {
        data.is_blank(row) || (kind == DataKind::Counts && data.values.row(row).total() == 0.0)
    };
    let rows =
        Vec::from_iter((0..data.rows()).filter(|&row| data.weight(row) > 0.0 && !is_empty(row)));
    if rows.is_empty() {
        return Err(Error::new(ErrorKind::Data, format!("{name}: every row is empty")));
    }
    Ok(rows)
}
