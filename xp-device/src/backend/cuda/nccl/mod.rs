//! NCCL, as the link between the ranks of a group.
//!
//! NCCL trusts its ranks to agree, and hangs or gives wrong numbers if they do not. So the ranks' labels travel with each
//! call, and the small kernels of steps.ptx compare them and count the call's progress. That all happens on the GPU, so
//! the host does not wait, and a graph's replays are checked too.

mod sys;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr, thread};

use self::sys::{RawComm, data_type, operator};
use self::watch::Communicator;
use super::capture::Captured;
use super::graph::Builder;
use super::sys::CUstream;
use super::{Cuda, Gpu, Queue};
use crate::backend::gpu::calls::Code;
use crate::backend::gpu::driver::GraphBuilder;
use crate::ranks::{Breakdown, Bytes, Call, Link, Op, Transfer, Word};
use crate::runtime::interface::{BackendFunction, BackendModule, BackendQueue};
use crate::runtime::order::ordered;
use crate::{Buffer, Device, Grid, Params, Result, Stream, Use, bail, error, peeking};
pub(super) use sys::load;

/// The size of the id by which ranks find each other.
pub const ID_BYTES: usize = 128;

const STEPS: &str = concat!(include_str!("steps.ptx"), "\0");
/// The places in the scratch memory of this rank's label and of those that it hears, and the size of each. See steps.ptx.
const TOLD: usize = 0;
const HEARD: usize = 32;
const LABEL_BYTES: usize = 24;

/// Makes an id. This process then listens for the ranks that join with it.
///
/// # Errors
///
/// If NCCL is missing, or finds no network.
pub fn new_id() -> Result<[u8; ID_BYTES]> {
    load()?;
    let mut id = sys::Id([0; ID_BYTES]);
    // SAFETY: the call fills in its argument.
    match unsafe { sys::ncclGetUniqueId(&mut id) } {
        0 => Ok(id.0),
        code => Err(sys::describe("making a group's id", code)),
    }
}

fn gpu_of(device: Device) -> Option<&'static Gpu> {
    Gpu::behind(device.backend()).filter(|gpu| gpu.is_of(&Cuda))
}

/// Whether the device is one of NVIDIA's GPUs, which are those that NCCL serves.
pub fn serves(device: Device) -> bool {
    gpu_of(device).is_some()
}

/// Checks that NCCL can be had for the device.
///
/// # Errors
///
/// If the device is not one of NVIDIA's GPUs, or NCCL is missing.
pub fn expect_usable(device: Device) -> Result<()> {
    if !serves(device) {
        bail!(
            Unsupported,
            "NCCL needs one of NVIDIA's GPUs, not {device}; elsewhere `Group::new` makes a group over MPI"
        );
    }
    load().map(drop)
}

/// Waits until all `size` ranks have joined with this id. `rank` is below `size`, and both fit in 31 bits.
///
/// # Errors
///
/// As for [`expect_usable`]; or if NCCL fails, or the others do not come in time.
pub fn join(device: Device, id: [u8; ID_BYTES], rank: usize, size: usize) -> Result<Arc<dyn Link>> {
    expect_usable(device)?;
    let (gpu, stream) = (gpu_of(device).expect("NCCL serves it"), device.stream());
    stream.refuse_captures("joining a group")?;
    // SAFETY: the text is whole, and ends in a NUL.
    let module = unsafe { device.backend().load(STEPS.as_bytes()) }?;
    let steps = [module.function("begin")?, module.function("compare")?, module.function("end")?];
    let scratch = Buffer::new(&stream, HEARD + size * LABEL_BYTES)?;
    scratch.clear(&stream, scratch.len())?;
    scratch.use_as_scratch();
    let (_current, calm) = (gpu.enter()?, gpu.alarm().load(Ordering::Acquire));
    gpu.leave_room()?;
    let communicator = Some(Communicator::join(gpu, sys::Id(id), rank, size)?);
    Ok(Arc::new(Nccl {
        gpu,
        size,
        rank,
        communicator,
        scratch,
        calm,
        steps,
        module,
        is_captured: false.into(),
        is_connected: (0..size).map(|peer| (peer == rank).into()).collect(),
    }))
}

struct Nccl {
    gpu: &'static Gpu,
    rank: usize,
    size: usize,
    /// `None` only while the link is dropped.
    communicator: Option<Communicator>,
    scratch: Buffer,
    /// The GPU's alarm when the link was made.
    calm: u32,
    /// The kernels `begin`, `compare` and `end`, and their module.
    steps: [Box<dyn BackendFunction>; 3],
    module: Box<dyn BackendModule>,
    /// Whether another library's graph has some of the calls.
    is_captured: AtomicBool,
    /// For each rank, whether [`connect`](Self::connect) has served it.
    is_connected: Vec<AtomicBool>,
}

impl Nccl {
    fn communicator(&self) -> &Communicator {
        self.communicator.as_ref().expect("the link is not being dropped")
    }

    fn label(&self, at: usize) -> Bytes {
        Bytes { address: self.scratch.address() + at, len: LABEL_BYTES }
    }

    /// Connects this rank to these in both directions, before its first message with each.
    ///
    /// NCCL connects two ranks in their first call, and fails if one then sends and receives while the other does only one of
    /// those. So both first capture an exchange with the other. That makes the connections, and is never run.
    fn connect(&self, peers: [Option<usize>; 2]) -> Result<()> {
        let is_new = |&peer: &usize| !self.is_connected[peer].swap(true, Ordering::Relaxed);
        let new: Vec<_> = peers.into_iter().flatten().filter(is_new).collect();
        if new.is_empty() {
            return Ok(());
        }
        let (aside, from, to) =
            (Stream::new(self.scratch.device())?, self.label(TOLD), self.label(HEARD));
        let exchange = |peer| Call {
            transfer: Transfer::Message([Some(peer); 2]),
            from,
            to,
            labels: Default::default(),
        };
        // SAFETY: the bytes lie in the scratch memory, and nothing runs.
        let on = |stream| unsafe {
            self.ask(stream, |comm, stream| {
                new.iter().try_for_each(|&peer| self.transfer(&exchange(peer), comm, stream))
            })
        };
        Captured::on(Queue::behind(&aside).raw(), on).map(drop)
    }

    /// Queues one of the kernels, whose parameters are the status, the scratch memory, and these.
    ///
    /// # Safety
    ///
    /// They are that kernel's, and the use of the scratch memory has been put in order.
    unsafe fn step(
        &self,
        stream: &Stream,
        kernel: &dyn BackendFunction,
        more: &[u64],
    ) -> Result<()> {
        let status = ptr::from_ref(self.communicator().health.status).expose_provenance();
        let own = [status as u64, self.scratch.address() as u64];
        let params: Vec<_> =
            own.iter().chain(more).map(|word| ptr::from_ref(word).cast()).collect();
        self.module.arm(stream, &mut Params::default())?;
        // SAFETY: the kernel touches only the status, which is never freed, the alarm, the scratch memory and a message's
        // heading.
        unsafe {
            kernel.launch(
                stream,
                &Grid { scheduled: false, ..Grid::of_schedule(1, 1) },
                &params,
                &[],
            )
        }
    }

    /// Has NCCL queue `calls`, as one group.
    ///
    /// # Safety
    ///
    /// Those calls are sound with a live communicator and this open stream.
    unsafe fn ask(
        &self,
        stream: CUstream,
        calls: impl Fn(RawComm, CUstream) -> Result<(), Code>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the calls, and the group is always ended.
        unsafe {
            self.communicator().call("calling other ranks", |&mut raw| {
                sys::ncclGroupStart();
                let (queued, ended) = (calls(raw, stream), sys::ncclGroupEnd());
                queued.err().unwrap_or(ended)
            })
        }
    }

    /// Queues a transfer, or adds it to the graph that the queue builds.
    ///
    /// # Safety
    ///
    /// As for [`Link::run`].
    unsafe fn queue(&self, queue: &Queue, call: &Call) -> Result<()> {
        // SAFETY: the caller vouches for the call.
        let on =
            |stream| unsafe { self.ask(stream, |comm, stream| self.transfer(call, comm, stream)) };
        match Builder::of(queue) {
            // NCCL joins streams of its own to the capture, so that has to be in the primary context.
            Some(mut builder) => builder.append_captured(&Captured::on(queue.raw(), on)?),
            None => on(queue.raw()),
        }
    }

    /// Asks for the transfer itself.
    ///
    /// # Safety
    ///
    /// As for [`Link::run`], within a group of NCCL's.
    unsafe fn transfer(
        &self,
        &Call { transfer, from, to, .. }: &Call,
        comm: RawComm,
        stream: CUstream,
    ) -> Result<(), Code> {
        let (byte, label) = (data_type(Word::U8), |at| self.label(at));
        let asked = |code| if matches!(code, 0 | sys::IN_PROGRESS) { Ok(()) } else { Err(code) };
        // SAFETY: the caller vouches for the bytes, and the labels lie within the scratch memory.
        unsafe {
            let send = |Bytes { address, len }, peer: usize| {
                asked(sys::ncclSend(address, len, byte, peer as i32, comm, stream))
            };
            let receive = |Bytes { address, len }, peer: usize| {
                asked(sys::ncclRecv(address, len, byte, peer as i32, comm, stream))
            };
            match transfer {
                Transfer::Message([next, previous]) => {
                    next.map_or(Ok(()), |peer| send(from, peer))?;
                    previous.map_or(Ok(()), |peer| receive(to, peer))
                }
                // Parts travel as messages do. Their labels show if one of those, which was never received, takes a part's place.
                Transfer::AllToAll => (0..self.size).try_for_each(|peer| {
                    let len = from.len / self.size;
                    let part = |all: Bytes| Bytes { address: all.address + peer * len, len };
                    send(label(TOLD), peer).and_then(|()| send(part(from), peer))?;
                    receive(label(HEARD + peer * LABEL_BYTES), peer)
                        .and_then(|()| receive(part(to), peer))
                }),
                Transfer::AllReduce(word, op) | Transfer::ReduceScatter(word, op) => {
                    let is_whole = matches!(transfer, Transfer::AllReduce(..));
                    let reduce = if is_whole { sys::ncclAllReduce } else { sys::ncclReduceScatter };
                    let (count, word, op) = (to.len / word.size(), data_type(word), operator(op));
                    asked(reduce(from.address, to.address, count, word, op, comm, stream))
                }
                Transfer::AllGather => asked(sys::ncclAllGather(
                    from.address,
                    to.address,
                    from.len,
                    byte,
                    comm,
                    stream,
                )),
                Transfer::Broadcast(root) => {
                    let Bytes { address, len } = if root == self.rank { from } else { to };
                    asked(sys::ncclBroadcast(
                        address,
                        address,
                        len,
                        byte,
                        root as i32,
                        comm,
                        stream,
                    ))
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Link::run`].
    unsafe fn run_steps(&self, stream: &Stream, call: &Call) -> Result<()> {
        let (queue, [begin, compare, end]) = (Queue::behind(stream), &self.steps);
        let ([told, expected], alarm) =
            (&call.labels, self.gpu.alarm().as_ptr().expose_provenance());
        let [from, to] = [TOLD, HEARD].map(|at| self.label(at));
        let labels = Call {
            transfer: Transfer::AllReduce(Word::U64, Op::Max),
            from,
            to,
            labels: Default::default(),
        };
        // SAFETY: the caller vouches for the call, and each kernel gets the parameters that steps.ptx gives it.
        unsafe {
            let transfer = |call| self.queue(queue, call);
            let compare = |first: Bytes, count: usize| {
                self.step(stream, &**compare, &[first.address as u64, count as u64, expected.hash])
            };
            let begin = |label: Bytes| {
                self.step(
                    stream,
                    &**begin,
                    &[label.address as u64, told.hash, alarm as u64, self.calm.into()],
                )
            };
            if let Transfer::Message(peers @ [next, previous]) = call.transfer {
                self.connect(peers)?;
                begin(next.map_or(from, |_| call.from)).and_then(|()| transfer(call))?;
                previous.map_or(Ok(()), |_| compare(call.to, 1))?;
            } else {
                begin(from).and_then(|()| transfer(&labels)).and_then(|()| compare(to, 1))?;
                match call.transfer {
                    _ if call.from.len == 0 && call.to.len == 0 => Ok(()),
                    Transfer::AllToAll => transfer(call).and_then(|()| compare(to, self.size)),
                    _ => transfer(call),
                }?;
            }
            self.step(stream, &**end, &[])
        }
    }
}

impl Link for Nccl {
    unsafe fn run(&self, stream: &Stream, call: &Call) -> Result<()> {
        let (queue, health, _current) =
            (Queue::behind(stream), &self.communicator().health, self.gpu.enter()?);
        health.expect_label(&call.labels[1]);
        if let Some(mut builder) = Builder::of(queue) {
            let breakdowns = &mut builder.record()?.breakdowns;
            if !breakdowns.iter().any(|known| ptr::addr_eq(Arc::as_ptr(known), Arc::as_ptr(health)))
            {
                breakdowns.push(health.clone());
            }
        }
        self.is_captured.fetch_or(queue.is_capturing(), Ordering::Relaxed);
        // SAFETY: the caller promises the same.
        unsafe { self.run_steps(stream, call) }.map_err(|why| health.fail(why))
    }

    /// A message and its label are one send. NCCL would hold back a second send until the call's first receive is done, and the
    /// other rank may need the whole message before it sends anything.
    fn heading_bytes(&self) -> usize {
        LABEL_BYTES
    }

    fn scratch(&self) -> &Buffer {
        &self.scratch
    }

    fn breakdown(&self) -> Option<Arc<dyn Breakdown>> {
        Some(self.communicator().health.clone())
    }
}

impl Drop for Nccl {
    fn drop(&mut self) {
        let communicator = self.communicator.take().expect("it is dropped once");
        if *self.is_captured.get_mut() {
            return mem::forget(communicator);
        } else if thread::panicking() {
            communicator.health.fail(error!(Mpi, "rank {} has panicked", self.rank));
        }
        // The other ranks still need what this one has queued. The communicator's thread sees to it that the wait ends.
        let uses = &mut [Use { buffer: &self.scratch, writes: true }];
        let waited = Stream::new(self.scratch.device())
            .and_then(|aside| peeking(|| ordered(&aside, uses, || Queue::behind(&aside).wait())));
        if let Err(why) = waited {
            communicator.health.fail(why);
        }
    }
}
