//! The bytes of a file or of standard input, unpacked if they are gzipped, within the limits.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::limits::require_unpackable;
use crate::memory::Watch;
use crate::{Cause, Error};

pub(super) const GZIP: &[u8] = b"\x1f\x8b";

/// Calls `read` with the content at `path`, which is `-` for standard input, and its name.
pub(super) fn with_content<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read, &str) -> Result<T, Error>,
) -> Result<T, Error> {
    if path == Path::new("-") {
        return unpacked(io::stdin().lock(), "standard input", read);
    }
    let name = path.display().to_string();
    if path.is_dir() {
        return Err(Cause::IsFolder.of(&name));
    }
    unpacked(File::open(path).map_err(|error| Cause::Io(error).of(&name))?, &name, read)
}

/// The same for a stream.
pub(super) fn unpacked<T>(
    reader: impl Read,
    name: &str,
    read: impl FnOnce(&mut dyn Read, &str) -> Result<T, Error>,
) -> Result<T, Error> {
    let (start, reader) = peek(reader, GZIP.len(), name)?;
    if start == GZIP {
        let packed = Counted { reader, count: 0 };
        read(&mut watched(Gunzip { decoder: MultiGzDecoder::new(packed), count: 0 }), name)
    } else {
        read(&mut watched(reader), name)
    }
}

/// The first bytes, and a reader that still starts with them.
pub(super) fn peek<R: Read>(
    mut reader: R,
    len: usize,
    name: &str,
) -> Result<(Vec<u8>, impl Read + use<R>), Error> {
    let start = all_of(&mut reader.by_ref().take(len as u64), name)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

pub(super) fn all_of(reader: &mut dyn Read, name: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| Cause::from(error).of(name))?;
    Ok(bytes)
}

/// A reader that fails before what is made of its bytes fills the memory.
pub(super) fn watched(reader: impl Read) -> impl Read {
    Watched { reader, watch: Watch::default() }
}

struct Watched<R> {
    reader: R,
    watch: Watch,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.watch.add(len).map_err(io::Error::other)?;
        Ok(len)
    }
}

struct Counted<R> {
    reader: R,
    count: u64,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&len| self.count += len as u64)
    }
}

struct Gunzip<R> {
    decoder: MultiGzDecoder<Counted<R>>,
    count: u64,
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A fault of the compressed stream must not pass for one of the file inside it.
        let len = self.decoder.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(Cause::DamagedGzip(error)),
        })?;
        self.count += len as u64;
        require_unpackable(self.decoder.get_ref().count, self.count).map_err(io::Error::other)?;
        Ok(len)
    }
}
