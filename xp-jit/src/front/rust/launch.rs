//! Compiles and launches a `#[kernel]` function.

use std::any::TypeId;
use std::sync::LazyLock;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use xp_device::{Grid, Log, Sites, Target, WHOLE};
use xp_ir::passes;

use super::instance::{FrozenDefault, describe};
use super::{Called, Entry, Packer, Program};
use crate::compile::{self, Context, Exports, Races, Unit};
use crate::cpp::{self, Reports};
use crate::front::launchable::Launchable;
use crate::stack::with_large_stack;
use crate::{Arithmetic, Attributes, Device, Launch, Result};

/// A looped kernel's blocks are divided into at most so many shares.
const SHARES: u64 = 256;

struct Loaded {
    is_looped: bool,
    launchable: Launchable,
    sites: Sites,
    /// Where the kernel prints, if it does.
    log: Option<&'static Log>,
    defaults: Vec<FrozenDefault>,
}

/// A kernel's source, and what its launches need beside the binary.
struct Generated {
    name: &'static str,
    /// Whether it runs its threads in a plain loop, which only a kernel for `cpu` does.
    is_looped: bool,
    symbol: String,
    source: String,
    context: Context,
    reports: Reports,
    races: Races,
    defaults: Vec<FrozenDefault>,
}

impl Generated {
    fn new(
        name: &'static str,
        arithmetic: Arithmetic,
        races: Races,
        entry: fn(&mut Program) -> Called,
        (target, in_arrays): (Target, u64),
    ) -> Result<Self> {
        with_large_stack(|| {
            let (function, defaults) = describe(entry)?;
            let function = match arithmetic {
                Arithmetic::Exact => function,
                _ => passes::contract(&passes::inline(&function)).into(),
            };
            let reports = Reports::of(&function);
            let is_looped = target == Target::Cpu && cpp::threads_never_meet(&function);
            let (symbol, source, context) =
                cpp::kernel(&function, &reports, arithmetic, is_looped, in_arrays)?;
            Ok(Self { name, is_looped, symbol, source, context, reports, defaults, races })
        })
    }

    /// `in_arrays` has a bit for each parameter whose value lies in an array.
    fn of<K: Entry>(target: Target, in_arrays: u64) -> Result<Self> {
        let races = if K::IS_RACY { Races::Intended } else { Races::Possible };
        Self::new(K::NAME, K::ARITHMETIC, races, K::entry, (target, in_arrays))
    }

    fn unit(&self) -> Unit<'_> {
        Unit {
            subject: format!("kernel `{}`", self.name),
            exports: Exports::Kernel(self.symbol.clone()),
            source: self.source.clone(),
            context: &self.context,
            bindings: String::new(),
            races: self.races,
        }
    }

    fn load(self, device: Device) -> Result<Loaded> {
        let function =
            compile::load(device, &self.unit(), true)?.module.function(&self.symbol, self.name)?;
        let log = self.reports.prints().then(|| Log::of(&device.stream()));
        Ok(Loaded {
            is_looped: self.is_looped,
            launchable: Launchable::new(function)?,
            log: log.transpose()?,
            sites: self.reports.register(self.name),
            defaults: self.defaults,
        })
    }
}

/// A function is never dropped, so its kernels stay loaded. A program has only so many.
fn loaded(
    key: (TypeId, Device, u64),
    generate: fn(Target, u64) -> Result<Generated>,
) -> Result<&'static Loaded> {
    static ALL: LazyLock<DashMap<(TypeId, Device, u64), &Loaded, FxBuildHasher>> =
        LazyLock::new(DashMap::default);
    if let Some(known) = ALL.get(&key) {
        return Ok(*known);
    }
    let new = generate(key.1.target(), key.2)?.load(key.1)?;
    Ok(*ALL.entry(key).or_insert_with(|| Box::leak(Box::new(new))))
}

/// Launches a kernel.
///
/// # Safety
///
/// `packer` has been given the arguments of `K` in order, each as its parameter declares it. An array that
/// is written came from a [`Writes`](super::Writes).
#[inline]
pub unsafe fn launch<K: Entry>(launch: Launch, packer: &mut Packer) -> Result<()> {
    run(typeid::of::<K>(), Generated::of::<K>, &launch, packer)
        .map_err(|why| why.in_kernel(K::NAME))
}

fn run(
    kernel: TypeId,
    generate: fn(Target, u64) -> Result<Generated>,
    launch: &Launch,
    packer: &mut Packer,
) -> Result<()> {
    let device = packer.device()?;
    packer.params.check_size(0)?;
    let Loaded { is_looped, launchable, sites, log, defaults } =
        loaded((kernel, device, packer.in_arrays), generate)?;
    FrozenDefault::check_all(defaults)?;
    if launch.is_empty() {
        return Ok(());
    }
    let (mut grid, stream) = (launchable.grid(launch)?, device.stream());
    cpp::set_context(&mut packer.params, [sites.first(), grid.shared], *log);
    if *is_looped {
        packer
            .params
            .push_words(grid.blocks.into_iter().chain(grid.threads).map(|count| count as usize));
        grid = Grid::of_schedule(grid.block_count().min(SHARES) as u32, 1);
    }
    // SAFETY: the launcher has packed what the source declares, and the arrays are on this device.
    // The source is that of a Rust function whose accesses are checked, or vouched for in `unsafe`.
    let outcome = unsafe {
        launchable.function.launch(&stream, &grid, (&mut packer.params, WHOLE), &mut packer.uses)
    };
    log.inspect(|log| log.print_if_over(&stream));
    outcome
}

/// The CUDA source of a kernel.
pub fn source<K: Entry>() -> Result<String> {
    Generated::of::<K>(Target::Sim, 0)
        .map(|generated| generated.source)
        .map_err(|why| why.in_kernel(K::NAME))
}

/// A kernel's binary for a target.
pub fn compile<K: Entry>(target: &str) -> Result<Vec<u8>> {
    let binary =
        |target| Ok(compile::binary(target, &Generated::of::<K>(target, 0)?.unit())?.image);
    target.parse().and_then(binary).map_err(|why: crate::Error| why.in_kernel(K::NAME))
}

/// What a kernel uses on the current device.
pub fn attributes<K: Entry>() -> Result<Attributes> {
    let loaded = loaded((typeid::of::<K>(), Device::current()?, 0), Generated::of::<K>);
    loaded.map(|loaded| loaded.launchable.attributes).map_err(|why| why.in_kernel(K::NAME))
}
