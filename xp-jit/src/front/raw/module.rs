use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::resolve::{Origin, Resolved, Resolver, Source};
use super::signature::SymbolType;
use super::{RawKernel, image};
use crate::compile::file::{UserFile, unreadable};
use crate::compile::{lex, saved};
use crate::storable::bytes_of;
use crate::{DType, Device, Element, Result, Strided, bail, limits, transfers};

/// A CUDA source file, PTX or a cubin, with its kernels and variables.
///
/// Making one touches no device. A source is compiled for a device when it is first used there, and
/// the binary is kept on disk. Each module has its own variables, which its clones share.
#[derive(Clone)]
pub struct RawModule(pub(super) Arc<Resolver>);

impl RawModule {
    fn of(origin: Origin) -> Self {
        Self(Arc::new(Resolver::new(origin)))
    }

    /// A module of CUDA source.
    pub fn new(source: &str) -> Self {
        Self::of(Origin::Source(Source { code: source.into(), ..Source::default() }))
    }

    /// From a file: PTX or a cubin if its name ends in `.ptx` or `.cubin`, and otherwise CUDA source,
    /// whose quoted includes are looked for beside it first.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is no regular file, is too large, or is not what its name says.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let label = path.display().to_string();
        let file = UserFile::open(path)?;
        let is = |kind: &str| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(kind))
        };
        if is("cubin") || file.starts_with(image::ELF_MAGIC) {
            let bytes = file.read(limits::IMAGE)?;
            return Ok(Self::of(Origin::Image(image::cubin(&label, bytes)?.into())));
        }
        let bytes = file.read(if is("ptx") { limits::IMAGE } else { limits::TEXT })?;
        if is("ptx") {
            let ptx = image::ptx(&label, &String::from_utf8_lossy(&bytes))?;
            return Ok(Self::of(Origin::Image(ptx.into())));
        }
        let code = saved::decode(&label, bytes)?;
        // Its includes are read later, when the working directory may be another.
        let path = Some(std::path::absolute(path).map_err(|why| unreadable(path, why))?);
        Ok(Self::of(Origin::Source(Source { code, path, ..Source::default() })))
    }

    /// A module of PTX, which the driver compiles. It runs only on a GPU.
    pub fn from_ptx(ptx: &str) -> Result<Self> {
        Ok(Self::of(Origin::Image(image::ptx("the text", ptx)?.into())))
    }

    /// From a cubin. It runs only on a GPU of the architecture that it was made for.
    ///
    /// # Errors
    ///
    /// If the bytes are no cubin, or only part of one.
    pub fn from_cubin(cubin: impl Into<Vec<u8>>) -> Result<Self> {
        Ok(Self::of(Origin::Image(image::cubin("the binary", cubin.into())?.into())))
    }

    /// A new module, which shares nothing with this one's kernels.
    fn with(self, change: impl FnOnce(&mut Source)) -> Self {
        let mut origin =
            Arc::try_unwrap(self.0).map_or_else(|shared| shared.origin.clone(), |own| own.origin);
        if let Origin::Source(source) = &mut origin {
            change(source);
        }
        Self::of(origin)
    }

    /// Sets NVRTC's options, such as `-DN=4` or `-I/path`. PTX and cubins take none.
    #[must_use]
    pub fn options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|source| source.options = options.into_iter().map(Into::into).collect())
    }

    /// Adds a header that `#include` finds under `name`, ahead of any file.
    #[must_use]
    pub fn header(self, name: &str, code: &str) -> Self {
        self.with(|source| source.headers.push((name.into(), code.into())))
    }

    /// Has the names of `<cuComplex.h>` stand for CuPy's `complex<T>` and its functions, as CuPy's option
    /// of this name does. Such a number has no `.x` and `.y`. The source also gets CuPy's `complex.cuh`,
    /// `carray.cuh`, `atomics.cuh` and `math_constants.h` without including them.
    #[must_use]
    pub fn translate_cucomplex(self) -> Self {
        self.with(|source| source.translates_cucomplex = true)
    }

    /// The kernel that `name` means in C++, such as `scale` or `filters::blur<float, 3>`; in PTX or
    /// a cubin, the one with that symbol. Whether it exists shows on its first use.
    ///
    /// Ask for all template instances before the first launch, and the module is compiled only once.
    /// In a module with variables, asking later is an error.
    pub fn kernel(&self, name: &str) -> Result<RawKernel> {
        self.0.want(checked_name(name)?);
        Ok(RawKernel::of(self.clone(), name))
    }

    /// Compiles the module, with the template instances asked for so far, for `target`: `cpu`, `sim`,
    /// or an architecture such as `sm_90`, which needs no GPU. The binary is returned, and left in
    /// the disk cache.
    pub fn compile(&self, target: &str) -> Result<Vec<u8>> {
        self.0.compile(target.parse()?)
    }

    /// The numbers in a `__device__` or `__constant__` variable on the current device, in C order,
    /// once all work there is done. A struct can be read as any `T` whose size divides its own.
    #[track_caller]
    pub fn read<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        self.variable(name, T::DTYPE, false)?.to_vec()
    }

    /// Sets all the numbers in such a variable, once all work on the current device is done.
    #[track_caller]
    pub fn write<T: Element>(&self, name: &str, values: &[T]) -> Result<()> {
        self.write_bytes(name, T::DTYPE, &bytes_of(values))
    }

    /// [`read`](Self::read) for a dtype that is known only at run time.
    #[doc(hidden)]
    #[track_caller]
    pub fn read_bytes(&self, name: &str, dtype: DType) -> Result<Vec<u8>> {
        self.variable(name, dtype, false)?.read_bytes()
    }

    /// [`write`](Self::write) for such a dtype.
    #[doc(hidden)]
    #[track_caller]
    pub fn write_bytes(&self, name: &str, dtype: DType, bytes: &[u8]) -> Result<()> {
        let variable = self.variable(name, dtype, true)?;
        let (len, given) = (variable.layout().len(), bytes.len() / dtype.size());
        if len * dtype.size() != bytes.len() {
            bail!(Shape, "`{name}` holds {len} of {dtype}, but {given} were given");
        }
        transfers::note(bytes.len(), "from the host");
        variable.buffer().write(bytes)?;
        self.0.written.lock().insert(name.into(), bytes.into());
        Ok(())
    }

    /// Gives the variables on `device` the values that were last written on any.
    pub(super) fn repeat_writes(&self, device: Device) -> Result<()> {
        device.synchronize()?;
        self.0.written.lock().iter().try_for_each(|(name, bytes)| {
            let Resolved { module, symbol, .. } = self.0.resolve(device, name)?;
            // SAFETY: `module` outlives the write, which waits, and the launches before it have ended.
            unsafe { module.variable(&symbol) }?.write(bytes)
        })
    }

    fn variable(&self, name: &str, dtype: DType, to_write: bool) -> Result<Strided> {
        let device = Device::current()?;
        let Resolved { module, symbol, signature } = self.0.resolve(device, checked_name(name)?)?;
        match signature {
            Some(SymbolType::Kernel(_)) => {
                bail!(Definition, "`{name}` is a kernel, not a variable")
            }
            Some(SymbolType::Variable(item)) if !item.is_made_of(dtype) => {
                bail!(DType, "`{name}` is {item}, not {dtype}")
            }
            Some(SymbolType::Variable(item)) if item.constant && to_write => {
                bail!(Argument, "`{name}` is const")
            }
            _ => {}
        }
        // SAFETY: `self` keeps the module loaded while the caller reads or writes the variable, and the wait
        // below ends the launches before that.
        let buffer = unsafe { module.variable(&symbol) }?;
        if !buffer.len().is_multiple_of(dtype.size()) {
            bail!(
                DType,
                "`{name}` has {} bytes, which is no whole number of {}",
                buffer.len(),
                dtype
            );
        }
        device.synchronize()?;
        Strided::over(buffer, dtype)
    }
}

/// A name goes into the source, where it must not be able to end its line or its brackets.
fn checked_name(name: &str) -> Result<&str> {
    limits::TEXT.check("a name", name.len())?;
    let count = |c| name.matches(c).count();
    let is_plain =
        name.chars().all(|c| c.is_ascii_alphanumeric() || "_$:<>,*&()[]+-' ".contains(c));
    let starts_well = lex::stream(name)
        .next()
        .is_some_and(|first| first.kind == lex::Kind::Word || first.text == "::");
    if !(is_plain && starts_well && count('(') == count(')') && count('\'') % 2 == 0) {
        bail!(Definition, "{name:?} is not a name such as `scale` or `blur<float, 3>`");
    }
    Ok(name)
}

impl fmt::Debug for RawModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.origin {
            Origin::Source(Source { path: Some(path), .. }) => {
                write!(f, "RawModule({})", path.display())
            }
            Origin::Source(source) => write!(f, "RawModule({} bytes of source)", source.code.len()),
            Origin::Image(image) => write!(f, "RawModule({} compiled bytes)", image.len()),
        }
    }
}
