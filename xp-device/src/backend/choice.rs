//! Opens devices by name, and chooses the default one.

use std::str::FromStr;
use std::sync::OnceLock;

use super::gpu::{Driver, Gpu};
use super::{cuda, hip, host};
use crate::environment::variable;
use crate::message::warn;
use crate::{Device, Error, ErrorKind, Result, Target, bail, error};

/// Tells whether kernels can be had for a target, or why not. A GPU without any is not chosen by default.
///
/// Only a crate with a compiler can tell, and a program may ask for its device before it calls that crate. So
/// the crate registers its answer with `inventory::submit!`.
pub struct KernelSupply(pub fn(Target) -> Result<()>);

inventory::collect!(KernelSupply);

static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();

impl Device {
    /// The host's processor.
    pub fn cpu() -> Self {
        Self { opened: &host::CPU, seed: None }
    }

    /// The simulator, with each block's threads in their natural order.
    pub fn sim() -> Self {
        Self { opened: &host::SIM, seed: None }
    }

    /// NVIDIA's GPU with this number.
    ///
    /// # Errors
    ///
    /// If there is no driver or no such GPU.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::gpu(&cuda::Cuda, ordinal)
    }

    /// AMD's GPU with this number. xp never chooses one by itself, since it has not yet run on such a card.
    ///
    /// # Errors
    ///
    /// If there is no HIP run time or no such GPU.
    pub fn hip(ordinal: usize) -> Result<Self> {
        Self::gpu(&hip::Hip, ordinal)
    }

    fn gpu(driver: &'static dyn Driver, ordinal: usize) -> Result<Self> {
        match Gpu::open(driver, ordinal) {
            Ok(gpu) => Ok(Self { opened: gpu.opened(), seed: None }),
            Err(why) => Err(why.restated(
                why.kind(),
                format!("{}:{ordinal} is unavailable: {why}", driver.name()),
            )),
        }
    }

    /// The number of NVIDIA's GPUs, which is 0 without a working driver. None of them is opened.
    pub fn gpu_count() -> usize {
        cuda::gpu_count().unwrap_or(0)
    }

    /// Each of NVIDIA's GPUs that can be opened, then `cpu` and `sim`. Opening one takes some of its memory.
    pub fn all() -> Vec<Self> {
        let gpus = (0..Self::gpu_count()).filter_map(|ordinal| Self::cuda(ordinal).ok());
        gpus.chain([Self::cpu(), Self::sim()]).collect()
    }

    /// The device on which this thread makes new arrays: that of the innermost
    /// [`scope`](Self::scope), or else the one that `XP_DEVICE` names, or else the first GPU if it
    /// works and has NVRTC or a cache that was filled for it, or else `cpu`.
    ///
    /// # Errors
    ///
    /// If `XP_DEVICE` names a device that cannot be had.
    #[inline]
    pub fn current() -> Result<Self> {
        Self::scoped().map_or_else(Self::outside_scopes, Ok)
    }

    /// The default device, which no [`scope`](Self::scope) changes.
    #[doc(hidden)]
    pub fn outside_scopes() -> Result<Self> {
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
        let any_of = |driver: &'static dyn Driver| {
            Self::gpu(driver, turn % driver.gpu_count().unwrap_or(0).max(1))
        };
        if let Some(name) = variable("XP_DEVICE") {
            let chosen = match &*name.to_string_lossy() {
                "cuda" => any_of(&cuda::Cuda),
                "hip" => any_of(&hip::Hip),
                name => name.parse(),
            };
            return chosen
                .map_err(|why| why.restated(ErrorKind::Environment, format!("XP_DEVICE: {why}")));
        }
        if cuda::is_absent() {
            return Ok(Self::cpu());
        }
        let usable = any_of(&cuda::Cuda).and_then(|gpu| {
            let mut supplies = inventory::iter::<KernelSupply>.into_iter();
            supplies.try_for_each(|supply| supply.0(gpu.target())).map(|()| gpu)
        });
        Ok(usable.unwrap_or_else(|why| {
            warn(format_args!("running on the CPU, since the GPU cannot be used: {why}"));
            Self::cpu()
        }))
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
            ("sim", Some(Ok(seed))) => Ok(Self { seed: Some(seed), ..Self::sim() }),
            ("sim64", None) => Ok(Self { opened: &host::SIM64, seed: None }),
            ("sim64", Some(Ok(seed))) => Ok(Self { opened: &host::SIM64, seed: Some(seed) }),
            ("cuda", None) => Self::cuda(0),
            ("cuda", Some(Ok(ordinal))) => Self::cuda(ordinal as usize),
            ("hip", None) => Self::hip(0),
            ("hip", Some(Ok(ordinal))) => Self::hip(ordinal as usize),
            _ => Err(error!(
                Device,
                "`{name}` is not a device; use cuda, cuda:N, hip, hip:N, cpu, sim, sim:N, sim64 or sim64:N"
            )),
        }
    }
}
