//! An open adapter: its limits, its buffers and its failures.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use harmonium_core::Fault;
use wgpu::{Buffer, BufferDescriptor, BufferUsages, DeviceDescriptor, DeviceType, ErrorFilter};

use crate::adapter;
use crate::kernels::Kernels;
use crate::layout::QUAD;

/// In weights visited: under a tenth of a second on the weakest cards.
const FIRST_BUDGET: usize = 1 << 30;
/// Indices in the shaders have 32 bits, and much larger buffers are often refused anyway.
const LARGEST_BUFFER: u64 = 1 << 30;

pub const LOST: &str = "the device was lost";

pub struct Device {
    pub raw: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub is_software: bool,
    /// In bytes.
    pub largest_buffer: usize,
    /// The work for one submission, which follows the times that submissions take.
    pub budget: AtomicUsize,
    pub largest_budget: usize,
    pub kernels: Kernels,
    /// The first failure, after which nothing on the device can be trusted.
    failure: Arc<OnceLock<String>>,
}

impl Device {
    pub fn open(wanted: Option<&str>) -> Result<Self, Fault> {
        let adapter = adapter::choose(wanted)?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        // Asking for the defaults too refuses an adapter that has less than the shaders need.
        let required_limits = wgpu::Limits {
            max_storage_buffers_per_shader_stage: 8,
            max_storage_buffer_binding_size: largest,
            max_buffer_size: largest,
            ..wgpu::Limits::downlevel_defaults()
        };
        let request =
            adapter.request_device(&DeviceDescriptor { required_limits, ..Default::default() });
        let (raw, queue) = pollster::block_on(request)
            .map_err(|cause| Fault(format!("the GPU {} cannot be opened: {cause}", info.name)))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        raw.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => "it ran out of memory".to_owned(),
                other => other.to_string(),
            });
        }));
        raw.set_device_lost_callback(move |_, _| {
            on_loss.get_or_init(|| LOST.to_owned());
        });
        Ok(Self {
            kernels: Kernels::new(&raw),
            raw,
            queue,
            is_software: info.device_type == DeviceType::Cpu,
            name: info.name,
            largest_buffer: largest.min(LARGEST_BUFFER) as usize,
            budget: AtomicUsize::new(FIRST_BUDGET),
            largest_budget: usize::MAX / 4,
            failure,
        })
    }

    /// Gives the device up.
    pub fn fail(&self, cause: impl Display) -> Fault {
        let cause = self.failure.get_or_init(|| cause.to_string());
        Fault(format!("the GPU {} failed: {cause}", self.name))
    }

    /// Runs calls of `wgpu`, which reports failures to the side, and some of them by a panic.
    pub fn guard<T>(&self, calls: impl FnOnce() -> T) -> Result<T, Fault> {
        let check = || self.failure.get().map_or(Ok(()), |cause| Err(self.fail(cause)));
        check()?;
        let outcome = catch_unwind(AssertUnwindSafe(calls));
        check()?;
        outcome.map_err(|_| self.fail("its driver gave up"))
    }

    /// Zeros, for shaders and copies.
    pub fn buffer(&self, what: &str, bytes: usize) -> Result<Buffer, Fault> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.buffer_for(usage, what, bytes)
    }

    pub fn buffer_for(
        &self,
        usage: BufferUsages,
        what: &str,
        bytes: usize,
    ) -> Result<Buffer, Fault> {
        let too_much = |cause: String| {
            let (name, size) = (&self.name, bytes.div_ceil(1 << 20));
            Fault(format!(
                "the GPU {name} has no room for {what}: that takes {size} MB, {cause}\n  \
                 use fewer hidden units or chains, or the device cpu"
            ))
        };
        if bytes > self.largest_buffer {
            return Err(too_much(format!("and a buffer holds {} MB", self.largest_buffer >> 20)));
        }
        // A binding must hold one element of its array.
        let size = bytes.max(QUAD) as u64;
        let (buffer, error) = self.guard(|| {
            let scope = self.raw.push_error_scope(ErrorFilter::OutOfMemory);
            let wanted =
                BufferDescriptor { label: Some(what), size, usage, mapped_at_creation: false };
            (self.raw.create_buffer(&wanted), pollster::block_on(scope.pop()))
        })?;
        error.map_or(Ok(buffer), |_| Err(too_much("which is not free".to_owned())))
    }

    /// A new buffer with these contents.
    pub fn upload(&self, what: &str, bytes: &[u8]) -> Result<Buffer, Fault> {
        let buffer = self.buffer(what, bytes.len())?;
        self.guard(|| self.queue.write_buffer(&buffer, 0, bytes))?;
        Ok(buffer)
    }
}
