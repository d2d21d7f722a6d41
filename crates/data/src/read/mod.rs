//! Reads a table from any supported format, which is told by its first bytes, never by its name.

mod array;
mod fasta;
mod idx;
mod lines;
mod npy;
mod text;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use fasta::from_sequences;
use flate2::read::MultiGzDecoder;

use crate::{Cause, Error, Table};

const GZIP: &[u8] = b"\x1f\x8b";
/// What people are likely to bring, so that the refusal can name it.
const OTHER_FORMATS: [(&[u8], &str); 8] = [
    (b"PK\x03\x04", "a zip archive, such as .npz or .xlsx"),
    (b"PAR1", "a Parquet file"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (GZIP, "compressed twice"),
];

/// Reads a file.
pub fn from_path(path: &Path) -> Result<Table, Error> {
    let name = path.display().to_string();
    if path.is_dir() {
        return Err(Cause::IsFolder.of(&name));
    }
    from_reader(File::open(path).map_err(|error| Cause::Io(error).of(&name))?, &name)
}

/// Reads a stream, which errors will call `name`.
pub fn from_reader(reader: impl Read, name: &str) -> Result<Table, Error> {
    let (start, reader) = peek(reader, 8, name)?;
    if start.starts_with(GZIP) {
        uncompressed(&mut Gunzip(MultiGzDecoder::new(reader)), name)
    } else {
        uncompressed(&mut { reader }, name)
    }
}

fn uncompressed(reader: &mut dyn Read, name: &str) -> Result<Table, Error> {
    let (start, reader) = peek(reader, 8, name)?;
    let reader = &mut BufReader::with_capacity(1 << 16, reader);
    if start.starts_with(npy::MAGIC) {
        npy::read(reader, name)
    } else if start.starts_with(idx::MAGIC) {
        idx::read(reader, name)
    } else if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic))
    {
        Err(Cause::UnknownFormat(what).of(name))
    } else {
        // This strips a byte order mark, and decodes UTF-16 that has one.
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let (start, decoded) = peek(decoded, 1 << 12, name)?;
        let lines = BufReader::with_capacity(1 << 16, decoded);
        if fasta::is_start(&start) { fasta::read(lines, name) } else { text::read(lines, name) }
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
