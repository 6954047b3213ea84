//! The host's processor and memory, as a device.

use std::ffi::c_void;
use std::fs;
use std::sync::Arc;

use super::module::Module;
use super::stream::Stream;
use super::threads::thread_count;
use super::{memory, shared};
use crate::runtime::budget::Budget;
use crate::runtime::device::OpenDevice;
use crate::runtime::interface::{BackendDevice, BackendGraph, BackendModule};
use crate::runtime::pooled::Allocation;
use crate::runtime::stream::StreamState;
use crate::{Owner, PoolUsage, Properties, Result, Target};

static SHARED_STREAM: StreamState<Stream> = StreamState::new(Stream, None);

pub(crate) static CPU: OpenDevice = named("cpu", Target::Cpu);
pub(crate) static SIM: OpenDevice = named("sim", Target::Sim);
pub(crate) static SIM64: OpenDevice = named("sim64", Target::Sim64);

const fn named(name: &'static str, target: Target) -> OpenDevice {
    OpenDevice { name, ordinal: None, target, backend: &Host, shared_stream: &SHARED_STREAM }
}

/// The device behind `cpu`, `sim` and `sim64`.
pub(in crate::backend) struct Host;

impl BackendDevice for Host {
    fn properties(&self) -> Result<Properties> {
        let kilobytes =
            |key| entry("/proc/meminfo", key)?.strip_suffix(" kB")?.parse::<usize>().ok();
        Ok(Properties {
            name: entry("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into()),
            memory_bytes: 1024 * kilobytes("MemTotal").unwrap_or(0),
            free_bytes: 1024 * kilobytes("MemAvailable").unwrap_or(0),
            processors: thread_count(),
            max_shared_bytes: shared::LIMIT,
            compute_capability: None,
            l2_bytes: None,
            cuda_version: None,
        })
    }

    fn budget(&self) -> &Budget {
        &memory::BUDGET
    }

    fn pool_usage(&self) -> Result<PoolUsage> {
        Ok(memory::pool_usage())
    }

    fn release_memory(&self) -> Result<()> {
        super::release_memory();
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        super::synchronize()
    }

    fn drain(&self) -> Result<()> {
        Ok(())
    }

    fn share_with_peers(&self) {}

    fn reach(&self, _: &'static dyn BackendDevice) -> bool {
        false
    }

    unsafe fn free(&self, allocation: Allocation) {
        // SAFETY: the caller promises the same.
        unsafe { memory::free(&allocation) };
    }

    fn pinned(&'static self, len: usize) -> Result<(usize, Owner)> {
        memory::allocate(len).map(|pooled| (pooled.address(), Owner::new(pooled)))
    }

    fn unpooled(&'static self, _: usize) -> Result<Option<(usize, Owner)>> {
        Ok(None)
    }

    fn new_stream(&'static self) -> Result<Arc<StreamState>> {
        Ok(Arc::new(StreamState::new(Stream, None)))
    }

    unsafe fn adopt_stream(&'static self, _: *mut c_void, _: Owner) -> Option<Arc<StreamState>> {
        None
    }

    unsafe fn load(&'static self, image: &[u8]) -> Result<Box<dyn BackendModule>> {
        Ok(Box::new(Module::load(image)?))
    }

    fn build_graph(
        &'static self,
        _: &dyn Fn(Arc<StreamState>) -> Result<()>,
    ) -> Result<Option<Box<dyn BackendGraph>>> {
        Ok(None)
    }
}

/// The value in the first line `key: value` of a file in which Linux describes the machine.
fn entry(path: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    Some(pairs.find(|pair| pair.0.trim() == key)?.1.trim().into())
}
