//! The body of a binary array, as IDX and `.npy` both store it. The first axis runs over rows.

use std::io::{self, Read};

use crate::{Cause, Error, Table, TableBuilder};

/// An array of up to this many values keeps double precision, however wide it is.
const MOST_DOUBLES: usize = 1 << 23;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    /// C's `long double` in 16 bytes.
    Long,
}

/// What a header says. None of it is trusted for allocating.
#[derive(Debug)]
pub(super) struct Layout {
    pub element: Element,
    pub is_big_endian: bool,
    /// Whether the first axis varies fastest.
    pub is_column_major: bool,
    pub shape: Vec<usize>,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
            Self::Long => 16,
        }
    }

    fn decode(self, little_endian: &[u8]) -> Vec<f64> {
        fn each<const SIZE: usize>(bytes: &[u8], one: impl Fn([u8; SIZE]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().copied().map(one).collect()
        }
        match self {
            Self::U8 => each(little_endian, |bytes| u8::from_le_bytes(bytes).into()),
            Self::I8 => each(little_endian, |bytes| i8::from_le_bytes(bytes).into()),
            Self::U16 => each(little_endian, |bytes| u16::from_le_bytes(bytes).into()),
            Self::I16 => each(little_endian, |bytes| i16::from_le_bytes(bytes).into()),
            Self::U32 => each(little_endian, |bytes| u32::from_le_bytes(bytes).into()),
            Self::I32 => each(little_endian, |bytes| i32::from_le_bytes(bytes).into()),
            Self::U64 => each(little_endian, |bytes| u64::from_le_bytes(bytes) as f64),
            Self::I64 => each(little_endian, |bytes| i64::from_le_bytes(bytes) as f64),
            Self::F16 => each(little_endian, |bytes| half::f16::from_le_bytes(bytes).into()),
            Self::Long => each(little_endian, |bytes| long_double(u128::from_le_bytes(bytes))),
            Self::F32 => each(little_endian, |bytes| f32::from_le_bytes(bytes).into()),
            Self::F64 => each(little_endian, f64::from_le_bytes),
        }
    }
}

/// As in NumPy, the bits are this processor's kind: x87's 80 on x86, and IEEE's 128 elsewhere.
fn long_double(bits: u128) -> f64 {
    let (head, digits) = match cfg!(target_arch = "x86_64") {
        true => ((bits >> 64) as u16, bits as u64),
        false => ((bits >> 112) as u16, (bits >> 49) as u64 | 1 << 63),
    };
    let size = match head & 0x7fff {
        0x7fff if digits << 1 != 0 => f64::NAN,
        exponent => digits as f64 * 2f64.powi(-63) * 2f64.powi(i32::from(exponent) - 16383),
    };
    if head >> 15 == 1 { -size } else { size }
}

impl Layout {
    fn decode(&self, bytes: &mut [u8]) -> Vec<f64> {
        if self.is_big_endian && self.element.size() > 1 {
            bytes.chunks_mut(self.element.size()).for_each(<[u8]>::reverse);
        }
        self.element.decode(bytes)
    }
}

/// All values, in the order of storage.
pub(super) fn numbers(reader: &mut dyn Read, layout: &Layout) -> Result<Vec<f64>, Cause> {
    let promised =
        layout.shape.iter().fold(1, |product: usize, &axis| product.saturating_mul(axis));
    let (size, mut bytes) = (layout.element.size(), Vec::new());
    if !fill(reader, promised.saturating_mul(size), &mut bytes)? {
        return Err(Cause::CutData { promised, found: bytes.len() / size });
    } else if fill(reader, 1, &mut Vec::new())? {
        return Err(Cause::TrailingData(promised));
    }
    // The values, and what the caller makes of them.
    crate::memory::require(24 * promised, "the matrix")?;
    Ok(layout.decode(&mut bytes))
}

/// Reads exactly `len` bytes of a header.
pub(super) fn header_bytes(reader: &mut dyn Read, len: usize) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    if fill(reader, len, &mut bytes)? { Ok(bytes) } else { Err(Cause::CutHeader) }
}

/// Reads up to `len` bytes, and says whether there were that many. Memory grows as they arrive.
fn fill(reader: &mut dyn Read, len: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    Ok(reader.take(len as u64).read_to_end(bytes)? == len)
}

pub(super) fn read(reader: &mut dyn Read, layout: &Layout, name: &str) -> Result<Table, Error> {
    let failed = |error: io::Error| Cause::from(error).of(name);
    let (&rows, row_shape) = layout.shape.split_first().ok_or(Cause::NoRows.of(name))?;
    let columns = row_shape.iter().fold(1, |product: usize, &axis| product.saturating_mul(axis));
    let mut builder = TableBuilder::new(name, columns)?;
    if rows.saturating_mul(columns) <= MOST_DOUBLES {
        builder.keep_doubles();
    }
    let size = layout.element.size();
    let cut = |found| Cause::CutData { promised: rows, found }.of(name);

    let mut whole = Vec::new();
    if layout.is_column_major
        && !fill(reader, rows.saturating_mul(columns * size), &mut whole).map_err(failed)?
    {
        return Err(cut(whole.len() / (columns * size)));
    }
    let places = if layout.is_column_major { column_major_places(row_shape) } else { Vec::new() };
    let mut bytes = Vec::new();
    for row in 0..rows {
        if layout.is_column_major {
            bytes.clear();
            bytes.extend(places.iter().flat_map(|at| &whole[(at * rows + row) * size..][..size]));
        } else if !fill(reader, columns * size, &mut bytes).map_err(failed)? {
            return Err(cut(row));
        }
        builder.push_doubles(&layout.decode(&mut bytes))?;
    }
    // Reading to the end also makes gzip verify its checksum.
    if fill(reader, 1, &mut bytes).map_err(failed)? {
        return Err(Cause::TrailingData(rows).of(name));
    }
    let image = match *row_shape {
        [height, width] | [height, width, 1] | [1, height, width] => Some([height, width]),
        _ => None,
    };
    Ok(Table { image, is_bytes: layout.element == Element::U8, ..builder.finish()? })
}

/// For each element in row-major order, its place in column-major order.
fn column_major_places(shape: &[usize]) -> Vec<usize> {
    let mut places = vec![0];
    for &axis in shape {
        let stride = places.len();
        places =
            places.iter().flat_map(|at| (0..axis).map(move |index| at + index * stride)).collect();
    }
    places
}
