//! An RBM and its path on the device.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use harmonium_core::engine::{Precision, sweep_cost};
use harmonium_core::units::{Kind, Layer};
use harmonium_core::{Fault, Path, Rbm};
use harmonium_kernels::Tiled;
use wgpu::Buffer;

use crate::device::Device;
use crate::kernels::{ANNEAL, Family, Kernel, Variant};
use crate::layout::{
    ANCHOR, BASE, BIASES, CATEGORICAL, GAUSSIAN, GROUP_ENDS, GROUP_STARTS, KINDS, LOG_SIGMAS, OWN,
    QUAD, Shape, VECTOR_PLANES,
};
use crate::recorder::Recorder;
use crate::weights;

/// Mesa's software driver silently leaves all loops once a thread has made 65,535 turns.
const MOST_TURNS: usize = 50_000;
/// A card takes about as long for fewer chains.
const FULL_CARD: usize = 512;

pub struct Net {
    pub device: Arc<Device>,
    recorder: RefCell<Recorder>,
    pub shape: Shape,
    pub variant: Variant,
    /// The layers as they came, for their kinds of unit.
    layers: [Layer; 2],
    pub vectors: Buffer,
    pub master: Buffer,
    pub copies: Buffer,
    pub anchor: Option<Buffer>,
    /// For the bindings that a kernel does not use: one to read, and one to write.
    pub spares: [Buffer; 2],
    /// The most sweeps for one dispatch.
    pub most_sweeps: usize,
}

/// The sweeps that are sure to stay within [`MOST_TURNS`].
pub fn sweeps_within_turns(rbm: &Rbm) -> usize {
    let shape = Shape { visible: rbm.shape().0, hidden: rbm.shape().1 };
    let [visible, hidden] = shape.quads().map(|quads| quads.div_ceil(shape.lanes()));
    let groups = rbm.visible().layout().cells().map(|(_, units)| units.len());
    let sums = 2 * (shape.quads()[0] * hidden + shape.quads()[1] * visible + 4 * visible * hidden);
    let draws =
        (visible + hidden) * (shape.lanes() / 8 + 24) + visible * 4 * groups.max().unwrap_or(0);
    MOST_TURNS / (sums + draws)
}

impl Net {
    pub fn new(device: &Arc<Device>, rbm: &Rbm, precision: Precision) -> Result<Self, Fault> {
        let shape = Shape { visible: rbm.shape().0, hidden: rbm.shape().1 };
        let has = |kind| rbm.visible().layout().has(kind) || rbm.hidden().layout().has(kind);
        let variant = Variant {
            lanes: shape.lanes(),
            // The correction for rounding would be large for real values.
            has_half_weights: precision == Precision::Auto
                && !has(Kind::Gaussian)
                && weights::fit_halves(rbm.weights().stored()),
            has_gaussian: has(Kind::Gaussian),
            has_categorical: has(Kind::Categorical),
        };
        let padded = weights::padded(shape, rbm.weights().to_matrix().values());
        let spare = || device.buffer("a spare", 0);
        let net = Self {
            device: Arc::clone(device),
            recorder: RefCell::new(Recorder::new(device)?),
            shape,
            variant,
            layers: [rbm.visible().clone(), rbm.hidden().clone()],
            vectors: device
                .buffer("the biases", VECTOR_PLANES as usize * QUAD * shape.all_quads())?,
            master: device.upload("the weights", bytemuck::cast_slice(&padded))?,
            copies: device.upload(
                "the weights",
                &weights::copies(shape, &padded, variant.has_half_weights),
            )?,
            anchor: None,
            spares: [spare()?, spare()?],
            most_sweeps: sweeps_within_turns(rbm).max(1),
        };
        net.write_kinds()?;
        net.write_layers(OWN, [rbm.visible(), rbm.hidden()])?;
        Ok(net)
    }

    pub fn recorder(&self) -> RefMut<'_, Recorder> {
        self.recorder.borrow_mut()
    }

    pub fn kernel(&self, family: Family, entry: &'static str) -> Kernel {
        let is_anchored = entry == ANNEAL && self.anchor.is_some();
        Kernel { family, entry, variant: self.variant, is_anchored }
    }

    /// The work of one sweep of so many chains.
    pub fn sweep_work(&self, chains: usize) -> usize {
        let chains = if self.device.is_software { chains } else { chains.max(FULL_CARD) };
        sweep_cost((self.shape.visible, self.shape.hidden), chains)
    }

    /// The most chains whose sweep fits the budget.
    pub fn chains_at_once(&self) -> usize {
        let fewest = if self.device.is_software { 1 } else { FULL_CARD };
        (self.recorder().budget() / self.sweep_work(fewest)).max(1) * fewest
    }

    /// Sets a plane of the vectors, from the values of the two layers. Absent ones are 0.
    pub fn write_plane(&self, plane: u32, [visible, hidden]: [&[f32]; 2]) -> Result<(), Fault> {
        let mut values = vec![0.0; 4 * self.shape.all_quads()];
        values[..visible.len()].copy_from_slice(visible);
        values[4 * self.shape.quads()[0]..][..hidden.len()].copy_from_slice(hidden);
        let bytes = bytemuck::cast_slice(&values);
        self.recorder().write(&self.vectors, plane as usize * bytes.len(), bytes)
    }

    /// For each plane of the vectors, the values of the two layers.
    pub fn read_planes(&self) -> Result<Vec<[Vec<f32>; 2]>, Fault> {
        let (Shape { visible, hidden }, width) = (self.shape, 4 * self.shape.all_quads());
        let all: Vec<f32> = self.recorder().read(&self.vectors, VECTOR_PLANES as usize * width)?;
        let split = |plane: &[f32]| {
            [plane[..visible].to_vec(), plane[4 * self.shape.quads()[0]..][..hidden].to_vec()]
        };
        Ok(all.chunks(width).map(split).collect())
    }

    fn write_kinds(&self) -> Result<(), Fault> {
        let describe = |layer: &Layer, plane| {
            let of_block = |(kind, span): (Kind, std::ops::Range<usize>)| {
                let value = match (kind, plane) {
                    (Kind::Gaussian, KINDS) => GAUSSIAN as f32,
                    (Kind::Categorical, KINDS) => CATEGORICAL as f32,
                    (Kind::Categorical, GROUP_STARTS) => span.start as f32,
                    (Kind::Categorical, GROUP_ENDS) => span.end as f32,
                    _ => 0.0,
                };
                span.map(move |_| value)
            };
            Vec::from_iter(layer.layout().spans().flat_map(of_block))
        };
        [KINDS, GROUP_STARTS, GROUP_ENDS].into_iter().try_for_each(|plane| {
            let [visible, hidden] = self.layers.each_ref().map(|layer| describe(layer, plane));
            self.write_plane(plane, [&visible, &hidden])
        })
    }

    fn write_layers(&self, net: u32, layers: [&Layer; 2]) -> Result<(), Fault> {
        self.write_plane(BIASES + net, layers.map(Layer::stored_bias))?;
        self.write_plane(LOG_SIGMAS + net, layers.map(|it| it.log_sigma().unwrap_or_default()))
    }

    pub fn load_path(&mut self, path: &Path) -> Result<(), Fault> {
        assert!(path.anchors.len() <= 1 && path.landmarks.rows() == 0);
        self.write_layers(BASE, [&path.base.0, &Layer::bernoulli(Vec::new())])?;
        self.anchor = None;
        if let Some(anchor) = path.anchors.first() {
            self.write_layers(ANCHOR, [anchor.visible(), anchor.hidden()])?;
            let padded = weights::padded(self.shape, anchor.weights().to_matrix().values());
            let copies = weights::copies(self.shape, &padded, self.variant.has_half_weights);
            self.anchor = Some(self.device.upload("an earlier model", &copies)?);
        }
        Ok(())
    }

    /// The shares of the nets at a place of the path.
    pub fn shares(&self, place: f64) -> [f32; 3] {
        let mut shares = [0.0; 3];
        let (from, to, share) = match self.anchor {
            None => (BASE, OWN, place),
            Some(_) if place < 1.0 => (BASE, ANCHOR, place),
            Some(_) => (ANCHOR, OWN, place - 1.0),
        };
        // Both are then exact in `f32`, and add up to 1.
        let rest = 1.0 - share as f32;
        (shares[from as usize], shares[to as usize]) = (rest, 1.0 - rest);
        shares
    }

    /// The visible and the hidden layer as they are now.
    pub fn layers(&self) -> Result<[Layer; 2], Fault> {
        let planes = self.read_planes()?;
        Ok([0, 1].map(|side| {
            let [bias, log_sigma] =
                [BIASES, LOG_SIGMAS].map(|it| planes[(it + OWN) as usize][side].clone());
            self.layers[side].with_parameters(bias, Some(log_sigma))
        }))
    }

    pub fn rbm(&self) -> Result<Rbm, Fault> {
        let [visible, hidden] = self.layers()?;
        let padded = self.recorder().read(&self.master, 4 * self.shape.weight_quads())?;
        Ok(Rbm::new(visible, hidden, Tiled::from_matrix(&weights::unpadded(self.shape, &padded))))
    }
}
