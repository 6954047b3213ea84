//! Loads a `.cu` file, and renders the Mandelbrot set with it into mandelbrot.png.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::time::Instant;

use xp::{Array, Launch, RawModule};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mandelbrot/mandelbrot.cu");

fn main() -> Result<(), Box<dyn Error>> {
    let (width, height, iterations) = (1024, 1024, 400);
    let start = Instant::now();

    let mandelbrot = RawModule::from_file(SOURCE)?.kernel("mandelbrot")?;
    let mut image = Array::<u8>::zeros([height, width, 3])?;
    // SAFETY: the kernel writes one pixel for each thread within the width and the height.
    unsafe {
        mandelbrot.launch(Launch::over([width, height]), (width, height, iterations, &mut image))?
    };
    let pixels = image.to_vec()?;
    println!("rendered {width} x {height} on {} in {:.0?}", image.device(), start.elapsed());

    let mut png = png::Encoder::new(
        BufWriter::new(File::create("mandelbrot.png")?),
        width as u32,
        height as u32,
    );
    png.set_color(png::ColorType::Rgb);
    let mut writer = png.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("wrote mandelbrot.png");
    Ok(())
}
