//! What NumPy's answers cannot show of the array operations, on the current device.

mod additions;
mod compilers;
mod complex;
mod factors;
mod fft;
mod filter;
mod float8;
mod iterative;
mod linalg;
mod magnitudes;
mod memory;
mod mistakes;
mod operands;
mod parts;
mod products;
mod random;
mod sparse;
mod statistics;

use xp::Array;

fn counting(shape: &[usize]) -> Array<i32> {
    Array::arange(shape.iter().product()).unwrap().reshape(shape).unwrap()
}

macro_rules! refused {
    ($kind:ident: $($call:expr => $message:expr,)*) => {$(
        let error = $call.map(drop).expect_err($message);
        assert_eq!((error.kind(), error.to_string()), (xp::ErrorKind::$kind, $message.into()));
    )*};
}
use refused;
