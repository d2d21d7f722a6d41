//! Decides from the first lines whether there is a header, and how many columns there are.

use std::borrow::Cow;
use std::collections::HashSet;

use super::cells::filled_width;
use crate::Cell;

type Line<'a> = Vec<Cow<'a, str>>;

/// So many columns that count up are a header, whatever is below them.
const SURELY_NUMBERED: usize = 6;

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
    pub fn of(first: &Line<'_>, body: &[Line<'_>]) -> Self {
        let width = body
            .iter()
            .chain([first])
            .map(|line| filled_width(line))
            .max()
            .unwrap_or(0)
            .min(first.len());
        // pandas and R write an unnamed first column of row labels.
        let skipped = usize::from(width > 1 && first[0].is_empty());
        let named = &first[skipped..width];
        let has_names = has_names(first, skipped..width, body);
        if !has_names && !is_numbering(named, skipped, body) {
            return Self {
                is_present: false,
                skipped: 0,
                columns: width,
                names: None,
                notices: Vec::new(),
            };
        }
        let has_numbers = named.iter().any(|cell| matches!(Cell::parse(cell), Cell::Number(_)));
        let notices = [
            (has_numbers, "the first line is read as a header, though it holds numbers"),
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

/// Whether the first line is unlike those below it.
fn has_names(first: &Line<'_>, columns: std::ops::Range<usize>, body: &[Line<'_>]) -> bool {
    // What stands above columns of numbers, and how often a word above others comes again below.
    let (mut words, mut numbers, mut repeats) = (0, Vec::new(), 0);
    for column in columns.clone() {
        let below = body.iter().filter_map(|line| line.get(column));
        let count =
            |is_it: fn(Cell<'_>) -> bool| below.clone().filter(|it| is_it(Cell::parse(it))).count();
        let is_wordy = count(|it| matches!(it, Cell::Word(_))) > count(|it| it.number().is_some());
        match Cell::parse(&first[column]) {
            Cell::Word(_) if is_wordy => {
                repeats += usize::from(below.clone().any(|it| *it == first[column]))
            }
            Cell::Word(_) => words += 1,
            cell => numbers.extend(cell.number()),
        }
    }
    let names = &first[columns];
    // Years above values that are nothing like them.
    let counts_up = numbers.len() == names.len()
        && names.len() >= 3
        && numbers.windows(2).all(|it| it[1] == it[0] + 1.0);
    let mut below = body.iter().flatten().filter_map(|it| Cell::parse(it).number()).peekable();
    if counts_up
        && (1800.0..2200.0).contains(&numbers[0])
        && below.peek().is_some()
        && below.all(|it| it.fract() != 0.0 || (it - numbers[0]).abs() > 200.0)
    {
        return true;
    }
    let has_twins = names.iter().collect::<HashSet<_>>().len() < names.len();
    if body.is_empty() {
        return numbers.is_empty() && words > 0;
    }
    if words == 0 && numbers.is_empty() {
        let has_gap = names.iter().any(|name| Cell::parse(name) == Cell::Missing);
        return 2 * repeats < names.len() && !has_gap && !(has_twins && repeats > 0);
    }
    // A word among values that look like data is a slip, and must not cost a row in silence.
    let looks_like_data =
        has_twins || repeats > 0 || numbers.iter().any(|it| it.abs() <= 1.0 || it.fract() != 0.0);
    words > numbers.len() || (words > 0 && !looks_like_data)
}

/// Whether the first line only counts the columns, as pandas does for a frame without names.
fn is_numbering(named: &[Cow<'_, str>], skipped: usize, body: &[Line<'_>]) -> bool {
    let counts_from =
        |first: usize| named.iter().zip(first..).all(|(cell, it)| *cell == it.to_string());
    let below = body
        .iter()
        .flat_map(|line| line.iter().skip(skipped))
        .filter_map(|it| Cell::parse(it).number());
    let is_unlike =
        below.clone().all(|it| it.abs() <= 1.0) || below.clone().any(|it| it.fract() != 0.0);
    skipped + named.len() >= 3
        && !body.is_empty()
        && (counts_from(0) || counts_from(1))
        && (is_unlike || skipped > 0 || named.len() >= SURELY_NUMBERED)
}
