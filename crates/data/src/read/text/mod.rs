//! Delimited text: a row to a line, with or without a header.

mod cells;

use std::io::BufRead;

pub(super) use cells::Delimiter;

use super::Options;
use super::grid::{Dialect, Grid, is_enough, usual};
use super::lines::{Lines, is_comment, is_padding};
use crate::{Cause, Error, Place, Table};

/// The first lines, and what they say of the others.
struct Sample {
    /// With their numbers, from the first that is no comment.
    lines: Vec<(usize, String)>,
    delimiter: Delimiter,
    /// The comment just above them, which may be a header such as `# of kids,age`.
    comment: Option<(usize, String)>,
}

impl Sample {
    fn take(lines: &mut Lines<'_, impl BufRead>, options: &Options) -> Result<Self, Error> {
        let (mut sample, mut bytes, mut given) = (Vec::new(), 0, options.delimiter);
        let mut comment = None;
        lines.delimiter = given;
        lines.skip(options.skip_lines.unwrap_or(0))?;
        while !is_enough(sample.len(), bytes) && lines.advance()? {
            match lines.text().trim_ascii_start() {
                // Excel's way to name the delimiter.
                [b's', b'e', b'p', b'=', byte] | [b'"', b's', b'e', b'p', b'=', byte, b'"']
                    if sample.is_empty() && byte.is_ascii() =>
                {
                    given = given.or(Some(*byte));
                }
                _ if sample.is_empty() && is_comment(lines.text()) => {
                    comment =
                        Some((lines.number(), String::from_utf8_lossy(lines.text()).into_owned()));
                }
                _ if sample.is_empty() && is_padding(lines.text()) => {}
                _ => {
                    bytes += lines.text().len();
                    sample.push((lines.number(), lines.utf8()?.to_owned()));
                }
            }
        }
        let delimiter =
            given.map_or_else(|| Delimiter::of(&filled(&sample), options.decimal), Delimiter::new);
        lines.delimiter = Some(delimiter.byte());
        Ok(Self { lines: sample, delimiter, comment })
    }
}

fn filled(sample: &[(usize, String)]) -> Vec<&str> {
    let texts = sample.iter().map(|(_, text)| &**text);
    texts.filter(|text| !is_padding(text.as_bytes()) && !is_comment(text.as_bytes())).collect()
}

pub(super) fn read(reader: impl BufRead, name: &str, options: &Options) -> Result<Table, Error> {
    let mut lines = Lines::new(reader, name);
    let Sample { lines: sample, delimiter, comment } = Sample::take(&mut lines, options)?;
    let width = usual(filled(&sample).iter().map(|text| delimiter.count(text)));
    let mut grid = Grid::new(name, options, Dialect::Delimited(delimiter.byte()));
    if let Some((line, text)) = comment
        .filter(|(_, text)| width > 1 && !delimiter.is_blanks() && delimiter.count(text) == width)
    {
        grid.offer_header(line, &delimiter.split(&text).unwrap_or_default());
    }
    let push = |grid: &mut Grid<'_>, line: usize, text: &str| {
        // A line that starts like a comment is a row if it has a row's cells.
        let may_be_row = || width > 1 && !delimiter.is_blanks() && delimiter.count(text) == width;
        match text.as_bytes() {
            bytes if is_padding(bytes) => grid.push(line, &[""; 0]),
            bytes if is_comment(bytes) && !may_be_row() => Ok(()),
            _ => grid
                .push(line, &delimiter.split(text).map_err(|it| it.at(name, Place::line(line)))?),
        }
    };
    let mut last = sample.last().map_or(0, |(line, _)| *line);
    let mut outcome = sample.into_iter().try_for_each(|(line, text)| push(&mut grid, line, &text));
    while outcome.is_ok() && lines.advance()? {
        last = lines.number();
        if !grid.push_numbers(last, |values| delimiter.parse_digits(lines.text(), values))? {
            outcome = push(&mut grid, last, lines.utf8()?);
        }
    }
    outcome.and_then(|()| grid.finish()).map_err(|mut error| {
        if let Cause::Ragged { is_last, .. } = &mut *error.cause {
            *is_last = error.place == Place::line(last) && !lines.advance().unwrap_or(true);
        }
        error
    })
}
