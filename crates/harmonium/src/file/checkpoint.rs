//! What a checkpoint adds to a model's file.

use harmonium_core::engine::Memory;
use harmonium_core::likelihood::{Estimate, Population};
use harmonium_core::sample::Ladder;
use harmonium_kernels::Matrix;
use serde::{Deserialize, Serialize};

use super::container::{Container, Fault};
use super::model::{read_like, write_rbm};
use crate::train::StoredOptions;
use crate::{Checkpoint, Model};

const ENTRY: &str = "training";
const CHAINS: &str = "training.chains";
const OPTIMIZER: &str = "training.optimizer";
const VISIBLE_OFFSETS: &str = "training.visible_offsets";
const HIDDEN_OFFSETS: &str = "training.hidden_offsets";
const FILLS: &str = "training.fills";
const AVERAGE: &str = "training.average";
const BEST: &str = "training.best";
const TRACKED: &str = "training.tracked";
const TRACKED_CHAINS: &str = "training.tracked.chains";

#[derive(Serialize, Deserialize)]
struct Entry {
    data_checksum: Option<u32>,
    fixed_point_step: Option<f32>,
    rungs: Option<Vec<f64>>,
    averaged_iterates: Option<u32>,
    best_point: Option<usize>,
    tracked_log_z: Option<Estimate>,
    options: Option<StoredOptions>,
}

pub(super) fn write(checkpoint: &Checkpoint, container: &mut Container<'_>) -> Result<(), Fault> {
    let Checkpoint { state, watch, .. } = checkpoint;
    let tracked = watch.population.as_ref();
    state.chains.iter().for_each(|chains| container.set_states(CHAINS, chains));
    tracked.inspect(|it| container.set_states(TRACKED_CHAINS, &it.chains));
    for (prefix, rbm) in [
        (AVERAGE, watch.average.as_ref().map(|it| &it.0)),
        (BEST, watch.best.as_ref().map(|it| &it.0)),
        (TRACKED, tracked.map(|it| &it.rbm)),
    ] {
        rbm.inspect(|rbm| write_rbm(container, prefix, rbm));
    }
    if let Some(Memory { visible_offsets, hidden_offsets, optimizer, fills, .. }) = &state.memory {
        fills.iter().for_each(|fills| container.set_states(FILLS, fills));
        container.set_tensor(
            OPTIMIZER,
            &[optimizer.rows(), optimizer.columns()],
            optimizer.values(),
        );
        container.set_tensor(VISIBLE_OFFSETS, &[visible_offsets.len()], visible_offsets);
        container.set_tensor(HIDDEN_OFFSETS, &[hidden_offsets.len()], hidden_offsets);
    }
    let entry = Entry {
        data_checksum: checkpoint.data,
        fixed_point_step: state.memory.as_ref().and_then(|it| it.step),
        rungs: state.ladder.as_ref().map(|it| it.rungs.clone()),
        averaged_iterates: watch.average.as_ref().map(|it| it.1),
        best_point: watch.best.as_ref().map(|it| it.1),
        tracked_log_z: tracked.map(|it| it.log_z),
        options: checkpoint.options.clone(),
    };
    container.set_entry(ENTRY, entry)
}

pub(super) fn read(container: &Container<'_>, model: Model) -> Result<Checkpoint, Fault> {
    let mut checkpoint = Checkpoint::from(model.clone());
    let Some(entry) = container.entry::<Option<Entry>>(ENTRY)? else { return Ok(checkpoint) };
    let model = model.top();
    checkpoint.options = entry.options;
    let (visible, hidden) = model.parts.rbm.shape();
    let rbm = |prefix| read_like(container, prefix, &model.parts.rbm);

    let Checkpoint { state, watch, data, .. } = &mut checkpoint;
    *data = entry.data_checksum;
    state.chains = container.states(CHAINS, hidden)?;
    state.ladder = entry.rungs.map(|rungs| Ladder { path: model.path(), rungs });
    if let Some(rows) = container.rows(OPTIMIZER) {
        let columns = Memory::parameters(&model.parts.rbm);
        state.memory = Some(Memory {
            visible_offsets: container.tensor(VISIBLE_OFFSETS, &[visible])?,
            hidden_offsets: container.tensor(HIDDEN_OFFSETS, &[hidden])?,
            optimizer: Matrix::new(rows, columns, container.tensor(OPTIMIZER, &[rows, columns])?),
            step: entry.fixed_point_step,
            fills: container.states(FILLS, hidden + 1)?,
        });
    }
    watch.average =
        entry.averaged_iterates.map(|count| rbm(AVERAGE).map(|it| (it, count))).transpose()?;
    watch.best = entry.best_point.map(|point| rbm(BEST).map(|it| (it, point))).transpose()?;
    if let Some(log_z) = entry.tracked_log_z {
        let chains = container.states(TRACKED_CHAINS, hidden)?;
        let chains = chains.ok_or_else(|| Fault::NoTensor(TRACKED_CHAINS.to_owned()))?;
        watch.population = Some(Population { rbm: rbm(TRACKED)?, chains, log_z });
    }
    Ok(checkpoint)
}
