//! Runs library calls without the GIL, and turns their events and errors into Python's.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harmonium::{Error, ErrorKind, Event, Runtime};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::device;
use crate::options::word;
use crate::ranks::Link;

/// Taking the GIL can mean waiting for another thread, so it is done only this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// How calls run: their device, threads and precision, and the Python object that hears of them.
#[pyclass(frozen)]
pub struct Job {
    pub runtime: Runtime,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    last_look: Instant,
    /// What a signal handler or the listener raised.
    raised: Option<PyErr>,
}

/// An exception, which may have been one of the library's errors.
struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self(raise(error))
    }
}

impl std::fmt::Display for Raised {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[pymethods]
impl Job {
    #[new]
    fn new(
        threads: usize,
        precision: &Bound<'_, PyAny>,
        device: &str,
        listener: Py<PyAny>,
    ) -> PyResult<Self> {
        let shared = Arc::new(Mutex::new(Shared { last_look: Instant::now(), raised: None }));
        let for_observer = Arc::clone(&shared);
        let runtime = (device::runtime_on(precision.py(), device)?.threads(threads))
            .precision(word("precision", precision)?)
            .observer(move |event| observe(event, &listener, &for_observer));
        Ok(Self { runtime, shared })
    }

    /// Calls `work` with a job that all the ranks of `link` share.
    fn on_ranks<'py>(
        &self,
        link: &Bound<'py, PyAny>,
        work: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let outcome = self.runtime.on_ranks(Link::boxed(link)?, |runtime| {
            let job = Self { runtime: runtime.clone(), shared: Arc::clone(&self.shared) };
            work.call1((job,)).map_err(Raised)
        });
        outcome.map_err(|Raised(error)| error)
    }

    #[getter]
    fn adapter(&self) -> Option<&str> {
        self.runtime.adapter()
    }

    #[getter]
    fn rank(&self) -> usize {
        self.runtime.rank()
    }

    fn any_rank(&self, py: Python<'_>, says_yes: bool) -> PyResult<bool> {
        self.run(py, || Ok(self.runtime.any_rank(says_yes)))
    }

    fn shared_seed(&self, py: Python<'_>, seed: u64) -> PyResult<u64> {
        self.run(py, || Ok(harmonium::internal::shared_seed(&self.runtime, seed)))
    }
}

impl Job {
    /// Runs `work` while other Python threads go on.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> harmonium::Result<T> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
        if let Some(raised) = lock(&self.shared).raised.take() {
            return Err(raised);
        }
        // PyO3's own exception for a panic would pass through `except Exception`.
        outcome
            .map_err(|_| PyRuntimeError::new_err("a bug in Harmonium stopped the job"))?
            .map_err(raise)
    }
}

fn observe(event: Event<'_>, listener: &Py<PyAny>, shared: &Mutex<Shared>) -> ControlFlow<()> {
    let tell = |py: Python<'_>| match event {
        Event::Notice(notice) | Event::Warning(notice) => {
            listener.call_method1(py, "notice", (notice,)).map(drop)
        }
        Event::Progress { task, done, .. } => {
            py.check_signals()?;
            listener.call_method1(py, "progress", (task.to_string(), done)).map(drop)
        }
        _ => Ok(()),
    };
    let mut shared = lock(shared);
    let is_due =
        !matches!(event, Event::Progress { .. }) || shared.last_look.elapsed() > BETWEEN_LOOKS;
    if is_due && shared.raised.is_none() {
        shared.raised = Python::attach(tell).err();
        shared.last_look = Instant::now();
    }
    if shared.raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The library's error as `OSError`, `RuntimeError` or `ValueError`, with its message.
pub fn raise(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Io(kind) => io::Error::new(kind, error.to_string()).into(),
        ErrorKind::Device => {
            device::forget_all();
            PyRuntimeError::new_err(error.to_string())
        }
        _ => PyValueError::new_err(error.to_string()),
    }
}
