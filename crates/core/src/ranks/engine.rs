//! An engine on each rank, which together act as one.

use std::ops::Range;
use std::sync::Arc;

use harmonium_kernels::{BatchBuilder, BitMatrix, Dataset, Row, Stream};

use super::{Share, Team};
use crate::engine::{Appetite, Engine, Memory, Pooling, Start, States, Update};
use crate::likelihood::Expectations;
use crate::{Fault, Path, Rbm};

/// Gives each rank its part of the chains and of each batch. Chains keep their numbers, and so
/// their draws, and what is read back is that of all ranks.
pub struct SpreadEngine {
    inner: Box<dyn Engine>,
    team: Arc<Team>,
    /// The rows, if this rank holds only some of them.
    share: Option<Arc<Share>>,
    batch: Part,
    chains: Part,
}

/// A rank's part of so many rows or chains. If that is none, its engine runs a spare one.
#[derive(Clone, Default)]
struct Part {
    own: Range<usize>,
    all: usize,
}

impl Part {
    fn fraction(&self) -> f32 {
        self.own.len() as f32 / self.all.max(1) as f32
    }

    fn or_spare(&self) -> Range<usize> {
        if self.own.is_empty() { 0..1 } else { self.own.clone() }
    }

    fn stream(&self, stream: Stream) -> Stream {
        stream.skipping(self.own.start as u64)
    }
}

impl SpreadEngine {
    /// For data that every rank has whole.
    pub fn new(inner: Box<dyn Engine>, team: Arc<Team>) -> Self {
        Self { inner, team, share: None, batch: Part::default(), chains: Part::default() }
    }

    /// For batches from the rows of all ranks, numbered end to end.
    pub fn on_share(mut inner: Box<dyn Engine>, share: Arc<Share>) -> Self {
        inner.load_data(Arc::clone(&share.rows));
        let engine = Self::new(inner, Arc::clone(&share.team));
        Self { share: Some(share), ..engine }
    }

    fn even_part(&self, all: usize) -> Part {
        Part { own: self.team.span(all), all }
    }

    /// This rank's rows among those of all.
    fn held_rows(&self) -> Option<Range<usize>> {
        let share = self.share.as_ref()?;
        let end = share.ends[self.team.link().rank()];
        Some(end - share.rows.rows()..end)
    }

    fn of_all_chains(&self, mut own: Vec<f64>) -> Vec<f64> {
        own.truncate(self.chains.own.len());
        self.team.gather(&own).concat()
    }

    /// Each rank's rows of the first block, then those of the second, and so on. Of each of its
    /// blocks, the first `kept` rows count.
    fn joined(&self, own: &BitMatrix, blocks: usize, kept: usize) -> BitMatrix {
        let block = |block: usize| {
            Vec::from_iter(
                own.iter().skip(block * own.rows() / blocks).take(kept).flatten().copied(),
            )
        };
        let all = self.team.gather(&Vec::from_iter((0..blocks).map(block)));
        let words = Vec::from_iter(
            (0..blocks).flat_map(|at| all.iter().flat_map(move |it| &it[at])).copied(),
        );
        let mut joined = BitMatrix::zeros(words.len() / own.columns().div_ceil(64), own.columns());
        joined.words_mut().copy_from_slice(&words);
        joined
    }
}

impl Engine for SpreadEngine {
    fn sibling(&self, rbm: Rbm) -> Result<Box<dyn Engine>, Fault> {
        Ok(Box::new(Self::new(self.inner.sibling(rbm)?, Arc::clone(&self.team))))
    }

    fn appetite(&self) -> Appetite {
        // Ranks report in step, whatever hardware each of them has.
        Appetite::PROCESSOR
    }

    fn threads(&self) -> usize {
        self.inner.threads()
    }

    fn rbm(&self) -> Result<Rbm, Fault> {
        self.inner.rbm()
    }

    fn shape(&self) -> (usize, usize) {
        self.inner.shape()
    }

    fn is_sound(&self) -> Result<bool, Fault> {
        self.inner.is_sound()
    }

    fn load_data(&mut self, data: Arc<Dataset>) {
        self.share = None;
        self.inner.load_data(data);
    }

    fn load_path(&mut self, path: &Path) {
        self.inner.load_path(path);
    }

    fn select_batch(&mut self, rows: &[usize]) {
        let Some(held) = self.held_rows() else {
            self.batch = self.even_part(rows.len());
            return self.inner.select_batch(&rows[self.batch.or_spare()]);
        };
        let own = rows.iter().filter(|row| held.contains(row)).map(|row| row - held.start);
        let (own, first) =
            (Vec::from_iter(own), rows.iter().filter(|&&it| it < held.start).count());
        self.batch = Part { own: first..first + own.len(), all: rows.len() };
        // Chains of counts take their lengths from the spare row, so it must be a random one.
        let spare = [rows[0] % held.len()];
        self.inner.select_batch(if own.is_empty() { &spare } else { &own });
    }

    fn fill_gaps(&mut self, sweeps: usize, stream: Stream) {
        self.inner.fill_gaps(sweeps, self.batch.stream(stream));
    }

    fn draw_from_batch(&mut self, stream: Stream) -> Result<BitMatrix, Fault> {
        let own = self.inner.draw_from_batch(self.batch.stream(stream))?;
        let all = self.joined(&own, 1, self.batch.own.len());
        // The first rows would all be those of the first ranks.
        let count = all.rows().min(Path::MOST_LANDMARKS);
        Ok(all.select(&Vec::from_iter((0..count).map(|at| at * all.rows() / count))))
    }

    fn set_landmarks(&mut self, landmarks: BitMatrix) {
        self.inner.set_landmarks(landmarks);
    }

    fn start_chains(&mut self, start: Start<'_>, stream: Stream) {
        self.chains = match start {
            Start::Batch => self.batch.clone(),
            Start::Blank(count) => self.even_part(count),
            Start::Hidden { states, rungs } => self.even_part(states.rows() / (rungs.len() + 1)),
        };
        let (own, stream) = (self.chains.or_spare(), self.chains.stream(stream));
        match start {
            Start::Batch => self.inner.start_chains(start, stream),
            Start::Blank(_) => self.inner.start_chains(Start::Blank(own.len()), stream),
            Start::Hidden { states, rungs } => {
                let rows = (0..states.rows()).filter(|row| own.contains(&(row % self.chains.all)));
                let states = &states.select(&Vec::from_iter(rows));
                self.inner.start_chains(Start::Hidden { states, rungs }, stream);
            }
        }
    }

    fn advance(&mut self, sweeps: Range<usize>, stream: Stream) {
        self.inner.advance(sweeps, self.chains.stream(stream));
    }

    fn reconstruct(&mut self) {
        self.inner.reconstruct();
    }

    fn anneal(&mut self, places: &[f64], steps: Range<usize>, stream: Stream) {
        self.inner.anneal(places, steps, self.chains.stream(stream));
    }

    fn log_weights(&self) -> Result<Vec<f64>, Fault> {
        Ok(self.of_all_chains(self.inner.log_weights()?))
    }

    fn rounding_gains(&self) -> Result<Vec<f64>, Fault> {
        Ok(self.of_all_chains(self.inner.rounding_gains()?))
    }

    fn states(&self) -> Result<States, Fault> {
        let (States { visible, hidden, renewed }, kept) =
            (self.inner.states()?, self.chains.own.len());
        let mut values = visible.to_matrix().into_values();
        values.truncate(kept * visible.columns());
        let (all, mut joined) =
            (self.team.gather(&(values, renewed.min(kept))), BatchBuilder::new(visible.columns()));
        let rows = all.iter().flat_map(|(values, _)| values.chunks(visible.columns()));
        rows.for_each(|row| joined.push(Row::Dense(row)));
        let renewed = all.iter().map(|(_, renewed)| renewed).sum();
        Ok(States { visible: joined.finish(), hidden: self.joined(&hidden, 1, kept), renewed })
    }

    fn ladder_states(&self) -> Result<BitMatrix, Fault> {
        let own = self.inner.ladder_states()?;
        Ok(self.joined(&own, own.rows() / self.chains.or_spare().len(), self.chains.own.len()))
    }

    fn update(&mut self, update: &Update, exact: Option<&Expectations>, stream: Stream) {
        let share = self.share.as_ref().expect("ranks train on shares");
        let pooling = Pooling {
            fractions: [self.batch.fraction(), self.chains.fraction()],
            totals: &share.totals,
            sum: &|values| self.team.sum(values),
        };
        let stream = stream.child(self.team.link().rank() as u64);
        self.inner.update_pooled(update, exact, &pooling, stream);
    }

    fn update_pooled(&mut self, _: &Update, _: Option<&Expectations>, _: &Pooling<'_>, _: Stream) {
        unreachable!("ranks are not spread over further ranks");
    }

    fn memory(&self) -> Result<Option<Memory>, Fault> {
        let Some(memory) = self.inner.memory()? else { return Ok(None) };
        let rows = self.share.as_ref().map_or(0, |share| share.rows.rows());
        let fills = self.team.any(memory.fills.is_some()).then(|| {
            let none = || BitMatrix::zeros(rows, self.shape().1 + 1);
            self.joined(&memory.fills.clone().unwrap_or_else(none), 1, rows)
        });
        Ok(Some(Memory { fills, ..memory }))
    }

    fn restore(&mut self, memory: &Memory) {
        let fills = memory
            .fills
            .as_ref()
            .zip(self.held_rows())
            .filter(|(all, held)| held.end <= all.rows());
        let fills = fills.map(|(all, held)| all.select(&Vec::from_iter(held)));
        self.inner.restore(&Memory { fills, ..memory.clone() });
    }
}
