//! A group's calls. Each checks its arguments, and hands the link contiguous arrays.

use std::sync::atomic::Ordering::Relaxed;

use xp_jit::ranks::{Label, Transfer, communicate};
use xp_jit::{Device, Layout, Result, Strided, bail};

use super::{Group, Op};
use crate::axes::List;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, DynArray};

/// The calls that all ranks make together. The arrays may have any layout, and are on the group's device.
impl Group {
    /// Combines the ranks' arrays element by element. Floats of 8 and 16 bits are combined as `f32`, and rounded once.
    ///
    /// # Errors
    ///
    /// If the elements are structs.
    #[doc(alias = "allreduce")]
    #[track_caller]
    pub fn all_reduce<T, O>(&self, array: &ArrayBase<T, O>, op: Op) -> Result<Array<T>> {
        self.collective(format_args!("`all_reduce` with {op:?}"), &array.raw, |label| {
            let result = self.fresh(&array.raw, array.shape())?;
            self.reduce(&array.raw, &result, op, label).map(|()| Array::from_raw(result))
        })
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
        self.collective(format_args!("`all_reduce` with {op:?}"), &array.raw, |label| {
            expect_writable(&array.raw)?;
            self.reduce(&array.raw, &array.raw, op, label)
        })
    }

    /// Combines the ranks' arrays as [`all_reduce`](Self::all_reduce) does, and gives rank `r` only `result[r]`.
    ///
    /// # Errors
    ///
    /// If the elements are structs, or the first axis does not have one place for each rank.
    #[track_caller]
    pub fn reduce_scatter<T, O>(&self, array: &ArrayBase<T, O>, op: Op) -> Result<Array<T>> {
        self.collective(format_args!("`reduce_scatter` with {op:?}"), &array.raw, |label| {
            let result = self.fresh(&array.raw, self.part_of("reduce_scatter", array.shape())?)?;
            self.reduce(&array.raw, &result, op, label).map(|()| Array::from_raw(result))
        })
    }

    /// All ranks' arrays, along a new first axis.
    #[doc(alias = "allgather")]
    #[track_caller]
    pub fn all_gather<T, O>(&self, array: &ArrayBase<T, O>) -> Result<Array<T>> {
        self.collective(format_args!("`all_gather`"), &array.raw, |label| {
            let shape: List<_> = [self.size].iter().chain(array.shape()).copied().collect();
            let result = self.fresh(&array.raw, &shape)?;
            // SAFETY: the result is new, and has a part for each rank.
            unsafe {
                self.pass(Transfer::AllGather, [Some(&array.raw), Some(&result)], both(label))
            }?;
            Ok(Array::from_raw(result))
        })
    }

    /// Sends `array[r]` to each rank `r`. What came from rank `r` is `result[r]`.
    ///
    /// # Errors
    ///
    /// If the first axis does not have one place for each rank.
    #[doc(alias = "alltoall")]
    #[track_caller]
    pub fn all_to_all<T, O>(&self, array: &ArrayBase<T, O>) -> Result<Array<T>> {
        self.collective(format_args!("`all_to_all`"), &array.raw, |label| {
            self.part_of("all_to_all", array.shape())?;
            let result = self.fresh(&array.raw, array.shape())?;
            // SAFETY: the result is new, and both arrays have a part for each rank.
            unsafe {
                self.pass(Transfer::AllToAll, [Some(&array.raw), Some(&result)], both(label))
            }?;
            Ok(Array::from_raw(result))
        })
    }

    /// Overwrites every other rank's array with that of the rank `root`.
    ///
    /// # Errors
    ///
    /// If `root` is out of range, or the array overlaps itself.
    #[doc(alias = "bcast")]
    #[track_caller]
    pub fn broadcast<T, O: Mutable>(&self, array: &mut ArrayBase<T, O>, root: usize) -> Result<()> {
        self.collective(format_args!("`broadcast` from rank {root}"), &array.raw, |label| {
            expect_rank("broadcast", root, self.size)?;
            expect_writable(&array.raw)?;
            let arrays =
                [root == self.rank, root != self.rank].map(|has| has.then_some(&array.raw));
            // SAFETY: only the root reads, and the others write an array that is borrowed mutably.
            unsafe { self.pass(Transfer::Broadcast(root), arrays, both(label)) }
        })
    }
}

/// The calls between two ranks. Messages from one rank to another arrive in the order in which they were sent.
impl Group {
    /// Sends an array to the rank `to`. Later work in the stream may wait until that rank has received it, so two ranks
    /// that send to each other use [`send_receive`](Self::send_receive).
    ///
    /// # Errors
    ///
    /// If `to` is out of range, or this rank.
    #[track_caller]
    pub fn send<T, O>(&self, array: &ArrayBase<T, O>, to: usize) -> Result<()> {
        self.message("send", [Some((&array.raw, to)), None])
    }

    /// Overwrites an array with the next message from the rank `from`, which has the same shape and dtype.
    ///
    /// # Errors
    ///
    /// If `from` is out of range or this rank, or the array overlaps itself.
    #[track_caller]
    pub fn receive<T, O: Mutable>(&self, array: &mut ArrayBase<T, O>, from: usize) -> Result<()> {
        self.message("receive", [None, Some((&array.raw, from))])
    }

    /// Sends one array while it receives another, so that ranks in a row or a ring do not wait for each other for ever.
    /// Where there is no neighbour, `to` or `from` is `None`, and that array is left alone. Both may be this rank. The other
    /// ends may be plain sends and receives.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send) and [`receive`](Self::receive).
    #[doc(alias = "sendrecv")]
    #[track_caller]
    pub fn send_receive<T, O, U, P: Mutable>(
        &self,
        outgoing: &ArrayBase<T, O>,
        to: impl Into<Option<usize>>,
        incoming: &mut ArrayBase<U, P>,
        from: impl Into<Option<usize>>,
    ) -> Result<()> {
        let ends = [
            to.into().map(|to| (&outgoing.raw, to)),
            from.into().map(|from| (&incoming.raw, from)),
        ];
        self.message("send_receive", ends)
    }
}

/// A collective call's label is both what a rank tells and what it expects.
pub(super) fn both(label: &Label) -> [Label; 2] {
    [label.clone(), label.clone()]
}

fn describe(array: &Strided) -> String {
    format!("shape {:?} of {}", array.layout().shape(), array.dtype())
}

pub(crate) fn expect_writable(array: &Strided) -> Result<()> {
    if array.layout().may_overlap() {
        bail!(Argument, "the array is written, but {}", array.layout().describe_overlap());
    }
    Ok(())
}

pub(crate) fn expect_rank(call: &str, rank: usize, size: usize) -> Result<()> {
    if rank >= size {
        bail!(Argument, "`{call}`: there is no rank {rank}; the last is {}", size - 1);
    }
    Ok(())
}

/// `peers` are the ranks that `rank` sends to and receives from.
pub(crate) fn refuse_waiting_for_itself(
    call: &str,
    peers: [Option<usize>; 2],
    rank: usize,
) -> Result<()> {
    let [to_itself, from_itself] = peers.map(|peer| peer == Some(rank));
    if to_itself != from_itself {
        bail!(
            Argument,
            "`{call}`: rank {rank} would wait for itself; use `send_receive` with it at both ends"
        );
    }
    Ok(())
}

/// New memory for a link, with room for its heading and then for the elements of some array.
struct Parcel {
    whole: Strided,
    elements: DynArray,
}

impl Parcel {
    fn new(device: Device, heading_bytes: usize, like: &Strided) -> Result<Self> {
        let (layout, skipped) = (
            Layout::contiguous(like.layout().shape())?,
            heading_bytes.div_ceil(like.dtype().size()),
        );
        let whole = DynArray::unfilled(device, like.dtype(), &[skipped + layout.len()])?.raw;
        let elements = whole.clone().with_layout(Layout::new(
            layout.shape(),
            layout.strides(),
            skipped as isize,
        )?)?;
        Ok(Self { whole, elements: DynArray::from_raw(elements) })
    }
}

impl Group {
    fn collective<R>(
        &self,
        call: std::fmt::Arguments,
        array: &Strided,
        work: impl FnOnce(&Label) -> Result<R>,
    ) -> Result<R> {
        let label =
            Label::new(format!("{call}, for {}", describe(array)), self.refusals.load(Relaxed));
        let outcome = self.expect_device(array).and_then(|()| work(&label));
        outcome.inspect_err(|_| _ = self.refusals.fetch_add(1, Relaxed))
    }

    /// Each end is an array and the other rank. The caller borrows the second array mutably.
    #[track_caller]
    fn message(&self, call: &str, ends: [Option<(&Strided, usize)>; 2]) -> Result<()> {
        let (arrays, peers) = (ends.map(|end| Some(end?.0)), ends.map(|end| Some(end?.1)));
        let refusals = [0, 1].map(|end| {
            let peer = peers[end].filter(|&peer| peer != self.rank)?;
            Some(&self.refused_messages.get(peer)?[end])
        });
        let label = |end: usize| {
            let count = refusals[end].map_or(0, |count| count.load(Relaxed));
            arrays[end]
                .map(|array| Label::new(format!("a message, of {}", describe(array)), count))
                .unwrap_or_default()
        };
        let mut outcome = self.check_message(call, arrays, peers);
        if outcome.is_ok() && peers != [None; 2] {
            // SAFETY: each array has its peer. The second is borrowed mutably, so it does not overlap the first.
            outcome = unsafe { self.pass(Transfer::Message(peers), arrays, [0, 1].map(label)) };
        }
        outcome.inspect_err(|_| {
            refusals.iter().flatten().for_each(|count| _ = count.fetch_add(1, Relaxed))
        })
    }

    fn check_message(
        &self,
        call: &str,
        arrays: [Option<&Strided>; 2],
        peers: [Option<usize>; 2],
    ) -> Result<()> {
        arrays.iter().flatten().try_for_each(|array| self.expect_device(array))?;
        arrays[1].map_or(Ok(()), expect_writable)?;
        peers.iter().flatten().try_for_each(|&peer| expect_rank(call, peer, self.size))?;
        refuse_waiting_for_itself(call, peers, self.rank)
    }

    /// Makes a transfer, through contiguous copies of the arrays that the link cannot take as they are.
    ///
    /// # Safety
    ///
    /// As for [`communicate`].
    #[track_caller]
    pub(super) unsafe fn pass(
        &self,
        transfer: Transfer,
        [from, to]: [Option<&Strided>; 2],
        labels: [Label; 2],
    ) -> Result<()> {
        let device = self.link.scratch().device();
        let heading =
            if matches!(transfer, Transfer::Message(_)) { self.link.heading_bytes() } else { 0 };
        let needs_a_copy = |array: &&Strided| {
            heading > 0 || array.device() != device || !array.layout().is_contiguous()
        };
        let parcel = |array: Option<&Strided>| {
            array.filter(needs_a_copy).map(|like| Parcel::new(device, heading, like)).transpose()
        };
        let (mut source, target) = (parcel(from)?, parcel(to)?);
        if let (Some(source), Some(from)) = (&mut source, from) {
            source.elements.copy_from(&DynArray::from_raw(from.clone()))?;
        }
        let arrays = [
            source.as_ref().map(|copy| &copy.whole).or(from),
            target.as_ref().map(|copy| &copy.whole).or(to),
        ];
        self.team
            .iter()
            .try_for_each(|team| team.compare(self.rank, self.size, transfer, &labels))?;
        // SAFETY: the caller promises the same. The parcels are new, and have the arrays' sizes after the link's heading.
        unsafe { communicate(&self.link, transfer, arrays, labels) }?;
        to.zip(target).map_or(Ok(()), |(to, target)| {
            DynArray::from_raw(to.clone()).copy_from(&target.elements)
        })
    }

    /// An array of this shape with the dtype of `like`, which is yet to be filled.
    pub(super) fn fresh(&self, like: &Strided, shape: &[usize]) -> Result<Strided> {
        Strided::fresh(&self.device.stream(), like.dtype(), shape)
    }

    /// The shape of one rank's part of an array.
    fn part_of<'a>(&self, call: &str, shape: &'a [usize]) -> Result<&'a [usize]> {
        match shape {
            [parts, part @ ..] if *parts == self.size => Ok(part),
            _ => bail!(
                Shape,
                "`{call}` needs a first axis of length {}, with a part for each rank, but the array has shape {shape:?}",
                self.size
            ),
        }
    }

    fn expect_device(&self, array: &Strided) -> Result<()> {
        if array.device() != self.device {
            bail!(
                Device,
                "the array is on {}, but the group is on {}",
                array.device(),
                self.device
            );
        }
        Ok(())
    }
}
