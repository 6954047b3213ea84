//! The time for each kernel of a chain of small ones, replayed as a graph and launched one by one.

use xp::{Array, Graph, Result, ops};

use crate::timing::{Bench, report};

const KERNELS: usize = 100;

pub fn rows(bench: &Bench) -> Result<()> {
    if !bench.wants("graph/") {
        return Ok(());
    }
    let mut x = Array::<f32>::zeros(1024)?;
    let chain = |x: &mut Array<f32>| (0..KERNELS).try_for_each(|_| ops::add_assign(x, 1.0));
    let (graph, ()) = Graph::capture(|| chain(&mut x))?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, [KERNELS as f32; 1024]);
    let timings = [xp::benchmark(|| graph.replay())?, xp::benchmark(|| chain(&mut x))?];
    for (id, timing) in ["graph/replayed", "graph/launched"].into_iter().zip(timings) {
        report(id, "xp", vec![timing.median / KERNELS as f64], None);
    }
    Ok(())
}
