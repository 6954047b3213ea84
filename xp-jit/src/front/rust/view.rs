//! Strided views of a fixed rank, as device code indexes them.

use std::ops::{Index, IndexMut, Range};
use std::slice;

use xp_ir::{Constant, Type};

use super::{Atomic, Packer, Program, Reads, Value, Writes};
use crate::{Element, Layout, Result, Storable, Strided, bail, error};

/// What a view or a span shows. `S` is a slice in C order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Memory<'a, S> {
    Array { array: &'a Strided, writes: bool },
    Host(S),
}

/// An array of rank `N` with any strides, for device code to read as `view[[row, column]]`. With
/// [`Atomic`] elements it can be written too.
///
/// A kernel's parameter of this type is given an array. One is made by hand only for a field of a
/// struct, or to call a `#[device]` function on the host.
#[derive(Debug)]
pub struct View<'a, T, const N: usize> {
    memory: Memory<'a, &'a [T]>,
    shape: [usize; N],
}

/// As [`View`], for reading and writing.
#[derive(Debug)]
pub struct ViewMut<'a, T, const N: usize> {
    memory: Memory<'a, &'a mut [T]>,
    shape: [usize; N],
}

impl<T, const N: usize> Clone for View<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for View<'_, T, N> {}

fn shape_of<const N: usize>(array: &Strided) -> Result<[usize; N]> {
    let shape = array.layout().shape();
    shape.try_into().map_err(|_| error!(Shape, "a view of rank {N} cannot show shape {shape:?}"))
}

fn check_len(shape: &[usize], len: usize) -> Result<()> {
    if Layout::contiguous(shape)?.len() != len {
        bail!(Shape, "a view of shape {shape:?} cannot show {len} values");
    }
    Ok(())
}

impl<'a, T, const N: usize> View<'a, T, N> {
    /// Shows an array to a kernel. The host cannot index this view.
    ///
    /// # Errors
    ///
    /// If the array has another rank.
    pub fn new(array: &'a impl Reads<T>) -> Result<Self>
    where
        T: Storable,
    {
        // SAFETY: the view keeps the borrow, and only reads.
        let array = unsafe { array.strided() };
        Ok(Self { memory: Memory::Array { array, writes: false }, shape: shape_of(array)? })
    }

    /// Shows values in C order to a `#[device]` function that runs on the host.
    ///
    /// # Errors
    ///
    /// If the shape has another number of elements.
    pub fn of_slice(shape: [usize; N], values: &'a [T]) -> Result<Self> {
        check_len(&shape, values.len()).map(|()| Self { memory: Memory::Host(values), shape })
    }
}

impl<'a, T: Element, const N: usize> View<'a, Atomic<T>, N> {
    /// As [`new`](View::new), for an array that the kernel changes atomically.
    pub fn atomic<A: Reads<T>>(array: &'a mut A) -> Result<Self>
    where
        &'a mut A: Writes<T>,
    {
        // SAFETY: the view keeps the borrow, which is the only one.
        let array = unsafe { A::strided(array) };
        Ok(Self { memory: Memory::Array { array, writes: true }, shape: shape_of(array)? })
    }
}

impl<'a, T, const N: usize> ViewMut<'a, T, N> {
    /// See [`View::new`].
    pub fn new<A: Reads<T>>(array: &'a mut A) -> Result<Self>
    where
        T: Storable,
        &'a mut A: Writes<T>,
    {
        // SAFETY: the view keeps the borrow, which is the only one.
        let array = unsafe { A::strided(array) };
        let memory = Memory::Array { array, writes: true };
        Ok(Self { memory, shape: shape_of(array)? })
    }

    /// See [`View::of_slice`].
    pub fn of_slice(shape: [usize; N], values: &'a mut [T]) -> Result<Self> {
        check_len(&shape, values.len())?;
        Ok(Self { memory: Memory::Host(values), shape })
    }

    /// An element, or `None` if the index is not within the shape.
    pub fn get_mut(&mut self, index: [usize; N]) -> Option<&mut T> {
        is_within(self.shape, index).then(|| &mut self[index])
    }

    #[track_caller]
    fn values_mut(&mut self) -> &mut [T] {
        let Memory::Host(values) = &mut self.memory else { panic!("{NOT_ON_HOST}") };
        values
    }

    /// An element, without checking the index on a device.
    ///
    /// # Safety
    ///
    /// The index is within the shape.
    pub unsafe fn get_unchecked_mut(&mut self, index: [usize; N]) -> &mut T {
        &mut self[index]
    }
}

fn is_within<const N: usize>(shape: [usize; N], index: [usize; N]) -> bool {
    index.iter().zip(shape).all(|(&at, extent)| at < extent)
}

#[track_caller]
fn position<const N: usize>(shape: [usize; N], index: [usize; N]) -> usize {
    assert!(is_within(shape, index), "index {index:?} is out of range for shape {shape:?}");
    index.iter().zip(shape).fold(0, |position, (at, extent)| position * extent + at)
}

const NOT_ON_HOST: &str = "only a kernel can index a view of an array; on the host use `of_slice`";

macro_rules! views {
    ($($view:ident: $mutable:literal),*) => {$(
        impl<T, const N: usize> $view<'_, T, N> {
            /// The extent of each axis.
            pub fn shape(&self) -> [usize; N] {
                self.shape
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.shape.iter().product()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// An element, or `None` if the index is not within the shape.
            pub fn get(&self, index: [usize; N]) -> Option<&T> {
                is_within(self.shape, index).then(|| &self[index])
            }

            #[track_caller]
            fn values(&self) -> &[T] {
                let Memory::Host(values) = &self.memory else { panic!("{NOT_ON_HOST}") };
                values
            }

            /// An element, without checking the index on a device.
            ///
            /// # Safety
            ///
            /// The index is within the shape.
            pub unsafe fn get_unchecked(&self, index: [usize; N]) -> &T {
                &self[index]
            }
        }

        impl<T, const N: usize> Index<[usize; N]> for $view<'_, T, N> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; N]) -> &T {
                &self.values()[position(self.shape, index)]
            }
        }

        impl<T> $view<'_, T, 1> {
            /// The elements in order.
            #[track_caller]
            pub fn iter(&self) -> slice::Iter<'_, T> {
                self.values().iter()
            }
        }

        impl<T> Index<usize> for $view<'_, T, 1> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: usize) -> &T {
                &self[[index]]
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value, const N: usize> Value for $view<'_, T, N> {
            const ALIGN: usize = 8;

            fn declare(program: &mut Program) -> Type {
                Type::View { item: T::declare(program).into(), rank: N, mutable: $mutable }
            }

            fn constant(&self, program: &mut Program) -> Constant {
                program.refuse_constant("a view cannot be a constant; pass it to the kernel")
            }

            fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
                match self.memory {
                    Memory::Array { array, writes } => packer.strided(array, writes, N),
                    Memory::Host(_) => bail!(Argument, "holds a view of the host's memory; make it of an array"),
                }
            }
        }
    )*};
}

views!(View: false, ViewMut: true);

impl<T, const N: usize> IndexMut<[usize; N]> for ViewMut<'_, T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        let at = position(self.shape, index);
        &mut self.values_mut()[at]
    }
}

impl<T> IndexMut<usize> for ViewMut<'_, T, 1> {
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}

impl<T> ViewMut<'_, T, 1> {
    /// The elements in order.
    #[track_caller]
    pub fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.values_mut().iter_mut()
    }
}

/// A view that has the method `row`.
pub trait HasRows {}

/// The shape of a row, and where the row lies among values in C order.
#[track_caller]
fn row_of<const N: usize>(shape: &[usize], index: usize) -> ([usize; N], Range<usize>) {
    assert!(index < shape[0], "row {index} is out of range for shape {shape:?}");
    let len: usize = shape[1..].iter().product();
    (shape[1..].try_into().expect("a row has one axis less"), index * len..(index + 1) * len)
}

macro_rules! rows {
    ($($rank:literal => $less:literal),*) => {$(
        impl<T> HasRows for View<'_, T, $rank> {}
        impl<T> HasRows for ViewMut<'_, T, $rank> {}

        impl<'a, T> View<'a, T, $rank> {
            /// The part at an index along the first axis, which has the other axes. It panics if there is no such part.
            #[track_caller]
            pub fn row(&self, index: usize) -> View<'a, T, $less> {
                let Memory::Host(values) = self.memory else { panic!("{NOT_ON_HOST}") };
                let (shape, range) = row_of(&self.shape, index);
                View { memory: Memory::Host(&values[range]), shape }
            }
        }

        impl<T> ViewMut<'_, T, $rank> {
            /// As [`View::row`].
            #[track_caller]
            pub fn row(&self, index: usize) -> View<'_, T, $less> {
                View { memory: Memory::Host(self.values()), shape: self.shape }.row(index)
            }

            /// As [`View::row`], for writing.
            #[track_caller]
            pub fn row_mut(&mut self, index: usize) -> ViewMut<'_, T, $less> {
                let (shape, range) = row_of(&self.shape, index);
                ViewMut { memory: Memory::Host(&mut self.values_mut()[range]), shape }
            }
        }
    )*};
}

rows!(2 => 1, 3 => 2, 4 => 3, 5 => 4, 6 => 5, 7 => 6, 8 => 7);
