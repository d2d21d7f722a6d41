//! Where and how a job runs, and who hears about it.

use std::collections::HashSet;
use std::fmt;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use harmonium_core::Interrupted;
use harmonium_core::engine::{Accelerator, Precision};
use harmonium_core::ranks::Team;
use harmonium_kernels::Pool;

use crate::{ColumnInfo, CurvePoint, FinetunePoint, FinetuneSettings, Goal, Settings};

type Observer = dyn Fn(Event<'_>) -> ControlFlow<()> + Send + Sync;

/// The device, threads and arithmetic that jobs use, and the observer that they report to.
///
/// Threads last only as long as a job, and their number never changes a result.
#[derive(Clone, Default)]
pub struct Runtime {
    threads: Option<usize>,
    pub(crate) precision: Precision,
    pub(crate) accelerator: Option<Arc<dyn Accelerator>>,
    /// The work of which the observer has heard that the GPU does not take it.
    pub(crate) kept_on_cpu: Arc<Mutex<HashSet<&'static str>>>,
    observer: Option<Arc<Observer>>,
    team: Option<Arc<Team>>,
}

/// Something that happened during a job. The library itself never prints.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// How the data was read, or something else that a user should know.
    Notice(&'a str),
    /// A reason to distrust a result that has no place of its own for warnings.
    Warning(&'a str),
    /// A long task has got this far.
    #[non_exhaustive]
    Progress {
        /// The task.
        task: Task,
        /// The share of it that is done, which is 1 at the end.
        done: f64,
    },
    /// How training will model the columns.
    Columns(&'a [ColumnInfo]),
    /// The settings and the outcome of a short run that helps to choose the settings.
    Trial(&'a str),
    /// Training measured the model on the held-out rows.
    Measured(&'a CurvePoint),
    /// Training goes on to a further layer.
    #[non_exhaustive]
    Layer {
        /// Its number, from 1.
        number: usize,
        /// The number of layers that there will be.
        count: usize,
        /// Its settings.
        settings: &'a Settings,
    },
    /// Fine-tuning begins, toward this goal and with these settings.
    Finetuning(Goal, &'a FinetuneSettings),
    /// Fine-tuning measured the network on the held-out rows.
    Validated(&'a FinetunePoint),
}

/// A part of a job that may take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Trying settings.
    Tuning,
    /// Updating the parameters.
    Training,
    /// Working out `log Z`.
    Normalizing,
    /// Work on single rows: their gaps, or their pseudo-likelihoods.
    Inferring,
    /// Running the chains that give samples.
    Sampling,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tuning => "choosing settings",
            Self::Training => "training",
            Self::Normalizing => "finding log Z",
            Self::Inferring => "going through the rows",
            Self::Sampling => "sampling",
        })
    }
}

impl Runtime {
    /// All cores, automatic precision, and no observer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most threads to use; 0 or `None` means one for each core, and there are never more.
    #[must_use]
    pub fn threads(self, threads: impl Into<Option<usize>>) -> Self {
        Self { threads: threads.into().filter(|&threads| threads > 0), ..self }
    }

    /// The arithmetic of sampling and of the gradient.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Calls `observer` with each event, on the thread that started the job. Answering `Break` to
    /// progress ends the job with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
    #[must_use]
    pub fn observer(
        self,
        observer: impl Fn(Event<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { observer: Some(Arc::new(observer)), kept_on_cpu: Arc::default(), ..self }
    }

    /// The most threads that a job will use.
    pub fn thread_count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let share = self.team().and_then(|team| team.link().threads());
        self.threads.or(share).unwrap_or(cores).clamp(1, cores)
    }

    /// The vector instructions that were chosen for this processor, such as `"avx2"`.
    pub fn instruction_set(&self) -> &'static str {
        harmonium_kernels::instruction_set()
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    pub(crate) fn unobserved(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// One whose warnings are kept, once each, instead of being told.
    pub(crate) fn keeping_warnings(&self) -> (Self, Warnings) {
        let (warnings, told) = (Warnings::default(), self.observer.clone());
        let kept = Arc::clone(&warnings.0);
        let observer = move |event: Event<'_>| match (event, &told) {
            (Event::Warning(warning), _) => {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                let is_new = !kept.iter().any(|it| it == warning);
                kept.extend(is_new.then(|| warning.to_owned()));
                ControlFlow::Continue(())
            }
            (_, told) => told.as_ref().map_or(ControlFlow::Continue(()), |told| told(event)),
        };
        (Self { observer: Some(Arc::new(observer)), ..self.clone() }, warnings)
    }

    /// One that tells only of progress, for rows of which all else has been said.
    pub(crate) fn without_notices(&self) -> Self {
        let Some(told) = self.observer.clone() else { return self.clone() };
        self.clone().observer(move |event| match event {
            Event::Progress { .. } => told(event),
            _ => ControlFlow::Continue(()),
        })
    }

    pub(crate) fn pool(&self) -> Pool {
        Pool::new(self.thread_count())
    }

    pub(crate) fn with_team(&self, team: Arc<Team>) -> Self {
        Self { team: Some(team), ..self.clone() }
    }

    /// The ranks, for as long as their job lasts. What it made can then be used by each alone.
    pub(crate) fn team(&self) -> Option<&Arc<Team>> {
        self.team.as_ref().filter(|team| !team.has_left())
    }

    pub(crate) fn tell(&self, event: Event<'_>) {
        let _ = self.observer.as_ref().map(|observer| observer(event));
    }

    pub(crate) fn progress(&self, task: Task) -> impl FnMut(f64) -> Result<(), Interrupted> {
        move |done| match &self.observer {
            Some(observer) if observer(Event::Progress { task, done }).is_break() => {
                Err(Interrupted::Asked)
            }
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub fn take(self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Runtime").field("threads", &self.threads))
            .field("precision", &self.precision)
            .field("adapter", &self.adapter())
            .finish_non_exhaustive()
    }
}
