//! Fits a fused function to the dtypes of a call's tensors.

use std::collections::HashMap;
use std::sync::Arc;

use candle_core::{DType, Error, Result, bail};
use parking_lot::Mutex;
use xp::ir::{Function, Type};
use xp::{FusedFunction, FusedGradient};

/// The dtypes that both libraries have.
const DTYPES: [(DType, xp::DType); 10] = [
    (DType::U8, xp::DType::U8),
    (DType::U32, xp::DType::U32),
    (DType::I16, xp::DType::I16),
    (DType::I32, xp::DType::I32),
    (DType::I64, xp::DType::I64),
    (DType::F8E4M3, xp::DType::F8E4M3),
    (DType::BF16, xp::DType::BF16),
    (DType::F16, xp::DType::F16),
    (DType::F32, xp::DType::F32),
    (DType::F64, xp::DType::F64),
];

pub fn to_xp(dtype: DType) -> Result<xp::DType> {
    let found = DTYPES.iter().find(|pair| pair.0 == dtype);
    found.map(|pair| pair.1).ok_or_else(|| Error::msg(format!("xp has no dtype {dtype:?}")))
}

pub fn to_candle(dtype: xp::DType) -> Result<DType> {
    let found = DTYPES.iter().find(|pair| pair.1 == dtype);
    found
        .map(|pair| pair.0)
        .ok_or_else(|| Error::msg(format!("a result is {dtype}, which candle does not have")))
}

/// The type of the elements that a parameter takes.
fn element(param: &Type) -> &Type {
    match param {
        Type::Slice(item) | Type::View { item, .. } => item,
        other => other,
    }
}

/// Whether a parameter can take a tensor. A whole tensor is never converted, and candle's masks are bytes.
fn holds(param: &Type, given: &Type) -> bool {
    let is_wider = param.size() > given.size();
    element(param) == given
        || param.is_float() && given.is_float() && is_wider
        || param.is_integer()
            && given.is_integer()
            && is_wider
            && (param.is_signed() || given.is_unsigned())
        || (param, given) == (&Type::Bool, &Type::U8)
}

/// A function that takes tensors of certain dtypes.
pub struct Variant {
    pub function: FusedFunction,
    names: Vec<String>,
    /// By the positions of the operands that they are for.
    gradients: Mutex<HashMap<Vec<usize>, FusedGradient>>,
}

impl Variant {
    /// `dtypes` has `None` for a number.
    pub fn new(forms: &[Arc<Function>], dtypes: &[Option<DType>]) -> Result<Self> {
        let given = dtypes
            .iter()
            .map(|dtype| Ok(dtype.map(to_xp).transpose()?.and_then(xp::DType::ir_type)));
        let given = given.collect::<Result<Vec<_>>>()?;
        let params = |form: &Function| {
            form.body().params.iter().map(|&param| form.type_of(param).clone()).collect::<Vec<_>>()
        };
        let suits = |form: &&Arc<Function>| {
            let params = params(form);
            params.len() == given.len()
                && params
                    .iter()
                    .zip(&given)
                    .all(|(param, given)| given.as_ref().is_none_or(|ty| holds(param, ty)))
        };
        let Some(form) = forms.iter().find(suits) else {
            let takes: Vec<_> = params(&forms[0]).iter().map(Type::to_string).collect();
            let passes: Vec<_> = given
                .iter()
                .map(|ty| ty.as_ref().map_or("a number".into(), Type::to_string))
                .collect();
            bail!(
                "`{}` takes ({}), but the call passes ({})",
                forms[0].name(),
                takes.join(", "),
                passes.join(", ")
            );
        };
        let own = params(form);
        let name = |at: usize| {
            form.name_of(form.body().params[at])
                .map_or_else(|| format!("operand{at}"), String::from)
        };
        let names: Vec<_> = (0..own.len()).map(name).collect();
        let converted = || {
            FusedFunction::build(form.name(), |builder| {
                let mut arguments = Vec::new();
                for ((name, param), given) in names.iter().zip(&own).zip(&given) {
                    let value = builder.param(name, given.clone().unwrap_or(param.clone()));
                    arguments.push(builder.cast(value, param.clone())?);
                }
                let first_float = given.iter().flatten().find(|ty| ty.is_float());
                let results = builder.call(form, &arguments)?;
                let convert = |result| match (builder.type_of(result), first_float) {
                    (ty, Some(float)) if ty.is_float() => builder.cast(result, float.clone()),
                    (Type::Bool, _) => builder.cast(result, Type::U8),
                    (Type::U64, _) => builder.cast(result, Type::I64),
                    _ => Ok(result),
                };
                results.into_iter().map(convert).collect()
            })
        };
        // The builder lets no function hand a whole array on, so one that takes any keeps its own types.
        let function = if own.iter().all(Type::is_number) {
            converted()
        } else {
            FusedFunction::new(form.clone())
        };
        Ok(Self { function: function.map_err(Error::wrap)?, names, gradients: Mutex::default() })
    }

    pub fn gradient(&self, positions: &[usize]) -> Result<FusedGradient> {
        let mut gradients = self.gradients.lock();
        if !gradients.contains_key(positions) {
            let names: Vec<_> = positions.iter().map(|&at| self.names[at].as_str()).collect();
            gradients
                .insert(positions.into(), self.function.gradient(&names).map_err(Error::wrap)?);
        }
        Ok(gradients[positions].clone())
    }
}
