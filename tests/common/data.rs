//! Arrays and scalars of any dtype, to and from the JSON of tests/cases/README.md.

use serde_json::Value as Json;
use xp::{Array, ArrayView, Complex, DType, Dyn, DynArray, Element, Scalar, bf16, f16};

/// An element of any dtype.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Exact(i128),
    Float(Complex<f64>),
}

pub trait Convert: Element {
    fn from_json(json: &Json) -> Self;
    fn number(self) -> Number;
}

fn real(json: &Json) -> f64 {
    let spelled = || json.as_str()?.parse().ok();
    json.as_f64().or_else(spelled).unwrap_or_else(|| panic!("{json} is not a float"))
}

fn complex(json: &Json) -> Complex<f64> {
    if json.is_array() { Complex::new(real(&json[0]), real(&json[1])) } else { real(json).into() }
}

fn integer(json: &Json) -> i128 {
    let number = || json.as_number()?.as_i128();
    json.as_bool().map(i128::from).or_else(number).unwrap_or_else(|| panic!("{json} is no integer"))
}

macro_rules! convert {
    ($($($ty:ty),*: |$json:ident| $from:expr, |$value:ident| $number:expr;)*) => {$($(
        impl Convert for $ty {
            fn from_json($json: &Json) -> Self {
                $from
            }

            fn number(self) -> Number {
                let $value = self;
                $number
            }
        }
    )*)*};
}

convert! {
    bool: |json| integer(json) != 0, |value| Number::Exact(value.into());
    i8, i16, i32, i64, u8, u16, u32, u64:
        |json| integer(json).try_into().unwrap(), |value| Number::Exact(value.into());
    f16, bf16: |json| Self::from_f64(real(json)), |value| Number::Float(value.to_f64().into());
    f32, f64: |json| real(json) as Self, |value| Number::Float((value as f64).into());
    Complex<f32>, Complex<f64>:
        |json| Self::new(complex(json).re as _, complex(json).im as _),
        |value| Number::Float(Complex::new(value.re as _, value.im as _));
}

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_type!($dtype, $T, $body, Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16,
            U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64, C64 Complex<f32>, C128 Complex<f64>)
    };
    ($dtype:expr, $T:ident, $body:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $T = $ty;
                $body
            })*
            other => panic!("the tests do not know {other}"),
        }
    };
}

pub fn dtype(json: &Json) -> DType {
    json["dtype"].as_str().unwrap().parse().unwrap()
}

pub fn list<T: TryFrom<i128, Error: std::fmt::Debug>>(json: &Json) -> Vec<T> {
    json.as_array().unwrap().iter().map(|item| integer(item).try_into().unwrap()).collect()
}

pub fn scalar(json: &Json) -> Scalar {
    with_type!(dtype(json), T => T::from_json(&json["scalar"]).into())
}

/// All of `data`, along one axis.
pub fn upload(json: &Json) -> DynArray {
    let data = json["data"].as_array().unwrap().iter();
    with_type!(dtype(json), T => Array::from_vec(data.map(T::from_json).collect()).unwrap().into_dyn())
}

pub fn numbers(json: &Json) -> Vec<Number> {
    let data = json["data"].as_array().unwrap().iter();
    with_type!(dtype(json), T => data.map(|item| T::from_json(item).number()).collect())
}

pub fn download(array: ArrayView<'_, Dyn>) -> xp::Result<Vec<Number>> {
    with_type!(array.dtype(), T => Ok(array.into_typed::<T>()?.to_vec()?.into_iter().map(T::number).collect()))
}

impl Number {
    /// Whether it is within `tolerance * (1 + |expected|)` of `expected`. NaN matches NaN.
    pub fn matches(self, expected: Self, tolerance: f64) -> bool {
        let close = |found: f64, expected: f64| {
            found == expected
                || (found.is_nan() && expected.is_nan())
                || (expected.is_finite()
                    && (found - expected).abs() <= tolerance * (1.0 + expected.abs()))
        };
        match (self, expected) {
            (Self::Exact(found), Self::Exact(expected)) => found == expected,
            (Self::Float(z), Self::Float(w)) => close(z.re, w.re) && close(z.im, w.im),
            _ => false,
        }
    }
}
