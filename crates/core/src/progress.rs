//! How long computations report, and are stopped.

use std::ops::Range;

/// Why a computation ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interrupted {
    /// The caller asked to stop.
    Asked,
    /// The hardware failed.
    Fault(Fault),
}

/// A failure of an engine's hardware, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

impl From<Fault> for Interrupted {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// Is told the share of the work that is done, several times a second.
pub type Progress<'a> = &'a mut dyn FnMut(f64) -> Result<(), Interrupted>;

/// Weights visited between two reports: some tens of milliseconds.
const WORK_PER_REPORT: usize = 1 << 32;

/// The steps of this cost that may run between two reports.
pub(crate) fn stage_length(cost: usize) -> usize {
    (WORK_PER_REPORT / cost.max(1)).max(1)
}

/// Calls `run` on consecutive ranges of `0..steps`, with a report after each. `cost` is about how
/// many weights one step visits.
pub(crate) fn in_stages(
    steps: usize,
    cost: usize,
    progress: Progress<'_>,
    mut run: impl FnMut(Range<usize>),
) -> Result<(), Interrupted> {
    let stage = stage_length(cost);
    for start in (0..steps).step_by(stage) {
        let end = steps.min(start.saturating_add(stage));
        run(start..end);
        progress(end as f64 / steps as f64)?;
    }
    Ok(())
}
