//! Groups of the ranks of an MPI job, and MPI as their link where NCCL cannot be.
//!
//! The link works on the host's memory. Ranks first compare labels, for which they wait only until the timeout. Once those
//! agree, all ranks are in the same call, and the elements move.

use std::ffi::c_int;
use std::mem::{self, ManuallyDrop};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};
use std::{ptr, slice};

use mpi::ffi;
use xp_jit::ranks::{self, Breakdown, Buffer, Bytes, Call, Label, Link, Op, Transfer, Word, nccl};
use xp_jit::{DType, Device, Error, Result, Stream, bail};

use super::op::Combiner;
use super::wire::{Wire, pieces_at};
use super::{Comm, refuse_captures};
use crate::Array;
use crate::group::{Group, GroupId};

/// The link has a communicator of its own. These tags keep a message that is yet to be received out of a collective call.
const MESSAGE: c_int = 0;
const PART: c_int = 1;

impl Group {
    /// The group of the ranks of `comm`, all of which make this call, each on its [current](Device::current) device.
    ///
    /// NCCL carries the group's calls if every rank has one of NVIDIA's GPUs to itself. Otherwise MPI does, through the host's
    /// memory, and only on the thread that made the group. Where that is for want of NCCL or of GPUs, rank 0 warns of it.
    ///
    /// # Errors
    ///
    /// If MPI is finalised, a graph is being captured, or `XP_GROUP_TIMEOUT` is not a number of seconds.
    pub fn new(comm: &Comm) -> Result<Self> {
        let (device, timeout) = (Device::current()?, ranks::timeout()?);
        refuse_captures(device)?;
        if comm.wire.live()?.is_unanimous(nccl::serves(device).into()) && nccl::serves(device) {
            match over_nccl(comm, device) {
                Ok(group) => return Ok(group),
                Err(why) if comm.rank() == 0 => {
                    xp_jit::warn(format_args!(
                        "a group passes its arrays through the host, since NCCL cannot be used: {why}"
                    ));
                }
                Err(_) => {}
            }
        }
        let own = if device.ordinal().is_some() { Device::cpu() } else { device };
        let link = MpiLink {
            wire: ManuallyDrop::new(comm.wire.duplicate()?),
            home: thread::current().id(),
            timeout,
            failure: OnceLock::new(),
            scratch: Buffer::new(&own.stream(), 0)?,
        };
        Ok(Self::over(Arc::new(link), comm.rank(), comm.size(), device))
    }
}

/// Either all ranks get a group, or all get an error.
fn over_nccl(comm: &Comm, device: Device) -> Result<Group> {
    fn on_all<R>(comm: &Comm, outcome: Result<R>) -> Result<R> {
        if !comm.wire.live()?.is_unanimous(outcome.is_ok().into()) && outcome.is_ok() {
            bail!(Mpi, "it fails on another rank");
        }
        outcome
    }
    let id = nccl::expect_usable(device)
        .and_then(|()| (comm.rank() == 0).then(GroupId::new).transpose());
    let id = on_all(comm, id)?.map_or([0; nccl::ID_BYTES], |id| id.0);
    let mut bytes = Device::cpu().scope(|| Array::from_slice(id.len(), &id))?;
    comm.broadcast(&mut bytes, 0)?;
    let id = GroupId(bytes.as_slice()?.try_into().expect("it has as many bytes"));
    on_all(comm, Group::join(&id, comm.rank(), comm.size()))
}

struct MpiLink {
    wire: ManuallyDrop<Wire>,
    /// The only thread that is known to be allowed to call MPI.
    home: ThreadId,
    timeout: Duration,
    failure: OnceLock<Error>,
    scratch: Buffer,
}

// SAFETY: only the thread `home` uses or frees the communicator.
unsafe impl Send for MpiLink {}
// SAFETY: as above.
unsafe impl Sync for MpiLink {}

impl Drop for MpiLink {
    fn drop(&mut self) {
        if thread::current().id() == self.home && self.failure.get().is_none() {
            // SAFETY: nothing uses the field after this.
            unsafe { ManuallyDrop::drop(&mut self.wire) };
        }
    }
}

impl Link for MpiLink {
    unsafe fn run(&self, _: &Stream, call: &Call) -> Result<()> {
        if thread::current().id() != self.home {
            bail!(Mpi, "a group over MPI serves only the thread that made it");
        }
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        self.wire.live()?;
        // SAFETY: the caller vouches for the bytes, and this thread may call MPI.
        let outcome = unsafe {
            match call.transfer {
                Transfer::Message(peers) => self.message(call, peers),
                _ => self.agree(&call.labels[0]).and_then(|()| self.collective(call)),
            }
        };
        outcome.map_err(|why| self.failure.get_or_init(|| why).clone())
    }

    fn heading_bytes(&self) -> usize {
        0
    }

    fn scratch(&self) -> &Buffer {
        &self.scratch
    }

    fn breakdown(&self) -> Option<Arc<dyn Breakdown>> {
        None
    }
}

/// The other rank, and the direction of the bytes.
#[derive(Clone, Copy)]
enum Way {
    To(usize),
    From(usize),
}

fn first(bytes: Bytes) -> *mut u8 {
    ptr::with_exposed_provenance_mut(bytes.address)
}

fn bytes_of<T>(values: &mut [T]) -> Bytes {
    Bytes { address: values.as_mut_ptr().expose_provenance(), len: size_of_val(values) }
}

/// # Safety
///
/// The bytes are valid, and nothing writes them meanwhile.
unsafe fn copy_of(bytes: Bytes) -> Vec<u8> {
    if bytes.len == 0 {
        return Vec::new();
    }
    // SAFETY: the caller promises the same.
    unsafe { slice::from_raw_parts(first(bytes), bytes.len) }.to_vec()
}

fn combiner(word: Word, op: Op) -> Result<Combiner> {
    let dtype = match word {
        Word::I8 => DType::I8,
        Word::U8 => DType::U8,
        Word::I32 => DType::I32,
        Word::U32 => DType::U32,
        Word::I64 => DType::I64,
        Word::U64 => DType::U64,
        Word::F32 => DType::F32,
        Word::F64 => DType::F64,
    };
    Combiner::new(op, dtype)
}

/// # Safety
///
/// For each method, MPI is running and this thread may call it. The bytes that it is given are as [`Link::run`] requires, and
/// stay valid until the requests that it makes for them are complete.
impl MpiLink {
    /// Begins to send or to receive some bytes, with a request for each piece.
    unsafe fn begin(
        &self,
        way: Way,
        bytes: Bytes,
        tag: c_int,
        requests: &mut Vec<ffi::MPI_Request>,
    ) {
        for (first, len) in pieces_at(first(bytes), bytes.len) {
            // SAFETY: see above.
            unsafe {
                let (byte, raw, mut request) =
                    (ffi::RSMPI_UINT8_T, self.wire.raw, ffi::RSMPI_REQUEST_NULL);
                match way {
                    Way::To(peer) => {
                        ffi::MPI_Isend(first, len, byte, peer as c_int, tag, raw, &mut request)
                    }
                    Way::From(peer) => {
                        ffi::MPI_Irecv(first, len, byte, peer as c_int, tag, raw, &mut request)
                    }
                };
                requests.push(request);
            }
        }
    }

    /// For requests whose other ends are known to be under way.
    unsafe fn wait(&self, mut requests: Vec<ffi::MPI_Request>) {
        // SAFETY: these are that many pending requests.
        unsafe {
            ffi::MPI_Waitall(
                requests.len() as c_int,
                requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            )
        };
    }

    /// Waits for requests that use only `memory`, and gives that back. After the timeout MPI may still use it, so it is leaked.
    unsafe fn wait_in_time<M>(&self, mut requests: Vec<ffi::MPI_Request>, memory: M) -> Result<M> {
        let (start, mut is_done) = (Instant::now(), 0);
        while start.elapsed() <= self.timeout {
            // SAFETY: these are that many pending requests.
            unsafe {
                ffi::MPI_Testall(
                    requests.len() as c_int,
                    requests.as_mut_ptr(),
                    &mut is_done,
                    ffi::RSMPI_STATUSES_IGNORE,
                )
            };
            if is_done != 0 {
                return Ok(memory);
            }
        }
        mem::forget(memory);
        Err(ranks::no_answer(self.wire.rank, self.timeout))
    }

    unsafe fn agree(&self, label: &Label) -> Result<()> {
        let own = [label.hash as i64, !label.hash as i64];
        let mut both = vec![own, [0; 2]];
        // SAFETY: each half has two such numbers, and the vector is kept until the request is complete.
        let both = unsafe {
            let (from, mut request) = (both.as_mut_ptr(), ffi::RSMPI_REQUEST_NULL);
            let (word, op) = (ffi::RSMPI_INT64_T, ffi::RSMPI_MAX);
            ffi::MPI_Iallreduce(
                from.cast(),
                from.add(1).cast(),
                2,
                word,
                op,
                self.wire.raw,
                &mut request,
            );
            self.wait_in_time(vec![request], both)?
        };
        if both[1] == own { Ok(()) } else { Err(ranks::disagreement(self.wire.rank, &label.text)) }
    }

    /// A copy is sent, since a send that has timed out may still be read.
    unsafe fn message(&self, call: &Call, [next, previous]: [Option<usize>; 2]) -> Result<()> {
        let ([told, expected], mut sends) = (&call.labels, Vec::new());
        // SAFETY: see above. What is sent is kept until its requests are complete, or leaked.
        unsafe {
            let mut sent = ManuallyDrop::new((vec![told.hash], copy_of(call.from)));
            if let Some(peer) = next {
                self.begin(Way::To(peer), bytes_of(&mut sent.0), MESSAGE, &mut sends);
                self.begin(Way::To(peer), bytes_of(&mut sent.1), MESSAGE, &mut sends);
            }
            if let Some(peer) = previous {
                let (mut heard, mut label, mut elements) = (vec![0u64], Vec::new(), Vec::new());
                self.begin(Way::From(peer), bytes_of(&mut heard), MESSAGE, &mut label);
                if self.wait_in_time(label, heard)? != [expected.hash] {
                    return Err(ranks::disagreement(self.wire.rank, &expected.text));
                }
                self.begin(Way::From(peer), call.to, MESSAGE, &mut elements);
                self.wait(elements);
            }
            self.wait_in_time(sends, ManuallyDrop::into_inner(sent)).map(drop)
        }
    }

    /// All ranks are in this call.
    unsafe fn collective(&self, &Call { transfer, from, to, .. }: &Call) -> Result<()> {
        let Wire { raw, rank, size, .. } = *self.wire;
        let part = |all: Bytes, at: usize| Bytes {
            address: all.address + at * (all.len / size),
            len: all.len / size,
        };
        let pairs = |from: Bytes, to: Bytes| {
            pieces_at(first(from), from.len).zip(pieces_at(first(to), to.len))
        };
        // SAFETY: see above. Each call or request is complete before this returns.
        unsafe {
            match transfer {
                Transfer::AllReduce(word, op) => {
                    let mut copy = (from.address == to.address).then(|| copy_of(from));
                    let from = copy.as_deref_mut().map_or(from, bytes_of);
                    combiner(word, op)?.with_op(|datatype, op| {
                        for ((from, len), (to, _)) in pairs(from, to) {
                            ffi::MPI_Allreduce(
                                from,
                                to,
                                len / word.size() as c_int,
                                datatype,
                                op,
                                raw,
                            );
                        }
                    });
                }
                Transfer::ReduceScatter(word, op) => combiner(word, op)?.with_op(|datatype, op| {
                    for root in 0..size {
                        for ((from, len), (to, _)) in pairs(part(from, root), to) {
                            ffi::MPI_Reduce(
                                from,
                                to,
                                len / word.size() as c_int,
                                datatype,
                                op,
                                root as c_int,
                                raw,
                            );
                        }
                    }
                }),
                Transfer::Broadcast(root) => {
                    let bytes = if root == rank { from } else { to };
                    for (first, len) in pieces_at(first(bytes), bytes.len) {
                        ffi::MPI_Bcast(first, len, ffi::RSMPI_UINT8_T, root as c_int, raw);
                    }
                }
                Transfer::AllGather | Transfer::AllToAll => {
                    let mut requests = Vec::new();
                    for peer in 0..size {
                        self.begin(Way::From(peer), part(to, peer), PART, &mut requests);
                        let sent = if matches!(transfer, Transfer::AllToAll) {
                            part(from, peer)
                        } else {
                            from
                        };
                        self.begin(Way::To(peer), sent, PART, &mut requests);
                    }
                    self.wait(requests);
                }
                Transfer::Message(_) => unreachable!("a message is no collective call"),
            }
        }
        Ok(())
    }
}
