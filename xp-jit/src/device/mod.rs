//! Devices: their memory, streams, and the loading and launching of binaries.
//!
//! `cuda/` and `host/` are the two back ends; `cpu` and `sim` both run on the second.

mod buffer;
pub(crate) mod check;
mod contents;
mod copy;
mod cuda;
mod event;
mod failure;
mod graph;
mod grid;
mod host;
mod loan;
mod log;
pub mod math;
mod module;
mod order;
mod params;
mod properties;
pub(crate) mod recording;
mod scratch;
pub(crate) mod sites;
mod stream;
mod target;
mod temporaries;
mod verdict;

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use parking_lot::Mutex;

pub(crate) use buffer::Buffer;
pub use cuda::vendor::vendor_libraries;
pub(crate) use cuda::{driver_version, gpu_archs, gpu_count, is_absent, release_retired};
pub use event::Event;
pub use failure::peeking;
pub use graph::Graph;
pub(crate) use grid::Grid;
pub use loan::Loan;
pub(crate) use log::Log;
pub use module::Attributes;
pub(crate) use module::{Function, Module};
pub(crate) use order::Use;
pub(crate) use params::{Params, Place, WHOLE};
pub use properties::{PoolUsage, Properties};
pub(crate) use scratch::Scratch;
pub use stream::Stream;
pub(crate) use target::Target;

use crate::{Error, Result, bail, compile, error};

/// Where arrays live and kernels run. It parses from, and displays as, its name:
///
/// | name | runs kernels |
/// |---|---|
/// | `cuda`, `cuda:N` | on a GPU |
/// | `cpu` | in threaded, vectorised loops |
/// | `sim` | on the CPU, from the source and grid that a GPU would get |
/// | `sim:N` | the same, with each block's threads in a random order that has the seed N |
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(Kind);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Cpu,
    /// With the seed of its order of threads, if that is random.
    Sim(Option<u32>),
    Cuda(&'static cuda::Gpu),
}

static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();

thread_local! {
    static SCOPED: Cell<Option<Device>> = const { Cell::new(None) };
}

impl Device {
    /// The host's processor.
    pub fn cpu() -> Self {
        Self(Kind::Cpu)
    }

    /// The simulator, with each block's threads in their natural order.
    pub fn sim() -> Self {
        Self(Kind::Sim(None))
    }

    /// The GPU with this number.
    ///
    /// # Errors
    ///
    /// If there is no driver or no such GPU.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        match cuda::Gpu::open(ordinal) {
            Ok(gpu) => Ok(Self(Kind::Cuda(gpu))),
            Err(why) => {
                Err(Error::new(why.kind(), format!("cuda:{ordinal} is unavailable: {why}")))
            }
        }
    }

    /// The number of a GPU; `None` for `cpu` and `sim`.
    pub fn ordinal(self) -> Option<usize> {
        if let Kind::Cuda(gpu) = self.0 { Some(gpu.ordinal()) } else { None }
    }

    /// The device on which this thread makes new arrays: that of the innermost
    /// [`scope`](Self::scope), or else the one that `XP_DEVICE` names, or else the first GPU if it
    /// works and has NVRTC or a cache that was filled for it, or else `cpu`.
    ///
    /// # Errors
    ///
    /// If `XP_DEVICE` names a device that cannot be had.
    pub fn current() -> Result<Self> {
        SCOPED.get().map_or_else(Self::outside_scopes, Ok)
    }

    pub(crate) fn outside_scopes() -> Result<Self> {
        DEFAULT.get_or_init(|| Self::choose(0)).clone()
    }

    /// Settles the default device of a process that is number `turn` among those on this machine: they
    /// take the GPUs in turn, unless `XP_DEVICE` names one. No other GPU is opened.
    #[doc(hidden)]
    pub fn take_turn(turn: usize) -> Result<Self> {
        let wanted = Self::choose(turn);
        let (settled, wanted) = (DEFAULT.get_or_init(|| wanted.clone()).clone()?, wanted?);
        if settled != wanted {
            bail!(
                Device,
                "this process should take {wanted}, but has used {settled} already; make no array \
                 before the device is selected"
            );
        }
        Ok(settled)
    }

    fn choose(turn: usize) -> Result<Self> {
        let any_gpu = || Self::cuda(turn % Self::gpu_count().max(1));
        if let Some(name) = compile::variable("XP_DEVICE") {
            let chosen = if name == "cuda" { any_gpu() } else { name.to_string_lossy().parse() };
            return chosen.map_err(|why| error!(Environment, "XP_DEVICE: {why}"));
        }
        if cuda::is_absent() {
            return Ok(Self::cpu());
        }
        let usable = any_gpu().and_then(|gpu| compile::has_kernels_for(gpu.target()).map(|()| gpu));
        Ok(usable.unwrap_or_else(|why| {
            error::warn(format_args!("running on the CPU, since the GPU cannot be used: {why}"));
            Self::cpu()
        }))
    }

    /// Runs `work` with this as the thread's [`current`](Self::current) device.
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> R {
        let outer = SCOPED.replace(Some(self));
        let _restore = OnDrop(|| SCOPED.set(outer));
        work()
    }

    /// The stream on which this thread queues work for this device: that of the innermost
    /// [`Stream::scope`] on it, or else one that all threads share.
    pub fn stream(self) -> Stream {
        Stream::current(self)
    }

    /// Waits until all work on the device, on any stream, is done.
    ///
    /// # Errors
    ///
    /// If the device has failed, or a check in the work of this thread or of one that has ended.
    pub fn synchronize(self) -> Result<()> {
        host_wait("waiting for a device", || match self.0 {
            Kind::Cuda(gpu) => gpu.synchronize(),
            Kind::Cpu | Kind::Sim(_) => host::synchronize(),
        })
    }

    /// On the host, a fork by another thread waits until the result is dropped. Whoever holds a lock for long,
    /// as around a compilation, takes this first.
    pub(crate) fn postpone_forks(self) -> impl Sized {
        self.ordinal().is_none().then(host::fork::postpone)
    }

    pub(crate) fn target(self) -> Target {
        match self.0 {
            Kind::Cpu => Target::Cpu,
            Kind::Sim(_) => Target::Sim,
            Kind::Cuda(gpu) => Target::Cuda(gpu.arch()),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let numbered =
            name.split_once(':').map(|(kind, number)| (kind, Some(number.parse::<u32>())));
        match numbered.unwrap_or((name, None)) {
            ("cpu", None) => Ok(Self::cpu()),
            ("sim", None) => Ok(Self::sim()),
            ("sim", Some(Ok(seed))) => Ok(Self(Kind::Sim(Some(seed)))),
            ("cuda", None) => Self::cuda(0),
            ("cuda", Some(Ok(ordinal))) => Self::cuda(ordinal as usize),
            _ => {
                Err(error!(Device, "`{name}` is not a device; use cuda, cuda:N, cpu, sim or sim:N"))
            }
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Cpu => f.write_str("cpu"),
            Kind::Sim(None) => f.write_str("sim"),
            Kind::Sim(Some(seed)) => write!(f, "sim:{seed}"),
            Kind::Cuda(gpu) => write!(f, "cuda:{}", gpu.ordinal()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Runs a `wait` that the user has asked for, and then lets go of the memory that it has left idle.
fn host_wait(doing: &str, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    recording::refuse(doing)?;
    let outcome = wait();
    release_retired();
    outcome
}

/// Keeps something of another library's alive.
pub(crate) struct Owner {
    _value: Mutex<Box<dyn Send>>,
}

impl Owner {
    pub(crate) fn new(value: impl Send + 'static) -> Self {
        Self { _value: Mutex::new(Box::new(value)) }
    }
}

pub(crate) struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
