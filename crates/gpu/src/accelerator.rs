//! The door to the crate: an adapter, and which jobs it takes.

use std::sync::Arc;

use harmonium_core::engine::{Accelerator, Engine, Needs, Precision};
use harmonium_core::units::Kind;
use harmonium_core::{Fault, Interrupted, Progress, Rbm};
use harmonium_kernels::{Batch, Dataset, Matrix};

use crate::device::Device;
use crate::engine::GpuEngine;
use crate::net::{Net, sweeps_within_turns};
use crate::pages::{MOST_PER_PAGE, Pages};
use crate::rows::Rows;

/// A dispatch has at most 65,535 workgroups along an axis, and those of an update 32 units each.
const MOST_UNITS: usize = 2_000_000;
/// The bytes of rows that are transformed at once.
const TRANSFORMED: usize = 1 << 28;

/// An open adapter.
pub struct Gpu(Arc<Device>);

impl Gpu {
    /// Opens the best adapter with this in its name or, with no name, the best real card.
    pub fn open(name: Option<&str>) -> Result<Self, Fault> {
        Ok(Self(Arc::new(Device::open(name)?)))
    }

    /// The same as if it held only so many bytes in a buffer, and did so much work at once.
    pub fn open_small(
        name: Option<&str>,
        largest_buffer: usize,
        largest_budget: usize,
    ) -> Result<Self, Fault> {
        let mut device = Device::open(name)?;
        (device.largest_buffer, device.largest_budget) = (largest_buffer, largest_budget);
        Ok(Self(Arc::new(device)))
    }

    /// Ends the device as a crash of its driver would.
    pub fn lose(&self) {
        self.0.raw.destroy();
    }
}

impl Accelerator for Gpu {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn lacks(&self, rbm: &Rbm, needs: Needs) -> Option<&'static str> {
        let ((visible, hidden), top) = (rbm.shape(), rbm.hidden());
        let is_plain = top.layout().is_all(Kind::Bernoulli)
            || (top.layout().is_all(Kind::Gaussian)
                && top.log_sigma().into_iter().flatten().all(|&it| it == 0.0));
        if visible.min(hidden) == 0 {
            return Some("a model with nothing left open");
        }
        let is_too_wide = visible.max(hidden) > MOST_UNITS
            || (self.0.is_software && sweeps_within_turns(rbm) == 0);
        let reasons = [
            (rbm.visible().holds_counts(), "a model of word counts"),
            (!is_plain, "a hidden layer of mixed kinds"),
            (is_too_wide, "a model this wide"),
            (needs.tempering, "tempering"),
            (needs.jumps, "jumping between modes"),
            (needs.exact, "exact training"),
            (needs.pooling, "training on ranks"),
            (needs.mixed_gaps, "filling gaps in whitened columns"),
        ];
        reasons.into_iter().find_map(|(holds, what)| holds.then_some(what))
    }

    fn engine(
        &self,
        rbm: Rbm,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Engine>, Fault> {
        Ok(Box::new(GpuEngine::new(&self.0, &rbm, precision, threads)?))
    }

    fn hidden_means(
        &self,
        rbm: &Rbm,
        visible: &Batch,
        progress: Progress<'_>,
    ) -> Result<Matrix, Interrupted> {
        let (net, mut batch) = (Net::new(&self.0, rbm, Precision::F32)?, Pages::default());
        let at_once = (TRANSFORMED / net.shape.chain_bytes()).clamp(1, MOST_PER_PAGE);
        let mut means = Vec::with_capacity(visible.rows() * net.shape.hidden);
        for first in (0..visible.rows()).step_by(at_once) {
            let part = first..visible.rows().min(first + at_once);
            let mut rows = Rows::new(&net, Arc::new(Dataset::from(visible.select(part.clone()))));
            rows.select(&net, &Vec::from_iter(0..part.len()), &mut batch)?;
            means.append(&mut batch.hidden_means(&net)?);
            progress(part.end as f64 / visible.rows() as f64)?;
        }
        Ok(Matrix::new(visible.rows(), net.shape.hidden, means))
    }
}
