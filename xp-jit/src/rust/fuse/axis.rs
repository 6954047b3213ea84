//! Axes as a value, and an element's place along them.

use std::fmt;

use super::reduce::operations;
use super::template::What;
use crate::engine::axes::AxisList;
use crate::rust::{Packer, Probe, Program, Receiver, Value};
use crate::{Axes, Result};

/// The axes that a [reduction](crate::reduce) runs along, made with [`Axis()`]. In a fused function it
/// is a constant, or a parameter of this type.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Axis {
    all: bool,
    /// Bit `k` of the first stands for axis `k`, and of the second for axis `-1 - k`.
    named: [u64; 2],
    /// One that is named twice, or that no array has.
    stray: Option<i64>,
}

/// `Axis(0)` is the first axis, `Axis(-1)` the last, `Axis([0, 2])` two of them, and `Axis(..)` all.
#[allow(non_snake_case, reason = "it stands for a constructor")]
pub fn Axis<A: Axes>(axes: A) -> Axis {
    let (mut list, mut axis) = (AxisList::new(), Axis { all: A::ALL, ..Axis::default() });
    axes.append_to(&mut list);
    for number in list {
        let (bits, at) = (&mut axis.named[usize::from(number < 0)], number.max(!number));
        if at < 64 && *bits >> at & 1 == 0 {
            *bits |= 1 << at;
        } else {
            axis.stray = Some(i64::try_from(number).unwrap_or(i64::MAX));
        }
    }
    axis
}

impl Axis {
    pub(super) const CPP: &str = "rs::Axis";

    /// Other device code that makes one is then told where it can.
    #[doc(hidden)]
    pub fn __xp_tie<F>(_: Probe<Self>, function: F) -> F {
        function
    }

    /// `None` for all.
    pub(super) fn list(&self) -> Option<AxisList> {
        let named = |side: usize| (0..64).filter(move |at| self.named[side] >> at & 1 == 1);
        let numbers = named(0).chain(named(1).rev().map(|at| !at));
        (!self.all).then(|| numbers.chain(self.stray.map(i128::from)).collect())
    }
}

impl fmt::Debug for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.list().as_deref() {
            None => write!(f, "Axis(..)"),
            Some([one]) => write!(f, "Axis({one})"),
            Some(list) => write!(f, "Axis({list:?})"),
        }
    }
}

#[diagnostic::do_not_recommend]
impl Receiver for Axis {
    type Methods = ();
    const REFERS: bool = false;
}

/// Only the host looks into one, so in C++ it is a mere number.
#[diagnostic::do_not_recommend]
// SAFETY: what is packed has the layout of the C++ type, or is refused.
unsafe impl Value for Axis {
    const ALIGN: usize = 4;

    fn declare(_: &mut Program) -> String {
        Self::CPP.into()
    }

    fn constant(&self, program: &mut Program) -> String {
        let text = format!("{}{{{}}}", Self::CPP, program.axes.len());
        program.axes.insert(text.clone(), *self);
        text
    }

    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.axis = Some(*self);
        packer.push(&[0; 4]);
        Ok(())
    }
}

operations! {
    /// Where this element of `value` lies along an axis of `value`. For several axes it is the position
    /// among them in C order, so `Axis(..)` gives the flat index.
    ///
    /// As a [reduction](crate::reduce), it stands only in a fused function, outside branches and loops.
    fn coordinate[T: Value](value: T, axis: Axis) -> usize = |_| What::Coordinate;
}
