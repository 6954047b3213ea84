//! Strided views of a fixed rank, as device code indexes them.

use std::ops::{Index, IndexMut};

use xp_ir::{Constant, Type};

use super::{Atomic, Packer, Program, Reads, Value, Writes};
use crate::{Element, Layout, Result, Storable, Strided, bail, error};

/// What a view shows. `S` is a slice in C order.
#[derive(Clone, Copy, Debug)]
enum Memory<'a, S> {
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

    /// An element, without checking the index on a device.
    ///
    /// # Safety
    ///
    /// The index is within the shape.
    pub unsafe fn get_unchecked_mut(&mut self, index: [usize; N]) -> &mut T {
        &mut self[index]
    }
}

#[track_caller]
fn position<const N: usize>(shape: [usize; N], index: [usize; N]) -> usize {
    let within = index.iter().zip(shape).all(|(&at, extent)| at < extent);
    assert!(within, "index {index:?} is out of range for shape {shape:?}");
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
                let Memory::Host(values) = &self.memory else { panic!("{NOT_ON_HOST}") };
                &values[position(self.shape, index)]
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
        let Memory::Host(values) = &mut self.memory else { panic!("{NOT_ON_HOST}") };
        &mut values[position(self.shape, index)]
    }
}

impl<T> IndexMut<usize> for ViewMut<'_, T, 1> {
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}
