use xp::{Array, Complex32, Complex64, DType, Element, Promote, bf16, f16};

use super::{Outcome, one};
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    Some(match case.op() {
        "matmul" => match (case.dtype(0), case.dtype(1)) {
            (DType::F32, DType::C64) => product::<f32, Complex32>(case.array(0), case.array(1)),
            (DType::C128, DType::F64) => product::<Complex64, f64>(case.array(0), case.array(1)),
            (dtype, _) => typed!(all, dtype, T => product::<T, T>(case.array(0), case.array(1))),
        },
        "solve" => typed!(fields, case.dtype(0), T => one(case.array::<T>(0).solve(case.array(1)))),
        _ => return None,
    })
}

fn product<A: Promote<B>, B: Element>(a: Array<A>, b: Array<B>) -> Outcome {
    one(a.matmul(b))
}
