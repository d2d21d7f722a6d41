//! NumPy's arrays in and out.

use std::collections::HashMap;
use std::path::PathBuf;

use harmonium::{Cell, internal};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::job::raise;
use crate::model::Vector;
use crate::options::{self, Keywords};

#[pyclass(frozen)]
pub struct Column(harmonium::Column);

#[pymethods]
impl Column {
    #[staticmethod]
    fn numbers(values: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        Ok(Self(harmonium::Column::numbers(values.as_slice()?)))
    }

    #[staticmethod]
    fn text(cells: Vec<String>) -> Self {
        Self(harmonium::Column::text(cells))
    }

    /// A negative code is a gap.
    #[staticmethod]
    fn categories(labels: Vec<String>, codes: PyReadonlyArray1<'_, i64>) -> Self {
        let label = |&code: &i64| labels.get(usize::try_from(code).ok()?);
        Self(harmonium::Column::categories(codes.as_array().iter().map(label)))
    }
}

#[pyclass(frozen)]
pub struct Table(pub harmonium::Table);

#[pymethods]
impl Table {
    /// The table, what its source was, and its notices.
    #[staticmethod]
    fn read(path: PathBuf, keywords: &Keywords<'_>) -> PyResult<(Self, &'static str, Vec<String>)> {
        let options = options::reading(keywords)?;
        let table = keywords.py().detach(|| options.table(path)).map_err(raise)?;
        let (form, notices) = internal::origin(&table);
        Ok((Self(table.clone()), form, notices.to_vec()))
    }

    #[staticmethod]
    fn from_columns(columns: Vec<PyRef<'_, Column>>) -> PyResult<Self> {
        harmonium::Table::from_columns(columns.iter().map(|it| it.0.clone()))
            .map(Self)
            .map_err(raise)
    }

    #[staticmethod]
    fn from_sequences(sequences: Vec<String>) -> PyResult<Self> {
        harmonium::Table::from_sequences(sequences).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_texts(texts: Vec<String>) -> PyResult<Self> {
        harmonium::Table::from_texts(texts).map(Self).map_err(raise)
    }

    fn with_vocabulary(&self, words: Vec<String>) -> PyResult<Self> {
        self.0.with_vocabulary(words).map(Self).map_err(raise)
    }

    /// The values, the columns and the rows' starts, as SciPy takes them.
    fn sparse<'py>(
        &self,
        py: Python<'py>,
    ) -> (Vector<'py, f32>, Vector<'py, u32>, Vector<'py, usize>) {
        let (starts, columns, values) = internal::sparse_rows(&self.0);
        (
            PyArray1::from_vec(py, values),
            PyArray1::from_vec(py, columns),
            PyArray1::from_vec(py, starts),
        )
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn columns(&self) -> usize {
        self.0.columns()
    }

    #[getter]
    fn names(&self) -> Option<&[String]> {
        self.0.column_names()
    }

    /// An array of numbers, or a list of numbers, strings and `None`.
    fn column<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        let cells = || (0..self.0.rows()).filter_map(|row| self.0.cell(row, index));
        let number = |cell| match cell {
            Cell::Number(number) => Some(number),
            Cell::Text(_) => None,
            _ => Some(f64::NAN),
        };
        if let Some(numbers) = cells().map(number).collect::<Option<Vec<_>>>() {
            return Ok(PyArray1::from_vec(py, numbers).into_any());
        }
        // Most columns of words have few different ones.
        let mut strings = HashMap::new();
        let object = |cell| match cell {
            Cell::Text(text) => Ok(strings
                .entry(text)
                .or_insert_with(|| PyString::new(py, text))
                .clone()
                .into_any()),
            cell => number(cell).filter(|it| !it.is_nan()).into_bound_py_any(py),
        };
        cells().map(object).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
    }

    /// All cells, if they are kept as `f32`.
    fn packed<'py>(&self, py: Python<'py>) -> PyResult<Option<Array<'py>>> {
        internal::is_packed(&self.0)
            .then(|| to_array(py, self.0.to_vec(), self.0.columns()))
            .transpose()
    }

    fn with_column(&self, name: &str, column: &Column) -> PyResult<Self> {
        self.0.with_column(name, column.0.clone()).map(Self).map_err(raise)
    }

    fn with_weights(&self, weights: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        self.0.clone().with_weights(weights.as_slice()?).map(Self).map_err(raise)
    }

    fn require_complete(&self) -> PyResult<()> {
        internal::require_complete(&self.0).map_err(raise)
    }

    fn is_within_unit_range(&self) -> bool {
        internal::is_within_unit_range(&self.0)
    }

    fn with_names(&self, names: Vec<String>) -> PyResult<Self> {
        self.0.clone().with_column_names(names).map(Self).map_err(raise)
    }

    fn with_image_shape(&self, height: usize, width: usize) -> PyResult<Self> {
        self.0.clone().with_image_shape(height, width).map(Self).map_err(raise)
    }
}

/// Takes rows in flat chunks, so that Python never has to convert a whole array at once.
#[pyclass]
pub struct TableBuilder {
    builder: Option<harmonium::TableBuilder>,
    columns: usize,
}

#[pymethods]
impl TableBuilder {
    #[new]
    fn new(columns: usize) -> PyResult<Self> {
        Ok(Self { builder: Some(harmonium::TableBuilder::new(columns).map_err(raise)?), columns })
    }

    fn push_floats(&mut self, values: PyReadonlyArray1<'_, f32>) -> PyResult<()> {
        let (mut rows, builder) = (values.as_slice()?.chunks(self.columns), self.open()?);
        rows.try_for_each(|row| builder.push_row(row)).map_err(raise)
    }

    fn push_doubles(&mut self, values: PyReadonlyArray1<'_, f64>) -> PyResult<()> {
        let (mut rows, builder) = (values.as_slice()?.chunks(self.columns), self.open()?);
        rows.try_for_each(|row| builder.push_double_row(row)).map_err(raise)
    }

    fn push_bytes(&mut self, values: PyReadonlyArray1<'_, u8>) -> PyResult<()> {
        let (mut rows, builder) = (values.as_slice()?.chunks(self.columns), self.open()?);
        rows.try_for_each(|row| builder.push_byte_row(row)).map_err(raise)
    }

    /// Rows in compressed sparse form.
    fn push_sparse(
        &mut self,
        starts: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, u32>,
        values: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<()> {
        let (columns, values, builder) = (columns.as_slice()?, values.as_slice()?, self.open()?);
        for ends in starts.as_slice()?.windows(2) {
            let row = columns.get(ends[0]..ends[1]).zip(values.get(ends[0]..ends[1]));
            let row = row.ok_or_else(|| PyValueError::new_err("the sparse matrix is malformed"))?;
            builder.push_sparse_row(row.0, row.1).map_err(raise)?;
        }
        Ok(())
    }

    fn finish(&mut self) -> PyResult<Table> {
        self.builder.take().ok_or_else(finished)?.finish().map(Table).map_err(raise)
    }
}

impl TableBuilder {
    fn open(&mut self) -> PyResult<&mut harmonium::TableBuilder> {
        self.builder.as_mut().ok_or_else(finished)
    }
}

fn finished() -> PyErr {
    PyValueError::new_err("the table is finished")
}

pub type Array<'py> = Bound<'py, PyArray2<f32>>;

/// An array that takes over `values`.
pub fn to_array(py: Python<'_>, values: Vec<f32>, columns: usize) -> PyResult<Array<'_>> {
    let rows = values.len() / columns;
    PyArray1::from_vec(py, values).reshape([rows, columns])
}
