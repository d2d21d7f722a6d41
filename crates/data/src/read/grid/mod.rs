//! Makes a table of lines of cells, from text, a sheet or Parquet: finds its header and its width.

mod header;
mod numerals;
mod titles;

use std::collections::BTreeMap;
use std::sync::Arc;

use harmonium_kernels::Row;
use header::{Header, Line, Verdict, verdict_on};
pub(super) use numerals::any_cell;
use titles::Top;

use super::Options;
use crate::{Cause, Column, Error, Place, Table, TableBuilder, Text};

/// The layout is judged by this many lines, or by fewer that have this many bytes.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;

pub(super) fn is_enough(lines: usize, bytes: usize) -> bool {
    lines >= SAMPLE_LINES || (bytes >= SAMPLE_BYTES && lines >= 3)
}

/// Where the cells come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Text with this delimiter.
    Delimited(u8),
    /// A format that tells numbers from text.
    Typed,
}

/// The number of cells up to the last that is not empty.
pub(super) fn filled_width(cells: &[impl AsRef<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.as_ref().is_empty()).map_or(0, |last| last + 1)
}

/// The commonest count, and of those the greatest.
pub(super) fn usual(counts: impl Iterator<Item = usize>) -> usize {
    let mut tally = BTreeMap::new();
    counts.for_each(|count| *tally.entry(count).or_insert(0) += 1);
    tally.into_iter().max_by_key(|&(_, times)| times).map_or(0, |(count, _)| count)
}

pub(super) struct Grid<'a> {
    name: &'a str,
    options: &'a Options,
    dialect: Dialect,
    /// The first lines with their numbers, until the layout is known, and their bytes.
    sample: (Vec<(usize, Line)>, usize),
    /// A comment that is the header, unless there is a better one.
    offered: Option<(usize, Line)>,
    rows: Option<Rows>,
    notices: Vec<String>,
}

impl<'a> Grid<'a> {
    pub fn new(name: &'a str, options: &'a Options, dialect: Dialect) -> Self {
        Self {
            name,
            options,
            dialect,
            sample: (Vec::new(), 0),
            offered: None,
            rows: None,
            notices: Vec::new(),
        }
    }

    fn place(&self, line: usize) -> Place {
        let unit = if self.dialect == Dialect::Typed { "row" } else { "line" };
        Place { row: Some((unit, line)), column: None }
    }

    pub fn offer_header(&mut self, line: usize, cells: &[impl AsRef<str>]) {
        self.offered = Some((line, cells.iter().map(|cell| cell.as_ref().into()).collect()));
    }

    /// Takes a line's cells. A line of nothing but delimiters has none.
    pub fn push(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), Error> {
        if let Some(rows) = &mut self.rows {
            let pushed = rows.push(line, cells, self.options);
            return pushed.map_err(|cause| cause.at(self.name, self.place(line)));
        }
        let (lines, bytes) = &mut self.sample;
        if !lines.is_empty() || !cells.is_empty() {
            *bytes += cells.iter().map(|cell| cell.as_ref().len() + 1).sum::<usize>();
            lines.push((line, cells.iter().map(|cell| cell.as_ref().into()).collect()));
        }
        if is_enough(lines.len(), *bytes) { self.settle() } else { Ok(()) }
    }

    /// Takes a row of numbers if `parse` can fill one in, and says whether it did.
    pub fn push_numbers(
        &mut self,
        line: usize,
        parse: impl FnOnce(&mut [f32]) -> bool,
    ) -> Result<bool, Error> {
        let is_plain = |rows: &&mut Rows| rows.header.skipped == 0 && rows.empty_rows.is_empty();
        let Some(rows) = self.rows.as_mut().filter(is_plain) else { return Ok(false) };
        if !self.options.missing.is_empty() || !parse(&mut rows.values) {
            return Ok(false);
        }
        rows.origins.push(line);
        rows.builder.push(Row::Dense(&rows.values)).map(|()| true)
    }

    fn settle(&mut self) -> Result<(), Error> {
        let (mut sample, name, options) =
            (std::mem::take(&mut self.sample.0), self.name, self.options);
        let top = match options.skip_lines.is_none() && options.header != Some(true) {
            true => Top::of(&filled_lines(&sample), self.dialect == Dialect::Delimited(b' ')),
            false => Top::default(),
        };
        let mut filled = (0..sample.len()).filter(|&at| !sample[at].1.is_empty());
        let start = filled.nth(top.titles).ok_or(Cause::NoRows.of(name))?;
        sample.drain(..start);
        if top.is_header_short {
            sample[0].1.insert(0, "".into());
        }
        if let Some(offered) = self.offered.take().filter(|_| top.titles == 0) {
            let lines = filled_lines(&sample);
            let is_header = match (options.header, verdict_on(lines[0], &lines[1..])) {
                (Some(false), _) | (_, Verdict::Sure) | (None, Verdict::Likely) => false,
                (given, _) => given.is_some() || verdict_on(&offered.1, &lines) != Verdict::No,
            };
            sample.splice(..0, is_header.then_some(offered));
        }
        let (lines, first) = (filled_lines(&sample), sample[0].0);
        let header = Header::of(lines[0], &lines[1..], options.header);
        if top.titles > 0 {
            self.notices.push(format!(
                "{name}{}: the table starts here, and what is above is left out as a title",
                self.place(first)
            ));
        }
        self.notices.extend(header.notices.iter().map(|notice| format!("{name}: {notice}")));
        let rest = sample.iter().skip(usize::from(header.is_present));
        self.rows = Some(Rows {
            builder: TableBuilder::new(name, header.columns)?,
            values: vec![0.0; header.columns],
            labels: Text::default(),
            origins: Vec::new(),
            empty_rows: Vec::new(),
            header,
            first,
            first_width: lines[0].len(),
        });
        rest.into_iter().try_for_each(|(line, cells)| self.push(*line, cells))
    }

    pub fn finish(mut self) -> Result<Table, Error> {
        if self.rows.is_none() {
            self.settle()?;
        }
        let Self { name, mut notices, .. } = self;
        let Rows { builder, labels, origins, empty_rows, header, first_width, .. } =
            self.rows.ok_or(Cause::NoRows.of(name))?;
        if !empty_rows.is_empty() {
            let count = empty_rows.len();
            notices.push(format!(
                "{name}: rows at the end with only empty cells are left out ({count})"
            ));
        }
        if origins.is_empty() && self.options.header.is_none() {
            return Err(Cause::OnlyHeader.of(name));
        }
        let table = Table {
            is_header_a_guess: header.is_present && self.options.header.is_none(),
            padding: first_width - header.skipped - header.columns,
            names: header.names,
            row_labels: (header.skipped > 0).then(|| Arc::new(Column::Text(labels))),
            notices,
            origins,
            is_text: self.dialect != Dialect::Typed,
            ..builder.finish()?
        };
        numerals::with_plain_numbers(table, self.options.decimal, self.dialect)
    }
}

fn filled_lines(sample: &[(usize, Line)]) -> Vec<&Line> {
    sample.iter().map(|(_, cells)| cells).filter(|cells| !cells.is_empty()).collect()
}

/// The rows below the header.
struct Rows {
    header: Header,
    /// The line that set the number of columns.
    first: usize,
    /// Its cells, with any empty ones at the end.
    first_width: usize,
    builder: TableBuilder,
    values: Vec<f32>,
    labels: Text,
    origins: Vec<usize>,
    /// Lines of empty cells, which are rows only if another row follows.
    empty_rows: Vec<usize>,
}

impl Rows {
    fn push(
        &mut self,
        line: usize,
        cells: &[impl AsRef<str>],
        options: &Options,
    ) -> Result<(), Cause> {
        if cells.is_empty() {
            self.empty_rows.push(line);
            return Ok(());
        }
        let (skipped, expected) = (self.header.skipped, self.header.skipped + self.header.columns);
        // Empty cells past the last column are a spreadsheet's padding.
        let found = filled_width(cells).max(cells.len().min(expected));
        if found < expected || found > self.first_width {
            return Err(Cause::Ragged { found, expected, first: self.first, is_last: false });
        } else if found > expected {
            // A last column that was empty so far.
            self.header.columns = found - skipped;
            self.builder.widen(self.header.columns)?;
            self.values.resize(self.header.columns, 0.0);
            self.header
                .names
                .iter_mut()
                .for_each(|names| names.resize(found - skipped, String::new()));
        }
        for line in std::mem::take(&mut self.empty_rows) {
            self.push_cells(line, &vec![""; found])?;
        }
        if options.missing.is_empty() {
            return self.push_cells(line, &cells[..found]);
        }
        let cells = cells[..found].iter().map(AsRef::as_ref);
        let known = |cell| if options.is_missing(cell) { "" } else { cell };
        self.push_cells(line, &Vec::from_iter(cells.map(known)))
    }

    fn push_cells(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), Cause> {
        let (labels, cells) = cells.split_at(self.header.skipped);
        labels.iter().for_each(|label| self.labels.push(label.as_ref()));
        self.origins.push(line);
        self.builder.push_text(cells)
    }
}
