//! The [`Engine`] that the trainers, samplers and estimators see.

use std::ops::Range;
use std::sync::Arc;

use harmonium_core::engine::{Appetite, Engine, Memory, Pooling, Precision, Start, States, Update};
use harmonium_core::likelihood::Expectations;
use harmonium_core::{Fault, Path, Rbm};
use harmonium_kernels::{Batch, BitMatrix, Dataset, Pool, Stream, Tiled};

use crate::device::Device;
use crate::kernels::{ANNEAL, Family};
use crate::layout::ChainCall;
use crate::learner::Learner;
use crate::net::Net;
use crate::pages::{Job, MOST_PER_PAGE, Pages};
use crate::rows::Rows;
use crate::weights::rounded;

const NOT_OFFERED: &str = "the accelerator says that it lacks this";

pub struct GpuEngine {
    net: Net,
    precision: Precision,
    threads: usize,
    rows: Option<Rows>,
    batch: Pages,
    chains: Pages,
    /// If the chains' sums are up to date, whether those through the anchor are too.
    has_anchor_sums: Option<bool>,
    learner: Option<Learner>,
    /// What the first operation to fail said.
    fault: Option<Fault>,
}

impl GpuEngine {
    pub fn new(
        device: &Arc<Device>,
        rbm: &Rbm,
        precision: Precision,
        threads: usize,
    ) -> Result<Self, Fault> {
        Ok(Self {
            net: Net::new(device, rbm, precision)?,
            precision,
            threads,
            rows: None,
            batch: Pages::default(),
            chains: Pages::default(),
            has_anchor_sums: None,
            learner: None,
            fault: None,
        })
    }

    fn attempt(&mut self, operation: impl FnOnce(&mut Self) -> Result<(), Fault>) {
        if self.fault.is_none() {
            self.fault = operation(self).err();
        }
    }

    /// The net, for reading.
    fn net(&self) -> Result<&Net, Fault> {
        self.fault.clone().map_or(Ok(&self.net), Err)
    }

    /// Sweeps the chains: under the own net, or through places of the path.
    fn sweep(&mut self, entry: &'static str, sweeps: Range<usize>, places: &[f64], stream: Stream) {
        if sweeps.is_empty() {
            return;
        }
        let is_anchored = self.net.kernel(Family::Chains, entry).is_anchored;
        let call = ChainCall {
            is_stale: (self.has_anchor_sums.replace(is_anchored) != Some(is_anchored)).into(),
            ..ChainCall::drawing_from(stream)
        };
        let job = Job { entry, call, ..Job::default() };
        self.attempt(|Self { net, chains, .. }| {
            chains.0.iter().try_for_each(|page| page.sweep(net, job, sweeps.clone(), places))
        });
    }
}

impl Engine for GpuEngine {
    fn sibling(&self, rbm: Rbm) -> Result<Box<dyn Engine>, Fault> {
        Ok(Box::new(Self::new(&self.net.device, &rbm, self.precision, self.threads)?))
    }

    fn appetite(&self) -> Appetite {
        match self.net.device.is_software {
            true => Appetite { updates: 64, ..Appetite::PROCESSOR },
            false => Appetite { chains: MOST_PER_PAGE, speed: 32, updates: 1024 },
        }
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn rbm(&self) -> Result<Rbm, Fault> {
        self.net()?.rbm()
    }

    fn shape(&self) -> (usize, usize) {
        (self.net.shape.visible, self.net.shape.hidden)
    }

    fn is_sound(&self) -> Result<bool, Fault> {
        Ok(self.rbm()?.is_sound())
    }

    fn load_data(&mut self, data: Arc<Dataset>) {
        assert_eq!(data.units(), self.shape().0);
        let is_loaded = |rows: &Rows| Arc::ptr_eq(&rows.data, &data) && data.unknown.is_none();
        if !self.rows.as_ref().is_some_and(is_loaded) {
            self.rows = None;
            self.rows = Some(Rows::new(&self.net, data));
        }
    }

    fn load_path(&mut self, path: &Path) {
        self.has_anchor_sums = None;
        self.attempt(|engine| engine.net.load_path(path));
    }

    fn select_batch(&mut self, selected: &[usize]) {
        self.attempt(|Self { net, rows, batch, .. }| {
            rows.as_mut()
                .expect("data is loaded before a batch is selected")
                .select(net, selected, batch)
        });
    }

    fn fill_gaps(&mut self, sweeps: usize, stream: Stream) {
        self.attempt(|Self { net, rows, batch, .. }| {
            rows.iter_mut().try_for_each(|rows| rows.fill_gaps(net, batch, sweeps, stream))
        });
    }

    fn draw_from_batch(&mut self, _: Stream) -> Result<BitMatrix, Fault> {
        unreachable!("{NOT_OFFERED}")
    }

    fn set_landmarks(&mut self, _: BitMatrix) {
        unreachable!("{NOT_OFFERED}")
    }

    fn start_chains(&mut self, start: Start<'_>, stream: Stream) {
        self.has_anchor_sums = None;
        self.attempt(|Self { net, batch, chains, .. }| match start {
            Start::Batch => {
                chains.resize(net, batch.count())?;
                let job = Job {
                    entry: "start_at_rows",
                    call: ChainCall::drawing_from(stream),
                    ..Job::default()
                };
                let mut pairs = chains.0.iter().zip(&batch.0);
                pairs.try_for_each(|(page, rows)| {
                    page.run(net, &Job { source: Some(&rows.buffer), ..job })
                })
            }
            Start::Blank(count) => {
                chains.start_at_hidden(net, &BitMatrix::zeros(count, net.shape.hidden))
            }
            Start::Hidden { states, rungs: [] } => chains.start_at_hidden(net, states),
            Start::Hidden { .. } => unreachable!("{NOT_OFFERED}"),
        });
    }

    fn advance(&mut self, sweeps: Range<usize>, stream: Stream) {
        self.sweep("advance", sweeps, &[], stream);
    }

    fn reconstruct(&mut self) {
        self.has_anchor_sums = None;
        let job = Job { entry: "reconstruct", ..Job::default() };
        self.attempt(|Self { net, chains, .. }| {
            chains.0.iter().try_for_each(|page| page.run(net, &job))
        });
    }

    fn anneal(&mut self, places: &[f64], steps: Range<usize>, stream: Stream) {
        self.sweep(ANNEAL, steps, places, stream);
    }

    fn log_weights(&self) -> Result<Vec<f64>, Fault> {
        self.chains.log_weights(self.net()?)
    }

    fn rounding_gains(&self) -> Result<Vec<f64>, Fault> {
        if !self.net()?.variant.has_half_weights {
            return Ok(vec![0.0; self.chains.count()]);
        }
        let (exact, states) = (self.rbm()?, Batch::Bits(self.chains.visible_bits(&self.net)?));
        let mut weights = exact.weights().to_matrix();
        weights.values_mut().iter_mut().for_each(|weight| *weight = rounded(*weight));
        let sampled =
            Rbm::new(exact.visible().clone(), exact.hidden().clone(), Tiled::from_matrix(&weights));
        let pool = &mut Pool::new(self.threads);
        let [sampled, exact] = [sampled, exact].map(|rbm| rbm.free_energy(&states, pool));
        Ok(sampled.iter().zip(exact).map(|(sampled, exact)| sampled - exact).collect())
    }

    fn states(&self) -> Result<States, Fault> {
        let net = self.net()?;
        let visible = if net.variant.has_gaussian {
            let (mut rows, [layer, _]) = (self.chains.visible_statistics(net)?, net.layers()?);
            rows.values_mut().chunks_mut(layer.units()).for_each(|row| layer.to_values(row));
            Batch::Dense(rows)
        } else {
            Batch::Bits(self.chains.visible_bits(net)?)
        };
        Ok(States { visible, hidden: self.chains.hidden_bits(net)?, renewed: 0 })
    }

    fn ladder_states(&self) -> Result<BitMatrix, Fault> {
        self.chains.hidden_bits(self.net()?)
    }

    fn update(&mut self, update: &Update, exact: Option<&Expectations>, _: Stream) {
        assert!(exact.is_none(), "{NOT_OFFERED}");
        self.has_anchor_sums = None;
        self.attempt(|Self { net, rows, batch, chains, learner, .. }| {
            let data = &rows.as_ref().expect("data is loaded before an update").data;
            let fresh = || Learner::new(net, data, update.ascent.rule.memory());
            let known = learner.take().map_or_else(fresh, Ok)?;
            learner.insert(known).update(net, batch, chains, update)
        });
    }

    fn update_pooled(&mut self, _: &Update, _: Option<&Expectations>, _: &Pooling<'_>, _: Stream) {
        unreachable!("{NOT_OFFERED}")
    }

    fn memory(&self) -> Result<Option<Memory>, Fault> {
        let net = self.net()?;
        let Some((learner, rows)) = self.learner.as_ref().zip(self.rows.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Memory { fills: rows.fills(net)?, ..learner.memory(net)? }))
    }

    fn restore(&mut self, memory: &Memory) {
        self.attempt(|Self { net, rows, learner, .. }| {
            *learner = Some(Learner::from_memory(net, memory)?);
            rows.as_mut()
                .zip(memory.fills.as_ref())
                .map_or(Ok(()), |(rows, fills)| rows.restore(net, fills))
        });
    }
}
