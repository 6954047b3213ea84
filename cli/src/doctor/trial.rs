//! The test kernel.

use xp_jit::{DType, Device, ElementwiseKernel, Fresh, Result, Strided, tools};

use super::{Finding, Status};

const NAME: &str = "test kernel";
const LEN: usize = 1000;

/// A source with an `#include` of a macro is never cached. So the compiler really runs, and the cache
/// stays as it was.
const PREAMBLE: &str = "#define HEADER <cstdint>\n#include HEADER";

struct Output(Strided);

impl Fresh for Output {
    const DTYPE: Option<DType> = Some(DType::I32);

    unsafe fn wrap(array: Strided) -> Self {
        Self(array)
    }
}

pub fn run() -> Finding {
    match Device::current() {
        Ok(device) => {
            on(device).unwrap_or_else(|why| Status::Error.of(NAME, format!("on {device}: {why}")))
        }
        Err(why) => Status::Error.of(NAME, why),
    }
}

fn on(device: Device) -> Result<Finding> {
    let squares: Vec<_> = (0..LEN as i32).map(|i| i * i).collect();
    let (array, finding) = if tools::compiles_for(device)? {
        let kernel = ElementwiseKernel::new("", "int32 y", "y = i * i", "squares")?;
        let Output(array) = kernel.preamble(PREAMBLE).size(LEN).call(())?;
        (array, Status::Ok.of(NAME, format!("compiled and ran on {device}")))
    } else {
        let detail = format!(
            "not run: {device} has no compiler, and runs only the kernels in the cache. A copy to it and back works."
        );
        (Strided::from_slice(device, &[LEN], &squares)?, Status::Warning.of(NAME, detail))
    };
    Ok(match array.to_vec::<i32>()? == squares {
        true => finding,
        false => Status::Error.of(NAME, format!("{device} gave wrong numbers")),
    })
}
