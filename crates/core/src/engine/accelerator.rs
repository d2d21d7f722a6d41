//! Hardware beside the processor, which runs only some of what an [`Engine`] can be asked.

use harmonium_kernels::{Batch, Dataset, Matrix};

use super::{Engine, Precision};
use crate::train::Method;
use crate::{Fault, Interrupted, Path, Progress, Rbm};

/// A maker of engines.
pub trait Accelerator: Send + Sync {
    /// What users know it by.
    fn name(&self) -> &str;

    /// The first thing about this job that it cannot run, as a noun.
    fn lacks(&self, rbm: &Rbm, needs: Needs) -> Option<&'static str>;

    /// An engine for a job of which it lacks nothing.
    fn engine(
        &self,
        rbm: Rbm,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Engine>, Fault>;

    /// [`Rbm::hidden_means`].
    fn hidden_means(
        &self,
        rbm: &Rbm,
        visible: &Batch,
        progress: Progress<'_>,
    ) -> Result<Matrix, Interrupted>;
}

/// What a job asks of an engine beyond plain chains.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Rungs that swap states, or a path with several anchors.
    pub tempering: bool,
    /// Jumps between landmarks.
    pub jumps: bool,
    /// Updates from exact expectations.
    pub exact: bool,
    /// Updates that are summed across ranks.
    pub pooling: bool,
    /// Filling gaps in cells that were mixed into several units.
    pub mixed_gaps: bool,
}

impl Needs {
    /// Those of training by this method.
    pub fn of_method(method: Method) -> Self {
        Self {
            tempering: method.is_tempered(),
            jumps: method == Method::Jump,
            exact: method == Method::Exact,
            ..Self::default()
        }
    }

    /// Those of annealing along this path.
    pub fn of_path(path: &Path) -> Self {
        Self {
            tempering: path.anchors.len() > 1,
            jumps: path.landmarks.rows() > 0,
            ..Self::default()
        }
    }

    /// The same, with chains that start at these rows.
    #[must_use]
    pub fn on(self, rows: Option<&Dataset>) -> Self {
        let mixed_gaps = rows.is_some_and(|it| it.mixing.is_some() && it.unknown.is_some());
        Self { mixed_gaps, ..self }
    }
}
