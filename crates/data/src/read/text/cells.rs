//! Splits a line into cells.

use std::borrow::Cow;

use crate::limits::MOST_COLUMNS;
use crate::read::Decimal;
use crate::read::grid::{any_cell, usual};
use crate::read::lines::Quoting;
use crate::write::unescape;
use crate::{Cause, Cell};

const BLANKS: Delimiter = Delimiter(b' ');
const COMMA: Delimiter = Delimiter(b',');

/// The byte between cells. A space stands for any run of blanks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::read) struct Delimiter(u8);

impl Delimiter {
    pub fn new(byte: u8) -> Self {
        Self(byte)
    }

    /// The one that most lines have, equally often. A comma loses a tie, since it may be part of a
    /// name or a number.
    pub fn of(lines: &[&str], decimal: Option<Decimal>) -> Self {
        let votes = |delimiter: Self| {
            let widths = Vec::from_iter(lines.iter().map(|line| delimiter.count(line)));
            let first = usize::from(widths.first().is_some_and(|&it| it > 1));
            let (having, width) =
                (widths.iter().filter(|&&it| it > 1), usual(widths.iter().copied()));
            // In a short file, titles may outnumber the rows.
            let ends_evenly =
                matches!(widths[..], [.., a, b] if a == b && b > 1) && widths.len() < 30;
            (2 * having.clone().count() + first > lines.len() || ends_evenly)
                .then(|| having.map(|&it| 2 + usize::from(it == width)).sum::<usize>() + first)
        };
        let scores = b",|;\t".iter().filter_map(|&byte| Some((Self(byte), votes(Self(byte))?)));
        let lower_half = &lines[lines.len() / 2..];
        let is_even =
            |lines: &[&str]| lines.iter().all(|it| BLANKS.count(it) == BLANKS.count(lines[0]));
        let scores = Vec::from_iter(scores);
        // Cells that are numbers speak for their delimiter, but counting them is slow.
        let numbers = |it: Self| {
            let lines = lower_half.iter().take(if scores.len() > 1 { 10 } else { 0 });
            lines.flat_map(|line| it.parts(line)).filter(|cell| is_number(cell)).count()
        };
        match scores.iter().copied().max_by_key(|&(it, votes)| (votes, numbers(it))) {
            Some((COMMA, _)) if is_even(lines) && are_commas_in_numbers(lines, decimal) => BLANKS,
            Some((delimiter, _)) if is_even(lines) && delimiter.is_within_words(lines) => BLANKS,
            Some((delimiter, _)) => delimiter,
            // One column of labels, such as "Ankle boot".
            None if !is_even(lower_half) && !lower_half.iter().any(|line| has_number(line)) => {
                COMMA
            }
            None => BLANKS,
        }
    }

    /// Whether it is only part of some words, below a header of several cells between blanks.
    fn is_within_words(self, lines: &[&str]) -> bool {
        let mut words = lines.iter().flat_map(|line| BLANKS.parts(line));
        self.0 != b'\t'
            && self.count(lines[0]) == 1
            && BLANKS.count(lines[0]) > 1
            && words.all(|word| word.as_bytes().last() != Some(&self.0))
    }

    pub fn byte(self) -> u8 {
        self.0
    }

    pub fn is_quoted(self) -> bool {
        b",;".contains(&self.0)
    }

    pub fn is_blanks(self) -> bool {
        self.0 == b' '
    }

    /// Reads a line of single digits, which is most binary data, without splitting it.
    pub fn parse_digits(self, line: &[u8], values: &mut [f32]) -> bool {
        let line = line.strip_suffix(&[self.0]).unwrap_or(line);
        let (pairs, &[last]) = line.as_chunks::<2>() else { return false };
        if pairs.len() + 1 != values.len() {
            return false;
        }
        let mut fits = last.is_ascii_digit();
        for (value, &[digit, delimiter]) in values.iter_mut().zip(pairs) {
            fits &= digit.is_ascii_digit() & (delimiter == self.0);
            *value = f32::from(digit & 0x0f);
        }
        values[pairs.len()] = f32::from(last & 0x0f);
        fits
    }

    /// Each cell as it stands in the line, without the blanks around it.
    fn parts(self, line: &str) -> impl Iterator<Item = &str> {
        let (mut quoting, mut start) = (Quoting::new(Some(self.0)), 0);
        let ends = line
            .bytes()
            .enumerate()
            .filter(move |&(_, byte)| !quoting.is_inside_after(byte) && quoting.is_delimiter(byte));
        let ends = ends.map(|(at, _)| at).chain([line.len()]);
        ends.map(move |end| line[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
            .filter(move |cell| !cell.is_empty() || !self.is_blanks())
    }

    pub fn count(self, line: &str) -> usize {
        self.parts(line).count()
    }

    /// The text of each cell, without the blanks and quotation marks around it.
    pub fn split(self, line: &str) -> Result<Vec<Cow<'_, str>>, Cause> {
        if line.len() > MOST_COLUMNS && self.count(line) > MOST_COLUMNS + 1 {
            return Err(Cause::TooManyColumns(MOST_COLUMNS));
        }
        if self.is_blanks() || line.contains('"') {
            return Ok(self.parts(line).map(unquoted).collect());
        }
        // Without quotation marks, no byte needs to be looked at by itself.
        let mut cells = Vec::with_capacity(32);
        let mut start = 0;
        for end in memchr::memchr_iter(self.0, line.as_bytes()).chain([line.len()]) {
            cells.push(unquoted(line[start..end].trim_ascii()));
            start = end + 1;
        }
        Ok(cells)
    }
}

fn unquoted(cell: &str) -> Cow<'_, str> {
    let inside = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unescape(inside.unwrap_or(cell));
    if inside.is_some() && text.contains('"') {
        text.replace("\"\"", "\"").into()
    } else {
        text.into()
    }
}

fn is_number(cell: &str) -> bool {
    matches!(any_cell(cell), Cell::Number(_))
}

fn has_number(line: &str) -> bool {
    BLANKS.parts(line).any(is_number)
}

/// Whether lines with commas are rather cells between blanks, or one column, of numbers like `1,5`.
fn are_commas_in_numbers(lines: &[&str], decimal: Option<Decimal>) -> bool {
    let is_sound = |cell: &str| !cell.contains(',') || (is_number(cell) && !cell.ends_with(','));
    let first = lines[0];
    // Without a header above them, "1,5" alone on a line is two numbers.
    let is_plausible = BLANKS.count(first) > 1
        || decimal == Some(Decimal::Comma)
        || (!first.contains(',')
            && !is_number(first)
            && lines.iter().any(|it| !is_pair_of_bits(it) && *it != first));
    is_plausible && lines.iter().all(|line| BLANKS.parts(line).all(is_sound))
}

fn is_pair_of_bits(line: &str) -> bool {
    matches!(line.as_bytes(), [b'0' | b'1', b',', b'0' | b'1'])
}
