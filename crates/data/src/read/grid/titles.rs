//! Finds the lines above a table that are no part of it.

use super::header::{Line, Verdict, has_names};
use super::{any_cell, filled_width, usual};
use crate::Cell;

const MOST_TITLES: usize = 30;

/// What the first lines are.
#[derive(Default)]
pub(super) struct Top {
    pub titles: usize,
    /// Whether the next is a header that leaves out a first column of row labels, as R writes it.
    pub is_header_short: bool,
}

fn is_word(cell: &str) -> bool {
    matches!(any_cell(cell), Cell::Word(_))
}

fn filled(line: &Line) -> usize {
    line.iter().filter(|cell| !cell.is_empty()).count()
}

impl Top {
    pub fn of(lines: &[&Line], is_split_at_blanks: bool) -> Self {
        let width = usual(lines[lines.len() / 2..].iter().map(|line| line.len()));
        let full = lines.iter().filter(|line| line.len() == width);
        let columns = full.map(|line| filled_width(line)).max().unwrap_or(0);
        let is_odd = |line: &&&Line| {
            let is_sparse = filled(line) <= 2 && 2 * filled(line) <= columns;
            (filled_width(line) > width || line.len() < columns || is_sparse)
                && line.iter().any(|cell| is_word(cell))
        };
        let most = MOST_TITLES.min(lines.len().saturating_sub(2));
        let odd = lines.iter().take(most).take_while(is_odd).count();
        let Some(last) = lines[..odd].last() else { return Self::default() };
        let (next, body) = (lines[odd], &lines[odd + 1..]);
        let named = usize::from(next[0].is_empty())..columns.min(next.len());
        let is_above_numbers = |line: &Line| {
            let cell = |at: usize| next.get(at).map(|cell| any_cell(cell));
            (0..line.len())
                .any(|at| is_word(&line[at]) && matches!(cell(at), Some(Cell::Number(_))))
        };
        let is_title = |line: &&&Line| match is_split_at_blanks {
            true => line.len() != width && is_above_numbers(line),
            false => {
                line.len() == 1 || (filled(line) == 1 && columns > 2 && is_above_numbers(line))
            }
        };
        let titles = match has_names(next, named, body) {
            Verdict::Sure => odd,
            _ if is_short_header(last, &lines[odd..]) => {
                return Self { titles: odd - 1, is_header_short: true };
            }
            Verdict::Likely if columns > 2 || last.len() == 1 => odd,
            _ => lines[..odd].iter().take_while(is_title).count(),
        };
        Self { titles, is_header_short: false }
    }
}

fn is_short_header(line: &Line, body: &[&Line]) -> bool {
    let labels = std::collections::HashSet::<&str>::from_iter(body.iter().map(|row| &*row[0]));
    line.len() > 1
        && line.iter().all(|cell| is_word(cell))
        && body.iter().all(|row| row.len() == line.len() + 1)
        && labels.len() == body.len()
        && labels.iter().all(|it| is_word(it) || it.parse::<u32>().is_ok())
}
