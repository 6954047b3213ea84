//! Arrays from one rank to another.

use std::ffi::c_int;

use xp_jit::{Device, Error, Result, Strided, bail};

use super::label::Label;
use super::wire::End;
use super::{Comm, refuse_captures};
use crate::ArrayBase;
use crate::group::{expect_rank, refuse_waiting_for_itself};
use crate::ownership::Mutable;

/// The greatest that every MPI allows.
const LAST_TAG: u32 = 32767;

impl Comm {
    /// Sends an array to the rank `to`, which receives it with the same tag. It may wait until then, so
    /// two ranks that send to each other use [`send_receive`](Self::send_receive).
    ///
    /// # Errors
    ///
    /// If `to` is out of range or this rank, or `tag` is above 32,767. Nothing is sent then.
    #[track_caller]
    pub fn send<T, O>(&self, array: &ArrayBase<T, O>, to: usize, tag: u32) -> Result<()> {
        self.exchange("send", Some((&array.raw, to)), None, tag)
    }

    /// Overwrites an array with the next message that has this tag from the rank `from`.
    ///
    /// # Errors
    ///
    /// If the message has another shape or dtype. It is used up then, the array is unchanged, and the
    /// sender is not told. If the array overlaps itself, or as for [`send`](Self::send), nothing is
    /// received.
    #[track_caller]
    pub fn receive<T, O: Mutable>(
        &self,
        array: &mut ArrayBase<T, O>,
        from: usize,
        tag: u32,
    ) -> Result<()> {
        self.exchange("receive", None, Some((&array.raw, from)), tag)
    }

    /// Sends one array while it receives another, so that ranks in a row or a ring do not wait for each
    /// other for ever. Where there is no neighbour, `to` or `from` is `None`, and that array is left alone.
    /// Both may be this rank. The other ends may be plain sends and receives.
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
        tag: u32,
    ) -> Result<()> {
        let outgoing = to.into().map(|to| (&outgoing.raw, to));
        self.exchange("send_receive", outgoing, from.into().map(|from| (&incoming.raw, from)), tag)
    }

    /// Each is an array and the other rank. The caller borrows `incoming` mutably.
    #[track_caller]
    fn exchange(
        &self,
        call: &str,
        outgoing: Option<(&Strided, usize)>,
        incoming: Option<(&Strided, usize)>,
        tag: u32,
    ) -> Result<()> {
        let wire = self.wire.live()?;
        self.expect_route(call, [outgoing, incoming].map(|end| end.map(|(_, peer)| peer)), tag)?;
        let (mut sources, mut targets) = (self.outgoing.borrow_mut(), self.incoming.borrow_mut());
        let label = |array| Label::new(format_args!(""), Some(array));
        let outgoing = match outgoing {
            Some((array, peer)) => Some(End {
                peer,
                label: label(array),
                elements: sources.source(array, self.reach())?,
            }),
            None => None,
        };
        let incoming = match incoming {
            Some((array, peer)) => Some(End {
                peer,
                label: label(array),
                elements: targets.target(array, self.reach())?,
            }),
            None => None,
        };
        let refused = wire.exchange(outgoing.as_ref(), incoming.as_ref(), tag as c_int);
        let Some(End { peer, label, elements }) = incoming else { return Ok(()) };
        let Some(sent) = refused else { return elements.deliver() };
        let (theirs, ours) = (sent.array(), label.array());
        let message =
            format!("`{call}`: rank {peer} sent {theirs} with tag {tag}, but the array has {ours}");
        Err(Error::new(sent.difference(&label), message))
    }

    fn expect_route(&self, call: &str, peers: [Option<usize>; 2], tag: u32) -> Result<()> {
        // A rank without neighbours is told too.
        refuse_captures(Device::cpu())?;
        peers.iter().flatten().try_for_each(|&peer| expect_rank(call, peer, self.size()))?;
        if tag > LAST_TAG {
            bail!(Argument, "`{call}`: the tag is {tag}, and the limit is {LAST_TAG}");
        }
        refuse_waiting_for_itself(call, peers, self.rank())
    }
}
