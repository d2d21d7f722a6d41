//! Zip archives, which both `.npz` and `.xlsx` files are.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::source::watched;
use crate::Cause;
use crate::limits::require_unpackable;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// Each member's name, and the size that it claims.
    members: Vec<(String, u64)>,
}

impl<'a> Archive<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Cause> {
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut members = Vec::new();
        for index in 0..zip.len() {
            let member = zip.by_index_raw(index).map_err(damaged)?;
            members.push((member.name().map_err(damaged)?.into_owned(), member.size()));
        }
        let unpacked = members.iter().fold(0, |sum: u64, (_, size)| sum.saturating_add(*size));
        require_unpackable(bytes.len() as u64, unpacked)?;
        Ok(Self { zip, members })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|(name, _)| &**name)
    }

    /// The size that a member claims, which it is never read beyond.
    pub fn size(&self, name: &str) -> u64 {
        self.members.iter().find(|(it, _)| it == name).map_or(0, |(_, size)| *size)
    }

    pub fn member(&mut self, name: &str) -> Result<impl Read, Cause> {
        // The extra byte leads to the end, where the checksum is verified.
        let most = self.size(name).saturating_add(1);
        Ok(watched(self.zip.by_name(name).map_err(damaged)?.take(most)))
    }

    /// Refuses members that are not what they claim, for a library that would trust them.
    pub fn verify(&mut self) -> Result<(), Cause> {
        for (index, (name, size)) in self.members.iter().enumerate() {
            let mut member = self.zip.by_index(index).map_err(damaged)?.take(size + 1);
            if io::copy(&mut member, &mut io::sink()).map_err(damaged)? != *size {
                return Err(damaged(format_args!("{} has another size", crate::quoted(name))));
            }
        }
        Ok(())
    }
}

fn damaged(error: impl std::fmt::Display) -> Cause {
    Cause::Malformed(format!("this is a zip archive that is cut short or damaged ({error})"))
}
