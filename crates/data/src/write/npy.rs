//! A two-dimensional array in NumPy's format, with NaN for a missing cell.

use std::io::{self, Write};

use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use crate::{Body, Table};

/// Writes `float32`, unless the table has columns of its own, which may need `float64`.
pub(super) fn write(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    match &table.body {
        Body::Packed(batch) => {
            write_rows(table, out, |row, values| batch.row(row).write_to(values))
        }
        Body::Columns(columns) => write_rows(table, out, |row, values: &mut [f64]| {
            let numbers =
                columns.iter().map(|column| column.cell(row).number().unwrap_or(f64::NAN));
            values.iter_mut().zip(numbers).for_each(|(value, number)| *value = number);
        }),
    }
}

fn write_rows<T: AutoSerialize + Copy + Default>(
    table: &Table,
    out: &mut dyn Write,
    fill: impl Fn(usize, &mut [T]),
) -> io::Result<()> {
    let shape = [table.rows(), table.columns()];
    let options = WriteOptions::<T>::new().default_dtype().shape(&shape.map(|axis| axis as u64));
    let mut writer = options.writer(io::BufWriter::with_capacity(1 << 16, out)).begin_nd()?;
    let mut values = vec![T::default(); shape[1]];
    for row in 0..shape[0] {
        fill(row, &mut values);
        writer.extend(values.iter().copied())?;
    }
    writer.finish()
}
