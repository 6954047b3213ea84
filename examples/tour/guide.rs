//! What the stops share: sizes, inputs, timing, checks and printing.

use std::time::{Duration, Instant};

use xp::{Array, Device, IntoShape, Result, Rng, s};

/// A call that takes longer is timed only once.
const SLOW: Duration = Duration::from_millis(50);

pub struct Guide {
    pub device: Device,
    pub rng: Rng,
    as_json: bool,
}

impl Guide {
    pub fn new(as_json: bool) -> Result<Self> {
        Ok(Self { device: Device::current()?, rng: Rng::new(14), as_json })
    }

    pub fn has_gpu(&self) -> bool {
        self.device.ordinal().is_some()
    }

    /// `full` on a GPU, and a quarter of it elsewhere.
    pub fn size(&self, full: usize) -> usize {
        if self.has_gpu() { full } else { full / 4 }
    }

    /// Uniform in [0, 1).
    pub fn random(&mut self, shape: impl IntoShape) -> Result<Array<f32>> {
        self.rng.uniform(0.0, 1.0, shape)
    }

    pub fn print(&self, line: &str) {
        if self.as_json { eprintln!("{line}") } else { println!("{line}") }
    }

    pub fn say(&self, text: &str) {
        self.print(&format!("        {text}"));
    }

    /// Times `call` on the current device once it has compiled its kernels. Returns its result and seconds.
    pub fn measure<R>(&self, mut call: impl FnMut() -> Result<R>) -> Result<(R, f64)> {
        let device = Device::current()?;
        call()?;
        device.synchronize()?;
        let (start, result) = (Instant::now(), call()?);
        device.synchronize()?;
        let once = start.elapsed();
        Ok((result, if once > SLOW { once.as_secs_f64() } else { xp::benchmark(call)?.median }))
    }

    /// As [`measure`](Self::measure), and reports the time.
    pub fn time<R>(
        &self,
        id: &str,
        what: &str,
        call: impl FnMut() -> Result<R>,
    ) -> Result<(R, f64)> {
        let (result, seconds) = self.measure(call)?;
        self.report(id, what, seconds);
        Ok((result, seconds))
    }

    pub fn report(&self, id: &str, what: &str, seconds: f64) {
        self.say(&format!("{what}: {:.1?}", Duration::from_secs_f64(seconds)));
        if self.as_json {
            println!(r#"{{"id": "tour/{id}", "who": "xp", "us": {:.3}}}"#, seconds * 1e6);
        }
    }

    pub fn confirm(&self, claim: &str, holds: bool) {
        assert!(holds, "it is not so that {claim}");
        self.say(&format!("ok: {claim}"));
    }

    /// Takes pairs of what was found and what was expected. The error is relative, in the 2-norm.
    pub fn compare(&self, with: &str, limit: f64, pairs: impl IntoIterator<Item = (f64, f64)>) {
        let add = |(off, all): (f64, f64), (found, expected): (f64, f64)| {
            (off.hypot(found - expected), all.hypot(expected))
        };
        let (off, all) = pairs.into_iter().fold((0.0, 0.0), add);
        self.confirm(
            &format!("it agrees with {with} (error {:.0e})", off / all),
            off <= limit * all,
        );
    }

    /// Checks some rows of `c` against `a` times `b`, computed by a plain loop.
    pub fn check_product(&self, a: &Array<f32>, b: &Array<f32>, c: &Array<f32>) -> Result<()> {
        let (side, b, mut pairs) = (a.shape()[0], on_host(b)?, Vec::new());
        for row in [0, side / 3, side - 1] {
            let mut expected = vec![0.0; side];
            for (factor, line) in a.slice(s![row])?.to_vec()?.into_iter().zip(b.chunks(side)) {
                expected.iter_mut().zip(line).for_each(|(sum, x)| *sum += f64::from(factor) * x);
            }
            pairs.extend(c.slice(s![row])?.to_vec()?.into_iter().map(f64::from).zip(expected));
        }
        self.compare("a plain loop on three rows", 1e-5, pairs);
        Ok(())
    }
}

pub fn on_host(x: &Array<f32>) -> Result<Vec<f64>> {
    Ok(x.to_vec()?.into_iter().map(f64::from).collect())
}
