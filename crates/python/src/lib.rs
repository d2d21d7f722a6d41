//! `harmonium._native`: the library, for the Python package to wrap. Nothing here is public.

mod classic;
mod device;
mod job;
mod model;
mod network;
mod options;
mod ranks;
mod recommender;
mod report;
mod table;
mod training;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::classic::{Classic, ClassicTraining};
    #[pymodule_export]
    use crate::job::Job;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::network::Network;
    #[pymodule_export]
    use crate::recommender::{Ratings, Recommender};
    #[pymodule_export]
    use crate::report::Report;
    #[pymodule_export]
    use crate::table::{Column, Table, TableBuilder};
    #[pymodule_export]
    use crate::training::Training;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn are_distinct_categories(labels: Vec<String>) -> bool {
        harmonium::internal::are_distinct_categories(&labels)
    }

    #[pyfunction]
    fn rating_columns(
        names: Option<Vec<String>>,
        rows: Vec<Vec<String>>,
    ) -> PyResult<[Option<usize>; 4]> {
        harmonium::internal::rating_columns(names.as_deref(), &rows).map_err(crate::job::raise)
    }

    /// What a model file holds, as JSON.
    #[pyfunction]
    fn model_kind(path: std::path::PathBuf) -> PyResult<String> {
        crate::model::to_json(harmonium::model_kind(path).map_err(crate::job::raise)?)
    }

    /// Runs the `harmonium` command, and returns its exit status. `connect` makes a link to the other ranks.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>, connect: Py<PyAny>) -> u8 {
        let link = |py: Python<'_>| {
            let link = connect.bind(py).call0().and_then(|link| crate::ranks::Link::boxed(&link));
            link.map_err(|error| error.value(py).to_string())
        };
        py.detach(|| harmonium_cli::run(arguments, &|| Python::attach(link)))
    }
}
