//! Checks a launch's arguments against the kernel's parameters, and lays them out.

use smallvec::SmallVec;
use xp_device::limits::PARAMETER_BYTES;
use xp_device::message::listed;
use xp_device::{ParamPlace, Params, Use};

use super::signature::{Item, Passing};
use crate::args::Passed;
use crate::engine::fields;
use crate::engine::guards::Guards;
use crate::{Arg, Result, Strided, bail, limits};

/// What is known of a kernel's parameters.
pub(super) enum Expected {
    Types(Vec<Item>),
    /// The size of each parameter, which is all that PTX and cubins tell.
    Sizes(Vec<usize>),
    Nothing,
}

pub(super) struct Parameters {
    pub expected: Expected,
    /// How a message calls each.
    pub labels: Vec<String>,
    pub guards: Option<Guards>,
}

/// The arguments as the kernel takes them.
#[derive(Default)]
pub(super) struct Marshalled<'a> {
    pub params: Params,
    pub places: SmallVec<[ParamPlace<'a>; 8]>,
    pub uses: SmallVec<[Use<'a>; 8]>,
}

/// How a message calls a parameter whose name is unknown.
pub(super) fn by_position(at: usize) -> String {
    format!("argument {}", at + 1)
}

#[inline(always)]
pub(super) fn check_count(labels: &[String], given: usize) -> Result<()> {
    if given != labels.len() {
        bail!(Argument, "it has {}, but the launch passes {given}", listed(labels, "parameter"));
    }
    Ok(())
}

impl Parameters {
    /// Whether the parameter at this position is known to be a plain pointer.
    pub(super) fn is_pointer(&self, at: usize) -> bool {
        matches!(&self.expected, Expected::Types(items) if items.get(at).is_some_and(|item| item.passing == Passing::Pointer))
    }

    /// Checks how many there are, and how large. Compiled code has been through CUDA's own check of that.
    pub(super) fn check_limits(&self) -> Result<()> {
        limits::PARAMETERS.check("it", self.labels.len())?;
        let Expected::Types(items) = &self.expected else { return Ok(()) };
        let bytes = items.iter().fold(0, |end: usize, item| {
            let [size, alignment] = item.footprint();
            let guard = self.guards.as_ref().filter(|_| item.rank > 0).map_or(0, |_| Guards::BYTES);
            end.next_multiple_of(alignment) + size + guard
        });
        PARAMETER_BYTES.check("it", bytes)
    }

    /// Without `strict`, an array is taken for whatever pointer is wanted.
    #[inline]
    pub(super) fn marshal<'a>(
        &self,
        args: &[Arg<'a>],
        strict: bool,
        cooperative: bool,
        to: &mut Marshalled<'a>,
    ) -> Result<()> {
        match self.expected {
            Expected::Nothing if strict => bail!(
                Unsupported,
                "a driver before CUDA 12.4 cannot tell a binary's parameters; launch it `unchecked`"
            ),
            Expected::Nothing => {}
            _ => check_count(&self.labels, args.len())?,
        }
        for (at, arg) in args.iter().enumerate() {
            if let Some(used) = arg.0.as_use() {
                to.uses.push(used);
            }
            let start = to.params.begin();
            let outcome = match &self.expected {
                Expected::Types(items) => {
                    typed(&items[at], arg.0, strict, &mut to.params).inspect(|_| {
                        if let Some(guards) = self.guards.as_ref().filter(|_| items[at].rank > 0) {
                            guards.push(&mut to.params, at, cooperative);
                        }
                    })
                }
                Expected::Sizes(sizes) => untyped(Some(sizes[at]), arg.0, strict, &mut to.params),
                Expected::Nothing => untyped(None, arg.0, strict, &mut to.params),
            };
            outcome
                .map_err(|why| why.restated(why.kind(), format!("{} {why}", self.labels[at])))?;
            to.places.push(match arg.0 {
                Passed::Bytes(bytes) => ParamPlace::Borrowed(bytes),
                _ => ParamPlace::Packed(start),
            });
        }
        Ok(())
    }
}

fn describe(passed: Passed) -> String {
    match passed {
        Passed::Scalar(scalar) => format!("the {} {scalar:?}", scalar.dtype()),
        Passed::Array { array, .. } => format!("an array of {}", array.dtype()),
        Passed::Bytes(bytes) => format!("a struct of {} bytes", bytes.len()),
        Passed::Address(0) => "a null pointer".into(),
        Passed::Address(_) => "an address".into(),
    }
}

/// An error's message follows the parameter's label.
#[inline]
fn typed(item: &Item, passed: Passed, strict: bool, params: &mut Params) -> Result<()> {
    match (item.passing, passed) {
        (Passing::Value, Passed::Scalar(scalar)) if item.scalar.is_some() => {
            match item.scalar.and_then(|dtype| scalar.convert(dtype)) {
                Some(converted) => params.push_bytes(converted.bytes()),
                None => bail!(Argument, "is {item}, which cannot hold {scalar:?}"),
            }
        }
        (Passing::Value, Passed::Bytes(bytes)) if bytes.len() == item.size => {}
        (Passing::Value, _) => bail!(Argument, "is {item}, but was given {}", describe(passed)),
        (Passing::Pointer, Passed::Address(address)) => params.push_words([address]),
        (_, Passed::Array { array, writable }) => {
            // Only its declaration says whether a `CArray` is const, and that is no part of a type.
            let writes =
                !item.constant && (writable || !matches!(item.passing, Passing::CArray { .. }));
            if strict {
                check_elements(item, array, writes, writable)?;
            }
            pack(item, array, strict, params)?;
        }
        _ => bail!(Argument, "takes an array, but was given {}", describe(passed)),
    }
    Ok(())
}

#[inline]
fn check_elements(item: &Item, array: &Strided, writes: bool, writable: bool) -> Result<()> {
    let (dtype, layout) = (array.dtype(), array.layout());
    if !item.is_made_of(dtype) {
        bail!(DType, "points to {item}, but was given an array of {dtype}");
    } else if writes && !writable {
        bail!(Argument, "is not const, so pass `&mut array`; or declare it const");
    } else if writes && item.passing != Passing::Pointer && layout.may_overlap() {
        bail!(Argument, "is not const, but {}", layout.describe_overlap());
    } else if array.address() & (item.alignment - 1) != 0 {
        bail!(
            Argument,
            "points to {item}, so its address must be a multiple of {}; the view's is not",
            item.alignment
        );
    }
    Ok(())
}

#[inline]
fn check_contiguous(array: &Strided) -> Result<()> {
    let layout = array.layout();
    if !layout.is_contiguous() {
        bail!(
            Argument,
            "needs a contiguous array, but was given {layout}; copy it with `to_owned`, or take an \
             `xp::View`"
        );
    }
    Ok(())
}

#[inline]
fn pack(item: &Item, array: &Strided, strict: bool, params: &mut Params) -> Result<()> {
    let (dtype, shape, strides) = (array.dtype(), array.layout().shape(), array.layout().strides());
    if strict && matches!(item.passing, Passing::Pointer | Passing::CArray { contiguous: true }) {
        check_contiguous(array)?;
    }
    if item.passing == Passing::Pointer {
        params.push_words([array.address()]);
    } else if shape.len() != item.rank {
        bail!(Shape, "has rank {}, but was given shape {shape:?}", item.rank);
    } else if dtype.size() != item.size {
        bail!(DType, "has elements of {} bytes, but was given an array of {dtype}", item.size);
    } else if item.passing == Passing::View {
        params.push_words(
            [array.address(), array.layout().len()].into_iter().chain(shape.iter().copied()),
        );
        params.push_words(strides.iter().map(|&stride| stride as usize));
    } else {
        fields::array(params, dtype, array.address(), shape, strides);
    }
    Ok(())
}

/// As `typed`, where at most the parameter's size is known, so that nothing can be converted.
fn untyped(size: Option<usize>, passed: Passed, strict: bool, params: &mut Params) -> Result<()> {
    let own_size = match passed {
        Passed::Scalar(scalar) => scalar.dtype().size(),
        Passed::Bytes(bytes) => bytes.len(),
        Passed::Array { .. } | Passed::Address(_) => size_of::<u64>(),
    };
    if let Some(size) = size.filter(|&size| size != own_size) {
        bail!(
            Argument,
            "has {size} bytes, but was given {}, which has {own_size}",
            describe(passed)
        );
    }
    match passed {
        Passed::Scalar(scalar) => params.push_bytes(scalar.bytes()),
        Passed::Array { array, .. } if strict => {
            check_contiguous(array).map(|()| params.push_words([array.address()]))?
        }
        Passed::Array { array, .. } => params.push_words([array.address()]),
        Passed::Address(address) => params.push_words([address]),
        Passed::Bytes(_) => {}
    }
    Ok(())
}
