#![doc = include_str!("../README.md")]

mod forms;
mod memory;
mod recorded;

use std::collections::HashMap;
use std::sync::Arc;

use candle_core::{Error, Result, Tensor, bail};
use parking_lot::Mutex;
use xp::Scalar;
use xp::ir::Function;

use forms::Variant;

/// An argument of an [`Op`]: a tensor, or a number.
#[derive(Clone, Debug)]
pub struct Operand(Given);

#[derive(Clone, Debug)]
enum Given {
    Tensor(Tensor),
    Number(Scalar),
}

impl Operand {
    fn tensor(&self) -> Option<&Tensor> {
        if let Given::Tensor(tensor) = &self.0 { Some(tensor) } else { None }
    }
}

impl From<&Tensor> for Operand {
    fn from(tensor: &Tensor) -> Self {
        Self(Given::Tensor(tensor.clone()))
    }
}

impl From<&candle_core::Var> for Operand {
    fn from(variable: &candle_core::Var) -> Self {
        variable.as_tensor().into()
    }
}

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Operand {
            fn from(number: $number) -> Self {
                Self(Given::Number(number.into()))
            }
        }
    )*};
}

from_numbers!(bool, i32, i64, u32, u64, usize, f32, f64);

/// A fused function that has one result, as an operation on tensors. Keep it between calls, as [`call!`] does.
pub struct Op {
    forms: Vec<Arc<Function>>,
    /// By the dtype of each tensor among the operands.
    variants: Mutex<HashMap<Vec<Option<candle_core::DType>>, Arc<Variant>>>,
}

impl Op {
    /// `forms` are what `f::ir()` gives, for one function or for several instances of a generic one. A call takes the first whose
    /// parameters can hold its tensors' values.
    pub fn new(forms: impl IntoIterator<Item = xp::Result<Arc<Function>>>) -> Result<Self> {
        let forms = forms.into_iter().collect::<xp::Result<Vec<_>>>().map_err(Error::wrap)?;
        if forms.is_empty() {
            bail!("an operation needs a function");
        }
        Ok(Self { forms, variants: Mutex::default() })
    }

    /// Runs the function, and records it for `backward`.
    ///
    /// # Errors
    ///
    /// If the operands do not fit the function or each other, if none is a tensor, or if more than three need a gradient.
    pub fn call(&self, operands: &[Operand]) -> Result<Tensor> {
        let dtypes: Vec<_> =
            operands.iter().map(|operand| operand.tensor().map(Tensor::dtype)).collect();
        let known = self.variants.lock().get(&dtypes).cloned();
        let variant = match known {
            Some(variant) => variant,
            None => {
                let variant = Arc::new(Variant::new(&self.forms, &dtypes)?);
                self.variants.lock().entry(dtypes).or_insert(variant).clone()
            }
        };
        recorded::call(variant, operands)
    }
}

/// Calls a fused function that is generic over one float on tensors and numbers, as in `call!(rms_norm(&x, &weight, 1e-6))`.
#[macro_export]
macro_rules! call {
    ($($function:ident)::+ ($($operand:expr),+ $(,)?)) => {{
        static OP: ::std::sync::OnceLock<$crate::Op> = ::std::sync::OnceLock::new();
        let operands = [$($crate::Operand::from($operand)),+];
        match OP.get() {
            Some(op) => op.call(&operands),
            None => $crate::Op::new([$($function)::+::<f32>::ir(), $($function)::+::<f64>::ir()])
                .and_then(|op| OP.get_or_init(|| op).call(&operands)),
        }
    }};
}
