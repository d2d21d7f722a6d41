//! Works out a schema from a training table.

use std::collections::{BTreeMap, BTreeSet};

use super::census::Census;
use super::field::Code;
use super::survey::{Contrast, Survey};
use super::whitening::Whitening;
use super::{Coding, ColumnKind, DataKind, Scale, Schema};
use crate::table::WIDE;
use crate::{Body, Cell, Error, Table, find_column};

/// What the user has said about a table.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The kind of data.
    pub kind: Option<DataKind>,
    /// The kinds of some columns, by name or number.
    pub columns: Vec<(String, ColumnKind)>,
    /// The values that stand for 0 and 1.
    pub range: Option<(f32, f32)>,
    /// Whether to whiten the real columns.
    pub whitening: Option<bool>,
    /// Whether to take the logarithms of counts.
    pub log_counts: bool,
    /// How many words of prose to keep.
    pub vocabulary_size: Option<usize>,
}

pub(super) struct Inference<'a> {
    pub table: &'a Table,
    pub notices: Vec<String>,
    /// The words that stand for a gap among the table's numbers, and so among its categories.
    pub gap_words: Vec<&'a str>,
}

impl Schema {
    /// The schema of a training table, and what the user should know about it.
    pub fn infer(table: &Table, hints: &Hints) -> Result<(Self, Vec<String>), Error> {
        let is_count = |value: &f32| *value >= 0.0 && value.fract() == 0.0;
        let looks_like_counts = || {
            table.is_sparse
                && !table.numbers().is_binary()
                && table.numbers().stored_values().iter().all(is_count)
        };
        let is_open = hints.kind.is_none() && hints.range.is_none() && hints.columns.is_empty();
        if hints.kind == Some(DataKind::Counts)
            || (is_open && (table.is_prose || looks_like_counts()))
        {
            return Self::of_counts(table, hints);
        }
        let mut given =
            BTreeMap::from_iter(table.weight_column.map(|column| (column, ColumnKind::Ignore)));
        for (wanted, kind) in &hints.columns {
            let column = find_column(table.names.as_deref(), table.columns(), wanted);
            given.insert(column.map_err(|cause| cause.of(&table.name))?, *kind);
        }
        let open =
            Vec::from_iter((0..table.columns()).filter(|column| !given.contains_key(column)));
        let mut inference = Inference { table, notices: Vec::new(), gap_words: gap_words(table) };
        let (kind, shares) = inference.kind(hints, &open)?;
        let coding = match shares {
            Some((scale, is_two_valued)) if given.is_empty() => {
                Coding::Uniform { scale, is_two_valued }
            }
            _ => {
                // Columns are judged and encoded cell by cell, however few entries a sparse file has.
                let bytes = (4 * table.rows() + 256).saturating_mul(table.columns());
                let what = "modelling each of these columns in its own way";
                crate::memory::require(bytes, what).map_err(|cause| cause.of(&table.name))?;
                let mut codes = inference.open_codes(kind, shares, &open)?;
                for (&column, &kind) in &given {
                    codes.insert(column, inference.given_code(column, kind)?);
                }
                let fields = inference.share_out(codes)?;
                let whitening = Whitening::of(table, &fields, hints.whitening, kind)?;
                Coding::Fields { fields, whitening }
            }
        };
        let schema = Self {
            kind,
            columns: table.columns(),
            names: table.names.clone(),
            image: table.image,
            first_id: table.first_id,
            coding,
        };
        Ok((schema, inference.notices))
    }

    /// Whether the hints say nothing against this schema.
    pub fn agrees_with(&self, hints: &Hints) -> bool {
        let fields = self.fields();
        let has_kind = |(wanted, kind): &(String, ColumnKind)| {
            self.find(wanted).is_ok_and(|at| fields[at].code.kind() == *kind)
        };
        let has_range = |range| match self.coding {
            Coding::Uniform { scale, .. } => scale.range() == range,
            Coding::Counts { .. } => false,
            Coding::Fields { .. } => fields.iter().any(
                |it| matches!(it.code, Code::Probability { low, high, .. } if (low, high) == range),
            ),
        };
        hints.kind.is_none_or(|kind| kind == self.kind)
            && hints.columns.iter().all(has_kind)
            && hints.range.is_none_or(has_range)
            && (!hints.log_counts
                || matches!(self.coding, Coding::Counts { is_logarithmic: true, .. }))
            && hints.whitening != Some(!self.is_whitened())
    }
}

impl Inference<'_> {
    /// The kind of data and, if that is binary, its scale and whether it has only two values.
    fn kind(
        &mut self,
        hints: &Hints,
        open: &[usize],
    ) -> Result<(DataKind, Option<(Scale, bool)>), Error> {
        let table = self.table;
        let asked = hints
            .kind
            .or(hints.range.map(|_| DataKind::Binary))
            .or(table.is_sequences.then_some(DataKind::Sequences));
        if let Some(kind) = asked
            .filter(|&kind| kind != DataKind::Binary)
            .or(open.is_empty().then_some(DataKind::Table))
        {
            return Ok((kind, None));
        }
        let survey = Survey::of(table, open);
        let measured = if table.image.is_some() || open.len() > WIDE {
            DataKind::Real
        } else {
            DataKind::Table
        };
        let scale = hints.range.map(|(low, high)| Scale::Range(low, high)).or(survey.scale(table));
        if asked.is_none() && (survey.words > 0 || open.iter().any(|&at| has_labels(table, at))) {
            return Ok((DataKind::Table, None));
        } else if asked.is_none() && scale.is_none() && !survey.is_nearly_binary() {
            return Ok((measured, None));
        }
        let scale = scale.unwrap_or(Scale::Unit);
        survey.require_range(table, open, scale.range(), |least, greatest| {
            format!(
                "binary units take 0, 1 or a probability; mend the value, give the data's range \
                 (--range {least},{greatest}), or model the numbers as they are (--kind table)"
            )
        })?;
        let contrast = Contrast::of(table, open, scale.range());
        if asked.is_none() && contrast.is_too_low() {
            self.notices.push(format!(
                "{}: the values vary too little to be modelled as probabilities (--kind binary), so they are read as numbers",
                table.name
            ));
            return Ok((measured, None));
        }
        Ok((DataKind::Binary, Some((scale, contrast.is_two_valued()))))
    }
}

/// The words such as `-` or `None` that stand among the numbers of some column.
fn gap_words(table: &Table) -> Vec<&str> {
    let (Body::Columns(columns), mut words) = (&table.body, BTreeSet::new()) else {
        return Vec::new();
    };
    for column in columns.iter().filter(|it| matches!(***it, crate::Column::Text(_))) {
        let cells = (0..column.rows()).map(|row| column.cell(row));
        let (mut gaps, mut has_numbers) = (BTreeSet::new(), false);
        let mut are_numbers = cells.map(|cell| match cell {
            Cell::Word(word) => {
                (cell.among_numbers() == Cell::Missing).then(|| gaps.insert(word)).is_some()
            }
            _ => {
                has_numbers |= matches!(cell, Cell::Number(_));
                true
            }
        });
        if are_numbers.all(|it| it)
            && has_numbers
            && !gaps.is_empty()
            && Census::of(column, table).is_numeric()
        {
            words.extend(gaps);
        }
    }
    words.into_iter().collect()
}

/// Whether a column has labels that results should have too, even if they mean 0 and 1.
fn has_labels(table: &Table, column: usize) -> bool {
    let first = (0..table.rows()).find(|&row| table.cell(row, column) != Cell::Missing);
    let text = first.and_then(|row| table.text(row, column)).unwrap_or_default();
    table.has_labels(column) || ["yes", "no"].iter().any(|word| text.eq_ignore_ascii_case(word))
}
