//! `p(h|v)`. For `p(v|h)`, use [`Rbm::flipped`].

use harmonium_kernels::{Batch, BitMatrix, Matrix, Pool, RowMut, Stream};

use super::Rbm;

impl Rbm {
    /// The mean of each hidden unit, for each row.
    pub fn hidden_means(&self, visible: &Batch, pool: &mut Pool) -> Matrix {
        let mut means = Matrix::zeros(visible.rows(), self.hidden.units());
        self.map_hidden_inputs(visible, pool, means.values_mut(), |_, inputs, out| {
            self.hidden.to_means(inputs);
            self.hidden.to_values(inputs);
            out.copy_from_slice(inputs);
        });
        means
    }

    /// A draw of the hidden layer for each row.
    pub fn draw_hidden(&self, visible: &Batch, stream: Stream, pool: &mut Pool) -> Batch {
        if self.hidden.has_bit_states() {
            return Batch::Bits(self.draw_hidden_bits(visible, stream, pool));
        }
        let mut states = Matrix::zeros(visible.rows(), self.hidden.units());
        self.map_hidden_inputs(visible, pool, states.values_mut(), |row, inputs, state| {
            self.hidden.draw(inputs, stream.child(row as u64), RowMut::Dense(state));
            self.hidden.to_values(state);
        });
        Batch::Dense(states)
    }

    /// [`Self::draw_hidden`] for a layer whose states are bits.
    pub fn draw_hidden_bits(&self, visible: &Batch, stream: Stream, pool: &mut Pool) -> BitMatrix {
        let mut states = BitMatrix::zeros(visible.rows(), self.hidden.units());
        self.map_hidden_inputs(visible, pool, states.words_mut(), |row, inputs, state| {
            self.hidden.draw(inputs, stream.child(row as u64), RowMut::Bits(state));
        });
        states
    }
}
