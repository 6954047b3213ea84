use smallvec::SmallVec;

use crate::DType;
use crate::layout::{contiguous_strides, is_contiguous};
use crate::plan::Nest;
use crate::plan::map::{Schedule, Walk};

/// All that the source depends on, besides the body. It holds no extent, stride or scalar value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub schedule: Schedule,
    pub rank: u8,
    pub wide: bool,
    /// The kernel's one parameter is a struct: the schedule's loop, then these.
    pub fields: SmallVec<[Field; 8]>,
}

/// `param` is a position in the signature.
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
    /// A raw array; or, where the parameter is not raw, `_raw_<name>`.
    Indexed {
        param: u32,
        ty: ArrayType,
    },
    /// The source of `i`.
    Counter(Walk),
    /// `_ind`.
    Indexer {
        rank: u8,
        narrow: bool,
    },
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

/// The loop as CuPy shows it to a snippet, which is simplified less than the one that runs.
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
