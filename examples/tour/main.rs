//! CuPy's well-known tour, in fourteen stops. Each checks its result. Without a GPU the arrays are smaller.
//!
//! With `--json` the stops go to stderr, and their times to stdout, as benches/peers/table.py reads them.

mod guide;
mod kernels;
mod machine;
mod science;

use std::time::Instant;

use xp::Result;

use guide::Guide;

type Stop = fn(&mut Guide) -> Result<()>;

const STOPS: [(&str, Stop); 14] = [
    ("Device properties", machine::properties),
    ("A matrix product and an FFT, GPU against CPU", science::against_cpu),
    ("The memory pool", machine::pool),
    ("An ElementwiseKernel", kernels::elementwise),
    ("A ReductionKernel", kernels::reduction),
    ("Mandelbrot as a RawKernel", kernels::mandelbrot),
    ("Two streams", machine::streams),
    ("A sparse product against a dense one", science::sparse),
    ("A linear system", science::solve),
    ("A Gaussian filter", science::gaussian),
    ("A DLPack round trip", machine::dlpack),
    ("Timing with events", machine::events),
    ("saxpy as a #[kernel]", kernels::saxpy),
    ("#[fuse] against unfused", kernels::fuse),
];

fn main() -> Result<()> {
    let mut guide = Guide::new(std::env::args().any(|arg| arg == "--json"))?;
    let start = Instant::now();
    for (number, (title, stop)) in (1..).zip(STOPS) {
        guide.print(&format!("[{number:2}/{}] {title}", STOPS.len()));
        stop(&mut guide)?;
    }
    guide.print(&format!("All checks passed on {}, in {:.1?}.", guide.device, start.elapsed()));
    Ok(())
}
