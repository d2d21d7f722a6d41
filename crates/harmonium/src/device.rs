//! Which hardware takes a job: the GPU if there is one and it covers the job, or else the processor.

use std::sync::{Arc, PoisonError};

use harmonium_core::Rbm;
use harmonium_core::engine::{Accelerator, CpuEngine, Engine, Needs};
use harmonium_core::ranks::SpreadEngine;
use harmonium_kernels::{Batch, Matrix};

use crate::{Error, ErrorKind, Event, Result, Runtime, Task};

impl Runtime {
    /// Where to train, sample, anneal and transform: `"cpu"`, `"gpu"` for the best card, or
    /// `"gpu:NAME"` for the adapter with that in its name. Only a name can choose a software driver.
    ///
    /// The adapter is opened at once, and clones of the runtime share it. What the GPU engine does not
    /// cover runs on the processor, with a notice.
    pub fn device(mut self, device: &str) -> Result<Self> {
        self.accelerator = match (device, device.strip_prefix("gpu:").map(str::trim)) {
            ("cpu", _) => None,
            ("gpu", _) => Some(open(None)?),
            (_, Some(name)) if !name.is_empty() => Some(open(Some(name))?),
            _ => {
                let message = format!("the device must be cpu, gpu or gpu:NAME, not {device:?}");
                return Err(Error::new(ErrorKind::Options, message));
            }
        };
        Ok(self)
    }

    /// The name of the GPU, if the device is one.
    pub fn adapter(&self) -> Option<&str> {
        self.accelerator.as_deref().map(Accelerator::name)
    }

    /// Tells, once, that this is not done on the GPU, if there is one.
    pub(crate) fn stay_on_cpu(&self, what: &'static str) {
        let is_news =
            || self.kept_on_cpu.lock().unwrap_or_else(PoisonError::into_inner).insert(what);
        if self.accelerator.is_some() && self.is_observed() && is_news() {
            self.tell(Event::Notice(&format!(
                "{what} runs on the CPU, as the GPU engine does not cover it"
            )));
        }
    }

    fn accelerator_for(&self, rbm: &Rbm, needs: Needs) -> Option<&dyn Accelerator> {
        let accelerator = self.accelerator.as_deref()?;
        let lacking = accelerator.lacks(rbm, needs).inspect(|what| self.stay_on_cpu(what));
        lacking.is_none().then_some(accelerator)
    }

    /// An engine whose chains are spread over the ranks, if there are any.
    pub(crate) fn engine(&self, rbm: Rbm, needs: Needs) -> Result<Box<dyn Engine>> {
        let own = self.own_engine(rbm, needs)?;
        Ok(match self.team() {
            Some(team) => Box::new(SpreadEngine::new(own, Arc::clone(team))),
            None => own,
        })
    }

    pub(crate) fn own_engine(&self, rbm: Rbm, needs: Needs) -> Result<Box<dyn Engine>> {
        Ok(match self.accelerator_for(&rbm, needs) {
            Some(accelerator) => accelerator.engine(rbm, self.precision, self.thread_count())?,
            None => Box::new(CpuEngine::new(rbm, self.precision, self.thread_count())),
        })
    }

    pub(crate) fn hidden_means(&self, rbm: &Rbm, visible: &Batch) -> Result<Matrix> {
        Ok(match self.accelerator_for(rbm, Needs::default()) {
            Some(accelerator) => {
                accelerator.hidden_means(rbm, visible, &mut self.progress(Task::Inferring))?
            }
            None => rbm.hidden_means(visible, &mut self.pool()),
        })
    }
}

#[cfg(feature = "gpu")]
fn open(name: Option<&str>) -> Result<Arc<dyn Accelerator>> {
    Ok(Arc::new(harmonium_gpu::Gpu::open(name)?))
}

#[cfg(not(feature = "gpu"))]
fn open(_: Option<&str>) -> Result<Arc<dyn Accelerator>> {
    let message =
        "this build has no GPU engine\n  build it with the feature gpu, or use the device cpu";
    Err(Error::new(ErrorKind::Device, message))
}
