//! xp's side of the benchmark: `cargo bench --bench workloads [-- --only PREFIX,...]`.
//!
//! It runs the ids of benches/peers/workloads.py through the public API, checks each result, times
//! it as peers.py does, and prints the lines that table.py reads. Without a GPU the arrays are a
//! quarter of the size, and hand-written rayon loops stand beside two of the rows.

mod attention;
mod data;
mod factors;
mod fuse;
mod graph;
mod growth;
mod jit;
mod jobs;
mod map;
mod operations;
mod raw;
mod reduce;
mod rust;
mod science;
mod sparse;
mod statistics;
mod stencil;
mod timing;
mod unchecked;

use xp::Device;

use timing::Bench;

fn main() -> xp::Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let value_of = |flag| args.iter().position(|arg| arg == flag).and_then(|at| args.get(at + 1));
    if let Some(label) = value_of(jit::CHILD_FLAG) {
        return jit::first_calls(label);
    }
    let only = value_of("--only").map_or("", String::as_str);
    let bench =
        Bench { device: Device::current()?, only: only.split(',').map(Into::into).collect() };
    eprintln!("device: {}", bench.device);
    map::peers_rows(&bench)?;
    map::saxpy_rows(&bench)?;
    map::layout_rows(&bench)?;
    reduce::peers_rows(&bench)?;
    reduce::other_rows(&bench)?;
    reduce::sweep(&bench)?;
    fuse::peers_rows(&bench)?;
    fuse::softmax_rows(&bench)?;
    jobs::rows(&bench)?;
    stencil::rows(&bench)?;
    operations::rows(&bench)?;
    science::rows(&bench)?;
    factors::rows(&bench)?;
    statistics::rows(&bench)?;
    sparse::rows(&bench)?;
    graph::rows(&bench)?;
    growth::rows(&bench)?;
    if bench.on_gpu() {
        raw::launch_row(&bench)?;
        rust::rows(&bench)?;
        attention::row(&bench)?;
    } else {
        map::rayon_rows(&bench)?;
        reduce::rayon_rows(&bench)?;
        stencil::rayon_rows(&bench)?;
    }
    jit::rows(&bench);
    Ok(())
}
