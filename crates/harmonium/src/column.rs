//! Single columns and cells of a table.

use harmonium_data as data;

/// The cells of one column, for [`Table::from_columns`](crate::Table::from_columns).
#[derive(Clone, Debug)]
pub struct Column(pub(crate) data::Column);

impl Column {
    /// Numbers, with NaN for a missing one.
    pub fn numbers(numbers: impl Into<Vec<f64>>) -> Self {
        Self(data::Column::Numbers(numbers.into()))
    }

    /// Cells as a file would hold them: numbers, words, or something like `NA` or nothing at all.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(data::Column::Text(cells.into_iter().collect()))
    }

    /// Categories, even if their labels look like numbers or like `NA`. `None` is a missing one.
    pub fn categories(cells: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        Self(data::Column::of_labels(cells))
    }
}

/// One cell of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// Nothing.
    Missing,
    /// A number.
    Number(f64),
    /// Other text, or the label of a category.
    Text(&'a str),
}

impl<'a> Cell<'a> {
    pub(crate) fn of(table: &'a data::Table, row: usize, column: usize) -> Self {
        let is_label = table.has_labels(column);
        match (table.cell(row, column), table.text(row, column)) {
            (data::Cell::Missing, _) => Self::Missing,
            (data::Cell::Number(number), _) if !is_label => Self::Number(number),
            (_, text) => Self::Text(text.unwrap_or_default()),
        }
    }
}
