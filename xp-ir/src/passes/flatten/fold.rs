//! Operations whose results are known without running them: enough of integer arithmetic to count a loop's rounds and to
//! find an index, and the taking apart of what was just put together. Floats are left to the compiler.

use std::sync::Arc;

use super::nodes::{Id, Kind, Nodes};
use crate::{Binary, Constant, Data, Math, Op, Type, Unary};

impl Nodes {
    /// A node that the operation comes down to.
    pub(super) fn fold(&mut self, op: &Op, operands: &[Id]) -> Option<Id> {
        let integers: Vec<_> = operands.iter().take(2).map(|&id| self.integer(id)).collect();
        let constant = match (op, operands, &integers[..]) {
            (Op::Binary(Binary::Add | Binary::Sub) | Op::Offset, &[same, _], [None, Some(0)])
            | (Op::Binary(Binary::Add), &[_, same], [Some(0), None])
            | (Op::Binary(Binary::Mul | Binary::Div), &[same, _], [None, Some(1)])
            | (Op::Assume, &[same, _], [Some(_), Some(_)])
            | (Op::Check(_), &[_, same, ..], [Some(1), _])
            | (Op::Overwrite, &[_, same, _], [Some(1), _])
            | (Op::Overwrite, &[_, _, same], [Some(0), _]) => return Some(same),
            (Op::Overwrite, &[_, new, old], _) => return (new == old).then_some(old),
            (Op::Cast(to), &[from], _) if *to == self[from].ty => return Some(from),
            (Op::Part(position), &[whole], _) => match &self[whole].kind {
                Kind::Op(Op::Aggregate(_), parts) => return Some(parts[*position]),
                Kind::Op(Op::Repeat(_), item) => return Some(item[0]),
                _ => self.constant_of(whole)?.part(*position)?,
            },
            (Op::Aggregate(ty), _, _) => return self.taken_apart(ty, operands),
            (Op::Check(_), [_], [Some(1)]) => Constant::undefined(Type::unit()),
            (Op::Load, &[reference], _) => {
                let (items, at) = self.stored(reference)?;
                items.get(at)?.clone()
            }
            (Op::Axes, _, _) => {
                let number =
                    |&id: &Id| self.integer(id).map(|n| i64::try_from(n).unwrap_or(i64::MAX));
                Constant::axes(&operands.iter().map(number).collect::<Option<Vec<_>>>()?)
            }
            (_, &[first, ..], &[Some(a), ..]) => {
                arithmetic(op, &self[first].ty, a, integers.get(1).copied())?
            }
            _ => return None,
        };
        Some(self.constant(constant))
    }

    /// The value whose parts these are, in order.
    fn taken_apart(&self, ty: &Type, parts: &[Id]) -> Option<Id> {
        let whole_of = |(at, &part): (usize, &Id)| match &self[part].kind {
            Kind::Op(Op::Part(position), whole) if *position == at => Some(whole[0]),
            _ => None,
        };
        let mut wholes = parts.iter().enumerate().map(whole_of);
        let whole = wholes.next()??;
        (self[whole].ty == *ty && wholes.all(|other| other == Some(whole))).then_some(whole)
    }

    /// For a reference to a fixed place in a constant: the values that lie side by side there, and its position.
    fn stored(&self, reference: Id) -> Option<(Arc<[Constant]>, usize)> {
        let Kind::Op(op, operands) = &self[reference].kind else { return None };
        let inner = || self.stored(operands[0]);
        match op {
            Op::Constant(constant) => match constant.data() {
                Data::Stored(items) => Some((items.clone(), 0)),
                _ => None,
            },
            Op::PartOf(position) => inner().and_then(|(items, at)| match items.get(at)?.data() {
                Data::Parts(parts) => Some((parts.clone(), *position)),
                _ => None,
            }),
            Op::Offset => {
                let count = usize::try_from(self.integer(operands[1])?).ok()?;
                inner().and_then(|(items, at)| Some((items, at.checked_add(count)?)))
            }
            _ => None,
        }
    }
}

/// `a` is the first operand, of the type `ty`. `second` is `Some(None)` for a second operand that is no constant.
fn arithmetic(op: &Op, ty: &Type, a: i128, second: Option<Option<i128>>) -> Option<Constant> {
    let shift = |by: i128| by as u32 % (8 * ty.size() as u32);
    let value = match (op, second) {
        (Op::Unary(Unary::Neg), _) => -a,
        (Op::Unary(Unary::Not), _) => !a,
        (Op::Cast(to), _) if to.is_integer() => return Constant::from_bits(to.clone(), a as u64),
        (Op::Math(Math::Min), Some(b)) => a.min(b?),
        (Op::Math(Math::Max), Some(b)) => a.max(b?),
        (Op::Binary(operator), Some(Some(b))) => match operator {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a.wrapping_mul(b),
            Binary::Div if b > 0 => a / b,
            Binary::Rem if b > 0 => a % b,
            Binary::Div | Binary::Rem => return None,
            Binary::BitAnd => a & b,
            Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            Binary::Shl => a << shift(b),
            Binary::Shr => a >> shift(b),
            Binary::Eq => return Some((a == b).into()),
            Binary::Ne => return Some((a != b).into()),
            Binary::Lt => return Some((a < b).into()),
            Binary::Le => return Some((a <= b).into()),
            Binary::Gt => return Some((a > b).into()),
            Binary::Ge => return Some((a >= b).into()),
        },
        _ => return None,
    };
    Constant::from_bits(ty.clone(), value as u64)
}
