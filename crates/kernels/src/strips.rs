//! 16-bit matrices in strips one cache line wide, and their products with binary rows.
//!
//! A strip of some 500 rows stays in the first-level cache while all the chains walk it.
//! Additions wrap, so a result is exact whenever it fits 16 bits, whatever happens on the way.
//! That lets a sum follow a changing state by its flips alone, for ever, without drift.

use std::ops::Range;

use fearless_simd::{dispatch, i16x32, prelude::*};

use crate::BitMatrix;
use crate::aligned::Aligned;
use crate::indices::{Indices, count_ones};
use crate::isa::{level, prefetch};
use crate::tiled::{BAND, padded};

/// One row of a strip.
pub(crate) type Line = [i16; BAND];

/// Rows are named by their offsets in units of 8 bytes, which an address can scale for nothing.
const OFFSET_BITS: u32 = 3;
/// The rows that one turn of a loop takes. Lists are filled up with the row of zeros.
const TURN: usize = 8;

/// A matrix as a sequence of strips, each of which starts with a row of zeros.
#[derive(Debug)]
pub struct Strips {
    rows: usize,
    columns: usize,
    values: Aligned<i16>,
}

impl Strips {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: Aligned::zeros(height(rows) * padded(columns)) }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The padded rows of each strip.
    pub(crate) fn strips_mut(&mut self) -> impl Iterator<Item = &mut [Line]> {
        let rows = self.rows;
        self.values
            .as_chunks_mut()
            .0
            .chunks_mut(height(rows))
            .map(move |strip| &mut strip[1..=padded(rows)])
    }
}

/// There is a row for each bit of a state's words.
fn height(rows: usize) -> usize {
    1 + rows.next_multiple_of(64)
}

/// Binary rows, prepared as the left factor of a product.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selections {
    offsets: Indices,
    plans: Vec<Plan>,
    /// The strips must be this high.
    height: usize,
}

#[derive(Clone, Debug)]
enum Plan {
    FromZero(Range<usize>),
    /// From the previous sum: the rows to add, and as many to subtract.
    ByFlips(Range<usize>, Range<usize>),
}

impl Selections {
    /// Prepares `states`. If the output will hold the products of `previous`, each row takes the
    /// shorter way: from zero, or from there.
    pub fn select(&mut self, states: &BitMatrix, previous: Option<&BitMatrix>) {
        self.offsets.clear();
        self.plans.clear();
        self.height = height(states.columns());
        let offsets = &mut self.offsets;
        dispatch!(level(), simd => {
            for row in 0..states.rows() {
                let new = states.row(row).iter().copied();
                let ones = count_ones(new.clone());
                if let Some(previous) = previous {
                    let pairs = new.clone().zip(previous.row(row).iter().copied());
                    let (on, off) = (pairs.clone().map(|(new, old)| new & !old), pairs.map(|(new, old)| old & !new));
                    let len = count_ones(on.clone()).max(count_ones(off.clone())).next_multiple_of(TURN / 2);
                    if 2 * len < ones {
                        let add = offsets.push_offsets::<_, OFFSET_BITS>(simd, on, len);
                        self.plans.push(Plan::ByFlips(add, offsets.push_offsets::<_, OFFSET_BITS>(simd, off, len)));
                        continue;
                    }
                }
                self.plans.push(Plan::FromZero(offsets.push_offsets::<_, OFFSET_BITS>(simd, new, ones.next_multiple_of(TURN))));
            }
        });
    }

    /// Writes each row's product with the matrix to the start of its `stride` lines of `out`.
    pub fn multiply(&self, matrix: &Strips, out: &mut [Line], stride: usize) {
        assert_eq!(self.height, height(matrix.rows));
        let (lines, rows) = (matrix.values.as_chunks::<BAND>().0, self.plans.len());
        // With few rows, most of a strip is never read.
        let ahead =
            if self.offsets.len() > 2 * self.height { self.height.div_ceil(rows) } else { 0 };
        dispatch!(level(), simd => {
            for (index, strip) in lines.chunks_exact(self.height).enumerate() {
                let load = |offset: u32| {
                    // SAFETY: an offset is that of row 0, or of one more than the place of a bit,
                    // and a strip of this height has all those rows.
                    let line = unsafe { &*strip.as_ptr().cast::<u64>().add(offset as usize).cast::<Line>() };
                    i16x32::load_array_ref(simd, line)
                };
                let mut next = lines[(index + 1) * self.height..].iter().take(self.height);
                for (row, plan) in self.plans.iter().enumerate() {
                    next.by_ref().take(ahead).for_each(prefetch);
                    let out = &mut out[row * stride + index];
                    let mut sum = i16x32::splat(simd, 0);
                    match plan {
                        Plan::FromZero(list) => {
                            for turn in self.offsets.get(list).as_chunks::<TURN>().0 {
                                for &offset in turn {
                                    sum += load(offset);
                                }
                            }
                        }
                        Plan::ByFlips(add, subtract) => {
                            let [add, subtract] = [add, subtract].map(|it| self.offsets.get(it).as_chunks::<{ TURN / 2 }>().0);
                            let mut gains = i16x32::load_array_ref(simd, out);
                            for (add, subtract) in add.iter().zip(subtract) {
                                for at in 0..TURN / 2 {
                                    gains += load(add[at]);
                                    sum -= load(subtract[at]);
                                }
                            }
                            sum += gains;
                        }
                    }
                    sum.store_array(out);
                }
            }
        });
    }
}
