//! Arrays to and from files and other libraries. What needs a GPU is in tests/gpu/exchange.rs.

mod damaged;
mod dlpack;
mod files;
mod large_files;
mod ndarray;
mod records;
mod safetensors;
mod saving;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use xp::{Array, Complex64, Element, ErrorKind};

use crate::common::children::in_own_process;

/// A file that NumPy wrote; see record.py there.
fn fixture(name: &str) -> PathBuf {
    Path::new("tests/files").join(name)
}

/// The same as `sample` in record.py.
fn sample<T: Element>() -> Array<T> {
    let values = (0..24).map(|k| f64::from(5 * k)).map(|x| Complex64::new(x, -0.5 * x).cast());
    Array::from_slice([2, 3, 4], &values.collect::<Vec<T>>()).unwrap()
}

#[track_caller]
fn refused<T: Debug>(outcome: xp::Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}

/// Calls a generic function with each dtype that NumPy has.
macro_rules! each_dtype {
    ($function:ident $arguments:tt) => {
        each_dtype!($function $arguments: bool, i8, i16, i32, i64, u8, u16, u32, u64, xp::f16, f32,
            f64, xp::Complex32, xp::Complex64)
    };
    ($function:ident $arguments:tt: $($ty:ty),*) => {
        [$($function::<$ty> $arguments),*]
    };
}
use each_dtype;
