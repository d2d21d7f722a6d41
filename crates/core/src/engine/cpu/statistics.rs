//! The two terms of the gradient: worked out as they are used, or first summed over all ranks.

use std::ops::Range;

use harmonium_kernels::{BAND, BandMoments, Block, Moments, Phase, Pool, Row, padded, tiles};

use super::blend::Net;
use crate::engine::Pooling;

/// For each of the two phases, the means of a band's units, and then their mean squares.
pub(super) type BandMeans = [[[f32; BAND]; 2]; 2];
const BAND_MEANS: usize = 4 * BAND;

/// Where an update finds them.
#[derive(Clone, Copy)]
pub(super) enum Statistics<'a> {
    /// `visible` has the rows of the batch, and then the chains.
    Own { moments: &'a Moments, visible: &'a [Row<'a>] },
    /// Two vectors as in [`Self::hidden`], and for each band its means and its blocks.
    Summed { values: &'a [f32], hidden: usize },
}

impl<'a> Statistics<'a> {
    /// The sum over all ranks, which is kept in `buffer`.
    pub fn summed(
        self,
        net: &Net,
        pooling: &Pooling<'_>,
        buffer: &'a mut Vec<f32>,
        pool: &mut Pool,
    ) -> Self {
        let hidden = padded(net.hidden.units());
        let per_band = BAND_MEANS + BAND * hidden;
        buffer.resize(2 * hidden + net.weights.bands() * per_band, 0.0);
        let (vectors, bands) = buffer.split_at_mut(2 * hidden);
        vectors.copy_from_slice(&self.hidden(net).concat());
        let bands = &mut Vec::from_iter(bands.chunks_mut(per_band));
        pool.for_each_with(bands, &mut Vec::new(), |index, band, scratch| {
            let (means, blocks) = band.split_at_mut(BAND_MEANS);
            let own = self.select(index, net.visible.log_sigma().is_some(), scratch);
            means.copy_from_slice(own.as_flattened().as_flattened());
            for tile in tiles(hidden) {
                let out = &mut blocks[BAND * tile.start..BAND * tile.end];
                self.block(index, tile, scratch).write_to(out);
            }
        });
        (pooling.sum)(buffer);
        Self::Summed { values: buffer, hidden }
    }

    /// The hidden means in the data, and the difference from the model's that the biases follow.
    /// All are padded.
    pub fn hidden(self, net: &Net) -> [Vec<f32>; 2] {
        let (moments, visible) = match self {
            Self::Own { moments, visible } => (moments, visible),
            Self::Summed { values, hidden } => {
                return [0, 1].map(|at| values[at * hidden..][..hidden].to_vec());
            }
        };
        let [mut data, mut difference] = [(); 2].map(|()| vec![0.0; padded(net.hidden.units())]);
        moments.hidden_means(Phase::Data, &mut data);
        if net.visible.holds_counts() {
            moments.scaled_difference(visible.iter().map(|row| row.total()), &mut difference);
        } else {
            moments.hidden_means(Phase::Model, &mut difference);
            difference.iter_mut().zip(&data).for_each(|(model, data)| *model = data - *model);
        }
        [data, difference]
    }

    /// Turns to a band.
    pub fn select(self, band: usize, with_squares: bool, scratch: &mut BandMoments) -> BandMeans {
        let mut means = BandMeans::default();
        match self {
            Self::Own { moments, visible } => {
                means[0] = scratch.select(moments, visible, band);
                if with_squares {
                    means[1] = scratch.mean_squares(moments);
                }
            }
            Self::Summed { values, hidden } => {
                let stored = &of_band(values, hidden, band)[..BAND_MEANS];
                means.as_flattened_mut().as_flattened_mut().copy_from_slice(stored);
            }
        }
        means
    }

    /// `⟨v hᵀ⟩` of the data minus that of the model, for the selected band and one tile.
    pub fn block<'b>(
        self,
        band: usize,
        tile: Range<usize>,
        scratch: &'b mut BandMoments,
    ) -> Block<'b>
    where
        'a: 'b,
    {
        match self {
            Self::Own { moments, .. } => scratch.block(moments, tile),
            Self::Summed { values, hidden } => Block::Float(
                &of_band(values, hidden, band)[BAND_MEANS..][BAND * tile.start..BAND * tile.end],
            ),
        }
    }
}

fn of_band(values: &[f32], hidden: usize, band: usize) -> &[f32] {
    &values[2 * hidden + band * (BAND_MEANS + BAND * hidden)..]
}
