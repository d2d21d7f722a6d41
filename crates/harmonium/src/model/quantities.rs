//! The model's own quantities, none of which needs `log Z`.
//!
//! Energies are those of the units, so of real columns after their scaling.

use harmonium_core::FreeEnergyParts;
use harmonium_data::schema::Pick;
use harmonium_kernels::{Batch, Dataset, Matrix, Stream};

use super::documents::scale_to_lengths;
use super::{DRAWING_STREAM, GAPS, gaps_stream, hidden_table};
use crate::error::require_result_memory;
use crate::{DataKind, Error, ErrorKind, Model, Result, Table};

impl Model {
    /// The features `p(hⱼ = 1 | the known cells)`, in columns `h0`, `h1`, and so on. In a stack, each
    /// layer is given the means of the one below.
    pub fn transform(&self, visible: &Table) -> Result<Table> {
        Ok(hidden_table("h", Batch::Dense(self.features(&*self.encode(visible)?)?)))
    }

    /// The mean of each column given `h`, for categories the likeliest, and for words their
    /// probabilities.
    pub fn inverse_transform(&self, hidden: &Table) -> Result<Table> {
        Ok(self
            .decode(Batch::Dense(self.means_downward(&*self.encode_hidden(hidden)?)?), Pick::Mean))
    }

    /// [`Self::inverse_transform`] of each row's features; for a document, times its length.
    pub fn reconstruct(&self, visible: &Table) -> Result<Table> {
        let rows = self.encode(visible)?;
        let mut means = self.means_downward(&Batch::Dense(self.features(&rows)?))?;
        if self.kind() == DataKind::Counts {
            scale_to_lengths(&mut means, |row| rows.values.row(row).total());
        }
        Ok(self.decode(Batch::Dense(means), Pick::Mean))
    }

    /// A draw from `p(h | the known cells)` for each row.
    pub fn sample_hidden(&self, visible: &Table, seed: u64) -> Result<Table> {
        let (rows, stream) =
            (self.encode_for("single hidden layer to draw", visible)?, Stream::new(seed));
        let rows = self.infer(|it, pool, progress| {
            it.completed(&rows, stream.child(DRAWING_STREAM), pool, progress)
        })?;
        Ok(hidden_table(
            "h",
            self.parts.rbm.draw_hidden(&rows.values, stream.child(0), &mut self.runtime.pool()),
        ))
    }

    /// A draw from `p(v | h)` for each row. It is independent of [`Self::sample_hidden`]'s draws,
    /// even with the same seed.
    pub fn sample_visible(&self, hidden: &Table, seed: u64) -> Result<Table> {
        self.refuse_deep("single hidden layer to draw from")?;
        let (hidden, stream) = (self.encode_hidden(hidden)?, Stream::new(seed));
        let states = self.draw_visible(&hidden, None, stream.child(1))?;
        Ok(self.decode(states, Pick::Draw(stream.child(DRAWING_STREAM))))
    }

    /// `E(v, h)` for each pair of rows; NaN for a row with gaps.
    pub fn energy(&self, visible: &Table, hidden: &Table) -> Result<Vec<f64>> {
        if visible.rows() != hidden.rows() {
            let (visible, hidden) = (visible.rows(), hidden.rows());
            let message = format!("there are {visible} visible rows, and {hidden} hidden ones");
            return Err(Error::new(ErrorKind::Data, message));
        }
        let (rows, hidden) = (self.encode_for("energy", visible)?, self.encode_hidden(hidden)?);
        Ok(if_complete(
            &rows,
            self.parts.rbm.energy(&rows.values, &hidden, &mut self.runtime.pool()),
        ))
    }

    /// `F(v) = −log Σₕ exp(−E(v, h))` for each row, with its missing cells summed out too.
    pub fn free_energy(&self, visible: &Table) -> Result<Vec<f64>> {
        self.free_energy_of(&*self.encode_for("free energy", visible)?, None)
    }

    /// The mean of `E(v, h)` under `p(h | v)`, for each row; NaN for a row with gaps.
    pub fn expected_energy(&self, visible: &Table) -> Result<Vec<f64>> {
        Ok(self.part_of(&*self.encode_for("free energy to split", visible)?, |parts| {
            parts.expected_energy
        }))
    }

    /// The entropy of `p(h | v)`, for each row; NaN for a row with gaps. The expected energy minus
    /// this is the free energy.
    pub fn entropy(&self, visible: &Table) -> Result<Vec<f64>> {
        Ok(self.part_of(&*self.encode_for("free energy to split", visible)?, |parts| parts.entropy))
    }

    /// Each hidden unit's vote `softplus(cⱼ + v·Wⱼ)`, in columns `expert0`, `expert1`, and so on;
    /// missing for a row with gaps. With the visible layer's own term they add up to `−F(v)`.
    pub fn expert_shares(&self, visible: &Table) -> Result<Table> {
        Ok(hidden_table(
            "expert",
            Batch::Dense(self.expert_shares_of(&*self.encode_for("experts", visible)?)),
        ))
    }

    pub(super) fn free_energy_of(&self, rows: &Dataset, seed: Option<u64>) -> Result<Vec<f64>> {
        self.infer(|it, pool, progress| it.free_energy(rows, gaps_stream(seed), pool, progress))
    }

    pub(super) fn part_of(&self, rows: &Dataset, part: fn(&FreeEnergyParts) -> f64) -> Vec<f64> {
        let parts = self.parts.rbm.free_energy_parts(&rows.values, &mut self.runtime.pool());
        if_complete(rows, parts.iter().map(part).collect())
    }

    pub(super) fn expert_shares_of(&self, rows: &Dataset) -> Matrix {
        let mut shares = self.parts.rbm.expert_shares(&rows.values, &mut self.runtime.pool());
        rows.rows_with_gaps().into_iter().for_each(|row| shares.row_mut(row).fill(f32::NAN));
        shares
    }

    fn features(&self, rows: &Dataset) -> Result<Matrix> {
        require_result_memory(rows.rows(), self.layer_sizes().into_iter().max().unwrap_or(0))?;
        let of_values = self.runtime.hidden_means(&self.parts.rbm, &rows.values)?;
        rows.unknown.iter().for_each(|_| self.runtime.stay_on_cpu(GAPS));
        self.means_upward(self.infer(|it, pool, progress| {
            it.mend_hidden_means(of_values, rows, gaps_stream(None), pool, progress)
        })?)
    }

    pub(super) fn visible_means(&self, hidden: &Batch) -> Matrix {
        self.parts.rbm.flipped().hidden_means(hidden, &mut self.runtime.pool())
    }
}

/// A value for each row, but NaN for those with gaps.
pub(super) fn if_complete(rows: &Dataset, mut values: Vec<f64>) -> Vec<f64> {
    rows.rows_with_gaps().into_iter().for_each(|row| values[row] = f64::NAN);
    values
}
