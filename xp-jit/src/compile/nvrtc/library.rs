//! NVRTC's C interface. cudarc's binding of it cannot be told which file to load, and panics where
//! there is none.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::{mem, ptr};

use corosensei::stack::DefaultStack;

use super::negation::{REMEDY, is_at_risk};
use crate::compile::names::Built;
use crate::{Error, Result, bail, error};

type Program = *mut c_void;
type Strings = *const *const c_char;

const INVALID_OPTION: c_int = 5;
const COMPILATION: c_int = 6;

/// NVRTC recurses, and aborts the process where the stack ends. This holds what `limits::BRACKETS` and
/// `limits::OPERATORS` allow together. It is address space: only the pages that are used take memory.
const STACK_BYTES: usize = 768 << 20;

/// The functions that measure and fetch one of a program's outputs.
struct Output {
    size: unsafe extern "C" fn(Program, *mut usize) -> c_int,
    fetch: unsafe extern "C" fn(Program, *mut u8) -> c_int,
}

pub(super) struct Library {
    pub version: (c_int, c_int),
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    add_name: unsafe extern "C" fn(Program, *const c_char) -> c_int,
    lower_name: unsafe extern "C" fn(Program, *const c_char, *mut *const c_char) -> c_int,
    count_archs: unsafe extern "C" fn(*mut c_int) -> c_int,
    list_archs: unsafe extern "C" fn(*mut u32) -> c_int,
    log: Output,
    cubin: Output,
    ptx: Output,
}

impl Library {
    pub(super) fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is NVRTC, going by its name.
        unsafe { Self::bind(path) }.map_err(|why| Error::cannot_load(path, why))
    }

    /// # Safety
    ///
    /// `path` is NVRTC 12 or later.
    unsafe fn bind(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: each symbol has the type that nvrtc.h gives it, and nothing is ever unloaded.
        unsafe {
            let library = &*Box::leak(Box::new(libloading::Library::new(path)?));
            let mut version = (0, 0);
            let tell = library
                .get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?;
            tell(&mut version.0, &mut version.1);
            // Some wheels cannot find this part of themselves unless it is loaded already.
            let builtins = format!("libnvrtc-builtins.so.{}.{}", version.0, version.1);
            mem::forget(libloading::Library::new(path.with_file_name(builtins)));
            let output = |name: &str| -> Result<_, libloading::Error> {
                let size = *library.get(format!("nvrtcGet{name}Size"))?;
                Ok(Output { size, fetch: *library.get(format!("nvrtcGet{name}"))? })
            };
            Ok(Self {
                version,
                create: *library.get("nvrtcCreateProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                add_name: *library.get("nvrtcAddNameExpression")?,
                lower_name: *library.get("nvrtcGetLoweredName")?,
                count_archs: *library.get("nvrtcGetNumSupportedArchs")?,
                list_archs: *library.get("nvrtcGetSupportedArchs")?,
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
            })
        }
    }

    pub(super) fn architectures(&self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: the list has as many items as NVRTC says it will write.
        unsafe {
            (self.count_archs)(&mut count);
            let mut list = vec![0; count as usize];
            (self.list_archs)(list.as_mut_ptr());
            list
        }
    }

    /// The cubin, or PTX where the options ask for that, and the symbol of each of `expressions`; or
    /// else the log of a refusal. The source and each header come with their names.
    pub(super) fn compile(
        &self,
        (name, source): (&str, &str),
        headers: &[(&str, &str)],
        expressions: &[String],
        options: &[String],
    ) -> Result<Result<Built, String>> {
        let addresses = CStrings::of(expressions.iter().map(String::as_str))?;
        let main = CStrings::of([source, name])?;
        let names = CStrings::of(headers.iter().map(|header| header.0))?;
        let texts = CStrings::of(headers.iter().map(|header| header.1))?;
        let flags = CStrings::of(options.iter().map(String::as_str))?;
        let stack = DefaultStack::new(STACK_BYTES).map_err(|why| {
            error!(
                OutOfMemory,
                "cannot reserve {} MiB of addresses for NVRTC's stack: {why}",
                STACK_BYTES >> 20
            )
            .caused_by(why)
        })?;
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, each list has the stated length, and the program
        // is used only between its creation and its destruction.
        let (code, log, binary, ptx) = unsafe {
            let [source, name] = [0, 1].map(|at| main.pointers[at]);
            let (texts, names) = (texts.pointers.as_ptr(), names.pointers.as_ptr());
            let code =
                (self.create)(&mut program, source, name, headers.len() as c_int, texts, names);
            if code != 0 {
                bail!(Toolchain, "NVRTC could not take the source (error {code})");
            }
            addresses.pointers.iter().for_each(|&address| _ = (self.add_name)(program, address));
            let code = corosensei::on_stack(stack, || {
                (self.compile)(program, options.len() as c_int, flags.pointers.as_ptr())
            });
            let lower = |&address| {
                let mut symbol = ptr::null();
                let found =
                    (self.lower_name)(program, address, &mut symbol) == 0 && !symbol.is_null();
                found.then(|| CStr::from_ptr(symbol).to_string_lossy().into_owned())
            };
            let binary = (code == 0).then(|| {
                let image = self.cubin.of(program).or_else(|| self.ptx.of(program))?;
                Some((image, addresses.pointers.iter().map(lower).collect::<Option<_>>()?))
            });
            let log = self.log.of(program).unwrap_or_default();
            let ptx = self.ptx.of(program).unwrap_or_default();
            (self.destroy)(&mut program);
            (code, log, binary.flatten(), ptx)
        };
        if !options.iter().any(|option| option == REMEDY)
            && is_at_risk(&String::from_utf8_lossy(&ptx))
        {
            return self.compile(
                (name, source),
                headers,
                expressions,
                &[options, &[REMEDY.into()]].concat(),
            );
        }
        let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
        match (binary, code) {
            (Some((image, symbols)), _) => Ok(Ok(Built { image, symbols, log })),
            (None, INVALID_OPTION | COMPILATION) => Ok(Err(log)),
            (None, _) => bail!(Toolchain, "NVRTC gave no binary (error {code}): {}", log.trim()),
        }
    }
}

impl Output {
    /// # Safety
    ///
    /// `program` exists.
    unsafe fn of(&self, program: Program) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the buffer has the size that NVRTC asks for.
        unsafe {
            (self.size)(program, &mut size);
            let mut bytes = vec![0; size];
            (size > 0 && (self.fetch)(program, bytes.as_mut_ptr()) == 0).then_some(bytes)
        }
    }
}

struct CStrings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owned: Result<Vec<_>, _> = texts.into_iter().map(CString::new).collect();
        let owned = owned.map_err(|why| {
            error!(Definition, "NVRTC cannot take the text: {why}").caused_by(why)
        })?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }
}
