//! NumPy's `.npy`, versions 1 to 3. Pickled objects are never loaded.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::array::{self, Element, Layout, header_bytes};
use crate::error::quoted;
use crate::limits::LONGEST_HEADER;
use crate::{Cause, Error, Table};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn read(reader: &mut dyn Read, name: &str) -> Result<Table, Error> {
    let layout = layout(reader).map_err(|cause| cause.of(name))?;
    array::read(reader, &layout, name)
}

/// The values of an array of one axis.
pub(super) fn numbers(reader: &mut dyn Read) -> Result<Vec<f64>, Cause> {
    let layout = layout(reader)?;
    array::numbers(reader, &layout)
}

fn layout(reader: &mut dyn Read) -> Result<Layout, Cause> {
    let header = NpyHeader::from_reader(&*checked_header(reader)?)
        .map_err(|error| Cause::BadHeader(quoted(&error.to_string())))?;
    let unsupported = || Cause::UnsupportedType(quoted(header.dtype().descr().trim_matches('\'')));
    let DType::Plain(plain) = header.dtype() else { return Err(unsupported()) };
    let element = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Bool | TypeChar::Uint, 1) => Element::U8,
        (TypeChar::Uint, 2) => Element::U16,
        (TypeChar::Uint, 4) => Element::U32,
        (TypeChar::Uint, 8) => Element::U64,
        (TypeChar::Int, 1) => Element::I8,
        (TypeChar::Int, 2) => Element::I16,
        (TypeChar::Int, 4) => Element::I32,
        (TypeChar::Int, 8) => Element::I64,
        (TypeChar::Float, 2) => Element::F16,
        (TypeChar::Float, 4) => Element::F32,
        (TypeChar::Float, 8) => Element::F64,
        (TypeChar::Float, 16) => Element::Long,
        _ => return Err(unsupported()),
    };
    Ok(Layout {
        element,
        is_big_endian: plain.endianness() == Endianness::Big,
        is_column_major: header.order() == Order::Fortran,
        shape: header.shape().iter().map(|&axis| axis.try_into().unwrap_or(usize::MAX)).collect(),
    })
}

/// The whole header, unless it would make the parser allocate, recurse or multiply without bound.
fn checked_header(reader: &mut dyn Read) -> Result<Vec<u8>, Cause> {
    let start = header_bytes(reader, MAGIC.len() + 2)?;
    if !start.starts_with(MAGIC) {
        return Err(Cause::BadHeader("it is not that of a NumPy array".to_owned()));
    }
    let size = header_bytes(reader, if start[MAGIC.len()] == 1 { 2 } else { 4 })?;
    let len = size.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > LONGEST_HEADER {
        return Err(Cause::BadHeader(format!("it claims to be {len} bytes long")));
    }
    let text = header_bytes(reader, len)?;
    if [&b"'|O'"[..], b"'O'"].iter().any(|it| memchr::memmem::find(&text, it).is_some()) {
        return Err(Cause::Pickle);
    } else if text.iter().filter(|byte| b"([{".contains(byte)).count() > 3 {
        return Err(Cause::UnsupportedType("\"structured\"".to_owned()));
    }
    let numbers = text.split(|byte| !byte.is_ascii_digit());
    let magnitude: f64 = numbers
        .map(|digits| digits.iter().fold(0.0, |sum, digit| 10.0 * sum + f64::from(digit - b'0')))
        .map(|number| number.max(1.0))
        .product();
    if magnitude > 1e18 {
        return Err(Cause::BadHeader("its shape is impossibly large".to_owned()));
    }
    Ok([start, size, text].concat())
}
