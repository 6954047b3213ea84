use std::fmt;
use std::time::Instant;

use crate::{Device, Result};

const BATCHES: usize = 7;
const BATCH_SECONDS: f64 = 0.02;

/// What [`benchmark`] measured: the wall time of one call, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// In the middle batch.
    pub median: f64,
    /// In the fastest.
    pub min: f64,
    /// In the slowest.
    pub max: f64,
    /// How many calls a batch had.
    pub calls: usize,
}

/// Times `call` on the [current](Device::current) device. After a warm-up, which compiles its kernels,
/// it runs 7 batches of back-to-back calls. A batch has at least 3, lasts about 20 ms, and ends with a
/// wait for the device. Each result lives until the next one replaces it.
///
/// # Errors
///
/// The first of `call`, or of the work that it queued.
pub fn benchmark<R>(mut call: impl FnMut() -> Result<R>) -> Result<Timing> {
    let device = Device::current()?;
    let mut batch = |calls: usize| {
        let start = Instant::now();
        let mut _result = call()?;
        for _ in 1..calls {
            _result = std::hint::black_box(call()?);
        }
        device.synchronize().map(|()| start.elapsed().as_secs_f64() / calls as f64)
    };
    batch(2)?;
    let calls = ((BATCH_SECONDS / batch(5)?.max(1e-9)) as usize).max(3);
    let mut times = (0..BATCHES).map(|_| batch(calls)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(Timing { median: times[BATCHES / 2], min: times[0], max: times[BATCHES - 1], calls })
}

/// As `262.1 µs (261.8 to 263.0)`.
impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.median {
            ..1e-3 => (1e6, "µs"),
            ..1.0 => (1e3, "ms"),
            _ => (1.0, "s"),
        };
        let [median, min, max] = [self.median, self.min, self.max].map(|time| time * scale);
        f.pad(&format!("{median:.1} {unit} ({min:.1} to {max:.1})"))
    }
}
