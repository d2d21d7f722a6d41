//! Weights that make a family of near copies count as one row.

use harmonium_kernels::{Batch, BitMatrix, Pool, RowMut, vector};

use crate::progress::in_stages;
use crate::{Interrupted, Progress};

/// For each row of zeros and ones, 1 over the number of rows that share at least `least` of its
/// ones. A row always counts itself.
pub fn similarity_weights(
    rows: &Batch,
    least: u32,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Vec<f64>, Interrupted> {
    let mut bits = BitMatrix::zeros(0, rows.columns());
    rows.iter().for_each(|row| RowMut::Bits(bits.push_row()).copy_from(row));
    let mut weights = vec![0.0; rows.rows()];
    in_stages(rows.rows(), rows.rows() * rows.columns(), progress, |stage| {
        pool.for_each(&mut weights[stage.clone()], |index, weight| {
            *weight = 1.0
                / vector::count_overlapping(bits.row(stage.start + index), &bits, least).max(1)
                    as f64;
        });
    })?;
    Ok(weights)
}
