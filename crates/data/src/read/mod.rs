//! Reads a table from any supported format, which is told by its first bytes, never by its name.

mod array;
mod documents;
mod fasta;
mod idx;
mod libsvm;
mod lines;
mod matrix_market;
mod npy;
mod npz;
mod ratings;
mod roles;
mod sparse;
mod text;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

pub use documents::{from_texts, read_vocabulary};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use fasta::from_sequences;
use flate2::read::MultiGzDecoder;
pub use ratings::{ratings_from_path, read_titles};
pub use roles::rating_roles;

use crate::{Cause, Error, Table};

const GZIP: &[u8] = b"\x1f\x8b";
/// What people are likely to bring, so that the refusal can name it.
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"PAR1", "a Parquet file"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (GZIP, "compressed twice"),
];

/// What text of no known format is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fallback {
    Table,
    Documents,
}

/// Reads a file.
pub fn from_path(path: &Path) -> Result<Table, Error> {
    open(path, Fallback::Table)
}

/// Reads counts of words. Text that is no table of numbers has a document on each line, and a
/// folder one in each file.
pub fn documents_from_path(path: &Path) -> Result<Table, Error> {
    if path.is_dir() { documents::read_folder(path) } else { open(path, Fallback::Documents) }
}

/// Reads a stream, which errors will call `name`.
pub fn from_reader(reader: impl Read, name: &str) -> Result<Table, Error> {
    unzipped(reader, name, |content| uncompressed(content, name, Fallback::Table))
}

fn open(path: &Path, fallback: Fallback) -> Result<Table, Error> {
    with_content(path, |content| uncompressed(content, &path.display().to_string(), fallback))
}

/// Calls `read` on what a file holds, gzipped or not.
fn with_content<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> Result<T, Error>,
) -> Result<T, Error> {
    let name = path.display().to_string();
    if path.is_dir() {
        return Err(Cause::IsFolder.of(&name));
    }
    unzipped(File::open(path).map_err(|error| Cause::Io(error).of(&name))?, &name, read)
}

fn unzipped<T>(
    reader: impl Read,
    name: &str,
    read: impl FnOnce(&mut dyn Read) -> Result<T, Error>,
) -> Result<T, Error> {
    let (start, reader) = peek(reader, 8, name)?;
    if start.starts_with(GZIP) {
        read(&mut Gunzip(MultiGzDecoder::new(reader)))
    } else {
        read(&mut { reader })
    }
}

/// Strips a byte order mark, and decodes UTF-16 that has one.
fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

fn uncompressed(reader: &mut dyn Read, name: &str, fallback: Fallback) -> Result<Table, Error> {
    let (start, reader) = peek(reader, 8, name)?;
    let reader = &mut BufReader::with_capacity(1 << 16, reader);
    if start.starts_with(npy::MAGIC) {
        npy::read(reader, name)
    } else if start.starts_with(npz::MAGIC) {
        npz::read(reader, name)
    } else if start.starts_with(idx::MAGIC) {
        idx::read(reader, name)
    } else if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic))
    {
        Err(Cause::UnknownFormat(what).of(name))
    } else {
        let (start, text) = peek(decoded(reader), 1 << 18, name)?;
        let lines = BufReader::with_capacity(1 << 16, text);
        // The last word may be cut.
        let end =
            start.iter().rposition(u8::is_ascii_whitespace).filter(|_| start.len() == 1 << 18);
        match &start[..end.unwrap_or(start.len())] {
            start if matrix_market::is_start(start) => matrix_market::read(lines, name),
            start if libsvm::is_start(start) => libsvm::read(lines, name),
            start if fallback == Fallback::Documents && !documents::is_table(start) => {
                documents::read_lines(lines, name)
            }
            start if fasta::is_start(start) => fasta::read(lines, name),
            _ => text::read(lines, name),
        }
    }
}

/// The first bytes, and a reader that still starts with them.
fn peek<R: Read>(
    mut reader: R,
    len: u64,
    name: &str,
) -> Result<(Vec<u8>, impl Read + use<R>), Error> {
    let mut start = Vec::new();
    reader
        .by_ref()
        .take(len)
        .read_to_end(&mut start)
        .map_err(|error| Cause::from(error).of(name))?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

/// Tells a fault of the compressed stream from one of the file inside it.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(Cause::DamagedGzip(error)),
        })
    }
}
