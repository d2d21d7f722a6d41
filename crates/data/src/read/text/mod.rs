//! Delimited text: a row to a line, with or without a header.

mod cells;
mod header;

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::Arc;

pub(super) use cells::Delimiter;
use cells::filled_width;
use harmonium_kernels::Row;
use header::Header;

use super::lines::{Lines, is_comment, is_padding};
use crate::{Cause, Cell, Column, Error, Place, Table, TableBuilder, Text};

/// The layout is judged by this many lines, or by fewer that have this many bytes.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;

pub(super) fn read(reader: impl BufRead, name: &str) -> Result<Table, Error> {
    let mut lines = Lines::new(reader, name);
    let mut sample = take_sample(&mut lines, name)?;
    let filled = |sample: &VecDeque<(usize, String)>| -> Vec<String> {
        let texts = sample.iter().map(|(_, text)| text);
        texts
            .filter(|text| !is_padding(text.as_bytes()) && !is_comment(text.as_bytes()))
            .cloned()
            .collect()
    };
    let delimiter = Delimiter::of(filled(&sample).iter().map(String::as_bytes));
    let mut notices = Vec::new();
    while sample.len() > 1 && (is_padding(sample[0].1.as_bytes()) || is_title(&sample, delimiter)) {
        let title = sample.pop_front().filter(|(_, text)| !is_padding(text.as_bytes()));
        notices
            .extend(title.map(|(line, _)| format!("{name}: line {line} is left out as a title")));
    }
    let texts = filled(&sample);
    let cells = Vec::from_iter(texts.iter().map(|text| delimiter.split(text)));
    let (first_cells, body) = cells.split_first().ok_or(Cause::NoRows.of(name))?;
    let (header, first) = (Header::of(first_cells, body), sample[0].0);
    notices.extend(header.notices.iter().map(|notice| format!("{name}: {notice}")));

    let mut rows = Rows {
        builder: TableBuilder::new(name, header.columns)?,
        values: vec![0.0; header.columns],
        labels: Text::default(),
        origins: Vec::new(),
        empty_rows: Vec::new(),
        header,
        delimiter,
        first,
        first_width: first_cells.len(),
    };
    let mut sample = sample.into_iter().skip(usize::from(rows.header.is_present));
    loop {
        let (line, outcome) = match sample.next() {
            Some((line, text)) => (line, rows.push(line, text.as_bytes())),
            None if lines.advance()? => (lines.number(), rows.push(lines.number(), lines.text())),
            None => break,
        };
        if let Err(mut cause) = outcome {
            if let Cause::Ragged { is_last, .. } = &mut cause {
                *is_last = sample.next().is_none() && !lines.advance()?;
            }
            return Err(cause.at(name, Place::line(line)));
        }
    }
    let Rows { builder, labels, origins, empty_rows, header, first_width, .. } = rows;
    let padding = first_width - header.skipped - header.columns;
    if !empty_rows.is_empty() {
        notices.push(format!(
            "{name}: rows at the end with only empty cells are left out ({})",
            empty_rows.len()
        ));
    }
    let row_labels = (header.skipped > 0).then(|| Arc::new(Column::Text(labels)));
    Ok(Table {
        names: header.names,
        row_labels,
        notices,
        origins,
        is_text: true,
        padding,
        ..builder.finish()?
    })
}

/// The first lines with their numbers, from the first that is no comment.
fn take_sample(
    lines: &mut Lines<'_, impl BufRead>,
    name: &str,
) -> Result<VecDeque<(usize, String)>, Error> {
    let (mut sample, mut bytes) = (VecDeque::new(), 0);
    while sample.len() < SAMPLE_LINES
        && (bytes < SAMPLE_BYTES || sample.len() < 4)
        && lines.advance()?
    {
        if sample.is_empty() && lines.text().contains(&0) {
            return Err(Cause::UnknownFormat("neither text nor a known kind of array").of(name));
        }
        if !sample.is_empty() || !is_comment(lines.text()) {
            let text = decode(lines.text())
                .map_err(|cause| cause.at(name, Place::line(lines.number())))?;
            sample.push_back((lines.number(), text.to_owned()));
            bytes += text.len();
        }
    }
    Ok(sample)
}

fn decode(line: &[u8]) -> Result<&str, Cause> {
    std::str::from_utf8(line).map_err(|_| Cause::NotUtf8)
}

/// Whether the first line is words without a delimiter, or a comment, above lines that have some.
fn is_title(sample: &VecDeque<(usize, String)>, delimiter: Delimiter) -> bool {
    let cells = delimiter.split(&sample[0].1);
    is_comment(sample[0].1.as_bytes())
        || (!delimiter.is_blanks()
            && cells.len() == 1
            && sample.len() > 2
            && matches!(Cell::parse(&cells[0]), Cell::Word(_)))
}

struct Rows {
    header: Header,
    delimiter: Delimiter,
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
    fn push(&mut self, line: usize, text: &[u8]) -> Result<(), Cause> {
        if is_padding(text) {
            self.empty_rows.push(line);
            return Ok(());
        }
        let (skipped, expected) = (self.header.skipped, self.header.skipped + self.header.columns);
        if skipped == 0
            && self.empty_rows.is_empty()
            && self.delimiter.parse_digits(text, &mut self.values)
        {
            self.origins.push(line);
            return self.builder.push(Row::Dense(&self.values)).map_err(|error| *error.cause);
        }
        let cells = self.delimiter.split(decode(text)?);
        // Empty cells past the last column are a spreadsheet's padding.
        let found = filled_width(&cells).max(cells.len().min(expected));
        if is_comment(text) && (found != expected || expected == 1 || self.delimiter.is_blanks()) {
            return Ok(());
        }
        if found > expected && found <= self.first_width {
            // A last column that was empty so far.
            self.header.columns = found - skipped;
            self.header
                .names
                .iter_mut()
                .for_each(|names| names.resize(found - skipped, String::new()));
            self.values.resize(found - skipped, 0.0);
            self.builder.widen(found - skipped);
            return self.push(line, text);
        } else if found != expected {
            return Err(Cause::Ragged { found, expected, first: self.first, is_last: false });
        }
        for line in std::mem::take(&mut self.empty_rows) {
            self.push_cells(line, &vec![""; expected]);
        }
        self.push_cells(line, &cells[..expected]);
        Ok(())
    }

    fn push_cells(&mut self, line: usize, cells: &[impl AsRef<str>]) {
        let (labels, cells) = cells.split_at(self.header.skipped);
        labels.iter().for_each(|label| self.labels.push(label.as_ref()));
        self.builder.push_text(cells);
        self.origins.push(line);
    }
}
