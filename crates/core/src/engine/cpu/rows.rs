//! One thread's share of a batch, and the clamped chains that fill its gaps.

use std::ops::Range;

use harmonium_kernels::{Batch, BitMatrix, Dataset, Row, RowMut, Stream, Sums};

use super::blend::Net;
use crate::gaps::Freedom;

#[derive(Debug, Default)]
#[repr(align(128))] // Threads write to neighbouring groups.
pub(super) struct RowGroup {
    /// The group's places in the batch.
    pub places: Range<usize>,
    /// What its rows send to the hidden layer.
    pub sums: Sums,
    /// Its rows of the data.
    rows: Vec<usize>,
    /// Their statistics, unless the data's own rows serve.
    copies: Option<Batch>,
    clamped: Clamped,
}

/// A chain for each row with gaps, in which the known units stay as they are.
#[derive(Debug, Default)]
struct Clamped {
    /// The chains' places in the group.
    members: Vec<usize>,
    visible: Batch,
    hidden: BitMatrix,
    up: Sums,
    down: Sums,
}

/// For each row of the data, the hidden state that its clamped chain last had.
///
/// Going on from there, a few sweeps an update are enough, as they are for persistent chains. One
/// more column says whether the row has had a turn.
pub(super) type Fills = BitMatrix;

impl RowGroup {
    /// Takes the rows `batch[places]` of the data.
    pub fn select(
        &mut self,
        data: &Dataset,
        is_shaded: bool,
        batch: &[usize],
        places: Range<usize>,
        net: &Net,
    ) {
        self.rows.clear();
        self.rows.extend_from_slice(&batch[places.clone()]);
        self.places = places;
        if net.visible.holds_counts() {
            return self.sums.multiply_counts(
                self.rows.iter().map(|&row| data.values.row(row)),
                net.weights.master(),
            );
        }
        let as_bits = matches!(*data.values, Batch::Bits(_)) && net.visible.has_bit_states();
        if !as_bits && net.visible.has_bit_states() && data.unknown.is_none() {
            self.copies = None;
            let rows = self.rows.iter().map(|&row| data.values.row(row));
            return match is_shaded {
                true => self.sums.multiply_shades(rows, net.weights.forward()),
                false => self.sums.multiply(rows, net.weights.master()),
            };
        }
        let copies = self.copies.get_or_insert_default();
        copies.reset(self.rows.len(), data.units(), as_bits);
        for (index, &row) in self.rows.iter().enumerate() {
            copies.row_mut(index).copy_from(data.values.row(row));
            if let RowMut::Dense(values) = copies.row_mut(index) {
                net.visible.to_statistics(values);
            }
        }
        self.sums.multiply_states(copies, &net.weights);
    }

    /// The statistics of the group's rows.
    pub fn statistics<'a>(&'a self, data: &'a Dataset) -> impl Iterator<Item = Row<'a>> {
        let rows = self.rows.iter().enumerate();
        rows.map(|(index, &row)| {
            self.copies.as_ref().map_or_else(|| data.values.row(row), |it| it.row(index))
        })
    }

    /// Fills the rows' gaps with the states that their chains reach in so many sweeps.
    pub fn fill_gaps(
        &mut self,
        data: &Dataset,
        net: &Net,
        fills: &Fills,
        sweeps: usize,
        stream: Stream,
    ) {
        let Self { places, sums, rows, copies: Some(copies), clamped } = self else { return };
        let Clamped { members, visible, hidden, up, down } = clamped;
        members.clear();
        members.extend((0..rows.len()).filter(|&index| data.gaps(rows[index]).is_some()));
        if members.is_empty() {
            return;
        }
        let stream = |member: usize, number: usize| {
            stream.child((places.start + member) as u64).child(number as u64)
        };
        let (units, mut inputs) = (net.hidden.units(), vec![0.0; net.hidden.units()]);
        visible.reset(members.len(), data.units(), matches!(copies, Batch::Bits(_)));
        hidden.reset(members.len(), units);
        for (chain, &member) in members.iter().enumerate() {
            visible.row_mut(chain).copy_from(copies.row(member));
            if fills.get(rows[member], units) {
                copy_bits(fills.row(rows[member]), hidden.row_mut(chain), units);
            } else {
                sums.inputs(member, 1.0, net.hidden.bias(), &mut inputs);
                net.hidden.draw(
                    &mut inputs,
                    stream(member, 0),
                    RowMut::Bits(hidden.row_mut(chain)),
                );
            }
        }

        let gaps = Vec::from_iter(members.iter().filter_map(|&member| data.gaps(rows[member])));
        let freedom = |gaps: &&[u64]| Freedom::new(&net.visible, gaps, data.mixing.as_deref());
        let freedoms =
            Vec::from_iter(gaps.iter().filter(|_| matches!(copies, Batch::Dense(_))).map(freedom));
        let mut visible_inputs = vec![0.0; data.units()];
        let (mut drawn_bits, mut drawn) =
            (vec![0; data.units().div_ceil(64)], visible_inputs.clone());
        for sweep in 0..sweeps {
            down.multiply_bits(hidden, net.weights.backward());
            for (chain, &member) in members.iter().enumerate() {
                let stream = stream(member, 2 * sweep + 1);
                down.inputs(chain, 1.0, net.visible.bias(), &mut visible_inputs);
                match visible.row_mut(chain) {
                    RowMut::Bits(words) => {
                        net.visible.draw(
                            &mut visible_inputs,
                            stream,
                            RowMut::Bits(&mut drawn_bits),
                        );
                        for ((word, new), free) in
                            words.iter_mut().zip(&drawn_bits).zip(gaps[chain])
                        {
                            *word = *word & !free | new & free;
                        }
                    }
                    RowMut::Dense(statistics) => {
                        net.visible.draw(&mut visible_inputs, stream, RowMut::Dense(&mut drawn));
                        freedoms[chain].set(statistics, &freedoms[chain].restrict(&drawn));
                    }
                }
            }
            up.multiply_states(visible, &net.weights);
            for (chain, &member) in members.iter().enumerate() {
                up.inputs(chain, 1.0, net.hidden.bias(), &mut inputs);
                net.hidden.draw(
                    &mut inputs,
                    stream(member, 2 * sweep + 2),
                    RowMut::Bits(hidden.row_mut(chain)),
                );
            }
        }
        for (chain, &member) in members.iter().enumerate() {
            copies.row_mut(member).copy_from(visible.row(chain));
        }
        sums.multiply_states(copies, &net.weights);
    }

    /// Notes where [`Self::fill_gaps`] left the chains.
    pub fn remember(&self, fills: &mut Fills) {
        let Clamped { members, hidden, .. } = &self.clamped;
        for (chain, &member) in members.iter().enumerate() {
            let (fill, units) = (fills.row_mut(self.rows[member]), hidden.columns());
            copy_bits(hidden.row(chain), fill, units);
            fill[units / 64] |= 1 << (units % 64);
        }
    }
}

/// Copies the first `count` bits, and clears the rest of their last word.
fn copy_bits(from: &[u64], to: &mut [u64], count: usize) {
    let words = count.div_ceil(64);
    to[..words].copy_from_slice(&from[..words]);
    to[words - 1] &= u64::MAX >> (64 * words - count);
}
