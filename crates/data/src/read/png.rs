//! PNG images of one size, as rows of grey levels from 0 to 255.

use std::io::Cursor;
use std::path::Path;

use harmonium_kernels::Row;
use png::{Decoder, Transformations};

use super::folder::{files_in, labels};
use super::foreign::damaged;
use super::source::{all_of, with_content};
use crate::limits::MOST_COLUMNS;
use crate::{Cause, Error, Table, TableBuilder};

pub(super) const MAGIC: &[u8] = b"\x89PNG";
/// The shares of red, green and blue in grey, by ITU-R BT.601.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

struct Image {
    shape: [usize; 2],
    levels: Vec<f32>,
    /// Whether it had colour or transparency, which the levels have lost.
    is_flattened: bool,
}

/// One image, as one row.
pub(super) fn read(bytes: &[u8], name: &str) -> Result<Table, Error> {
    gather(name, [decode(bytes).map_err(|cause| cause.of(name)).map(|it| (name.to_owned(), it))])
}

/// Each `.png` in the folder and below it.
pub(super) fn read_folder(folder: &Path) -> Result<Table, Error> {
    let (name, mut files) = (folder.display().to_string(), files_in(folder)?);
    let all = files.len();
    files.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("png")));
    let images = files.iter().map(|path| {
        with_content(path, |content, name| {
            Ok((name.to_owned(), decode(&all_of(content, name)?).map_err(|it| it.of(name))?))
        })
    });
    let mut table = Table { row_labels: labels(folder, &files), ..gather(&name, images)? };
    if all > files.len() {
        table
            .notices
            .push(format!("{name}: files that are not .png are left out ({})", all - files.len()));
    }
    Ok(table)
}

fn gather(
    name: &str,
    images: impl IntoIterator<Item = Result<(String, Image), Error>>,
) -> Result<Table, Error> {
    let mut images = images.into_iter();
    let first = images.next().ok_or(Cause::NoImages.of(name))??;
    let (first_name, shape, mut flattened) = (first.0.clone(), first.1.shape, 0);
    let mut builder = TableBuilder::new(name, shape[0] * shape[1])?;
    for image in [Ok(first)].into_iter().chain(images) {
        let (image_name, image) = image?;
        if image.shape != shape {
            let ([height, width], [first_height, first_width]) = (image.shape, shape);
            return Err(Cause::Malformed(format!(
                "this image is {height} × {width}, and {first_name} is {first_height} × {first_width}\n  bring all to one size"
            ))
            .of(&image_name));
        }
        flattened += usize::from(image.is_flattened);
        builder.push(Row::Dense(&image.levels))?;
    }
    let notice =
        format!("{name}: colour is read as grey, and transparency as white ({flattened} images)");
    let notices = Vec::from_iter((flattened > 0).then_some(notice));
    Ok(Table { image: Some(shape), is_bytes: true, notices, ..builder.finish()? })
}

fn decode(bytes: &[u8]) -> Result<Image, Cause> {
    let (mut decoder, failed) = (Decoder::new(Cursor::new(bytes)), |it| damaged("PNG image", it));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(failed)?.size();
    if u64::from(width) * u64::from(height) > MOST_COLUMNS as u64 {
        return Err(Cause::TooManyColumns(MOST_COLUMNS));
    }
    let mut reader = decoder.read_info().map_err(failed)?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut pixels).map_err(failed)?;
    let sample = |bytes: &[u8]| match *bytes {
        [high, low] => f32::from(u16::from_be_bytes([high, low])) / 257.0,
        _ => f32::from(bytes[0]),
    };
    let samples = pixels[..frame.buffer_size()].chunks(frame.bit_depth as usize / 8).map(sample);
    let (samples, mut is_flattened) = (Vec::from_iter(samples), false);
    let level = |pixel: &[f32]| {
        let (colour, alpha) = pixel.split_at(if pixel.len() < 3 { 1 } else { 3 });
        let opacity = alpha.first().map_or(1.0, |alpha| alpha / 255.0);
        if opacity == 1.0 && colour.iter().all(|it| *it == colour[0]) {
            return colour[0];
        }
        is_flattened = true;
        let grey: f32 = LUMA.iter().zip(colour.iter().cycle()).map(|(share, it)| share * it).sum();
        (opacity * grey + (1.0 - opacity) * 255.0).round()
    };
    let levels = samples.chunks(frame.color_type.samples()).map(level).collect();
    Ok(Image { shape: [frame.height as usize, frame.width as usize], levels, is_flattened })
}
