//! The engine for processors: threads take groups of chains, and then bands of the weights.

mod blend;
mod chains;
mod jump;
mod learner;
mod replica;
mod rows;
mod statistics;

use std::ops::Range;
use std::sync::Arc;

use blend::{Net, Nets};
use chains::ChainGroup;
use harmonium_kernels::{
    Batch, BitMatrix, Dataset, Moments, Pool, RowMut, Stream, Weights, padded,
};
use learner::Learner;
use rows::{Fills, RowGroup};
use statistics::Statistics;

use super::{Appetite, Engine, Memory, Pooling, Precision, Start, States, Update, sweep_cost};
use crate::likelihood::Expectations;
use crate::rbm::ROWS_PER_TASK;
use crate::units::Total;
use crate::{Fault, Path, Rbm, are_sound};

/// Less work than this (see [`sweep_cost`]) is done sooner than it is handed to another thread.
const LEAST_WORK_PER_TASK: usize = 1 << 19;

/// An [`Engine`] on the vector kernels.
#[derive(Debug)]
pub struct CpuEngine {
    nets: Nets,
    precision: Precision,
    pool: Pool,
    data: Option<Arc<Dataset>>,
    /// Whether the data is sparse, whole and from 0 to 1, so that fixed point serves it as it does bits.
    is_shaded: bool,
    fills: Option<Fills>,
    batch: Vec<RowGroup>,
    chains: Vec<ChainGroup>,
    /// The places of the ladder's rungs below the RBM.
    rungs: Vec<f64>,
    moments: Moments,
    learner: Option<Learner>,
    /// Room for statistics that are summed across ranks.
    pooled: Vec<f32>,
}

impl CpuEngine {
    /// An engine for this machine, on up to this many threads.
    pub fn new(rbm: Rbm, precision: Precision, threads: usize) -> Self {
        let (mut pool, base) = (Pool::new(threads), rbm.visible.clone());
        Self {
            nets: Nets {
                own: Net::new(rbm, precision, &mut pool),
                base,
                anchors: Vec::new(),
                landmarks: BitMatrix::default(),
            },
            precision,
            pool,
            data: None,
            is_shaded: false,
            fills: None,
            batch: Vec::new(),
            chains: Vec::new(),
            rungs: Vec::new(),
            moments: Moments::default(),
            learner: None,
            pooled: Vec::new(),
        }
    }

    /// Divides rows or chains into even groups, the same number for each thread that is worth using.
    fn divide(&self, count: usize) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let worthwhile = sweep_cost(self.shape(), count) / LEAST_WORK_PER_TASK;
        let threads = self.pool.threads().min(worthwhile).max(1);
        let groups = count.div_ceil(ROWS_PER_TASK).next_multiple_of(threads).min(count);
        (0..groups).map(move |group| group * count / groups..(group + 1) * count / groups)
    }

    fn reset_chains(&mut self, count: usize) {
        let spans = self.divide(count);
        self.chains.resize_with(spans.len(), ChainGroup::default);
        for (group, span) in self.chains.iter_mut().zip(spans) {
            group.reset(&self.nets, span, self.rungs.len() + 1);
        }
    }

    fn learn(
        &mut self,
        update: &Update,
        exact: Option<&Expectations>,
        pooling: Option<&Pooling<'_>>,
        stream: Stream,
    ) {
        assert_eq!(exact.is_some(), self.chains.is_empty());
        let data = self.data.clone().expect("data is loaded before an update");
        let is_fixed = self.nets.own.weights.step().is_some()
            && (self.is_shaded || matches!(*data.values, Batch::Bits(_)))
            && self.chains.iter().all(|group| matches!(group.top().visible, Batch::Bits(_)));
        self.gather_moments(
            pooling.map_or([1.0; 2], |it| it.fractions),
            is_fixed && exact.is_none(),
            stream,
        );
        let rows = self.batch.iter().flat_map(|group| group.statistics(&data));
        let chains = self.chains.iter().flat_map(|it| it.top().visible.iter());
        let visible: Vec<_> = rows.chain(chains).collect();
        let net = &mut self.nets.own;
        let learner = self.learner.get_or_insert_with(|| {
            let totals = pooling.map_or_else(|| Total::of_units(&data), |it| it.totals.to_vec());
            Learner::new(net, &net.visible.mean_statistics(&totals), update.ascent.rule.memory())
        });
        let mut statistics = Statistics::Own { moments: &self.moments, visible: &visible };
        if let Some(pooling) = pooling {
            statistics = statistics.summed(net, pooling, &mut self.pooled, &mut self.pool);
        }
        learner.update(net, statistics, exact, update, &mut self.pool);
    }

    /// Stores the hidden means of the batch and of the chains.
    fn gather_moments(&mut self, fractions: [f32; 2], allow_fixed: bool, stream: Stream) {
        let mut batch = self.batch.iter().map(|group| (group.places.clone(), &group.sums));
        let mut chains = self.chains.iter().map(|it| (it.chains.clone(), it.top().own_sums()));
        let counts = [batch.clone().next_back(), chains.clone().next_back()];
        let counts = counts.map(|last| last.map_or(0, |(places, _)| places.end));
        let hidden = &self.nets.own.hidden;
        let [mut data, mut model] =
            self.moments.start(counts, fractions, hidden.units(), allow_fixed);
        // A group of rows and a group of chains make one task, to stay on the thread that made them.
        let mut tasks = Vec::new();
        while batch.len() + chains.len() > 0 {
            tasks.push([
                batch.next().map(|group| (data.split_off(group.0.len()), group)),
                chains.next().map(|group| (model.split_off(group.0.len()), group)),
            ]);
        }
        self.pool.for_each(&mut tasks, |_, phases| {
            let mut padded_means = vec![0.0; padded(hidden.units())];
            for (task, phase) in phases.iter_mut().zip(0..) {
                let Some((writer, (places, sums))) = task else { continue };
                for (row, place) in places.clone().enumerate() {
                    let means = &mut padded_means[..hidden.units()];
                    sums.inputs(row, 1.0, hidden.bias(), means);
                    hidden.to_means(means);
                    writer.write(row, &padded_means, stream.child(phase).child(place as u64));
                }
            }
        });
    }
}

impl Engine for CpuEngine {
    fn sibling(&self, rbm: Rbm) -> Result<Box<dyn Engine>, Fault> {
        Ok(Box::new(Self::new(rbm, self.precision, self.pool.threads())))
    }

    fn appetite(&self) -> Appetite {
        Appetite::PROCESSOR
    }

    fn rbm(&self) -> Result<Rbm, Fault> {
        let Net { visible, hidden, weights } = &self.nets.own;
        Ok(Rbm::new(visible.clone(), hidden.clone(), weights.master().clone()))
    }

    fn shape(&self) -> (usize, usize) {
        (self.nets.own.visible.units(), self.nets.own.hidden.units())
    }

    fn threads(&self) -> usize {
        self.pool.threads()
    }

    fn is_sound(&self) -> Result<bool, Fault> {
        let Net { visible, hidden, weights } = &self.nets.own;
        // Only small weights have fixed-point copies.
        Ok((weights.step().is_some() || are_sound(weights.master().stored()))
            && are_sound(visible.bias())
            && are_sound(hidden.bias()))
    }

    fn load_data(&mut self, data: Arc<Dataset>) {
        assert_eq!(data.units(), self.shape().0);
        self.fills = data.unknown.as_ref().map(|_| Fills::zeros(data.rows(), self.shape().1 + 1));
        self.is_shaded = data.values.is_shaded()
            && data.unknown.is_none()
            && self.nets.own.visible.has_bit_states();
        self.batch.clear();
        self.data = Some(data);
    }

    fn load_path(&mut self, path: &Path) {
        assert!(path.anchors.len() <= Path::MOST_ANCHORS);
        let net = |anchor: &Rbm| Net::new(anchor.clone(), self.precision, &mut self.pool);
        self.nets.anchors = path.anchors.iter().map(net).collect();
        self.nets.landmarks.clone_from(&path.landmarks);
        self.nets.base.clone_from(&path.base.0);
    }

    fn select_batch(&mut self, rows: &[usize]) {
        let spans: Vec<_> = self.divide(rows.len()).collect();
        let data = self.data.as_deref().expect("data is loaded before a batch is selected");
        self.batch.resize_with(spans.len(), RowGroup::default);
        self.pool.for_each(&mut self.batch, |index, group| {
            group.select(data, self.is_shaded, rows, spans[index].clone(), &self.nets.own);
        });
    }

    fn fill_gaps(&mut self, sweeps: usize, stream: Stream) {
        let (Some(data), Some(fills)) = (&self.data, &mut self.fills) else { return };
        self.pool.for_each(&mut self.batch, |_, group| {
            group.fill_gaps(data, &self.nets.own, fills, sweeps, stream);
        });
        self.batch.iter().for_each(|group| group.remember(fills));
    }

    fn draw_from_batch(&mut self, stream: Stream) -> Result<BitMatrix, Fault> {
        let hidden = &self.nets.own.hidden;
        let (mut landmarks, mut inputs) =
            (BitMatrix::zeros(0, hidden.units()), vec![0.0; hidden.units()]);
        for group in &self.batch {
            for (row, place) in
                group.places.clone().enumerate().filter(|it| it.1 < Path::MOST_LANDMARKS)
            {
                group.sums.inputs(row, 1.0, hidden.bias(), &mut inputs);
                hidden.draw(
                    &mut inputs,
                    stream.child(place as u64),
                    RowMut::Bits(landmarks.push_row()),
                );
            }
        }
        Ok(landmarks)
    }

    fn set_landmarks(&mut self, landmarks: BitMatrix) {
        self.nets.landmarks = landmarks;
    }

    fn start_chains(&mut self, start: Start<'_>, stream: Stream) {
        self.rungs.clear();
        match start {
            Start::Batch => {
                self.chains.resize_with(self.batch.len(), ChainGroup::default);
                self.pool.for_each(&mut self.chains, |index, group| {
                    group.start_at_rows(&self.nets, &self.batch[index], stream);
                });
            }
            Start::Blank(count) => self.reset_chains(count),
            Start::Hidden { states, rungs } => {
                let count = states.rows() / (rungs.len() + 1);
                self.rungs.extend_from_slice(rungs);
                self.reset_chains(count);
                for group in &mut self.chains {
                    for (rung, replica) in group.replicas.iter_mut().enumerate() {
                        for (row, chain) in group.chains.clone().enumerate() {
                            replica
                                .hidden
                                .row_mut(row)
                                .copy_from_slice(states.row(rung * count + chain));
                        }
                    }
                }
            }
        }
    }

    fn advance(&mut self, sweeps: Range<usize>, stream: Stream) {
        if self.nets.own.visible.holds_counts() {
            let lengths =
                Vec::from_iter(self.batch.iter().flat_map(|it| it.sums.lengths()).copied());
            for group in &mut self.chains {
                group.replicas[0].lengths =
                    group.chains.clone().map(|it| lengths[it % lengths.len()]).collect();
            }
        }
        let rungs = self.rungs.iter().map(|&place| self.nets.at(place));
        let ladder: Vec<_> = rungs.chain([self.nets.end()]).collect();
        self.pool.for_each_through(&mut self.chains, sweeps, |group, sweeps| {
            sweeps.for_each(|sweep| group.sweep(&self.nets, &ladder, sweep, stream));
        });
    }

    fn reconstruct(&mut self) {
        let model = self.nets.end();
        self.pool.for_each(&mut self.chains, |_, group| {
            group.replicas[0].reconstruct(&self.nets, &model)
        });
    }

    fn anneal(&mut self, places: &[f64], steps: Range<usize>, stream: Stream) {
        assert!(self.rungs.is_empty());
        self.pool.for_each_through(&mut self.chains, steps, |group, steps| {
            group.anneal(&self.nets, places, steps, stream);
        });
    }

    fn log_weights(&self) -> Result<Vec<f64>, Fault> {
        Ok(self.chains.iter().flat_map(|group| group.log_weights.iter().copied()).collect())
    }

    fn rounding_gains(&self) -> Result<Vec<f64>, Fault> {
        Ok(self.chains.iter().flat_map(|group| group.rounding_gains(&self.nets)).collect())
    }

    fn states(&self) -> Result<States, Fault> {
        let of_group = |group: &ChainGroup| {
            let (replica, layer) = (group.top(), &self.nets.own.visible);
            let mut visible = replica.visible.clone();
            if let Batch::Dense(rows) = &mut visible {
                rows.values_mut().chunks_mut(layer.units()).for_each(|row| layer.to_values(row));
            }
            let renewed = replica.is_renewed.iter().filter(|&&it| it).count();
            States { visible, hidden: replica.hidden.clone(), renewed }
        };
        Ok(States::joined(&Vec::from_iter(self.chains.iter().map(of_group)), usize::MAX))
    }

    fn ladder_states(&self) -> Result<BitMatrix, Fault> {
        let mut states = BitMatrix::zeros(0, self.shape().1);
        for rung in 0..=self.rungs.len() {
            self.chains.iter().for_each(|group| states.append(&group.replicas[rung].hidden));
        }
        Ok(states)
    }

    fn update(&mut self, update: &Update, exact: Option<&Expectations>, stream: Stream) {
        self.learn(update, exact, None, stream);
    }

    fn update_pooled(
        &mut self,
        update: &Update,
        exact: Option<&Expectations>,
        pooling: &Pooling<'_>,
        stream: Stream,
    ) {
        self.learn(update, exact, Some(pooling), stream);
    }

    fn memory(&self) -> Result<Option<Memory>, Fault> {
        let learned = self.learner.as_ref().map(|learner| learner.memory(&self.nets.own));
        Ok(learned.map(|memory| Memory { fills: self.fills.clone(), ..memory }))
    }

    fn restore(&mut self, memory: &Memory) {
        let net = &mut self.nets.own;
        let step = memory
            .step
            .filter(|_| self.precision == Precision::Auto && net.visible.log_sigma().is_none());
        if step != net.weights.step() {
            net.weights = Weights::with_step(net.weights.master().clone(), step, &mut self.pool);
        }
        self.learner = Some(Learner::from_memory(net, memory));
        if let (Some(ours), Some(theirs)) = (&mut self.fills, &memory.fills)
            && ours.rows() == theirs.rows()
        {
            ours.clone_from(theirs);
        }
    }
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::{Matrix, Tiled};

    use super::*;
    use crate::units::Layer;

    #[test]
    fn an_update_has_work_for_each_of_many_threads() {
        let [visible, hidden] = [784, 500].map(|units| Layer::bernoulli(vec![0.0; units]));
        let rbm = Rbm::new(visible, hidden, Tiled::from_matrix(&Matrix::zeros(784, 500)));
        for threads in [16, 24] {
            let engine = CpuEngine::new(rbm.clone(), Precision::Auto, threads);
            let sizes = Vec::from_iter(engine.divide(100).map(|group| group.len()));
            assert_eq!((sizes.len(), sizes.iter().sum()), (threads, 100));
            assert!(sizes.iter().all(|size| size.abs_diff(100 / threads) <= 1));
            assert!(engine.nets.own.weights.bands() >= threads);
        }
    }
}
