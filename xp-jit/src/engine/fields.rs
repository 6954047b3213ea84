//! Lays out a call as a generated kernel's one parameter. Its fields and its bytes are made side by
//! side, so that they cannot disagree. The C++ structs are in include/xp/walk/operand.cuh and
//! include/xp/carray.cuh.

use std::fmt::Display;
use std::iter::repeat_n;

use smallvec::SmallVec;
use xp_device::Params;

use super::body::{Body, Call, Indexer};
use super::guards::MERGED_AXES;
use super::loops::{Nest, Operand, Walk, divisor};
use super::value::Value;
use crate::layout::{contiguous_strides, is_contiguous, reach};
use crate::{DType, Result, bail};

/// A member of the kernel's parameter. In each, `param` is a position in the signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Scalar {
        param: u32,
        dtype: DType,
    },
    /// An array that the schedule walks.
    Walked {
        param: u32,
        dtype: DType,
        walk: Walk,
    },
    /// The same, for one whose elements are bundles. See `xp::Bundle`.
    Bundled {
        param: u32,
        is_packed: bool,
        walk: Walk,
    },
    /// A raw array; or, where the parameter is not raw, `_raw_<name>`.
    Indexed {
        param: u32,
        ty: ArrayType,
    },
    /// The source of a position.
    Counter(Loop, Walk),
    Indexer {
        of: Loop,
        rank: u8,
        narrow: bool,
    },
}

pub(crate) type Fields = SmallVec<[Field; 8]>;

/// What a position or an indexer refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Loop {
    /// An elementwise kernel's `i` and `_ind`.
    Elements,
    /// A reduction's `_J` and `_in_ind`.
    Inputs,
    /// A reduction's `_i` and `_out_ind`.
    Outputs,
}

impl Loop {
    pub(crate) const ALL: [Self; 3] = [Self::Elements, Self::Inputs, Self::Outputs];

    /// The name under which a snippet knows the loop's indexer.
    pub(crate) fn indexer(self) -> &'static str {
        match self {
            Self::Elements => "_ind",
            Self::Inputs => "_in_ind",
            Self::Outputs => "_out_ind",
        }
    }
}

/// The template arguments of a `CArray`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArrayType {
    pub dtype: DType,
    pub rank: u8,
    pub contiguous: bool,
    /// Whether positions and offsets in bytes fit an `int`.
    pub narrow: bool,
}

/// The schedule's own members come before the fields, straight into `params`.
pub(super) struct Packer<'a> {
    /// Borrowed, since moving it would be a tenth of a small call's work.
    pub params: &'a mut Params,
    pub fields: Fields,
    /// The operands that are yet to be packed: the arrays in the signature's order, then the counters.
    operands: &'a [Operand],
    walks: &'a [Walk],
}

impl<'a> Packer<'a> {
    #[inline]
    pub(super) fn new(
        params: &'a mut Params,
        call: &Call,
        operands: &'a [Operand],
        walks: &'a [Walk],
    ) -> Self {
        if let Some(given) = call.given {
            params.clone_from(given);
        }
        Self { params, fields: Fields::new(), operands, walks }
    }

    /// Appends an `xp::Space` of this shape.
    #[inline]
    pub(super) fn space(&mut self, shape: &[usize], wide: bool) {
        self.params.push_words([shape.iter().product()]);
        for &extent in shape {
            let [multiplier, shift] = divisor(extent.max(1), if wide { 64 } else { 32 });
            self.params.push_words([extent, multiplier, shift]);
        }
    }

    /// The arguments. `shown` has the walked arrays as the body sees them, if it looks.
    /// With `carry_on`, a failed check does not end its thread.
    #[inline]
    pub(super) fn values(
        &mut self,
        body: &Body,
        call: &Call,
        shown: &[Nest],
        carry_on: bool,
    ) -> Result<()> {
        let mut shown = shown.iter().flat_map(|nest| {
            nest.operands.iter().map(|operand| (&nest.shape[..], &operand.strides[..]))
        });
        for (at, value) in call.values.iter().enumerate() {
            let param = at as u32;
            let (view, indexed) = match value {
                Value::Scalar(scalar) => {
                    self.params.push_bytes(scalar.bytes());
                    self.fields.push(Field::Scalar { param, dtype: scalar.dtype() });
                    continue;
                }
                Value::Array(view) if body.signature.params[at].raw => {
                    let (name, shape) = (&body.signature.params[at].name, view.layout.shape());
                    let assumed = body.traits.assumed_ranks.get(at).copied().flatten();
                    expect_rank(name, assumed, shape, shape)?;
                    (view, Some((shape, view.layout.strides())))
                }
                Value::Array(view) if self.operands[0].is_bundle() => {
                    let is_packed = view.item_stride == 1 && self.operands[0].has_aligned_bundles();
                    self.params.push_words([view.item_stride as usize]);
                    let walk = self.operand();
                    self.fields.push(Field::Bundled { param, is_packed, walk });
                    continue;
                }
                Value::Array(view) => {
                    let walk = self.operand();
                    self.fields.push(Field::Walked { param, dtype: view.dtype, walk });
                    let whole = shown.next().filter(|_| body.traits.whole[at]);
                    if let Some((shape, _)) = whole {
                        let name = format_args!("_raw_{}", body.signature.params[at].name);
                        expect_rank(
                            name,
                            body.traits.assumed_ranks[at],
                            view.layout.shape(),
                            shape,
                        )?;
                    }
                    (view, whole)
                }
            };
            let Some((shape, strides)) = indexed else { continue };
            let ty = array(self.params, view.dtype, view.address, shape, strides);
            if let Some(guards) = &body.guards {
                guards.push(self.params, at, carry_on);
            }
            self.fields.push(Field::Indexed { param, ty });
        }
        Ok(())
    }

    pub(super) fn counter(&mut self, of: Loop) {
        let walk = self.operand();
        self.fields.push(Field::Counter(of, walk));
    }

    /// The `CIndexer` of a loop over `whole`, if the body uses it. `shown` is that loop as the body sees it.
    #[inline]
    pub(super) fn indexer(
        &mut self,
        (body, of, used): (&Body, Loop, Indexer),
        whole: &[usize],
        shown: Option<&Nest>,
    ) -> Result<()> {
        if used == Indexer::Unused {
            return Ok(());
        }
        let len = whole.iter().product();
        let shape = match (used, shown) {
            (Indexer::Coordinates { assumed_rank }, Some(shown)) => {
                expect_rank(of.indexer(), assumed_rank, whole, &shown.shape)?;
                &shown.shape[..]
            }
            _ => &[len],
        };
        let zeros = repeat_n(0, shape.len());
        self.params.push_words([len].into_iter().chain(shape.iter().copied()).chain(zeros));
        if let Some(guards) = &body.guards {
            guards.push(self.params, body.signature.params.len() + of as usize, true);
        }
        let narrow = len <= i32::MAX as usize;
        self.fields.push(Field::Indexer { of, rank: shape.len() as u8, narrow });
        Ok(())
    }

    /// Appends the next `xp::Operand`, and returns how it is walked.
    #[inline]
    fn operand(&mut self) -> Walk {
        let (Operand { address, strides, .. }, walk) = (&self.operands[0], self.walks[0]);
        (self.operands, self.walks) = (&self.operands[1..], &self.walks[1..]);
        self.params.push_words([*address]);
        self.params.push_words(strides.iter().map(|&stride| stride as usize));
        walk
    }
}

/// Refuses a body that keeps a pointer to a list of `name`'s axes, and would read past its end. The list is for
/// the shape `given`, whose axes have been `merged`.
fn expect_rank(
    name: impl Display,
    assumed: Option<usize>,
    given: &[usize],
    merged: &[usize],
) -> Result<()> {
    let (rank, needed) = (merged.len(), assumed.unwrap_or(given.len()));
    if rank < needed {
        let advice = if rank < given.len() { MERGED_AXES } else { "" };
        bail!(
            Shape,
            "`{name}` has rank {rank} for shape {given:?}, but the code keeps a pointer to its axes and reads \
             that as if there were {needed}{advice}"
        );
    }
    Ok(())
}

/// `CArray`, without its guard.
pub(crate) fn array(
    params: &mut Params,
    dtype: DType,
    address: usize,
    shape: &[usize],
    strides: &[isize],
) -> ArrayType {
    let len: usize = shape.iter().product();
    params.push_words([address, len]);
    params.push_words(shape.iter().copied());
    params.push_words(strides.iter().map(|&stride| (stride as usize).wrapping_mul(dtype.size())));
    ArrayType {
        dtype,
        rank: shape.len() as u8,
        contiguous: is_contiguous(shape, strides),
        narrow: len.max((reach(shape, strides) + 1) * dtype.size()) <= i32::MAX as usize,
    }
}

/// A loop as CuPy shows it to a snippet, which is simplified less than the one that runs.
pub(super) fn as_shown(mut nest: Nest, reduce_dims: bool) -> Nest {
    if !reduce_dims || nest.rank() < 2 {
        return nest;
    }
    if nest.operands.iter().all(|operand| is_contiguous(&nest.shape, &operand.strides)) {
        nest.shape = [nest.len()].as_slice().into();
        nest.operands.iter_mut().for_each(|one| one.strides = contiguous_strides(&nest.shape));
    } else if nest.rank() > 2 {
        nest.merge();
    }
    nest
}
