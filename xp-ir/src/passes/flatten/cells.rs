//! The cells that a value of each type takes.
//!
//! A number has one cell, and an aggregate has those of its parts. A reference has two: the address of a cell, and a
//! real reference. The second counts if the address is [`ELSEWHERE`] or above, as for a whole array or a constant.

use super::nodes::{Id, Nodes};
use crate::{Op, Type};

/// The address of all that is in no cell.
pub(super) const ELSEWHERE: usize = 1 << 62;

/// An array of more numbers than this is not split.
const WIDEST: usize = 1024;

/// Whether a type is an array that has a single cell, because it is too large to split.
pub(super) fn is_whole(ty: &Type) -> bool {
    matches!(ty, Type::Array(item, len) if width(item).saturating_mul(*len) > WIDEST && !item.has_references())
}

pub(super) fn width(ty: &Type) -> usize {
    match ty {
        Type::Ref(_) => 2,
        Type::Array(item, len) if !is_whole(ty) => width(item) * len,
        _ if is_whole(ty) || ty.part_count().is_none() => 1,
        _ => ty.parts().map(|part| width(&part)).sum(),
    }
}

/// How many cells come before those of a part.
pub(super) fn offset(ty: &Type, position: usize) -> usize {
    match ty {
        Type::Array(item, _) => width(item) * position,
        _ => ty.parts().take(position).map(|part| width(&part)).sum(),
    }
}

/// The type of each cell, and whether it is an address.
pub(super) fn layout(ty: &Type) -> Vec<(Type, bool)> {
    match ty {
        Type::Ref(_) => vec![(Type::U64, true), (ty.clone(), false)],
        _ if is_whole(ty) || ty.part_count().is_none() => vec![(ty.clone(), false)],
        _ => ty.parts().flat_map(|part| layout(&part)).collect(),
    }
}

/// The types of a value and of its parts that hold the cell at this offset, from the outside in. Each comes with the
/// offset at which it begins.
pub(super) fn around(ty: &Type, cell: usize) -> impl Iterator<Item = (Type, usize)> + use<> {
    std::iter::successors(Some((ty.clone(), 0)), move |(ty, start)| {
        if let Type::Array(item, _) = ty {
            return Some((Type::clone(item), cell - (cell - start).checked_rem(width(item))?));
        }
        let mut end = *start;
        ty.parts().find_map(|part| {
            let start = end;
            end += width(&part);
            (cell < end).then_some((part, start))
        })
    })
}

impl Nodes {
    /// The cells of a node's value.
    pub(super) fn split(&mut self, id: Id) -> Vec<Id> {
        let ty = self[id].ty.clone();
        match ty.part_count() {
            None if ty.referent().is_none() => vec![id],
            None if self.is_undefined(id) => vec![self.undefined(Type::U64), id],
            None => vec![self.constant(ELSEWHERE.into()), id],
            Some(_) if is_whole(&ty) => vec![id],
            Some(count) => (0..count)
                .flat_map(|position| {
                    let part = self.op(Op::Part(position), &[id]);
                    self.split(part)
                })
                .collect(),
        }
    }

    /// One node for the cells of a value. Of a reference only the real one is kept.
    pub(super) fn pack(&mut self, ty: &Type, cells: &[Id]) -> Id {
        if is_whole(ty) || ty.part_count().is_none() {
            return cells[cells.len() - 1];
        }
        let parts = self.pack_each(&ty.parts().collect::<Vec<_>>(), cells);
        self.op(Op::Aggregate(ty.clone()), &parts)
    }

    /// A node for each of several values, whose cells follow each other.
    pub(super) fn pack_each(&mut self, types: &[Type], mut cells: &[Id]) -> Vec<Id> {
        let mut next = |ty| cells.split_off(..width(ty)).expect("there are cells for each value");
        types.iter().map(|ty| self.pack(ty, next(ty))).collect()
    }

    pub(super) fn undefined_cells(&mut self, ty: &Type) -> Vec<Id> {
        layout(ty).into_iter().map(|(ty, _)| self.undefined(ty)).collect()
    }
}
