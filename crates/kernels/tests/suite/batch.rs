use harmonium_kernels::{Batch, BatchBuilder, Matrix, Row, Stream};
use proptest::prelude::*;

use crate::{awkward_size, config, mixed_rows};

pub fn build(matrix: &Matrix) -> Batch {
    let mut builder = BatchBuilder::new(matrix.columns());
    (0..matrix.rows()).for_each(|row| builder.push(Row::Dense(matrix.row(row))));
    builder.finish()
}

#[test]
fn storage_follows_the_values() {
    let stored = |columns, entry: fn(usize, usize) -> f32| {
        let matrix = Matrix::from_fn(50, columns, entry);
        let batch = build(&matrix);
        assert_eq!(batch.to_matrix(), matrix);
        batch
    };
    assert!(matches!(stored(70, |row, column| ((row + column) % 2) as f32), Batch::Bits(_)));
    assert!(matches!(stored(20_000, |row, column| f32::from(row == column)), Batch::Sparse(_)));
    assert!(matches!(stored(70, |row, _| if row == 49 { 0.5 } else { 0.0 }), Batch::Sparse(_)));
    assert!(matches!(stored(70, |row, _| if row == 0 { 0.0 } else { 0.5 }), Batch::Dense(_)));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn rows_come_back_as_they_went_in(rows in 1..40usize, columns in awkward_size(), seed: u64) {
        let matrix = mixed_rows(rows, columns, Stream::new(seed));
        let batch = build(&matrix);
        assert_eq!(batch.to_matrix(), matrix);
        let backwards = Matrix::from_fn(rows, columns, |row, at| matrix.row(rows - 1 - row)[at]);
        assert_eq!(batch.select((0..rows).rev()).to_matrix(), backwards);
    }
}
