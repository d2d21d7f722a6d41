//! The cells that a user wants every sample to have.

use std::sync::Arc;

use harmonium_data::{Body, Cell, Column, Table, listed, quoted};
use harmonium_kernels::Dataset;

use crate::error::require;
use crate::{Error, ErrorKind, Event, Model, Result};

pub(super) struct Conditions {
    /// One row, in which all other cells are missing.
    pub row: Arc<Dataset>,
    /// The numbers as they were given, each with its column in a table of samples.
    pub numbers: Vec<(usize, f64)>,
}

impl Model {
    pub(super) fn conditions(&self, given: &[(String, String)]) -> Result<Conditions> {
        let (schema, mut numbers) = (&self.parts.schema, Vec::new());
        let (fields, written, mut cells) =
            (schema.fields(), schema.written(), vec![""; schema.columns]);
        let mut columns = Vec::new();
        for (wanted, value) in given {
            let column = self.modelled_column(wanted)?;
            require(
                !columns.contains(&column),
                format_args!("the column {} is given twice", quoted(wanted)),
            )?;
            cells[column] = value;
            columns.push(column);
        }
        let body =
            Body::from_iter(cells.iter().map(|cell| Column::Text([cell].into_iter().collect())));
        let mut table = Table::new("the given cells", body);
        table.names.clone_from(&schema.names);
        let row = schema.encode(&table, None)?.data;
        for column in columns {
            let (field, name, value) =
                (&fields[column], quoted(&schema.name(column)), cells[column]);
            if row.unknown.as_ref().is_some_and(|unknown| unknown.get(0, field.first_unit)) {
                let values = if field.code.labels().is_empty() {
                    "numbers".to_owned()
                } else {
                    listed(field.code.labels())
                };
                let message = format!(
                    "the column {name} has no value {}\n  its values are {values}",
                    quoted(value)
                );
                return Err(Error::new(ErrorKind::Data, message));
            }
            if let Some((least, greatest)) = field.code.range()
                && Cell::parse(value).number().is_some_and(|it| it < least || it > greatest)
            {
                let warning = format!(
                    "{value} is outside what the model saw of the column {name}: {least} to {greatest}"
                );
                self.runtime.tell(Event::Warning(&warning));
            }
            let place =
                written.binary_search(&column).ok().filter(|_| field.code.labels().is_empty());
            numbers.extend(place.zip(Cell::parse(value).number()));
        }
        require(row.unknown.is_some(), "every column is given, so there is nothing to draw")?;
        Ok(Conditions { row, numbers })
    }
}
