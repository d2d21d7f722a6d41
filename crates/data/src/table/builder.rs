//! Builds a table row by row: packed while that loses nothing, and column by column after that.

use std::sync::Arc;

use harmonium_kernels::{BatchBuilder, Row};

use super::cell::{Cell, spell};
use super::{Body, Column, Table, Text, WIDE};
use crate::limits::MOST_COLUMNS;
use crate::memory::{self, Watch};
use crate::{Cause, Error, Place};

/// Any number of this many digits reads back from `f32`.
const F32_DIGITS: usize = 6;

/// Builds a [`Table`] from rows that all come in the same way, and refuses infinite values.
#[derive(Debug)]
pub struct TableBuilder {
    name: String,
    rows: usize,
    storage: Storage,
    keeps_doubles: bool,
    /// A row as `f32`.
    values: Vec<f32>,
    watch: Watch,
}

#[derive(Debug)]
enum Storage {
    Packed(BatchBuilder),
    Numbers(Vec<Vec<f64>>),
    Text(Vec<Text>),
}

impl TableBuilder {
    /// A builder for rows of this width.
    pub fn new(name: &str, columns: usize) -> Result<Self, Error> {
        match columns {
            0 => Err(Cause::NoColumns.of(name)),
            1..=MOST_COLUMNS => Ok(Self {
                name: name.to_owned(),
                rows: 0,
                keeps_doubles: columns <= WIDE,
                storage: Storage::Packed(BatchBuilder::new(columns)),
                values: vec![0.0; columns],
                watch: Watch::default(),
            }),
            _ => Err(Cause::TooManyColumns(MOST_COLUMNS).of(name)),
        }
    }

    /// Appends a row, with NaN for a missing value.
    pub fn push(&mut self, row: Row<'_>) -> Result<(), Error> {
        self.require_finite(row)?;
        let entries =
            if let Row::Sparse(columns, _) = row { columns.len() } else { self.values.len() };
        self.watch.add(entries).map_err(|cause| cause.of(&self.name))?;
        self.rows += 1;
        match &mut self.storage {
            Storage::Packed(batch) => batch.push(row),
            unpacked => {
                row.write_to(&mut self.values);
                unpacked.push_floats(&self.values);
            }
        }
        Ok(())
    }

    /// The same in double precision, which a wide table does not keep.
    pub fn push_doubles(&mut self, row: &[f64]) -> Result<(), Error> {
        self.values.iter_mut().zip(row).for_each(|(value, &double)| *value = double as f32);
        self.require_finite(Row::Dense(&self.values))?;
        self.watch.add(row.len()).map_err(|cause| cause.of(&self.name))?;
        let is_exact = || {
            self.values
                .iter()
                .zip(row)
                .all(|(&it, &double)| f64::from(it) == double || double.is_nan())
        };
        if matches!(self.storage, Storage::Packed(_)) && self.keeps_doubles && !is_exact() {
            self.unpack(Storage::Numbers(vec![Vec::new(); row.len()]))
                .map_err(|it| it.of(&self.name))?;
        }
        self.rows += 1;
        match &mut self.storage {
            Storage::Packed(batch) => batch.push(Row::Dense(&self.values)),
            Storage::Numbers(columns) => {
                columns.iter_mut().zip(row).for_each(|(it, &value)| it.push(value))
            }
            Storage::Text(_) => unreachable!("rows all come in the same way"),
        }
        Ok(())
    }

    /// Appends a row of cells as they were written. A wide table keeps their values, and a narrow
    /// one their spelling too.
    pub(crate) fn push_text(&mut self, cells: &[impl AsRef<str>]) -> Result<(), Cause> {
        self.watch.add(cells.len())?;
        if let Storage::Packed(batch) = &mut self.storage {
            let pack = if cells.len() > WIDE { packed_value } else { packed_spelling };
            let mut packed = cells
                .iter()
                .zip(&mut self.values)
                .map(|(cell, out)| pack(cell.as_ref()).map(|it| *out = it));
            if packed.all(|it| it.is_some()) {
                self.rows += 1;
                batch.push(Row::Dense(&self.values));
                return Ok(());
            }
            self.unpack(Storage::Text(vec![Text::default(); cells.len()]))?;
        }
        let Storage::Text(columns) = &mut self.storage else {
            unreachable!("rows all come in the same way")
        };
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell.as_ref()));
        self.rows += 1;
        Ok(())
    }

    /// Adds empty columns to rows of text, up to this many.
    pub(crate) fn widen(&mut self, columns: usize) -> Result<(), Cause> {
        memory::require(8 * self.rows * (columns - self.values.len()), "the table")?;
        if matches!(self.storage, Storage::Packed(_)) {
            self.unpack(Storage::Text(vec![Text::default(); self.values.len()]))?;
        }
        if let Storage::Text(all) = &mut self.storage {
            all.resize(columns, std::iter::repeat_n("", self.rows).collect());
        }
        self.values.resize(columns, 0.0);
        Ok(())
    }

    /// Keeps double precision however wide the rows are.
    pub(crate) fn keep_doubles(&mut self) {
        self.keeps_doubles = true;
    }

    /// The finished table.
    pub fn finish(self) -> Result<Table, Error> {
        let body = match self.storage {
            _ if self.rows == 0 => return Err(Cause::NoRows.of(&self.name)),
            Storage::Packed(batch) => Body::Packed(Arc::new(batch.finish())),
            Storage::Numbers(columns) => columns.into_iter().map(Column::Numbers).collect(),
            Storage::Text(columns) => columns.into_iter().map(Column::Text).collect(),
        };
        Ok(Table::new(&self.name, body))
    }

    fn unpack(&mut self, storage: Storage) -> Result<(), Cause> {
        memory::require(
            (20 * self.rows + 128) * self.values.len(),
            "a table with words or long numbers",
        )?;
        if let Storage::Packed(batch) = std::mem::replace(&mut self.storage, storage) {
            for row in batch.finish().iter() {
                row.write_to(&mut self.values);
                self.storage.push_floats(&self.values);
            }
        }
        Ok(())
    }

    fn require_finite(&self, row: Row<'_>) -> Result<(), Error> {
        if let Row::Sparse(_, values) | Row::Dense(values) = row
            // Without an early exit this is vectorised.
            && values.iter().fold(false, |any, value| any | value.is_infinite())
            && let Some(at) = values.iter().position(|value| value.is_infinite())
        {
            let column = if let Row::Sparse(columns, _) = row { columns[at] as usize } else { at };
            let place = Place { row: Some(("row", self.rows + 1)), column: None };
            return Err(Cause::Infinite.at(&self.name, place.in_column(column, None)));
        }
        Ok(())
    }
}

impl Storage {
    fn push_floats(&mut self, values: &[f32]) {
        match self {
            Self::Packed(batch) => batch.push(Row::Dense(values)),
            Self::Numbers(columns) => {
                columns.iter_mut().zip(values).for_each(|(it, &value)| it.push(value.into()))
            }
            Self::Text(columns) => {
                let digits = &mut ryu::Buffer::new();
                for (column, &value) in columns.iter_mut().zip(values) {
                    column.push(if value.is_nan() { "" } else { spell(value, digits) });
                }
            }
        }
    }
}

/// The cell as `f32`, if it would be written back just as it is.
fn packed_spelling(text: &str) -> Option<f32> {
    if text.is_empty() {
        return Some(f32::NAN);
    }
    let is_plain = text.len() <= F32_DIGITS && (text == "0" || !text.starts_with(['0', '+']));
    text.parse::<u32>().ok().filter(|_| is_plain).map(|whole| whole as f32)
}

/// The cell as `f32`, if it would be written back as the same number.
fn packed_value(text: &str) -> Option<f32> {
    match Cell::parse(text) {
        Cell::Missing => Some(f32::NAN),
        Cell::Number(number) => {
            let value = number as f32;
            let is_kept = f64::from(value) == number
                || (value.is_normal() && text.len() <= F32_DIGITS + 1 && text.contains('.'))
                || super::cell::widen(value) == number;
            is_kept.then_some(value)
        }
        Cell::Flag(_) | Cell::Word(_) => None,
    }
}
