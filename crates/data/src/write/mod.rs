//! Writes a table in the format that a path's ending names.

mod csv;
mod fasta;
mod npy;
mod png;
mod replace;
mod words;

use std::path::Path;

pub use replace::{check_writable, replace};

pub use self::csv::to_csv;
pub(crate) use self::csv::unescape;
use crate::{Cause, Error, Table};

#[derive(Clone, Copy)]
enum Format {
    Csv,
    Fasta,
    Npy,
    Png,
    Libsvm,
    Words,
}

fn format_of(path: &Path) -> Result<Format, Error> {
    match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("csv") => Ok(Format::Csv),
        Some("fasta" | "fa" | "fas" | "faa" | "fna" | "afa") => Ok(Format::Fasta),
        Some("npy") => Ok(Format::Npy),
        Some("svm" | "libsvm") => Ok(Format::Libsvm),
        Some("txt") => Ok(Format::Words),
        Some("png") => Ok(Format::Png),
        None if replace::is_special(path) => Ok(Format::Csv),
        _ => Err(Cause::UnknownEnding.of(&path.display().to_string())),
    }
}

/// Finds out, before the work of making a table, whether one could be written to `path`.
pub fn check_path(path: &Path) -> Result<(), Error> {
    check_writable(path)?;
    format_of(path).map(drop)
}

/// Writes a file, which appears whole or not at all.
pub fn to_path(table: &Table, path: &Path) -> Result<(), Error> {
    let format = format_of(path)?;
    if matches!(format, Format::Npy | Format::Png | Format::Libsvm) {
        table.require_numbers("only .csv can hold words")?;
    }
    replace(path, |out| match format {
        Format::Fasta => fasta::write(table, out),
        Format::Csv => Ok(to_csv(table, out)?),
        Format::Npy => Ok(npy::write(table, out)?),
        Format::Libsvm => words::write_libsvm(table, out),
        Format::Words => words::write_text(table, out),
        Format::Png => png::write(table, out),
    })
}
