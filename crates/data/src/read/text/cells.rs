//! Splits a line into cells.

use std::borrow::Cow;

use crate::read::lines::Quoting;
use crate::write::unescape;

/// The byte between cells. A space stands for any run of blanks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::read) struct Delimiter(u8);

impl Delimiter {
    /// The one that most lines have. A comma loses a tie, since it may be part of a name or a number.
    pub fn of<'a>(lines: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let has = |line: &[u8], byte: u8| {
            let mut quoting = Quoting::default();
            line.trim_ascii_end().iter().any(|&it| !quoting.is_inside_after(it) && it == byte)
        };
        let first = lines.clone().next().unwrap_or_default();
        let votes = |&byte: &u8| {
            2 * lines.clone().filter(|line| has(line, byte)).count() + usize::from(has(first, byte))
        };
        let best = b",|;\t".iter().copied().max_by_key(votes);
        Self(best.filter(|byte| votes(byte) > lines.clone().count()).unwrap_or(b' '))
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

    /// The text of each cell, without the blanks and quotation marks around it.
    pub fn split(self, line: &str) -> Vec<Cow<'_, str>> {
        let (mut quoting, mut cells, mut start) = (Quoting::default(), Vec::new(), 0);
        let ends = line.bytes().enumerate().filter(|&(_, byte)| {
            !quoting.is_inside_after(byte)
                && (byte == self.0 || (self.is_blanks() && byte == b'\t'))
        });
        for end in ends.map(|(at, _)| at).chain([line.len()]) {
            let cell = line[start..end].trim_ascii();
            start = end + 1;
            if !cell.is_empty() || !self.is_blanks() {
                cells.push(self.clean(cell));
            }
        }
        cells
    }

    fn clean(self, cell: &str) -> Cow<'_, str> {
        let inside = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let text = unescape(inside.unwrap_or(cell));
        if inside.is_some() && text.contains('"') {
            return text.replace("\"\"", "\"").into();
        }
        // Spreadsheets that write decimal commas put semicolons between cells.
        let pointed = (self.0 == b';' && text.contains(',')).then(|| text.replacen(',', ".", 1));
        pointed.filter(|it| it.parse::<f64>().is_ok()).map_or(text.into(), Cow::Owned)
    }
}

/// The number of cells up to the last that is not empty.
pub(super) fn filled_width(cells: &[Cow<'_, str>]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}
