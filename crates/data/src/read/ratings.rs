//! Lines of a user, an item, and perhaps a rating and a time; and lines of an item and its title.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::lines::{Lines, is_comment, is_padding};
use super::text::Delimiter;
use crate::ratings::MOST_IDS;
use crate::{Cause, Cell, Error, Place, Ratings, quoted};

/// A number above this in the third column is a time, and no rating.
const LEAST_TIME: f64 = 1e8;
/// How the headers of the user, the item, the rating and the time begin.
const NAMES: [&[&str]; 4] = [
    &["user", "uid", "customer", "member", "reviewer", "person", "visitor"],
    &[
        "item", "iid", "movie", "film", "product", "book", "song", "track", "artist", "title",
        "isbn", "asin",
    ],
    &["rating", "score", "star", "overall", "grade", "value"],
    &["time", "date", "unix"],
];

/// Calls `visit(line, cells)` for each line of cells, which `::` may part.
fn for_each_line(
    path: &Path,
    mut visit: impl FnMut(usize, &[Cow<'_, str>]) -> Result<(), Error>,
) -> Result<(), Error> {
    let name = path.display().to_string();
    super::with_content(path, |reader| {
        let reader: &mut dyn BufRead =
            &mut BufReader::with_capacity(1 << 16, super::decoded(reader));
        let (mut lines, mut delimiter) = (Lines::new(reader, &name), None);
        // Lines with `::` have no quoting.
        while if delimiter == Some(None) { lines.advance_raw()? } else { lines.advance()? } {
            if is_comment(lines.text()) || is_padding(lines.text()) {
                continue;
            } else if lines.text().contains(&0) {
                return Err(Cause::Malformed(
                    "ratings are lines of text, and this is not text".to_owned(),
                )
                .of(&name));
            }
            let text = String::from_utf8_lossy(lines.text());
            let delimiter = delimiter.get_or_insert_with(|| {
                (!text.contains("::")).then(|| Delimiter::of([text.as_bytes()].into_iter()))
            });
            let cells = delimiter.map_or_else(
                || text.split("::").map(|it| it.trim().into()).collect(),
                |it| it.split(&text),
            );
            visit(lines.number(), &cells)?;
        }
        Ok(())
    })
}

/// The columns of the user, the item, the rating and the time.
#[derive(Clone, Copy)]
struct Columns([Option<usize>; 4]);

impl Columns {
    /// The columns that a first line names or has, and whether it is a header.
    fn of(cells: &[Cow<'_, str>]) -> (Self, bool) {
        let is_named = |cell: &str, starts: &[&str]| {
            let name = cell.to_lowercase();
            !name.contains(|it: char| it.is_ascii_digit())
                && starts.iter().any(|it| name.starts_with(it) || name.ends_with(it))
        };
        let mut taken = Vec::new();
        // `movie_rating` is a rating, so the later kinds choose first.
        let mut named = [3, 2, 1, 0].map(|kind| {
            let found = (0..cells.len())
                .find(|at| !taken.contains(at) && is_named(&cells[*at], NAMES[kind]));
            taken.extend(found);
            found
        });
        named.reverse();
        if named[0].is_some() && named[1].is_some() {
            return (Self(named), true);
        }
        let third = cells.get(2).map(|cell| Cell::parse(cell));
        let is_date =
            |word: &str| word.starts_with(|it: char| it.is_ascii_digit()) && word.len() >= 8;
        let is_time = named[3] == Some(2)
            || matches!(third, Some(Cell::Number(LEAST_TIME..)))
            || matches!(third, Some(Cell::Word(word)) if is_date(word));
        let is_header =
            matches!(third, Some(Cell::Word(word)) if word.starts_with(char::is_alphabetic));
        let [third, fourth] = [2, 3].map(|at| (at < cells.len()).then_some(at));
        (
            Self(if is_time {
                [Some(0), Some(1), None, third]
            } else {
                [Some(0), Some(1), third, fourth]
            }),
            is_header,
        )
    }
}

/// Which of these names are those of the user, the item, the rating and the time.
pub fn rating_columns(names: &[String]) -> [Option<usize>; 4] {
    Columns::of(&Vec::from_iter(names.iter().map(Cow::from))).0.0
}

/// A number, or the digits of a date that starts with its year; anything else counts as no time.
fn time(cell: &str) -> f64 {
    let digits = || {
        cell.chars()
            .filter(char::is_ascii_digit)
            .chain(std::iter::repeat('0'))
            .take(14)
            .collect::<String>()
    };
    let is_iso = cell.as_bytes().get(4) == Some(&b'-');
    cell.parse().ok().or_else(|| digits().parse().ok().filter(|_| is_iso)).unwrap_or(0.0)
}

/// Reads ratings, or pairs without them.
pub fn ratings_from_path(path: &Path) -> Result<Ratings, Error> {
    let name = path.display().to_string();
    let (mut all, mut layout) = (Ratings { name: name.clone(), ..Ratings::default() }, None);
    for_each_line(path, |line, cells| {
        let is_first = layout.is_none();
        let ((Columns(columns), is_header), first, expected) =
            *layout.get_or_insert_with(|| (Columns::of(cells), line, cells.len()));
        let fault = |cause: Cause, column: Option<usize>| {
            cause.at(
                &name,
                column.map_or(Place::line(line), |at| Place::line(line).in_column(at, None)),
            )
        };
        if cells.len() < 2 {
            return Err(fault(
                Cause::Malformed(
                    "a line of ratings has a user, an item, and perhaps a rating".to_owned(),
                ),
                None,
            ));
        } else if cells.len() != expected {
            return Err(fault(
                Cause::Ragged { found: cells.len(), expected, first, is_last: false },
                None,
            ));
        } else if is_first && is_header {
            return Ok(());
        }
        let [user, item, rating, when] = columns.map(|column| column.map(|at| &*cells[at]));
        if let Some(at) = [user, item].iter().position(|id| id.is_none_or(str::is_empty)) {
            return Err(fault(Cause::Malformed("the id is missing".to_owned()), columns[at]));
        }
        all.push(user.unwrap_or_default(), item.unwrap_or_default());
        if all.users.names().len().max(all.items.names().len()) > MOST_IDS
            || all.pairs.len() > u32::MAX as usize
        {
            return Err(fault(
                Cause::Malformed(format!(
                    "there are over {MOST_IDS} users or items, or too many ratings"
                )),
                None,
            ));
        }
        all.times.extend(when.map(time));
        match rating.map(|cell| (cell, Cell::parse(cell))) {
            Some((value, Cell::Word(_))) => {
                let advice = "mend the cell, or leave it empty".to_owned();
                return Err(fault(
                    Cause::Misfit { value: quoted(value), expected: "a rating".to_owned(), advice },
                    columns[2],
                ));
            }
            Some((_, Cell::Number(value))) if (value as f32).is_infinite() => {
                return Err(fault(Cause::Infinite, columns[2]));
            }
            rating => all
                .values
                .extend(rating.map(|(_, cell)| cell.number().map_or(f32::NAN, |it| it as f32))),
        }
        Ok(())
    })?;
    if all.pairs.is_empty() { Err(Cause::NoRows.of(&name)) } else { Ok(all) }
}

/// Each item's title, from lines that start with those two.
pub fn read_titles(path: &Path) -> Result<HashMap<String, String>, Error> {
    let mut titles = HashMap::new();
    for_each_line(path, |line, cells| {
        let [item, title, ..] = cells else {
            return Err(Cause::Malformed("a line of titles has an item and its title".to_owned())
                .at(&path.display().to_string(), Place::line(line)));
        };
        titles.insert(item.to_string(), title.to_string());
        Ok(())
    })?;
    Ok(titles)
}
