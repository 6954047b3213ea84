use serde_json::Value as Json;
use xp::filter::{Boundary, Gaussian, Window};
use xp::{Complex32, Complex64, DType, bf16, f16};

use super::{Outcome, one};
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    Some(match case.op() {
        "correlate1d" if case.dtype(1) == DType::I32 => {
            one(case.array::<f32>(0).correlate1d(&case.array::<i32>(1), window(case)))
        }
        "correlate1d" => typed!(numbers, case.dtype(0), T => {
            one(case.array::<T>(0).correlate1d(&case.array::<f64>(1), window(case)))
        }),
        "gaussian_filter" => {
            typed!(numbers, case.dtype(0), T => one(case.array::<T>(0).gaussian_filter(gaussian(case))))
        }
        _ => return None,
    })
}

pub fn boundary(case: &Case, mode: &Json) -> Boundary {
    match mode.as_str() {
        Some("mirror") => Boundary::Mirror,
        Some("nearest") => Boundary::Nearest,
        Some("wrap") => Boundary::Wrap,
        Some("constant") => Boundary::Constant(case.setting("cval").as_f64().unwrap()),
        _ => Boundary::Reflect,
    }
}

fn window(case: &Case) -> Window {
    let origin = case.setting("origin").as_i64().unwrap_or(0) as isize;
    Window::along(case.integer("axis"))
        .boundary(boundary(case, case.setting("mode")))
        .origin(origin)
}

fn gaussian(case: &Case) -> Gaussian {
    /// Calls `$set` with one value or with a list.
    macro_rules! set {
        ($name:literal, $set:expr, $read:expr) => {
            match case.setting($name) {
                Json::Array(list) => $set(list.iter().map($read).collect::<Vec<_>>()),
                value => $set($read(value)),
            }
        };
    }
    let filter = set!("sigma", Gaussian::sigma, |sigma: &Json| sigma.as_f64().unwrap());
    let filter =
        set!("order", |order| filter.order(order), |order: &Json| order.as_u64().unwrap_or(0)
            as u32);
    let filter = set!("mode", |mode| filter.boundary(mode), |mode| boundary(case, mode));
    match case.setting("truncate").as_f64() {
        Some(truncate) => filter.truncate(truncate),
        None => filter,
    }
}
