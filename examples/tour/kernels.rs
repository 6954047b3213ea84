//! A kernel of each kind.

use xp::{Array, ElementwiseKernel, Launch, RawKernel, ReductionKernel, Result};

use crate::guide::{Guide, on_host};

#[path = "../saxpy/kernel.rs"]
mod kernel;

pub fn elementwise(guide: &mut Guide) -> Result<()> {
    let (len, eps) = (guide.size(2_000_000), 1e-6f32);
    let (x, y) = (guide.random(len)?, guide.random(len)?);
    let code = "z = sqrtf((x - y) * (x - y) + eps)";
    let distance =
        ElementwiseKernel::new("float32 x, float32 y, float32 eps", "float32 z", code, "distance")?;
    let (z, _) = guide
        .time("04-elementwise", &format!("{code}, on {len}"), || distance.call((&x, &y, eps)))?;
    let pairs = on_host(&x)?.into_iter().zip(on_host(&y)?);
    let expected = pairs.map(|(x, y)| ((x - y).powi(2) + f64::from(eps)).sqrt());
    guide.compare("a plain loop", 1e-6, on_host(&z)?.into_iter().zip(expected));
    Ok(())
}

pub fn reduction(guide: &mut Guide) -> Result<()> {
    let x = guide.random(guide.size(5_000_000))?;
    let l2 = ReductionKernel::new("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "l2")?;
    let (own, _) = guide.time("05-l2", &format!("an L2 kernel on {}", x.len()), || l2.call(&x))?;
    let (built_in, _) = guide.time("05-norm", "norm", || x.norm(..))?;
    let (own, built_in) = (on_host(&own)?[0], on_host(&built_in)?[0]);
    guide.compare("norm", 1e-6, [(own, built_in)]);
    guide.compare(
        "a plain loop",
        1e-6,
        [(own, on_host(&x)?.iter().map(|x| x * x).sum::<f64>().sqrt())],
    );
    Ok(())
}

pub fn mandelbrot(guide: &mut Guide) -> Result<()> {
    let (side, iterations) = (guide.size(1024), 400);
    let kernel = RawKernel::new(include_str!("../mandelbrot/mandelbrot.cu"), "mandelbrot")?;
    let mut image = Array::<u8>::zeros([side, side, 3])?;
    // SAFETY: the kernel writes one pixel for each thread within the width and the height.
    let render = || unsafe {
        kernel.launch(
            Launch::over([side, side]).block([16, 16]),
            (side, side, iterations, &mut image),
        )
    };
    guide.time("06-mandelbrot", &format!("{side}² points, {iterations} steps"), render)?;

    let is_black: Vec<_> = image.to_vec()?.chunks(3).map(|pixel| pixel == [0; 3]).collect();
    for row in (3..14).map(|line| line * side / 16) {
        let shade = |column| if is_black[row * side + column * side / 40] { '#' } else { ' ' };
        guide.say((0..40).map(shade).collect::<String>().trim_end());
    }
    // The set's area is about 1.507. Points that escape too late to be seen add a little.
    let area = is_black.iter().filter(|&&black| black).count() as f64 * (2.8 / side as f64).powi(2);
    guide.confirm(&format!("its area is {area:.3}"), (1.5..1.55).contains(&area));
    Ok(())
}

pub fn saxpy(guide: &mut Guide) -> Result<()> {
    let len = guide.size(16 << 20);
    let (x, mut y) = (guide.random(len)?, guide.random(len)?);
    let expected = on_host(&x)?.into_iter().zip(on_host(&y)?).map(|(x, y)| 2.5 * x + y);
    kernel::saxpy(Launch::over(len), 2.5, &x, &mut y)?;
    guide.compare("a plain loop", 1e-6, on_host(&y)?.into_iter().zip(expected));
    guide.time("13-saxpy", &format!("y += a * x, on {len}"), || {
        kernel::saxpy(Launch::over(len), 2.5, &x, &mut y)
    })?;
    Ok(())
}

#[xp::fuse]
fn damped_norm(x: f32, y: f32, z: f32) -> f32 {
    (x * x + y * y + z * z).sqrt() * (-0.5 * (x + y + z)).exp()
}

pub fn fuse(guide: &mut Guide) -> Result<()> {
    let len = guide.size(4_000_000);
    let (x, y, z) = (&guide.random(len)?, &guide.random(len)?, &guide.random(len)?);
    let in_steps = || Ok((x * x + y * y + z * z).sqrt()? * ((x + y + z) * -0.5).exp()?);
    let (unfused, slow) =
        guide.time("14-unfused", &format!("eleven operations on {len}"), in_steps)?;
    let (fused, fast) = guide.time("14-fused", "one kernel", || damped_norm(x, y, z))?;
    guide.say(&format!("fused, it is {:.1} times as fast", slow / fast));
    guide.compare("the unfused result", 1e-6, on_host(&fused)?.into_iter().zip(on_host(&unfused)?));
    Ok(())
}
