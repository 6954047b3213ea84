//! Gets from a name to a loaded kernel or variable, compiling its module as needed.
//!
//! A module is compiled for each device with all the names that are known by then: those declared
//! in it, and those asked for. A template instance that is asked for later needs a second copy of
//! the module, which cannot be allowed where the two would have different variables.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use xp_device::recording::unrecorded;
use xp_device::{CheckMode, Module, Target};

use super::declarations::{Declarations, DeclaredKernel};
use super::signature::SymbolType;
use crate::compile::{self, Context, Export, LoadedUnit, Unit};
use crate::{DType, Device, Result, Strided, bail, error, limits};

#[derive(Clone)]
pub(super) enum Origin {
    Source(Source),
    /// A cubin or PTX that has been checked.
    Image(Arc<[u8]>),
}

#[derive(Clone, Default)]
pub(super) struct Source {
    pub code: String,
    pub path: Option<PathBuf>,
    pub headers: Vec<(String, String)>,
    pub options: Vec<String>,
    pub translates_cucomplex: bool,
}

impl Source {
    fn context(&self) -> Result<Context> {
        let Self { code, path, headers, options, translates_cucomplex } = self;
        if !translates_cucomplex {
            return Context::of_source(code, path.as_deref(), headers, options);
        }
        let bridge = ("cuComplex.h".into(), "#include <cupy/cuComplex_bridge.h>".into());
        let headers = [headers.as_slice(), &[bridge]].concat();
        let implicit = ["complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h"];
        let implicit = implicit.map(|name| format!("--pre-include=cupy/{name}"));
        Context::of_source(
            code,
            path.as_deref(),
            &headers,
            &[&implicit, options.as_slice()].concat(),
        )
    }
}

pub(super) struct Resolver {
    pub origin: Origin,
    scanned: OnceLock<(Context, Declarations)>,
    pub wanted: Mutex<BTreeSet<String>>,
    /// What was last written to each variable, on any device.
    pub written: Mutex<BTreeMap<String, Vec<u8>>>,
    copies: Mutex<Vec<Instance>>,
}

struct Instance {
    device: Device,
    names: Vec<String>,
    loaded: LoadedUnit,
    /// The signatures of the names that have been looked up, since reading one costs a stream and a copy.
    signatures: BTreeMap<String, SymbolType>,
}

pub(super) struct Resolved {
    pub module: Arc<Module>,
    pub symbol: String,
    /// `None` where there is no source.
    pub signature: Option<SymbolType>,
}

impl Resolver {
    pub(super) fn new(origin: Origin) -> Self {
        Self {
            origin,
            scanned: OnceLock::new(),
            wanted: Mutex::default(),
            written: Mutex::default(),
            copies: Mutex::default(),
        }
    }

    /// Has the next compilation include `name`.
    pub(super) fn want(&self, name: &str) {
        self.wanted.lock().insert(name.into());
    }

    pub(super) fn scanned(&self, source: &Source) -> Result<&(Context, Declarations)> {
        if let Some(scanned) = self.scanned.get() {
            return Ok(scanned);
        }
        let context = source.context()?;
        let declarations = Declarations::of(&context.all_code());
        Ok(self.scanned.get_or_init(|| (context, declarations)))
    }

    /// What the source says of a kernel, if it can be found there. Too many parameters are refused here,
    /// before they take a compiler's time.
    pub(super) fn declared(&self, kernel: &str) -> Result<Option<&DeclaredKernel>> {
        let Origin::Source(source) = &self.origin else { return Ok(None) };
        let declared = self.scanned(source)?.1.kernel(kernel);
        limits::PARAMETERS.check("it", declared.map_or(0, |kernel| kernel.params.len()))?;
        Ok(declared)
    }

    /// The declared names, and those among `more`.
    fn names<'a>(
        declarations: &'a Declarations,
        more: impl IntoIterator<Item = &'a str>,
    ) -> Vec<String> {
        let kernels = declarations.kernels.iter().filter(|kernel| !kernel.is_template);
        let declared = kernels
            .map(|kernel| &kernel.name)
            .chain(&declarations.variables)
            .chain(&declarations.constants);
        declared
            .map(String::as_str)
            .chain(more)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(Into::into)
            .collect()
    }

    pub(super) fn wanted_names(
        &self,
        declarations: &Declarations,
        name: Option<&str>,
    ) -> Vec<String> {
        Self::names(declarations, self.wanted.lock().iter().map(String::as_str).chain(name))
    }

    pub(super) fn unit<'a>(
        source: &Source,
        context: &'a Context,
        names: &'a [String],
    ) -> Result<Unit<'a>> {
        let subject = source
            .path
            .as_ref()
            .map_or("the module".into(), |path| format!("module {}", path.display()));
        Ok(Unit::of_module(subject, context, names, CheckMode::current()?.is_on()))
    }

    pub(super) fn compile(&self, target: Target) -> Result<Vec<u8>> {
        let Origin::Source(source) = &self.origin else {
            bail!(Argument, "the module is compiled already")
        };
        let (context, declarations) = self.scanned(source)?;
        for name in &*self.wanted.lock() {
            self.declared(name).map_err(|why| why.in_kernel(name))?;
        }
        let names = self.wanted_names(declarations, None);
        let binary = compile::binary(target, &Self::unit(source, context, &names)?)?;
        self.expect_wanted(&names, &binary.exports, declarations)?;
        Ok(binary.image)
    }

    /// Checks that each of `names` that the user has asked for has been exported.
    pub(super) fn expect_wanted(
        &self,
        names: &[String],
        exports: &[Export],
        declarations: &Declarations,
    ) -> Result<()> {
        let wanted = self.wanted.lock();
        let mut asked_for = names.iter().zip(exports).filter(|(name, _)| wanted.contains(*name));
        asked_for.try_for_each(|(name, export)| symbol(name, export, declarations).map(drop))
    }

    pub(super) fn resolve(&self, device: Device, name: &str) -> Result<Resolved> {
        let _no_fork = device.postpone_forks();
        let mut copies = self.copies.lock();
        let source = match &self.origin {
            Origin::Source(source) => source,
            Origin::Image(image) => {
                let module = load_image(&mut copies, device, image)?;
                return Ok(Resolved { module, symbol: name.into(), signature: None });
            }
        };
        let (context, declarations) = self.scanned(source)?;
        let has_name =
            |copy: &Instance| copy.device == device && copy.names.iter().any(|known| known == name);
        if !copies.iter().any(has_name) {
            let load = |names: Vec<String>| {
                let loaded = compile::load(
                    device,
                    &Self::unit(source, context, &names)?,
                    !declarations.may_have_state,
                )?;
                Ok::<_, crate::Error>(Instance {
                    device,
                    names,
                    loaded,
                    signatures: BTreeMap::new(),
                })
            };
            // Some other template instance that was asked for may be what does not compile.
            let (all, least) =
                (self.wanted_names(declarations, Some(name)), Self::names(declarations, [name]));
            let mut copy =
                if all == least { load(all) } else { load(all).or_else(|_| load(least)) }?;
            let earlier: Vec<_> =
                copies.iter().filter(|earlier| earlier.device == device).collect();
            if !earlier.is_empty() {
                copy.find(name, declarations)?;
                let seen = earlier.into_iter().chain([&copy]).flat_map(Instance::variables);
                let mut state =
                    declarations.variables.iter().chain(seen).chain(&declarations.unexported);
                if let Some(variable) = state.next() {
                    bail!(
                        Definition,
                        "`{name}` was asked for after its module was loaded, and a second copy would \
                         not share `{variable}`; ask for it before the first launch, or declare it \
                         without a macro"
                    );
                }
            }
            copies.push(copy);
        }
        copies
            .iter_mut()
            .find(|copy| has_name(copy))
            .expect("one has it now")
            .find(name, declarations)
    }
}

impl Instance {
    fn find(&mut self, name: &str, declarations: &Declarations) -> Result<Resolved> {
        let number =
            self.names.iter().position(|known| known == name).expect("it was compiled with it");
        let LoadedUnit { module, exports } = &self.loaded;
        let symbol = symbol(name, &exports[number], declarations)?;
        let signature = match self.signatures.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                // SAFETY: the module outlives the read below, and no kernel writes a signature.
                let variable = unsafe { module.variable(&compile::signature_symbol(number)) }?;
                let words = Strided::over(variable, DType::U64)?;
                // The current stream may be busy, or being captured.
                let read = || unrecorded(|| words.fetch::<u64>());
                let words = crate::Stream::new(self.device)?.scope(read)?;
                let unreadable = || error!(Device, "the signature of `{name}` is unreadable");
                unknown.insert(SymbolType::decode(&words).ok_or_else(unreadable)?)
            }
        };
        Ok(Resolved { module: module.clone(), symbol, signature: Some(signature.clone()) })
    }

    /// The variables that have been looked up and can be written. The scan may have missed them.
    fn variables(&self) -> impl Iterator<Item = &String> {
        self.signatures.iter().filter_map(|(name, signature)| {
            matches!(signature, SymbolType::Variable(item) if !item.constant).then_some(name)
        })
    }
}

fn symbol(name: &str, export: &Export, declarations: &Declarations) -> Result<String> {
    match export {
        Export::Found(symbol) => Ok(symbol.clone()),
        Export::Missing(why) if declarations.kernel(name).is_some() => bail!(
            Definition,
            "`{name}` names no one kernel ({why}); a template needs its arguments, and an overload a \
             name of its own"
        ),
        Export::Missing(why) => {
            let kernels = declarations.kernels.iter();
            let kernels = kernels.map(|kernel| {
                format!("{}{}", kernel.name, if kernel.is_template { "<..>" } else { "" })
            });
            let declared: Vec<_> = kernels.chain(declarations.variables.iter().cloned()).collect();
            bail!(
                Definition,
                "the module has no `{name}` ({why}); it declares [{}]",
                declared.join(", ")
            )
        }
    }
}

fn load_image(copies: &mut Vec<Instance>, device: Device, image: &[u8]) -> Result<Arc<Module>> {
    if !matches!(device.target(), Target::Cuda(_)) {
        bail!(Unsupported, "PTX and cubins run only on NVIDIA's GPUs, not on {device}");
    }
    if let Some(copy) = copies.iter().find(|copy| copy.device == device) {
        return Ok(copy.loaded.module.clone());
    }
    // SAFETY: image.rs has checked that the image is whole, and its code is trusted as C++ text is.
    let module = unsafe { Module::load(device, image) }?;
    copies.push(Instance {
        device,
        names: Vec::new(),
        signatures: BTreeMap::new(),
        loaded: LoadedUnit { module: module.clone(), exports: Vec::new() },
    });
    Ok(module)
}
