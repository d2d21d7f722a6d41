//! One thread's share of the Markov chains: block Gibbs sampling, tempering and annealing.

use std::ops::Range;

use harmonium_kernels::{Stream, Sums};

use super::blend::{Blend, Nets};
use super::jump::Jumper;
use super::replica::Replica;
use super::rows::RowGroup;
use crate::engine::SWEEPS_PER_JUMP;

#[derive(Debug, Default)]
#[repr(align(128))] // Threads write to neighbouring groups.
pub(super) struct ChainGroup {
    /// The numbers of the group's chains.
    pub chains: Range<usize>,
    /// Their states at each rung of the ladder. The last are those under the RBM itself.
    pub replicas: Vec<Replica>,
    pub log_weights: Vec<f64>,
    jumper: Jumper,
}

/// The streams of one sweep at one rung.
#[derive(Clone, Copy)]
struct Draws {
    stream: Stream,
    first_chain: usize,
    sweep: usize,
    rung: usize,
}

#[derive(Clone, Copy)]
enum Draw {
    Visible,
    Hidden,
    Swap,
    Jump,
}

impl Draws {
    fn of(self, draw: Draw) -> impl Fn(usize) -> Stream {
        let number = (self.sweep as u64) << 16 | (self.rung as u64) << 2 | draw as u64;
        move |row| self.stream.child((self.first_chain + row) as u64).child(number)
    }
}

impl ChainGroup {
    pub fn top(&self) -> &Replica {
        self.replicas.last().expect("chains are started before they are used")
    }

    /// Becomes these chains on so many rungs, with every unit off.
    pub fn reset(&mut self, nets: &Nets, chains: Range<usize>, rungs: usize) {
        self.replicas.resize_with(rungs, Replica::default);
        self.replicas.iter_mut().for_each(|replica| replica.reset(nets, chains.len()));
        self.log_weights.clear();
        self.log_weights.resize(chains.len(), 0.0);
        self.chains = chains;
    }

    pub fn start_at_rows(&mut self, nets: &Nets, rows: &RowGroup, stream: Stream) {
        self.reset(nets, rows.places.clone(), 1);
        let draws = self.draws(stream, 0, 0);
        self.replicas[0].adopt_sums(&rows.sums);
        self.replicas[0].draw_hidden(nets, &nets.end(), draws.of(Draw::Hidden));
    }

    fn draws(&self, stream: Stream, sweep: usize, rung: usize) -> Draws {
        Draws { stream, first_chain: self.chains.start, sweep, rung }
    }

    /// Sweeps each replica under its rung's model. Between the half steps, neighbours may swap.
    pub fn sweep(&mut self, nets: &Nets, ladder: &[Blend], sweep: usize, stream: Stream) {
        let first = self.draws(stream, sweep, 0);
        let draws = |rung| Draws { rung, ..first };
        for (rung, (replica, model)) in self.replicas.iter_mut().zip(ladder).enumerate() {
            replica.draw_visible(nets, model, draws(rung).of(Draw::Visible));
        }
        self.jump_if_due(nets, &ladder[ladder.len() - 1], first);
        // Even pairs and then odd ones keep a state going the same way while its swaps succeed.
        let pairs = ladder.len() - 1;
        for rung in (0..pairs).step_by(2).chain((1..pairs).step_by(2)) {
            let [lower, upper] = &mut self.replicas[rung..rung + 2] else { unreachable!() };
            let (models, mut gains) =
                ([&ladder[rung], &ladder[rung + 1]], vec![0.0; self.chains.len()]);
            lower.add_gains(nets, models, 1.0, &mut gains);
            upper.add_gains(nets, models, -1.0, &mut gains);
            let stream = draws(rung).of(Draw::Swap);
            for (row, gain) in gains.into_iter().enumerate() {
                if f64::from(stream(row).uniform(0)) < gain.exp() {
                    lower.swap(upper, row);
                }
            }
        }
        for (rung, (replica, model)) in self.replicas.iter_mut().zip(ladder).enumerate() {
            replica.draw_hidden(nets, model, draws(rung).of(Draw::Hidden));
        }
    }

    pub fn anneal(
        &mut self,
        nets: &Nets,
        places: &[f64],
        steps: impl Iterator<Item = usize>,
        stream: Stream,
    ) {
        let mut reached = None;
        for step in steps {
            let here = reached.unwrap_or_else(|| nets.at(places[step]));
            let (next, draws) = (nets.at(places[step + 1]), self.draws(stream, step, 0));
            self.replicas[0].draw_visible(nets, &here, draws.of(Draw::Visible));
            self.jump_if_due(nets, &here, draws);
            let replica = &mut self.replicas[0];
            replica.add_gains(nets, [&here, &next], 1.0, &mut self.log_weights);
            replica.draw_hidden(nets, &next, draws.of(Draw::Hidden));
            reached = Some(next);
        }
    }

    fn jump_if_due(&mut self, nets: &Nets, model: &Blend, draws: Draws) {
        if let Some(top) = self.replicas.last_mut()
            && nets.landmarks.rows() > 0
            && draws.sweep.is_multiple_of(SWEEPS_PER_JUMP)
        {
            self.jumper.jump(nets, model, top, draws.of(Draw::Jump));
        }
    }

    /// `F(v)` under the rounded weights minus that under the real ones.
    pub fn rounding_gains(&self, nets: &Nets) -> Vec<f64> {
        let (states, net) = (&self.top().visible, &nets.own);
        if net.weights.step().is_none() {
            return vec![0.0; states.rows()];
        }
        let (mut exact, mut rounded) = (Sums::default(), Sums::default());
        exact.multiply(states.iter(), net.weights.master());
        rounded.multiply_states(states, &net.weights);
        let mut inputs = vec![0.0; net.hidden.units()];
        let mut log_normalizer = |sums: &Sums, row| {
            sums.inputs(row, 1.0, net.hidden.bias(), &mut inputs);
            net.hidden.log_normalizer(&inputs)
        };
        (0..states.rows())
            .map(|row| log_normalizer(&exact, row) - log_normalizer(&rounded, row))
            .collect()
    }
}
