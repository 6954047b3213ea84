use xp::fft::{Fft, Norm, fftfreq, rfftfreq};
use xp::{Complex32, Complex64, DType};

use super::{Outcome, one};
use crate::common::data;
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    let points = || (case.integer("length") as usize, case.setting("spacing").as_f64().unwrap());
    Some(match case.op() {
        "fft" => typed!(fields, case.dtype(0), T => one(case.array::<T>(0).fft(over(case)))),
        "ifft" => typed!(fields, case.dtype(0), T => one(case.array::<T>(0).ifft(over(case)))),
        "irfft" => typed!(fields, case.dtype(0), T => one(case.array::<T>(0).irfft(over(case)))),
        "rfft" if case.dtype(0) == DType::F32 => one(case.array::<f32>(0).rfft(over(case))),
        "rfft" => one(case.array::<f64>(0).rfft(over(case))),
        "hfft" => one(case.array::<Complex64>(0).hfft(over(case))),
        "ihfft" => one(case.array::<f64>(0).ihfft(over(case))),
        "fftshift" => along!(case, axes => one(case.untyped(0).fftshift(axes))),
        "ifftshift" => along!(case, axes => one(case.untyped(0).ifftshift(axes))),
        "fftfreq" => one(fftfreq::<f64>(points().0, points().1)),
        "rfftfreq" => one(rfftfreq::<f64>(points().0, points().1)),
        _ => return None,
    })
}

pub fn over(case: &Case) -> Fft {
    let over = along!(case, axes => Fft::over(axes)).norm(match case.setting("norm").as_str() {
        Some("ortho") => Norm::Ortho,
        Some("forward") => Norm::Forward,
        _ => Norm::Backward,
    });
    match case.setting("lengths") {
        lengths if lengths.is_null() => over,
        lengths => over.lengths(data::list::<usize>(lengths)),
    }
}
