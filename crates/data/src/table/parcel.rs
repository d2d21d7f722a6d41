//! Rows on their way between the processes of one job.

use std::collections::HashSet;

use harmonium_kernels::{BatchBuilder, Row};
use serde::{Deserialize, Serialize};

use super::{Body, Cell, Column, Table, WIDE};
use crate::Cause;

/// More than a column may have unasked, so that it is clear when there are too many.
const MOST_WITNESSED: usize = 1001;

/// A table's rows, in a form that can be sent.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcel {
    cells: Cells,
    weights: Option<Vec<f64>>,
    origins: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Cells {
    /// For each row, its columns other than 0, and their values.
    Entries(Vec<(Vec<u32>, Vec<f32>)>),
    Columns(Vec<Column>),
}

impl Table {
    /// The values that sending the table takes.
    pub fn entries(&self) -> usize {
        match &self.body {
            Body::Packed(values) => values.iter().map(|row| 1 + row.nonzeros()).sum(),
            Body::Columns(_) => self.rows() * self.columns(),
        }
    }

    /// All that tables must share for their rows to be joined.
    pub fn form(&self) -> String {
        let width = self.first_id.is_none().then_some(self.columns());
        format!(
            "{:?}",
            (width, &self.names, self.image, self.is_bytes, self.is_sparse, self.first_id)
        )
    }

    /// The rows without which a sample could lack a category, an extreme, or a word among numbers.
    pub fn witnesses(&self) -> Vec<usize> {
        let extremes = |numbers: &mut dyn Iterator<Item = (usize, f64)>| {
            let found = numbers.fold(None, |found: Option<[(usize, f64); 2]>, it| {
                let [least, most] = found.unwrap_or([it; 2]);
                Some([
                    if it.1 < least.1 { it } else { least },
                    if it.1 > most.1 { it } else { most },
                ])
            });
            found.into_iter().flatten().map(|(row, _)| row)
        };
        let mut rows = Vec::new();
        if let (Body::Packed(values), true) = (&self.body, self.columns() > WIDE) {
            let of_row = |(index, row): (usize, Row<'_>)| {
                let mut range = [0f32; 2];
                row.for_each_nonzero(|_, value| range = [range[0].min(value), range[1].max(value)]);
                range.map(|value| (index, f64::from(value)))
            };
            rows.extend(extremes(&mut values.iter().enumerate().flat_map(of_row)));
        } else {
            for column in (0..self.columns()).map(|at| self.column(at)) {
                let (all, mut seen) = (0..self.rows(), HashSet::new());
                rows.extend(extremes(
                    &mut all.clone().filter_map(|row| Some((row, column.cell(row).number()?))),
                ));
                rows.extend(all.clone().find(|&row| matches!(column.cell(row), Cell::Word(_))));
                let is_new = |&row: &usize| seen.insert(column.cell(row).key(column.text(row)));
                let firsts = Vec::from_iter(all.filter(is_new).take(MOST_WITNESSED + 1));
                rows.extend(firsts.iter().filter(|_| firsts.len() <= MOST_WITNESSED));
            }
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// These rows, to be sent.
    pub fn parcel(&self, rows: &[usize]) -> Parcel {
        let entries = |row: Row<'_>| {
            let mut entries = (Vec::new(), Vec::new());
            row.for_each_nonzero(|column, value| entries.extend([(column as u32, value)]));
            entries
        };
        let cells = match &self.body {
            Body::Packed(values) => {
                Cells::Entries(rows.iter().map(|&row| entries(values.row(row))).collect())
            }
            Body::Columns(columns) => {
                Cells::Columns(columns.iter().map(|it| it.select(rows)).collect())
            }
        };
        let weights = self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect());
        Parcel { cells, weights, origins: rows.iter().map(|&row| self.origin(row)).collect() }
    }

    /// A table like this one, of this width, with the parcels' rows. They come from tables of its form.
    pub fn of_parcels(&self, parcels: Vec<Parcel>, width: usize) -> Result<Self, Cause> {
        let origins = Vec::from_iter(parcels.iter().flat_map(|it| it.origins.iter().copied()));
        if origins.is_empty() {
            return Err(Cause::NoRows);
        }
        let weights = parcels.iter().any(|it| it.weights.is_some()).then(|| {
            let of =
                |it: &Parcel| it.weights.clone().unwrap_or_else(|| vec![1.0; it.origins.len()]);
            parcels.iter().flat_map(of).collect()
        });
        let packed = |parts: &[Parcel]| {
            let mut batch = BatchBuilder::new(width);
            for part in parts {
                let Cells::Entries(rows) = &part.cells else { return None };
                rows.iter().for_each(|(columns, values)| batch.push(Row::Sparse(columns, values)));
            }
            Some(Self::new("", batch.finish()))
        };
        let body = packed(&parcels).map(|table| table.body).unwrap_or_else(|| {
            let columns = |part: Parcel| match part.cells {
                Cells::Columns(columns) => columns,
                Cells::Entries(_) => {
                    let table = packed(&[part]).expect("the part has entries");
                    (0..width).map(|at| Column::clone(&table.column(at))).collect()
                }
            };
            let parts = Vec::from_iter(parcels.into_iter().map(columns));
            (0..width)
                .map(|at| end_to_end(&Vec::from_iter(parts.iter().map(|it| &it[at]))))
                .collect()
        });
        Ok(Self { body, weights, origins, row_labels: None, ..self.clone() })
    }
}

fn end_to_end(parts: &[&Column]) -> Column {
    let cells = || parts.iter().flat_map(|&part| (0..part.rows()).map(move |row| (part, row)));
    if parts.iter().all(|part| matches!(part, Column::Numbers(_))) {
        Column::Numbers(
            cells().map(|(part, row)| part.cell(row).number().unwrap_or(f64::NAN)).collect(),
        )
    } else if parts.iter().any(|part| matches!(part, Column::Labels { .. })) {
        Column::of_labels(
            cells().map(|(part, row)| (part.cell(row) != Cell::Missing).then(|| part.spelled(row))),
        )
    } else {
        Column::Text(cells().map(|(part, row)| part.spelled(row)).collect())
    }
}
