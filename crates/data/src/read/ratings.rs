//! Lines of a user, an item, and perhaps a rating and a time; and lines of an item and its title.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use super::encoding::Decoded;
use super::grid::{any_cell, filled_width, usual};
use super::lines::{Lines, is_comment, is_padding};
use super::roles::{Roles, described_roles, is_header, rating_roles};
use super::source::{all_of, peek, unpacked, with_content};
use super::text::Delimiter;
use super::{Options, Visit, archive, is_parquet, refuse_other_formats, visit_parquet, xlsx};
use crate::ratings::MOST_IDS;
use crate::{Cause, Cell, Error, Place, Ratings, quoted};

/// The lines that tell the delimiter, and the columns' roles.
const FIRST_LINES: usize = 50;
const MOST_CELLS: usize = 1 << 12;
const NOT_CELLS: &str = "ratings and titles are lines of cells, and not a matrix or an archive";

/// What a file's lines are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Ratings,
    Titles,
}

/// Visits the rows of text, a sheet or Parquet, and returns any notice.
fn visit_rows(
    reader: &mut dyn Read,
    name: &str,
    (options, content): (&Options, Content),
    visit: Visit<'_>,
) -> Result<Option<String>, Error> {
    let (start, mut reader) = peek(reader, 8, name)?;
    refuse_other_formats(&start, name)?;
    if is_parquet(&start) {
        return visit_parquet(&mut reader, name, visit).map(|()| None);
    } else if start.starts_with(archive::MAGIC) {
        let bytes = all_of(&mut reader, name)?;
        if !xlsx::is_workbook(&archive::Archive::new(&bytes).map_err(|it| it.of(name))?) {
            return Err(Cause::Malformed(NOT_CELLS.to_owned()).of(name));
        }
        return xlsx::visit_rows(&bytes, name, options, &mut |row, cells| {
            if cells.is_empty() { Ok(()) } else { visit(row, cells) }
        });
    }
    let mut decoded = Decoded::new(reader, options);
    let start = String::from_utf8_lossy(decoded.fill_buf().map_err(|it| Cause::from(it).of(name))?);
    if start.contains('\0') || start.starts_with("%%MatrixMarket") {
        return Err(Cause::Malformed(NOT_CELLS.to_owned()).of(name));
    }
    let delimiter = options.delimiter.map(Delimiter::new).or_else(|| delimiter_of(&start, options));
    let mut lines = Lines::new(&mut decoded, name);
    lines.delimiter = delimiter.map(Delimiter::byte);
    lines.skip(options.skip_lines.unwrap_or(0))?;
    // Only commas and semicolons come with quoting, which can span lines.
    while if delimiter.is_some_and(Delimiter::is_quoted) {
        lines.advance()?
    } else {
        lines.advance_raw()?
    } {
        if is_comment(lines.text()) || is_padding(lines.text()) {
            continue;
        }
        let text = match content {
            Content::Ratings => lines.utf8()?.into(),
            Content::Titles => String::from_utf8_lossy(lines.text()),
        };
        let trimmed = |cell| Cow::from(str::trim(cell));
        let cells = match delimiter {
            None => text.splitn(MOST_CELLS, "::").map(trimmed).collect(),
            Some(it) if it.is_blanks() && content == Content::Titles => {
                text.trim().splitn(2, ' ').map(trimmed).collect()
            }
            Some(it) => it.split(&text).map_err(|it| it.at(name, Place::line(lines.number())))?,
        };
        visit(lines.number(), &cells)?;
    }
    Ok(decoded.notice(name))
}

/// The delimiter of text that starts so, unless it is `::`.
fn delimiter_of(start: &str, options: &Options) -> Option<Delimiter> {
    let lines = start
        .split(['\n', '\r'])
        .filter(|it| !is_padding(it.as_bytes()) && !is_comment(it.as_bytes()));
    let lines = Vec::from_iter(lines.take(FIRST_LINES));
    let colons = lines.iter().filter(|line| line.contains("::")).count();
    (2 * colons <= lines.len()).then(|| Delimiter::of(&lines, options.decimal))
}

/// A number, or the digits of a date that starts with its year. Other dates cannot be put in order.
fn time(cell: &str) -> Option<f64> {
    let digits = || {
        String::from_iter(
            cell.chars().filter(char::is_ascii_digit).chain(std::iter::repeat('0')).take(14),
        )
    };
    let is_iso = matches!(cell.as_bytes().get(4), Some(b'-' | b'/'))
        && cell.as_bytes().get(7) == cell.as_bytes().get(4);
    cell.parse().ok().or_else(|| digits().parse().ok().filter(|_| is_iso))
}

/// Ratings, as their lines come.
#[derive(Default)]
struct Collector {
    all: Ratings,
    options: Options,
    /// The first lines with their numbers, until the roles are known.
    waiting: Vec<(usize, Vec<String>)>,
    /// The roles, and the number and the width of the first line.
    layout: Option<(Roles, usize, usize)>,
}

impl Collector {
    fn settle(&mut self) -> Result<(), Error> {
        let width = usual(self.waiting.iter().map(|(_, cells)| cells.len()));
        let is_title = |(_, cells): &&(usize, Vec<String>)| {
            width > 1
                && cells.iter().filter(|cell| !cell.is_empty()).count() == 1
                && any_cell(&cells[0]).number().is_none()
        };
        let titles = self.waiting.iter().take_while(is_title).count();
        let (lines, mut rows): (Vec<_>, Vec<_>) = self.waiting.drain(..).skip(titles).unzip();
        let filled = rows.iter().map(|row| filled_width(row)).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row.truncate(filled));
        // R's header leaves out the first column, of row labels.
        if let [first, second, ..] = &mut rows[..]
            && first.len() + 1 == second.len()
            && first.len() > 1
            && second[0] == "1"
            && first.iter().all(|name| matches!(any_cell(name), Cell::Word(_)))
        {
            first.insert(0, String::new());
        }
        let Some((first, below)) = rows.split_first() else { return Ok(()) };
        if titles > 0 {
            let notice = format!(
                "{}: what is above line {} is left out as a title",
                self.all.name, lines[0]
            );
            self.all.notices.push(notice);
        }
        let names =
            self.options.header.unwrap_or_else(|| is_header(first, below)).then_some(&**first);
        let skipped = usize::from(names.is_some());
        let roles = rating_roles(names, &rows[skipped..])
            .map_err(|it| it.at(&self.all.name, Place::line(lines[0])))?;
        self.all.notices.push(format!("{}: {}", self.all.name, described_roles(roles, names)));
        self.layout = Some((roles, lines[0], first.len()));
        lines
            .into_iter()
            .zip(&rows)
            .skip(skipped)
            .try_for_each(|(line, cells)| self.push(line, cells))
    }

    fn push(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), Error> {
        let (Some((roles, first, expected)), all) = (&mut self.layout, &mut self.all) else {
            self.waiting.push((line, cells.iter().map(|it| it.as_ref().to_owned()).collect()));
            return if self.waiting.len() < FIRST_LINES { Ok(()) } else { self.settle() };
        };
        let place = |column: Option<usize>| {
            column.map_or(Place::line(line), |at| Place::line(line).in_column(at, None))
        };
        if cells.len() < *expected || filled_width(cells) > *expected {
            return Err(Cause::Ragged {
                found: cells.len(),
                expected: *expected,
                first: *first,
                is_last: false,
            }
            .at(&all.name, place(None)));
        }
        let [user, item, rating, when] = roles.map(|column| column.map(|at| cells[at].as_ref()));
        if let Some(at) = [user, item].iter().position(|id| id.is_none_or(str::is_empty)) {
            return Err(
                Cause::Malformed("the id is missing".to_owned()).at(&all.name, place(roles[at]))
            );
        }
        all.push(user.unwrap_or_default(), item.unwrap_or_default());
        if all.users.names().len().max(all.items.names().len()) > MOST_IDS
            || all.pairs.len() > u32::MAX as usize
        {
            let cause = Cause::Malformed(format!(
                "there are over {MOST_IDS} users or items, or too many ratings"
            ));
            return Err(cause.at(&all.name, place(None)));
        }
        match when.and_then(time) {
            Some(time) => all.times.push(time),
            None => (all.times, roles[3]) = (Vec::new(), None),
        }
        let Some(text) = rating else { return Ok(()) };
        let is_missing = self.options.is_missing(text);
        let cause = match if is_missing { Cell::Missing } else { any_cell(text).among_numbers() } {
            Cell::Word(_) => {
                let advice = "mend the cell, or leave it empty".to_owned();
                Cause::Misfit { value: quoted(text), expected: "a rating".to_owned(), advice }
            }
            cell => {
                all.values.push(cell.number().map_or(f32::NAN, |it| it as f32));
                return Ok(());
            }
        };
        Err(cause.at(&all.name, place(roles[2])))
    }
}

/// Reads ratings, or pairs without them.
pub fn ratings_from_path(path: &Path, options: &Options) -> Result<Ratings, Error> {
    with_content(path, |content, name| read(content, name, options))
}

/// The same from a stream.
pub fn ratings_from_reader(
    reader: impl Read,
    name: &str,
    options: &Options,
) -> Result<Ratings, Error> {
    unpacked(reader, name, |content, name| read(content, name, options))
}

fn read(content: &mut dyn Read, name: &str, options: &Options) -> Result<Ratings, Error> {
    let mut collector = Collector { options: options.clone(), ..Collector::default() };
    collector.all.name = name.to_owned();
    let push = &mut |line, cells: &[Cow<'_, str>]| collector.push(line, cells);
    let notice = visit_rows(content, name, (options, Content::Ratings), push)?;
    collector.settle()?;
    let mut all = collector.all;
    all.notices.extend(notice);
    if all.pairs.is_empty() { Err(Cause::NoRows.of(name)) } else { Ok(all) }
}

/// Each item's title, from lines that start with those two.
pub fn read_titles(path: &Path, options: &Options) -> Result<HashMap<String, String>, Error> {
    let mut titles = HashMap::new();
    with_content(path, |content, name| {
        visit_rows(content, name, (options, Content::Titles), &mut |line, cells| {
            let [item, title, ..] = cells else {
                let cause =
                    Cause::Malformed("a line of titles has an item and its title".to_owned());
                return Err(cause.at(name, Place::line(line)));
            };
            titles.insert(item.to_string(), title.to_string());
            Ok(())
        })
    })?;
    Ok(titles)
}
