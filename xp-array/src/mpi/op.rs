//! The arithmetic of an all-reduce.
//!
//! It is xp's own, except for sums of floats, which a network may do in hardware. MPI's has no order of
//! complex numbers, may lose a NaN, and in Open MPI saturates small integers in some lengths and wraps
//! them in others.

use std::ffi::{c_int, c_void};

use mpi::ffi;
use xp_jit::ranks::Op;
use xp_jit::{Complex32, Complex64, DType, Result, bail};

/// An [`Op`] on one dtype, as MPI takes it.
pub(super) struct Combiner {
    pub dtype: DType,
    /// `None` for MPI's own sum.
    function: ffi::MPI_User_function,
}

impl Combiner {
    /// 16-bit floats have been widened.
    pub(super) fn new(op: Op, dtype: DType) -> Result<Self> {
        let function = match dtype {
            DType::F32 | DType::F64 if op == Op::Sum => None,
            DType::Bool => function::<Flag>(op),
            DType::I8 => function::<i8>(op),
            DType::I16 => function::<i16>(op),
            DType::I32 => function::<i32>(op),
            DType::I64 => function::<i64>(op),
            DType::U8 => function::<u8>(op),
            DType::U16 => function::<u16>(op),
            DType::U32 => function::<u32>(op),
            DType::U64 => function::<u64>(op),
            DType::F32 => function::<f32>(op),
            DType::F64 => function::<f64>(op),
            DType::C64 => function::<Complex32>(op),
            DType::C128 => function::<Complex64>(op),
            _ => bail!(DType, "`all_reduce` needs numbers, not {dtype}"),
        };
        Ok(Self { dtype, function })
    }

    /// Runs `work` with MPI's datatype and operation. MPI is running, and this thread may call it.
    pub(super) fn with_op(&self, work: impl FnOnce(ffi::MPI_Datatype, ffi::MPI_Op)) {
        const COMMUTES: c_int = 1;
        // SAFETY: the function takes elements of the datatype's size, and the operation is freed after its last use.
        unsafe {
            let mut op = ffi::RSMPI_SUM;
            if self.function.is_some() {
                ffi::MPI_Op_create(self.function, COMMUTES, &mut op);
            }
            work(self.datatype(), op);
            if self.function.is_some() {
                ffi::MPI_Op_free(&mut op);
            }
        }
    }

    /// For xp's functions only its size matters, so that MPI never cuts an element in two.
    fn datatype(&self) -> ffi::MPI_Datatype {
        // SAFETY: these are constants.
        unsafe {
            match (self.dtype, self.dtype.size()) {
                (DType::F32, _) => ffi::RSMPI_FLOAT,
                (DType::F64, _) => ffi::RSMPI_DOUBLE,
                (_, 1) => ffi::RSMPI_UINT8_T,
                (_, 2) => ffi::RSMPI_UINT16_T,
                (_, 4) => ffi::RSMPI_UINT32_T,
                (_, 8) => ffi::RSMPI_UINT64_T,
                _ => ffi::RSMPI_DOUBLE_COMPLEX,
            }
        }
    }
}

fn function<T: Number>(op: Op) -> ffi::MPI_User_function {
    Some(match op {
        Op::Sum => combine::<T, 0>,
        Op::Prod => combine::<T, 1>,
        Op::Min => combine::<T, 2>,
        Op::Max => combine::<T, 3>,
        _ => unreachable!("there are four operators"),
    })
}

/// # Safety
///
/// Both addresses have `len` elements of the size of `T`, and the second may be written.
unsafe extern "C" fn combine<T: Number, const OP: usize>(
    from: *mut c_void,
    into: *mut c_void,
    len: *mut c_int,
    _: *mut ffi::MPI_Datatype,
) {
    let (from, into) = (from.cast::<T>(), into.cast::<T>());
    // SAFETY: see above; and any bytes are a `Number`. MPI's own buffers need not be aligned.
    unsafe {
        for at in 0..*len as usize {
            let (a, b) = (from.add(at).read_unaligned(), into.add(at).read_unaligned());
            into.add(at).write_unaligned(match OP {
                0 => a.sum(b),
                1 => a.prod(b),
                _ if a.is_nan() => a,
                2 if !b.is_nan() && a.is_below(b) => a,
                3 if !b.is_nan() && b.is_below(a) => a,
                _ => b,
            });
        }
    }
}

/// Any bytes are a value of it.
trait Number: Copy {
    fn sum(self, other: Self) -> Self;
    fn prod(self, other: Self) -> Self;
    fn is_below(self, other: Self) -> bool;
    fn is_nan(self) -> bool;
}

/// A bool in an array, where any byte but zero is true.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Flag(u8);

/// A row has the sum, the product, the order, and whether `a` is NaN.
macro_rules! numbers {
    ($($($ty:ty),*: |$a:ident, $b:ident| $sum:expr, $prod:expr, $below:expr, $nan:expr;)*) => {$($(
        impl Number for $ty {
            fn sum(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }

            fn prod(self, $b: Self) -> Self {
                let $a = self;
                $prod
            }

            fn is_below(self, $b: Self) -> bool {
                let $a = self;
                $below
            }

            #[allow(unused_variables, reason = "only floats look at it")]
            fn is_nan(self) -> bool {
                let $a = self;
                $nan
            }
        }
    )*)*};
}

numbers! {
    Flag: |a, b| Flag(u8::from(a.0 | b.0 != 0)), Flag(u8::from(a.0.min(b.0) != 0)), a.0 < b.0, false;
    i8, i16, i32, i64, u8, u16, u32, u64: |a, b| a.wrapping_add(b), a.wrapping_mul(b), a < b, false;
    f32, f64: |a, b| a + b, a * b, a < b, a.is_nan();
    Complex32, Complex64: |a, b| a + b, a * b, (a.re, a.im) < (b.re, b.im), a.re.is_nan() || a.im.is_nan();
}
