//! A model's tensors and entries.

use std::sync::{Arc, OnceLock};

use harmonium_core::units::{Block, Kind, Layer, Layout};
use harmonium_core::{Independent, Path, Rbm};
use harmonium_data::Schema;
use harmonium_kernels::{Matrix, Tiled};
use serde::{Deserialize, Serialize};

use super::container::{Container, Fault};
use crate::model::{Parts, layout_of};
use crate::{DataKind, LogZ};

const LAYER: &str = "layers.0";
const ANCHORS: &str = "trajectory";
const LANDMARKS: &str = "landmarks";
const BASELINE: &str = "baseline";
const MOST_LOG_SIGMA: f32 = 20.0;

#[derive(Serialize, Deserialize)]
struct Blocks {
    visible: Vec<Block>,
    hidden: Vec<Block>,
}

impl Blocks {
    fn of(rbm: &Rbm) -> Self {
        Self { visible: rbm.visible().layout().blocks(), hidden: rbm.hidden().layout().blocks() }
    }
}

pub(super) fn write(parts: &Parts) -> Result<Container<'static>, Fault> {
    let mut container = Container::default();
    write_rbm(&mut container, LAYER, &parts.rbm);
    if let Some(Independent(baseline)) = &parts.baseline {
        write_visible(&mut container, BASELINE, baseline);
    }
    for (index, anchor) in parts.anchors.iter().enumerate() {
        write_rbm(&mut container, &format!("{ANCHORS}.{index}"), anchor);
    }
    container.set_states(LANDMARKS, &parts.landmarks);
    container.set_entry("layers", [Blocks::of(&parts.rbm)])?;
    container.set_entry("schema", &parts.schema)?;
    container.set_entry("settings", &parts.settings)?;
    container.set_entry("learning_curve", &parts.learning_curve)?;
    container.set_entry("log_z", parts.log_z.get())?;
    Ok(container)
}

pub(super) fn read(container: &Container<'_>) -> Result<Parts, Fault> {
    if container.kind()? == DataKind::Ratings {
        return Err(Fault::OfRatings);
    }
    let (layers, schema): (Vec<Blocks>, Schema) =
        (container.entry("layers")?, container.entry("schema")?);
    let [blocks] = &*layers else { return Err(Fault::inconsistent("it does not have one layer")) };
    schema.check(units(&blocks.visible)?).map_err(Fault::inconsistent)?;
    let (layout, hidden) =
        (Arc::new(Layout::from_iter(blocks.visible.iter().copied())), units(&blocks.hidden)?);
    let rbm = read_rbm(container, LAYER, &layout, hidden)?;
    if layout != layout_of(&schema)
        || blocks.hidden.iter().any(|block| block.kind != Kind::Bernoulli)
    {
        return Err(Fault::inconsistent("its kinds of unit are not those of its columns"));
    }
    let has_baseline = container.rows(&format!("{BASELINE}.visible_bias")).is_some();
    let baseline = has_baseline
        .then(|| read_visible(container, BASELINE, &layout).map(Independent))
        .transpose()?;
    let anchors = (0..Path::MOST_ANCHORS)
        .map(|index| format!("{ANCHORS}.{index}"))
        .take_while(|prefix| container.rows(&format!("{prefix}.weights")).is_some())
        .map(|prefix| read_like(container, &prefix, &rbm))
        .collect::<Result<_, _>>()?;
    // Without a checksum, nothing says that log Z is that of these weights.
    let is_verified = container.verify()?;
    let log_z = container.entry::<Option<LogZ>>("log_z")?.filter(|_| is_verified);
    Ok(Parts {
        schema,
        landmarks: container.states(LANDMARKS, rbm.shape().1)?.unwrap_or_default(),
        rbm,
        baseline,
        anchors,
        settings: container.entry("settings")?,
        learning_curve: container.entry::<Option<_>>("learning_curve")?.unwrap_or_default(),
        log_z: log_z.map_or_else(OnceLock::new, OnceLock::from),
    })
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
    read_rbm(container, prefix, rbm.visible().layout(), rbm.shape().1)
}

pub(super) fn read_rbm(
    container: &Container<'_>,
    prefix: &str,
    layout: &Arc<Layout>,
    hidden: usize,
) -> Result<Rbm, Fault> {
    let shape = [layout.units(), hidden];
    let read = |name: &str, shape: &[usize]| container.tensor(&format!("{prefix}.{name}"), shape);
    Ok(Rbm::new(
        read_visible(container, prefix, layout)?,
        Layer::bernoulli(read("hidden_bias", &shape[1..])?),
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
