//! Rows as the user has them, with what is needed to point back into their source.

mod builder;
mod cell;
mod column;
mod edit;
mod parcel;
mod reindex;

use std::sync::Arc;

pub use builder::TableBuilder;
pub use cell::{Cell, are_distinct, widen};
pub(crate) use cell::{Key, spell};
pub use column::{Column, Text, Value};
pub(crate) use edit::Change;
use harmonium_kernels::{Batch, Matrix, Row};
pub use parcel::Parcel;

use crate::error::quoted;
use crate::{Cause, Error, Place};

/// With more columns than this, the rows are signals, such as images, and not records.
pub(crate) const WIDE: usize = 256;

/// Cells, in at least one row and one column.
#[derive(Clone, Debug)]
pub struct Table {
    /// The file's path, or what else the data is called.
    pub name: String,
    /// The cells.
    pub body: Body,
    /// The columns' names, if they have any.
    pub names: Option<Vec<String>>,
    /// What the rows are called, as in FASTA or in a first column without a name.
    pub row_labels: Option<Arc<Column>>,
    /// Height and width, if each row is an image.
    pub image: Option<[usize; 2]>,
    /// Whether the source's type was the unsigned byte.
    pub is_bytes: bool,
    /// Whether each row is a sequence, with a letter in each column.
    pub is_sequences: bool,
    /// Whether the source was a sparse matrix, or counts of words.
    pub is_sparse: bool,
    /// Whether the columns are all the words that some text had.
    pub is_prose: bool,
    /// The id of the first column, if the source had only ids and no width.
    pub first_id: Option<usize>,
    /// How much each row counts; not negative.
    pub weights: Option<Arc<[f64]>>,
    /// The column that those were taken from, which is not to be modelled.
    pub weight_column: Option<usize>,
    /// What a user should know about how the source was read.
    pub notices: Vec<String>,
    /// For each row, its line or its row in the source; empty if that is its own number.
    pub(crate) origins: Vec<usize>,
    pub(crate) is_text: bool,
    /// Whether the names were only judged to be names.
    pub(crate) is_header_a_guess: bool,
    /// The columns at the end that were left out because they were empty.
    pub(crate) padding: usize,
}

/// The cells of a table.
#[derive(Clone, Debug)]
pub enum Body {
    /// Numbers, with NaN for a missing one.
    Packed(Arc<Batch>),
    /// Columns of equal length.
    Columns(Vec<Arc<Column>>),
}

impl From<Batch> for Body {
    fn from(values: Batch) -> Self {
        Self::Packed(Arc::new(values))
    }
}

impl FromIterator<Column> for Body {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self::Columns(columns.into_iter().map(Arc::new).collect())
    }
}

impl Table {
    /// Wraps cells that need no checks.
    pub fn new(name: &str, body: impl Into<Body>) -> Self {
        Self {
            name: name.to_owned(),
            body: body.into(),
            names: None,
            row_labels: None,
            image: None,
            is_bytes: false,
            is_sequences: false,
            is_sparse: false,
            is_prose: false,
            first_id: None,
            weights: None,
            weight_column: None,
            notices: Vec::new(),
            origins: Vec::new(),
            is_text: false,
            is_header_a_guess: false,
            padding: 0,
        }
    }

    /// A table of these columns, unless they differ in length or hold an infinite number.
    pub fn of_columns(name: &str, columns: Vec<Column>) -> Result<Self, Error> {
        let rows = columns.first().ok_or(Cause::NoColumns.of(name))?.rows();
        let at = |row: Option<usize>, column| {
            Place { row: row.map(|it| ("row", it + 1)), column: None }.in_column(column, None)
        };
        for (index, column) in columns.iter().enumerate() {
            if column.rows() != rows {
                return Err(Cause::OtherLength { found: column.rows(), expected: rows }
                    .at(name, at(None, index)));
            }
            if let Column::Numbers(numbers) = column
                && let Some(row) = numbers.iter().position(|&number| (number as f32).is_infinite())
            {
                return Err(Cause::Infinite.at(name, at(Some(row), index)));
            }
        }
        if rows == 0 {
            return Err(Cause::NoRows.of(name));
        }
        Ok(Self::new(name, Body::from_iter(columns)))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.body {
            Body::Packed(values) => values.rows(),
            Body::Columns(columns) => columns[0].rows(),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match &self.body {
            Body::Packed(values) => values.columns(),
            Body::Columns(columns) => columns.len(),
        }
    }

    /// What a cell means.
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let value = match &self.body {
            Body::Columns(columns) => return columns[column].cell(row),
            Body::Packed(values) => match values.row(row) {
                Row::Bits(words) => f32::from(words[column / 64] >> (column % 64) & 1 == 1),
                Row::Sparse(columns, values) => {
                    columns.binary_search(&(column as u32)).map_or(0.0, |at| values[at])
                }
                Row::Dense(values) => values[column],
            },
        };
        if value.is_nan() { Cell::Missing } else { Cell::Number(value.into()) }
    }

    /// How a cell was written, if it was.
    pub fn text(&self, row: usize, column: usize) -> Option<&str> {
        match &self.body {
            Body::Packed(_) => None,
            Body::Columns(columns) => columns[column].text(row),
        }
    }

    /// Whether a column was declared to hold categories.
    pub fn has_labels(&self, column: usize) -> bool {
        matches!(&self.body, Body::Columns(columns) if matches!(*columns[column], Column::Labels { .. }))
    }

    /// One column.
    pub fn column(&self, column: usize) -> Arc<Column> {
        if let Body::Columns(columns) = &self.body {
            return Arc::clone(&columns[column]);
        }
        // Finding the digits that a number was rounded from is too slow for a whole wide table.
        let restore =
            |number: f64| if self.columns() > WIDE { number } else { widen(number as f32) };
        let number = |row| self.cell(row, column).number().map_or(f64::NAN, restore);
        Arc::new(Column::Numbers((0..self.rows()).map(number).collect()))
    }

    /// All cells as `f32`, with NaN for those that are no numbers.
    pub fn numbers(&self) -> Arc<Batch> {
        match &self.body {
            Body::Packed(values) => Arc::clone(values),
            Body::Columns(_) => Arc::new(Batch::Dense(Matrix::from_fn(
                self.rows(),
                self.columns(),
                |row, column| {
                    self.cell(row, column).number().map_or(f32::NAN, |number| number as f32)
                },
            ))),
        }
    }

    /// The row and the column of the first cell that passes the test.
    pub fn find(&self, is_wanted: impl Fn(usize, Cell<'_>) -> bool) -> Option<(usize, usize)> {
        let mut places =
            (0..self.rows()).flat_map(|row| (0..self.columns()).map(move |column| (row, column)));
        places.find(|&(row, column)| is_wanted(column, self.cell(row, column)))
    }

    /// Refuses a table that holds words.
    pub fn require_numbers(&self, advice: &str) -> Result<(), Error> {
        let is_word = |_, cell: Cell<'_>| matches!(cell.among_numbers(), Cell::Word(_));
        let word = matches!(self.body, Body::Columns(_)).then(|| self.find(is_word)).flatten();
        word.map_or(Ok(()), |(row, column)| Err(self.not_a_number(row, column, advice.to_owned())))
    }

    /// How much a row counts.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn origin(&self, row: usize) -> usize {
        self.origins.get(row).copied().unwrap_or(row + 1)
    }

    /// Where a cell is, for messages.
    pub fn place(&self, row: usize, column: usize) -> Place {
        let number = self.origin(row);
        let place =
            Place { row: Some((if self.is_text { "line" } else { "row" }, number)), column: None };
        place.in_column(column, self.names.as_deref())
    }

    pub(crate) fn not_a_number(&self, row: usize, column: usize, advice: String) -> Error {
        let text = self.text(row, column).unwrap_or_default().trim();
        let cause = match text.parse::<f32>() {
            Ok(number) if number.is_infinite() => Cause::Infinite,
            _ => Cause::Misfit { value: quoted(text), expected: "a number".to_owned(), advice },
        };
        cause.at(&self.name, self.place(row, column))
    }
}

/// A column's name, or else `x0`, `x1` and so on.
pub fn column_name(names: Option<&[String]>, column: usize) -> String {
    names.map_or_else(|| format!("x{column}"), |names| names[column].clone())
}

/// The column that a user means: by its name in any letter case, or else by its number from 1.
pub fn find_column(names: Option<&[String]>, columns: usize, wanted: &str) -> Result<usize, Cause> {
    let all = || (0..columns).map(|column| column_name(names, column));
    let by_number =
        || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < columns);
    (all().position(|name| name == wanted))
        .or_else(|| all().position(|name| folded(&name) == folded(wanted)))
        .or_else(by_number)
        .ok_or_else(|| Cause::NoSuchColumn {
            wanted: quoted(wanted),
            columns: crate::error::listed(all()),
        })
}

/// A name without what people vary freely.
pub(crate) fn folded(name: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(name.trim().trim_start_matches("# "))
        .collect::<String>()
        .to_lowercase()
}
