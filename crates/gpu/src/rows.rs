//! The data on the device, the batch that is taken from it, and the chains that fill its gaps.

use std::collections::HashSet;
use std::sync::Arc;

use bytemuck::cast_slice;
use harmonium_core::Fault;
use harmonium_kernels::{Batch, BitMatrix, Dataset, Stream};
use wgpu::Buffer;

use crate::layout::{BITS, ChainCall, FILL_BITS, SPARSE, WORDS};
use crate::net::Net;
use crate::pages::{Job, Page, Pages};
use crate::transfers::words_for;

pub struct Rows {
    pub data: Arc<Dataset>,
    /// All rows, if the device has room for them. Otherwise each batch is sent by itself.
    resident: Option<Sent>,
    /// As [`harmonium_core::engine::Memory::fills`], once a gap has been filled.
    fills: Option<Buffer>,
    /// The rows of the batch.
    selected: Vec<usize>,
}

/// Rows in a buffer, and the call that reads them.
struct Sent {
    buffer: Buffer,
    call: ChainCall,
}

impl Sent {
    fn new(net: &Net, data: &Dataset) -> Result<Self, Fault> {
        let mut compressed = Vec::new();
        let (form, values): (_, &[u8]) = match &*data.values {
            Batch::Bits(bits) => (BITS, cast_slice(bits.words())),
            Batch::Dense(matrix) => (WORDS, cast_slice(matrix.values())),
            Batch::Sparse(_) => {
                compressed.resize(data.rows() + 1, 0);
                for (index, row) in data.values.iter().enumerate() {
                    row.for_each_nonzero(|unit, value| {
                        compressed.extend([unit as u32, value.to_bits()])
                    });
                    compressed[index + 1] = ((compressed.len() - data.rows() - 1) / 2) as u32;
                }
                (SPARSE, cast_slice(&compressed))
            }
        };
        let gaps: &[u8] = data.unknown.as_ref().map_or(&[], |it| cast_slice(it.words()));
        let buffer = net.device.buffer("the rows", values.len() + gaps.len())?;
        net.recorder().write(&buffer, 0, values)?;
        net.recorder().write(&buffer, values.len(), gaps)?;
        let call = ChainCall {
            form,
            start: data.rows() as u32 + 1,
            width: words_for(data.units()) as u32,
            gaps_start: if gaps.is_empty() { 0 } else { values.len() as u32 / 4 },
            ..ChainCall::default()
        };
        Ok(Self { buffer, call })
    }

    fn load(&self, net: &Net, page: &Page, list: Option<&[[u32; 2]]>) -> Result<(), Fault> {
        let source = Some(&self.buffer);
        page.run(net, &Job { entry: "load_rows", call: self.call, list, source, ..Job::default() })
    }
}

impl Rows {
    pub fn new(net: &Net, data: Arc<Dataset>) -> Self {
        Self { resident: Sent::new(net, &data).ok(), data, fills: None, selected: Vec::new() }
    }

    /// Each of the page's places, with its row of the data.
    fn list(&self, page: &Page) -> impl Iterator<Item = [u32; 2]> {
        self.selected[page.chains.clone()].iter().zip(0..).map(|(&row, at)| [at, row as u32])
    }

    pub fn select(&mut self, net: &Net, rows: &[usize], batch: &mut Pages) -> Result<(), Fault> {
        rows.clone_into(&mut self.selected);
        batch.resize(net, rows.len())?;
        batch.0.iter().try_for_each(|page| match &self.resident {
            Some(all) => all.load(net, page, Some(&Vec::from_iter(self.list(page)))),
            None => {
                Sent::new(net, &self.data.select(&rows[page.chains.clone()]))?.load(net, page, None)
            }
        })
    }

    pub fn fill_gaps(
        &mut self,
        net: &Net,
        batch: &Pages,
        sweeps: usize,
        stream: Stream,
    ) -> Result<(), Fault> {
        if self.data.unknown.is_none() {
            return Ok(());
        }
        assert!(self.data.mixing.is_none());
        let width = words_for(net.shape.hidden + 1);
        if self.fills.is_none() {
            self.fills =
                Some(net.device.buffer("the rows with gaps", 4 * width * self.data.rows())?);
        }
        let (fills, call) = (
            self.fills.as_ref(),
            ChainCall { width: width as u32, ..ChainCall::drawing_from(stream) },
        );
        let has_gaps = |&[_, row]: &[u32; 2]| self.data.gaps(row as usize).is_some();
        let lists = Vec::from_iter(
            batch.0.iter().map(|page| Vec::from_iter(self.list(page).filter(has_gaps))),
        );
        for (page, list) in batch.0.iter().zip(&lists) {
            let job = Job { call, list: Some(list), ..Job::default() };
            page.run(net, &Job { entry: "resume_fill", source: fills, ..job })?;
            let call = ChainCall { is_stale: 1, is_clamped: 1, ..call };
            page.sweep(net, Job { entry: "advance", call, ..job }, 0..sweeps, &[])?;
        }
        // A row can be in a batch twice, and only its last chain may write.
        let (mut written, call) = (HashSet::new(), ChainCall { form: FILL_BITS, ..call });
        batch.0.iter().zip(lists).rev().try_for_each(|(page, list)| {
            let list =
                Vec::from_iter(list.into_iter().rev().filter(|&[_, row]| written.insert(row)));
            page.run(
                net,
                &Job { entry: "give", call, list: Some(&list), sink: fills, ..Job::default() },
            )
        })
    }

    pub fn fills(&self, net: &Net) -> Result<Option<BitMatrix>, Fault> {
        let Some(buffer) = &self.fills else { return Ok(None) };
        let mut fills = BitMatrix::zeros(self.data.rows(), net.shape.hidden + 1);
        let words = net.recorder().read(buffer, fills.words().len())?;
        fills.words_mut().copy_from_slice(&words);
        Ok(Some(fills))
    }

    pub fn restore(&mut self, net: &Net, fills: &BitMatrix) -> Result<(), Fault> {
        if self.data.unknown.is_some() && fills.rows() == self.data.rows() {
            self.fills = Some(net.device.upload("the rows with gaps", cast_slice(fills.words()))?);
        }
        Ok(())
    }
}
