//! libsvm's format: on each line a label, and then `id:value` for each value other than 0.

use std::io::BufRead;
use std::sync::Arc;

use super::lines::Lines;
use super::sparse::Entries;
use crate::error::quoted;
use crate::{Cause, Column, Error, Place, Table, Text};

/// A line's label and its other words, without a comment or a query id.
fn split(line: &str) -> (&str, impl Iterator<Item = &str>) {
    let mut words = line.split('#').next().unwrap_or_default().split_ascii_whitespace().peekable();
    let label = words.next_if(|word| !word.contains(':')).unwrap_or_default();
    (label, words.filter(|word| !word.starts_with("qid:")))
}

fn entry(word: &str) -> Option<(usize, f64)> {
    let (id, value) = word.split_once(':')?;
    id.parse().ok().zip(value.parse().ok())
}

/// Whether the first line with more than a label is of this format. If that label is a word, as
/// in `at 10:30`, all lines must be.
pub(super) fn is_start(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let is_number =
        |label: &str| label.split(',').all(|it| it.is_empty() || it.parse::<f64>().is_ok());
    let fits = |line: &str| split(line).1.all(|word| entry(word).is_some());
    let mut lines = text.split(['\n', '\r']).filter(|line| split(line).1.next().is_some());
    let is_time = |word: &str| matches!(word.as_bytes(), [b'0'..=b'2', _, b':', b'0'..=b'5', _]);
    if lines.clone().all(|line| split(line).1.all(is_time)) {
        return false;
    }
    lines.next().is_some_and(|first| {
        fits(first)
            && (is_number(split(first).0) || (lines.next().is_some_and(fits) && lines.all(fits)))
    })
}

pub(super) fn read(reader: impl BufRead, name: &str) -> Result<Table, Error> {
    let (mut lines, mut entries) = (Lines::new(reader, name), Entries::default());
    let (mut labels, mut origins) = (Text::default(), Vec::new());
    while lines.advance_raw()? {
        let line = String::from_utf8_lossy(lines.text());
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        let (label, mut words) = split(&line);
        let pushed = words.try_for_each(|word| {
            let (id, value) = entry(word)
                .ok_or_else(|| Cause::Malformed(format!("{} is not id:value", quoted(word))))?;
            entries.push(origins.len(), id, value)
        });
        pushed.map_err(|cause| cause.at(name, Place::line(lines.number())))?;
        labels.push(label);
        origins.push(lines.number());
    }
    let (least, greatest) = entries.columns().ok_or(Cause::NoColumns.of(name))?;
    let first = least.min(1);
    let table = entries
        .into_table(name, [origins.len(), greatest + 1 - first], first)
        .map_err(|it| it.of(name))?;
    Ok(Table {
        row_labels: Some(Arc::new(Column::Text(labels))),
        first_id: Some(first),
        origins,
        is_text: true,
        ..table
    })
}
