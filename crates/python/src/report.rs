//! A report, for the package to show and to plot.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::job::raise;
use crate::model::to_json;

#[pyclass(frozen)]
pub struct Report(pub harmonium::Report);

#[pymethods]
impl Report {
    fn verdict(&self) -> String {
        self.0.verdict()
    }

    fn warnings(&self) -> &[String] {
        self.0.warnings()
    }

    fn to_html(&self) -> String {
        self.0.to_html()
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(raise)
    }

    fn sections(&self) -> PyResult<String> {
        to_json(harmonium::internal::report_sections(&self.0))
    }
}
