//! The rows as a grid of grey images.

use std::io::{self, Write};

use crate::{Cause, Table};

/// Small images are enlarged toward this many pixels a side, while the grid stays screen-sized.
const COMFORTABLE_IMAGE: usize = 56;
const COMFORTABLE_GRID: usize = 2048;
const MOST_PIXELS: usize = 1 << 28;
const GAP: usize = 2;
const GAP_SHADE: u8 = 96;

pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<(), Cause> {
    let (count, columns) = (table.rows(), table.columns());
    let side = columns.isqrt();
    let square = (side * side == columns).then_some([side, side]);
    let [height, width] = table.image.or(square).ok_or(Cause::NotImages(columns))?;
    let across = (count as f64).sqrt().ceil() as usize;
    let largest = height.max(width);
    let zoom = (COMFORTABLE_IMAGE / largest).min(COMFORTABLE_GRID / (largest * across)).max(1);
    let cell = [height * zoom + GAP, width * zoom + GAP];
    let size = [count.div_ceil(across) * cell[0] + GAP, across * cell[1] + GAP];
    if size[0].saturating_mul(size[1]) > MOST_PIXELS {
        return Err(Cause::TooManyImages(count));
    }

    let images = table.numbers();
    let all = || images.stored_values().iter().copied();
    let (black, white) = (all().fold(0.0, f32::min), all().fold(1.0, f32::max));
    let (mut pixels, mut values) = (vec![GAP_SHADE; size[0] * size[1]], vec![0.0; columns]);
    for (index, row) in images.iter().enumerate() {
        row.write_to(&mut values);
        let (top, left) = (index / across * cell[0] + GAP, index % across * cell[1] + GAP);
        for y in 0..height * zoom {
            let line = &mut pixels[(top + y) * size[1] + left..][..width * zoom];
            for (run, value) in line.chunks_mut(zoom).zip(&values[y / zoom * width..]) {
                run.fill((255.0 * (value - black) / (white - black)).round() as u8);
            }
        }
    }
    encode(&pixels, size, out).map_err(|error| Cause::Io(io::Error::from(error)))
}

fn encode(pixels: &[u8], size: [usize; 2], out: &mut dyn Write) -> Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(out, size[1] as u32, size[0] as u32);
    encoder.set_color(png::ColorType::Grayscale);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()
}
