use xp::ops::{self, Tolerance};
use xp::{Array, ArrayView, Complex32, Complex64, DType, Dyn, KeepDims, MeshIndex, Pad, bf16, f16};

use super::{Outcome, one};
use crate::common::data::{self, Convert};
use crate::numpy::case::Case;

/// Goes through the host, so that a view needs no kernel.
fn shown(view: ArrayView<Dyn>) -> Outcome {
    typed!(all, view.dtype(), T => one(Array::from_slice(view.shape(), &view.clone().into_typed::<T>()?.to_vec()?)))
}

pub fn call(case: &Case) -> Option<Outcome> {
    let groups = [mixed, binary, unary, reduction, scan_or_sort, creation, view, copy, indexing];
    groups.iter().find_map(|group| group(case))
}

fn tolerance(case: &Case) -> Tolerance {
    let default = Tolerance::default();
    Tolerance {
        rtol: case.setting("rtol").as_f64().unwrap_or(default.rtol),
        atol: case.setting("atol").as_f64().unwrap_or(default.atol),
        equal_nan: case.setting("equal_nan").as_bool().unwrap_or(default.equal_nan),
    }
}

/// Real with complex.
fn mixed(case: &Case) -> Option<Outcome> {
    macro_rules! call {
        ($A:ty, $B:ty) => {{
            let (a, b) = (case.array::<$A>(0), case.array::<$B>(1));
            match case.op() {
                "add" => one(Ok(&a + &b)),
                "sub" => one(Ok(&a - &b)),
                "mul" => one(Ok(&a * &b)),
                "div" => one(Ok(&a / &b)),
                "pow" => one(ops::pow(&a, &b)),
                "eq" => one(ops::eq(&a, &b)),
                "lt" => one(ops::lt(&a, &b)),
                "maximum" => one(ops::maximum(&a, &b)),
                "isclose" => one(ops::isclose(&a, &b, tolerance(case))),
                "vdot" => one(a.vdot(&b)),
                _ => return None,
            }
        }};
    }
    case.line["args"].get(1)?;
    Some(match (case.dtype(0), case.dtype(1)) {
        (DType::F32, DType::C64) => call!(f32, Complex32),
        (DType::C128, DType::F64) => call!(Complex64, f64),
        _ => return None,
    })
}

fn binary(case: &Case) -> Option<Outcome> {
    let (dtype, form) = (case.dtype(0), case.setting("form").as_str().unwrap_or("borrowed"));
    macro_rules! forms {
        ($set:ident, |$a:ident, $b:ident| $call:expr) => {
            typed!($set, dtype, T => match (case.number::<T>(0), case.number::<T>(1), form) {
                (Some($a), _, _) => { let $b = case.array::<T>(1); one($call) }
                (_, Some($b), _) => { let $a = case.array::<T>(0); one($call) }
                (_, _, "owned") => { let ($a, $b) = (case.array::<T>(0), case.array::<T>(1)); one($call) }
                _ => { let ($a, $b) = (&case.array::<T>(0), &case.array::<T>(1)); one($call) }
            })
        };
    }
    macro_rules! update {
        ($set:ident, |$a:ident, $b:ident| $call:expr) => {
            typed!($set, dtype, T => {
                let mut $a = case.array::<T>(0);
                match case.number::<T>(1) {
                    Some($b) => $call,
                    None => { let $b = &case.array::<T>(1); $call }
                }
                one(Ok($a))
            })
        };
    }
    Some(match (case.op(), form) {
        ("add", "assign") => update!(all, |a, b| a += b),
        ("sub", "assign") => update!(numbers, |a, b| a -= b),
        ("mul", "assign") => update!(all, |a, b| a *= b),
        ("div", "assign") => update!(inexact, |a, b| a /= b),
        ("rem", "assign") => update!(real_numbers, |a, b| a %= b),
        ("floor_div", "assign") => update!(real_numbers, |a, b| ops::floor_div_assign(&mut a, b)?),
        ("pow", "assign") => update!(numbers, |a, b| ops::pow_assign(&mut a, b)?),
        ("bitand", "assign") => update!(bits, |a, b| a &= b),
        ("bitor", "assign") => update!(bits, |a, b| a |= b),
        ("bitxor", "assign") => update!(bits, |a, b| a ^= b),
        ("shl", "assign") => update!(integers, |a, b| a <<= b),
        ("shr", "assign") => update!(integers, |a, b| a >>= b),
        ("add", _) => forms!(all, |a, b| Ok(a + b)),
        ("sub", _) => forms!(numbers, |a, b| Ok(a - b)),
        ("mul", _) => forms!(all, |a, b| Ok(a * b)),
        ("div", _) => forms!(all, |a, b| Ok(a / b)),
        ("rem", _) => forms!(real_numbers, |a, b| Ok(a % b)),
        ("floor_div", _) => forms!(real_numbers, |a, b| ops::floor_div(a, b)),
        ("pow", _) => forms!(numbers, |a, b| ops::pow(a, b)),
        ("bitand", _) => forms!(bits, |a, b| Ok(a & b)),
        ("bitor", _) => forms!(bits, |a, b| Ok(a | b)),
        ("bitxor", _) => forms!(bits, |a, b| Ok(a ^ b)),
        ("shl", _) => forms!(integers, |a, b| Ok(a << b)),
        ("shr", _) => forms!(integers, |a, b| Ok(a >> b)),
        ("atan2", _) => forms!(reals, |a, b| ops::atan2(a, b)),
        ("hypot", _) => forms!(reals, |a, b| ops::hypot(a, b)),
        ("copysign", _) => forms!(reals, |a, b| ops::copysign(a, b)),
        ("eq", _) => forms!(all, |a, b| ops::eq(a, b)),
        ("ne", _) => forms!(all, |a, b| ops::ne(a, b)),
        ("lt", _) => forms!(all, |a, b| ops::lt(a, b)),
        ("le", _) => forms!(all, |a, b| ops::le(a, b)),
        ("gt", _) => forms!(all, |a, b| ops::gt(a, b)),
        ("ge", _) => forms!(all, |a, b| ops::ge(a, b)),
        ("minimum", _) => forms!(all, |a, b| ops::minimum(a, b)),
        ("maximum", _) => forms!(all, |a, b| ops::maximum(a, b)),
        ("isclose", _) => forms!(all, |a, b| ops::isclose(a, b, tolerance(case))),
        ("allclose", _) => {
            let all = ops::allclose(case.array::<f64>(0), case.array::<f64>(1), tolerance(case));
            one(all.and_then(Array::scalar))
        }
        ("clip", _) => typed!(all, dtype, T => {
            one(case.array::<T>(0).clip(case.array(1), case.number::<T>(2).unwrap()))
        }),
        ("where", _) => typed!(all, dtype, T => {
            one(ops::where_(case.array(2), case.array::<T>(0), case.number::<T>(1).unwrap()))
        }),
        ("dot", _) => typed!(all, dtype, T => one(case.array::<T>(0).dot(case.array::<T>(1)))),
        ("vdot", _) => typed!(all, dtype, T => one(case.array::<T>(0).vdot(case.array::<T>(1)))),
        _ => return None,
    })
}

fn unary(case: &Case) -> Option<Outcome> {
    let dtype = case.dtype(0);
    macro_rules! methods {
        ($($set:ident: $($method:ident)*;)*) => {
            match case.op() {
                $($(stringify!($method) => typed!($set, dtype, T => one(case.array::<T>(0).$method())),)*)*
                "neg" => typed!(numbers, dtype, T => one(Ok(-case.array::<T>(0)))),
                "not" => typed!(bits, dtype, T => one(Ok(!case.array::<T>(0)))),
                "cast" => typed!(all, data::dtype(&case.line["expect"][0]), T => one(case.untyped(0).cast::<T>())),
                _ => return None,
            }
        };
    }
    Some(methods! {
        all: abs sqrt exp exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh
            acosh atanh is_nan is_infinite is_finite real imag;
        numbers: sign square round_ties_even conj angle;
        reals: cbrt exp2 floor ceil trunc is_sign_negative;
    })
}

fn reduction(case: &Case) -> Option<Outcome> {
    macro_rules! methods {
        ($($method:ident($($ddof:literal)?))*) => {
            match case.op() {
                $(stringify!($method) => typed!(all, case.dtype(0), T => {
                    let x = case.array::<T>(0);
                    along!(case, axes => one(match case.setting("keepdims") == true {
                        true => x.$method(KeepDims(axes) $(, $ddof)?),
                        false => x.$method(axes $(, $ddof)?),
                    }))
                }),)*
                _ => return None,
            }
        };
    }
    Some(methods! {
        sum() prod() mean() var(1) std(1) norm() min() max() argmin() argmax() any() all()
        count_nonzero()
    })
}

fn scan_or_sort(case: &Case) -> Option<Outcome> {
    macro_rules! method {
        (|$x:ident, $axis:ident| $call:expr) => {
            typed!(all, case.dtype(0), T => {
                let $x = &mut case.array::<T>(0);
                along!(case, $axis => one($call))
            })
        };
    }
    Some(match case.op() {
        "cumsum" => method!(|x, axis| x.cumsum(axis)),
        "cumprod" => method!(|x, axis| x.cumprod(axis)),
        "sorted" => method!(|x, axis| x.sorted(axis)),
        "argsort" => method!(|x, axis| x.argsort(axis)),
        "sort" => method!(|x, axis| x.sort(axis).and_then(|()| x.to_owned())),
        _ => return None,
    })
}

fn creation(case: &Case) -> Option<Outcome> {
    fn bound<T: Convert>(case: &Case, at: usize) -> T {
        T::from_json(&case.setting("bounds")[at])
    }
    let dtype = case.dtype(0);
    Some(match case.op() {
        "ones" => typed!(all, dtype, T => one(Array::<T>::ones(case.shape()))),
        "eye" => {
            one(Array::<i16>::shifted_eye(case.shape().try_into().unwrap(), case.integer("k")))
        }
        "range" => typed!(real_numbers, dtype, T => {
            one(Array::<T>::range(bound(case, 0), bound(case, 1), bound(case, 2)))
        }),
        "linspace" => typed!(inexact, dtype, T => {
            one(Array::<T>::linspace(bound(case, 0), bound(case, 1), case.integer("len") as usize))
        }),
        "zeros_like" => one(case.untyped(0).zeros_like()),
        "ones_like" => one(case.array::<Complex32>(0).ones_like()),
        "full_like" => one(case.untyped(0).full_like(case.untyped(1))),
        "meshgrid" => {
            let indexing =
                if case.setting("indexing") == "xy" { MeshIndex::XY } else { MeshIndex::IJ };
            let lines = [0, 1, 2].map(|at| case.untyped(at));
            xp::meshgrid(lines.each_ref(), indexing).and_then(|grids| {
                grids.into_iter().map(|grid| Ok(shown(grid)?.remove(0))).collect()
            })
        }
        _ => return None,
    })
}

fn view(case: &Case) -> Option<Outcome> {
    let x = || case.untyped(0);
    Some(match case.op() {
        "squeeze" => one(along!(case, axes => x().squeeze(axes))),
        "flip" => one(along!(case, axes => x().flip(axes))),
        "permute" => one(along!(case, axes => x().permute(axes))),
        "insert_axis" => one(x().insert_axis(case.integer("axis"))),
        "flatten" => x().flatten().and_then(shown),
        "broadcast_to" => x().broadcast_to(case.shape()).and_then(shown),
        _ => return None,
    })
}

fn copy(case: &Case) -> Option<Outcome> {
    let x = || case.untyped(0);
    Some(one(match case.op() {
        "assign" => {
            let mut x = x();
            x.assign(case.untyped(1)).map(|()| x)
        }
        "concatenate" => along!(case, axis => xp::concatenate(&case.all_untyped(), axis)),
        "stack" => xp::stack(case.all_untyped(), case.integer("axis")),
        "roll" => along!(case, axes => x().roll(case.integer("shift"), axes)),
        "pad" => {
            let widths: Vec<(usize, usize)> =
                serde_json::from_value(case.setting("by").clone()).unwrap();
            match case.setting("mode").as_str().unwrap() {
                "edge" => x().pad(widths, Pad::Edge),
                "reflect" => x().pad(widths, Pad::Reflect),
                "symmetric" => x().pad(widths, Pad::Symmetric),
                "wrap" => x().pad(widths, Pad::Wrap),
                _ => x().pad_constant(widths, case.untyped(1)),
            }
        }
        _ => return None,
    }))
}

fn indexing(case: &Case) -> Option<Outcome> {
    let dtype = case.dtype(0);
    Some(match case.op() {
        "take" => typed!(all, dtype, T => typed!(indices, case.dtype(1), I => {
            one(along!(case, axis => case.array::<T>(0).take(case.array::<I>(1), axis)))
        })),
        "scatter_add" => typed!(numbers, dtype, T => {
            let (mut x, indices) = (case.array::<T>(0), case.untyped(1).cast::<i64>()?);
            along!(case, axis => match case.number::<T>(2) {
                Some(number) => x.scatter_add(&indices, number, axis)?,
                None => x.scatter_add(&indices, case.array(2), axis)?,
            });
            one(Ok(x))
        }),
        "take_along_axis" => typed!(all, dtype, T => {
            one(case.array::<T>(0).take_along_axis(case.array::<i64>(1), case.integer("axis")))
        }),
        "scatter" => typed!(all, dtype, T => {
            let (mut x, indices, axis) = (case.array::<T>(0), case.array::<i64>(1), case.integer("axis"));
            match case.number::<T>(2) {
                Some(number) => x.scatter(&indices, number, axis)?,
                None => x.scatter(&indices, case.array(2), axis)?,
            }
            one(Ok(x))
        }),
        "masked_select" => {
            typed!(all, dtype, T => one(case.array::<T>(0).masked_select(case.array(1))))
        }
        "masked_assign" => typed!(all, dtype, T => {
            let mut x = case.array::<T>(0);
            match case.number::<T>(2) {
                Some(number) => x.masked_assign(case.array(1), number)?,
                None => x.masked_assign(case.array(1), case.array(2))?,
            }
            one(Ok(x))
        }),
        "nonzero" => typed!(all, dtype, T => {
            Ok(case.array::<T>(0).nonzero()?.into_iter().map(Array::into_dyn).collect())
        }),
        _ => return None,
    })
}
