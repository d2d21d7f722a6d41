//! Collects the entries of a sparse matrix, in any order.

use harmonium_kernels::{BatchBuilder, Row};

use crate::limits::{MOST_COLUMNS, MOST_EMPTY_ROWS};
use crate::{Cause, Table};

#[derive(Debug, Default)]
pub(super) struct Entries(Vec<(u32, u32, f32)>);

impl Entries {
    /// Adds a value at a row and a column, both from 0.
    pub fn push(&mut self, row: usize, column: usize, value: f64) -> Result<(), Cause> {
        if column > MOST_COLUMNS {
            return Err(Cause::LargeIndex(column));
        } else if (value as f32).is_infinite() {
            return Err(Cause::Infinite);
        }
        let row =
            row.try_into().map_err(|_| Cause::Malformed("there are too many rows".to_owned()))?;
        self.0.push((row, column as u32, value as f32));
        Ok(())
    }

    /// The least and the greatest column.
    pub fn columns(&self) -> Option<(usize, usize)> {
        let columns = || self.0.iter().map(|entry| entry.1 as usize);
        columns().min().zip(columns().max())
    }

    /// The table of this shape that starts at column `first`. Entries at one place add up.
    pub fn into_table(
        mut self,
        name: &str,
        [rows, columns]: [usize; 2],
        first: usize,
    ) -> Result<Table, Cause> {
        match (rows, columns) {
            (0, _) => return Err(Cause::NoRows),
            (_, 0) => return Err(Cause::NoColumns),
            _ if columns > MOST_COLUMNS => return Err(Cause::TooManyColumns(MOST_COLUMNS)),
            _ if rows > self.0.len() + MOST_EMPTY_ROWS => {
                return Err(Cause::Malformed(format!("{rows} rows are far more than the entries")));
            }
            _ => {}
        }
        if let Some((row, column, _)) =
            self.0.iter().find(|it| it.0 as usize >= rows || it.1 as usize - first >= columns)
        {
            return Err(Cause::Malformed(format!(
                "row {} and column {} lie outside {rows} × {columns}",
                u64::from(*row) + 1,
                column + 1
            )));
        }
        self.0.sort_unstable_by_key(|&(row, column, _)| (row, column));
        self.0.dedup_by(|later, kept| {
            ((later.0, later.1) == (kept.0, kept.1)).then(|| kept.2 += later.2).is_some()
        });
        if self.0.iter().any(|entry| entry.2.is_infinite()) {
            return Err(Cause::Infinite);
        }
        crate::memory::require(16 * (rows + self.0.len()), "the matrix")?;
        let (mut batch, mut rest) = (BatchBuilder::new(columns), &self.0[..]);
        for row in 0..rows {
            let entries = rest
                .split_off(..rest.iter().take_while(|it| it.0 as usize == row).count())
                .unwrap_or_default();
            let (columns, values): (Vec<_>, Vec<_>) =
                entries.iter().map(|it| (it.1 - first as u32, it.2)).unzip();
            batch.push(Row::Sparse(&columns, &values));
        }
        Ok(Table { is_sparse: true, ..Table::new(name, batch.finish()) })
    }
}
