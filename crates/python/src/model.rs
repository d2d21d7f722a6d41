//! A model's jobs.

use std::path::PathBuf;

use harmonium::{Checkpoint, ScoreOptions};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;

use crate::job::{Job, raise};
use crate::options::{self, Keywords};
use crate::report::Report;
use crate::table::{Array, Table, to_array};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// A model, with the state that `partial_fit` goes on from.
#[pyclass(frozen, module = "harmonium._native")]
pub struct Model(pub Checkpoint);

/// Results cross as JSON, so that they have the keys that the command line prints.
pub fn to_json(value: impl Serialize) -> PyResult<String> {
    serde_json::to_string(&value).map_err(|error| PyValueError::new_err(error.to_string()))
}

impl Model {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: &Job,
        work: impl FnOnce(&harmonium::Model) -> harmonium::Result<T> + Send,
    ) -> PyResult<T> {
        job.run(py, || work(&self.0.model().with_runtime(job.runtime.clone())))
    }

    fn array<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        work: impl FnOnce(&harmonium::Model) -> harmonium::Result<harmonium::Table> + Send,
    ) -> PyResult<Array<'py>> {
        let flatten = |table: harmonium::Table| (table.columns(), table.into_vec());
        let (columns, values) = self.run(py, job, |model| work(model).map(flatten))?;
        to_array(py, values, columns)
    }

    fn vector<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        work: impl FnOnce(&harmonium::Model) -> harmonium::Result<Vec<f64>> + Send,
    ) -> PyResult<Vector<'py, f64>> {
        Ok(PyArray1::from_vec(py, self.run(py, job, work)?))
    }
}

#[pymethods]
impl Model {
    /// From the bytes that pickling stores.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Checkpoint::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &self.0.to_bytes().map_err(raise)?),))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Ok(Self(harmonium::Model::load(path).map_err(raise)?.into()))
    }

    #[staticmethod]
    fn from_parameters(
        weights: PyReadonlyArray1<'_, f32>,
        visible_bias: PyReadonlyArray1<'_, f32>,
        hidden_bias: PyReadonlyArray1<'_, f32>,
        names: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let (visible, hidden) = (visible_bias.as_slice()?, hidden_bias.as_slice()?);
        let mut model = harmonium::Model::from_parameters(weights.as_slice()?, visible, hidden);
        if let Some(names) = names {
            model = model.and_then(|model| model.with_column_names(names));
        }
        Ok(Self(model.map_err(raise)?.into()))
    }

    fn report(&self, job: &Job, rows: Option<&Table>, keywords: &Keywords<'_>) -> PyResult<Report> {
        let options = options::reporting(keywords)?;
        self.run(keywords.py(), job, |model| model.report(rows.map(|it| &it.0), &options))
            .map(Report)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.model().save(path).map_err(raise)
    }

    /// What `harmonium info --json` prints.
    fn info(&self) -> PyResult<String> {
        to_json(self.0.model().info())
    }

    fn export(&self, path: PathBuf) -> PyResult<()> {
        self.0.model().export(path).map_err(raise)
    }

    fn layer(&self, number: usize) -> PyResult<Self> {
        Ok(Self(self.0.model().layer(number).map_err(raise)?.into()))
    }

    fn first_layers(&self, count: usize) -> PyResult<Self> {
        Ok(Self(self.0.model().first_layers(count).map_err(raise)?.into()))
    }

    fn top_words(&self, count: usize) -> PyResult<Vec<Vec<String>>> {
        self.0.model().top_words(count).map_err(raise)
    }

    fn columns(&self) -> PyResult<String> {
        to_json(self.0.model().columns())
    }

    /// `W`, `b`, `c` and `log σ`, each flat.
    fn parameters<'py>(&self, py: Python<'py>) -> [Vector<'py, f32>; 4] {
        let model = self.0.model();
        let log_sigma = model.visible_log_sigma().unwrap_or_default();
        [&model.weights(), model.visible_bias(), model.hidden_bias(), log_sigma]
            .map(|it| PyArray1::from_slice(py, it))
    }

    fn transform<'py>(&self, py: Python<'py>, job: &Job, rows: &Table) -> PyResult<Array<'py>> {
        self.array(py, job, |model| model.transform(&rows.0))
    }

    fn inverse_transform(&self, py: Python<'_>, job: &Job, rows: &Table) -> PyResult<Table> {
        self.run(py, job, |model| model.inverse_transform(&rows.0)).map(Table)
    }

    fn reconstruct(&self, py: Python<'_>, job: &Job, rows: &Table) -> PyResult<Table> {
        self.run(py, job, |model| model.reconstruct(&rows.0)).map(Table)
    }

    fn expert_shares<'py>(&self, py: Python<'py>, job: &Job, rows: &Table) -> PyResult<Array<'py>> {
        self.array(py, job, |model| model.expert_shares(&rows.0))
    }

    fn sample_hidden<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        rows: &Table,
        seed: u64,
    ) -> PyResult<Array<'py>> {
        self.array(py, job, |model| model.sample_hidden(&rows.0, seed))
    }

    fn sample_visible(
        &self,
        py: Python<'_>,
        job: &Job,
        rows: &Table,
        seed: u64,
    ) -> PyResult<Table> {
        self.run(py, job, |model| model.sample_visible(&rows.0, seed)).map(Table)
    }

    fn sample(&self, job: &Job, keywords: &Keywords<'_>) -> PyResult<Table> {
        let (count, options) = options::sampling(keywords)?;
        self.run(keywords.py(), job, |model| model.sample(count, &options)).map(Table)
    }

    /// Fills in the gaps, or predicts `target`.
    fn guess(
        &self,
        job: &Job,
        rows: &Table,
        target: Option<&str>,
        keywords: &Keywords<'_>,
    ) -> PyResult<Table> {
        let options = options::guessing(keywords)?;
        let guess = |model: &harmonium::Model| match target {
            Some(target) => model.predict(&rows.0, target, &options),
            None => model.impute(&rows.0, &options),
        };
        self.run(keywords.py(), job, guess).map(Table)
    }

    fn blame(&self, py: Python<'_>, job: &Job, rows: &Table) -> PyResult<Table> {
        self.run(py, job, |model| model.score(&rows.0, &ScoreOptions::new().blame(true))).map(Table)
    }

    fn energy<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        visible: &Table,
        hidden: &Table,
    ) -> PyResult<Vector<'py, f64>> {
        self.vector(py, job, |model| model.energy(&visible.0, &hidden.0))
    }

    fn free_energy<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        rows: &Table,
    ) -> PyResult<Vector<'py, f64>> {
        self.vector(py, job, |model| model.free_energy(&rows.0))
    }

    fn expected_energy<'py>(
        &self,
        py: Python<'py>,
        job: &Job,
        rows: &Table,
    ) -> PyResult<Vector<'py, f64>> {
        self.vector(py, job, |model| model.expected_energy(&rows.0))
    }

    fn entropy<'py>(&self, py: Python<'py>, job: &Job, rows: &Table) -> PyResult<Vector<'py, f64>> {
        self.vector(py, job, |model| model.entropy(&rows.0))
    }

    fn log_likelihood<'py>(
        &self,
        job: &Job,
        rows: &Table,
        keywords: &Keywords<'py>,
    ) -> PyResult<Vector<'py, f64>> {
        let options = options::likelihood(keywords)?;
        self.vector(keywords.py(), job, |model| match model.is_deep() {
            true => model.log_likelihood_bound(&rows.0, &options),
            false => model.log_likelihood(&rows.0, &options),
        })
    }

    fn pseudo_log_likelihood<'py>(
        &self,
        job: &Job,
        rows: &Table,
        keywords: &Keywords<'py>,
    ) -> PyResult<Vector<'py, f64>> {
        let options = options::likelihood(keywords)?;
        self.vector(keywords.py(), job, |model| model.pseudo_log_likelihood(&rows.0, &options))
    }

    fn cd_bias(
        &self,
        py: Python<'_>,
        job: &Job,
        rows: &Table,
        gibbs_steps: usize,
    ) -> PyResult<String> {
        to_json(self.run(py, job, |model| model.cd_bias(&rows.0, gibbs_steps))?)
    }

    fn log_z(&self, job: &Job, keywords: &Keywords<'_>) -> PyResult<String> {
        let options = options::likelihood(keywords)?;
        to_json(self.run(keywords.py(), job, |model| model.log_z(&options))?)
    }

    fn evaluate(&self, job: &Job, rows: &Table, keywords: &Keywords<'_>) -> PyResult<String> {
        let options = options::likelihood(keywords)?;
        if self.0.model().is_deep() {
            return to_json(
                self.run(keywords.py(), job, |model| model.evaluate_bound(&rows.0, &options))?,
            );
        }
        to_json(self.run(keywords.py(), job, |model| model.evaluate(&rows.0, &options))?)
    }
}
