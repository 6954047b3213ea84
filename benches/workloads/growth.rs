//! Jobs whose time must grow no faster than their size. Each row is the time for one item, at two sizes.

use std::io::Cursor;
use std::time::Instant;

use xp::{Array, Graph, NpzReader, NpzWriter, Result};

use crate::timing::{Bench, report};

pub fn rows(bench: &Bench) -> Result<()> {
    let x = Array::<f32>::ones(4)?;
    pair(bench, "growth/capture", 20_000, |count| {
        let start = Instant::now();
        let (graph, kept) =
            Graph::capture(|| Ok((0..count).map(|_| &x + 1.0).collect::<Vec<_>>()))?;
        let seconds = start.elapsed().as_secs_f64();
        graph.replay()?;
        assert_eq!(kept[count - 1].to_vec()?, [2.0; 4]);
        Ok(seconds)
    })?;
    pair(bench, "growth/npz", 70_000, |count| {
        let (names, mut file): (Vec<_>, _) =
            ((0..count).map(|at| format!("x{at}")).collect(), Vec::new());
        names
            .iter()
            .fold(NpzWriter::new(), |all, name| all.array(name, &x))
            .write(Cursor::new(&mut file))?;
        let start = Instant::now();
        let mut archive = NpzReader::new(Cursor::new(&file))?;
        for name in &names {
            assert_eq!(archive.by_name::<f32>(name)?.len(), 4);
        }
        Ok(start.elapsed().as_secs_f64())
    })
}

/// Runs `job`, which gives its own time, on a tenth of `count` items and on all.
fn pair(bench: &Bench, id: &str, count: usize, job: impl Fn(usize) -> Result<f64>) -> Result<()> {
    for count in [count / 10, count].into_iter().filter(|_| bench.wants(id)) {
        let seconds = (0..3).map(|_| Ok(job(count)? / count as f64)).collect::<Result<_>>()?;
        report(&format!("{id}-{count}"), "xp", seconds, None);
    }
    Ok(())
}
