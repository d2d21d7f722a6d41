//! Ratings: each row is a machine of its own, with a softmax unit for only the columns that it has.
//!
//! Rows are users and columns items, or the other way round; the machines share their weights
//! (Salakhutdinov, Mnih and Hinton 2007). With level `k` in column `i` having the value `xₖ`, a row
//! `r` of `n` entries has
//!
//! `−E = Σᵢ [aₖ + Bᵢₖ + xₖ (bᵢ + dᵣ + Wᵢ·h)] + (c + Σᵢ Uᵢ / √n)·h`.
//!
//! One vector `Wᵢ` serves all levels, which keeps their order. `Uᵢ` is the effect of having the
//! entry at all. In a batch of ratings, a value is the number of its level, counted from 1.

mod training;

use harmonium_kernels::{Matrix, Row, vector};
pub use training::RatingTrainer;

use crate::are_sound;

/// The parameters of all rows' machines.
#[derive(Clone, Debug, PartialEq)]
pub struct Rater {
    /// `x`.
    pub values: Vec<f32>,
    /// `W`, columns × hidden.
    pub weights: Matrix,
    /// `U`, likewise.
    pub presence_weights: Matrix,
    /// `B`, columns × levels.
    pub level_biases: Matrix,
    /// `a`.
    pub shared_level_bias: Vec<f32>,
    /// `b`.
    pub column_bias: Vec<f32>,
    /// `d`.
    pub row_bias: Vec<f32>,
    /// `c`.
    pub hidden_bias: Vec<f32>,
}

/// Calls `visit(column, level)` for each entry of a row.
fn for_each_entry(entries: Row<'_>, mut visit: impl FnMut(usize, usize)) {
    entries.for_each_nonzero(|column, number| visit(column, number as usize - 1));
}

/// `1/√n`.
fn presence_scale(entries: usize) -> f32 {
    (entries.max(1) as f32).sqrt().recip()
}

impl Rater {
    /// Whether no parameter is NaN or absurdly large.
    pub fn is_sound(&self) -> bool {
        let matrices =
            [&self.weights, &self.presence_weights, &self.level_biases].map(Matrix::values);
        let vectors =
            [&*self.shared_level_bias, &self.column_bias, &self.row_bias, &self.hidden_bias];
        matrices.into_iter().chain(vectors).all(are_sound)
    }

    /// `Σᵢ Uᵢ` over a row's entries.
    fn presence_sums(&self, entries: Row<'_>) -> Vec<f32> {
        let mut sums = vec![0.0; self.hidden_bias.len()];
        for_each_entry(entries, |column, _| {
            vector::add_scaled(&mut sums, 1.0, self.presence_weights.row(column));
        });
        sums
    }

    /// The inputs of a column's levels, when the hidden layer sends it `signal`.
    #[inline]
    fn level_inputs(&self, row: usize, column: usize, signal: f32, inputs: &mut [f32]) {
        let slope = self.column_bias[column] + self.row_bias[row] + signal;
        let biases = self.shared_level_bias.iter().zip(self.level_biases.row(column));
        for ((input, value), (shared, own)) in inputs.iter_mut().zip(&self.values).zip(biases) {
            *input = shared + own + value * slope;
        }
    }

    /// For each of `columns`, the probabilities of its levels given that the row has it, and given
    /// the row's other entries, with the hidden layer summed out.
    pub fn predict(&self, row: usize, entries: Row<'_>, columns: &[usize]) -> Matrix {
        let (mut rated, mut known) = (self.hidden_bias.clone(), Vec::new());
        for_each_entry(entries, |column, level| {
            vector::add_scaled(&mut rated, self.values[level], self.weights.row(column));
            known.push((column, self.values[level]));
        });
        let (presence, mut inputs, mut moved) =
            (self.presence_sums(entries), rated.clone(), rated.clone());
        let mut all = Matrix::zeros(columns.len(), self.values.len());
        for (index, &column) in columns.iter().enumerate() {
            let own = known.binary_search_by_key(&column, |it| it.0).ok().map(|at| known[at].1);
            let scale = presence_scale(known.len() + usize::from(own.is_none()));
            vector::scale_and_add(&presence, scale, &rated, &mut inputs);
            match own {
                // An entry that is there already must not vouch for itself.
                Some(value) => vector::add_scaled(&mut inputs, -value, self.weights.row(column)),
                None => vector::add_scaled(&mut inputs, scale, self.presence_weights.row(column)),
            }
            let without = vector::softplus_sum(&inputs);
            self.level_inputs(row, column, 0.0, all.row_mut(index));
            for (input, &value) in all.row_mut(index).iter_mut().zip(&self.values) {
                vector::scale_and_add(self.weights.row(column), value, &inputs, &mut moved);
                *input += (vector::softplus_sum(&moved) - without) as f32;
            }
            vector::softmax(all.row_mut(index));
        }
        all
    }
}
