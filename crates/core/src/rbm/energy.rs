//! Energy, and the free energy `F(v) = −log Σₕ e^−E(v, h)` with its two ways of splitting.

use harmonium_kernels::{Batch, Matrix, Pool};

use super::Rbm;
use crate::units::softplus;

/// `F = expected_energy − entropy`, both under `p(h|v)`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FreeEnergyParts {
    /// The mean of `E(v, h)`.
    pub expected_energy: f64,
    /// The entropy of `h`.
    pub entropy: f64,
}

impl Rbm {
    /// `E(v, h)` for each pair of rows.
    pub fn energy(&self, visible: &Batch, hidden: &Batch, pool: &mut Pool) -> Vec<f64> {
        self.map_rows(visible, pool, |row, inputs| {
            -self.visible.log_weight(visible.row(row)) - hidden.row(row).dot(inputs)
        })
    }

    /// `F(v)` for each row.
    pub fn free_energy(&self, visible: &Batch, pool: &mut Pool) -> Vec<f64> {
        self.map_rows(visible, pool, |row, inputs| {
            -self.visible.log_weight(visible.row(row)) - self.hidden.log_normalizer(inputs)
        })
    }

    /// The thermodynamic split of `F(v)`, for each row.
    pub fn free_energy_parts(&self, visible: &Batch, pool: &mut Pool) -> Vec<FreeEnergyParts> {
        self.map_rows(visible, pool, |row, inputs| {
            let entropy = self.hidden.entropy(inputs);
            let free_energy =
                -self.visible.log_weight(visible.row(row)) - self.hidden.log_normalizer(inputs);
            FreeEnergyParts { expected_energy: free_energy + entropy, entropy }
        })
    }

    /// Each binary hidden unit's vote on each row. With the visible layer's own log-weight they
    /// add up to `−F(v)`.
    pub fn expert_shares(&self, visible: &Batch, pool: &mut Pool) -> Matrix {
        let mut shares = Matrix::zeros(visible.rows(), self.hidden.units());
        self.map_hidden_inputs(visible, pool, shares.values_mut(), |_, inputs, out| {
            out.iter_mut()
                .zip(inputs)
                .for_each(|(out, input)| *out = softplus((*input).into()) as f32);
        });
        shares
    }
}
