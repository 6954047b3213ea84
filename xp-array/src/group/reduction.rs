//! Reduces every dtype with the few kinds of word that a link knows.
//!
//! | elements | travel as |
//! |---|---|
//! | `bool` | bytes, of which the least or the greatest is taken |
//! | integers of 16 bits | integers of 32 |
//! | floats of 8 and 16 bits | `f32`, so that they are rounded once |
//! | the least or greatest of floats | integers in the same order, with NaN as the extreme, which NCCL's own would lose |
//! | a sum of complex numbers | their parts |
//! | any other reduction of complex numbers | themselves: each rank gets its part from all ranks, and reduces that |

use xp_jit::ranks::{Label, Transfer, Word};
use xp_jit::{Complex32, Complex64, DType, Element, Result, Strided, bail};

use super::calls::both;
use super::{Group, Op};
use crate::builtin::{Map, PLAIN, map};
use crate::{Array, DynArray, REST, s};

/// `K` is an integer as wide as `F`. A negative float's other bits are flipped, since it grows as they shrink.
static TO_KEY: Map = Map::new(|| {
    let code = "typedef op::Pick<sizeof(K) == 8, double, float> F;
        const F value = F(x); const K rest = K(~0ull >> (65 - 8 * sizeof(K)));
        K bits; memcpy(&bits, &value, sizeof bits);
        key = value != value ? (greatest ? rest : ~rest) : bits < 0 ? bits ^ rest : bits";
    map("group_key", ["T x, bool greatest", "K key"], code, PLAIN)
});

static FROM_KEY: Map = Map::new(|| {
    let code = "const K bits = key < 0 ? key ^ K(~0ull >> (65 - 8 * sizeof(K))) : key;
        op::Pick<sizeof(K) == 8, double, float> value; memcpy(&value, &bits, sizeof value);
        x = T(value)";
    map("group_value", ["K key", "T x"], code, PLAIN)
});

/// The form in which elements travel.
enum Carrier {
    Themselves,
    Converted(DType),
    Keys(DType),
}

impl Group {
    /// An all-reduce if `to` has the shape of `from`, and otherwise a reduce-scatter. `to` may be written, and is either `from`
    /// itself or new.
    #[track_caller]
    pub(super) fn reduce(&self, from: &Strided, to: &Strided, op: Op, label: &Label) -> Result<()> {
        let (is_extreme, is_whole) =
            (matches!(op, Op::Min | Op::Max), from.layout().shape() == to.layout().shape());
        let of_bools = if matches!(op, Op::Sum | Op::Max) { Op::Max } else { Op::Min };
        let (carrier, word) = match from.dtype() {
            DType::Bool => (Carrier::Converted(DType::U8), Word::U8),
            DType::I8 => (Carrier::Themselves, Word::I8),
            DType::U8 => (Carrier::Themselves, Word::U8),
            DType::I16 | DType::U16 => (Carrier::Converted(DType::I32), Word::I32),
            DType::I32 => (Carrier::Themselves, Word::I32),
            DType::U32 => (Carrier::Themselves, Word::U32),
            DType::I64 => (Carrier::Themselves, Word::I64),
            DType::U64 => (Carrier::Themselves, Word::U64),
            DType::C64 if op != Op::Sum => return self.fold::<Complex32>(from, to, op, label),
            DType::C128 if op != Op::Sum => return self.fold::<Complex64>(from, to, op, label),
            DType::F64 if is_extreme => (Carrier::Keys(DType::I64), Word::I64),
            DType::F64 | DType::C128 => (Carrier::Themselves, Word::F64),
            dtype if is_extreme && (dtype == DType::F32 || dtype.is_narrow_float()) => {
                (Carrier::Keys(DType::I32), Word::I32)
            }
            DType::F32 | DType::C64 => (Carrier::Themselves, Word::F32),
            dtype if dtype.is_narrow_float() => (Carrier::Converted(DType::F32), Word::F32),
            dtype => bail!(DType, "a reduction between ranks needs numbers, not {dtype}"),
        };
        let op = if from.dtype() == DType::Bool { of_bools } else { op };
        let transfer = if is_whole {
            Transfer::AllReduce(word, op)
        } else {
            Transfer::ReduceScatter(word, op)
        };
        // SAFETY: the arrays have the shapes of `from` and `to`, and their elements are made of such words.
        let pass = |from: &Strided, to: &Strided| unsafe {
            self.pass(transfer, [Some(from), Some(to)], both(label))
        };
        let (Carrier::Converted(dtype) | Carrier::Keys(dtype)) = carrier else {
            return pass(from, to);
        };

        let (given, mut result) =
            (DynArray::from_raw(from.clone()), DynArray::from_raw(to.clone()));
        let mut words = DynArray::unfilled(self.device, dtype, given.shape())?;
        match carrier {
            Carrier::Keys(_) => TO_KEY.call_into((&given, op == Op::Max), &mut words),
            _ => words.convert_from(&given),
        }?;
        let combined =
            if is_whole { words.raw.clone() } else { self.fresh(&words.raw, result.shape())? };
        pass(&words.raw, &combined)?;
        match carrier {
            Carrier::Keys(_) => FROM_KEY.call_into(DynArray::from_raw(combined), &mut result),
            _ => result.convert_from(&DynArray::from_raw(combined)),
        }
    }

    /// As [`reduce`](Self::reduce), with xp's own reductions.
    #[track_caller]
    fn fold<T: Element<Sum = T>>(
        &self,
        from: &Strided,
        to: &Strided,
        op: Op,
        label: &Label,
    ) -> Result<()> {
        let (given, mut result) =
            (Array::<T>::from_raw(from.clone()), Array::<T>::from_raw(to.clone()));
        let part = given.len().div_ceil(self.size);
        let mut parts = self.device.scope(|| Array::<T>::zeros([self.size, part]))?;
        parts
            .view_mut()
            .reshape(REST)?
            .slice_move(s![..given.len()])?
            .reshape(given.shape())?
            .copy_from(&given)?;
        let received = Array::<T>::from_raw(self.fresh(from, parts.shape())?);
        // SAFETY: the second array is new, and both have a part for each rank.
        unsafe {
            self.pass(Transfer::AllToAll, [Some(&parts.raw), Some(&received.raw)], both(label))
        }?;
        let own = match op {
            Op::Min => received.min(0),
            Op::Max => received.max(0),
            _ => received.prod(0),
        }?;
        if given.shape() != result.shape() {
            return result.copy_from(&own.reshape(to.layout().shape())?);
        }
        // SAFETY: `parts` is this function's own, and has a part like `own` for each rank.
        unsafe { self.pass(Transfer::AllGather, [Some(&own.raw), Some(&parts.raw)], both(label)) }?;
        result
            .copy_from(&parts.reshape(REST)?.slice_move(s![..given.len()])?.reshape(given.shape())?)
    }
}
