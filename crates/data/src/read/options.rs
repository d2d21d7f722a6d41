//! What a user can say about a file, where its content does not.

use encoding_rs::Encoding;

use super::grid::any_cell;
use crate::Cell;

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// How to read a file. What is `None` is told from the content.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The byte between cells. A space stands for any run of blanks.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The encoding of text without a byte order mark.
    pub encoding: Option<&'static Encoding>,
    /// Whether the first line names the columns.
    pub header: Option<bool>,
    /// The lines above the table.
    pub skip_lines: Option<usize>,
    /// Further spellings of a missing cell.
    pub missing: Vec<String>,
    /// The sheet of a workbook, by its name or its number from 1.
    pub sheet: Option<String>,
    /// The array of an archive.
    pub array: Option<String>,
}

impl Options {
    /// Whether the user has said that this cell is missing. Numbers match by their value.
    pub(super) fn is_missing(&self, cell: &str) -> bool {
        let is_same = |it: &String| matches!(any_cell(it), number @ Cell::Number(_) if number == any_cell(cell));
        self.missing.iter().any(|it| it == cell || is_same(it))
    }
}

/// The encoding of this name, as browsers or Python spell it.
pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let name = name.to_lowercase().replace("cp936", "gbk").replace("-sig", "");
    [name.replace('_', "-"), name.replace(['-', '_'], ""), name.replace("16-", "16"), name]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}
