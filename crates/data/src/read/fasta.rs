//! Aligned sequences in FASTA: a line that starts with `>` and names a sequence, and then its letters.

use std::io::BufRead;
use std::sync::Arc;

use super::lines::Lines;
use crate::error::quoted;
use crate::limits::MOST_COLUMNS;
use crate::{Body, Cause, Column, Error, Place, Table, Text};

/// Whether a file that starts with this text is FASTA, and not a table with a cell like `>50K`.
pub(super) fn is_start(text: &[u8]) -> bool {
    let mut lines = text
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|it| !it.is_empty() && !it.starts_with(b";"));
    let has_delimiter =
        |line: &[u8]| !line.starts_with(b">") && line.iter().any(|it| b",;|\t".contains(it));
    lines.next().is_some_and(|line| line.starts_with(b">")) && !lines.take(20).any(has_delimiter)
}

pub(super) fn read(reader: impl BufRead, name: &str) -> Result<Table, Error> {
    let (mut lines, mut labels) = (Lines::new(reader, name), Text::default());
    let (mut alignment, mut origins, mut letters) = (Alignment::default(), Vec::new(), Vec::new());
    loop {
        let has_line = lines.advance_raw()?;
        let line = lines.text().trim_ascii();
        if has_line && line.starts_with(b";") {
            continue;
        } else if has_line && !line.starts_with(b">") {
            letters.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
            continue;
        }
        if let Some(&start) = origins.last() {
            alignment
                .push(&String::from_utf8_lossy(&letters))
                .map_err(|it| it.at(name, Place::line(start)))?;
            letters.clear();
        }
        if !has_line {
            let row_labels = Some(Arc::new(Column::Text(labels)));
            return Ok(Table { row_labels, origins, is_text: true, ..alignment.finish(name)? });
        }
        labels.push(&String::from_utf8_lossy(&line[1..]));
        origins.push(lines.number());
    }
}

/// A table with a row for each sequence and a column for each site.
pub fn from_sequences(
    sequences: impl IntoIterator<Item = impl AsRef<str>>,
    name: &str,
) -> Result<Table, Error> {
    let mut alignment = Alignment::default();
    for (index, sequence) in sequences.into_iter().enumerate() {
        let place = Place { row: Some(("row", index + 1)), column: None };
        alignment.push(sequence.as_ref()).map_err(|cause| cause.at(name, place))?;
    }
    alignment.finish(name)
}

#[derive(Default)]
struct Alignment {
    sites: usize,
    letters: Vec<u8>,
}

impl Alignment {
    fn push(&mut self, sequence: &str) -> Result<(), Cause> {
        if let Some(odd) =
            sequence.chars().find(|&it| !it.is_ascii_alphanumeric() && !"-.*?".contains(it))
        {
            return Err(Cause::NotALetter(quoted(&odd.to_string())));
        }
        match sequence.len() {
            0 => return Err(Cause::EmptySequence),
            sites if sites > MOST_COLUMNS => return Err(Cause::TooManyColumns(MOST_COLUMNS)),
            sites if self.sites == 0 => self.sites = sites,
            found if found != self.sites => {
                return Err(Cause::Unaligned { found, expected: self.sites });
            }
            _ => {}
        }
        self.letters.extend(sequence.bytes());
        Ok(())
    }

    fn finish(self, name: &str) -> Result<Table, Error> {
        if self.sites == 0 {
            return Err(Cause::NoRows.of(name));
        }
        // Each site has its own labels.
        let bytes = 4 * self.letters.len() + 256 * self.sites;
        crate::memory::require(bytes, "the alignment").map_err(|cause| cause.of(name))?;
        let label = |&letter: &u8| match letter {
            b'?' => None,
            b'.' => Some("-".to_owned()),
            _ => Some(char::from(letter.to_ascii_uppercase()).to_string()),
        };
        let labels: Vec<_> = (0..128).map(|letter| label(&letter)).collect();
        let site = |site| {
            let letters = self.letters.iter().skip(site).step_by(self.sites);
            Column::of_labels(letters.map(|&letter: &u8| labels[usize::from(letter)].as_deref()))
        };
        Ok(Table {
            is_sequences: true,
            ..Table::new(name, Body::from_iter((0..self.sites).map(site)))
        })
    }
}
