//! Builds a table row by row, for data that is sparse or too large to copy whole.

use harmonium_kernels::Row;

use crate::{Error, ErrorKind, Result, Table};

/// Collects rows of one width into a [`Table`]. Binary rows are packed as they arrive.
#[derive(Debug)]
pub struct TableBuilder {
    rows: harmonium_data::TableBuilder,
    columns: usize,
    is_bytes: bool,
    is_sparse: bool,
    widened: Vec<f32>,
}

impl TableBuilder {
    /// A builder for rows of this width.
    pub fn new(columns: usize) -> Result<Self> {
        let rows = harmonium_data::TableBuilder::new("the data", columns)?;
        Ok(Self { rows, columns, is_bytes: true, is_sparse: false, widened: Vec::new() })
    }

    /// Appends a row, with NaN for a missing value.
    pub fn push_row(&mut self, values: &[f32]) -> Result<()> {
        self.require_width(values.len())?;
        self.is_bytes = false;
        Ok(self.rows.push(Row::Dense(values))?)
    }

    /// The same in double precision, which a table of up to 256 columns keeps.
    pub fn push_double_row(&mut self, values: &[f64]) -> Result<()> {
        self.require_width(values.len())?;
        self.is_bytes = false;
        Ok(self.rows.push_doubles(values)?)
    }

    /// Appends a row of bytes. A table of bytes alone can be recognised as grey levels.
    pub fn push_byte_row(&mut self, values: &[u8]) -> Result<()> {
        self.require_width(values.len())?;
        self.widened.clear();
        self.widened.extend(values.iter().copied().map(f32::from));
        Ok(self.rows.push(Row::Dense(&self.widened))?)
    }

    /// Appends a row that has `values` in `columns`, which ascend, and 0 elsewhere.
    pub fn push_sparse_row(&mut self, columns: &[u32], values: &[f32]) -> Result<()> {
        if columns.len() != values.len()
            || !columns.is_sorted_by(|left, right| left < right)
            || columns.last().is_some_and(|&last| last as usize >= self.columns)
        {
            let width = self.columns;
            let rule =
                format!("a sparse row needs one value for each column, ascending below {width}");
            return Err(Error::new(ErrorKind::Data, rule));
        }
        (self.is_bytes, self.is_sparse) = (false, true);
        Ok(self.rows.push(Row::Sparse(columns, values))?)
    }

    /// The table, unless there are no rows.
    pub fn finish(self) -> Result<Table> {
        let mut table = self.rows.finish()?;
        (table.is_bytes, table.is_sparse) = (self.is_bytes, self.is_sparse);
        Ok(Table(table))
    }

    fn require_width(&self, found: usize) -> Result<()> {
        if found == self.columns {
            return Ok(());
        }
        let message =
            format!("a row has {found} values, and the table has {} columns", self.columns);
        Err(Error::new(ErrorKind::Data, message))
    }
}
