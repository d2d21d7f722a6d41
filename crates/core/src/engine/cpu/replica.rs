//! The states of some chains under one model, and the half steps that move them.

use harmonium_kernels::{Batch, BitMatrix, Factor, Matrix, Row, RowMut, Stream, Sums, vector};

use super::blend::{Blend, Nets};

/// Chains that walk the weights together, so that each tile is fetched once for all of them.
#[derive(Debug, Default)]
pub(super) struct Replica {
    /// The statistics of the visible units.
    pub visible: Batch,
    pub hidden: BitMatrix,
    /// What stands in for that if the hidden units are Gaussian. Such chains serve only CD.
    real_hidden: Matrix,
    /// Whether each state has been at the start of the path, where it is drawn independently.
    pub is_renewed: Vec<bool>,
    /// For counts, the words in each state.
    pub lengths: Vec<f32>,
    multinomial: vector::Multinomial,
    /// What `visible` sends to the hidden layer, and `hidden` to the visible, through each net.
    up: Vec<Sums>,
    down: Vec<Sums>,
    /// A bit for each net whose `up` is that of `visible` as it is.
    sent: u64,
    inputs: Inputs,
    earlier_inputs: Inputs,
}

#[derive(Debug, Default)]
struct Inputs {
    mixed: Vec<f32>,
    partial: Vec<f32>,
}

impl Inputs {
    fn of(
        &mut self,
        row: usize,
        sums: &[Sums],
        terms: &[(usize, f32)],
        bias: &[f32],
    ) -> &mut [f32] {
        let (mixed, partial) = (&mut self.mixed[..bias.len()], &mut self.partial[..bias.len()]);
        match *terms {
            [] => mixed.copy_from_slice(bias),
            [(net, share)] => sums[net].inputs(row, share, bias, mixed),
            [(first, first_share), (second, share), ..] => {
                sums[first].inputs(row, first_share, bias, partial);
                sums[second].inputs(row, share, partial, mixed);
            }
        }
        mixed
    }
}

impl Replica {
    /// Becomes this many chains, with every unit off.
    pub fn reset(&mut self, nets: &Nets, count: usize) {
        let (visible, hidden) = (nets.own.visible.units(), nets.own.hidden.units());
        self.visible.reset(count, visible, nets.own.visible.log_sigma().is_none());
        self.hidden.reset(count, hidden);
        self.real_hidden.reset(if nets.own.hidden.has_bit_states() { 0 } else { count }, hidden);
        self.is_renewed.clear();
        self.is_renewed.resize(count, false);
        self.sent = 0;
        for Inputs { mixed, partial } in [&mut self.inputs, &mut self.earlier_inputs] {
            mixed.resize(visible.max(hidden), 0.0);
            partial.resize(visible.max(hidden), 0.0);
        }
        self.make_room(nets);
    }

    fn make_room(&mut self, nets: &Nets) {
        self.up.resize_with(nets.anchors.len() + 1, Sums::default);
        self.down.resize_with(nets.anchors.len() + 1, Sums::default);
    }

    /// What the visible states send through the engine's own weights.
    pub fn own_sums(&self) -> &Sums {
        &self.up[Nets::OWN]
    }

    /// Stands in for visible states that have these sums, and that need not be bits.
    pub fn adopt_sums(&mut self, sums: &Sums) {
        self.up[Nets::OWN].copy_from(sums);
        self.sent = 1 << Nets::OWN;
    }

    pub fn draw_visible(&mut self, nets: &Nets, model: &Blend, stream: impl Fn(usize) -> Stream) {
        self.send_down(nets, model);
        let layer = &nets.own.visible;
        if layer.holds_counts() {
            self.visible.reset_sparse(layer.units());
        }
        for row in 0..self.hidden.rows() {
            let inputs = self.inputs.of(row, &self.down, &model.terms, &model.visible_bias);
            if layer.holds_counts() {
                self.multinomial.set(inputs);
                self.multinomial.draw(self.lengths[row] as usize, 1.0, stream(row));
                self.visible.push_sparse(self.multinomial.take());
            } else {
                model.draw_visible(layer, inputs, stream(row), self.visible.row_mut(row));
            }
        }
        self.sent = 0;
        if model.terms.is_empty() {
            self.is_renewed.fill(true);
        }
    }

    pub fn draw_hidden(&mut self, nets: &Nets, model: &Blend, stream: impl Fn(usize) -> Stream) {
        self.send_up(nets, model);
        for row in 0..self.hidden.rows() {
            let inputs = self.inputs.of(row, &self.up, &model.terms, &model.hidden_bias);
            let state = match self.real_hidden.rows() {
                0 => RowMut::Bits(self.hidden.row_mut(row)),
                _ => RowMut::Dense(self.real_hidden.row_mut(row)),
            };
            nets.own.hidden.draw(inputs, stream(row), state);
        }
    }

    /// Makes the visible layer its means.
    pub fn reconstruct(&mut self, nets: &Nets, model: &Blend) {
        let (mut means, layer) = (self.visible_inputs(nets, model), &nets.own.visible);
        means.values_mut().chunks_mut(layer.units()).for_each(|row| layer.to_means(row));
        (self.visible, self.sent) = (Batch::Dense(means), 0);
        self.send_up(nets, model);
    }

    /// The inputs of the visible layer, a row for each chain.
    pub fn visible_inputs(&mut self, nets: &Nets, model: &Blend) -> Matrix {
        self.send_down(nets, model);
        let mut inputs = Matrix::zeros(self.hidden.rows(), model.visible_bias.len());
        for row in 0..inputs.rows() {
            inputs.row_mut(row).copy_from_slice(self.inputs.of(
                row,
                &self.down,
                &model.terms,
                &model.visible_bias,
            ));
        }
        inputs
    }

    /// `−F(v)` for each chain, without the squares of Gaussian units.
    pub fn log_weights(&mut self, nets: &Nets, model: &Blend) -> Vec<f64> {
        self.send_up(nets, model);
        let of_row = |(row, state)| {
            let inputs = self.inputs.of(row, &self.up, &model.terms, &model.hidden_bias);
            dot(state, &model.visible_bias) + nets.own.hidden.log_normalizer(inputs)
        };
        self.visible.iter().enumerate().map(of_row).collect()
    }

    fn send_down(&mut self, nets: &Nets, model: &Blend) {
        self.make_room(nets);
        for &(net, _) in &model.terms {
            match (nets.get(net).weights.backward(), self.real_hidden.rows()) {
                (Factor::Float(weights), rows @ 1..) => self.down[net]
                    .multiply((0..rows).map(|row| Row::Dense(self.real_hidden.row(row))), weights),
                (weights, _) => self.down[net].multiply_bits(&self.hidden, weights),
            }
        }
    }

    fn send_up(&mut self, nets: &Nets, model: &Blend) {
        for &(net, _) in &model.terms {
            if self.sent >> net & 1 == 0 {
                let weights = &nets.get(net).weights;
                match nets.own.visible.holds_counts() {
                    true => self.up[net].multiply_counts(self.visible.iter(), weights.master()),
                    false => self.up[net].multiply_states(&self.visible, weights),
                }
                self.sent |= 1 << net;
            }
        }
    }

    /// Adds `sign × (F_from(v) − F_to(v))` to each chain's total.
    pub fn add_gains(
        &mut self,
        nets: &Nets,
        [from, to]: [&Blend; 2],
        sign: f64,
        totals: &mut [f64],
    ) {
        self.send_up(nets, from);
        self.send_up(nets, to);
        let mut slope = vec![0.0; to.visible_bias.len()];
        vector::scale_and_add(&from.visible_bias, -1.0, &to.visible_bias, &mut slope);
        let is_bent = !from.spreads.is_empty() || !to.spreads.is_empty();
        let units = 0..if is_bent { slope.len() } else { 0 };
        let bend = Vec::from_iter(units.map(|unit| to.curvature(unit) - from.curvature(unit)));
        let mut secant = bend.clone();
        for (row, total) in totals.iter_mut().enumerate() {
            // Hidden units are binary wherever there is a path.
            let rise = vector::softplus_rise(
                self.earlier_inputs.of(row, &self.up, &from.terms, &from.hidden_bias),
                self.inputs.of(row, &self.up, &to.terms, &to.hidden_bias),
            );
            let own = match self.visible.row(row) {
                Row::Dense(statistics) if is_bent => {
                    secant.copy_from_slice(&bend);
                    vector::multiply(&mut secant, statistics);
                    vector::dot(&secant, statistics) + vector::dot(&slope, statistics)
                }
                state => dot(state, &slope),
            };
            *total += sign * (own + rise);
        }
    }

    /// Exchanges one chain's visible state with the same chain's in `other`.
    pub fn swap(&mut self, other: &mut Self, row: usize) {
        self.visible.row_mut(row).swap(other.visible.row_mut(row));
        std::mem::swap(&mut self.is_renewed[row], &mut other.is_renewed[row]);
        (self.sent, other.sent) = (0, 0);
    }
}

fn dot(state: Row<'_>, vector: &[f32]) -> f64 {
    match state {
        Row::Bits(words) => vector::masked_sum(vector, words),
        Row::Dense(values) => vector::dot(values, vector),
        Row::Sparse(..) => state.dot(vector),
    }
}
