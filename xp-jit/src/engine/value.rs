//! The arguments of a call, as the engines see them.

use smallvec::SmallVec;

use super::loops::{Operand, Role};
use super::signature::{Param, Type};
use crate::args::Passed;
use crate::layout::Strides;
use crate::{DType, Layout, Scalar, Strided};

/// An argument as far as binding and planning care: it may be real or only described.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Scalar(Scalar),
    Array(View<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    pub dtype: DType,
    pub layout: &'a Layout,
    /// The address of the first element; or for a position, its first value.
    pub address: usize,
    pub writable: bool,
    /// The stride from one item to the next, if the elements are bundles.
    pub item_stride: isize,
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn of(array: &'a Strided, writable: bool) -> Self {
        Self::new(array.dtype(), array.layout(), array.address(), writable)
    }

    #[inline]
    pub(crate) fn new(dtype: DType, layout: &'a Layout, address: usize, writable: bool) -> Self {
        Self { dtype, layout, address, writable, item_stride: 0 }
    }

    /// The array as the operand of a loop that moves through it with these strides.
    pub(super) fn operand(&self, param: &Param, strides: Strides) -> Operand {
        let role = if param.written { Role::Write } else { Role::Read };
        let operand = match param.ty {
            Type::Position => Operand { address: self.address, ..Operand::count(strides) },
            _ => Operand { role, size: self.dtype.size(), address: self.address, strides },
        };
        Operand { role: param.bundle.map_or(operand.role, Role::Bundle), ..operand }
    }
}

pub(crate) type Values<'a> = SmallVec<[Value<'a>; 8]>;

impl<'a> Value<'a> {
    /// `None` for what only a raw kernel takes.
    pub(crate) fn of(passed: Passed<'a>) -> Option<Self> {
        match passed {
            Passed::Scalar(scalar) => Some(Self::Scalar(scalar)),
            Passed::Array { array, writable } => Some(Self::Array(View::of(array, writable))),
            Passed::Bytes(_) | Passed::Address(_) => None,
        }
    }

    pub(crate) fn view(&self) -> Option<&View<'a>> {
        match self {
            Self::Array(view) => Some(view),
            Self::Scalar(_) => None,
        }
    }
}
