//! What the command line and the Python package need beside the public library.
//!
//! Not public: it may change in any release.

use harmonium_data::Body;

pub use crate::report::wording::{count, sizes};
use crate::{Error, ErrorKind, Result, Table};

/// The first rank's seed.
pub fn shared_seed(runtime: &crate::Runtime, seed: u64) -> u64 {
    runtime.of_first_rank(seed)
}

/// A report's figures, as data.
pub fn report_sections(report: &crate::Report) -> impl serde::Serialize {
    report.sections()
}

/// Whether the cells are kept as `f32`.
pub fn is_packed(table: &Table) -> bool {
    matches!(table.0.body, Body::Packed(_))
}

/// What the table's source was, as far as that shapes Python's copy, and its notices.
pub fn origin(table: &Table) -> (&'static str, &[String]) {
    let forms = [
        (table.0.is_sparse, "sparse"),
        (table.0.is_sequences, "sequences"),
        (table.0.is_bytes, "bytes"),
    ];
    (
        forms.into_iter().find(|(is_it, _)| *is_it).map_or("table", |(_, form)| form),
        &table.0.notices,
    )
}

/// The numbers in compressed sparse form: where each row starts, the columns, and the values.
pub fn sparse_rows(table: &Table) -> (Vec<usize>, Vec<u32>, Vec<f32>) {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in table.0.numbers().iter() {
        row.for_each_nonzero(|column, value| {
            columns.push(column as u32);
            values.push(value);
        });
        starts.push(values.len());
    }
    (starts, columns, values)
}

/// The columns of the user, the item, the rating and the time, by their names and first rows.
pub fn rating_columns(
    names: Option<&[String]>,
    rows: &[Vec<String>],
) -> Result<[Option<usize>; 4]> {
    Ok(harmonium_data::read::rating_roles(names, rows).map_err(|cause| cause.of("the ratings"))?)
}

/// Whether each of these labels is a category of its own, and keeps its spelling.
pub fn are_distinct_categories(labels: &[String]) -> bool {
    labels.iter().all(|label| label.trim() == label) && harmonium_data::are_distinct(labels)
}

/// Whether every value lies within 0 to 1.
pub fn is_within_unit_range(table: &Table) -> bool {
    table.0.numbers().stored_values().iter().all(|value| (0.0..=1.0).contains(value))
}

/// Refuses a missing value, as scikit-learn's class does.
pub fn require_complete(table: &Table) -> Result<()> {
    let has_gaps =
        table.0.numbers().stored_values().iter().fold(false, |any, value| any | value.is_nan());
    let Some((row, column)) =
        has_gaps.then(|| table.0.find(|_, cell| cell.number().is_none())).flatten()
    else {
        return Ok(());
    };
    let message = format!(
        "{}{}: the value is missing or NaN\n  RBM takes rows with gaps",
        table.0.name,
        table.0.place(row, column)
    );
    Err(Error::new(ErrorKind::Data, message))
}
