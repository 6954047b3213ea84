//! Arrays that are written out in the source.

use xp_jit::{Result, Storable};

use crate::Array;

/// Copies nested lists of values to the current device, and gives a `Result` of an
/// [`Array`](crate::Array): `array![[1, 2], [3, 4]]?`. Rows of different lengths do not compile.
#[macro_export]
macro_rules! array {
    (@nest $([$($inner:tt)*]),+ $(,)?) => { [$($crate::array!(@nest $($inner)*)),+] };
    (@nest $($value:expr),* $(,)?) => { $crate::__private::Row([$($value),*]) };
    ($($all:tt)*) => { $crate::__private::literal($crate::array!(@nest $($all)*)) };
}

/// The innermost list.
pub struct Row<T, const N: usize>(pub [T; N]);

/// A [`Row`], or an array of these.
pub trait Nested {
    /// The type of the values.
    type Element: Storable;

    /// Appends the extents.
    fn measure(shape: &mut Vec<usize>);

    /// Appends the values.
    fn list(&self, values: &mut Vec<Self::Element>);
}

impl<T: Storable, const N: usize> Nested for Row<T, N> {
    type Element = T;

    fn measure(shape: &mut Vec<usize>) {
        shape.push(N);
    }

    fn list(&self, values: &mut Vec<T>) {
        values.extend(&self.0);
    }
}

impl<A: Nested, const N: usize> Nested for [A; N] {
    type Element = A::Element;

    fn measure(shape: &mut Vec<usize>) {
        shape.push(N);
        A::measure(shape);
    }

    fn list(&self, values: &mut Vec<A::Element>) {
        self.iter().for_each(|inner| inner.list(values));
    }
}

/// What [`array!`] calls.
#[track_caller]
pub fn literal<A: Nested>(nested: A) -> Result<Array<A::Element>> {
    let (mut shape, mut values) = (Vec::new(), Vec::new());
    A::measure(&mut shape);
    nested.list(&mut values);
    Array::from_slice(shape, &values)
}
