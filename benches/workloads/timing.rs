use std::time::Instant;

use xp::{Device, Result};

pub struct Bench {
    pub device: Device,
    /// Prefixes of the ids to run.
    pub only: Vec<String>,
}

impl Bench {
    pub fn on_gpu(&self) -> bool {
        self.device.ordinal().is_some()
    }

    /// The peers' "M", and the side of their square; on the CPU, a quarter and a half of those.
    pub fn sizes(&self) -> (usize, usize) {
        if self.on_gpu() { (1 << 20, 8192) } else { (1 << 18, 4096) }
    }

    pub fn wants(&self, id: &str) -> bool {
        self.only.iter().any(|prefix| id.starts_with(prefix))
    }

    /// Seconds for each of `count` back-to-back calls, with one wait at the end. As in Python, a
    /// result lives until the next one replaces it.
    pub fn batch<R>(&self, count: usize, call: &mut impl FnMut() -> Result<R>) -> Result<f64> {
        let start = Instant::now();
        let mut _result = call()?;
        for _ in 1..count {
            _result = call()?;
        }
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / count as f64)
    }

    /// Times xp and a loop written by hand. The two take turns, so that a machine whose speed drifts
    /// treats them alike.
    pub fn beside_rayon<R, S>(
        &self,
        id: &str,
        mut by_xp: impl FnMut() -> Result<R>,
        mut by_hand: impl FnMut() -> S,
    ) -> Result<()> {
        let mut by_hand = || Ok(by_hand());
        let turns = (0..15).map(|_| Ok((self.batch(5, &mut by_xp)?, self.batch(5, &mut by_hand)?)));
        let (ours, theirs) = turns.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let ratio = report(id, "xp", ours, None) / report(id, "rayon", theirs, None);
        eprintln!("{id}: xp takes {ratio:.2} of rayon's time");
        Ok(())
    }

    /// Reports the median of [`xp::benchmark`], whose method is the peers'.
    pub fn time<R>(&self, id: &str, bytes: usize, call: impl FnMut() -> Result<R>) -> Result<()> {
        report(id, "xp", vec![xp::benchmark(call)?.median], Some(bytes));
        Ok(())
    }
}

/// Prints the median of `seconds`, and returns it.
pub fn report(id: &str, who: &str, mut seconds: Vec<f64>, bytes: Option<usize>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    let median = seconds[seconds.len() / 2];
    let bytes = bytes.map(|bytes| format!(r#", "bytes": {bytes}"#)).unwrap_or_default();
    println!(r#"{{"id": "{id}", "who": "{who}", "us": {:.3}{bytes}}}"#, median * 1e6);
    median
}
