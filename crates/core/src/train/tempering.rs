//! Keeps the ladder of a tempered run fit for the model as it changes.

use harmonium_kernels::{BitMatrix, Stream};

use crate::engine::{Engine, Start};
use crate::sample::{Ladder, survey};
use crate::{Interrupted, Progress};

/// The model becomes an anchor once it is this far from the last one.
const ANCHOR_SPACING: f64 = 1.0;
const MOST_ANCHORS: usize = 12;

/// Spaces the rungs anew, having made the engine's RBM an anchor if that is wanted and due.
pub(super) fn rebuild(
    engine: &mut dyn Engine,
    ladder: &mut Ladder,
    adds_anchors: bool,
    stream: Stream,
    progress: Progress<'_>,
) -> Result<(), Interrupted> {
    let mut path = ladder.path.clone();
    let mut surveyor = engine.sibling(engine.rbm()?)?;
    let mut lengths = survey(&mut *surveyor, &path, stream, progress)?;
    let steps = lengths.len() / (path.anchors.len() + 1);
    let segments: Vec<f64> = lengths.chunks(steps).map(|steps| steps.iter().sum()).collect();
    if adds_anchors && segments[path.anchors.len()] > ANCHOR_SPACING {
        let around = |anchor: &usize| segments[*anchor] + segments[anchor + 1];
        if path.anchors.len() == MOST_ANCHORS {
            let least_needed = (0..MOST_ANCHORS).min_by(|a, b| around(a).total_cmp(&around(b)));
            path.anchors.remove(least_needed.unwrap_or(0));
        }
        path.anchors.push(engine.rbm()?);
        lengths = survey(&mut *surveyor, &path, stream, progress)?;
    }

    let (old, rebuilt) = (engine.ladder_states()?, Ladder::spaced(path, &lengths));
    let chains = old.rows() / (ladder.rungs.len() + 1);
    let mut states = BitMatrix::zeros(0, old.columns());
    for rung in 0..=rebuilt.rungs.len() {
        let nearest = (rung * ladder.rungs.len() + rebuilt.rungs.len() / 2) / rebuilt.rungs.len();
        (0..chains)
            .for_each(|at| states.push_row().copy_from_slice(old.row(nearest * chains + at)));
    }
    *ladder = rebuilt;
    engine.load_path(&ladder.path);
    engine.start_chains(Start::Hidden { states: &states, rungs: &ladder.rungs }, stream);
    Ok(())
}
