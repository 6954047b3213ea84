//! What can be passed to a kernel, and what can come back.

use std::mem::MaybeUninit;

use smallvec::SmallVec;
use xp_device::Use;

use crate::{DType, Scalar, Strided};

pub(crate) type Args<'a> = SmallVec<[Arg<'a>; 8]>;

/// Appends the items of a list, which is borrowed mutably to show that nobody else has it.
#[inline]
pub(crate) fn gather<'a>(list: &'a mut impl Inputs, args: &mut Args<'a>) {
    // SAFETY: the borrow is the only one.
    unsafe { (*list).each(&mut |arg| args.push(arg)) };
}

/// One argument of any sort, for lists that are built at run time.
///
/// It is made with `From`: of a number, of `&array`, or of `&mut array` if it is to be written.
/// For a raw kernel, also of `&ByValue(..)` or [`Null`].
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(pub(crate) Passed<'a>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Passed<'a> {
    Scalar(Scalar),
    Array {
        array: &'a Strided,
        writable: bool,
    },
    /// A struct, whose padding is not initialised.
    Bytes(&'a [MaybeUninit<u8>]),
    /// A pointer that xp knows nothing of. It is mostly null.
    Address(usize),
}

impl<'a> Passed<'a> {
    /// For a kernel that may write whatever it is allowed to.
    pub(crate) fn as_use(self) -> Option<Use<'a>> {
        let Self::Array { array, writable } = self else { return None };
        Some(Use { buffer: array.buffer(), writes: writable })
    }

    pub(crate) fn array(self) -> Option<&'a Strided> {
        match self {
            Self::Array { array, .. } => Some(array),
            _ => None,
        }
    }
}

impl<'a> Arg<'a> {
    #[doc(hidden)]
    pub fn array(array: &'a Strided, writable: bool) -> Self {
        Self(Passed::Array { array, writable })
    }

    /// For a raw kernel: a pointer to memory that the launch vouches for.
    #[doc(hidden)]
    pub fn address(address: usize) -> Self {
        Self(Passed::Address(address))
    }

    /// For a raw kernel: a struct with these bytes.
    #[doc(hidden)]
    pub fn bytes(bytes: &'a [u8]) -> Self {
        // SAFETY: any byte is a `MaybeUninit<u8>`, and nothing writes through the result.
        Self(Passed::Bytes(unsafe {
            std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len())
        }))
    }
}

impl<T: Into<Scalar>> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        Self(Passed::Scalar(value.into()))
    }
}

/// Passes a `#[repr(C)]` struct to a raw kernel by value. Its size is checked, but not its fields.
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

impl<'a, T: Copy> From<&'a ByValue<T>> for Arg<'a> {
    fn from(ByValue(value): &'a ByValue<T>) -> Self {
        // SAFETY: any byte is a `MaybeUninit<u8>`, and a `Copy` type has no interior mutability.
        Self(Passed::Bytes(unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>())
        }))
    }
}

impl<T: Copy> Input for ByValue<T> {
    unsafe fn arg(&self) -> Arg<'_> {
        self.into()
    }
}

/// Passes a null pointer to a raw kernel.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl From<Null> for Arg<'_> {
    fn from(_: Null) -> Self {
        Self(Passed::Address(0))
    }
}

impl Input for Null {
    unsafe fn arg(&self) -> Arg<'_> {
        Null.into()
    }
}

/// One input of a kernel: a number, an array or a view, or an [`Arg`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's input",
    note = "pass a number, `&array` or a view; copy host data with `Array::from_slice` first"
)]
pub trait Input {
    /// # Safety
    ///
    /// The caller has `self` alone, since the result may let a kernel write what `self` owns.
    #[doc(hidden)]
    unsafe fn arg(&self) -> Arg<'_>;

    /// For one who shares it with others, and they may be looking at its elements.
    #[doc(hidden)]
    fn shared_arg(&self) -> Arg<'_> {
        // SAFETY: the right to write is taken away again.
        match unsafe { self.arg() }.0 {
            Passed::Array { array, .. } => Arg::array(array, false),
            other => Arg(other),
        }
    }
}

/// One output that the caller provides: `&mut array`, a mutable view, or an [`Arg`] made of either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's output",
    note = "pass `&mut array` or a mutable view"
)]
pub trait Output: Input {}

impl<T: Into<Scalar> + Copy> Input for T {
    unsafe fn arg(&self) -> Arg<'_> {
        Arg::from(*self)
    }
}

impl Input for Arg<'_> {
    unsafe fn arg(&self) -> Arg<'_> {
        *self
    }

    /// It has borrowed its array for itself.
    fn shared_arg(&self) -> Arg<'_> {
        *self
    }
}

impl Output for Arg<'_> {}

/// An array type that a kernel can allocate and return.
pub trait Fresh {
    #[doc(hidden)]
    const DTYPE: Option<DType>;

    /// # Safety
    ///
    /// No other array or view has the buffer, since the result may lend the host a mutable slice of it.
    #[doc(hidden)]
    unsafe fn wrap(array: Strided) -> Self;
}

/// What a call returns: one array, a tuple of up to 32, or a `Vec`. A typed array binds its
/// parameter's placeholder.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    note = "ask for an `Array<T>` or a `DynArray`, or a tuple or `Vec` of them"
)]
pub trait Results {
    #[doc(hidden)]
    const COUNT: Option<usize>;

    #[doc(hidden)]
    fn dtype(position: usize) -> Option<DType>;

    /// `None` if the arrays are too few.
    ///
    /// # Safety
    ///
    /// As for [`Fresh::wrap`], for each array.
    #[doc(hidden)]
    unsafe fn collect(arrays: impl Iterator<Item = Strided>) -> Option<Self>
    where
        Self: Sized;
}

impl<A: Fresh> Results for A {
    const COUNT: Option<usize> = Some(1);

    fn dtype(_: usize) -> Option<DType> {
        A::DTYPE
    }

    unsafe fn collect(mut arrays: impl Iterator<Item = Strided>) -> Option<Self> {
        // SAFETY: the caller promises the same.
        arrays.next().map(|array| unsafe { A::wrap(array) })
    }
}

impl<A: Fresh> Results for Vec<A> {
    const COUNT: Option<usize> = None;

    fn dtype(_: usize) -> Option<DType> {
        A::DTYPE
    }

    unsafe fn collect(arrays: impl Iterator<Item = Strided>) -> Option<Self> {
        // SAFETY: the caller promises the same.
        Some(arrays.map(|array| unsafe { A::wrap(array) }).collect())
    }
}

/// All inputs of a call: one [`Input`], a tuple of up to 32, or a slice, array or `Vec` of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's inputs",
    note = "pass a number, `&array` or a view, or a tuple of them"
)]
pub trait Inputs {
    /// # Safety
    ///
    /// As for [`Input::arg`].
    #[doc(hidden)]
    unsafe fn each<'a>(&'a self, add: &mut impl FnMut(Arg<'a>));
}

/// All outputs of a call: one [`Output`], a tuple of up to 32, or a slice, array or `Vec` of them. A
/// borrowed list is borrowed mutably, unless it holds [`Arg`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's outputs",
    note = "pass `&mut array` or a mutable view, or a tuple of them"
)]
pub trait Outputs: Inputs {}

impl<A: Input> Inputs for A {
    unsafe fn each<'a>(&'a self, add: &mut impl FnMut(Arg<'a>)) {
        // SAFETY: the caller promises the same.
        add(unsafe { self.arg() });
    }
}

impl<A: Output> Outputs for A {}

macro_rules! lists {
    ($arg:ident: $($list:ty $(, const $len:ident)?;)*) => {$(
        impl<A: Input $(, const $len: usize)?> Inputs for $list {
            unsafe fn each<'a>(&'a self, add: &mut impl FnMut(Arg<'a>)) {
                // SAFETY: a list that the caller has alone has its items alone, unless it is a shared borrow.
                #[allow(unused_unsafe, reason = "`shared_arg` is safe")]
                self.iter().map(|item| unsafe { item.$arg() }).for_each(add);
            }
        }
    )*};
}

lists! { arg: Vec<A>; &mut Vec<A>; &mut [A]; [A; N], const N; &mut [A; N], const N; }
lists! { shared_arg: &Vec<A>; &[A]; &[A; N], const N; }

impl<A: Output> Outputs for Vec<A> {}
impl<A: Output> Outputs for &mut Vec<A> {}
impl<A: Output> Outputs for &mut [A] {}
impl<A: Output, const N: usize> Outputs for [A; N] {}
impl<A: Output, const N: usize> Outputs for &mut [A; N] {}
impl Outputs for &Vec<Arg<'_>> {}
impl Outputs for &[Arg<'_>] {}
impl<const N: usize> Outputs for &[Arg<'_>; N] {}

macro_rules! tuples {
    () => { tuples!(@impl); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@impl $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($A:ident)*) => {
        impl<$($A: Input),*> Inputs for ($($A,)*) {
            #[allow(non_snake_case, unused_variables)]
            unsafe fn each<'a>(&'a self, add: &mut impl FnMut(Arg<'a>)) {
                let ($($A,)*) = self;
                $(
                    // SAFETY: the caller promises the same.
                    add(unsafe { $A.arg() });
                )*
            }
        }

        impl<$($A: Output),*> Outputs for ($($A,)*) {}

        impl<$($A: Fresh),*> Results for ($($A,)*) {
            const COUNT: Option<usize> = Some(<[Option<DType>]>::len(&[$($A::DTYPE),*]));

            fn dtype(position: usize) -> Option<DType> {
                *[$($A::DTYPE),*].get(position)?
            }

            #[allow(unused, reason = "the empty tuple takes nothing")]
            unsafe fn collect(mut arrays: impl Iterator<Item = Strided>) -> Option<Self> {
                // SAFETY: the caller promises the same.
                unsafe { Some(($($A::wrap(arrays.next()?),)*)) }
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF);
