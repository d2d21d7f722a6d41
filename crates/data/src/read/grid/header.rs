//! Decides from the first lines whether there is a header, and how many columns there are.

use std::collections::HashSet;

use super::{any_cell, filled_width};
use crate::Cell;

pub(super) type Line = Vec<Box<str>>;

/// What pandas calls a first column that had no name.
const UNNAMED: &str = "Unnamed: 0";
/// So many columns that count up are a header, whatever is below them.
const SURELY_NUMBERED: usize = 6;

/// Whether a line names the columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    No,
    /// It has words that do not come again below.
    Likely,
    /// It has words above numbers.
    Sure,
}

#[derive(Debug)]
pub(super) struct Header {
    /// Whether the first line is a header, and not data.
    pub is_present: bool,
    /// The cells at the start of each line that label the row, and are not data.
    pub skipped: usize,
    pub columns: usize,
    pub names: Option<Vec<String>>,
    pub notices: Vec<&'static str>,
}

impl Header {
    pub fn of(first: &Line, body: &[&Line], is_given: Option<bool>) -> Self {
        let width = body
            .iter()
            .chain([&first])
            .map(|line| filled_width(line))
            .max()
            .unwrap_or(0)
            .min(first.len());
        // pandas and R write an unnamed first column of row labels.
        let skipped = usize::from(width > 1 && ["", UNNAMED].contains(&&*first[0]));
        let named = &first[skipped..width];
        let has_names =
            is_given.unwrap_or_else(|| has_names(first, skipped..width, body) != Verdict::No);
        if !has_names && (is_given.is_some() || !is_numbering(named, skipped, body)) {
            return Self {
                is_present: false,
                skipped: 0,
                columns: width,
                names: None,
                notices: Vec::new(),
            };
        }
        let has_numbers = named.iter().any(|cell| matches!(any_cell(cell), Cell::Number(_)));
        let notices = [
            (
                has_numbers && is_given.is_none(),
                "the first line is read as a header, though it holds numbers; if it is data, pass --no-header",
            ),
            (skipped > 0, "the first column has no name, so it is left out as row labels"),
        ];
        Self {
            is_present: true,
            skipped,
            columns: named.len(),
            names: has_names.then(|| named.iter().map(|name| name.to_string()).collect()),
            notices: notices
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, text)| *text)
                .collect(),
        }
    }
}

/// [`has_names`] of a whole line.
pub(super) fn verdict_on(first: &Line, body: &[&Line]) -> Verdict {
    has_names(first, usize::from(first[0].is_empty())..filled_width(first), body)
}

/// Whether the first line is unlike those below it.
pub(super) fn has_names(first: &Line, columns: std::ops::Range<usize>, body: &[&Line]) -> Verdict {
    let verdict = |holds: bool, verdict| if holds { verdict } else { Verdict::No };
    // What stands above columns of numbers, and how often a word above others comes again below.
    let (mut words, mut numbers, mut repeats) = (0, Vec::new(), 0);
    for column in columns.clone() {
        let below = body.iter().filter_map(|line| line.get(column));
        let count =
            |is_it: fn(Cell<'_>) -> bool| below.clone().filter(|it| is_it(any_cell(it))).count();
        let is_wordy = count(|it| matches!(it, Cell::Word(_))) > count(|it| it.number().is_some());
        match any_cell(&first[column]) {
            Cell::Word(_) if is_wordy => {
                repeats += usize::from(below.clone().any(|it| *it == first[column]))
            }
            Cell::Word(word)
                if !body.is_empty() && Cell::Word(word).among_numbers() == Cell::Missing => {}
            Cell::Word(_) => words += 1,
            cell => numbers.extend(cell.number()),
        }
    }
    let names = first.get(columns).unwrap_or_default();
    // Years above values that are nothing like them.
    let counts_up = numbers.len() == names.len()
        && names.len() >= 3
        && numbers.windows(2).all(|it| it[1] == it[0] + 1.0);
    let mut below =
        body.iter().copied().flatten().filter_map(|it| any_cell(it).number()).peekable();
    if counts_up
        && (1800.0..2200.0).contains(&numbers[0])
        && below.peek().is_some()
        && below.all(|it| it.fract() != 0.0 || (it - numbers[0]).abs() > 200.0)
    {
        return Verdict::Sure;
    }
    let has_twins = names.iter().collect::<HashSet<_>>().len() < names.len();
    if body.is_empty() {
        return verdict(numbers.is_empty() && words > 0, Verdict::Likely);
    }
    if words == 0 && numbers.is_empty() {
        let has_gap = names.iter().any(|name| any_cell(name) == Cell::Missing);
        return verdict(
            2 * repeats < names.len() && !has_gap && !(has_twins && repeats > 0),
            Verdict::Likely,
        );
    }
    // A word among values that look like data is a slip, and must not cost a row in silence.
    let looks_like_data =
        has_twins || repeats > 0 || numbers.iter().any(|it| it.abs() <= 1.0 || it.fract() != 0.0);
    verdict(words > numbers.len() || (words > 0 && !looks_like_data), Verdict::Sure)
}

/// Whether the first line only counts the columns, as pandas does for a frame without names.
fn is_numbering(named: &[Box<str>], skipped: usize, body: &[&Line]) -> bool {
    let counts_from =
        |first: usize| named.iter().zip(first..).all(|(cell, it)| **cell == it.to_string());
    let below = body
        .iter()
        .flat_map(|line| line.iter().skip(skipped))
        .filter_map(|it| any_cell(it).number());
    let is_unlike =
        below.clone().all(|it| it.abs() <= 1.0) || below.clone().any(|it| it.fract() != 0.0);
    let has_no_zero = body.len() >= 10 && body.iter().all(|line| &*line[0] != "0");
    let is_series =
        skipped > 0 && body.iter().zip(0..).all(|(line, at)| *line[0] == at.to_string());
    (skipped + named.len() >= 3 || (is_series && counts_from(0)))
        && !body.is_empty()
        && (counts_from(0) || counts_from(1))
        && (is_unlike
            || skipped > 0
            || named.len() >= SURELY_NUMBERED
            || (counts_from(0) && has_no_zero))
}
