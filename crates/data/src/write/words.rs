//! Counts as libsvm's entries, or as the words that they count.

use std::io::Write;

use crate::table::spell;
use crate::{Cause, Table, column_name};

/// With ids from where the model's began or else from 1, and the label 0 for rows that have none.
pub(super) fn write_libsvm(table: &Table, out: &mut dyn Write) -> Result<(), Cause> {
    let digits = &mut ryu::Buffer::new();
    for (index, row) in table.numbers().iter().enumerate() {
        let label = table.row_labels.as_ref().map(|labels| labels.spelled(index));
        let mut line =
            label.filter(|it| it.parse::<f64>().is_ok()).unwrap_or_else(|| "0".to_owned());
        row.for_each_nonzero(|column, value| {
            line += &format!(" {}:{}", column + table.first_id.unwrap_or(1), spell(value, digits))
        });
        writeln!(out, "{line}")?;
    }
    Ok(())
}

/// A document on each line, with each word as often as it counts.
pub(super) fn write_text(table: &Table, out: &mut dyn Write) -> Result<(), Cause> {
    let counts = table.numbers();
    if !table.is_sparse
        || counts.stored_values().iter().any(|count| count.fract() != 0.0 || *count < 0.0)
    {
        return Err(Cause::Malformed(
            "the rows are not counts of words\n  write .csv instead".to_owned(),
        ));
    }
    for row in counts.iter() {
        let mut words = Vec::new();
        row.for_each_nonzero(|column, count| {
            words.extend(vec![column_name(table.names.as_deref(), column); count as usize])
        });
        writeln!(out, "{}", words.join(" ").replace(char::is_control, " "))?;
    }
    Ok(())
}
