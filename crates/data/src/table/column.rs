//! One column of a table that is more than `f32` numbers.

use serde::{Deserialize, Serialize};

use super::cell::{Cell, spell};

/// The cells of a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Column {
    /// Numbers, with NaN for a missing one.
    Numbers(Vec<f64>),
    /// Cells as they were written, which may mean anything.
    Text(Text),
    /// Categories, whatever their labels look like.
    Labels {
        /// The categories.
        labels: Vec<String>,
        /// For each row its category, or [`Column::NO_LABEL`].
        codes: Vec<u32>,
    },
}

/// Strings, end to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    bytes: String,
    ends: Vec<usize>,
}

impl Text {
    /// Appends a cell.
    pub fn push(&mut self, cell: &str) {
        self.bytes.push_str(cell);
        self.ends.push(self.bytes.len());
    }

    pub(crate) fn get(&self, row: usize) -> &str {
        &self.bytes[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Text {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut text = Self::default();
        cells.into_iter().for_each(|cell| text.push(cell.as_ref()));
        text
    }
}

/// What a model puts in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number.
    Number(f64),
    /// The label of a category.
    Label(&'a str),
}

impl Value<'_> {
    /// The number that it is or spells.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Label(label) => Cell::literal(label).number(),
        }
    }

    /// How it is written.
    pub fn spelled(self) -> String {
        match self {
            Self::Number(number) => spell(number, &mut ryu::Buffer::new()).to_owned(),
            Self::Label(label) => label.to_owned(),
        }
    }
}

impl Column {
    /// The code of a missing category.
    pub const NO_LABEL: u32 = u32::MAX;

    /// A column of what a model gives: numbers if it can be, and otherwise categories.
    pub fn of_values<'a>(values: impl Iterator<Item = Option<Value<'a>>> + Clone) -> Self {
        if values.clone().all(|value| !matches!(value, Some(Value::Label(_)))) {
            return Self::Numbers(
                values.map(|it| it.and_then(Value::number).unwrap_or(f64::NAN)).collect(),
            );
        }
        Self::of_labels(values.map(|value| value.map(Value::spelled)))
    }

    /// A column of categories, in the order in which they first appear.
    pub fn of_labels(cells: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let (mut labels, mut known) = (Vec::new(), std::collections::HashMap::new());
        let mut code = |label: &str| {
            known.get(label).copied().unwrap_or_else(|| {
                known.insert(label.to_owned(), labels.len() as u32);
                labels.push(label.to_owned());
                labels.len() as u32 - 1
            })
        };
        let codes = cells
            .into_iter()
            .map(|cell| cell.map_or(Self::NO_LABEL, |it| code(it.as_ref())))
            .collect();
        Self::Labels { labels, codes }
    }

    /// The number of cells.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(text) => text.ends.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    /// What a cell means.
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => Cell::Missing,
            Self::Numbers(numbers) => Cell::Number(numbers[row]),
            Self::Text(text) => Cell::parse(text.get(row)),
            Self::Labels { .. } => self.text(row).map_or(Cell::Missing, Cell::literal),
        }
    }

    /// How a cell was written, if it was.
    pub fn text(&self, row: usize) -> Option<&str> {
        match self {
            Self::Numbers(_) => None,
            Self::Text(text) => Some(text.get(row)),
            Self::Labels { labels, codes } => labels.get(codes[row] as usize).map(String::as_str),
        }
    }

    /// How a cell was written, or would be.
    pub fn spelled(&self, row: usize) -> String {
        let number = || self.cell(row).number().map(|number| Value::Number(number).spelled());
        self.text(row).map(str::to_owned).or_else(number).unwrap_or_default()
    }

    /// A copy of the given rows, in the given order.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.iter().map(|&row| numbers[row]).collect()),
            Self::Text(text) => Self::Text(rows.iter().map(|&row| text.get(row)).collect()),
            Self::Labels { labels, codes } => Self::Labels {
                labels: labels.clone(),
                codes: rows.iter().map(|&row| codes[row]).collect(),
            },
        }
    }

    /// A copy in which the cells of some rows are replaced, or made missing.
    pub(crate) fn with_cells(&self, changes: &[(usize, Option<Value<'_>>)]) -> Self {
        let number = |value: Option<Value<'_>>| value.map_or(Some(f64::NAN), Value::number);
        if let Self::Numbers(numbers) = self
            && changes.iter().all(|&(_, value)| number(value).is_some())
        {
            let mut numbers = numbers.clone();
            changes
                .iter()
                .for_each(|&(row, value)| numbers[row] = number(value).unwrap_or(f64::NAN));
            return Self::Numbers(numbers);
        }
        let spelling = |row| {
            (self.text(row).is_some() || self.cell(row) != Cell::Missing).then(|| self.spelled(row))
        };
        let mut cells: Vec<_> = (0..self.rows()).map(spelling).collect();
        // Among words for true and false, 1 and 0 are written as those.
        let flags = [false, true]
            .map(|flag| (0..self.rows()).find(|&row| self.cell(row) == Cell::Flag(flag)));
        for &(row, value) in changes {
            let model =
                [0.0, 1.0].into_iter().zip(flags).find(|(it, _)| value == Some(Value::Number(*it)));
            cells[row] = model
                .and_then(|(_, at)| at)
                .map(|at| self.spelled(at))
                .or(value.map(Value::spelled));
        }
        match self {
            Self::Labels { .. } => Self::of_labels(cells),
            _ => Self::Text(cells.into_iter().map(Option::unwrap_or_default).collect()),
        }
    }
}
