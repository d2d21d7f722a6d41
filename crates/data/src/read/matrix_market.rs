//! Matrix Market: a banner, comments, the size, and an entry on each line.

use std::io::BufRead;

use super::lines::Lines;
use super::sparse::Entries;
use crate::error::quoted;
use crate::{Cause, Error, Place, Table};

pub(super) fn is_start(text: &[u8]) -> bool {
    text.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"%%MatrixMarket"))
}

struct Matrix {
    is_coordinate: bool,
    is_pattern: bool,
    /// What an entry's mirror image is multiplied by, if only one triangle is stored.
    mirror: Option<f64>,
    /// The rows, the columns and the entries, once their line has come.
    size: Option<[usize; 3]>,
    entries: Entries,
    found: usize,
    /// Where the next value of an array goes.
    next: (usize, usize),
}

pub(super) fn read(reader: impl BufRead, name: &str) -> Result<Table, Error> {
    let mut lines = Lines::new(reader, name);
    lines.advance_raw()?;
    let mut matrix = Matrix::new(&String::from_utf8_lossy(lines.text()))
        .map_err(|it| it.at(name, Place::line(1)))?;
    while lines.advance_raw()? {
        let line = String::from_utf8_lossy(lines.text());
        if !line.trim().is_empty() && !line.starts_with('%') {
            matrix.push(&line).map_err(|cause| cause.at(name, Place::line(lines.number())))?;
        }
    }
    let [rows, columns, promised] = matrix.size.ok_or(Cause::CutHeader.of(name))?;
    if matrix.found != promised {
        return Err(Cause::Malformed(format!(
            "the header promises {promised} entries, and there are {}",
            matrix.found
        ))
        .of(name));
    }
    let table =
        matrix.entries.into_table(name, [rows, columns], 0).map_err(|cause| cause.of(name))?;
    Ok(Table { is_sparse: matrix.is_coordinate, ..table })
}

impl Matrix {
    fn new(banner: &str) -> Result<Self, Cause> {
        let lower = banner.to_lowercase();
        let words = Vec::from_iter(lower.split_ascii_whitespace());
        let [
            _,
            "matrix",
            format @ ("coordinate" | "array"),
            field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
            symmetry @ ("general" | "symmetric" | "skew-symmetric"),
        ] = words[..]
        else {
            return Err(Cause::BadHeader(format!(
                "{} is not a matrix of real numbers",
                quoted(banner.get(15..).unwrap_or_default())
            )));
        };
        let mirror =
            (symmetry != "general").then_some(if symmetry == "symmetric" { 1.0 } else { -1.0 });
        let (is_coordinate, next) =
            (format == "coordinate", (usize::from(mirror == Some(-1.0)), 0));
        Ok(Self {
            is_coordinate,
            is_pattern: field == "pattern",
            mirror,
            size: None,
            entries: Entries::default(),
            found: 0,
            next,
        })
    }

    fn push(&mut self, line: &str) -> Result<(), Cause> {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let malformed =
            |what: &str| Cause::Malformed(format!("{} is not {what}", quoted(line.trim())));
        let whole = |at: usize| words.get(at).and_then(|word| word.parse::<usize>().ok());
        let Some([rows, columns, _]) = self.size else {
            let stored = |(rows, columns): (usize, usize)| match self.mirror {
                _ if self.is_coordinate => whole(2),
                None => rows.checked_mul(columns),
                Some(_) => Some(rows.checked_mul(rows.checked_add(1)?)? / 2 - self.next.0 * rows),
            };
            let shape = whole(0).zip(whole(1));
            let ((rows, columns), count) = shape
                .zip(shape.and_then(stored))
                .ok_or_else(|| malformed("the size of a matrix"))?;
            self.size = Some([rows, columns, count]);
            return Ok(());
        };
        let (place, values) = match self.is_coordinate {
            true => (
                whole(0)
                    .and_then(|it| it.checked_sub(1))
                    .zip(whole(1).and_then(|it| it.checked_sub(1))),
                words.get(2..).unwrap_or_default(),
            ),
            false => (Some(self.next), &words[..]),
        };
        let value = match values {
            [] if self.is_pattern => Some(1.0),
            [value] => value.parse::<f64>().ok(),
            _ => None,
        };
        let place = place.filter(|&(row, column)| row < rows && column < columns);
        let ((row, column), value) = place
            .zip(value)
            .ok_or_else(|| malformed(&format!("an entry of {rows} × {columns}")))?;
        // An array goes down each column, from the diagonal if it is symmetric.
        let top = self.mirror.map_or(0, |sign| column + 1 + usize::from(sign < 0.0));
        (self.next, self.found) =
            (if row + 1 < rows { (row + 1, column) } else { (top, column + 1) }, self.found + 1);
        if let Some(sign) = self.mirror.filter(|_| row != column) {
            self.entries.push(column, row, sign * value)?;
        }
        self.entries.push(row, column, value)
    }
}
