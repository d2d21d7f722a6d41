//! The computations of `BernoulliRBM`, whose parameters live in NumPy arrays.

use std::sync::Mutex;

use harmonium::classic::{self, Recipe};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::job::{Job, lock, raise};
use crate::model::{Model, Vector};
use crate::table::{Array, Table, to_array};

#[pyclass(frozen)]
pub struct Classic {
    model: harmonium::Model,
    job: Py<Job>,
}

#[pymethods]
impl Classic {
    #[new]
    fn new(job: Py<Job>, model: &Model) -> Self {
        Self { model: model.0.model().clone(), job }
    }

    fn transform<'py>(&self, py: Python<'py>, rows: &Table) -> PyResult<Array<'py>> {
        let job = self.job.get();
        let means = job.run(py, || classic::transform(&self.model, &rows.0, &job.runtime))?;
        to_array(py, means, self.model.hidden_units())
    }

    fn free_energy<'py>(&self, py: Python<'py>, rows: &Table) -> PyResult<Vector<'py, f64>> {
        let job = self.job.get();
        let energies = job.run(py, || classic::free_energy(&self.model, &rows.0, &job.runtime))?;
        Ok(PyArray1::from_vec(py, energies))
    }

    fn gibbs<'py>(&self, py: Python<'py>, rows: &Table, seed: u64) -> PyResult<Array<'py>> {
        let job = self.job.get();
        let states = job.run(py, || classic::gibbs(&self.model, &rows.0, seed, &job.runtime))?;
        to_array(py, states, self.model.visible_units())
    }

    /// `recipe` is the learning rate, the batch size, the number of epochs and the seed.
    fn train(
        &self,
        py: Python<'_>,
        chains: &Table,
        data: &Table,
        recipe: (f32, usize, u64, u64),
    ) -> PyResult<ClassicTraining> {
        let (job, (learning_rate, batch_size, epochs, seed)) = (self.job.get(), recipe);
        let (recipe, runtime) =
            (Recipe { learning_rate, batch_size, epochs, seed }, job.runtime.clone());
        let run = job
            .run(py, || classic::Training::new(&self.model, &chains.0, &data.0, recipe, runtime))?;
        Ok(ClassicTraining { run: Mutex::new(run), job: self.job.clone_ref(py) })
    }
}

#[pyclass(frozen)]
pub struct ClassicTraining {
    run: Mutex<classic::Training>,
    job: Py<Job>,
}

#[pymethods]
impl ClassicTraining {
    fn epoch(&self, py: Python<'_>) -> PyResult<()> {
        self.job.get().run(py, || lock(&self.run).epoch())
    }

    /// `W`, `b`, `c` and the chains' hidden states, each flat.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<[Vector<'py, f32>; 4]> {
        let arrays = py.detach(|| lock(&self.run).arrays()).map_err(raise)?;
        Ok(arrays.map(|values| PyArray1::from_vec(py, values)))
    }
}
