//! Ratings, and a recommender's jobs.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::job::{Job, raise};
use crate::model::to_json;
use crate::options::{self, Keywords};
use crate::report::Report;
use crate::table::Table;

/// The distinct ids, and the place among them of each pair's.
type Ids<'py> = (Vec<String>, PyReadonlyArray1<'py, usize>);

#[pyclass(frozen)]
pub struct Ratings(pub harmonium::Ratings);

#[pymethods]
impl Ratings {
    #[new]
    fn new(
        users: Ids<'_>,
        items: Ids<'_>,
        values: Option<PyReadonlyArray1<'_, f32>>,
        times: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<Self> {
        let places = users.1.as_slice()?.iter().zip(items.1.as_slice()?);
        let pairs = places.map(|(&user, &item)| (&users.0[user], &items.0[item]));
        let mut ratings = harmonium::Ratings::from_pairs(pairs).map_err(raise)?;
        if let Some(values) = values {
            ratings = ratings.with_values(values.as_slice()?).map_err(raise)?;
        }
        if let Some(times) = times {
            ratings = ratings.with_times(times.as_slice()?).map_err(raise)?;
        }
        Ok(Self(ratings))
    }
}

#[pyclass(frozen, module = "harmonium._native")]
pub struct Recommender(harmonium::Recommender);

impl Recommender {
    fn on(&self, job: &Job) -> harmonium::Recommender {
        self.0.with_runtime(job.runtime.clone())
    }
}

#[pymethods]
impl Recommender {
    /// From the bytes that pickling stores.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        harmonium::Recommender::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &self.0.to_bytes().map_err(raise)?),))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        harmonium::Recommender::load(path).map(Self).map_err(raise)
    }

    /// The model, and its figures on the held-out ratings.
    #[staticmethod]
    fn train(job: &Job, ratings: &Ratings, keywords: &Keywords<'_>) -> PyResult<(Self, String)> {
        let options = options::training(keywords)?.runtime(job.runtime.clone());
        let trained = job.run(keywords.py(), || {
            harmonium::Recommender::train_and_evaluate(&ratings.0, &options)
        })?;
        Ok((
            Self(trained.recommender.with_runtime(harmonium::Runtime::new())),
            to_json(trained.evaluation)?,
        ))
    }

    fn report(
        &self,
        job: &Job,
        rows: Option<&Ratings>,
        keywords: &Keywords<'_>,
    ) -> PyResult<Report> {
        let options = options::reporting(keywords)?;
        job.run(keywords.py(), || self.on(job).report(rows.map(|it| &it.0), &options)).map(Report)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(raise)
    }

    fn info(&self) -> PyResult<String> {
        to_json(self.0.info())
    }

    fn ids(&self) -> [&[String]; 2] {
        [self.0.users(), self.0.items()]
    }

    fn predict(
        &self,
        py: Python<'_>,
        job: &Job,
        pairs: &Ratings,
        probabilities: bool,
    ) -> PyResult<Table> {
        let options = harmonium::PredictOptions::new().probabilities(probabilities);
        job.run(py, || self.on(job).predict(&pairs.0, &options)).map(Table)
    }

    fn recommend(&self, job: &Job, keywords: &Keywords<'_>) -> PyResult<Table> {
        let options = options::recommending(keywords)?;
        job.run(keywords.py(), || self.on(job).recommend(&options)).map(Table)
    }

    fn evaluate(&self, py: Python<'_>, job: &Job, ratings: &Ratings) -> PyResult<String> {
        to_json(job.run(py, || self.on(job).evaluate(&ratings.0))?)
    }
}
