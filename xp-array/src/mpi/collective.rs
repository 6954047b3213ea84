//! The calls that all ranks make together.
//!
//! Each rank first does all that could fail, and then they compare labels. So either all of them move
//! elements, or all of them return an error.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use xp_jit::{DType, Device, Error, Result, Strided, bail, bf16, f8e4m3, f8e5m2, f16};

use super::label::Label;
use super::op::Combiner;
use super::staging::{Reach, Staged, Staging};
use super::wire::Live;
use super::{Comm, Op, refuse_captures};
use crate::group::{expect_rank, expect_writable};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, DynArray};

/// How the label of a rank begins that cannot do its part.
const FAILED: &str = "failed: ";
/// The label of a rank whose work is over.
const LEFT: &str = "left";

/// All ranks make these calls, in the same order. If they differ in the call, its arguments, the shape or
/// the dtype, or one of them cannot begin, each gets an error and no array changes.
impl Comm {
    /// Waits until all ranks have come here. It does not wait for their devices.
    pub fn barrier(&self) -> Result<()> {
        let label = Label::new(format_args!("`barrier`"), None);
        agree(self.wire.live()?, label, refuse_captures(Device::cpu()))
    }

    /// Overwrites every other rank's array with that of the rank `root`.
    ///
    /// # Errors
    ///
    /// If `root` is out of range, or an array that is written overlaps itself.
    #[doc(alias = "bcast")]
    #[track_caller]
    pub fn broadcast<T, O: Mutable>(&self, array: &mut ArrayBase<T, O>, root: usize) -> Result<()> {
        let (wire, array, is_root) = (self.wire.live()?, &array.raw, root == self.rank());
        let mut staging = if is_root { &self.outgoing } else { &self.incoming }.borrow_mut();
        let staged = match expect_rank("broadcast", root, self.size()) {
            Ok(()) if is_root => staging.source(array, self.reach()),
            Ok(()) => staging.target(array, self.reach()),
            Err(why) => Err(why),
        };
        let label = Label::new(format_args!("`broadcast` from rank {root}"), Some(array));
        let staged = agree(wire, label, staged)?;
        wire.broadcast(&staged, root);
        if is_root { Ok(()) } else { staged.deliver() }
    }

    /// Combines the ranks' arrays element by element, into a new one on the same device. 16-bit floats
    /// are combined as `f32`, and rounded once.
    ///
    /// # Errors
    ///
    /// If the elements are structs.
    #[doc(alias = "allreduce")]
    #[track_caller]
    pub fn all_reduce<T, O>(&self, array: &ArrayBase<T, O>, op: Op) -> Result<Array<T>> {
        self.reduce(&array.raw, op, false).map(Array::from_raw)
    }

    /// As [`all_reduce`](Self::all_reduce), and overwrites the array with the result.
    ///
    /// # Errors
    ///
    /// If the elements are structs, or the array overlaps itself.
    #[track_caller]
    pub fn all_reduce_in_place<T, O: Mutable>(
        &self,
        array: &mut ArrayBase<T, O>,
        op: Op,
    ) -> Result<()> {
        self.reduce(&array.raw, op, true).map(drop)
    }

    /// Waits until the work of all ranks is over. Meanwhile this rank answers each collective call of the
    /// others, which gives them an error where they would wait for ever.
    pub(super) fn leave(self) -> Result<()> {
        let wire = self.wire.live()?;
        while agree(wire, Label::new(format_args!("{LEFT}"), None), Ok(())).is_err() {}
        Ok(())
    }

    #[track_caller]
    fn reduce(&self, array: &Strided, op: Op, in_place: bool) -> Result<Strided> {
        let wire = self.wire.live()?;
        let (mut sources, mut targets) = (self.outgoing.borrow_mut(), self.incoming.borrow_mut());
        let operands = Operands::of(array, op, in_place);
        let staged = match &operands {
            Ok(operands) => operands.stage(&mut sources, &mut targets),
            Err(why) => Err(why.clone()),
        };
        let label = Label::new(format_args!("`all_reduce` with {op:?}"), Some(array));
        let [from, to] = agree(wire, label, staged)?;
        let Operands { target, combiner, .. } = operands.as_ref().map_err(Error::clone)?;
        wire.all_reduce(&from, &to, combiner);
        to.deliver()?;

        let result = DynArray::from_raw(target.clone());
        let narrow = match array.dtype() {
            DType::F8E4M3 => result.cast::<f8e4m3>()?.into_dyn(),
            DType::F8E5M2 => result.cast::<f8e5m2>()?.into_dyn(),
            DType::F16 => result.cast::<f16>()?.into_dyn(),
            DType::BF16 => result.cast::<bf16>()?.into_dyn(),
            _ => return Ok(result.raw),
        };
        if in_place {
            DynArray::from_raw(array.clone()).copy_from(&narrow)?;
        }
        Ok(narrow.raw)
    }
}

/// What an all-reduce reads and writes.
struct Operands {
    /// `None` if that is the target.
    source: Option<Strided>,
    target: Strided,
    combiner: Combiner,
}

impl Operands {
    fn of(array: &Strided, op: Op, in_place: bool) -> Result<Self> {
        refuse_captures(array.device())?;
        if in_place {
            expect_writable(array)?;
        }
        let (source, target) = match array.dtype() {
            dtype if dtype.is_narrow_float() => {
                (None, DynArray::from_raw(array.clone()).cast::<f32>()?.raw)
            }
            _ if in_place => (None, array.clone()),
            dtype => {
                let fresh =
                    Strided::fresh(&array.device().stream(), dtype, array.layout().shape())?;
                (Some(array.clone()), fresh)
            }
        };
        Ok(Self { source, combiner: Combiner::new(op, target.dtype())?, target })
    }

    /// On the host, where the arithmetic is. A CUDA-aware Open MPI would only make the same copies.
    #[track_caller]
    fn stage<'a>(
        &'a self,
        sources: &'a mut Staging,
        targets: &'a mut Staging,
    ) -> Result<[Staged<'a>; 2]> {
        let from = match &self.source {
            Some(source) => sources.source(source, Reach::Host)?,
            None => sources.copy_of(&self.target, Reach::Host)?,
        };
        Ok([from, targets.target(&self.target, Reach::Host)?])
    }
}

/// Returns `ready` if all ranks are, and have this label. That takes one small all-reduce, of a hash.
fn agree<R>(wire: Live, label: Label, ready: Result<R>) -> Result<R> {
    let label = match &ready {
        Ok(_) => label,
        Err(why) => Label::new(format_args!("{FAILED}{why}"), None),
    };
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&label);
    if wire.is_unanimous(hash as i64) {
        return ready;
    }
    let (labels, ready) = (wire.gather(&label), ready?);
    for (rank, other) in labels.iter().enumerate() {
        if let Some(why) = other.text().strip_prefix(FAILED) {
            bail!(Mpi, "{} failed on rank {rank}: {why}", label.call());
        } else if other.text() == LEFT && label.text() != LEFT {
            bail!(Mpi, "{}: rank {rank} has finished its work without this call", label.call());
        }
    }
    // Programs from different compilers may hash equal labels differently.
    let first = &labels[0];
    let Some(rank) = labels.iter().position(|other| other != first) else { return Ok(ready) };
    let other = &labels[rank];
    let message = if first.call() == other.call() {
        format!(
            "{}: rank 0 has {}, but rank {rank} has {}",
            first.call(),
            first.array(),
            other.array()
        )
    } else {
        format!("rank 0 calls {}, but rank {rank} calls {}", first.call(), other.call())
    };
    Err(Error::new(first.difference(other), message))
}
