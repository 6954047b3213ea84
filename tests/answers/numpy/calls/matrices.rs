use xp::{Complex32, DType, f16};

use super::{Outcome, one};
use crate::common::data;
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    let (axes, to) = (|| case.axes().unwrap(), || data::list::<isize>(case.setting("to")));
    let (offset, count) = (|| case.integer("offset"), || case.integer("count") as usize);
    macro_rules! of_numbers {
        (|$($x:ident),*| $call:expr) => {
            typed!(some_numbers, case.dtype(0), T => {
                let [$($x),*] = std::array::from_fn(|at| case.array::<T>(at));
                one($call)
            })
        };
    }
    Some(match case.op() {
        "swap_axes" => one(case.untyped(0).swap_axes(axes()[0], axes()[1])),
        "move_axes" => one(case.untyped(0).move_axes(axes(), to())),
        "unstack" => case
            .untyped(0)
            .unstack(axes()[0])
            .and_then(|views| views.iter().map(|view| view.to_owned()).collect()),
        "diagonal" => one(case.untyped(0).diagonal(offset())),
        "tile" => one(case.untyped(0).tile(case.shape())),
        "repeat" => along!(case, axis => one(case.untyped(0).repeat(count(), axis))),
        "repeat_each" => {
            along!(case, axis => one(case.array::<f64>(0).repeat_each(case.array::<i32>(1), axis)))
        }
        "reinterpret" => match case.dtype(0) {
            DType::F32 => one(case.array::<f32>(0).reinterpret::<i32>()),
            DType::I32 => one(case.array::<i32>(0).reinterpret::<u8>()),
            _ => one(case.array::<u8>(0).reinterpret::<i32>()),
        },
        "tril" => of_numbers!(|x| x.tril(offset())),
        "triu" => of_numbers!(|x| x.triu(offset())),
        "trace" => of_numbers!(|x| x.trace(offset())),
        "diag" => of_numbers!(|x| x.diag(offset())),
        "matrix_power" => of_numbers!(|x| x.matrix_power(case.integer("count") as i64)),
        "tensordot" => of_numbers!(|a, b| a.tensordot(b, axes(), to())),
        "vecdot" => of_numbers!(|a, b| a.vecdot(b, axes()[0])),
        "cross" => of_numbers!(|a, b| a.cross(b, axes()[0])),
        "outer" => of_numbers!(|a, b| a.outer(b)),
        "einsum" => {
            typed!(@ [Bool bool, I32 i32, F16 f16, F64 f64, C64 Complex32,] only case.dtype(0), T => {
                let operands = case.all_untyped().into_iter().map(|x| x.into_typed::<T>().unwrap());
                one(xp::einsum(case.setting("subscripts").as_str().unwrap(), operands))
            })
        }
        _ => return None,
    })
}
