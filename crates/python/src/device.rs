//! Keeps GPUs open between calls, as opening one and compiling its shaders takes a while.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use harmonium::Runtime;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::job::{lock, raise};

static OPEN: Mutex<BTreeMap<String, Runtime>> = Mutex::new(BTreeMap::new());
/// The process that first opened one.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn runtime_on(py: Python<'_>, device: &str) -> PyResult<Runtime> {
    if device == "cpu" {
        return Ok(Runtime::new());
    }
    if OWNER.get().is_some_and(|&owner| owner != std::process::id()) {
        return Err(PyRuntimeError::new_err(
            "a GPU was opened before this process was forked, and its driver does not survive that\n  \
             start processes with the method \"spawn\"",
        ));
    }
    let runtime = py.detach(|| {
        let known = lock(&OPEN).get(device).cloned();
        known.map_or_else(|| Runtime::new().device(device), Ok)
    });
    let runtime = runtime.map_err(raise)?;
    OWNER.get_or_init(std::process::id);
    lock(&OPEN).insert(device.to_owned(), runtime.clone());
    Ok(runtime)
}

/// After a failure, the next call opens its device anew.
pub fn forget_all() {
    lock(&OPEN).clear();
}
