use std::fmt;
use std::sync::{Arc, OnceLock};

use xp_device::Target;

use super::declarations::DeclaredKernel;
use super::host_call::{self, HostFn};
use super::marshal::{Expected, Marshalled, Parameters, by_position, check_count};
use super::resolve::Resolved;
use super::signature::SymbolType;
use super::{HostCall, RawModule, compare};
use crate::args::{Args, gather};
use crate::engine::guards::Guards;
use crate::front::arguments::common_device;
use crate::front::launch;
use crate::front::launchable::Launchable;
use crate::{Arg, Attributes, Device, Inputs, Launch, Result, bail};

/// A `__global__` function of a [`RawModule`]. It serves every device, and clones are cheap.
#[derive(Clone)]
pub struct RawKernel {
    module: RawModule,
    name: Arc<str>,
    /// The head of a list with an item for each device, which a launch walks without a lock.
    ready: Arc<OnceLock<Box<Ready>>>,
    checked: bool,
    on_cpu: Option<Arc<HostFn>>,
}

/// The kernel on one device.
struct Ready {
    device: Device,
    launchable: Launchable,
    parameters: Parameters,
    next: OnceLock<Box<Ready>>,
}

impl RawKernel {
    /// The kernel called `name` in `source`: short for [`RawModule::new`] and [`RawModule::kernel`].
    pub fn new(source: &str, name: &str) -> Result<Self> {
        RawModule::new(source).kernel(name)
    }

    pub(super) fn of(module: RawModule, name: &str) -> Self {
        Self { module, name: name.into(), ready: Arc::default(), checked: true, on_cpu: None }
    }

    /// The module that it belongs to.
    pub fn module(&self) -> &RawModule {
        &self.module
    }

    /// Lets any array stand for any pointer, whatever its dtype, strides or mutability. The kernel
    /// gets the address of its first element. Counts, sizes and devices are still checked.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// Has `cpu` call `function`, once for each launch, instead of compiling the kernel. The types
    /// of the arguments are then checked only as the function takes them.
    #[must_use]
    pub fn on_cpu(
        self,
        function: impl Fn(&HostCall) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { on_cpu: Some(Arc::new(function)), ..self }
    }

    /// Queues the kernel on the current stream of its arrays' device.
    ///
    /// An array must be contiguous and of the dtype that its parameter points to, and `&mut` unless
    /// that is const; an `xp::View` parameter takes any strides. A number is converted to its
    /// parameter's type. Structs pass as [`ByValue`](crate::ByValue).
    ///
    /// # Errors
    ///
    /// If the module does not compile, or the launch or an argument does not suit the kernel.
    ///
    /// # Safety
    ///
    /// With these threads and arguments the kernel stays within its arrays, and writes only those
    /// that are passed as `&mut`. No other thread uses the module's variables meanwhile, except
    /// through launches on the same GPU stream.
    pub unsafe fn launch(&self, launch: Launch, mut args: impl Inputs) -> Result<()> {
        let mut list = Args::new();
        gather(&mut args, &mut list);
        // SAFETY: the caller promises the same.
        self.named(unsafe { self.run(&launch, &list) })
    }

    /// Makes the launch on each of two devices, with copies of the arrays, and compares those that
    /// were passed as `&mut`. The arrays themselves do not change. On both devices the module's
    /// variables are first set to what [`write`](RawModule::write) last gave them.
    ///
    /// # Errors
    ///
    /// Of the kind [`Mismatch`](crate::ErrorKind::Mismatch), naming the first element, if integers
    /// differ or floats are more than `tolerance * (1 + |first|)` apart. NaN matches NaN.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub unsafe fn compare(
        &self,
        devices: [Device; 2],
        tolerance: f64,
        launch: Launch,
        mut args: impl Inputs,
    ) -> Result<()> {
        let mut list = Args::new();
        gather(&mut args, &mut list);

        let run = |device, args: &[Arg]| {
            self.module.repeat_writes(device)?;
            // SAFETY: the copies have the layouts for which the caller vouches.
            unsafe { self.run(&launch, args) }
        };
        self.named(compare::compare(devices, &list, tolerance, run, |at| self.label(at)))
    }

    /// What the kernel uses on the current device, and its limits there.
    pub fn attributes(&self) -> Result<Attributes> {
        self.named(self.ready(Device::current()?).map(|ready| ready.launchable.attributes))
    }

    /// How many blocks of this many threads, and this much dynamic shared memory, the current device
    /// runs at once: the largest grid of a cooperative launch, and a good one for a grid-stride loop.
    pub fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        self.named(self.ready(Device::current()?).and_then(
            |Ready { launchable: Launchable { function, attributes, .. }, .. }| {
                let [threads, ..] = launch::block([threads, 1, 1], attributes)?;
                function.resident_blocks(threads, launch::shared_bytes(shared_bytes, attributes)?)
            },
        ))
    }

    /// Whether the parameter at this position is a plain pointer, on the current device. PTX and cubins do not tell.
    #[doc(hidden)]
    pub fn takes_pointer(&self, position: usize) -> Result<bool> {
        self.named(
            self.ready(Device::current()?).map(|ready| ready.parameters.is_pointer(position)),
        )
    }

    fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|why| why.in_kernel(&self.name))
    }

    fn label(&self, at: usize) -> String {
        let known = self.ready.get().and_then(|ready| ready.parameters.labels.get(at).cloned());
        known.unwrap_or_else(|| by_position(at))
    }

    /// # Safety
    ///
    /// As for `launch`.
    unsafe fn run(&self, launch: &Launch, args: &[Arg]) -> Result<()> {
        let device = common_device(args, |at| self.label(at))?;
        if let Some(function) = self.on_cpu.as_ref().filter(|_| device == Device::cpu()) {
            return self.run_in_rust(function, launch, args);
        }
        let (ready, stream) = (self.ready(device)?, device.stream());
        let mut marshalled = Marshalled::default();
        ready.parameters.marshal(args, self.checked, launch.is_cooperative(), &mut marshalled)?;
        if launch.is_empty() {
            return Ok(());
        }
        let (grid, function) = (ready.launchable.grid(launch)?, &ready.launchable.function);
        let Marshalled { params, places, uses } = &mut marshalled;
        // SAFETY: the arguments suit the parameters, and the caller vouches for what the kernel does.
        unsafe { function.launch(&stream, &grid, (params, places), uses) }
    }

    fn run_in_rust(&self, function: &Arc<HostFn>, launch: &Launch, args: &[Arg]) -> Result<()> {
        if let Some(declared) = self.module.0.declared(&self.name)? {
            check_count(&labels(Some(declared), declared.params.len()), args.len())?;
        }
        if launch.is_empty() {
            return Ok(());
        }
        launch.plan(Target::Cpu, &Attributes::OF_HOST, |_| Ok(256))?;
        host_call::run(function, args)
    }

    #[inline]
    fn ready(&self, device: Device) -> Result<&Ready> {
        let mut link = &*self.ready;
        loop {
            match link.get() {
                Some(ready) if ready.device == device => return Ok(ready),
                Some(other) => link = &other.next,
                // If another thread gets there first, the walk simply goes on.
                None => drop(link.set(self.load(device)?)),
            }
        }
    }

    #[cold]
    fn load(&self, device: Device) -> Result<Box<Ready>> {
        let declared = self.module.0.declared(&self.name)?;
        let Resolved { module, symbol, signature } = self.module.0.resolve(device, &self.name)?;
        if let Some(SymbolType::Variable(_)) = signature {
            bail!(Definition, "it is a variable, not a kernel");
        }
        let function = module.function(&symbol, &self.name)?;
        let (count, expected) = match signature {
            Some(SymbolType::Kernel(items)) => (items.len(), Expected::Types(items)),
            _ => function
                .param_sizes()?
                .map_or((0, Expected::Nothing), |sizes| (sizes.len(), Expected::Sizes(sizes))),
        };
        let labels = labels(declared, count);
        let mut launchable = Launchable::new(function)?;
        // The host's compiler knows neither attribute.
        if let Some(declared) =
            declared.filter(|_| launchable.function.device().ordinal().is_none())
        {
            if declared.has_clusters {
                bail!(Unsupported, "it has `__cluster_dims__`, and a cluster runs only on a GPU");
            }
            let most = &mut launchable.attributes.max_threads_per_block;
            *most = declared.max_threads.map_or(*most, |bound| bound.clamp(1, *most));
        }
        let guards =
            Guards::new(&self.name, labels.iter().map(|label| (label.clone(), false)).collect())?;
        let parameters = Parameters { expected, labels, guards };
        parameters.check_limits()?;
        Ok(Box::new(Ready { device, launchable, parameters, next: OnceLock::new() }))
    }
}

/// How messages call each of `count` parameters.
fn labels(declared: Option<&DeclaredKernel>, count: usize) -> Vec<String> {
    let names = declared.map(|kernel| &kernel.params).filter(|names| names.len() == count);
    let name = |at: usize| Some(format!("`{}`", names?[at].as_ref()?));
    (0..count).map(|at| name(at).unwrap_or_else(|| by_position(at))).collect()
}

impl fmt::Debug for RawKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RawKernel({}, in {:?})", self.name, self.module)
    }
}
