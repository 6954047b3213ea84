use std::fmt;
use std::marker::PhantomData;

use xp_jit::{DType, Device, Layout, Result, Storable, Strided, expect_dtype};

use ownership::{Mutable, Owned, Shared, Unique};

/// An array or a view: elements of type `T` on a device, of a rank that is known at run time. It is
/// used through [`Array`], [`DynArray`], [`ArrayView`] and [`ArrayViewMut`].
///
/// - Its dtype is that of `T`, unless `T` is [`Dyn`].
/// - Views borrow, so nothing else reads or writes what a mutable one covers.
/// - A layout that overlaps itself is never written: kernels refuse it.
///
/// It displays as NumPy prints, which waits for queued work.
pub struct ArrayBase<T, O> {
    pub(crate) raw: Strided,
    marker: PhantomData<(T, O)>,
}

/// An array that owns its memory.
pub type Array<T> = ArrayBase<T, Owned>;

/// An array whose dtype is known only at run time.
pub type DynArray = Array<Dyn>;

/// A read-only view.
pub type ArrayView<'a, T> = ArrayBase<T, Shared<'a>>;

/// A view that kernels can write.
pub type ArrayViewMut<'a, T> = ArrayBase<T, Unique<'a>>;

/// Stands for the element type where that is known only at run time.
#[derive(Debug)]
pub enum Dyn {}

/// How an [`ArrayBase`] holds its memory.
pub mod ownership {
    use std::marker::PhantomData;

    /// It owns it.
    #[derive(Debug)]
    pub enum Owned {}

    /// It borrows it for reading.
    #[derive(Debug)]
    pub struct Shared<'a>(PhantomData<&'a ()>);

    /// It borrows it for writing.
    #[derive(Debug)]
    pub struct Unique<'a>(PhantomData<&'a mut ()>);

    /// Any of the three.
    pub trait Ownership {
        #[doc(hidden)]
        const OWNED: bool = false;
    }

    /// [`Owned`] or [`Unique`].
    pub trait Mutable: Ownership {}

    impl Ownership for Owned {
        const OWNED: bool = true;
    }
    impl Ownership for Shared<'_> {}
    impl Ownership for Unique<'_> {}
    impl Mutable for Owned {}
    impl Mutable for Unique<'_> {}
}

impl<T, O> ArrayBase<T, O> {
    pub(crate) fn from_raw(raw: Strided) -> Self {
        Self { raw, marker: PhantomData }
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.raw.layout()
    }

    /// `offset` is from the first element. The caller keeps within the elements that `self` covers.
    pub(crate) fn relaid(self, shape: &[usize], strides: &[isize], offset: isize) -> Result<Self> {
        let layout = Layout::new(shape, strides, self.layout().offset() + offset)?;
        Ok(Self::from_raw(self.raw.with_layout(layout)?))
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.layout().strides()
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout().is_empty()
    }

    /// Whether the elements lie in C order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.raw.dtype()
    }

    /// The device that holds them.
    pub fn device(&self) -> Device {
        self.raw.device()
    }

    /// A view of all elements.
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayBase::from_raw(self.raw.clone())
    }

    /// The same elements, with the dtype left to run time.
    pub fn into_dyn(self) -> ArrayBase<Dyn, O> {
        ArrayBase::from_raw(self.raw)
    }
}

impl<T, O: Mutable> ArrayBase<T, O> {
    /// A mutable view of all elements.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayBase::from_raw(self.raw.clone())
    }
}

impl<O> ArrayBase<Dyn, O> {
    /// The same elements as `T`. Nothing is cast.
    ///
    /// # Errors
    ///
    /// If they are of another dtype. To keep the array in that case, call this on a view.
    pub fn into_typed<T: Storable>(self) -> Result<ArrayBase<T, O>> {
        expect_dtype(self.dtype(), T::DTYPE)?;
        Ok(ArrayBase::from_raw(self.raw))
    }
}

impl<T> Clone for ArrayView<'_, T> {
    fn clone(&self) -> Self {
        Self::from_raw(self.raw.clone())
    }
}

/// Shows no elements, so it never waits for the device.
impl<T, O> fmt::Debug for ArrayBase<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dtype, shape, strides) = (self.dtype(), self.shape(), self.strides());
        write!(f, "Array({dtype}, shape {shape:?}, strides {strides:?}, on {})", self.device())
    }
}
