//! A table as values of units.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use harmonium_kernels::{Batch, BatchBuilder, BitMatrix, Dataset, Row};

use super::field::{Code, Field};
use super::survey::Survey;
use super::{Coding, DataKind, Scale, Schema};
use crate::table::Key;
use crate::{Body, Cause, Cell, Error, Place, Table, listed};

/// Real values count as at most this many spreads from the mean, so that their squares stay finite.
const FARTHEST: f64 = 1e6;

/// A table as values of units.
#[derive(Debug)]
pub struct Encoded {
    /// The rows.
    pub data: Arc<Dataset>,
    /// What a user should know about how the table was read.
    pub notices: Vec<String>,
    /// The categories that the model does not know.
    pub warnings: Vec<String>,
    /// For binned numbers beyond the training range: the row, the model's column, and the nats lost.
    pub overshoots: HashMap<(usize, usize), f64>,
    /// How the table's columns were read, in the model's order.
    pub fields: Vec<Field>,
    /// For each of the model's columns, the table's.
    pub sources: Vec<Option<usize>>,
}

/// Reads the cells of one column.
struct Reader<'a> {
    field: &'a Field,
    source: Option<usize>,
    categories: HashMap<Key<'a>, usize>,
    unseen: BTreeSet<String>,
    /// The first row with an unseen category, and the number of such rows.
    unseen_rows: Option<(usize, usize)>,
}

/// The units of one row, as they are filled in.
struct Sink<'a> {
    values: &'a mut [f64],
    log_jacobian: f64,
    overshoot: f64,
}

impl Schema {
    /// The units' values for a table. The column `target` counts as missing, and may be absent.
    pub fn encode(&self, table: &Table, target: Option<usize>) -> Result<Encoded, Error> {
        let table = &*self.align(table);
        let weights = table.weights.as_deref().map(<[f64]>::to_vec);
        if self.kind == DataKind::Counts {
            let mut notices = table.notices.clone();
            let data = Arc::new(Dataset { weights, ..self.encode_counts(table, &mut notices)? });
            return Ok(Encoded {
                data,
                notices,
                warnings: Vec::new(),
                overshoots: HashMap::new(),
                fields: Vec::new(),
                sources: Vec::new(),
            });
        }
        let sources = self
            .match_columns(table, &self.fields(), target)
            .map_err(|cause| cause.of(&table.name))?;
        let mut notices = table.notices.clone();
        let is_in_place = table.columns() == self.columns
            && sources.iter().zip(0..).all(|(it, at)| *it == Some(at));
        if !sources.iter().flatten().is_sorted() {
            notices.push(format!("{}: columns are matched to the model's by name", table.name));
        }
        let (mut range, mut packed) = (Scale::Unit.range(), None);
        if let Coding::Uniform { scale, .. } = self.coding {
            let columns = Vec::from_iter(
                (0..self.columns).filter(|&at| Some(at) != target).filter_map(|at| sources[at]),
            );
            let survey = Survey::of(table, &columns);
            range = range_of(scale, table, &survey);
            survey.require_range(table, &columns, range, |_, _| RESCALE.to_owned())?;
            if range != Scale::Unit.range() {
                notices.push(format!(
                    "{}: values from {} to {} are read as 0 to 1",
                    table.name, range.0, range.1
                ));
            }
            if let (Body::Packed(values), true) =
                (&table.body, is_in_place && survey.missing == 0 && target.is_none())
            {
                packed = Some(scaled(values, range));
            }
        }
        let fields = self.fields_at(range).into_owned();
        let data = Arc::new(Dataset::from(packed.clone().unwrap_or_default()));
        let mut encoded = Encoded {
            data,
            notices,
            warnings: Vec::new(),
            overshoots: HashMap::new(),
            fields,
            sources,
        };
        if packed.is_none() {
            self.encode_cells(table, target, &mut encoded)?;
        }
        Arc::make_mut(&mut encoded.data).weights = weights;
        Ok(encoded)
    }

    fn encode_cells(
        &self,
        table: &Table,
        target: Option<usize>,
        encoded: &mut Encoded,
    ) -> Result<(), Error> {
        let Encoded { fields, sources, .. } = &*encoded;
        let units = fields.iter().map(|field| field.span().end).max().unwrap_or(0);
        let reals = fields.iter().filter(|field| matches!(field.code, Code::Real { .. })).count();
        // A row has its real values, its other entries, and a bit for each unit that may be unknown.
        let row_bytes = 4 * reals + (8 * fields.len()).min(units / 8) + units / 8;
        let bytes = table.rows().saturating_mul(2 * row_bytes).saturating_add(256 * fields.len());
        crate::memory::require(bytes, "the rows, as units,").map_err(|it| it.of(&table.name))?;
        let is_packed = matches!(table.body, Body::Packed(_));
        let reader = |(column, field): (usize, _)| {
            Reader::new(field, sources[column].filter(|_| Some(column) != target), is_packed)
        };
        let mut readers = Vec::from_iter(fields.iter().enumerate().map(reader));
        let log_determinant = self.log_determinant();
        let (mut batch, mut unknown) = (BatchBuilder::new(units), None);
        let (mut values, mut rounded, mut log_jacobians) =
            (vec![0.0; units], vec![0.0; units], Vec::new());
        let mut overshoots = HashMap::new();
        for row in 0..table.rows() {
            values.fill(0.0);
            let mut sink =
                Sink { values: &mut values, log_jacobian: log_determinant, overshoot: 0.0 };
            for (column, reader) in readers.iter_mut().enumerate() {
                if !reader.read(table, row, &mut sink)? {
                    let words = unknown
                        .get_or_insert_with(|| BitMatrix::zeros(table.rows(), units))
                        .row_mut(row);
                    reader.field.span().for_each(|unit| words[unit / 64] |= 1 << (unit % 64));
                }
                if sink.overshoot > 0.0 {
                    overshoots.insert((row, column), std::mem::take(&mut sink.overshoot));
                }
            }
            log_jacobians.push(sink.log_jacobian);
            self.whitening().inspect(|whitening| whitening.apply(&mut values));
            // A value at the mean must be the same 0 in any unit of measurement.
            rounded
                .iter_mut()
                .zip(&values)
                .for_each(|(out, &it)| *out = if it.abs() < 1e-9 { 0.0 } else { it as f32 });
            batch.push(Row::Dense(&rounded));
        }
        let warnings = readers.iter().filter_map(|reader| reader.warning(table)).collect();
        let data = Dataset {
            unknown,
            mixing: self.whitening().map(|whitening| Arc::new(whitening.mixing())),
            log_jacobians: log_jacobians.iter().any(|&term| term != 0.0).then_some(log_jacobians),
            ..batch.finish().into()
        };
        (encoded.data, encoded.warnings, encoded.overshoots) =
            (Arc::new(data), merged(warnings, table), overshoots);
        Ok(())
    }
}

const RESCALE: &str =
    "mend the value, or scale the data to that range (for grey levels, divide by 255)";

/// The values that stand for 0 and 1 in this table.
fn range_of(scale: Scale, table: &Table, survey: &Survey) -> (f32, f32) {
    match scale {
        Scale::Grey if !survey.is_mostly_above_one() => Scale::Unit,
        Scale::Unit if survey.is_grey(table) => Scale::Grey,
        scale => scale,
    }
    .range()
}

fn scaled(batch: &Arc<Batch>, (low, high): (f32, f32)) -> Arc<Batch> {
    if (low, high) == Scale::Unit.range() {
        return Arc::clone(batch);
    }
    let (mut builder, mut values) =
        (BatchBuilder::new(batch.columns()), vec![0.0; batch.columns()]);
    for row in batch.iter() {
        row.write_to(&mut values);
        values.iter_mut().for_each(|value| *value = (*value - low) / (high - low));
        builder.push(Row::Dense(&values));
    }
    Arc::new(builder.finish())
}

/// A few warnings, and a count of the rest.
fn merged(mut warnings: Vec<String>, table: &Table) -> Vec<String> {
    const SHOWN: usize = 5;
    if warnings.len() > SHOWN + 1 {
        let rest = warnings.split_off(SHOWN).len();
        warnings.push(format!(
            "{}: {rest} more columns have categories that the model does not know",
            table.name
        ));
    }
    warnings
}

impl<'a> Reader<'a> {
    fn new(field: &'a Field, source: Option<usize>, is_packed: bool) -> Self {
        let key = |label: &'a String| match Cell::literal(label) {
            Cell::Number(number) if is_packed => Cell::Number((number as f32).into()).key(None),
            cell => cell.key(Some(label)),
        };
        let categories = field
            .code
            .labels()
            .iter()
            .zip(0..)
            .filter_map(|(label, at)| Some((key(label)?, at)))
            .collect();
        Self { field, source, categories, unseen: BTreeSet::new(), unseen_rows: None }
    }

    /// Writes a cell's units, and says whether they are known.
    fn read(&mut self, table: &Table, row: usize, sink: &mut Sink<'_>) -> Result<bool, Error> {
        let (Field { first_unit, code }, Some(column)) = (self.field, self.source) else {
            return Ok(self.field.code.units().is_none());
        };
        let number = || match table.cell(row, column).among_numbers() {
            Cell::Missing => Ok(None),
            Cell::Number(number) => Ok(Some(number)),
            Cell::Flag(flag)
                if matches!(code, Code::Probability { .. })
                    || code.range().is_some_and(|it| it.0 >= 0.0 && it.1 <= 1.0) =>
            {
                Ok(Some(flag.into()))
            }
            cell if matches!(code, Code::Probability { .. }) && cell.truth().is_some() => {
                Ok(cell.truth().map(|(truth, _)| truth.into()))
            }
            _ => Err(table.not_a_number(
                row,
                column,
                "the model has numbers in this column; mend the cell, or leave it empty".to_owned(),
            )),
        };
        let units = &mut sink.values[*first_unit..];
        match code {
            Code::Ignored { .. } | Code::Constant { .. } | Code::Count => {}
            &Code::Probability { low, high, .. } => {
                let Some(value) = number()?.map(|number| number as f32) else { return Ok(false) };
                if !(low..=high).contains(&value) {
                    let cause = Cause::OutOfRange { value, low, high, advice: RESCALE.to_owned() };
                    return Err(cause.at(&table.name, table.place(row, column)));
                }
                units[0] = ((value - low) / (high - low)).into();
            }
            Code::Real { mean, scale, .. } => {
                let Some(number) = number()? else { return Ok(false) };
                units[0] = ((number - mean) / scale).clamp(-FARTHEST, FARTHEST);
                sink.log_jacobian -= scale.ln();
            }
            Code::Binned { bins, .. } => {
                let Some(placing) = number()?.map(|number| bins.place(number)) else {
                    return Ok(false);
                };
                (units[placing.bin], sink.overshoot) = (1.0, placing.overshoot);
                sink.log_jacobian += placing.log_density;
            }
            Code::Binary { .. } | Code::Categorical { .. } => {
                let Some(category) = self.category(table, row, column) else { return Ok(false) };
                if matches!(code, Code::Binary { .. }) {
                    units[0] = category as f64
                } else {
                    units[category] = 1.0
                }
            }
        }
        Ok(true)
    }

    fn category(&mut self, table: &Table, row: usize, column: usize) -> Option<usize> {
        let (cell, text) = (table.cell(row, column), table.text(row, column));
        // A category that was declared may look like a missing cell.
        let literal = || {
            text.filter(|text| !text.is_empty()).and_then(|it| Cell::literal(it.trim()).key(text))
        };
        let found =
            cell.key(text).or_else(literal).and_then(|key| self.categories.get(&key).copied());
        let found = found.or_else(|| self.categories.get(&Key::Word(text?.trim())).copied());
        let found = found.or_else(|| self.as_flag(cell));
        if found.is_none() && cell.among_numbers() != Cell::Missing {
            self.unseen_rows.get_or_insert((row, 0)).1 += 1;
            if self.unseen.len() < 100 {
                self.unseen.insert(
                    text.map_or_else(
                        || cell.number().unwrap_or_default().to_string(),
                        str::to_owned,
                    ),
                );
            }
        }
        found
    }

    /// The category that says the same as this cell, if the two are false and true.
    fn as_flag(&self, cell: Cell<'_>) -> Option<usize> {
        let Code::Binary { labels } = &self.field.code else { return None };
        let [first, second] = labels.each_ref().map(|label| Some(Cell::literal(label).truth()?.0));
        let truth = cell.truth().filter(|_| first.zip(second).is_some_and(|(a, b)| a != b))?.0;
        Some(usize::from(second == Some(truth)))
    }

    fn warning(&self, table: &Table) -> Option<String> {
        let ((row, count), column) = self.unseen_rows.zip(self.source)?;
        let (place, cells): (Place, _) =
            (table.place(row, column), if count == 1 { "cell counts" } else { "cells count" });
        Some(format!(
            "{}{place}: the model has no category {}, so {count} {cells} as missing",
            table.name,
            listed(&self.unseen)
        ))
    }
}
