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
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.shape(), [2, 3]);")]
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// The distance between neighbours along each axis, in elements.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.t().strides(), [1, 3]);")]
    pub fn strides(&self) -> &[isize] {
        self.layout().strides()
    }

    /// The number of axes.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.ndim(), 2);")]
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.len(), 6);")]
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether there are no elements.
    #[doc = example!("assert!(Array::<f32>::zeros([2, 0])?.is_empty());")]
    pub fn is_empty(&self) -> bool {
        self.layout().is_empty()
    }

    /// Whether the elements lie in C order with no gaps.
    #[doc = example!(
        "let x = Array::<f32>::zeros([2, 3])?;",
        "assert!(x.is_contiguous() && !x.t().is_contiguous());"
    )]
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// The type of the elements.
    #[doc = example!("assert_eq!(array![1u8]?.dtype(), DType::U8);")]
    pub fn dtype(&self) -> DType {
        self.raw.dtype()
    }

    /// The device that holds them.
    #[doc = example!("assert_eq!(array![1]?.device(), Device::current()?);")]
    pub fn device(&self) -> Device {
        self.raw.device()
    }

    /// A view of all elements.
    #[doc = example!(
        "let x = array![1, 2]?;",
        "assert_eq!((x.view().flip(0)?.to_vec()?, x.to_vec()?), (vec![2, 1], vec![1, 2]));"
    )]
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayBase::from_raw(self.raw.clone())
    }

    /// The same elements, with the dtype left to run time.
    #[doc = example!(
        "let mixed = [array![1u8]?.into_dyn(), array![0.5f32]?.into_dyn()];",
        "assert_eq!(mixed.map(|x| x.dtype()), [DType::U8, DType::F32]);"
    )]
    pub fn into_dyn(self) -> ArrayBase<Dyn, O> {
        ArrayBase::from_raw(self.raw)
    }
}

impl<T, O: Mutable> ArrayBase<T, O> {
    /// A mutable view of all elements.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.view_mut().flip(0)?.assign(array![7, 8, 9]?)?;",
        "assert_eq!(x.to_vec()?, [9, 8, 7]);"
    )]
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayBase::from_raw(self.raw.clone())
    }
}

impl<O> ArrayBase<Dyn, O> {
    /// The same elements as `T`. Nothing is cast.
    #[doc = example!(
        "let x = array![1u8]?.into_dyn();",
        "assert!(x.view().into_typed::<f32>().is_err());",
        "assert_eq!(x.into_typed::<u8>()?.to_vec()?, [1]);"
    )]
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
