//! Where results go: standard output, or a file that is not one of the inputs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use harmonium::Table;
use serde::Serialize;

const CANNOT_PRINT: &str = "cannot write to standard output";

#[derive(Args)]
pub struct RowsOut {
    /// Write .csv, .npy, .png (images), .fasta (sequences), or .svm or .txt (counts), instead of CSV on standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl RowsOut {
    /// Whether the output can hold only numbers.
    pub fn is_array(&self) -> bool {
        self.output
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|it| it.eq_ignore_ascii_case("npy"))
    }

    /// Runs `job` and writes its rows, having first made sure that they can be written.
    pub fn write<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a Path>,
        job: impl FnOnce() -> Result<Table>,
    ) -> Result<()> {
        let Some(path) = &self.output else {
            return job()?.write_csv(io::stdout().lock()).context(CANNOT_PRINT);
        };
        refuse_to_replace(inputs, path)?;
        Table::check_save_path(path)?;
        Ok(job()?.save(path)?)
    }
}

pub fn refuse_to_replace<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    output: &Path,
) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_input =
        inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|it| it == target));
    ensure!(
        !is_input,
        "{}: the output would replace an input; choose another name",
        output.display()
    );
    Ok(())
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// `println!` would panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").context(CANNOT_PRINT)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}
