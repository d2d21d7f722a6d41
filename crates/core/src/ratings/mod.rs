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

impl Rater {
    /// Whether no parameter is NaN or absurdly large.
    pub fn is_sound(&self) -> bool {
        let matrices =
            [&self.weights, &self.presence_weights, &self.level_biases].map(Matrix::values);
        let vectors =
            [&*self.shared_level_bias, &self.column_bias, &self.row_bias, &self.hidden_bias];
        matrices.into_iter().chain(vectors).all(are_sound)
    }

    /// The hidden inputs that do not depend on the levels of a row's entries.
    fn presence_inputs(&self, entries: Row<'_>) -> Vec<f32> {
        let (mut sums, mut count) = (vec![0.0; self.hidden_bias.len()], 0.0f32);
        for_each_entry(entries, |column, _| {
            vector::add_scaled(&mut sums, 1.0, self.presence_weights.row(column));
            count += 1.0;
        });
        let mut inputs = self.hidden_bias.clone();
        vector::add_scaled(&mut inputs, count.max(1.0).sqrt().recip(), &sums);
        inputs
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

    /// For each of `columns`, the probabilities of its levels given the row's other entries, with
    /// the hidden layer summed out.
    pub fn predict(&self, row: usize, entries: Row<'_>, columns: &[usize]) -> Matrix {
        let (mut inputs, mut known) = (self.presence_inputs(entries), Vec::new());
        for_each_entry(entries, |column, level| {
            vector::add_scaled(&mut inputs, self.values[level], self.weights.row(column));
            known.push((column, self.values[level]));
        });
        let (mut all, mut moved) =
            (Matrix::zeros(columns.len(), self.values.len()), inputs.clone());
        let as_is = vector::softplus_sum(&inputs);
        for (index, &column) in columns.iter().enumerate() {
            // An entry that is there already must not vouch for itself.
            let own = known.binary_search_by_key(&column, |it| it.0).map_or(0.0, |at| known[at].1);
            self.level_inputs(row, column, 0.0, all.row_mut(index));
            for (input, value) in all.row_mut(index).iter_mut().zip(&self.values) {
                vector::scale_and_add(self.weights.row(column), value - own, &inputs, &mut moved);
                *input += (vector::softplus_sum(&moved) - as_is) as f32;
            }
            vector::softmax(all.row_mut(index));
        }
        all
    }
}
