use serde_json::Value as Json;
use xp::{Between, Bins, Complex32, DType, KeepDims, Quantiles, Side, f16};

use super::{Outcome, one, two};
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    [reduction, order, count].iter().find_map(|group| group(case))
}

fn reduction(case: &Case) -> Option<Outcome> {
    macro_rules! reduced {
        ($set:ident, |$x:ident, $axes:ident| $call:expr) => {
            typed!($set, case.dtype(0), T => {
                let $x = case.array::<T>(0);
                let $axes = case.axes().unwrap_or((0..$x.ndim() as isize).collect());
                if case.setting("keepdims") == true {
                    let $axes = KeepDims($axes);
                    one($call)
                } else {
                    one($call)
                }
            })
        };
    }
    let ddof = || case.integer("ddof") as usize;
    Some(match case.op() {
        "nansum" => reduced!(floats, |x, axes| x.nansum(axes)),
        "nanprod" => reduced!(floats, |x, axes| x.nanprod(axes)),
        "nanmean" => reduced!(floats, |x, axes| x.nanmean(axes)),
        "nanvar" => reduced!(floats, |x, axes| x.nanvar(axes, ddof())),
        "nanstd" => reduced!(floats, |x, axes| x.nanstd(axes, ddof())),
        "nanmin" => reduced!(floats, |x, axes| x.nanmin(axes)),
        "nanmax" => reduced!(floats, |x, axes| x.nanmax(axes)),
        "nanargmin" => reduced!(floats, |x, axes| x.nanargmin(axes)),
        "nanargmax" => reduced!(floats, |x, axes| x.nanargmax(axes)),
        "median" => reduced!(some_reals, |x, axes| x.median(axes)),
        "nanmedian" => reduced!(floats, |x, axes| x.nanmedian(axes)),
        "quantile" => reduced!(some_reals, |x, axes| x.quantile(quantiles(case), axes)),
        "nanquantile" => reduced!(floats, |x, axes| x.nanquantile(quantiles(case), axes)),
        "vector_norm" => {
            reduced!(some_numbers, |x, axes| x
                .vector_norm(case.setting("order").as_str().unwrap().parse().unwrap(), axes))
        }
        "nancumsum" => along!(case, axis => one(case.array::<f64>(0).nancumsum(axis))),
        "nancumprod" => along!(case, axis => one(case.array::<f64>(0).nancumprod(axis))),
        "cov" if case.dtype(0) == DType::F64 => one(case.array::<f64>(0).cov(ddof())),
        "cov" => one(case.array::<xp::Complex64>(0).cov(ddof())),
        "corrcoef" if case.dtype(0) == DType::F64 => one(case.array::<f64>(0).corrcoef()),
        "corrcoef" => one(case.array::<xp::Complex64>(0).corrcoef()),
        "diff" => typed!(some_reals, case.dtype(0), T => {
            one(case.array::<T>(0).diff(case.integer("order") as usize, case.integer("axis")))
        }),
        _ => return None,
    })
}

fn numbers(list: &Json) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn quantiles(case: &Case) -> Quantiles {
    let between = match case.setting("method").as_str().unwrap() {
        "lower" => Between::Lower,
        "higher" => Between::Higher,
        "nearest" => Between::Nearest,
        "midpoint" => Between::Midpoint,
        _ => Between::Linear,
    };
    match case.setting("q").as_f64() {
        Some(share) => Quantiles::new(share, between),
        None => Quantiles::new(&numbers(case.setting("q"))[..], between),
    }
}

fn order(case: &Case) -> Option<Outcome> {
    macro_rules! of_reals {
        (|$($x:ident),*| $call:expr) => {
            typed!(@ [Bool bool, U8 u8, I32 i32, F64 f64,] only case.dtype(0), T => {
                let [$($x),*] = std::array::from_fn(|at| case.array::<T>(at));
                $call
            })
        };
    }
    let (count, side) = (
        || case.integer("count") as usize,
        if case.setting("side") == "right" { Side::Right } else { Side::Left },
    );
    Some(match case.op() {
        "sorted_descending" => of_reals!(
            |x| along!(case, axis => two(Ok((x.sorted_descending(xp::Axis(axis.to_owned()))?, x.argsort_descending(axis)?))))
        ),
        "topk" => of_reals!(|x| along!(case, axis => two(x.topk(count(), axis)))),
        "bottomk" => of_reals!(|x| along!(case, axis => two(x.bottomk(count(), axis)))),
        "searchsorted" => of_reals!(|sorted, values| one(sorted.searchsorted(values, side))),
        "isin" => of_reals!(|set, x| one(x.isin(set))),
        "unique" => of_reals!(|x| one(x.unique())),
        "unique_counts" => of_reals!(|x| two(x.unique_counts())),
        "unique_all" => of_reals!(|x| {
            let all = x.unique_all()?;
            Ok(vec![
                all.values.into_dyn(),
                all.indices.into_dyn(),
                all.inverse.into_dyn(),
                all.counts.into_dyn(),
            ])
        }),
        "interp" => one(case.array::<f64>(0).interp(case.array(1), case.array(2))),
        _ => return None,
    })
}

fn bins<E>(case: &Case) -> Bins<'static, E> {
    match (case.integer("bins") as usize, case.setting("range")) {
        (count, Json::Null) => count.into(),
        (count, range) => Bins::Within(count, numbers(range).try_into().unwrap()),
    }
}

fn count(case: &Case) -> Option<Outcome> {
    macro_rules! grouped {
        ($method:ident) => {
            typed!(@ [I32 i32, F64 f64,] only case.dtype(0), T => one(case.array::<T>(0).$method(case.array::<i32>(1), 4)))
        };
    }
    Some(match case.op() {
        "histogram" if case.setting("bins").is_null() => {
            two(case.array::<f64>(0).histogram(&case.array(1)))
        }
        "histogram" => {
            typed!(@ [I32 i32, F32 f32, F64 f64,] only case.dtype(0), T => two(case.array::<T>(0).histogram(bins(case))))
        }
        "weighted_histogram" => {
            two(case.array::<f64>(0).weighted_histogram(case.array::<f64>(1), bins(case)))
        }
        "bincount" => {
            typed!(@ [U8 u8, I32 i32,] only case.dtype(0), T => one(case.array::<T>(0).bincount(case.integer("least") as usize)))
        }
        "weighted_bincount" => one(case.array::<u8>(0).weighted_bincount(case.array::<f64>(1), 0)),
        "segment_sum" => grouped!(segment_sum),
        "segment_mean" => grouped!(segment_mean),
        "segment_min" => grouped!(segment_min),
        "segment_max" => grouped!(segment_max),
        _ => return None,
    })
}
