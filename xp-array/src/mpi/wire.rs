//! The calls into MPI that move bytes.
//!
//! A message is its label and then its elements, in pieces, all with one tag; MPI keeps them in order.
//! No call here returns a failure, or leaves MPI with an address: the communicator's errors are fatal.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;

use mpi::ffi;
use mpi::traits::Communicator;
use smallvec::SmallVec;
use xp_jit::Result;

use super::job::expect_running;
use super::label::{LONGEST, Label};
use super::op::Combiner;
use super::staging::Staged;

/// MPI counts in 32 bits. This is far less, so that a refused message is read into little memory. Any
/// number's size divides it.
const PIECE: usize = 16 << 20;

/// A communicator of xp's own.
pub(super) struct Wire {
    pub raw: ffi::MPI_Comm,
    pub rank: usize,
    pub size: usize,
    /// The thread that made it is known to be allowed to call MPI.
    _stays: PhantomData<*const ()>,
}

/// A [`Wire`] while MPI is running.
#[derive(Clone, Copy)]
pub(super) struct Live<'a>(&'a Wire);

/// One end of a message.
pub(super) struct End<'a> {
    pub peer: usize,
    pub label: Label,
    pub elements: Staged<'a>,
}

/// The start and the length of each piece.
fn pieces(len: usize) -> impl Iterator<Item = (usize, c_int)> {
    (0..len).step_by(PIECE).map(move |start| (start, PIECE.min(len - start) as c_int))
}

/// The address and the length of each piece of some bytes.
pub(super) fn pieces_at(first: *mut u8, len: usize) -> impl Iterator<Item = (*mut c_void, c_int)> {
    pieces(len).map(move |(start, len)| (first.wrapping_add(start).cast(), len))
}

impl Staged<'_> {
    fn pieces(&self) -> impl Iterator<Item = (*mut c_void, c_int)> {
        pieces_at(self.first, self.len)
    }
}

impl Wire {
    /// The caller has checked that this thread may use the communicator.
    pub(super) fn new(communicator: &impl Communicator) -> Self {
        let mut raw = communicator.as_raw();
        // SAFETY: the communicator is live, and the first call puts its duplicate in `raw`.
        unsafe {
            let outcome = ffi::MPI_Comm_dup(communicator.as_raw(), &mut raw);
            if outcome != 0 {
                communicator.abort(outcome);
            }
            ffi::MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_ARE_FATAL);
        }
        let (rank, size) = (communicator.rank() as usize, communicator.size() as usize);
        Self { raw, rank, size, _stays: PhantomData }
    }

    /// Another communicator of the same ranks, all of which make this call.
    pub(super) fn duplicate(&self) -> Result<Self> {
        let mut raw = self.live()?.0.raw;
        // SAFETY: the communicator is live, and its errors are fatal. The call puts its duplicate in `raw`.
        unsafe { ffi::MPI_Comm_dup(self.raw, &mut raw) };
        Ok(Self { raw, rank: self.rank, size: self.size, _stays: PhantomData })
    }

    pub(super) fn live(&self) -> Result<Live<'_>> {
        expect_running().map(|()| Live(self))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if self.live().is_ok() {
            // SAFETY: MPI is running, and nothing else has the handle.
            unsafe { ffi::MPI_Comm_free(&mut self.raw) };
        }
    }
}

impl Live<'_> {
    /// Sends and receives at once. A message with another label than expected is thrown away, and that
    /// label returned. `incoming` is a target.
    pub(super) fn exchange(
        self,
        outgoing: Option<&End>,
        incoming: Option<&End>,
        tag: c_int,
    ) -> Option<Label> {
        let mut requests = SmallVec::<[_; 2]>::new();
        if let Some(End { peer, label, elements }) = outgoing {
            let label = (label.text().as_ptr().cast_mut().cast(), label.text().len() as c_int);
            for (first, len) in [label].into_iter().chain(elements.pieces()) {
                // SAFETY: the bytes are borrowed until the wait below, and nothing unwinds before it.
                unsafe {
                    let (byte, mut request) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_REQUEST_NULL);
                    ffi::MPI_Isend(first, len, byte, *peer as c_int, tag, self.0.raw, &mut request);
                    requests.push(request);
                }
            }
        }
        let refused = incoming.and_then(|end| self.receive(end, tag));
        let count = requests.len() as c_int;
        // SAFETY: these are that many pending requests.
        unsafe { ffi::MPI_Waitall(count, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE) };
        refused
    }

    fn receive(self, end: &End, tag: c_int) -> Option<Label> {
        // SAFETY: each call below passes bytes that MPI alone may use until it returns.
        let fill = |(first, len): (*mut c_void, c_int)| unsafe {
            let (byte, peer) = (ffi::RSMPI_UINT8_T, end.peer as c_int);
            ffi::MPI_Recv(first, len, byte, peer, tag, self.0.raw, ffi::RSMPI_STATUS_IGNORE);
        };
        let mut buffer = [0; LONGEST];
        fill((buffer.as_mut_ptr().cast(), LONGEST as c_int));
        let label = Label::read(&buffer);
        if label == end.label {
            end.elements.pieces().for_each(fill);
            return None;
        }
        // Otherwise the sender would wait for ever, and the next call take elements for a label.
        let mut bin = vec![0u8; label.byte_len().min(PIECE)];
        pieces(label.byte_len()).for_each(|(_, len)| fill((bin.as_mut_ptr().cast(), len)));
        Some(label)
    }

    /// Whether all ranks pass the same number.
    pub(super) fn is_unanimous(self, number: i64) -> bool {
        let (own, mut greatest) = ([number, !number], [0i64; 2]);
        let (from, to) = (own.as_ptr().cast(), greatest.as_mut_ptr().cast());
        // SAFETY: both have two such numbers.
        unsafe { ffi::MPI_Allreduce(from, to, 2, ffi::RSMPI_INT64_T, ffi::RSMPI_MAX, self.0.raw) };
        greatest[0] == !greatest[1]
    }

    /// The label of each rank.
    pub(super) fn gather(self, label: &Label) -> Vec<Label> {
        let (mut own, mut all) = ([0; LONGEST], vec![0; LONGEST * self.0.size]);
        own[..label.text().len()].copy_from_slice(label.text().as_bytes());
        let (from, to, len) = (own.as_ptr().cast(), all.as_mut_ptr().cast(), LONGEST as c_int);
        // SAFETY: `all` has room for as many bytes from each rank as `own` has.
        unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            ffi::MPI_Allgather(from, len, byte, to, len, byte, self.0.raw);
        }
        all.chunks(LONGEST).map(Label::read).collect()
    }

    /// The ranks agree on the length. Except on `root`, the elements are a target.
    pub(super) fn broadcast(self, elements: &Staged, root: usize) {
        for (first, len) in elements.pieces() {
            // SAFETY: the piece is valid, and MPI writes it only where it is a target.
            unsafe { ffi::MPI_Bcast(first, len, ffi::RSMPI_UINT8_T, root as c_int, self.0.raw) };
        }
    }

    /// The ranks agree on the length and the combiner. Both are the host's, and `to` is a target.
    pub(super) fn all_reduce(self, from: &Staged, to: &Staged, combiner: &Combiner) {
        assert_eq!(from.len, to.len);
        combiner.with_op(|datatype, op| {
            for ((from, len), (to, _)) in from.pieces().zip(to.pieces()) {
                let count = len / combiner.dtype.size() as c_int;
                // SAFETY: the pieces are valid, distinct and equally long.
                unsafe { ffi::MPI_Allreduce(from, to, count, datatype, op, self.0.raw) };
            }
        });
    }
}
