//! The sizes past which a file is refused, all well above real use. `docs/limits.md` states them.

use crate::Cause;

/// The columns of a table, which also bounds a sparse index and the pixels of an image.
pub const MOST_COLUMNS: usize = 1 << 22;
/// The categories of one column.
pub const MOST_CATEGORIES: usize = 1 << 16;
/// The bytes of one line of text.
pub const LONGEST_LINE: usize = 1 << 26;
/// The bytes of an array's header. It is NumPy's own limit.
pub const LONGEST_HEADER: usize = 10_000;
/// The rows that a sparse matrix may claim beyond its number of entries.
pub const MOST_EMPTY_ROWS: usize = 1 << 24;
/// Compressed data may unpack to this many bytes, or to more at no more than the ratio below.
pub const FREELY_UNPACKED: u64 = 1 << 29;
/// Binary images as text reach about 30, and deflate itself 1,030.
pub const MOST_UNPACKING_RATIO: u64 = 200;

/// The most that this many compressed bytes may unpack to.
pub(crate) fn most_unpacked(packed: u64) -> u64 {
    FREELY_UNPACKED.max(packed.saturating_mul(MOST_UNPACKING_RATIO))
}

pub(crate) fn require_unpackable(packed: u64, unpacked: u64) -> Result<(), Cause> {
    if unpacked > most_unpacked(packed) { Err(Cause::Unpacked) } else { Ok(()) }
}
