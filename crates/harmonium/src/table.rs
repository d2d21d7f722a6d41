//! Rows of cells: what every job takes, and what most give back.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use harmonium_data::{read, write};
use harmonium_kernels::Batch;

use crate::{Cell, Column, Error, ErrorKind, ReadOptions, Result, TableBuilder};

/// Numbers, words and gaps in at least one row and one column, stored as compactly as they allow:
/// binary data takes one bit a value. A clone shares the cells.
#[derive(Clone, Debug)]
pub struct Table(pub(crate) harmonium_data::Table);

impl Table {
    /// Reads a file of any [supported format](ReadOptions::table), which is told by its content.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().table(path)
    }

    /// The counts of each text's words, which are split by Unicode's rules and made lower case.
    pub fn from_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self(read::from_texts(texts, "the data")?))
    }

    /// Names the columns of counts by these words or, of texts, counts only them.
    pub fn with_vocabulary(
        &self,
        words: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        Ok(Self(self.0.with_vocabulary(words.into_iter().map(Into::into).collect())?))
    }

    /// As [`Self::read`], from a stream that messages will call `name`.
    pub fn from_reader(reader: impl Read, name: &str) -> Result<Self> {
        ReadOptions::new().table_from(reader, name)
    }

    /// Copies `values`, which hold one row of `columns` after another. NaN is a missing value.
    pub fn from_values(columns: usize, values: &[f32]) -> Result<Self> {
        let mut builder = TableBuilder::new(columns)?;
        values.chunks(columns).try_for_each(|row| builder.push_row(row))?;
        builder.finish()
    }

    /// A table of columns of equal length.
    pub fn from_columns(columns: impl IntoIterator<Item = Column>) -> Result<Self> {
        let columns = columns.into_iter().map(|column| column.0).collect();
        Ok(Self(harmonium_data::Table::of_columns("the data", columns)?))
    }

    /// Aligned sequences, with a row for each and a column for each site.
    pub fn from_sequences(sequences: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self(read::from_sequences(sequences, "the data")?))
    }

    pub(crate) fn computed(values: Batch, names: impl IntoIterator<Item = String>) -> Self {
        let mut table = harmonium_data::Table::new("the result", values);
        table.names = Some(names.into_iter().collect());
        Self(table)
    }

    /// Names the columns. Where both a model and a table have names, columns are matched by them.
    pub fn with_column_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.0.names = Some(checked_names(names, self.columns())?);
        Ok(self)
    }

    /// Declares each row to be an image, line after line.
    pub fn with_image_shape(mut self, height: usize, width: usize) -> Result<Self> {
        self.0.set_image([height, width])?;
        Ok(self)
    }

    /// Says how much each row counts, in training and in an evaluation's means.
    ///
    /// In a table of up to 100 rows, training takes whole numbers as counts of rows.
    pub fn with_weights(self, weights: &[f64]) -> Result<Self> {
        let column = harmonium_data::Column::Numbers(weights.to_vec());
        self.with_weight_table(&Self(harmonium_data::Table::of_columns(
            "the weights",
            vec![column],
        )?))
    }

    /// The same, from a table of one column.
    pub fn with_weight_table(mut self, weights: &Self) -> Result<Self> {
        self.0.set_weights(&weights.0)?;
        Ok(self)
    }

    /// The same, from one of the table's own columns, which is then not modelled.
    pub fn with_weight_column(mut self, column: &str) -> Result<Self> {
        self.0.set_weight_column(column)?;
        Ok(self)
    }

    /// The table without the cells at which `mask` is not 0. One row of a mask serves for all.
    pub fn masked(&self, mask: &Self) -> Result<Self> {
        Ok(Self(self.0.masked(&mask.0)?))
    }

    /// The table with one more column at its end.
    pub fn with_column(&self, name: &str, column: Column) -> Result<Self> {
        if column.0.rows() != self.rows() {
            let message = format!(
                "the new column has {} cells, and the table {} rows",
                column.0.rows(),
                self.rows()
            );
            return Err(Error::new(ErrorKind::Data, message));
        }
        Table::from_columns([column.clone()])?;
        Ok(Self(self.0.with_columns(vec![(name.to_owned(), column.0)])))
    }

    /// One cell, if there is such a row and column.
    pub fn cell(&self, row: usize, column: usize) -> Option<Cell<'_>> {
        (row < self.rows() && column < self.columns()).then(|| Cell::of(&self.0, row, column))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.0.columns()
    }

    /// The columns' names, if they have any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.0.names.as_deref()
    }

    /// Height and width, if the rows are known to be images.
    pub fn image_shape(&self) -> Option<(usize, usize)> {
        self.0.image.map(Into::into)
    }

    /// A copy of all values, row after row, with NaN for a cell that is no number.
    pub fn to_vec(&self) -> Vec<f32> {
        self.0.numbers().to_matrix().into_values()
    }

    /// As [`Self::to_vec`], without a copy where that can be avoided.
    pub fn into_vec(self) -> Vec<f32> {
        let numbers = self.0.numbers();
        drop(self);
        match Arc::unwrap_or_clone(numbers) {
            Batch::Dense(matrix) => matrix.into_values(),
            other => other.to_matrix().into_values(),
        }
    }

    /// Writes `.csv`, `.npy`, `.fasta`, `.svm`, `.txt` (words) or, for images, a `.png` grid, as the path's ending says. The file
    /// appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write::to_path(&self.0, path.as_ref())?)
    }

    /// Finds out, before a long job, whether a table could be saved at `path`.
    pub fn check_save_path(path: impl AsRef<Path>) -> Result<()> {
        Ok(write::check_path(path.as_ref())?)
    }

    /// Writes CSV with a header.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        write::to_csv(&self.0, &mut out)?;
        out.flush()
    }
}

pub(crate) fn checked_names(
    names: impl IntoIterator<Item = impl Into<String>>,
    columns: usize,
) -> Result<Vec<String>> {
    let names: Vec<_> = names.into_iter().map(Into::into).collect();
    if names.len() != columns {
        let message = format!("there are {} names for {columns} columns", names.len());
        return Err(Error::new(ErrorKind::Data, message));
    }
    Ok(names)
}
