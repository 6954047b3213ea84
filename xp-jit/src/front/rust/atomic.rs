//! Elements that many threads may change at once.

use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};

use parking_lot::Mutex;
use xp_ir::{Constant, Type};

use super::{Packer, Plain, Program, Value};
use crate::scalar::Wide;
use crate::{Element, Result, Scalar, bail};

/// An element that is changed through a shared reference. A kernel's `&[Atomic<T>]` or
/// `View<Atomic<T>, N>` is given a `&mut` array of `T`, and shared memory can hold them too.
///
/// Operations are relaxed, and those that change it return the value before. A complex number's
/// parts are each changed atomically, but not both at once.
#[derive(Debug, Default)]
pub struct Atomic<T>(Mutex<T>);

impl<T: Element> Atomic<T> {
    /// For calling a `#[device]` function on the host.
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn update(&self, change: impl FnOnce(T) -> T) -> T {
        let mut value = self.0.lock();
        let before = *value;
        *value = change(before);
        before
    }

    /// Integers wrap, whatever the build.
    fn wrapping(
        &self,
        value: T,
        of_integers: fn(i128, i128) -> i128,
        of_others: fn(T, T) -> T,
    ) -> T {
        let widen = |value: T| Into::<Scalar>::into(value).widen();
        self.update(|old| match (widen(old), widen(value)) {
            (Wide::Integer(a), Wide::Integer(b)) => T::narrow(Wide::Integer(of_integers(a, b))),
            _ => of_others(old, value),
        })
    }

    /// Reads it.
    pub fn load(&self) -> T {
        *self.0.lock()
    }

    /// Writes it.
    pub fn store(&self, value: T) {
        *self.0.lock() = value;
    }

    /// Adds to it. A GPU flushes subnormal `f32` values to zero here.
    pub fn fetch_add(&self, value: T) -> T
    where
        T: Add<Output = T>,
    {
        self.wrapping(value, i128::add, T::add)
    }

    /// Subtracts from it, likewise.
    pub fn fetch_sub(&self, value: T) -> T
    where
        T: Sub<Output = T>,
    {
        self.wrapping(value, i128::sub, T::sub)
    }
}

impl<T: Element + PartialOrd> Atomic<T> {
    /// Replaces it.
    pub fn swap(&self, value: T) -> T {
        self.update(|_| value)
    }

    /// Replaces it if it equals `expected`.
    pub fn compare_and_swap(&self, expected: T, value: T) -> T {
        self.update(|old| if old == expected { value } else { old })
    }

    /// Lowers it to `value`. A NaN gives way to any number.
    pub fn fetch_min(&self, value: T) -> T {
        self.update(|old| if value < old || old.partial_cmp(&old).is_none() { value } else { old })
    }

    /// Raises it to `value`, likewise.
    pub fn fetch_max(&self, value: T) -> T {
        self.update(|old| if value > old || old.partial_cmp(&old).is_none() { value } else { old })
    }
}

impl<T: Element + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>> Atomic<T> {
    /// As `&=`.
    pub fn fetch_and(&self, value: T) -> T {
        self.update(|old| old & value)
    }

    /// As `|=`.
    pub fn fetch_or(&self, value: T) -> T {
        self.update(|old| old | value)
    }

    /// As `^=`.
    pub fn fetch_xor(&self, value: T) -> T {
        self.update(|old| old ^ value)
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it holds nothing but numbers.
unsafe impl<T: Element> Plain for Atomic<T> {}

#[diagnostic::do_not_recommend]
// SAFETY: what is packed has the layout of the C++ type, or is refused.
unsafe impl<T: Element> Value for Atomic<T> {
    const ALIGN: usize = T::ALIGN;

    fn declare(program: &mut Program) -> Type {
        Type::Atomic(T::declare(program).into())
    }

    fn constant(&self, program: &mut Program) -> Constant {
        program.refuse_constant("an `Atomic` of the host's cannot be used; pass an array")
    }

    fn pack(&self, _: &mut Packer) -> Result<()> {
        bail!(
            Argument,
            "holds an `Atomic` of the host's; declare `&[Atomic<T>]`, and pass an array"
        )
    }
}
