use xp::{Complex32, DType, f16, ops};

use super::{Outcome, one};
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    macro_rules! special {
        ($($name:ident)*) => {$(
            if case.op() == stringify!($name) {
                return Some(typed!(floats, case.dtype(0), T => one(case.array::<T>(0).$name())));
            }
        )*};
    }
    special!(erf erfc erf_inv normal_cdf normal_cdf_inv gamma ln_gamma digamma sigmoid logit sinc);
    special!(bessel_j0 bessel_j1 bessel_y0 bessel_y1 bessel_i0 bessel_i1);
    Some(match case.op() {
        "recip" => typed!(some_numbers, case.dtype(0), T => one(case.array::<T>(0).recip())),
        "powi" => {
            typed!(some_numbers, case.dtype(0), T => one(case.array::<T>(0).powi(case.integer("count") as i32)))
        }
        "next_after" => {
            typed!(floats, case.dtype(0), T => one(ops::next_after(case.array::<T>(0), case.array::<T>(1))))
        }
        "ln_add_exp" => one(ops::ln_add_exp(case.array::<f64>(0), case.array::<f64>(1))),
        op => mixed(case, op.strip_prefix("mixed_")?),
    })
}

/// A float with an integer or a `bool`.
fn mixed(case: &Case, op: &str) -> Outcome {
    macro_rules! call {
        ($A:ty, $B:ty) => {{
            let (a, b) = (case.array::<$A>(0), case.array::<$B>(1));
            match op {
                "add" => one(Ok(a + b)),
                "mul" => one(Ok(&a * &b)),
                "div" => one(Ok(&a / &b)),
                "rem" => one(Ok(&a % &b)),
                "maximum" => one(ops::maximum(&a, &b)),
                _ => one(a.lt(&b)),
            }
        }};
    }
    match case.dtype(1) {
        DType::Bool => call!(f32, bool),
        DType::I64 => call!(f32, i64),
        _ => call!(i8, f16),
    }
}
