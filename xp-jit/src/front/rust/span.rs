//! Slices of a device's memory, for the fields of a parameter.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::slice;

use xp_ir::{Constant, Type};

use super::view::Memory;
use super::{Atomic, Packer, Program, Reads, Value, Writes};
use crate::{Element, Result, Storable, bail};

/// Stands for `&[T]` in a struct that a kernel is given, since a Rust slice cannot point into a device's memory. Device code
/// uses it as it does a slice.
///
/// The host makes one [of an array](Self::new), or with `into()` of a slice for a `#[device]` function that runs there. Only
/// the latter kind can be read on the host.
#[derive(Debug)]
pub struct Span<'a, T>(Memory<'a, &'a [T]>);

/// As [`Span`], for `&mut [T]`.
#[derive(Debug)]
pub struct SpanMut<'a, T>(Memory<'a, &'a mut [T]>, PhantomData<&'a mut T>);

impl<T> Clone for Span<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Span<'_, T> {}

impl<'a, T: Storable> Span<'a, T> {
    /// All elements of an array. The launch is refused unless the array is contiguous.
    pub fn new(array: &'a impl Reads<T>) -> Self {
        // SAFETY: the span keeps the borrow, and only reads.
        Self(Memory::Array { array: unsafe { array.strided() }, writes: false })
    }
}

impl<'a, T: Element> Span<'a, Atomic<T>> {
    /// As [`new`](Span::new), for an array that the kernel changes atomically.
    pub fn atomic<A: Reads<T>>(array: &'a mut A) -> Self
    where
        &'a mut A: Writes<T>,
    {
        // SAFETY: the span keeps the borrow, which is the only one.
        Self(Memory::Array { array: unsafe { A::strided(array) }, writes: true })
    }
}

impl<'a, T: Storable> SpanMut<'a, T> {
    /// See [`Span::new`].
    pub fn new<A: Reads<T>>(array: &'a mut A) -> Self
    where
        &'a mut A: Writes<T>,
    {
        // SAFETY: the span keeps the borrow, which is the only one.
        Self(Memory::Array { array: unsafe { A::strided(array) }, writes: true }, PhantomData)
    }
}

impl<'a, T> From<&'a [T]> for Span<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self(Memory::Host(values))
    }
}

impl<'a, T> From<&'a mut [T]> for SpanMut<'a, T> {
    fn from(values: &'a mut [T]) -> Self {
        Self(Memory::Host(values), PhantomData)
    }
}

const NOT_ON_HOST: &str =
    "only a kernel can read a span of an array; on the host make one of a slice";

impl<'a, T> IntoIterator for Span<'a, T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        let Memory::Host(values) = self.0 else { panic!("{NOT_ON_HOST}") };
        values.iter()
    }
}

impl<T> DerefMut for SpanMut<'_, T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut [T] {
        let Memory::Host(values) = &mut self.0 else { panic!("{NOT_ON_HOST}") };
        values
    }
}

macro_rules! spans {
    ($($span:ident: $mutable:literal),*) => {$(
        impl<T> Deref for $span<'_, T> {
            type Target = [T];

            #[track_caller]
            fn deref(&self) -> &[T] {
                let Memory::Host(values) = &self.0 else { panic!("{NOT_ON_HOST}") };
                values
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: what is packed has the layout of the C++ type, or is refused.
        unsafe impl<T: Value> Value for $span<'_, T> {
            const ALIGN: usize = 8;
            const HAS_WRITABLE_SLICE: bool = $mutable;

            fn declare(program: &mut Program) -> Type {
                Type::Slice(T::declare(program).into())
            }

            fn constant(&self, program: &mut Program) -> Constant {
                program.refuse_constant("a span cannot be a constant; pass it to the kernel")
            }

            fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
                match self.0 {
                    Memory::Array { array, writes } => packer.contiguous(array, writes),
                    Memory::Host(_) => bail!(Argument, "holds a span of the host's memory; make it of an array"),
                }
            }
        }
    )*};
}

spans!(Span: false, SpanMut: true);
