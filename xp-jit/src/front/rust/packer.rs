//! A launch's arguments, laid out as the kernel's one parameter.

use smallvec::SmallVec;
use xp_device::{Params, Use};

use super::{Program, Type, Value};
use crate::{Axis, Device, Error, Output, Result, Scalar, Strided, bail};

/// An array or a view of `T`, or a reference to one: what a kernel's `&[T]` or `View` is given.
///
/// # Safety
///
/// Only xp implements it. The array has elements of `T`.
#[diagnostic::on_unimplemented(
    message = "the kernel needs an array of `{T}` here, not `{Self}`",
    note = "pass `&array` or a view; copy host data with `Array::from_slice` first"
)]
pub unsafe trait Reads<T> {
    /// # Safety
    ///
    /// The result and its clones are used only as this borrow of `self` allows: the host may have a slice.
    #[doc(hidden)]
    unsafe fn strided(&self) -> &Strided;
}

/// `&mut array` or a mutable view, of `T`: what a kernel is given for anything that it may write.
///
/// # Safety
///
/// Only xp implements it. Nothing else can reach the elements while the value lives.
#[diagnostic::on_unimplemented(
    message = "the kernel writes an array of `{T}` here, so it cannot take `{Self}`",
    note = "pass `&mut array` or a mutable view"
)]
pub unsafe trait Writes<T>: Reads<T> + Output {}

/// What a kernel's parameter that is a number can be given: a `T`, or an array of one `T`, such as the result of a sum. The host
/// does not wait for that array.
///
/// # Safety
///
/// Only xp implements it. It packs one `T`, or the address of one.
#[diagnostic::on_unimplemented(
    message = "the kernel needs a `{T}` here, not `{Self}`",
    note = "pass a `{T}`, or an array that has one"
)]
pub unsafe trait Single<T> {
    #[doc(hidden)]
    fn pass<'a>(&'a self, name: &'a str, position: u32, to: &mut Packer<'a>);
}

#[diagnostic::do_not_recommend]
// SAFETY: it packs one `T`.
unsafe impl<T: Value> Single<T> for T {
    #[inline]
    fn pass<'a>(&'a self, name: &'a str, _: u32, to: &mut Packer<'a>) {
        to.value(name, self);
    }
}

/// Keeps the first error, so that a launcher is a plain list of calls.
pub struct Packer<'a> {
    pub(crate) params: Params,
    pub(super) uses: SmallVec<[Use<'a>; 8]>,
    /// The device of the first array, and the name of its parameter.
    device: Option<(Device, &'a str)>,
    failure: Option<Error>,
    /// The last axes that were packed.
    pub(super) axis: Option<&'a Axis>,
    param: &'a str,
    /// A bit for each of a kernel's parameters for which the address of its value has been packed.
    pub(super) in_arrays: u64,
}

impl Default for Packer<'_> {
    /// With room for the `rs::Context`.
    #[inline]
    fn default() -> Self {
        let params = crate::cpp::begin_params();
        Self {
            params,
            uses: SmallVec::new(),
            device: None,
            failure: None,
            axis: None,
            param: "",
            in_arrays: 0,
        }
    }
}

impl<'a> Packer<'a> {
    /// The alignment of a struct whose fields have these.
    pub const fn widest(alignments: &[usize]) -> usize {
        match alignments {
            [] => 1,
            [first, rest @ ..] => {
                let others = Self::widest(rest);
                if *first > others { *first } else { others }
            }
        }
    }

    /// The first error, or else the device of the arrays; without any, the current one.
    #[inline]
    pub(super) fn device(&self) -> Result<Device> {
        match (&self.failure, self.device) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some((device, _))) => Ok(device),
            (None, None) => Device::current(),
        }
    }

    /// A parameter that is passed by value.
    #[inline]
    pub fn value<T: Value>(&mut self, name: &'a str, value: &'a T) {
        self.param(name, |packer| packer.field(value));
    }

    /// A slice parameter.
    #[inline]
    pub fn slice<T>(&mut self, name: &'a str, array: &'a impl Reads<T>, writes: bool) {
        // SAFETY: it is kept for the borrow's lifetime, and only the unsafe launch uses it.
        self.strided_slice(name, unsafe { array.strided() }, writes);
    }

    /// A number that has this alignment on a device.
    pub(super) fn scalar(&mut self, scalar: &Scalar, alignment: usize) {
        self.params.align(alignment);
        scalar.bytes().chunks(alignment).for_each(|part| self.push(part));
    }

    #[inline]
    pub(super) fn strided_slice(&mut self, name: &'a str, array: &'a Strided, writes: bool) {
        self.param(name, |packer| packer.contiguous(array, writes));
    }

    /// An `rs::Slice`.
    #[inline]
    pub(super) fn contiguous(&mut self, array: &'a Strided, writes: bool) -> Result<()> {
        let layout = array.layout();
        if !layout.is_contiguous() && !layout.is_empty() {
            bail!(
                Argument,
                "is a slice, but {layout} is not contiguous; declare a `View`, or pass `to_owned()`"
            );
        }
        self.array(array, writes)?;
        self.params.push_words([layout.len()]);
        Ok(())
    }

    /// A kernel's parameter at this position, whose value lies in an array.
    pub fn only_element(&mut self, name: &'a str, position: u32, array: &'a Strided) {
        self.param(name, |packer| {
            if array.layout().len() != 1 {
                bail!(
                    Shape,
                    "is one number, but was given shape {:?}; declare a slice",
                    array.layout().shape()
                );
            }
            let Some(bit) = 1u64.checked_shl(position) else {
                bail!(
                    Argument,
                    "is given an array, which only the first 64 parameters of a kernel can be"
                );
            };
            packer.in_arrays |= bit;
            packer.array(array, false)
        });
    }

    /// A view parameter.
    pub fn view<T>(&mut self, name: &'a str, array: &'a impl Reads<T>, writes: bool, rank: usize) {
        // SAFETY: it is kept for the borrow's lifetime, and only the unsafe launch uses it.
        let array = unsafe { array.strided() };
        self.param(name, |packer| packer.strided(array, writes, rank));
    }

    #[inline]
    pub(super) fn param(&mut self, name: &'a str, pack: impl FnOnce(&mut Self) -> Result<()>) {
        self.param = name;
        if let Err(why) = pack(self) {
            self.failure.get_or_insert_with(|| Error::new(why.kind(), format!("`{name}` {why}")));
        }
    }

    #[inline]
    pub(super) fn field<T: Value>(&mut self, value: &'a T) -> Result<()> {
        self.aligned(T::ALIGN, |packer| value.pack(packer))
    }

    /// The position of an enum's variant.
    pub fn variant(&mut self, position: u32) {
        self.push(&position.to_ne_bytes());
    }

    /// A field of an enum or an `Option`, or zeros if it belongs to another variant.
    pub fn field_if<T: Value>(&mut self, value: Option<&'a T>) -> Result<()> {
        let Some(value) = value else {
            let ty = T::declare(&mut Program::default());
            if ty.contains(&|part| *part == Type::Axes) {
                bail!(
                    Argument,
                    "lacks an `Axis` that its type can hold; pass the axes as a parameter of their own"
                );
            }
            self.params.align(T::ALIGN);
            (0..ty.size()).for_each(|_| self.push(&[0]));
            return Ok(());
        };
        self.field(value)
    }

    /// A part of a value, with the padding before and after it.
    #[inline]
    pub fn aligned(
        &mut self,
        alignment: usize,
        pack: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.params.align(alignment);
        let start = self.params.len();
        pack(self)?;
        // An empty struct takes a byte.
        if self.params.len() == start {
            self.push(&[0]);
        }
        self.params.align(alignment);
        Ok(())
    }

    #[inline]
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.params.push_bytes(bytes);
    }

    /// An `rs::View`.
    pub(super) fn strided(&mut self, array: &'a Strided, writes: bool, rank: usize) -> Result<()> {
        let (shape, strides) = (array.layout().shape(), array.layout().strides());
        if shape.len() != rank {
            bail!(Shape, "has rank {rank}, but was given shape {shape:?}");
        }
        self.array(array, writes)?;
        self.params.push_words(shape.iter().copied());
        self.params.push_words(strides.iter().map(|&stride| stride as usize));
        // C++ has no empty arrays.
        self.params.push_words([0; 2].into_iter().filter(|_| rank == 0));
        Ok(())
    }

    #[inline]
    fn array(&mut self, array: &'a Strided, writes: bool) -> Result<()> {
        self.admit(array, writes)?;
        self.params.push_words([array.address()]);
        self.uses.push(Use { buffer: array.buffer(), writes });
        Ok(())
    }

    /// Checks that it is where the others are, and can be written if it is to be.
    #[inline]
    pub(super) fn admit(&mut self, array: &Strided, writes: bool) -> Result<()> {
        let (layout, own) = (array.layout(), array.device());
        let (device, first) = *self.device.get_or_insert((own, self.param));
        if device != own {
            bail!(
                Device,
                "is on {own} and `{first}` is on {device}; arrays never move by themselves"
            );
        } else if writes && layout.may_overlap() {
            bail!(Argument, "is written, but {}", layout.describe_overlap());
        }
        Ok(())
    }
}
