//! Rows as a reader would want to see them: images, sequences, words or cells.

use std::sync::Arc;

use harmonium_data::schema::{Code, Coding, Field};
use harmonium_data::{Cell, Schema};
use harmonium_kernels::{Dataset, Stream};

use super::figure::Plot;
use super::picture::{Picture, grey};
use super::units::highest;
use super::wording::{clipped, short};
use crate::{DataKind, Result, Table};

pub const IMAGES: usize = 64;
const ROWS: usize = 10;
const DOCUMENTS: usize = 5;
const WORDS: usize = 20;
const COLUMNS: usize = 24;
const LONGEST_CELL: usize = 32;
const LONGEST_SEQUENCE: usize = 1000;
/// Wider tables of numbers are shown as a line of pixels for each row, up to so many of each.
const STRIP: [usize; 2] = [60, 600];

/// Some rows, both as cells in the model's columns and as units that are not whitened.
pub struct Rows {
    table: Table,
    sources: Vec<Option<usize>>,
    pub units: Arc<Dataset>,
}

/// Up to so many rows, in a random order.
pub fn some_of(table: &Table, count: usize, stream: Stream) -> Table {
    let mut order = stream.permutation(table.rows());
    order.truncate(count);
    Table(table.0.select(&order))
}

impl Rows {
    pub fn read(schema: &Schema, table: &Table) -> Result<Self> {
        let mut plain = schema.clone();
        match &mut plain.coding {
            Coding::Fields { whitening, .. } => *whitening = None,
            Coding::Uniform { .. } | Coding::Counts { .. } => {}
        }
        let encoded = plain.encode(&table.0, None)?;
        Ok(Self { table: table.clone(), sources: encoded.sources, units: encoded.data })
    }

    /// Rows that the model has made, whose counts are already those of its units.
    pub fn made(schema: &Schema, table: &Table) -> Result<Self> {
        if schema.kind != DataKind::Counts {
            return Self::read(schema, table);
        }
        Ok(Self {
            table: table.clone(),
            sources: Vec::new(),
            units: Arc::new(table.0.numbers().into()),
        })
    }

    pub fn plot(&self, schema: &Schema, image: Option<[usize; 2]>) -> Plot {
        let (fields, first) = (schema.fields(), |count: usize| 0..count.min(self.units.rows()));
        let is_number = |field: &Field| field.span().len() <= 1 && field.code.labels().is_empty();
        let written = schema.written();
        match (schema.kind, image) {
            (DataKind::Counts, _) => {
                let lines = first(DOCUMENTS).map(|row| self.words(schema, row)).collect();
                Plot::Texts { lines, is_aligned: false }
            }
            (DataKind::Sequences, _) => {
                let sequence =
                    |row| String::from_iter(written.iter().map(|&at| self.text(row, at)));
                let lines =
                    first(ROWS).map(|row| clipped(&sequence(row), LONGEST_SEQUENCE)).collect();
                Plot::Texts { lines, is_aligned: true }
            }
            (_, Some(shape)) => {
                let images = Vec::from_iter(first(IMAGES).map(|row| self.shades(&fields, row)));
                Plot::Picture(Picture::sheet(&images, shape, grey))
            }
            _ if written.len() > COLUMNS && fields.iter().all(is_number) => {
                let shown = &fields[..fields.len().min(STRIP[1])];
                let lines = Vec::from_iter(first(STRIP[0]).flat_map(|row| self.shades(shown, row)));
                Plot::Picture(Picture::sheet(&[lines], [first(STRIP[0]).len(), shown.len()], grey))
            }
            _ => {
                let shown = || written.iter().take(COLUMNS);
                let line =
                    |row| shown().map(|&at| clipped(&self.text(row, at), LONGEST_CELL)).collect();
                let head = shown().map(|&at| clipped(&schema.name(at), LONGEST_CELL)).collect();
                Plot::Table { head, rows: first(ROWS).map(line).collect() }
            }
        }
    }

    fn text(&self, row: usize, column: usize) -> String {
        self.sources[column].map_or_else(String::new, |source| cell_text(&self.table, row, source))
    }

    /// From 0 to 1 over each column's range, and NaN for a gap.
    fn shades(&self, fields: &[Field], row: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.units.units()];
        self.units.values.row(row).write_to(&mut values);
        let shade = |field: &Field| match (&field.code, field.first_unit) {
            _ if field.span().is_empty() => 0.0,
            (_, unit) if self.units.unknown.as_ref().is_some_and(|it| it.get(row, unit)) => {
                f32::NAN
            }
            (Code::Real { mean, scale, grid }, unit) => {
                ((mean + scale * f64::from(values[unit]) - grid.least)
                    / (grid.greatest - grid.least)) as f32
            }
            (_, unit) => values[unit],
        };
        fields.iter().map(shade).collect()
    }

    fn words(&self, schema: &Schema, row: usize) -> String {
        let mut entries = Vec::new();
        self.units
            .values
            .row(row)
            .for_each_nonzero(|word, count| entries.push((word, f64::from(count))));
        // Among equal counts the order is arbitrary, and must not be that of the vocabulary.
        let score = |&(word, count): &(usize, f64)| {
            count * (1.0 + 1e-3 * f64::from(Stream::new(0).uniform(word)))
        };
        let chosen = highest(&Vec::from_iter(entries.iter().map(score)), WORDS);
        let words = chosen.iter().map(|&at| clipped(&schema.name(entries[at].0), LONGEST_CELL));
        Vec::from_iter(words.chain((entries.len() > WORDS).then(|| "…".to_owned()))).join(" ")
    }
}

/// A cell as it was written or, if it is a long number, rounded.
fn cell_text(Table(table): &Table, row: usize, column: usize) -> String {
    match (table.text(row, column), table.cell(row, column)) {
        (Some(text), _) => text.to_owned(),
        (None, Cell::Number(number)) if number.fract() == 0.0 && number.abs() < 1e15 => {
            number.to_string()
        }
        (None, Cell::Number(number)) => short(number),
        (None, Cell::Word(word)) => word.to_owned(),
        (None, _) => String::new(),
    }
}
