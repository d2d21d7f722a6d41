//! A fine-tuned network's jobs.

use std::path::PathBuf;

use harmonium::Finetuned;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::job::{Job, raise};
use crate::model::{Model, to_json};
use crate::options::{self, Keywords};
use crate::report::Report;
use crate::table::{Array, Table, to_array};

#[pyclass(frozen, module = "harmonium._native")]
pub struct Network(harmonium::Network);

impl Network {
    fn on(&self, job: &Job) -> harmonium::Network {
        self.0.with_runtime(job.runtime.clone())
    }
}

#[pymethods]
impl Network {
    /// From the bytes that pickling stores.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        harmonium::Network::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &self.0.to_bytes().map_err(raise)?),))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        harmonium::Network::load(path).map(Self).map_err(raise)
    }

    /// The network, and its figures on the held-out rows.
    #[staticmethod]
    fn finetune(
        job: &Job,
        model: &Model,
        rows: &Table,
        keywords: &Keywords<'_>,
    ) -> PyResult<(Self, String)> {
        let options = options::finetuning(keywords)?.runtime(job.runtime.clone());
        let Finetuned { network, evaluation, .. } =
            job.run(keywords.py(), || model.0.model().finetune(&rows.0, &options))?;
        Ok((Self(network.with_runtime(harmonium::Runtime::new())), to_json(evaluation)?))
    }

    /// Refuses options or labels that `finetune` would, before there is a model.
    #[staticmethod]
    fn check(rows: &Table, keywords: &Keywords<'_>) -> PyResult<()> {
        options::finetuning(keywords)?.check(&rows.0).map_err(raise)
    }

    fn report(&self, job: &Job, rows: Option<&Table>, keywords: &Keywords<'_>) -> PyResult<Report> {
        let options = options::reporting(keywords)?;
        job.run(keywords.py(), || self.on(job).report(rows.map(|it| &it.0), &options)).map(Report)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(raise)
    }

    fn export(&self, path: PathBuf) -> PyResult<()> {
        self.0.export(path).map_err(raise)
    }

    fn info(&self) -> PyResult<String> {
        to_json(self.0.info())
    }

    fn columns(&self) -> PyResult<String> {
        to_json(self.0.columns())
    }

    fn predict(
        &self,
        py: Python<'_>,
        job: &Job,
        rows: &Table,
        probabilities: bool,
    ) -> PyResult<Table> {
        let options = harmonium::PredictOptions::new().probabilities(probabilities);
        job.run(py, || self.on(job).predict(&rows.0, &options)).map(Table)
    }

    fn transform<'py>(&self, py: Python<'py>, job: &Job, rows: &Table) -> PyResult<Array<'py>> {
        let codes = job.run(py, || self.on(job).transform(&rows.0, None))?;
        let columns = codes.columns();
        to_array(py, codes.into_vec(), columns)
    }

    fn inverse_transform(&self, py: Python<'_>, job: &Job, codes: &Table) -> PyResult<Table> {
        job.run(py, || self.on(job).inverse_transform(&codes.0)).map(Table)
    }

    fn reconstruct(&self, py: Python<'_>, job: &Job, rows: &Table) -> PyResult<Table> {
        job.run(py, || self.on(job).reconstruct(&rows.0)).map(Table)
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        job: &Job,
        rows: &Table,
        labels: Option<&Table>,
    ) -> PyResult<String> {
        to_json(job.run(py, || self.on(job).evaluate(&rows.0, labels.map(|it| &it.0)))?)
    }
}
