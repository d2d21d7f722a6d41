//! Gathers dispatches into submissions: long enough to pay, and short enough for a watchdog.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use harmonium_core::Fault;
use wgpu::{
    BindGroup, BindGroupDescriptor, BindGroupEntry, BindingResource, Buffer, BufferBinding,
    BufferUsages, CommandEncoder, MapMode, PollType, SubmissionIndex,
};

use crate::device::{Device, LOST};
use crate::kernels::{Family, Kernel};

/// The most words in a script.
pub const LONGEST_SCRIPT: usize = 1 << 15;
/// The coarsest that an adapter may ask for, which is more than a call takes.
const ALIGNMENT: usize = 256;
/// The bytes of the tape that a dispatch sees.
const WINDOW: usize = ALIGNMENT + 4 * LONGEST_SCRIPT;
const TAPE: usize = 1 << 19;
/// If even this much work takes long, the cause is another user of the device.
const LEAST_BUDGET: usize = 1 << 26;
/// The budget doubles after a submission that is over sooner, and halves after a longer wait.
const DURATIONS: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(50)];

pub struct Dispatch<'a> {
    pub kernel: Kernel,
    pub call: &'a [u8],
    pub script: &'a [u32],
    pub buffers: &'a [&'a Buffer],
    pub workgroups: [usize; 2],
    /// About how many weights it visits.
    pub work: usize,
}

struct Pending {
    kernel: Kernel,
    bindings: BindGroup,
    offset: u32,
    workgroups: [u32; 2],
}

struct Submission {
    index: SubmissionIndex,
    work: usize,
    made: Instant,
}

pub struct Recorder {
    device: Arc<Device>,
    /// The calls and scripts of the pending dispatches, and where they go on the device.
    tape: Vec<u8>,
    tape_buffer: Buffer,
    pending: Vec<Pending>,
    bindings: HashMap<Vec<Buffer>, BindGroup>,
    work: usize,
    running: Option<Submission>,
}

impl Recorder {
    pub fn new(device: &Arc<Device>) -> Result<Self, Fault> {
        let size = (TAPE + WINDOW) as u64;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let wanted = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        Ok(Self {
            tape_buffer: device.guard(|| device.raw.create_buffer(&wanted))?,
            device: Arc::clone(device),
            tape: Vec::new(),
            pending: Vec::new(),
            bindings: HashMap::new(),
            work: 0,
            running: None,
        })
    }

    /// The work that one dispatch should stay under.
    pub fn budget(&self) -> usize {
        self.device.budget.load(Ordering::Relaxed).min(self.device.largest_budget)
    }

    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<(), Fault> {
        let Dispatch { kernel, call, script, buffers, workgroups, work } = *dispatch;
        assert!(script.len() <= LONGEST_SCRIPT);
        if self.work + work > self.budget() || self.tape.len() > TAPE {
            self.submit()?;
        }
        let (bindings, offset) = (self.bind(kernel.family, buffers)?, self.tape.len() as u32);
        self.tape.extend_from_slice(call);
        self.tape.extend_from_slice(bytemuck::cast_slice(script));
        self.tape.resize(self.tape.len().next_multiple_of(ALIGNMENT), 0);
        let workgroups = workgroups.map(|count| count as u32);
        self.pending.push(Pending { kernel, bindings, offset, workgroups });
        self.work += work;
        Ok(())
    }

    fn bind(&mut self, family: Family, buffers: &[&Buffer]) -> Result<BindGroup, Fault> {
        let key = Vec::from_iter(buffers.iter().copied().cloned());
        if let Some(known) = self.bindings.get(&key) {
            return Ok(known.clone());
        }
        let size = NonZero::new(WINDOW as u64);
        let window = BufferBinding { buffer: &self.tape_buffer, offset: 0, size };
        let own = buffers.iter().map(|it| it.as_entire_binding());
        let all = (0..).zip([BindingResource::Buffer(window)].into_iter().chain(own));
        let entries =
            &Vec::from_iter(all.map(|(binding, resource)| BindGroupEntry { binding, resource }));
        let wanted = BindGroupDescriptor {
            label: None,
            layout: self.device.kernels.layout(family),
            entries,
        };
        let made = self.device.guard(|| self.device.raw.create_bind_group(&wanted))?;
        Ok(self.bindings.entry(key).or_insert(made).clone())
    }

    /// Starts what is pending, and waits for the submission before it.
    pub fn submit(&mut self) -> Result<(), Fault> {
        if self.pending.is_empty() { Ok(()) } else { self.submit_and(|_| ()) }
    }

    fn submit_and(&mut self, finish: impl FnOnce(&mut CommandEncoder)) -> Result<(), Fault> {
        let Device { raw, queue, kernels, .. } = &*self.device;
        let index = self.device.guard(|| {
            let mut encoder = raw.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for Pending { kernel, bindings, offset, workgroups } in self.pending.drain(..) {
                pass.set_pipeline(&kernels.pipeline(raw, kernel));
                pass.set_bind_group(0, &bindings, &[offset]);
                pass.dispatch_workgroups(workgroups[0], workgroups[1], 1);
            }
            drop(pass);
            finish(&mut encoder);
            queue.write_buffer(&self.tape_buffer, 0, &self.tape);
            queue.submit([encoder.finish()])
        })?;
        let index = index.ok_or_else(|| self.device.fail(LOST))?;
        self.tape.clear();
        self.bindings.clear();
        self.wait()?;
        self.running =
            Some(Submission { index, work: std::mem::take(&mut self.work), made: Instant::now() });
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Fault> {
        let Some(Submission { index, work, made }) = self.running.take() else { return Ok(()) };
        let (device, start) = (&self.device, Instant::now());
        let until_done = PollType::Wait { submission_index: Some(index), timeout: None };
        device.guard(|| device.raw.poll(until_done))?.map_err(|cause| device.fail(cause))?;
        // The host may have been busy in between, so each direction goes by its own safe bound.
        if start.elapsed() > DURATIONS[1] && work > self.budget() / 4 {
            device.budget.fetch_min(LEAST_BUDGET.max(work / 2), Ordering::Relaxed);
        } else if made.elapsed() < DURATIONS[0] {
            device.budget.fetch_max(work.saturating_mul(2), Ordering::Relaxed);
        }
        Ok(())
    }

    /// Changes a buffer after all that has been dispatched.
    pub fn write(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<(), Fault> {
        self.submit()?;
        self.device.guard(|| self.device.queue.write_buffer(buffer, offset as u64, bytes))
    }

    /// The start of a buffer, after all that has been dispatched.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer, count: usize) -> Result<Vec<T>, Fault> {
        let (device, bytes) = (Arc::clone(&self.device), count * size_of::<T>());
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = device.buffer_for(usage, "a result", bytes)?;
        let (sender, receiver) = mpsc::channel();
        self.submit_and(|encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, bytes as u64);
            encoder.map_buffer_on_submit(&staging, MapMode::Read, .., move |outcome| {
                drop(sender.send(outcome))
            });
        })?;
        self.wait()?;
        // Another thread's wait may be the one that makes the call.
        let outcome = receiver.recv().map_err(|cause| device.fail(cause))?;
        outcome.map_err(|cause| device.fail(cause))?;
        let view =
            device.guard(|| staging.get_mapped_range(..))?.map_err(|cause| device.fail(cause))?;
        let mut values = vec![T::zeroed(); count];
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(&view[..bytes]);
        Ok(values)
    }
}
