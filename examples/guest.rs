//! xp as a guest: plain cudarc code owns the memory, the stream and a graph capture, and xp adds a
//! bf16 RMS norm and a full reduction. It needs a GPU.

use std::error::Error;
use std::process::ExitCode;

use cudarc::driver::{CudaContext, CudaSlice, sys};
use xp::{ArrayView, ArrayViewMut, Axis, Device, Stream, bf16, reduce};

const ROWS: usize = 512;
const WIDTH: usize = 4096;
const EPSILON: f32 = 1e-6;

#[xp::fuse]
fn rms_norm(x: bf16, gain: bf16, epsilon: f32) -> bf16 {
    let x = x.to_f32();
    let scale = (reduce::mean(x * x, Axis(-1)) + epsilon).sqrt().recip();
    bf16::from_f32(x * scale * gain.to_f32())
}

#[xp::fuse]
fn energy(y: bf16) -> f32 {
    reduce::sum(y.to_f32() * y.to_f32(), Axis(..))
}

/// The host program's memory. It holds bf16 as bits, which needs no feature of cudarc.
struct Layer {
    x: CudaSlice<u16>,
    gain: CudaSlice<u16>,
    y: CudaSlice<u16>,
    energy: CudaSlice<f32>,
}

impl Layer {
    /// All that xp does. It only queues work, and copies nothing.
    fn forward(&mut self) -> xp::Result<()> {
        let stream = Stream::from_cudarc(self.x.stream())?;
        let fits = "bf16 has the size of u16";
        // SAFETY: any bits are a bf16. All work on the slices is on their one stream, and they
        // outlive the graph.
        unsafe {
            let x = self.x.transmute::<bf16>(ROWS * WIDTH).expect(fits);
            let gain = self.gain.transmute::<bf16>(WIDTH).expect(fits);
            let mut y = self.y.transmute_mut::<bf16>(ROWS * WIDTH).expect(fits);

            let x = ArrayView::from_cudarc(&x)?.reshape([ROWS, WIDTH])?;
            let gain = ArrayView::from_cudarc(&gain)?;
            let mut y = ArrayViewMut::from_cudarc(&mut y)?.reshape([ROWS, WIDTH])?;
            let total = ArrayViewMut::from_cudarc(&mut self.energy)?.reshape([])?;
            stream.scope(|| {
                rms_norm::call_into(x, gain, EPSILON, &mut y)?;
                energy::call_into(&y, total)
            })
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    // Without a driver cudarc would panic.
    Device::cuda(0).map_err(|why| format!("this example needs a GPU; {why}"))?;

    let context = CudaContext::new(0)?;
    // SAFETY: there is only one stream. cudarc's events would be waited for during the capture,
    // which CUDA forbids.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream()?;
    let (x, gain) = (wave(ROWS * WIDTH, 0.37, 3.0), wave(WIDTH, 0.11, 1.5));
    let mut layer = Layer {
        x: stream.clone_htod(&x)?,
        gain: stream.clone_htod(&gain)?,
        y: stream.alloc_zeros(ROWS * WIDTH)?,
        energy: stream.alloc_zeros(1)?,
    };
    let report = |title: &str, layer: &Layer, x: &[u16]| -> Result<(), Box<dyn Error>> {
        let (y, energy) = (stream.clone_dtoh(&layer.y)?, stream.clone_dtoh(&layer.energy)?);
        stream.synchronize()?;
        check(x, &gain, &y, energy[0]).map_err(|why| format!("{title}: {why}"))?;
        println!(
            "{title}: energy {:.0}, and all {} values agree with the host",
            energy[0],
            y.len()
        );
        Ok(())
    };

    // The first call compiles the kernels, which must not happen during a capture.
    layer.forward()?;
    report("direct", &layer, &x)?;

    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let captured = layer.forward();
    let graph = stream.end_capture(sys::CUgraphInstantiate_flags(0));
    captured?;
    let graph = graph?.ok_or("the capture gave no graph")?;

    for replay in 1..=3 {
        let x = wave(ROWS * WIDTH, 0.37 + f64::from(replay), f64::from(replay));
        stream.memcpy_htod(&x, &mut layer.x)?;
        stream.memset_zeros(&mut layer.energy)?;
        graph.launch()?;
        report(&format!("replay {replay}"), &layer, &x)?;
    }
    Ok(())
}

fn wave(len: usize, step: f64, height: f64) -> Vec<u16> {
    (0..len).map(|k| bf16::from_f64(height * (step * k as f64).sin()).to_bits()).collect()
}

fn check(x: &[u16], gain: &[u16], y: &[u16], energy: f32) -> Result<(), String> {
    let wide = |bits: &u16| bf16::from_bits(*bits).to_f64();
    let squares = |values: &[u16]| values.iter().map(|value| wide(value).powi(2)).sum::<f64>();
    let compare = |what: &str, found: f64, expected: f64, tolerance: f64| {
        let is_near = (found - expected).abs() <= tolerance * expected.abs();
        is_near.then_some(()).ok_or_else(|| format!("{what} is {found}, not {expected}"))
    };
    for (x, y) in x.chunks(WIDTH).zip(y.chunks(WIDTH)) {
        let rms = (squares(x) / WIDTH as f64 + f64::from(EPSILON)).sqrt();
        for ((x, gain), y) in x.iter().zip(gain).zip(y) {
            compare("a value", wide(y), wide(x) / rms * wide(gain), bf16::EPSILON.to_f64())?;
        }
    }
    compare("the energy", energy.into(), squares(y), 1e-4)
}

fn main() -> ExitCode {
    let Err(why) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {why}");
    ExitCode::FAILURE
}
