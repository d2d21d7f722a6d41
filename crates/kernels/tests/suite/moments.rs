use harmonium_kernels::{
    BAND, BandMoments, Batch, BitMatrix, Block, Matrix, Moments, Phase, Stream, padded,
};
use proptest::prelude::*;

use crate::batch::build;
use crate::{assert_near, awkward_size, config, mixed_rows, random_bits, sparse};

fn store(moments: &mut Moments, means: &[Matrix; 2], allow_fixed: bool, stream: Stream) {
    let units = means[0].columns();
    let writers = moments.start([means[0].rows(), means[1].rows()], [1.0; 2], units, allow_fixed);
    for (phase, (mut writer, means)) in writers.into_iter().zip(means).enumerate() {
        for row in 0..means.rows() {
            let mut values = means.row(row).to_vec();
            values.resize(padded(units), 0.0);
            writer.write(row, &values, stream.child(phase as u64).child(row as u64));
        }
    }
}

fn check(visible: &[Batch; 2], hidden: &[Matrix; 2], allow_fixed: bool, stream: Stream) {
    let (mut moments, mut scratch) = (Moments::default(), BandMoments::default());
    store(&mut moments, hidden, allow_fixed, stream);
    let rows: Vec<_> = visible.iter().flat_map(Batch::iter).collect();
    let dense = visible.each_ref().map(Batch::to_matrix);
    let (units, width) = (dense[0].columns(), hidden[0].columns());
    let mean = |phase: usize, term: &dyn Fn(usize) -> f32| {
        (0..dense[phase].rows()).map(|row| f64::from(term(row))).sum::<f64>()
            / dense[phase].rows() as f64
    };
    // A row's rounding is at most one level wide, so its variance is at most ¼.
    let tolerance =
        if allow_fixed { 6.0 * (rows.len() as f64 / 4.0).sqrt() / 31_000.0 } else { 1e-5 };
    for band in 0..units.div_ceil(BAND) {
        let band_means = scratch.select(&moments, &rows, band);
        for start in (0..width).step_by(128) {
            let tile = start..padded(width).min(start + 128);
            let block: Vec<f32> = match scratch.block(&moments, tile.clone()) {
                Block::Fixed(sums, step) => sums.iter().map(|&sum| f32::from(sum) * step).collect(),
                Block::Float(values) => values.to_vec(),
            };
            for (at, &found) in block.iter().enumerate() {
                let (i, j) = (band * BAND + at / tile.len(), start + at % tile.len());
                if i >= units || j >= width {
                    assert_eq!(found, 0.0, "padding stays 0");
                    continue;
                }
                let of = |phase: usize| {
                    mean(phase, &|row| dense[phase].row(row)[i] * hidden[phase].row(row)[j])
                };
                assert_near(found, of(0) - of(1), tolerance);
            }
        }
        for (phase, i) in
            [0, 1].into_iter().flat_map(|p| (band * BAND..units).take(BAND).map(move |i| (p, i)))
        {
            assert_near(
                band_means[phase][i % BAND],
                mean(phase, &|row| dense[phase].row(row)[i]),
                1e-5,
            );
        }
    }
    for (index, phase) in [Phase::Data, Phase::Model].into_iter().enumerate() {
        let mut found = vec![0.0; padded(width)];
        moments.hidden_means(phase, &mut found);
        (0..width).for_each(|j| {
            assert_near(found[j], mean(index, &|row| hidden[index].row(row)[j]), tolerance)
        });
    }
}

#[test]
fn the_largest_possible_sums_fit() {
    for rows in [[1, 1], [13, 100], [1024, 7], [1000, 1000]] {
        for (on, is_sparse) in [(0, false), (1, false), (0, true), (1, true)] {
            let visible = [0, 1].map(|phase| {
                let bits = Batch::Bits(BitMatrix::from_fn(rows[phase], 1, |_, _| phase == on));
                if is_sparse { sparse(&bits.to_matrix()) } else { bits }
            });
            check(
                &visible,
                &rows.map(|rows| Matrix::from_fn(rows, 40, |_, _| 1.0)),
                true,
                Stream::new(1),
            );
        }
    }
}

#[test]
fn means_far_below_one_level_are_not_rounded_away() {
    let (mut moments, mut found) = (Moments::default(), vec![0.0; 4096]);
    store(
        &mut moments,
        &[100, 100].map(|rows| Matrix::from_fn(rows, 4096, |_, _| 3e-4)),
        true,
        Stream::new(2),
    );
    for phase in [Phase::Data, Phase::Model] {
        moments.hidden_means(phase, &mut found);
        // About 40,000 of the 409,600 means are rounded up, give or take 200.
        assert_near(found.iter().sum::<f32>() / 4096.0, 3e-4, 3e-4 * 0.025);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..config() })]

    #[test]
    fn moments_are_the_difference_of_two_means(
        rows in [1..80usize, 1..80usize], visible in awkward_size(), hidden in awkward_size(), way in 0..5, seed: u64,
    ) {
        let stream = Stream::new(seed);
        let data = match way {
            0 | 1 => Batch::Bits(random_bits(rows[0], visible, 0.3, stream.child(0))),
            2 => build(&mixed_rows(rows[0], visible, stream.child(0))),
            4 => sparse(&mixed_rows(rows[0], visible, stream.child(0))),
            _ => Batch::Dense(Matrix::from_fn(rows[0], visible, |r, c| stream.child(0).uniform(r * visible + c))),
        };
        let chains = Batch::Bits(random_bits(rows[1], visible, 0.6, stream.child(1)));
        let means = [0, 1].map(|phase| {
            Matrix::from_fn(rows[phase], hidden, |r, c| stream.child(2 + phase as u64).uniform(r * hidden + c))
        });
        check(&[data, chains], &means, way % 4 == 0, stream.child(4));
    }
}
