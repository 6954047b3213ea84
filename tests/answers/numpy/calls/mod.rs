//! Makes the call that a case describes. A new operation needs a line in one of these modules, and one
//! in the recorder of the same name.

use xp::{Array, DynArray, Result};

use crate::numpy::case::Case;

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`, which is in the named set.
macro_rules! typed {
    (all, $($rest:tt)*) => { typed!(@ [Bool bool, C64 Complex32, C128 Complex64,] floats $($rest)*) };
    (numbers, $($rest:tt)*) => { typed!(@ [C64 Complex32, C128 Complex64,] floats $($rest)*) };
    (reals, $($rest:tt)*) => { typed!(@ [Bool bool,] floats $($rest)*) };
    (real_numbers, $($rest:tt)*) => { typed!(@ [] floats $($rest)*) };
    (bits, $($rest:tt)*) => { typed!(@ [Bool bool,] integers $($rest)*) };
    (integers, $($rest:tt)*) => { typed!(@ [] integers $($rest)*) };
    (indices, $($rest:tt)*) => { typed!(@ [I8 i8, I32 i32, I64 i64, U32 u32,] only $($rest)*) };
    (fields, $($rest:tt)*) => { typed!(@ [F32 f32, F64 f64, C64 Complex32, C128 Complex64,] only $($rest)*) };
    (floats, $($rest:tt)*) => { typed!(@ [F16 f16, F32 f32, F64 f64,] only $($rest)*) };
    (some_reals, $($rest:tt)*) => { typed!(@ [Bool bool, U8 u8, I32 i32, F16 f16, F32 f32, F64 f64,] only $($rest)*) };
    (some_numbers, $($rest:tt)*) => { typed!(@ [I32 i32, F32 f32, F64 f64, C64 Complex32,] only $($rest)*) };
    (inexact, $($rest:tt)*) => {
        typed!(@ [F16 f16, BF16 bf16, F32 f32, F64 f64, C64 Complex32, C128 Complex64,] only $($rest)*)
    };
    (@ [$($some:tt)*] floats $($rest:tt)*) => {
        typed!(@ [$($some)* F16 f16, BF16 bf16, F32 f32, F64 f64,] integers $($rest)*)
    };
    (@ [$($some:tt)*] integers $($rest:tt)*) => {
        typed!(@ [$($some)* I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,] only $($rest)*)
    };
    (@ [$($variant:ident $ty:ty,)*] only $dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            // A function for each arm compiles sooner than one for them all.
            $(DType::$variant => super::apart(&|| {
                type $T = $ty;
                $body
            }),)*
            other => panic!("this operation does not take {other}"),
        }
    };
}

type Outcome = Result<Vec<DynArray>>;

#[inline(never)]
fn apart(call: &dyn Fn() -> Outcome) -> Outcome {
    call()
}

fn one<T>(result: Result<Array<T>>) -> Outcome {
    Ok(vec![result?.into_dyn()])
}

fn two<A, B>(results: Result<(Array<A>, Array<B>)>) -> Outcome {
    results.map(|(first, second)| vec![first.into_dyn(), second.into_dyn()])
}

/// Evaluates `$body` with `$axes` as a list, or as `..`.
macro_rules! along {
    ($case:ident, $axes:ident => $body:expr) => {
        match $case.axes() {
            Some($axes) => $body,
            None => {
                let $axes = ..;
                $body
            }
        }
    };
}

mod arrays;
mod factors;
mod fft;
mod filter;
mod functions;
mod linalg;
mod matrices;
mod signals;
mod sparse;
mod statistics;

pub fn call(case: &Case) -> Outcome {
    let groups = [
        functions::call,
        matrices::call,
        signals::call,
        statistics::call,
        arrays::call,
        factors::call,
        fft::call,
        filter::call,
        linalg::call,
        sparse::call,
    ];
    let found = groups.iter().find_map(|group| group(case));
    found.unwrap_or_else(|| panic!("there is no operation `{}`", case.op()))
}
