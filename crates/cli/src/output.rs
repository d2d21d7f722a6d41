//! Where results go: standard output, or a file that is not one of the inputs.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use harmonium::Table;
use serde::Serialize;

use crate::input::split_part;
use crate::terminal::harmless;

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
            return print_rows(&job()?).context(CANNOT_PRINT);
        };
        refuse_to_replace(inputs, path)?;
        Table::check_save_path(path)?;
        Ok(job()?.save(path)?)
    }
}

fn print_rows(rows: &Table) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return rows.write_csv(io::stdout().lock());
    }
    let mut text = Vec::new();
    rows.write_csv(&mut text)?;
    io::stdout().write_all(harmless(&String::from_utf8_lossy(&text)).as_bytes())
}

pub fn refuse_to_replace<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    output: &Path,
) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.into_iter().any(|input| {
        let file =
            if input == Path::new("-") { Path::new("/dev/stdin") } else { split_part(input).0 };
        // In a folder, any file but a model may be one of the images or documents.
        let is_within =
            |folder| target.starts_with(folder) && harmonium::model_kind(&target).is_err();
        target.is_file() && file.canonicalize().is_ok_and(|file| file == target || is_within(file))
    });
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
    writeln!(io::stdout(), "{}", harmless(text)).context(CANNOT_PRINT)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}
