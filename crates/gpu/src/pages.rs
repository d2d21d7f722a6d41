//! Chains, or the rows of a batch, in as many buffers as they need.

use std::ops::Range;

use harmonium_core::Fault;
use harmonium_kernels::Stream;
use wgpu::Buffer;

use crate::kernels::Family;
use crate::layout::ChainCall;
use crate::net::Net;
use crate::recorder::{Dispatch, LONGEST_SCRIPT};

/// So many can be listed in a script, and are fewer than the workgroups that a dispatch may have.
pub const MOST_PER_PAGE: usize = LONGEST_SCRIPT / 2;

pub struct Page {
    pub buffer: Buffer,
    /// The numbers of its chains.
    pub chains: Range<usize>,
}

#[derive(Default)]
pub struct Pages(pub Vec<Page>);

/// A kernel, and what it is run with.
#[derive(Clone, Copy, Default)]
pub struct Job<'a> {
    pub entry: &'static str,
    pub call: ChainCall,
    /// The chains to run, each with its row in the source or sink. Without a list, all run.
    pub list: Option<&'a [[u32; 2]]>,
    /// The models of an annealing run.
    pub shares: &'a [[f32; 3]],
    pub source: Option<&'a Buffer>,
    pub sink: Option<&'a Buffer>,
}

impl ChainCall {
    pub fn drawing_from(stream: Stream) -> Self {
        Self { stream: [stream.key() as u32, (stream.key() >> 32) as u32], ..Self::default() }
    }
}

impl Pages {
    pub fn count(&self) -> usize {
        self.0.last().map_or(0, |page| page.chains.end)
    }

    /// Makes room for so many chains, whose states are left undefined.
    pub fn resize(&mut self, net: &Net, count: usize) -> Result<(), Fault> {
        let bytes = net.shape.chain_bytes();
        let per_page = (net.device.largest_buffer / bytes).clamp(1, MOST_PER_PAGE);
        let mut old = std::mem::take(&mut self.0).into_iter().map(|page| page.buffer);
        for first in (0..count).step_by(per_page) {
            let chains = first..count.min(first + per_page);
            let kept = old.next().filter(|it| it.size() as usize >= chains.len() * bytes);
            let buffer =
                kept.map_or_else(|| net.device.buffer("the chains", chains.len() * bytes), Ok)?;
            self.0.push(Page { buffer, chains });
        }
        Ok(())
    }
}

impl Page {
    pub fn run(&self, net: &Net, job: &Job<'_>) -> Result<(), Fault> {
        let [unread, unwritten] = &net.spares;
        let (anchor, source) =
            (net.anchor.as_ref().unwrap_or(unread), job.source.unwrap_or(unread));
        let buffers = &[
            &net.vectors,
            &net.copies,
            anchor,
            source,
            &self.buffer,
            job.sink.unwrap_or(unwritten),
        ];
        let (count, at_once) =
            (job.list.map_or(self.chains.len(), <[_]>::len), net.chains_at_once());
        for first in (0..count).step_by(at_once) {
            let part = first..count.min(first + at_once);
            let call = ChainCall {
                units: net.shape.units(),
                first_chain: first as u32,
                page_start: self.chains.start as u32,
                is_listed: job.list.is_some().into(),
                ..job.call
            };
            let listed = job.list.map(|list| list[part.clone()].as_flattened());
            net.recorder().dispatch(&Dispatch {
                kernel: net.kernel(Family::Chains, job.entry),
                call: bytemuck::bytes_of(&call),
                script: listed.unwrap_or(bytemuck::cast_slice(job.shares)),
                buffers,
                workgroups: [part.len(), 1],
                work: net.sweep_work(part.len()) * call.sweeps.max(1) as usize,
            })?;
        }
        Ok(())
    }
}
