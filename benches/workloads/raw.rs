//! The host's time for a checked raw launch, against the bare driver call.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::{CudaContext, sys};
use xp::{Array, Launch, RawModule, Result};

use crate::timing::{Bench, report};

const ID: &str = "launch/raw";
const SOURCE: &str = r#"extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    const int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < n) y[k] += a * x[k];
}"#;

/// Launches that the driver's queue holds without making the host wait.
const BURST: usize = 200;
const TURNS: usize = 301;

/// Both launch the same binary on the same stream, in turns. Only the calls are timed, not the wait
/// for the GPU, which would hide a difference.
pub fn launch_row(bench: &Bench) -> Result<()> {
    if !bench.wants(ID) {
        return Ok(());
    }
    let module = RawModule::new(SOURCE);
    let saxpy = module.kernel("saxpy")?;
    let (x, mut y) = (Array::from_slice(1024, &[1f32; 1024])?, Array::<f32>::zeros(1024)?);

    let ordinal = bench.device.ordinal().expect("it is a GPU");
    let context = CudaContext::new(ordinal).expect("the GPU opens");
    let (major, minor) = context.compute_capability().expect("it has an architecture");
    let cubin = cudarc::nvrtc::Ptx::from_binary(module.compile(&format!("sm_{major}{minor}"))?);
    let function = context
        .load_module(cubin)
        .and_then(|loaded| loaded.load_function("saxpy"))
        .expect("it loads");
    let stream = bench.device.stream();
    let (mut a, mut from, mut to, mut n) = (1f32, x.as_ptr(), y.as_mut_ptr(), 1024i32);
    let mut params: [*mut c_void; 4] =
        [(&raw mut a).cast(), (&raw mut from).cast(), (&raw mut to).cast(), (&raw mut n).cast()];
    let (raw_function, raw_stream) = (function.cu_function(), stream.as_raw().cast());

    // SAFETY: both arrays have `n` elements, and all work is on one stream.
    let mut checked = || unsafe { saxpy.launch(Launch::over(1024), (1.0, &x, &mut y, 1024)) };
    let mut bare = || {
        // SAFETY: as above.
        let outcome = unsafe {
            sys::cuLaunchKernel(
                raw_function,
                4,
                1,
                1,
                256,
                1,
                1,
                0,
                raw_stream,
                params.as_mut_ptr(),
                null_mut(),
            )
        };
        outcome.result().expect("it launches");
        Ok(())
    };
    let burst = |launch: &mut dyn FnMut() -> Result<()>| {
        let start = std::time::Instant::now();
        (0..BURST).try_for_each(|_| launch())?;
        let seconds = start.elapsed().as_secs_f64() / BURST as f64;
        stream.synchronize().map(|()| seconds)
    };
    let turns = (0..TURNS).map(|_| Ok((burst(&mut checked)?, burst(&mut bare)?)));
    let (ours, theirs) = turns.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    assert_eq!(y.to_vec()?, [(2 * TURNS * BURST) as f32; 1024]);
    let ratio = report(ID, "xp", ours, None) / report(ID, "driver", theirs, None);
    eprintln!("{ID}: xp takes {ratio:.2} of the bare driver call's time");
    Ok(())
}
