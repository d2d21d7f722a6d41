//! Where rows come from: a file, a part of one, a folder or standard input, and how it is laid out.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use clap::Args;
use harmonium::{DataKind, Ratings, ReadOptions, Table};

use crate::arguments::refuse;

#[derive(Args)]
#[command(next_help_heading = "Reading, if the content does not say")]
pub struct Files {
    /// What stands between cells: one sign, tab or space
    #[arg(long, value_name = "SIGN", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The decimal mark, . or ,
    #[arg(long, value_name = "MARK")]
    decimal: Option<char>,
    /// The text's encoding, such as windows-1252 or gbk
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The first line names the columns
    #[arg(long)]
    header: bool,
    /// The first line is data
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The lines above the table and its header
    #[arg(long, value_name = "N")]
    skip_lines: Option<usize>,
    /// Another spelling of a missing cell, such as -999; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The sheet of a workbook, by name or number; for any one file, write FILE:SHEET
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The array of an .npz file; for any one file, write FILE:ARRAY
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    #[arg(skip)]
    has_read_stdin: Cell<bool>,
}

/// The file, and the sheet or the array that a name such as `mnist.npz:x_train` asks for.
pub fn split_part(path: &Path) -> (&Path, Option<&str>) {
    let parts = path.to_str().filter(|_| !path.exists()).and_then(|text| text.rsplit_once(':'));
    let parts = parts.filter(|(file, _)| Path::new(file).is_file());
    parts.map_or((path, None), |(file, part)| (Path::new(file), Some(part)))
}

impl Files {
    /// Rows for a model of this kind. Counts may also be plain text, or a folder of it.
    pub fn rows(&self, path: &Path, kind: Option<DataKind>) -> Result<Table> {
        let (path, options) = self.for_rows(path)?;
        Ok(if kind == Some(DataKind::Counts) {
            options.documents(path)
        } else {
            options.table(path)
        }?)
    }

    pub fn ratings(&self, path: &Path) -> Result<Ratings> {
        let (path, options) = self.for_rows(path)?;
        Ok(options.ratings(path)?)
    }

    /// Labels, weights or a mask, which are laid out in their own way.
    pub fn beside(&self, path: &Path) -> Result<Table> {
        let (path, options) = self.for_any(path)?;
        Ok(options.table(path)?)
    }

    pub fn vocabulary(&self, path: &Path) -> Result<Vec<String>> {
        let (path, options) = self.for_any(path)?;
        Ok(options.vocabulary(path)?)
    }

    pub fn titles(&self, path: &Path) -> Result<HashMap<String, String>> {
        let (path, options) = self.for_any(path)?;
        Ok(options.titles(path)?)
    }

    fn for_any<'a>(&self, path: &'a Path) -> Result<(&'a Path, ReadOptions)> {
        let is_stdin = path == Path::new("-");
        refuse(
            is_stdin && self.has_read_stdin.replace(true),
            "standard input can be read only once",
        )?;
        let (path, part) = split_part(path);
        let options = ReadOptions::new().decimal(self.decimal).encoding(self.encoding.as_deref());
        Ok((path, options.missing(&self.missing).sheet(part).array(part)))
    }

    fn for_rows<'a>(&self, path: &'a Path) -> Result<(&'a Path, ReadOptions)> {
        let (part, (path, options)) = (split_part(path).1, self.for_any(path)?);
        let options = (options.delimiter(self.delimiter).skip_lines(self.skip_lines))
            .header((self.header || self.no_header).then_some(self.header))
            .sheet(part.or(self.sheet.as_deref()))
            .array(part.or(self.array.as_deref()));
        Ok((path, options))
    }
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "give one sign, or tab or space"),
    }
}
