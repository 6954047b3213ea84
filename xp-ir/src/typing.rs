//! The types that each operation takes and gives. The builder and the verifier both ask here.

use crate::error::bail;
use crate::print::{listed, op_name};
use crate::{Atomic, Binary, Block, Function, Op, Reducer, Result, Thread, Type, Unary, Value};

/// The types of the results of an instruction of `function`.
pub(crate) fn results(
    function: &Function,
    op: &Op,
    operands: &[Value],
    blocks: &[Block],
) -> Result<Vec<Type>> {
    let types = function.types_of(operands);
    let blocks: Vec<_> = blocks
        .iter()
        .map(|block| [&block.params, &block.yields].map(|values| function.types_of(values)))
        .collect();
    let found = match (op, &types[..], &blocks[..]) {
        (Op::If, [Type::Bool], [[first, then], [second, otherwise]]) => {
            if then != otherwise {
                bail!(
                    "one side of a branch gives ({}), and the other ({})",
                    listed(then),
                    listed(otherwise)
                );
            }
            (first.is_empty() && second.is_empty()).then(|| then.clone())
        }
        (Op::Loop(_), _, [[params, yields]]) => yields
            .strip_prefix(&[Type::Bool])
            .and_then(|rest| rest.strip_prefix(&params[..]))
            .filter(|_| *params == types)
            .map(<[Type]>::to_vec),
        (Op::Scope(_), [], [[params, yields]]) => {
            (params.is_empty() && yields.is_empty()).then(Vec::new)
        }
        (Op::Exit(_), [], []) | (Op::Return, _, []) => Some(Vec::new()),
        (Op::Call(callee), _, []) => (callee.types_of(&callee.body.params) == types)
            .then(|| callee.types_of(&callee.body.yields)),
        (_, [item, Type::Axes], [[params, yields]]) if op.reducer() == Some(Reducer::With) => {
            let fits = params.iter().eq([item, item]) && yields.iter().eq([item]);
            (fits && !item.has_references()).then(|| yields.clone())
        }
        (_, _, []) => result(op, &types.iter().collect::<Vec<_>>()).map(|ty| vec![ty]),
        _ => None,
    };
    match found {
        Some(results) => Ok(results),
        None => bail!("`{}` cannot take ({})", op_name(op), listed(&types)),
    }
}

/// The type of the result of an operation that has one result and no blocks.
pub(crate) fn result(op: &Op, operands: &[&Type]) -> Option<Type> {
    let only_if = |fits: bool, ty: &Type| fits.then(|| ty.clone());
    match (op, operands) {
        (Op::Constant(constant), []) => Some(constant.ty().clone()),
        (Op::Unary(Unary::Neg), [a]) => only_if(a.is_number() && **a != Type::Bool, a),
        (Op::Unary(Unary::Not), [a]) => only_if(a.is_integer() || **a == Type::Bool, a),
        (Op::Binary(operator), [a, b]) => binary(*operator, a, b),
        (Op::Contracted, [a @ (Type::F32 | Type::F64), b, c]) => only_if(a == b && a == c, a),
        (Op::Math(function), _) => function.result(operands),
        (Op::Cast(to), [from]) => only_if(from.is_number() && to.is_number(), to),
        (Op::FromBits(to), [from]) => only_if(to.is_float() && **from == to.integer(false), to),

        (Op::Aggregate(ty), parts) => only_if(
            ty.part_count()? == parts.len() && ty.parts().zip(parts).all(|(a, b)| a == **b),
            ty,
        ),
        (Op::Repeat(len), [item]) => Some(Type::Array(Type::clone(item).into(), *len)),
        (Op::Part(position), [whole]) => whole.part(*position),
        (Op::Item, [Type::Array(item, _), Type::U64]) => Some(Type::clone(item)),
        (Op::Overwrite, [Type::Bool, new, old]) => only_if(new == old, new),
        (Op::Spread | Op::Fit | Op::RuledResult(_), [value, _]) => Some(Type::clone(value)),
        (Op::StopGradient, [value]) => only_if(!value.has_references(), value),
        (Op::RuledCall(_), _) => Some(Type::unit()),

        (Op::Variable(ty), start) => {
            (start.is_empty() || start == [ty]).then(|| ty.clone().reference())
        }
        (Op::Load, [Type::Ref(ty)]) => Some(Type::clone(ty)),
        (Op::Store, [Type::Ref(ty), value]) => (**ty == **value).then(Type::unit),
        // An empty array has a first item too, in that its address can be taken.
        (Op::PartOf(position), [Type::Ref(whole)]) => match &**whole {
            Type::Array(item, _) if *position == 0 => Some(Type::Ref(item.clone())),
            whole => whole.part(*position).map(Type::reference),
        },
        (Op::Offset, [ty @ Type::Ref(_), Type::U64 | Type::I64]) => Some(Type::clone(ty)),
        (Op::Atomic(atomic), [Type::Ref(cell), values @ ..]) => {
            let Type::Atomic(item) = &**cell else { return None };
            let (count, result) = match atomic {
                Atomic::Load => (0, Type::clone(item)),
                Atomic::Store => (1, Type::unit()),
                Atomic::CompareAndSwap => (2, Type::clone(item)),
                _ => (1, Type::clone(item)),
            };
            (values == vec![&**item; count]).then_some(result)
        }

        (Op::Check(_), [Type::Bool]) | (Op::Fail(_) | Op::Print(_), _) => Some(Type::unit()),
        (Op::Check(_), [Type::Bool, details @ ..]) => {
            only_if(details.len() <= 3 && details.iter().all(|ty| **ty == Type::U64), &Type::U64)
        }
        (Op::Assume, [Type::U64, Type::U64]) => Some(Type::U64),
        (Op::Thread(thread), _) => of_thread(thread, operands),
        (Op::Cpp(cpp), _) => only_if(
            cpp.params.iter().map(|param| &param.1).eq(operands.iter().copied()),
            &cpp.result,
        ),

        (Op::Axes, numbers) => only_if(numbers.iter().all(|ty| ty.is_integer()), &Type::Axes),
        (Op::Count { .. } | Op::Coordinate, [_, Type::Axes]) => Some(Type::U64),
        (Op::Neighbour, [item, Type::Axes, Type::Axes, Type::U32, fill]) => {
            only_if(item.is_number() && item == fill, item)
        }
        (Op::Stored, [item]) => only_if(!item.has_references(), item),
        (Op::Running { reducer: Reducer::Mean | Reducer::ArgMin | Reducer::ArgMax, .. }, _) => None,
        (Op::Reduce { reducer, .. } | Op::Running { reducer, .. }, [item, Type::Axes]) => {
            let fits = match reducer {
                Reducer::Sum | Reducer::Prod => item.is_number() && **item != Type::Bool,
                Reducer::Mean => item.is_float(),
                Reducer::Any | Reducer::All => **item == Type::Bool,
                Reducer::With => false,
                _ => item.is_number() && !item.is_complex(),
            };
            only_if(fits, if reducer.gives_position() { &Type::U64 } else { item })
        }
        _ => None,
    }
}

fn binary(operator: Binary, a: &Type, b: &Type) -> Option<Type> {
    use Binary::*;
    let fits = match operator {
        Add | Sub | Mul | Div if a.is_complex() || b.is_complex() => {
            return (a.real() == b.real())
                .then(|| if a.is_complex() { a.clone() } else { b.clone() });
        }
        Add | Sub | Mul | Div | Rem => a == b && (a.is_integer() || a.is_float()),
        BitAnd | BitOr | BitXor => a == b && (a.is_integer() || *a == Type::Bool),
        Shl | Shr => a.is_integer() && b.is_integer(),
        Eq | Ne => a == b && a.is_number(),
        Lt | Le | Gt | Ge => a == b && a.is_number() && !a.is_complex(),
    };
    fits.then(|| if operator.compares() { Type::Bool } else { a.clone() })
}

fn of_thread(thread: &Thread, operands: &[&Type]) -> Option<Type> {
    use Thread::*;
    Some(match (thread, operands) {
        (Index, []) | (Count, [Type::Bool]) => Type::U64,
        (ThreadIndex | BlockIndex | BlockSize | GridSize, []) => Type::Array(Type::U64.into(), 3),
        (Lane, []) | (Ballot, [Type::Bool]) => Type::U32,
        (Fence | Barrier(_), []) => Type::unit(),
        (Shared(ty), []) => ty.clone().reference(),
        (DynamicShared(item), []) => Type::Slice(item.clone().into()),
        (Shuffle, [value, Type::U32]) => Type::clone(value),
        (Sum(_) | Min(_) | Max(_) | ExclusiveSum(_), [value]) if value.is_number() => {
            Type::clone(value)
        }
        _ => return None,
    })
}
