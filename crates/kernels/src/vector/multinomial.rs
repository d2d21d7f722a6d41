//! Many draws from one softmax, as counts.

use std::hint::select_unpredictable;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::softmax::{exp, largest};
use super::{Summand, load_rest};
use crate::isa::level;
use crate::random::Uniforms;
use crate::{Row, Stream};

/// The draws that one vector of uniform numbers serves.
const TOGETHER: usize = 8;

/// Adds up draws from softmaxes of one width, into a sparse row.
///
/// The weights are seen as rows of 16, and are summed down each of the 16 lanes, which costs one
/// vector addition a row. A draw picks a lane, and then searches down it.
#[derive(Debug, Default)]
pub struct Multinomial {
    sums: Vec<[f32; 16]>,
    lanes: [f32; 16],
    counts: Vec<f32>,
    marks: Vec<u64>,
    row: (Vec<u32>, Vec<f32>),
}

impl Multinomial {
    /// Makes the softmax of `inputs` the distribution, and returns its log-normaliser.
    pub fn set(&mut self, inputs: &[f32]) -> f64 {
        self.sums.resize(inputs.len().div_ceil(16), [0.0; 16]);
        self.counts.resize(inputs.len(), 0.0);
        self.marks.resize(inputs.len().div_ceil(64), 0);
        let top = dispatch!(level(), simd => {
            let (top, (chunks, rest)) = (largest(simd, inputs), inputs.as_chunks::<16>());
            let mut sums = f32x16::splat(simd, 0.0);
            for (chunk, out) in chunks.iter().zip(&mut self.sums) {
                sums += exp(f32::load(simd, chunk) - top);
                sums.store_array(out);
            }
            if let Some(out) = self.sums.get_mut(chunks.len()) {
                (sums + exp(load_rest(simd, rest, f32::MIN) - top)).store_array(out);
            }
            top
        });
        let mut total = 0.0;
        for (lane, sum) in self.lanes.iter_mut().zip(self.sums[self.sums.len() - 1]) {
            total += sum;
            *lane = total;
        }
        f64::from(top) + f64::from(total).ln()
    }

    /// Makes so many draws, each of which adds `weight` to its count.
    pub fn draw(&mut self, draws: usize, weight: f32, stream: Stream) {
        let (last, width) = (self.sums[self.sums.len() - 1], self.counts.len());
        dispatch!(level(), simd => {
            let lanes = f32::load(simd, &self.lanes);
            let (mut uniforms, sums) = (Uniforms::new(simd, stream, 0), self.sums.as_flattened());
            // Each search waits for its own loads, so several go side by side.
            for first in (0..draws).step_by(TOGETHER) {
                let (numbers, mut levels, mut places) = (uniforms.next().to_array(), [0.0; TOGETHER], [0; TOGETHER]);
                for draw in 0..TOGETHER {
                    let below = lanes.simd_lt(numbers[2 * draw] * self.lanes[15]);
                    places[draw] = (below.to_bitmask().count_ones() as usize).min(15);
                    levels[draw] = numbers[2 * draw + 1] * last[places[draw]];
                }
                let mut size = self.sums.len();
                while size > 1 {
                    let step = size / 2 * 16;
                    for (place, level) in places.iter_mut().zip(levels) {
                        let is_beyond = sums[*place + step - 16] < level;
                        *place = select_unpredictable(is_beyond, *place + step, *place);
                    }
                    size -= size / 2;
                }
                for place in places.into_iter().take(draws - first) {
                    let chosen = place.min(width - 1);
                    self.counts[chosen] += weight;
                    self.marks[chosen / 64] |= 1 << (chosen % 64);
                }
            }
        });
    }

    /// The counts so far, which then start again from nothing.
    pub fn take(&mut self) -> Row<'_> {
        let (columns, values) = &mut self.row;
        columns.clear();
        values.clear();
        Row::Bits(&self.marks).for_each_nonzero(|column, _| {
            columns.push(column as u32);
            values.push(std::mem::take(&mut self.counts[column]));
        });
        self.marks.fill(0);
        Row::Sparse(columns, values)
    }
}
