//! The product of a few long binary rows and a small 16-bit panel, as the gradient needs it.
//!
//! Neighbouring pixels are on in nearly the same images, so a row's sum is often reached soonest
//! from that of the row above. Additions wrap, so either way gives the same.

use std::ops::Range;

use fearless_simd::{dispatch, i16x32, prelude::*};

use crate::BitMatrix;
use crate::indices::{Indices, count_ones};
use crate::isa::level;
use crate::tiled::Panel;

/// A second loop costs about as much as this many rows, since its end is mispredicted.
const COST_OF_A_LOOP: usize = 3;

/// Binary rows, prepared as the left factor of a product.
#[derive(Clone, Debug, Default)]
pub(crate) struct FixedRows {
    indices: Indices,
    plans: Vec<Plan>,
}

/// How one row's sum is reached.
#[derive(Clone, Debug)]
struct Plan {
    add: Range<usize>,
    /// If present, the work starts from the sum of the row above instead of zero.
    subtract: Option<Range<usize>>,
}

impl FixedRows {
    pub fn select(&mut self, states: &BitMatrix) {
        self.indices.clear();
        self.plans.clear();
        dispatch!(level(), simd => {
            for row in 0..states.rows() {
                let new = states.row(row).iter().copied();
                let pairs = new.clone().zip(states.row(row.saturating_sub(1)).iter().copied());
                let flips = count_ones(pairs.clone().map(|(new, old)| new ^ old));
                self.plans.push(if row > 0 && flips + COST_OF_A_LOOP < count_ones(new.clone()) {
                    let add = self.indices.push_ones(simd, pairs.clone().map(|(new, old)| new & !old));
                    Plan { add, subtract: Some(self.indices.push_ones(simd, pairs.map(|(new, old)| old & !new))) }
                } else {
                    Plan { add: self.indices.push_ones(simd, new), subtract: None }
                });
            }
        });
    }

    /// Writes the products with the panel to `out`, row after row.
    pub fn multiply(&self, panel: Panel<'_, i16>, out: &mut [i16]) {
        dispatch!(level(), simd => match panel.width / 32 {
            1 => self.add_rows::<_, 1>(simd, panel, out),
            2 => self.add_rows::<_, 2>(simd, panel, out),
            3 => self.add_rows::<_, 3>(simd, panel, out),
            _ => self.add_rows::<_, 4>(simd, panel, out),
        });
    }

    #[inline(always)]
    fn add_rows<S: Simd, const LINES: usize>(
        &self,
        simd: S,
        panel: Panel<'_, i16>,
        out: &mut [i16],
    ) {
        let (lines, step) = (panel.values.as_chunks::<32>().0, panel.stride / 32);
        let zeros = [i16x32::splat(simd, 0); LINES];
        let mut sums = zeros;
        for (plan, out) in
            self.plans.iter().zip(out.as_chunks_mut::<32>().0.as_chunks_mut::<LINES>().0)
        {
            match &plan.subtract {
                None => sums = zeros,
                Some(subtract) => {
                    for &index in self.indices.get(subtract) {
                        let start = index as usize * step;
                        for (sum, line) in sums.iter_mut().zip(&lines[start..start + LINES]) {
                            *sum -= i16x32::load_array_ref(simd, line);
                        }
                    }
                }
            }
            for &index in self.indices.get(&plan.add) {
                let start = index as usize * step;
                for (sum, line) in sums.iter_mut().zip(&lines[start..start + LINES]) {
                    *sum += i16x32::load_array_ref(simd, line);
                }
            }
            for line in 0..LINES {
                sums[line].store_array(&mut out[line]);
            }
        }
    }
}
