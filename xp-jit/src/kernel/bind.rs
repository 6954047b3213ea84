//! Binds a call's arguments to the parameters: their dtypes, and the shape of the loop.

use smallvec::SmallVec;
use xp_device::message::listed;

use super::params::{Param, Signature, Type};
use crate::args::Passed;
use crate::layout::{Shape, Strides, broadcast, element_count};
use crate::plan::{Operand, Role};
use crate::{Arg, DType, Device, Error, Layout, Result, Scalar, Strided, bail, error};

/// An argument as far as binding and planning care: it may be real or only described.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Scalar(Scalar),
    Array(View<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    pub dtype: DType,
    pub layout: &'a Layout,
    /// Of the first element.
    pub address: usize,
    pub writable: bool,
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn of(array: &'a Strided, writable: bool) -> Self {
        Self { dtype: array.dtype(), layout: array.layout(), address: array.address(), writable }
    }

    /// For a loop that moves through it with these strides.
    pub(super) fn operand(&self, param: &Param, strides: Strides) -> Operand {
        if param.ty == Type::Position {
            return Operand::count(strides);
        }
        let role = if param.written { Role::Write } else { Role::Read };
        Operand { role, size: self.dtype.size(), address: self.address, strides }
    }
}

pub(crate) type Values<'a> = SmallVec<[Value<'a>; 8]>;

impl<'a> Value<'a> {
    /// `None` for what only a raw kernel takes.
    pub(crate) fn of(passed: Passed<'a>) -> Option<Self> {
        match passed {
            Passed::Scalar(scalar) => Some(Self::Scalar(scalar)),
            Passed::Array { array, writable } => Some(Self::Array(View::of(array, writable))),
            Passed::Bytes(_) | Passed::Null => None,
        }
    }

    pub(crate) fn view(&self) -> Option<&View<'a>> {
        match self {
            Self::Array(view) => Some(view),
            Self::Scalar(_) => None,
        }
    }
}

const NO_SNIPPET: &str = "no snippet has a parameter of that type";

type DTypes = SmallVec<[DType; 16]>;

pub(crate) struct Binding {
    /// One for each parameter.
    pub dtypes: DTypes,
    /// Of each output that is not raw.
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

/// The device of all the arrays, or the current one if there are none. `describe` names the
/// argument at a position.
#[inline]
pub(crate) fn common_device(args: &[Arg], describe: impl Fn(usize) -> String) -> Result<Device> {
    let mut devices =
        args.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.0.array()?.device())));
    let Some((first, device)) = devices.next() else { return Device::current() };
    match devices.find(|&(_, other)| other != device) {
        Some((at, other)) => bail!(
            Device,
            "{} is on {device} and {} is on {other}; arrays never move by themselves",
            describe(first),
            describe(at)
        ),
        None => Ok(device),
    }
}

/// `values` are the inputs, then all outputs or none. Their scalars are converted in place.
/// `result_dtype` says what the caller asks for as each fresh output, if anything.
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
    let from_scalar = |ty: Type| {
        params.iter().zip(values).find_map(|(param, value)| match value {
            Value::Scalar(scalar) if param.ty == ty => Some(scalar.dtype()),
            _ => None,
        })
    };
    let resolve = |Param { name, ty, .. }: &Param| match *ty {
        Type::Fixed(dtype) => Ok(dtype),
        Type::Declared(_) | Type::Position => unreachable!("{NO_SNIPPET}"),
        Type::Placeholder(letter) => {
            let dtype = bound.iter().find(|one| one.0 == letter).map(|one| one.1);
            dtype.or_else(|| from_scalar(*ty)).ok_or_else(|| {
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

#[cold]
pub(crate) fn no_broadcast(
    (other_name, other): (&str, &[usize]),
    (name, shape): (&str, &[usize]),
) -> Error {
    error!(
        Shape,
        "`{other_name}` has shape {other:?} and `{name}` has shape {shape:?}, which do not broadcast"
    )
}
