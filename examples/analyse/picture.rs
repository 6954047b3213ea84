//! A scatter plot, made on the device.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use xp::{Array, array, s};

const SIDE: usize = 512;

/// Draws each point of the plane in the colour of its cluster. Both axes have one scale.
pub fn draw(plane: &Array<f32>, labels: &Array<i64>, path: &Path) -> super::Outcome<()> {
    let palette = array![
        [0u8, 114, 178],
        [230, 159, 0],
        [0, 158, 115],
        [213, 94, 0],
        [204, 121, 167],
        [86, 180, 233],
        [60, 60, 60]
    ]?;
    let middle = (plane.min(0)? + plane.max(0)?) * 0.5;
    let offsets = plane - middle;
    let places = ((&offsets / offsets.abs()?.max(..)? * 0.48 + 0.5) * SIDE as f32).cast::<i64>()?;
    let pixels =
        (SIDE as i64 - 1 - places.slice(s![.., 1])?) * SIDE as i64 + places.slice(s![.., 0])?;
    // Where points share a pixel, one of their clusters gets it.
    let mut owners = Array::full(SIDE * SIDE, -1i64)?;
    owners.scatter(pixels, labels % palette.shape()[0] as i64, 0)?;
    let image = xp::concatenate([palette, Array::full([1, 3], u8::MAX)?], 0)?.take(owners, 0)?;

    let mut png = png::Encoder::new(BufWriter::new(File::create(path)?), SIDE as u32, SIDE as u32);
    png.set_color(png::ColorType::Rgb);
    let mut writer = png.write_header()?;
    writer.write_image_data(&image.to_vec()?)?;
    Ok(writer.finish()?)
}
