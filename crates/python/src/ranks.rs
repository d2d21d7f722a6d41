//! The library's communicator, over a Python object that has one of `mpi4py`'s.

use std::io;

use harmonium::Communicator;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Wraps `harmonium._ranks.Link`.
pub struct Link {
    object: Py<PyAny>,
    rank: usize,
    size: usize,
    threads: usize,
}

impl Link {
    pub fn boxed(object: &Bound<'_, PyAny>) -> PyResult<Box<dyn Communicator>> {
        let count = |name| object.getattr(name)?.extract();
        let (rank, size, threads) = (count("rank")?, count("size")?, count("threads")?);
        Ok(Box::new(Self { object: object.clone().unbind(), rank, size, threads }))
    }
}

impl Communicator for Link {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn sum(&self, values: &mut [f32]) -> io::Result<()> {
        let exchange = |py: Python<'_>| -> PyResult<()> {
            let link = self.object.bind(py);
            let buffer =
                link.call_method1("buffer", (values.len(),))?.cast_into::<PyArray1<f32>>()?;
            buffer.readwrite().as_slice_mut()?.copy_from_slice(values);
            link.call_method1("sum", (&buffer,))?;
            values.copy_from_slice(buffer.readonly().as_slice()?);
            Ok(())
        };
        Ok(Python::attach(exchange)?)
    }

    fn gather(&self, bytes: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let exchange = |py: Python<'_>| {
            self.object.bind(py).call_method1("gather", (PyBytes::new(py, bytes),))?.extract()
        };
        Ok(Python::attach(exchange)?)
    }

    fn threads(&self) -> Option<usize> {
        Some(self.threads)
    }
}
