//! Reads a table from any supported format, which is told by its first bytes, never by its name.
//! The path `-` is standard input.

mod archive;
mod array;
mod documents;
mod encoding;
mod fasta;
mod folder;
mod foreign;
mod grid;
mod idx;
mod libsvm;
mod lines;
mod matrix_market;
mod npy;
mod npz;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod png;
mod ratings;
mod roles;
mod source;
mod sparse;
mod text;
mod xlsx;

use std::borrow::Cow;
use std::io::{BufReader, Read};
use std::path::Path;

use archive::Archive;
pub use documents::{from_texts, read_vocabulary};
use encoding::Decoded;
pub use fasta::from_sequences;
use grid::{Dialect, Grid};
pub use options::{Decimal, Options, encoding_named};
pub use ratings::{ratings_from_path, ratings_from_reader, read_titles};
pub use roles::rating_roles;
use source::{all_of, peek, unpacked, with_content};

use crate::{Cause, Error, Table};

const PARQUET: &[u8] = b"PAR1";
const BUFFER: usize = 1 << 16;
/// A kind of text is told by this many bytes.
const TEXT_SAMPLE: usize = 1 << 18;
/// What people are likely to bring, so that the refusal can name it.
const OTHER_FORMATS: [(&[u8], &str); 13] = [
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel file; save it as .xlsx"),
    (b"\xff\xfe\0\0", "UTF-32 text; save it as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32 text; save it as UTF-8"),
    (b"\x80\x04\x95", "a pickle, which is never loaded, since it can run code"),
    (b"\x80\x05\x95", "a pickle, which is never loaded, since it can run code"),
    (b"ARROW1\0", "an Arrow or Feather file"),
    (b"%PDF-", "a PDF document"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (source::GZIP, "compressed twice"),
];

/// Takes the number of a line or a row, and its cells.
type Visit<'a> = &'a mut dyn FnMut(usize, &[Cow<'_, str>]) -> Result<(), Error>;

/// What text of no known format is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fallback {
    Table,
    Documents,
}

/// Reads a file, or a folder of PNG images.
pub fn from_path(path: &Path, options: &Options) -> Result<Table, Error> {
    if path.is_dir() {
        return png::read_folder(path);
    }
    with_content(path, |content, name| any_format(content, name, options, Fallback::Table))
}

/// Reads a stream, which errors will call `name`.
pub fn from_reader(reader: impl Read, name: &str, options: &Options) -> Result<Table, Error> {
    unpacked(reader, name, |content, name| any_format(content, name, options, Fallback::Table))
}

/// Reads counts of words. Text that is no table of numbers has a document on each line, and a
/// folder one in each file.
pub fn documents_from_path(path: &Path, options: &Options) -> Result<Table, Error> {
    if path.is_dir() {
        return documents::read_folder(path, options);
    }
    with_content(path, |content, name| any_format(content, name, options, Fallback::Documents))
}

/// The same from a stream.
pub fn documents_from_reader(
    reader: impl Read,
    name: &str,
    options: &Options,
) -> Result<Table, Error> {
    unpacked(reader, name, |content, name| any_format(content, name, options, Fallback::Documents))
}

fn any_format(
    reader: &mut dyn Read,
    name: &str,
    options: &Options,
    fallback: Fallback,
) -> Result<Table, Error> {
    let (start, reader) = peek(reader, 8, name)?;
    let reader = &mut BufReader::with_capacity(BUFFER, reader);
    refuse_other_formats(&start, name)?;
    match &*start {
        start if start.starts_with(npy::MAGIC) => npy::read(reader, name),
        start if start.starts_with(idx::MAGIC) => idx::read(reader, name),
        start if start.starts_with(png::MAGIC) => png::read(&all_of(reader, name)?, name),
        start if start.starts_with(archive::MAGIC) => {
            any_archive(&all_of(reader, name)?, name, options)
        }
        start if is_parquet(start) => {
            let options = &Options { header: Some(true), ..options.clone() };
            let mut grid = Grid::new(name, options, Dialect::Typed);
            visit_parquet(reader, name, &mut |row, cells| grid.push(row, cells))?;
            grid.finish()
        }
        _ => {
            let mut decoded = Decoded::new(reader, options);
            let mut table = any_text(&mut decoded, name, options, fallback)?;
            table.notices.extend(decoded.notice(name));
            Ok(table)
        }
    }
}

fn refuse_other_formats(start: &[u8], name: &str) -> Result<(), Error> {
    let other = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic));
    other.map_or(Ok(()), |(_, what)| Err(Cause::UnknownFormat(what).of(name)))
}

/// A table may start with a column called `PAR1`, but not with a control byte after it.
fn is_parquet(start: &[u8]) -> bool {
    start.strip_prefix(PARQUET).is_some_and(|rest| matches!(rest, [..=8 | 14..=31, ..]))
}

#[cfg(feature = "parquet")]
fn visit_parquet(reader: &mut dyn Read, name: &str, visit: Visit<'_>) -> Result<(), Error> {
    parquet::visit_rows(all_of(reader, name)?, name, visit)
}

#[cfg(not(feature = "parquet"))]
fn visit_parquet(_: &mut dyn Read, name: &str, _: Visit<'_>) -> Result<(), Error> {
    Err(Cause::Malformed(
        "this is Parquet, and this build lacks the feature \"parquet\"".to_owned(),
    )
    .of(name))
}

fn any_archive(bytes: &[u8], name: &str, options: &Options) -> Result<Table, Error> {
    let archive = Archive::new(bytes).map_err(|cause| cause.of(name))?;
    if !xlsx::is_workbook(&archive) {
        return npz::read(archive, name, options);
    }
    let mut grid = Grid::new(name, options, Dialect::Typed);
    let notice = xlsx::visit_rows(bytes, name, options, &mut |row, cells| grid.push(row, cells))?;
    let mut table = grid.finish()?;
    table.notices.extend(notice);
    Ok(table)
}

fn any_text(
    reader: &mut dyn Read,
    name: &str,
    options: &Options,
    fallback: Fallback,
) -> Result<Table, Error> {
    let (start, text) = peek(reader, TEXT_SAMPLE, name)?;
    let lines = BufReader::with_capacity(BUFFER, text);
    // The last word may be cut.
    let end =
        start.iter().rposition(u8::is_ascii_whitespace).filter(|_| start.len() == TEXT_SAMPLE);
    match &start[..end.unwrap_or(start.len())] {
        _ if options.delimiter.is_some() => text::read(lines, name, options),
        start if matrix_market::is_start(start) => matrix_market::read(lines, name),
        start if libsvm::is_start(start) => libsvm::read(lines, name),
        start if fallback == Fallback::Documents && !documents::is_table(start) => {
            documents::read_lines(lines, name)
        }
        start if fasta::is_start(start) => fasta::read(lines, name),
        _ => text::read(lines, name, options),
    }
}
