//! Tables that are made from other tables.

use std::sync::Arc;

use harmonium_kernels::{BatchBuilder, Row};

use super::{Body, Column, Table, Value, column_name, find_column, spell, widen};
use crate::error::quoted;
use crate::{Cause, Error, Place};

/// The new content of one cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change<'a> {
    pub row: usize,
    pub column: usize,
    pub value: Option<Value<'a>>,
}

impl Table {
    /// Declares the rows to be images.
    pub fn set_image(&mut self, shape: [usize; 2]) -> Result<(), Error> {
        let columns = self.columns();
        if shape[0].checked_mul(shape[1]) != Some(columns) {
            return Err(Cause::WrongImageShape { shape, columns }.of(&self.name));
        }
        self.image = Some(shape);
        Ok(())
    }

    /// Weighs the rows by one of the table's own columns.
    pub fn set_weight_column(&mut self, wanted: &str) -> Result<(), Error> {
        let column = find_column(self.names.as_deref(), self.columns(), wanted)
            .map_err(|it| it.of(&self.name))?;
        self.weights = Some(self.as_weights(column)?);
        self.weight_column = Some(column);
        Ok(())
    }

    /// Weighs the rows by the one column of another table.
    pub fn set_weights(&mut self, weights: &Self) -> Result<(), Error> {
        if (weights.rows(), weights.columns()) != (self.rows(), 1) {
            let (found, rows) = ([weights.rows(), weights.columns()], self.rows());
            return Err(Cause::WeightsShape { found, rows }.of(&weights.name));
        }
        self.weights = Some(weights.as_weights(0)?);
        Ok(())
    }

    fn as_weights(&self, column: usize) -> Result<Arc<[f64]>, Error> {
        let cells = self.column(column);
        let weight = |row| {
            cells.cell(row).number().filter(|&weight| weight >= 0.0).ok_or_else(|| {
                Cause::BadWeight(quoted(&cells.spelled(row)))
                    .at(&self.name, self.place(row, column))
            })
        };
        let weights: Arc<[f64]> = (0..self.rows()).map(weight).collect::<Result<_, _>>()?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Cause::NoWeight
                .at(&self.name, Place::default().in_column(column, self.names.as_deref())));
        }
        Ok(weights)
    }

    /// A copy of the given rows, in the given order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let body = match &self.body {
            Body::Packed(values) => values.select(rows.iter().copied()).into(),
            Body::Columns(columns) => columns.iter().map(|column| column.select(rows)).collect(),
        };
        Self {
            body,
            row_labels: self.row_labels.as_ref().map(|labels| Arc::new(labels.select(rows))),
            weights: self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
            origins: rows.iter().map(|&row| self.origin(row)).collect(),
            ..self.clone()
        }
    }

    /// The table of the given columns, under their names if they have any.
    #[must_use]
    pub fn of_columns_at(&self, columns: &[usize]) -> Self {
        let body = Body::Columns(columns.iter().map(|&at| self.column(at)).collect());
        let names =
            self.names.as_ref().map(|names| columns.iter().map(|&at| names[at].clone()).collect());
        Self {
            body,
            names,
            image: None,
            weight_column: None,
            notices: Vec::new(),
            padding: 0,
            ..self.clone()
        }
    }

    /// The table with more columns at its end, each as long as the others.
    #[must_use]
    pub fn with_columns(&self, more: Vec<(String, Column)>) -> Self {
        if more.is_empty() {
            return self.clone();
        }
        let old =
            (0..self.columns()).map(|at| (column_name(self.names.as_deref(), at), self.column(at)));
        let (names, columns) =
            old.chain(more.into_iter().map(|(name, it)| (name, Arc::new(it)))).unzip();
        Self {
            body: Body::Columns(columns),
            names: Some(names),
            image: None,
            is_sequences: false,
            ..self.clone()
        }
    }

    /// The table without the cells at which `mask` is not 0. One row of a mask serves for all.
    pub fn masked(&self, mask: &Self) -> Result<Self, Error> {
        // One image that was saved by itself has its lines as rows.
        let is_one_row = mask.rows().checked_mul(mask.columns()) == Some(self.columns());
        if !is_one_row && (mask.rows(), mask.columns()) != (self.rows(), self.columns()) {
            let (found, expected) = ([mask.rows(), mask.columns()], [self.rows(), self.columns()]);
            return Err(Cause::MaskShape { found, expected }.of(&mask.name));
        }
        mask.require_numbers("a mask is 0 where a cell is known, and 1 where it is not")?;
        let is_hidden = |&(row, column): &(usize, usize)| {
            let at = if is_one_row { column } else { row * self.columns() + column };
            mask.cell(at / mask.columns(), at % mask.columns()).number() != Some(0.0)
        };
        let places =
            (0..self.rows()).flat_map(|row| (0..self.columns()).map(move |column| (row, column)));
        Ok(self.with_cells(&Vec::from_iter(places.filter(is_hidden).map(|(row, column)| Change {
            row,
            column,
            value: None,
        }))))
    }

    /// The table after these changes, which come row by row.
    pub(crate) fn with_cells(&self, changes: &[Change<'_>]) -> Self {
        let number = |change: &Change<'_>| change.value.map_or(Some(f64::NAN), Value::number);
        // A label must come through `f32` whole, and in text with its spelling.
        let is_kept = |change: &Change<'_>| match (change.value, number(change)) {
            (Some(Value::Label(label)), Some(number)) if self.is_text => {
                spell(number as f32, &mut ryu::Buffer::new()) == label
            }
            (Some(Value::Label(_)), number) => number.is_some_and(|it| widen(it as f32) == it),
            _ => true,
        };
        if let Body::Packed(old) = &self.body
            && changes.iter().all(is_kept)
        {
            let (mut new, mut values) =
                (BatchBuilder::new(old.columns()), vec![0.0; old.columns()]);
            let mut changes = changes.iter().peekable();
            for (index, row) in old.iter().enumerate() {
                row.write_to(&mut values);
                while let Some(change) = changes.next_if(|change| change.row == index) {
                    values[change.column] = number(change).unwrap_or(f64::NAN) as f32;
                }
                new.push(Row::Dense(&values));
            }
            return Self { body: new.finish().into(), ..self.clone() };
        }
        let mut by_column = vec![Vec::new(); self.columns()];
        changes.iter().for_each(|change| by_column[change.column].push((change.row, change.value)));
        let changed = |(at, changes): (usize, Vec<_>)| match changes.is_empty() {
            true => self.column(at),
            false if self.is_text && self.text(0, at).is_none() && !self.has_labels(at) => {
                let numbers = self.column(at);
                Arc::new(
                    Column::Text((0..self.rows()).map(|row| numbers.spelled(row)).collect())
                        .with_cells(&changes),
                )
            }
            false => Arc::new(self.column(at).with_cells(&changes)),
        };
        Self {
            body: Body::Columns(by_column.into_iter().enumerate().map(changed).collect()),
            ..self.clone()
        }
    }

    /// The table with one value in every cell of a column.
    #[must_use]
    pub fn with_constant(&self, column: usize, value: Value<'_>) -> Self {
        self.with_cells(&Vec::from_iter((0..self.rows()).map(|row| Change {
            row,
            column,
            value: Some(value),
        })))
    }
}
