//! Many small images as one PNG.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

/// More would make the page slow.
const MOST_PIXELS: usize = 1 << 19;
const GAP: [u8; 3] = [128; 3];
const UNKNOWN: [u8; 3] = [214, 120, 40];
const NEGATIVE: [f32; 3] = [33.0, 102.0, 172.0];
const POSITIVE: [f32; 3] = [178.0, 24.0, 43.0];

#[derive(Clone, Debug, Serialize)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// In base 64.
    pub png: String,
}

/// Black at 0 and white at 1.
pub fn grey(value: f32) -> [u8; 3] {
    if value.is_nan() { UNKNOWN } else { [(255.0 * value).round() as u8; 3] }
}

/// Blue at −1, white at 0 and red at 1.
pub fn signed(value: f32) -> [u8; 3] {
    let end = if value < 0.0 { NEGATIVE } else { POSITIVE };
    end.map(|part| (255.0 + (part - 255.0) * value.abs().min(1.0)).round() as u8)
}

impl Picture {
    /// The first of these images, as many as there is room for, and at least one.
    pub fn sheet(
        images: &[Vec<f32>],
        [height, width]: [usize; 2],
        colour: fn(f32) -> [u8; 3],
    ) -> Self {
        let images = &images[..images.len().min((MOST_PIXELS / (height * width)).max(1))];
        let across = (images.len() as f64).sqrt().ceil() as usize;
        let size = [images.len().div_ceil(across) * (height + 1) + 1, across * (width + 1) + 1];
        let mut pixels = vec![GAP; size[0] * size[1]];
        for (index, image) in images.iter().enumerate() {
            let (top, left) = (index / across * (height + 1) + 1, index % across * (width + 1) + 1);
            for (at, &value) in image.iter().enumerate() {
                pixels[(top + at / width) * size[1] + left + at % width] = colour(value);
            }
        }
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size[1] as u32, size[0] as u32);
        encoder.set_color(png::ColorType::Rgb);
        let written =
            encoder.write_header().and_then(|mut it| it.write_image_data(pixels.as_flattened()));
        written.expect("the pixels fit the header, and memory takes any bytes");
        Self { width: size[1], height: size[0], png: BASE64_STANDARD.encode(bytes) }
    }
}
