//! Updates, and what they remember.

use std::ops::Range;

use bytemuck::cast_slice;
use harmonium_core::Fault;
use harmonium_core::engine::{Memory, SLIDE, Update};
use harmonium_core::units::Total;
use harmonium_kernels::{Dataset, Matrix, Rule};
use wgpu::Buffer;

use crate::kernels::Family;
use crate::layout::{BIAS_MEMORY, OFFSETS, QUAD, SIGMA_MEMORY, Shape, TILE, UpdateCall};
use crate::net::Net;
use crate::pages::Pages;
use crate::recorder::Dispatch;
use crate::weights;

/// Fewer rows cost less than carrying the sums on to another dispatch does.
const FEWEST_ROWS_AT_ONCE: usize = 128;

pub struct Learner {
    /// The optimiser's averages for each parameter.
    slots: usize,
    /// Those of the weights.
    memory: Buffer,
    notes: Buffer,
    has_hidden_offsets: bool,
}

/// Some rows of a page, and what each counts.
#[derive(Clone)]
struct Run<'a> {
    page: &'a Buffer,
    rows: Range<usize>,
    share: f32,
}

fn runs(pages: &Pages, sign: f32, longest: usize) -> impl Iterator<Item = Run<'_>> {
    let share = sign / pages.count() as f32;
    pages.0.iter().flat_map(move |page| {
        let count = page.chains.len();
        let run =
            move |first| Run { page: &page.buffer, rows: first..count.min(first + longest), share };
        (0..count).step_by(longest).map(run)
    })
}

fn tiles(shape: Shape) -> [usize; 2] {
    shape.quads().map(|quads| quads.div_ceil(TILE as usize))
}

/// An update that takes several dispatches carries its sums from one to the next.
fn notes_bytes(shape: Shape, is_split: bool) -> usize {
    let (quads, tiles) = (shape.quads(), tiles(shape));
    let parts = 2 * tiles[1] * quads[0] + tiles[0] * quads[1];
    QUAD * (2 * shape.all_quads() + parts + usize::from(is_split) * 2 * shape.weight_quads())
}

impl Learner {
    pub fn new(net: &Net, data: &Dataset, slots: usize) -> Result<Self, Fault> {
        let means = net.layers()?[0].mean_statistics(&Total::of_units(data));
        net.write_plane(OFFSETS, [&means, &[]])?;
        Self::blank(net, slots)
    }

    fn blank(net: &Net, slots: usize) -> Result<Self, Fault> {
        Ok(Self {
            slots,
            memory: net.device.buffer("the optimiser", slots * QUAD * net.shape.weight_quads())?,
            notes: net.device.buffer("an update", notes_bytes(net.shape, false))?,
            has_hidden_offsets: false,
        })
    }

    pub fn from_memory(net: &Net, memory: &Memory) -> Result<Self, Fault> {
        let (learner, shape) = (Self::blank(net, memory.optimizer.rows())?, net.shape);
        net.write_plane(OFFSETS, [&memory.visible_offsets, &memory.hidden_offsets])?;
        for slot in 0..learner.slots {
            let (of_weights, rest) =
                memory.optimizer.row(slot).split_at(shape.visible * shape.hidden);
            let (of_visible, rest) = rest.split_at(shape.visible);
            let (of_hidden, of_sigmas) = rest.split_at(shape.hidden);
            let padded = weights::padded(shape, of_weights);
            net.recorder().write(&learner.memory, slot * 4 * padded.len(), cast_slice(&padded))?;
            net.write_plane(BIAS_MEMORY + slot as u32, [of_visible, of_hidden])?;
            net.write_plane(SIGMA_MEMORY + slot as u32, [of_sigmas, &[]])?;
        }
        Ok(Self { has_hidden_offsets: true, ..learner })
    }

    pub fn memory(&self, net: &Net) -> Result<Memory, Fault> {
        let (planes, per_slot) = (net.read_planes()?, 4 * net.shape.weight_quads());
        let (padded, mut values) =
            (net.recorder().read(&self.memory, self.slots * per_slot)?, Vec::new());
        let Shape { visible, hidden } = net.shape;
        let sigmas = net.layers()?[0].log_sigma().map_or(0, <[f32]>::len);
        for (slot, of_weights) in padded.chunks(per_slot).enumerate() {
            values.extend(weights::unpadded(net.shape, of_weights).values());
            values.extend(planes[BIAS_MEMORY as usize + slot].concat());
            values.extend(&planes[SIGMA_MEMORY as usize + slot][0][..sigmas]);
        }
        let optimizer =
            Matrix::new(self.slots, visible * hidden + visible + hidden + sigmas, values);
        let [visible_offsets, hidden_offsets] = planes[OFFSETS as usize].clone();
        Ok(Memory { visible_offsets, hidden_offsets, optimizer, step: None, fills: None })
    }

    fn call(&self, net: &Net, update: &Update) -> UpdateCall {
        let Update { ascent, centering, sparsity, learns_sigma } = *update;
        assert_eq!(ascent.rule.memory(), self.slots);
        UpdateCall {
            units: net.shape.units(),
            debias: ascent.rule.debias(),
            slots: self.slots as u32,
            momentum: if let Rule::Momentum(kept) = ascent.rule { kept } else { 0.0 },
            rate: ascent.rate,
            l1: ascent.l1,
            l2: ascent.l2,
            slide: if self.has_hidden_offsets { SLIDE } else { 1.0 },
            is_centered: centering.into(),
            learns_sigma: learns_sigma.into(),
            sparsity_target: sparsity.map_or(0.0, |it| it.target),
            sparsity_cost: sparsity.map_or(0.0, |it| it.cost),
            ..UpdateCall::default()
        }
    }

    pub fn update(
        &mut self,
        net: &Net,
        batch: &Pages,
        chains: &Pages,
        update: &Update,
    ) -> Result<(), Fault> {
        let longest = (net.chains_at_once() / 2).max(FEWEST_ROWS_AT_ONCE);
        let runs = Vec::from_iter(runs(batch, 1.0, longest).chain(runs(chains, -1.0, longest)));
        let bytes = notes_bytes(net.shape, runs.len() > 2);
        if bytes as u64 > self.notes.size() {
            self.notes = net.device.buffer("an update", bytes)?;
        }
        let (call, [unread, _]) = (self.call(net, update), &net.spares);
        let dispatch = |entry, call: UpdateCall, pages: [&Buffer; 2], workgroups| {
            let work = net.sweep_work(call.row_counts.iter().sum::<u32>() as usize);
            net.recorder().dispatch(&Dispatch {
                kernel: net.kernel(Family::Update, entry),
                call: bytemuck::bytes_of(&call),
                script: &[],
                buffers: &[
                    pages[0],
                    pages[1],
                    &net.vectors,
                    &net.master,
                    &net.copies,
                    &self.memory,
                    &self.notes,
                ],
                workgroups,
                work,
            })
        };
        let ([down, across], none) =
            (tiles(net.shape), Run { page: unread, rows: 0..0, share: 0.0 });
        for (part, pair) in runs.chunks(2).enumerate() {
            let pair = [&pair[0], pair.get(1).unwrap_or(&none)];
            let call = UpdateCall {
                first_rows: pair.map(|run| run.rows.start as u32),
                row_counts: pair.map(|run| run.rows.len() as u32),
                shares: pair.map(|run| run.share),
                has_carry: (part > 0).into(),
                is_last_part: (2 * part + 2 >= runs.len()).into(),
                ..call
            };
            dispatch("step_weights", call, pair.map(|run| run.page), [across, down])?;
        }
        let workgroups = net.shape.all_quads().div_ceil((TILE * TILE) as usize);
        dispatch("step_biases", call, [unread; 2], [workgroups, 1])?;
        self.has_hidden_offsets = true;
        Ok(())
    }
}
