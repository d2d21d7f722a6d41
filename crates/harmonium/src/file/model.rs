//! A model's tensors and entries.

use std::sync::{Arc, OnceLock};

use harmonium_core::units::{Block, Kind, Layer, Layout};
use harmonium_core::{Independent, Path, Rbm};
use harmonium_data::Schema;
use harmonium_kernels::{Matrix, Tiled};
use serde::{Deserialize, Serialize};

use super::container::{Container, Fault};
use crate::model::{Parts, layout_of};
use crate::{LogZ, Model};

const ANCHORS: &str = "trajectory";
const LANDMARKS: &str = "landmarks";
const BASELINE: &str = "baseline";
const MOST_LOG_SIGMA: f32 = 20.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Blocks {
    pub visible: Vec<Block>,
    hidden: Vec<Block>,
}

impl Blocks {
    pub fn of(rbm: &Rbm) -> Self {
        Self { visible: rbm.visible().layout().blocks(), hidden: rbm.hidden().layout().blocks() }
    }
}

/// The name of something that a layer has beside its parameters. The first layer's are bare.
fn name_in(layer: usize, name: &str) -> String {
    if layer == 0 { name.to_owned() } else { format!("layers.{layer}.{name}") }
}

pub(super) fn write(model: &Model) -> Result<Container<'static>, Fault> {
    let mut container = Container::default();
    for (layer, parts) in model.layers().enumerate() {
        let name = |name: &str| name_in(layer, name);
        write_rbm(&mut container, &format!("layers.{layer}"), &parts.rbm);
        if let Some(Independent(baseline)) = &parts.baseline {
            write_visible(&mut container, &name(BASELINE), baseline);
        }
        for (index, anchor) in parts.anchors.iter().enumerate() {
            write_rbm(&mut container, &format!("{}.{index}", name(ANCHORS)), anchor);
        }
        container.set_states(&name(LANDMARKS), &parts.landmarks);
        container.set_entry(&name("settings"), &parts.settings)?;
        container.set_entry(&name("learning_curve"), &parts.learning_curve)?;
        container.set_entry(&name("log_z"), parts.log_z.get())?;
    }
    container.set_entry("layers", Vec::from_iter(model.machines().map(Blocks::of)))?;
    container.set_entry("schema", &model.parts.schema)?;
    Ok(container)
}

/// The schema, and the units of the visible layer and of each hidden one.
pub(super) fn read_layouts(container: &Container<'_>) -> Result<(Schema, Vec<Arc<Layout>>), Fault> {
    let (layers, schema): (Vec<Blocks>, Schema) =
        (container.entry("layers")?, container.entry("schema")?);
    let first = layers.first().ok_or(Fault::inconsistent("it has no layer"))?;
    let visible = units(&first.visible)?;
    // What the metadata claims must be in the file before anything of that size is made.
    if container.rows("layers.0.weights") != Some(visible) {
        container.tensor("layers.0.weights", &[visible, units(&first.hidden)?])?;
    }
    schema.check(visible).map_err(Fault::inconsistent)?;
    let mut layouts = vec![layout_of(&schema)];
    for (index, Blocks { visible, hidden }) in layers.iter().enumerate() {
        units(visible).and(units(hidden))?;
        let may_be_linear = index > 0 && index + 1 == layers.len();
        let is_usable = matches!(hidden[..], [Block { kind, .. }] if kind == Kind::Bernoulli || (kind == Kind::Gaussian && may_be_linear));
        if !is_usable || *layouts[index] != Layout::from_iter(visible.iter().copied()) {
            return Err(Fault::inconsistent(
                "its kinds of unit are not those of its columns and layers",
            ));
        }
        layouts.push(Arc::new(Layout::from_iter(hidden.iter().copied())));
    }
    Ok((schema, layouts))
}

pub(super) fn read(container: &Container<'_>) -> Result<Parts, Fault> {
    let (schema, layouts) = read_layouts(container)?;
    let mut layers = Vec::new();
    for (layer, sides) in layouts.windows(2).enumerate() {
        let name = |name: &str| name_in(layer, name);
        let rbm = read_rbm(container, &format!("layers.{layer}"), &sides[0], &sides[1])?;
        let has_baseline = container.rows(&format!("{}.visible_bias", name(BASELINE))).is_some();
        let baseline = has_baseline
            .then(|| read_visible(container, &name(BASELINE), &sides[0]).map(Independent))
            .transpose()?;
        let anchors = (0..Path::MOST_ANCHORS)
            .map(|index| format!("{}.{index}", name(ANCHORS)))
            .take_while(|prefix| container.rows(&format!("{prefix}.weights")).is_some())
            .map(|prefix| read_like(container, &prefix, &rbm))
            .collect::<Result<_, _>>()?;
        layers.push(Parts {
            schema: Schema::plain(sides[0].units()),
            landmarks: container.states(&name(LANDMARKS), rbm.shape().1)?.unwrap_or_default(),
            rbm,
            baseline,
            anchors,
            settings: container.entry(&name("settings"))?,
            learning_curve: container
                .entry::<Option<_>>(&name("learning_curve"))?
                .unwrap_or_default(),
            log_z: container
                .entry::<Option<LogZ>>(&name("log_z"))?
                .map_or_else(OnceLock::new, OnceLock::from),
            upper: Vec::new(),
        });
    }
    // Without a checksum, nothing says that log Z is that of these weights.
    if !container.verify()? {
        layers.iter_mut().for_each(|parts| parts.log_z = OnceLock::new());
    }
    let upper = layers.drain(1..).map(Arc::new).collect();
    Ok(Parts { schema, upper, ..layers.remove(0) })
}

pub(super) fn write_rbm(container: &mut Container<'_>, prefix: &str, rbm: &Rbm) {
    let (visible, hidden, weights) = (rbm.visible(), rbm.hidden(), rbm.weights().to_matrix());
    let shape = [visible.units(), hidden.units()];
    container.set_tensor(&format!("{prefix}.weights"), &shape, weights.values());
    container.set_tensor(&format!("{prefix}.hidden_bias"), &shape[1..], hidden.bias());
    write_visible(container, prefix, visible);
}

fn write_visible(container: &mut Container<'_>, prefix: &str, layer: &Layer) {
    container.set_tensor(&format!("{prefix}.visible_bias"), &[layer.units()], layer.stored_bias());
    if let Some(log_sigma) = layer.log_sigma() {
        container.set_tensor(&format!("{prefix}.visible_log_sigma"), &[layer.units()], log_sigma);
    }
}

/// Other parameters for the units of `rbm`.
pub(super) fn read_like(container: &Container<'_>, prefix: &str, rbm: &Rbm) -> Result<Rbm, Fault> {
    read_rbm(container, prefix, rbm.visible().layout(), rbm.hidden().layout())
}

pub(super) fn read_rbm(
    container: &Container<'_>,
    prefix: &str,
    layout: &Arc<Layout>,
    hidden: &Arc<Layout>,
) -> Result<Rbm, Fault> {
    let shape = [layout.units(), hidden.units()];
    let read = |name: &str, shape: &[usize]| container.tensor(&format!("{prefix}.{name}"), shape);
    Ok(Rbm::new(
        read_visible(container, prefix, layout)?,
        Layer::new(Arc::clone(hidden), read("hidden_bias", &shape[1..])?, None),
        Tiled::from_matrix(&Matrix::new(shape[0], shape[1], read("weights", &shape)?)),
    ))
}

fn read_visible(
    container: &Container<'_>,
    prefix: &str,
    layout: &Arc<Layout>,
) -> Result<Layer, Fault> {
    let read = |name: &str| container.tensor(&format!("{prefix}.{name}"), &[layout.units()]);
    let log_sigma = layout.has(Kind::Gaussian).then(|| read("visible_log_sigma")).transpose()?;
    if log_sigma.iter().flatten().any(|log| log.abs() > MOST_LOG_SIGMA) {
        return Err(Fault::inconsistent("a σ is too large or too small to compute with"));
    }
    Ok(Layer::new(Arc::clone(layout), read("visible_bias")?, log_sigma))
}

fn units(blocks: &[Block]) -> Result<usize, Fault> {
    let total = blocks.iter().try_fold(0usize, |total, block| total.checked_add(block.units));
    total.filter(|&total| total > 0).ok_or(Fault::inconsistent("a layer has no units, or too many"))
}
