use xp::{Array, Complex32, DType, Field};

use super::{Outcome, one, two};
use crate::common::data::Convert;
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    match case.line["args"].get(0).map(|_| case.dtype(0))? {
        DType::F64 => of::<f64>(case),
        DType::C64 => of::<Complex32>(case),
        _ => None,
    }
}

fn of<T: Field + Convert>(case: &Case) -> Option<Outcome> {
    let (a, b) = (|| -> Array<T> { case.array(0) }, || -> Array<T> { case.array(1) });
    let rtol = case.setting("rtol").as_f64();
    Some(match case.op() {
        "inv" => one(a().inv()),
        "det" => one(a().det()),
        "slogdet" => two(a().slogdet()),
        "eigvalsh" => one(a().eigvalsh()),
        "cholesky" => one(a().cholesky()),
        "solve_lower" => one(a().solve_lower(b())),
        "solve_upper" => one(a().solve_upper(b())),
        "svdvals" => one(a().svdvals()),
        "pinv" => one(a().pinv(rtol)),
        "matrix_rank" => one(a().matrix_rank(rtol)),
        "qr" => two(a().qr()),
        "qr_complete" => two(a().qr_complete()),
        "lstsq" => one(a().lstsq(b(), rtol)),
        "matrix_norm" => one(a().matrix_norm(case.setting("order").as_str()?.parse().ok()?)),
        "nuclear_norm" => one(a().nuclear_norm()),
        _ => return None,
    })
}
