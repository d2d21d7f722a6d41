//! A run of training, which Python advances in stretches.

use std::path::PathBuf;
use std::sync::Mutex;

use harmonium::{Checkpoint, Trained};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::job::{Job, lock, raise};
use crate::model::{Model, to_json};
use crate::options::{self, Keywords};
use crate::table::Table;

#[pyclass(frozen)]
pub struct Training {
    run: Mutex<Option<harmonium::Training>>,
    job: Py<Job>,
}

impl Training {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut harmonium::Training) -> harmonium::Result<T> + Send,
    ) -> PyResult<T> {
        let mut run = self.take()?;
        let outcome = self.job.get().run(py, || work(&mut run));
        *lock(&self.run) = Some(run);
        outcome
    }

    fn take(&self) -> PyResult<harmonium::Training> {
        lock(&self.run).take().ok_or_else(|| PyValueError::new_err("the run is over, or in use"))
    }
}

#[pymethods]
impl Training {
    #[new]
    fn new(job: Py<Job>, data: &Table, keywords: &Keywords<'_>) -> PyResult<Self> {
        let options = options::training(keywords)?.runtime(job.get().runtime.clone());
        let run = job.get().run(keywords.py(), || harmonium::Training::new(&data.0, &options))?;
        Ok(Self { run: Mutex::new(Some(run)), job })
    }

    #[staticmethod]
    fn streaming(
        job: Py<Job>,
        earlier: Option<&Model>,
        data: &Table,
        keywords: &Keywords<'_>,
    ) -> PyResult<Self> {
        let options = options::training(keywords)?.runtime(job.get().runtime.clone());
        let start = || harmonium::Training::streaming(earlier.map(|it| &it.0), &data.0, &options);
        let run = job.get().run(keywords.py(), start)?;
        Ok(Self { run: Mutex::new(Some(run)), job })
    }

    #[staticmethod]
    fn resume(
        job: Py<Job>,
        path: PathBuf,
        data: &Table,
        keywords: &Keywords<'_>,
    ) -> PyResult<Self> {
        let options = options::training(keywords)?.runtime(job.get().runtime.clone());
        let start = || harmonium::Training::resume(&Checkpoint::load(path)?, &data.0, &options);
        let run = job.get().run(keywords.py(), start)?;
        Ok(Self { run: Mutex::new(Some(run)), job })
    }

    #[staticmethod]
    fn check_save_path(path: PathBuf) -> PyResult<()> {
        harmonium::Model::check_save_path(path).map_err(raise)
    }

    fn save_checkpoint(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let writes = self.job.get().runtime.rank() == 0;
        self.with(py, |run| {
            run.checkpoint().and_then(|it| if writes { it.save(path) } else { Ok(()) })
        })
    }

    fn settings(&self, py: Python<'_>) -> PyResult<String> {
        to_json(self.with(py, |run| Ok(run.settings().clone()))?)
    }

    /// Makes up to this many more updates, and says whether there is more to do.
    fn advance(&self, py: Python<'_>, updates: u64) -> PyResult<bool> {
        self.with(py, |run| {
            // The count starts again with each layer.
            let span = run.updates()..run.updates().saturating_add(updates);
            while run.step()? {
                if !span.contains(&run.updates()) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// The model as it is now, with the state of training if that is asked for.
    fn model(&self, py: Python<'_>, with_state: bool) -> PyResult<Model> {
        self.with(py, |run| if with_state { run.checkpoint() } else { run.model().map(Into::into) })
            .map(Model)
    }

    /// The model, its figures on the held-out rows, and the warnings.
    fn finish(&self, py: Python<'_>) -> PyResult<(Model, String, Vec<String>)> {
        let run = self.take()?;
        let Trained { model, evaluation, bound, warnings, .. } =
            self.job.get().run(py, || run.finish())?;
        // The model outlives this job, and must not keep its listener.
        Ok((
            Model(model.with_runtime(harmonium::Runtime::new()).into()),
            if bound.is_some() { to_json(bound)? } else { to_json(evaluation)? },
            warnings,
        ))
    }
}
