//! A communicator of NCCL's, and the thread that watches over it.
//!
//! NCCL's kernels wait for other ranks for ever. So the thread aborts the communicator, which ends them, once a call has
//! failed or has taken too long. It notes the failure first, so the results of those kernels are never taken for good.

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::sys::{self, IN_PROGRESS, RawComm};
use crate::backend::cuda::Gpu;
use crate::backend::gpu::calls::Code;
use crate::ranks::{self, Breakdown, Label};
use crate::{Error, Result, error};

/// How often the thread looks.
const PERIOD: Duration = Duration::from_millis(20);
/// For so long a caller that waits for NCCL keeps its core.
const SPINNING: Duration = Duration::from_millis(1);
/// The longest that a rank waits for its communicator to close, after all its calls have ended.
const CLOSING: Duration = Duration::from_secs(5);
/// The texts of so many labels are kept for messages.
const MOST_LABELS: usize = 4096;

/// What the kernels of steps.ptx tell the host.
#[repr(C)]
pub(super) struct Status {
    /// It is odd while a call is under way on the GPU.
    steps: AtomicU64,
    /// 0, or the hash of the first label that the ranks did not agree on, with its lowest bit set.
    disputed: AtomicU64,
    /// Not 0 once a rank has said that a check has failed on its GPU.
    is_spoilt: AtomicU64,
}

/// What is known of a communicator's health. Verdicts keep it after the communicator is gone.
pub(super) struct Health {
    pub status: &'static Status,
    rank: usize,
    timeout: Duration,
    failure: OnceLock<Error>,
    /// The texts of the expected labels, by what `disputed` would hold for them.
    labels: Mutex<HashMap<u64, String>>,
}

impl Health {
    pub(super) fn expect_label(&self, label: &Label) {
        let mut labels = self.labels.lock();
        if labels.len() >= MOST_LABELS {
            labels.clear();
        }
        labels.entry(label.hash | 1).or_insert_with(|| label.text.clone());
    }
}

impl Breakdown for Health {
    fn fail(&self, why: Error) -> Error {
        self.outcome().err().unwrap_or_else(|| self.failure.get_or_init(|| why).clone())
    }

    fn outcome(&self) -> Result<()> {
        let disputed = self.status.disputed.load(Acquire);
        if disputed != 0 {
            self.failure.get_or_init(|| {
                ranks::disagreement(
                    self.rank,
                    self.labels.lock().get(&disputed).map_or("a call", String::as_str),
                )
            });
        } else if self.status.is_spoilt.load(Acquire) != 0 {
            self.failure.get_or_init(|| {
                error!(Mpi, "a kernel of one of the ranks has failed a check, so what that rank sends cannot be trusted")
            });
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

/// Null once the thread has taken it away to close it.
struct Handle(RawComm);

// SAFETY: a communicator may be used from any thread, by one at a time.
unsafe impl Send for Handle {}

pub(super) struct Communicator {
    pub health: Arc<Health>,
    handle: Arc<Mutex<Handle>>,
    /// Dropping the first tells the thread to close the communicator, and the thread then drops the other end of the second.
    channels: Mutex<Option<(Sender<()>, Receiver<()>)>>,
}

/// Whether NCCL is done with the last call, is still at it, or has met an error since.
///
/// # Safety
///
/// The communicator is live, and no other thread uses it.
unsafe fn state(raw: RawComm) -> Code {
    let mut state = 0;
    // SAFETY: the call fills in its last argument.
    match unsafe { sys::ncclCommGetAsyncError(raw, &mut state) } {
        0 => state,
        code => code,
    }
}

impl Communicator {
    /// Waits until all ranks have joined. The GPU's context is current.
    pub(super) fn join(gpu: &'static Gpu, id: sys::Id, rank: usize, size: usize) -> Result<Self> {
        let health = Arc::new(Health {
            // SAFETY: zeros are numbers.
            status: unsafe { gpu.mapped() }?,
            rank,
            timeout: ranks::timeout()?,
            failure: OnceLock::new(),
            labels: Mutex::default(),
        });
        let handle = Arc::new(Mutex::new(Handle(null_mut())));
        let ((stop, stopped), (closing, closed)) = (mpsc::channel(), mpsc::channel());
        let watch =
            Watch { gpu, health: health.clone(), handle: handle.clone(), _closing: closing };
        let spawned =
            thread::Builder::new().name("xp-group".into()).spawn(move || watch.run(&stopped));
        spawned.map_err(|why| {
            error!(Mpi, "cannot start a thread to watch the group: {why}").caused_by(why)
        })?;
        let this = Self { health, handle, channels: Mutex::new(Some((stop, closed))) };
        // SAFETY: the call fills in the communicator, and only reads the settings.
        unsafe {
            this.call("joining the group", |raw| {
                sys::ncclCommInitRankConfig(
                    raw,
                    size as i32,
                    id,
                    rank as i32,
                    &sys::Config::NON_BLOCKING,
                )
            })
        }
        .map(|()| this)
    }

    /// Makes a call, and waits until NCCL has queued its kernels. Only the first call that needs some connection waits
    /// for other ranks.
    ///
    /// # Safety
    ///
    /// `call` is sound for a live communicator, and leaves one in its argument.
    pub(super) unsafe fn call(
        &self,
        doing: &str,
        call: impl FnOnce(&mut RawComm) -> Code,
    ) -> Result<()> {
        let (mut handle, health, start) = (self.handle.lock(), &self.health, Instant::now());
        // The thread takes the communicator away only after a failure, or after the last call.
        health.outcome()?;
        let mut code = call(&mut handle.0);
        while code == IN_PROGRESS {
            health.outcome()?;
            match start.elapsed() {
                waited if waited > health.timeout => {
                    return Err(health.fail(ranks::no_answer(health.rank, health.timeout)));
                }
                waited if waited > SPINNING => thread::sleep(SPINNING / 10),
                _ => thread::yield_now(),
            }
            // SAFETY: the communicator is live, and locked.
            code = unsafe { state(handle.0) };
        }
        if code == 0 { Ok(()) } else { Err(health.fail(sys::describe(doing, code))) }
    }
}

/// All calls have ended on the GPU, or the communicator has failed.
impl Drop for Communicator {
    fn drop(&mut self) {
        if let Some((stop, closed)) = self.channels.get_mut().take() {
            drop(stop);
            let _ = closed.recv_timeout(CLOSING);
        }
    }
}

struct Watch {
    gpu: &'static Gpu,
    health: Arc<Health>,
    handle: Arc<Mutex<Handle>>,
    _closing: Sender<()>,
}

impl Watch {
    fn run(self, stopped: &Receiver<()>) {
        let (health, _current) = (&*self.health, self.gpu.enter());
        let mut latest = (0, Instant::now());
        while health.outcome().is_ok()
            && stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout)
        {
            let steps = health.status.steps.load(Acquire);
            // A rank that has ended its work in good order closes its connections too, so an error counts only within a call.
            if steps != latest.0 || steps.is_multiple_of(2) {
                latest = (steps, Instant::now());
            } else if latest.1.elapsed() > health.timeout {
                health.fail(ranks::no_answer(health.rank, health.timeout));
            } else if let Some(handle) = self.handle.try_lock() {
                // SAFETY: the communicator has had a call, so it is live; and it is locked.
                match unsafe { state(handle.0) } {
                    0 | IN_PROGRESS => {}
                    code => _ = health.fail(sys::describe("waiting for other ranks", code)),
                }
            }
        }
        let raw = std::mem::replace(&mut self.handle.lock().0, null_mut());
        if !raw.is_null() {
            // SAFETY: nothing else has the communicator now.
            unsafe { self.close(raw) };
        }
    }

    /// Lets what NCCL still has to send go out, unless the communicator has failed.
    ///
    /// # Safety
    ///
    /// The communicator is live, and is never used again.
    unsafe fn close(&self, raw: RawComm) {
        let start = Instant::now();
        // SAFETY: the caller promises the same.
        unsafe {
            let mut code =
                if self.health.outcome().is_ok() { sys::ncclCommFinalize(raw) } else { Code::MAX };
            while code == IN_PROGRESS && start.elapsed() < CLOSING {
                thread::sleep(SPINNING);
                code = state(raw);
            }
            if code == 0 {
                sys::ncclCommDestroy(raw)
            } else {
                sys::ncclCommAbort(raw)
            };
        }
    }
}
