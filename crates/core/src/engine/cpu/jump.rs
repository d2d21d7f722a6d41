//! A Metropolis–Hastings move that carries a chain between separate modes in one step.
//!
//! The proposal is `q(v) = mean over k of p(v | hₖ)`, for some hidden states called landmarks. It
//! does not depend on where the chain is, so accepting with probability
//! `min(1, p(v′) q(v) / (p(v) q(v′)))` leaves `p` as it is, whatever the landmarks are. The
//! squares of Gaussian units are the same in `p` and in `q`, so both leave them out.

use harmonium_kernels::{Matrix, Stream, Sums, Tiled, vector};

use super::blend::{Blend, Nets};
use super::replica::Replica;

#[derive(Debug, Default)]
pub(super) struct Jumper {
    landmarks: Replica,
    proposals: Replica,
    matches: Sums,
}

impl Jumper {
    /// Offers each chain a new visible state.
    pub fn jump(
        &mut self,
        nets: &Nets,
        model: &Blend,
        chains: &mut Replica,
        stream: impl Fn(usize) -> Stream,
    ) {
        let (count, layer) = (nets.landmarks.rows(), &nets.own.visible);
        self.landmarks.reset(nets, count);
        self.landmarks.hidden.clone_from(&nets.landmarks);
        let inputs: Matrix = self.landmarks.visible_inputs(nets, model);
        let offset = |landmark| {
            let mut scaled = inputs.row(landmark).to_vec();
            vector::multiply(&mut scaled, &model.spreads);
            -layer.log_normalizer(&scaled) as f32
        };
        let offsets: Vec<_> = (0..count).map(offset).collect();

        self.proposals.reset(nets, chains.visible.rows());
        for row in 0..chains.visible.rows() {
            let landmark = stream(row).child(0).below(0, count);
            model.draw_visible(
                layer,
                &mut inputs.row(landmark).to_vec(),
                stream(row).child(1),
                self.proposals.visible.row_mut(row),
            );
        }
        let (columns, mut terms) = (Tiled::from_matrix(&inputs).transposed(), vec![0.0; count]);
        let [here, there] = [&mut *chains, &mut self.proposals].map(|states| {
            let mut log_ratios = states.log_weights(nets, model);
            self.matches.multiply(states.visible.iter(), &columns);
            for (row, log_ratio) in log_ratios.iter_mut().enumerate() {
                self.matches.inputs(row, 1.0, &offsets, &mut terms);
                *log_ratio -= vector::log_sum_exp(&terms);
            }
            log_ratios
        });
        for (row, (here, there)) in here.into_iter().zip(there).enumerate() {
            if f64::from(stream(row).child(2).uniform(0)) < (there - here).exp() {
                // A jump does not undo a visit to the bottom of a ladder.
                self.proposals.is_renewed[row] = chains.is_renewed[row];
                chains.swap(&mut self.proposals, row);
            }
        }
    }
}
