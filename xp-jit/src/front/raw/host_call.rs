//! Rust functions that stand in for raw kernels on `cpu`.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use xp_device::recording::submit_borrowed;

use super::marshal::by_position;
use crate::args::Passed;
use crate::{Arg, Device, Element, Result, Scalar, Strided, bail, error};

pub(super) type HostFn = dyn Fn(&HostCall) -> Result<()> + Send + Sync;

/// The arguments of a launch, as the function given to [`on_cpu`](crate::RawKernel::on_cpu) sees
/// them. Each method takes a position, from 0, and fails if that argument is something else.
#[derive(Debug)]
pub struct HostCall<'a> {
    args: &'a [Arg<'a>],
    /// The addresses that slices cover, and whether mutably.
    lent: RefCell<Vec<(Range<usize>, bool)>>,
}

pub(super) fn run(function: &Arc<HostFn>, args: &[Arg]) -> Result<()> {
    fn call(function: &HostFn, args: &[Arg]) -> Result<()> {
        function(&HostCall { args, lent: RefCell::default() })
    }
    let mut uses: Vec<_> = args.iter().filter_map(|arg| arg.0.as_use()).collect();
    submit_borrowed(
        &Device::cpu().stream(),
        &mut uses,
        args,
        |args| call(&**function, args),
        |args| {
            let (function, kept): (_, Vec<_>) =
                (function.clone(), args.iter().map(KeptArgument::of).collect());
            Box::new(move |_| {
                call(&*function, &kept.iter().map(KeptArgument::arg).collect::<Vec<_>>())
            })
        },
    )
}

/// An argument as a graph keeps it.
enum KeptArgument {
    Scalar(Scalar),
    Array(Strided, bool),
    Bytes(Vec<MaybeUninit<u8>>),
    Address(usize),
}

impl KeptArgument {
    fn of(arg: &Arg) -> Self {
        match arg.0 {
            Passed::Scalar(scalar) => Self::Scalar(scalar),
            Passed::Array { array, writable } => Self::Array(array.clone(), writable),
            Passed::Bytes(bytes) => Self::Bytes(bytes.into()),
            Passed::Address(address) => Self::Address(address),
        }
    }

    fn arg(&self) -> Arg<'_> {
        Arg(match self {
            Self::Scalar(scalar) => Passed::Scalar(*scalar),
            Self::Array(array, writable) => Passed::Array { array, writable: *writable },
            Self::Bytes(bytes) => Passed::Bytes(bytes),
            Self::Address(address) => Passed::Address(*address),
        })
    }
}

impl HostCall<'_> {
    fn passed(&self, at: usize) -> Result<Passed<'_>> {
        let arg = self.args.get(at).map(|arg| arg.0);
        arg.ok_or_else(|| {
            error!(
                Argument,
                "{} is missing: the launch passes {}",
                by_position(at),
                self.args.len()
            )
        })
    }

    /// A number, converted to `T` as it would be for the kernel.
    pub fn scalar<T: Element>(&self, at: usize) -> Result<T> {
        let Passed::Scalar(scalar) = self.passed(at)? else {
            bail!(Argument, "{} is not a number", by_position(at))
        };
        let value = scalar.convert(T::DTYPE).and_then(|scalar| scalar.get());
        value.ok_or_else(|| {
            error!(Argument, "{} is {}, which cannot hold {scalar:?}", by_position(at), T::DTYPE)
        })
    }

    /// A struct that was passed [`ByValue`](crate::ByValue).
    ///
    /// # Safety
    ///
    /// It was a `T`. Only its size is checked.
    pub unsafe fn by_value<T: Copy>(&self, at: usize) -> Result<T> {
        match self.passed(at)? {
            Passed::Bytes(bytes) if bytes.len() == size_of::<T>() => {
                // SAFETY: the caller says that the bytes are those of a `T`.
                Ok(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
            }
            _ => bail!(Argument, "{} is not a struct of {} bytes", by_position(at), size_of::<T>()),
        }
    }

    /// The elements of a contiguous array.
    pub fn slice<T: Element>(&self, at: usize) -> Result<&[T]> {
        // SAFETY: see `lend`.
        self.lend(at, false).map(|elements| unsafe { elements.as_ref() })
    }

    /// The elements of a contiguous array that was passed as `&mut`, once.
    #[expect(clippy::mut_from_ref, reason = "`lend` gives no memory out twice")]
    pub fn slice_mut<T: Element>(&self, at: usize) -> Result<&mut [T]> {
        // SAFETY: see `lend`.
        self.lend(at, true).map(|mut elements| unsafe { elements.as_mut() })
    }

    /// The result is valid, aligned and initialised as `T`s. `run` holds its buffer's lock for as
    /// long as `self` can be borrowed, and no other slice conflicts with it.
    fn lend<T: Element>(&self, at: usize, mutably: bool) -> Result<NonNull<[T]>> {
        let label = by_position(at);
        let Passed::Array { array, writable } = self.passed(at)? else {
            bail!(Argument, "{label} is not an array")
        };
        let len = array.layout().len();
        let bytes = array.address()..array.address() + len * size_of::<T>();
        let conflicts = |(lent, was_mutable): &(Range<usize>, bool)| {
            (mutably || *was_mutable) && lent.start < bytes.end && bytes.start < lent.end
        };
        if array.dtype() != T::DTYPE {
            bail!(DType, "{label} is an array of {}, not of {}", array.dtype(), T::DTYPE);
        } else if !array.layout().is_contiguous() {
            bail!(Argument, "{label} is not contiguous; copy it with `to_owned`");
        } else if mutably && !writable {
            bail!(Argument, "{label} is written, so pass `&mut array`");
        } else if self.lent.borrow().iter().any(conflicts) {
            bail!(
                Argument,
                "{label} shares memory with a slice that was taken before, and one is mutable"
            );
        }
        let first =
            NonNull::new(ptr::with_exposed_provenance_mut::<T>(bytes.start)).filter(|_| len > 0);
        let first = first.unwrap_or(NonNull::dangling());
        // SAFETY: the array is on the host, and its lock is held.
        if unsafe { array.has_stray_bytes() } {
            bail!(Argument, "{label} has bools that were never assigned; start from `zeros`");
        }
        self.lent.borrow_mut().push((bytes, mutably));
        Ok(NonNull::slice_from_raw_parts(first, len))
    }
}
