//! Axes as a value.

use std::fmt;

use crate::Axes;
use crate::engine::axes::{AxisList, listed};
use crate::limits::RANK;

/// Some axes, made with [`Axis()`]. Whatever takes axes takes this too. It is also the type of a fused function's
/// parameter for axes that the caller chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Axis {
    is_all: bool,
    count: u8,
    numbers: [i8; RANK.most],
    /// The last number that does not fit among those, and which is therefore wrong for every array.
    stray: Option<i64>,
}

/// `Axis(0)` is the first axis, `Axis(-1)` the last, `Axis([0, 2])` two of them, and `Axis(..)` all.
#[allow(non_snake_case, reason = "it stands for a constructor")]
pub fn Axis<A: Axes>(axes: A) -> Axis {
    let list = listed(axes);
    let mut axis = Axis { is_all: list.is_none(), count: 0, numbers: [0; RANK.most], stray: None };
    for number in list.into_iter().flatten() {
        match (axis.numbers.get_mut(usize::from(axis.count)), i8::try_from(number)) {
            (Some(free), Ok(number)) => (*free, axis.count) = (number, axis.count + 1),
            _ => axis.stray = Some(i64::try_from(number).unwrap_or(i64::MAX)),
        }
    }
    axis
}

/// No axes.
impl Default for Axis {
    fn default() -> Self {
        Axis([0; 0])
    }
}

impl Axes for Axis {
    fn is_all(&self) -> bool {
        self.is_all
    }

    fn append_to(&self, list: &mut impl Extend<i128>) {
        let numbers = self.numbers[..self.count.into()].iter().map(|&number| i128::from(number));
        list.extend(numbers.chain(self.stray.map(i128::from)));
    }
}

impl fmt::Debug for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match listed(*self).as_deref() {
            None => write!(f, "Axis(..)"),
            Some([one]) => write!(f, "Axis({one})"),
            Some(list) => write!(f, "Axis({list:?})"),
        }
    }
}

/// Has a reduction leave these axes in its result, with the extent 1, so that the result broadcasts against the array:
/// `&x - x.mean(KeepDims(1))?`. In a fused function it does the same for a result that the function returns.
#[derive(Clone, Copy, Debug)]
pub struct KeepDims<A>(pub A);

/// What a reduction runs along: any [`Axes`], alone or in [`KeepDims`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "pass an integer, `..`, a list of integers or an `Axis`; or one of those in `KeepDims(..)`"
)]
pub trait ReducedAxes {
    /// The numbers of the axes, or `None` for all; and whether they are kept.
    #[doc(hidden)]
    fn reduced(&self) -> (Option<AxisList>, bool);
}

impl<A: Axes> ReducedAxes for A {
    fn reduced(&self) -> (Option<AxisList>, bool) {
        let mut list = AxisList::new();
        self.append_to(&mut list);
        ((!self.is_all()).then_some(list), false)
    }
}

impl<A: Axes> ReducedAxes for KeepDims<A> {
    fn reduced(&self) -> (Option<AxisList>, bool) {
        (self.0.reduced().0, true)
    }
}
