//! A fine-tuned network's tensors and entries.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::deep::Network;
use harmonium_core::units::{Kind, Layout};
use harmonium_data::Schema;
use harmonium_kernels::Matrix;

use super::container::{Container, Fault};
use super::model::{Blocks, read_layouts, write_rbm};
use crate::Goal;
use crate::model::layout_of;
use crate::network::{About, Parts};

pub(super) const ENTRY: &str = "network";
const FILLS: &str = "network.fills";
const USUAL: &str = "network.usual_outputs";

/// The prefix of each layer after the way up.
fn later_prefixes(goal: Goal, depth: usize) -> Vec<String> {
    match goal {
        Goal::Autoencoder => (0..depth).map(|index| format!("decoder.{index}")).collect(),
        _ => vec!["head".to_owned()],
    }
}

pub(super) fn write(parts: &Parts) -> Result<Container<'static>, Fault> {
    let (mut container, encoder) = (Container::default(), parts.encoder());
    encoder
        .iter()
        .enumerate()
        .for_each(|(index, layer)| write_rbm(&mut container, &format!("layers.{index}"), layer));
    for (prefix, layer) in
        later_prefixes(parts.about.goal, encoder.len()).iter().zip(&parts.layers[encoder.len()..])
    {
        let shape = <[usize; 2]>::from(layer.shape());
        container.set_tensor(
            &format!("{prefix}.weights"),
            &shape,
            layer.weights().to_matrix().values(),
        );
        container.set_tensor(&format!("{prefix}.bias"), &shape[1..], layer.hidden().bias());
    }
    container.set_tensor(FILLS, &[parts.fills.len()], &parts.fills);
    container.set_tensor(USUAL, &[parts.usual.len()], &parts.usual);
    let mut blocks = Vec::from_iter(encoder.iter().map(Blocks::of));
    blocks[0].visible = layout_of(&parts.schema).blocks();
    container.set_entry("layers", blocks)?;
    container.set_entry("schema", &parts.schema)?;
    container.set_entry(ENTRY, &parts.about)?;
    Ok(container)
}

pub(super) fn read(container: &Container<'_>) -> Result<Parts, Fault> {
    let (about, (schema, mut layouts)): (About, _) =
        (container.entry(ENTRY)?, read_layouts(container)?);
    let (depth, outputs) = (
        layouts.len() - 1,
        container.rows(USUAL).ok_or_else(|| Fault::NoTensor(USUAL.to_owned()))?,
    );
    about
        .labels
        .as_ref()
        .map(|labels| labels.check(outputs))
        .transpose()
        .map_err(Fault::inconsistent)?;
    let is_only = |labels: &Schema, kind| {
        labels.modelled().len() == labels.columns && layout_of(labels).is_all(kind)
    };
    match (&about.labels, about.goal) {
        (None, Goal::Autoencoder) => layouts.extend(layouts.clone().into_iter().rev().skip(1)),
        (Some(labels), Goal::Classifier)
            if is_only(labels, Kind::Categorical) && labels.labels(0).len() == outputs =>
        {
            layouts.push(layout_of(labels))
        }
        (Some(labels), Goal::Regressor) if is_only(labels, Kind::Gaussian) && outputs > 0 => {
            layouts.push(layout_of(labels))
        }
        _ => return Err(Fault::inconsistent("its labels do not fit its goal")),
    }
    if about.hidden_column.is_some_and(|column| column >= schema.columns) {
        return Err(Fault::inconsistent("its target is none of its columns"));
    }
    let upward = (0..depth).map(|index| (format!("layers.{index}"), "hidden_bias"));
    let names =
        upward.chain(later_prefixes(about.goal, depth).into_iter().map(|prefix| (prefix, "bias")));
    let layer = |((prefix, bias), sides): ((String, &str), &[Arc<Layout>])| -> Result<Rbm, Fault> {
        let shape = [sides[0].units(), sides[1].units()];
        let weights = Matrix::new(
            shape[0],
            shape[1],
            container.tensor(&format!("{prefix}.weights"), &shape)?,
        );
        Ok(Network::layer(
            &weights,
            &sides[1],
            container.tensor(&format!("{prefix}.{bias}"), &shape[1..])?,
        ))
    };
    let layers = names.zip(layouts.windows(2)).map(layer).collect::<Result<_, _>>()?;
    let (fills, usual) = (
        container.tensor(FILLS, &[layouts[0].units()])?,
        container.tensor(USUAL, &[layouts[layouts.len() - 1].units()])?,
    );
    container.verify()?;
    Ok(Parts { schema, about, layers, fills, usual })
}
