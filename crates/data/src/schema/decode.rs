//! Values of units as cells in the user's terms.

use harmonium_kernels::{Batch, BatchBuilder, Row, Stream};

use super::field::{Code, Field};
use super::whitening::Whitening;
use super::{Coding, DataKind, Encoded, Scale, Schema};
use crate::table::{Change, WIDE};
use crate::{Body, Cell, Column, Table, Value};

/// What a row of units is, and so which cell stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// Means, of which the likeliest category and the mean of a number are wanted.
    Best,
    /// The same, but a two-valued column of probabilities gives the probability.
    Mean,
    /// A state. A number within its bin is drawn from this stream.
    Draw(Stream),
}

impl Pick {
    /// The same for one row of many.
    #[must_use]
    pub fn of_row(self, row: usize) -> Self {
        if let Self::Draw(stream) = self { Self::Draw(stream.child(row as u64)) } else { self }
    }
}

/// Turns rows of units into cells.
#[derive(Debug)]
pub struct Decoder<'a> {
    fields: &'a [Field],
    unwhitening: Option<Whitening>,
}

impl<'a> Decoder<'a> {
    /// The cells of these columns, for one row of units. An ignored column has none.
    pub fn cells(
        &self,
        units: &[f32],
        columns: impl Iterator<Item = usize>,
        pick: Pick,
    ) -> Vec<Option<Value<'a>>> {
        let mut units = std::borrow::Cow::Borrowed(units);
        if let Some(unwhitening) = &self.unwhitening {
            let mut reals =
                Vec::from_iter(units[..unwhitening.width()].iter().copied().map(f64::from));
            unwhitening.apply(&mut reals);
            units.to_mut().iter_mut().zip(reals).for_each(|(unit, real)| *unit = real as f32);
        }
        columns.map(|column| self.fields[column].value(&units, pick)).collect()
    }
}

impl Schema {
    /// A decoder into columns that are read as `fields` say.
    pub fn decoder<'a>(&self, fields: &'a [Field]) -> Decoder<'a> {
        Decoder { fields, unwhitening: self.whitening().map(Whitening::inverse) }
    }

    /// The columns that new rows have.
    pub fn written(&self) -> Vec<usize> {
        let fields = self.fields();
        (0..self.columns).filter(|&at| !matches!(fields[at].code, Code::Ignored { .. })).collect()
    }

    /// New rows in the model's columns, but for those that are ignored.
    pub fn decode(&self, name: &str, rows: Batch, pick: Pick) -> Table {
        let fields = self.fields();
        let written = self.written();
        let body = match self.coding {
            Coding::Counts { .. } => rows.into(),
            Coding::Uniform { scale: Scale::Unit | Scale::Grey, .. } if pick != Pick::Best => {
                rows.into()
            }
            _ => self.decode_cells(&fields, &written, &rows, pick),
        };
        let is_whole = written.len() == self.columns;
        Table {
            names: (self.names.is_some() || !is_whole)
                .then(|| written.iter().map(|&at| self.name(at)).collect()),
            image: self.image.filter(|_| is_whole),
            first_id: self.first_id.filter(|_| is_whole),
            is_sparse: self.kind == DataKind::Counts,
            is_sequences: self.kind == DataKind::Sequences,
            ..Table::new(name, body)
        }
    }

    fn decode_cells(&self, fields: &[Field], written: &[usize], rows: &Batch, pick: Pick) -> Body {
        let (decoder, mut units) = (self.decoder(fields), vec![0.0; rows.columns()]);
        let decoded = rows.iter().enumerate().map(|(index, row)| {
            row.write_to(&mut units);
            decoder.cells(&units, written.iter().copied(), pick.of_row(index))
        });
        let is_number = |&at: &usize| match &fields[at].code {
            Code::Constant { label } => matches!(Cell::literal(label), Cell::Number(_)),
            code => code.range().is_some(),
        };
        let is_signal = written.len() > WIDE || matches!(self.coding, Coding::Uniform { .. });
        if is_signal && written.iter().all(is_number) {
            let mut packed = BatchBuilder::new(written.len());
            for cells in decoded {
                let numbers = cells
                    .into_iter()
                    .map(|cell| cell.and_then(Value::number).map_or(f32::NAN, |it| it as f32));
                packed.push(Row::Dense(&Vec::from_iter(numbers)));
            }
            return packed.finish().into();
        }
        let cells = Vec::from_iter(decoded);
        (0..written.len()).map(|at| Column::of_values(cells.iter().map(|row| row[at]))).collect()
    }

    /// The table with its missing cells filled from `rows`, which are whole rows of units with
    /// their numbers, ascending. A category that the model does not know stays as it is,
    /// unless it is a letter.
    pub fn fill<'a>(
        &self,
        table: &Table,
        encoded: &Encoded,
        rows: impl Iterator<Item = (usize, &'a [f32])>,
        pick: Pick,
    ) -> Table {
        let (decoder, mut rows, mut changes) =
            (self.decoder(&encoded.fields), rows.peekable(), Vec::new());
        let constants = Vec::from_iter(
            (0..self.columns)
                .filter(|&at| matches!(encoded.fields[at].code, Code::Constant { .. })),
        );
        for row in 0..table.rows() {
            let units = rows.next_if(|(at, _)| *at == row).map(|(_, units)| units);
            let candidates =
                if units.is_some() { &Vec::from_iter(0..self.columns) } else { &constants };
            let gaps = Vec::from_iter(
                candidates.iter().copied().filter(|&column| encoded.is_gap(table, row, column)),
            );
            let values = match units {
                Some(units) => decoder.cells(units, gaps.iter().copied(), pick.of_row(row)),
                None => {
                    gaps.iter().map(|&column| encoded.fields[column].value(&[], pick)).collect()
                }
            };
            let filled = gaps
                .iter()
                .zip(values)
                .filter_map(|(&at, value)| Some((encoded.sources[at]?, value?)));
            changes.extend(filled.map(|(column, value)| Change {
                row,
                column,
                value: Some(value),
            }));
        }
        table.with_cells(&changes)
    }
}

impl Encoded {
    /// Whether the table has an empty cell here, in one of the model's columns.
    pub fn is_gap(&self, table: &Table, row: usize, column: usize) -> bool {
        let (field, Some(source)) = (&self.fields[column], self.sources[column]) else {
            return false;
        };
        let (cell, rows) = (table.cell(row, source), self.data.rows());
        match &self.data.unknown {
            _ if field.code.units().is_none() => cell == Cell::Missing,
            // Several draws repeat the table.
            Some(unknown) => {
                unknown.get(row % rows, field.first_unit)
                    && (table.is_sequences || cell.among_numbers() == Cell::Missing)
            }
            None => false,
        }
    }
}
