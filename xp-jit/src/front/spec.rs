use crate::engine::value::{Value, View};
use crate::{DType, Input, Layout, Result, Scalar, bail};

/// Buffers start at multiples of this, and no schedule cares about more.
const ALIGNMENT: usize = 64;

/// A description of an argument, for generating or compiling a kernel where there is no data, or no
/// GPU. Shapes matter only as far as they select the schedule.
#[derive(Clone, Debug)]
pub struct ArgSpec {
    dtype: DType,
    /// An array's layout, and its first element's distance in bytes from an aligned address.
    array: Option<(Layout, usize)>,
}

impl ArgSpec {
    /// A number.
    pub fn scalar(dtype: DType) -> Self {
        Self { dtype, array: None }
    }

    /// An array in C order.
    pub fn array(dtype: DType, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self { dtype, array: Some((Layout::contiguous(shape.as_ref())?, 0)) })
    }

    /// A view that starts `offset` elements into an array. Strides count elements too.
    pub fn view(
        dtype: DType,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let layout = Layout::new(shape.as_ref(), strides.as_ref(), 0)?;
        Ok(Self { dtype, array: Some((layout, offset % ALIGNMENT * dtype.size())) })
    }

    /// An argument like this one, which may be on any device.
    ///
    /// # Errors
    ///
    /// If it is neither a number nor an array.
    pub fn of(argument: impl Input) -> Result<Self> {
        match Value::of(argument.shared_arg().0) {
            Some(Value::Scalar(scalar)) => Ok(Self::scalar(scalar.dtype())),
            Some(Value::Array(View { dtype, layout, address, .. })) => {
                Ok(Self { dtype, array: Some((layout.clone(), address % ALIGNMENT)) })
            }
            None => bail!(Argument, "only a number or an array can be described"),
        }
    }

    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    /// `None` for a single struct, which only a function in Rust can take.
    pub(crate) fn value(&self) -> Option<Value<'_>> {
        let dtype = self.dtype;
        match &self.array {
            None if dtype.is_struct() => None,
            None => Some(Value::Scalar(Scalar::zero(dtype))),
            Some((layout, address)) => Some(Value::Array(View::new(dtype, layout, *address, true))),
        }
    }
}
