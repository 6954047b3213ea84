use xp::fft::Taper;
use xp::filter::{Interpolation, Overlap};
use xp::{Complex32, DType};

use super::{Outcome, fft, filter, one};
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    let (x, boundary) = (|| case.array::<f64>(0), || filter::boundary(case, case.setting("mode")));
    let interpolation =
        if case.setting("order") == 1 { Interpolation::Linear } else { Interpolation::Nearest };
    let overlap = || match case.setting("overlap").as_str() {
        Some("full") => Overlap::Full,
        Some("valid") => Overlap::Valid,
        _ => Overlap::Same(boundary()),
    };
    macro_rules! with_weights {
        ($method:ident) => {
            typed!(@ [F32 f32, F64 f64, C64 Complex32,] only case.dtype(0), T => one(case.array::<T>(0).$method(case.array::<T>(1), overlap())))
        };
    }
    Some(match case.op() {
        "convolve" => with_weights!(convolve),
        "correlate" => with_weights!(correlate),
        "fftconvolve" => with_weights!(fftconvolve),
        "median_filter" => {
            typed!(@ [I32 i32, F64 f64,] only case.dtype(0), T => one(case.array::<T>(0).median_filter(case.shape(), boundary())))
        }
        "uniform_filter" => one(x().uniform_filter(case.shape(), boundary())),
        "zoom" => typed!(@ [F32 f32, F64 f64,] only case.dtype(0), T => {
            let factors = case.setting("factors").as_array().unwrap().iter().map(|factor| factor.as_f64().unwrap());
            one(case.array::<T>(0).zoom(Vec::from_iter(factors), interpolation))
        }),
        "map_coordinates" => {
            one(x().map_coordinates(case.array::<f64>(1), interpolation, boundary()))
        }
        "window" => window(case),
        "stft" => one(x().stft(case.array(1), case.integer("hop") as usize)),
        "dct" => one(x().dct(fft::over(case))),
        "idct" => one(x().idct(fft::over(case))),
        _ => return None,
    })
}

fn window(case: &Case) -> Outcome {
    let taper = match case.setting("name").as_str().unwrap() {
        "hann" => Taper::Hann,
        "hamming" => Taper::Hamming,
        "blackman" => Taper::Blackman,
        "bartlett" => Taper::Bartlett,
        _ => Taper::Kaiser(8.6),
    };
    let len = case.integer("length") as usize;
    one(if case.setting("periodic") == true {
        taper.periodic::<f64>(len)
    } else {
        taper.symmetric(len)
    })
}
