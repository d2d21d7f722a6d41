//! The rows as aligned sequences.

use std::io::Write;

use crate::{Cause, Table};

/// Rows without labels are called `row1`, `row2`, and so on. A missing letter is written as `?`.
pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<(), Cause> {
    for row in 0..table.rows() {
        let label = table
            .row_labels
            .as_ref()
            .map_or_else(|| format!("row{}", row + 1), |it| it.spelled(row));
        let letter = |column| match table.text(row, column) {
            None | Some("") if table.is_sequences => Ok("?"),
            Some(text) if text.len() == 1 => Ok(text),
            _ => Err(Cause::NotSequences),
        };
        let letters: String = (0..table.columns()).map(letter).collect::<Result<_, _>>()?;
        writeln!(out, ">{}\n{letters}", label.replace(['\n', '\r'], " "))?;
    }
    Ok(())
}
