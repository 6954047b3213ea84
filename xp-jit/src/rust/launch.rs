//! Compiles and launches a `#[kernel]` function.

use std::any::TypeId;
use std::sync::LazyLock;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use xp_device::{Log, Sites, WHOLE};

use super::stack::with_room_for_constants;
use super::{Packer, Program};
use crate::compile::{self, Context, Exports, SOURCE_NAME, Unit};
use crate::front::launchable::Launchable;
use crate::{Attributes, Device, Launch, Result};

/// The hidden struct of a kernel.
pub trait Kernel {
    /// As messages have it.
    const NAME: &'static str;
    /// NVRTC's.
    const OPTIONS: &'static [&'static str];

    /// Adds it to the program.
    fn describe(program: &mut Program) -> Entry;
}

/// The C++ names of a kernel's function, and of its parameters' types.
pub struct Entry(pub String, pub Vec<String>);

struct Loaded {
    launchable: Launchable,
    sites: Sites,
    /// If it prints.
    log: Option<&'static Log>,
}

/// What a kernel's `describe` gives, and the entry point that calls it.
struct Generated {
    name: &'static str,
    symbol: String,
    source: String,
    context: Context,
    program: Program,
}

impl Generated {
    fn new(
        name: &'static str,
        options: &[&str],
        describe: fn(&mut Program) -> Entry,
    ) -> Result<Self> {
        let mut program = Program::default();
        let Entry(function, params) = with_room_for_constants(|| Ok(describe(&mut program)))?;
        let mut source = program.text()?;
        let symbol = format!("xp_{}_kernel", function.trim_start_matches("fn::"));
        source += &format!("#line {} \"{SOURCE_NAME}\"\n", source.lines().count() + 2);
        let numbered = || params.iter().enumerate();
        let members: String = numbered().map(|(k, ty)| format!("    {ty} _{k};\n")).collect();
        let arguments: String = numbered().map(|(k, _)| format!(", call._{k}")).collect();
        source += &format!(
            "\nstruct _xp_call {{\n    rs::Context context;\n{members}}};\n\n\
             extern \"C\" __global__ void {symbol}(XP_BY_VALUE _xp_call call) {{\n    \
             {function}(rs::Site{{call.context}}{arguments});\n}}\n"
        );
        let options: Vec<_> = options.iter().map(|&option| option.into()).collect();
        let context = Context::of_fragments(&[], &options)?;
        Ok(Self { name, symbol, source, context, program })
    }

    fn of<K: Kernel>() -> Result<Self> {
        Self::new(K::NAME, K::OPTIONS, K::describe)
    }

    fn unit(&self) -> Unit<'_> {
        Unit {
            subject: format!("kernel `{}`", self.name),
            exports: Exports::Kernel(self.symbol.clone()),
            source: self.source.clone(),
            context: &self.context,
            bindings: String::new(),
        }
    }

    fn load(self, device: Device) -> Result<Loaded> {
        let function =
            compile::load(device, &self.unit(), true)?.module.function(&self.symbol, self.name)?;
        let log = self.program.prints().then(|| Log::of(&device.stream()));
        Ok(Loaded {
            launchable: Launchable::new(function)?,
            log: log.transpose()?,
            sites: self.program.into_sites(self.name),
        })
    }
}

/// A function is never dropped, so its kernels stay loaded. A program has only so many.
fn loaded(key: (TypeId, Device), generate: fn() -> Result<Generated>) -> Result<&'static Loaded> {
    static ALL: LazyLock<DashMap<(TypeId, Device), &Loaded, FxBuildHasher>> =
        LazyLock::new(DashMap::default);
    if let Some(known) = ALL.get(&key) {
        return Ok(*known);
    }
    let new = generate()?.load(key.1)?;
    Ok(*ALL.entry(key).or_insert_with(|| Box::leak(Box::new(new))))
}

/// Launches a kernel.
///
/// # Safety
///
/// `packer` has been given the arguments of `K` in order, each as its parameter declares it. An array that
/// is written came from a [`Writes`](super::Writes).
#[inline]
pub unsafe fn launch<K: Kernel>(launch: Launch, packer: &mut Packer) -> Result<()> {
    run(typeid::of::<K>(), Generated::of::<K>, &launch, packer)
        .map_err(|why| why.in_kernel(K::NAME))
}

fn run(
    kernel: TypeId,
    generate: fn() -> Result<Generated>,
    launch: &Launch,
    packer: &mut Packer,
) -> Result<()> {
    let device = packer.device()?;
    packer.params.check_size(0)?;
    let Loaded { launchable, sites, log } = loaded((kernel, device), generate)?;
    if launch.is_empty() {
        return Ok(());
    }
    let (grid, stream) = (launchable.grid(launch)?, device.stream());
    packer.set_context([sites.first(), grid.shared], *log);
    // SAFETY: the launcher has packed what the source declares, and the arrays are on this device.
    // The source is that of a Rust function whose accesses are checked, or vouched for in `unsafe`.
    let outcome = unsafe {
        launchable.function.launch(&stream, &grid, (&mut packer.params, WHOLE), &mut packer.uses)
    };
    log.inspect(|log| log.print_if_over(&stream));
    outcome
}

/// The CUDA source of a kernel.
pub fn source<K: Kernel>() -> Result<String> {
    Generated::of::<K>().map(|generated| generated.source).map_err(|why| why.in_kernel(K::NAME))
}

/// A kernel's binary for a target.
pub fn compile<K: Kernel>(target: &str) -> Result<Vec<u8>> {
    let binary = || Ok(compile::binary(target.parse()?, &Generated::of::<K>()?.unit())?.image);
    binary().map_err(|why: crate::Error| why.in_kernel(K::NAME))
}

/// What a kernel uses on the current device.
pub fn attributes<K: Kernel>() -> Result<Attributes> {
    let loaded = loaded((typeid::of::<K>(), Device::current()?), Generated::of::<K>);
    loaded.map(|loaded| loaded.launchable.attributes).map_err(|why| why.in_kernel(K::NAME))
}
