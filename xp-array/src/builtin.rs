//! The kernels behind the operations. Each is a `static` that is defined on its first use, so a
//! repeated call builds no text.

use std::collections::hash_map::{Entry, HashMap};
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use xp_jit::{
    Arg, Complex32, Complex64, DType, Device, Element, ElementwiseKernel, Inputs, RawModule,
    Result, Strided,
};

use crate::operand::Given;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase};

const NUMBER: &str = include_str!("../include/number.cuh");
pub(crate) const CAST: &str = include_str!("../include/cast.cuh");
pub(crate) const CLOSE: &str = include_str!("../include/close.cuh");
pub(crate) const COPIES: &str =
    concat!(include_str!("../include/parts.cuh"), include_str!("../include/factors/copies.cuh"));
pub(crate) const FLOOR: &str = include_str!("../include/floor.cuh");
pub(crate) const NAN: &str = concat!(
    include_str!("../include/order.cuh"),
    include_str!("../include/sums.cuh"),
    include_str!("../include/nan.cuh")
);
pub(crate) const NEXT: &str = include_str!("../include/next.cuh");
pub(crate) const ORDER: &str = include_str!("../include/order.cuh");
pub(crate) const PARTS: &str = include_str!("../include/parts.cuh");
pub(crate) const POWER: &str = include_str!("../include/power.cuh");
pub(crate) const PRODUCT: &str = include_str!("../include/product.cuh");
pub(crate) const SEARCH: &str = include_str!("../include/search.cuh");
pub(crate) const SPECIAL: &str = include_str!("../include/special.cuh");
pub(crate) const SUMS: &str = include_str!("../include/sums.cuh");
/// For code that needs only number.cuh.
pub(crate) const PLAIN: &str = "";

pub(crate) const WELL_FORMED: &str = "its definition is well formed";

pub(crate) type Map = LazyLock<ElementwiseKernel>;

/// Declares reductions. A row has the name, the inputs, the accumulator's type, the map, the reduction, its identity, the
/// result, and the header.
macro_rules! kernels {
    ($($visibility:vis $kernel:ident = $($part:literal),+, $header:ident;)*) => {$(
        $visibility static $kernel: LazyLock<ReductionKernel> = LazyLock::new(|| kernel([$($part),+], $header));
    )*};
}

/// Raw kernels, which are made once for each key.
pub(crate) struct Made<K, V>(LazyLock<Mutex<HashMap<K, Arc<V>>>>);

impl<K: Eq + Hash, V> Made<K, V> {
    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(crate) fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        Ok(match self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key) {
            Entry::Occupied(found) => found.get().clone(),
            Entry::Vacant(room) => room.insert(Arc::new(make()?)).clone(),
        })
    }
}

/// A kernel gets only the header that it needs, since a long text takes a slower schedule.
pub(crate) fn preamble(header: &str) -> String {
    format!("{NUMBER}{header}")
}

/// A module of raw kernels for elements of this dtype, which its `texts` know as `T`.
pub(crate) fn module_for(dtype: DType, texts: &[&str]) -> RawModule {
    let (header, cpp) = (dtype.header().unwrap_or("xp/prelude.cuh"), dtype.cpp());
    let texts = preamble(&texts.concat());
    RawModule::new(&format!(
        "#include <xp/prelude.cuh>\n#include <{header}>\ntypedef {cpp} T;\n{texts}"
    ))
}

/// The most shared memory that a block can have. Asking the device each time would cost more than a launch.
pub(crate) fn max_shared_bytes(device: Device) -> Result<usize> {
    static KNOWN: Made<Device, usize> = Made::new();
    KNOWN.get(device, || Ok(device.properties()?.max_shared_bytes)).map(|bytes| *bytes)
}

/// `params` are the inputs and the outputs.
pub(crate) fn map(name: &str, params: [&str; 2], code: &str, header: &str) -> ElementwiseKernel {
    let kernel = ElementwiseKernel::new(params[0], params[1], code, name);
    kernel.expect(WELL_FORMED).preamble(&preamble(header))
}

/// As `call`, but the inputs may all be numbers; then the result has no axes.
pub(crate) fn call<Z: Element>(
    kernel: &ElementwiseKernel,
    operands: &[Given],
    inputs: impl Inputs,
) -> Result<Array<Z>> {
    if operands.iter().any(|operand| operand.array().is_some()) {
        return kernel.call(inputs);
    }
    let mut result = Array::unfilled(operands[0].device()?, Z::DTYPE, &[])?;
    kernel.call_into(inputs, &mut result)?;
    Ok(result)
}

/// A zero whose dtype is the one in which values of `dtype` are added and multiplied. As an argument
/// it gives a kernel that type.
pub(crate) fn accumulator(dtype: DType) -> Arg<'static> {
    match dtype {
        DType::Bool => false.into(),
        DType::I64 | DType::U64 => 0u64.into(),
        _ if dtype.is_narrow_float() => 0f32.into(),
        DType::F32 => 0f32.into(),
        DType::F64 => 0f64.into(),
        DType::C64 => Complex32::ZERO.into(),
        DType::C128 => Complex64::ZERO.into(),
        _ => 0u32.into(),
    }
}

/// `value` in the precision that floats or complex numbers of `dtype` compute in.
pub(crate) fn real_beside(dtype: DType, value: f64) -> Arg<'static> {
    match dtype {
        DType::F64 | DType::C128 => value.into(),
        _ if is_whole(dtype) => value.into(),
        _ => (value as f32).into(),
    }
}

/// Whether the dtype of numbers is `bool` or an integer.
pub(crate) fn is_whole(dtype: DType) -> bool {
    use DType::{C64, C128, F32, F64};
    !dtype.is_narrow_float() && !matches!(dtype, F32 | F64 | C64 | C128)
}

/// How many real numbers an element is made of.
pub(crate) fn part_count(dtype: DType) -> usize {
    if matches!(dtype, DType::C64 | DType::C128) { 2 } else { 1 }
}

/// A C++ expression of one operand or two: `a` of the type `A`, and `b` of the type `B`. Its value
/// is converted to `Z`, the type of the result.
pub(crate) struct Formula {
    name: &'static str,
    expression: &'static str,
    header: &'static str,
    /// Those that write to `a`, to `b`, and to a new array.
    kernels: [OnceLock<ElementwiseKernel>; 3],
    /// The same for a float beside an integer or a `bool`.
    mixed: [OnceLock<ElementwiseKernel>; 3],
}

const PARAMS: [&str; 3] = ["A a", "B b", "Z z"];
const FRESH: usize = 2;
/// The code that begins the assignment to each of those.
const STARTS: [&str; 3] = ["typedef A Z; a", "typedef B Z; b", "z"];

/// The float in which a float and an integer meet. It holds the integer as well as any float can.
const MEETING: &str =
    "template <class T> constexpr bool is_long = sizeof(T) >= (op::is_whole<T> ? 4 : 8);
template <class A, class B> using Meeting = op::Pick<is_long<A> || is_long<B>, double, float>;";

impl Formula {
    pub(crate) const fn new(
        name: &'static str,
        expression: &'static str,
        header: &'static str,
    ) -> Self {
        Self {
            name,
            expression,
            header,
            kernels: [const { OnceLock::new() }; 3],
            mixed: [const { OnceLock::new() }; 3],
        }
    }

    fn kernel(&self, operands: usize, target: usize) -> &ElementwiseKernel {
        self.kernels[target].get_or_init(|| {
            let code = format!("{} = Z({})", STARTS[target], self.expression);
            map(self.name, [&inputs(operands, target), PARAMS[target]], &code, self.header)
        })
    }

    /// The kernel for two operands of these dtypes. `target` is the operand that it writes to, or else [`FRESH`].
    fn kernel_for(&self, [a, b]: [DType; 2], target: usize) -> &ElementwiseKernel {
        if is_whole(a) == is_whole(b) {
            return self.kernel(2, target);
        }
        self.mixed[target].get_or_init(|| {
            let Self { name, expression, header, .. } = self;
            let header = format!("{header}{MEETING}\ntemplate <class A, class B = A, class Z = A> XP_FN auto met(A a, A b) {{ return {expression}; }}");
            let code = format!("typedef Meeting<A, B> W; {} = Z(met(W(a), W(b)))", STARTS[target]);
            map(name, [&inputs(2, target), PARAMS[target]], &code, &header)
        })
    }

    pub(crate) fn unary<Z: Element>(&self, a: Given) -> Result<Array<Z>> {
        match a.spare(Z::DTYPE, None) {
            Some(spare) => reuse(self.kernel(1, 0), &[], spare).map(Array::from_raw),
            None => call(self.kernel(1, FRESH), &[a], [a.arg()]),
        }
    }

    pub(crate) fn binary<Z: Element>(&self, a: Given, b: Given) -> Result<Array<Z>> {
        let kernel = |target| self.kernel_for([a.dtype(), b.dtype()], target);
        if let Some(spare) = a.spare(Z::DTYPE, Some(b)) {
            reuse(kernel(0), &[b.arg()], spare).map(Array::from_raw)
        } else if let Some(spare) = b.spare(Z::DTYPE, Some(a)) {
            reuse(kernel(1), &[a.arg()], spare).map(Array::from_raw)
        } else {
            call(kernel(FRESH), &[a, b], [a.arg(), b.arg()])
        }
    }

    /// Writes the result for the one operand `a` to `z`.
    pub(crate) fn unary_into(&self, a: Arg, z: Arg) -> Result<()> {
        self.kernel(1, FRESH).call_into(a, z)
    }

    /// Writes the result to `a`.
    pub(crate) fn update<T>(&self, a: &mut ArrayBase<T, impl Mutable>, b: Given) -> Result<()> {
        self.kernel_for([a.dtype(), b.dtype()], 0).call_into(b.arg(), Arg::from(a))
    }
}

/// The parameters of so many operands, without the one that is written.
fn inputs(operands: usize, target: usize) -> String {
    (0..operands).filter(|&at| at != target).map(|at| PARAMS[at]).collect::<Vec<_>>().join(", ")
}

fn reuse(kernel: &ElementwiseKernel, inputs: &[Arg], spare: &Strided) -> Result<Strided> {
    kernel.call_into(inputs, Arg::array(spare, true))?;
    spare.renew();
    Ok(spare.clone())
}

/// A result's element type, as the tables of operations abbreviate it.
macro_rules! result {
    (Same of $ty:ty) => {
        $ty
    };
    (bool of $ty:ty) => {
        bool
    };
    (Angle of $ty:ty) => {
        <<$ty as xp_jit::Element>::Inexact as xp_jit::Element>::Real
    };
    ($associated:ident of $ty:ty) => {
        <$ty as xp_jit::Element>::$associated
    };
}
