//! Binds a call's arguments to the parameters: their dtypes, and the shape of the loop.

use smallvec::SmallVec;
use xp_device::message::listed;

use crate::engine::signature::{Param, Signature, Type};
use crate::engine::value::{Value, View};
use crate::layout::no_broadcast;
use crate::layout::{Shape, broadcast, element_count};
use crate::{DType, Result, bail, error};

const NO_SNIPPET: &str = "no snippet has a parameter of that type";

type DTypes = SmallVec<[DType; 16]>;

pub(crate) struct Binding {
    /// The dtype of each parameter.
    pub dtypes: DTypes,
    /// The shape of each output that is not raw.
    pub shape: Shape,
}

/// Checks that `given` of the `sort` ("input", say) are as many as `params`.
pub(crate) fn expect_count(
    params: &[Param],
    given: usize,
    sort: &str,
    instead: &str,
) -> Result<()> {
    if given != params.len() {
        let names: Vec<_> = params.iter().map(|param| param.name.as_str()).collect();
        bail!(Argument, "it has {}, but the call {instead} {given}", listed(&names, sort));
    }
    Ok(())
}

/// Works out the dtype of each parameter. `values` are the inputs, then all outputs or none, and their scalars are
/// converted in place. `result_dtype` says what the caller asks for as each fresh output, if anything.
pub(crate) fn bind_dtypes(
    signature: &Signature,
    values: &mut [Value],
    result_dtype: impl Fn(usize) -> Option<DType>,
) -> Result<DTypes> {
    check_writes(signature, values)?;
    let dtypes = resolve_dtypes(signature, values, result_dtype)?;
    for ((param, value), &dtype) in signature.params.iter().zip(&mut *values).zip(&dtypes) {
        if let Value::Scalar(scalar) = value {
            *scalar = scalar.convert(dtype).ok_or_else(|| {
                error!(Argument, "`{}` is {dtype}, which cannot hold {scalar:?}", param.name)
            })?;
        }
    }
    Ok(dtypes)
}

fn check_writes(signature: &Signature, values: &[Value]) -> Result<()> {
    for (at, (Param { name, written, .. }, value)) in
        signature.params.iter().zip(values).enumerate()
    {
        match value {
            Value::Scalar(_) if at >= signature.input_count => {
                bail!(Argument, "`{name}` is an output, so it must be an array, not a scalar")
            }
            Value::Array(view) if *written && !view.writable => {
                bail!(Argument, "`{name}` is written, so pass `&mut array` or a mutable view")
            }
            Value::Array(View { layout, .. }) if *written && layout.may_overlap() => {
                bail!(Argument, "`{name}` is written, but {}", layout.describe_overlap())
            }
            _ => {}
        }
    }
    Ok(())
}

/// Arrays bind placeholders first, then the types of the results, and scalars only what is left.
fn resolve_dtypes(
    signature: &Signature,
    values: &[Value],
    result_dtype: impl Fn(usize) -> Option<DType>,
) -> Result<DTypes> {
    let params = &signature.params;
    let mut bound = SmallVec::<[(char, DType, &str); 4]>::new();
    for (at, Param { name, ty, .. }) in params.iter().enumerate() {
        let found = match values.get(at) {
            Some(value) => value.view().map(|view| view.dtype),
            None => result_dtype(at - signature.input_count),
        };
        let Some(found) = found else { continue };
        let is = if at < values.len() { "was given" } else { "is asked for as" };
        match *ty {
            Type::Fixed(dtype) if dtype == found => {}
            Type::Fixed(dtype) => {
                bail!(DType, "`{name}` is declared {dtype}, but {is} an array of {found}")
            }
            Type::Placeholder(letter) => match bound.iter().find(|one| one.0 == letter) {
                Some(&(_, dtype, _)) if dtype == found => {}
                Some((_, dtype, first)) => bail!(
                    DType,
                    "`{first}` makes `{letter}` {dtype}, but `{name}` {is} an array of {found}; \
                     arrays are never cast"
                ),
                None => bound.push((letter, found, name)),
            },
            Type::Declared(_) | Type::Position => unreachable!("{NO_SNIPPET}"),
        }
    }
    let from_scalar = |ty: &Type| {
        params.iter().zip(values).find_map(|(param, value)| match value {
            Value::Scalar(scalar) if param.ty == *ty => Some(scalar.dtype()),
            _ => None,
        })
    };
    let resolve = |Param { name, ty, .. }: &Param| match *ty {
        Type::Fixed(dtype) => Ok(dtype),
        Type::Declared(_) | Type::Position => unreachable!("{NO_SNIPPET}"),
        Type::Placeholder(letter) => {
            let dtype = bound.iter().find(|one| one.0 == letter).map(|one| one.1);
            dtype.or_else(|| from_scalar(ty)).ok_or_else(|| {
                error!(
                    DType,
                    "nothing says what `{letter}`, the type of `{name}`, is; ask for a typed \
                     `Array`, or pass the outputs"
                )
            })
        }
    };
    params.iter().map(resolve).collect()
}

/// The arrays that broadcast, with their positions, names and shapes.
pub(super) fn broadcast_arrays<'a>(
    signature: &'a Signature,
    values: &'a [Value],
) -> impl Iterator<Item = (usize, &'a str, &'a [usize])> + Clone {
    let pairs = signature.params.iter().zip(values).enumerate();
    pairs.filter(|(_, (param, _))| !param.raw).filter_map(|(at, (param, value))| {
        Some((at, param.name.as_str(), value.view()?.layout.shape()))
    })
}

/// The shape that the arrays among `values` broadcast to, if there are any.
pub(super) fn broadcast_shape(signature: &Signature, values: &[Value]) -> Result<Option<Shape>> {
    let (arrays, mut shape) = (broadcast_arrays(signature, values), None);
    for (_, name, own) in arrays.clone() {
        if !broadcast(shape.get_or_insert_default(), own) {
            let clash = arrays.clone().find(|&(_, _, other)| !broadcast(&mut other.into(), own));
            let (_, first, its) =
                clash.expect("an axis of the broadcast comes from some one array");
            return Err(no_broadcast((first, its), (name, own)));
        }
    }
    shape.as_deref().map(element_count).transpose()?;
    Ok(shape)
}

/// Checks that the outputs among `values` have `shape`, and that those which are not can be made.
/// `reason` leads up to that shape in a message.
pub(super) fn check_outputs(
    signature: &Signature,
    values: &[Value],
    shape: &[usize],
    reason: &str,
) -> Result<()> {
    if let Some(Param { name, .. }) = signature.params[values.len()..].iter().find(|one| one.raw) {
        bail!(Argument, "the size of the raw output `{name}` is unknown; use `call_into`");
    }
    for (at, name, own) in broadcast_arrays(signature, values) {
        if at >= signature.input_count && own != shape {
            bail!(Shape, "the output `{name}` has shape {own:?}, but {reason} {shape:?}");
        }
    }
    Ok(())
}
