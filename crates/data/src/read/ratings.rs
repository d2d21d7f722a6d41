//! Lines of a user, an item, and perhaps a rating and a time; and lines of an item and its title.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::lines::{Lines, is_comment, is_padding};
use super::roles::{Roles, described_roles, is_header, rating_roles};
use super::text::Delimiter;
use crate::ratings::MOST_IDS;
use crate::{Cause, Cell, Error, Place, Ratings, quoted};

/// The lines that tell the columns' roles.
const FIRST_LINES: usize = 50;

/// Calls `visit(line, cells)` for each line of cells, which `::` may part.
fn for_each_line(
    path: &Path,
    are_ratings: bool,
    mut visit: impl FnMut(usize, &[Cow<'_, str>]) -> Result<(), Error>,
) -> Result<(), Error> {
    let name = path.display().to_string();
    super::with_content(path, |reader| {
        let reader: &mut dyn BufRead =
            &mut BufReader::with_capacity(1 << 16, super::decoded(reader));
        let (mut lines, mut delimiter) = (Lines::new(reader, &name), None);
        // Only commas and semicolons come with quoting, which can span lines.
        while if delimiter.flatten().is_some_and(Delimiter::is_quoted) {
            lines.advance()?
        } else {
            lines.advance_raw()?
        } {
            let fault = |cause: Cause| Err(cause.at(&name, Place::line(lines.number())));
            let text = String::from_utf8_lossy(lines.text());
            if is_comment(lines.text()) || is_padding(lines.text()) {
                continue;
            } else if text.contains('\0') || text.starts_with("%%") {
                return fault(Cause::Malformed(
                    "ratings and titles are lines of cells, and not a matrix or an archive"
                        .to_owned(),
                ));
            } else if are_ratings && matches!(text, Cow::Owned(_)) {
                return fault(Cause::NotUtf8);
            }
            let delimiter = delimiter.get_or_insert_with(|| {
                (!text.contains("::")).then(|| Delimiter::of([text.as_bytes()].into_iter()))
            });
            let cells = match delimiter {
                None => text.split("::").map(|it| it.trim().into()).collect(),
                Some(it) if it.is_blanks() && !are_ratings => {
                    text.trim().splitn(2, ' ').map(|it| it.trim().into()).collect()
                }
                Some(it) => it.split(&text),
            };
            visit(lines.number(), &cells)?;
        }
        Ok(())
    })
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
    /// The first lines with their numbers, until the roles are known.
    waiting: Vec<(usize, Vec<String>)>,
    /// The roles, and the number and the width of the first line.
    layout: Option<(Roles, usize, usize)>,
}

impl Collector {
    fn settle(&mut self) -> Result<(), Error> {
        let (lines, rows): (Vec<_>, Vec<_>) = std::mem::take(&mut self.waiting).into_iter().unzip();
        let Some((first, below)) = rows.split_first() else { return Ok(()) };
        let names = is_header(first, below).then_some(&**first);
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
        if cells.len() != *expected {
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
        let cause = match Cell::parse(text) {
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
pub fn ratings_from_path(path: &Path) -> Result<Ratings, Error> {
    let mut collector = Collector::default();
    collector.all.name = path.display().to_string();
    for_each_line(path, true, |line, cells| collector.push(line, cells))?;
    collector.settle()?;
    let all = collector.all;
    if all.pairs.is_empty() { Err(Cause::NoRows.of(&all.name)) } else { Ok(all) }
}

/// Each item's title, from lines that start with those two.
pub fn read_titles(path: &Path) -> Result<HashMap<String, String>, Error> {
    let mut titles = HashMap::new();
    for_each_line(path, false, |line, cells| {
        let [item, title, ..] = cells else {
            return Err(Cause::Malformed("a line of titles has an item and its title".to_owned())
                .at(&path.display().to_string(), Place::line(line)));
        };
        titles.insert(item.to_string(), title.to_string());
        Ok(())
    })?;
    Ok(titles)
}
