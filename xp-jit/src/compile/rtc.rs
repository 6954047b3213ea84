//! The C interface that NVRTC and hiprtc have in common. Their functions differ only in how the names begin.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use corosensei::stack::DefaultStack;

use super::names::Built;
use crate::{Result, bail, error};

type Program = *mut c_void;
type Strings = *const *const c_char;

pub(super) const INVALID_OPTION: c_int = 5;
pub(super) const COMPILATION: c_int = 6;

/// Both compilers recurse, and abort the process where the stack ends. This holds what `limits::BRACKETS` and
/// `limits::OPERATORS` allow together. It is address space: only the pages that are used take memory.
const STACK_BYTES: usize = 768 << 20;

/// Declares a struct of functions that return a status. Each has the end of its name, and the types of its parameters.
macro_rules! functions {
    ($(#[$doc:meta])* $group:ident { $($field:ident = $ending:literal ($($param:ty),*);)* }) => {
        $(#[$doc])*
        pub(super) struct $group {
            $($field: unsafe extern "C" fn($($param),*) -> c_int,)*
        }

        impl $group {
            #[cfg(test)]
            pub(super) const SIGNATURES: &[(&str, &[&str])] = &[$(($ending, &[$(stringify!($param)),*])),*];

            /// # Safety
            ///
            /// The functions whose names begin with `prefix` have the declared types.
            pub(super) unsafe fn bind(
                library: &'static libloading::Library,
                prefix: &str,
            ) -> Result<Self, libloading::Error> {
                // SAFETY: the caller vouches for the types, and the library is never unloaded.
                Ok(unsafe { Self { $($field: *library.get(format!("{prefix}{}", $ending))?,)* } })
            }
        }
    };
}

functions! {
    /// The functions that make and compile a program.
    Functions {
        version = "Version"(*mut c_int, *mut c_int);
        create = "CreateProgram"(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings);
        destroy = "DestroyProgram"(*mut Program);
        compile = "CompileProgram"(Program, c_int, Strings);
        add_name = "AddNameExpression"(Program, *const c_char);
        lower_name = "GetLoweredName"(Program, *const c_char, *mut *const c_char);
        log_size = "GetProgramLogSize"(Program, *mut usize);
        log = "GetProgramLog"(Program, *mut c_char);
    }
}

functions! {
    /// The functions that measure and fetch one of a program's outputs.
    Output {
        size = "Size"(Program, *mut usize);
        fetch = ""(Program, *mut c_char);
    }
}

/// What a compiler is given. The source and each header come with their names.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub source: (&'a str, &'a str),
    pub headers: &'a [(&'a str, &'a str)],
    /// The addresses whose symbols are wanted.
    pub expressions: &'a [String],
    pub options: &'a [String],
}

/// A program that has been through the compiler, with or without success.
pub(super) struct Compiled<'a> {
    functions: &'a Functions,
    title: &'a str,
    program: Program,
    status: c_int,
    expressions: CStrings,
}

impl Functions {
    /// Major and minor.
    pub(super) fn version(&self) -> (c_int, c_int) {
        let mut version = (0, 0);
        // SAFETY: it writes one number through each pointer.
        unsafe { (self.version)(&mut version.0, &mut version.1) };
        version
    }

    /// Runs the compiler, which messages call `title`.
    pub(super) fn compile<'a>(&'a self, title: &'a str, request: Request) -> Result<Compiled<'a>> {
        let Request { source: (name, source), headers, expressions, options } = request;
        let expressions = CStrings::of(title, expressions.iter().map(String::as_str))?;
        let main = CStrings::of(title, [source, name])?;
        let names = CStrings::of(title, headers.iter().map(|header| header.0))?;
        let texts = CStrings::of(title, headers.iter().map(|header| header.1))?;
        let flags = CStrings::of(title, options.iter().map(String::as_str))?;
        let stack = DefaultStack::new(STACK_BYTES).map_err(|why| {
            let size = STACK_BYTES >> 20;
            error!(OutOfMemory, "cannot reserve {size} MiB of addresses for {title}'s stack: {why}")
                .caused_by(why)
        })?;
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the compilation, and each list has the stated length.
        let status = unsafe {
            let [source, name] = [0, 1].map(|at| main.pointers[at]);
            let (texts, names) = (texts.pointers.as_ptr(), names.pointers.as_ptr());
            let code =
                (self.create)(&mut program, source, name, headers.len() as c_int, texts, names);
            if code != 0 {
                bail!(Toolchain, "{title} could not take the source (error {code})");
            }
            expressions.pointers.iter().for_each(|&address| _ = (self.add_name)(program, address));
            corosensei::on_stack(stack, || {
                (self.compile)(program, options.len() as c_int, flags.pointers.as_ptr())
            })
        };
        Ok(Compiled { functions: self, title, program, status, expressions })
    }
}

impl Compiled<'_> {
    /// One of the outputs, unless it is empty. `output` is of the same library.
    pub(super) fn output(&self, output: &Output) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program exists, and the buffer has the size that the library asks for.
        unsafe {
            (output.size)(self.program, &mut size);
            let mut bytes = vec![0u8; size];
            (size > 0 && (output.fetch)(self.program, bytes.as_mut_ptr().cast()) == 0)
                .then_some(bytes)
        }
    }

    /// The first of `images` that there is, with the symbol of each expression; or else the log of a refusal. The symbol is
    /// empty for what the compiler has folded away.
    pub(super) fn outcome(&self, images: &[&Output]) -> Result<Result<Built, String>> {
        let &Self { functions, title, program, status, .. } = self;
        let lower = |&address| {
            let mut symbol = ptr::null();
            // SAFETY: the program exists, and it owns the string that the library points to.
            unsafe {
                let found =
                    (functions.lower_name)(program, address, &mut symbol) == 0 && !symbol.is_null();
                found.then(|| CStr::from_ptr(symbol).to_string_lossy().into_owned())
            }
        };
        let binary = (status == 0).then(|| {
            let image = images.iter().find_map(|image| self.output(image))?;
            Some((
                image,
                self.expressions
                    .pointers
                    .iter()
                    .map(lower)
                    .map(Option::unwrap_or_default)
                    .collect(),
            ))
        });
        let log = self.output(&Output { size: functions.log_size, fetch: functions.log });
        let log =
            String::from_utf8_lossy(&log.unwrap_or_default()).trim_end_matches('\0').to_owned();
        match (binary.flatten(), status) {
            (Some((image, symbols)), _) => Ok(Ok(Built { image, symbols, log })),
            (None, INVALID_OPTION | COMPILATION) => Ok(Err(log)),
            (None, _) => {
                bail!(Toolchain, "{title} gave no binary (error {status}): {}", log.trim())
            }
        }
    }
}

impl Drop for Compiled<'_> {
    fn drop(&mut self) {
        // SAFETY: the program exists, and nothing uses it after this.
        unsafe { (self.functions.destroy)(&mut self.program) };
    }
}

struct CStrings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    fn of<'a>(title: &str, texts: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owned: Result<Vec<_>, _> = texts.into_iter().map(CString::new).collect();
        let owned = owned.map_err(|why| {
            error!(Definition, "{title} cannot take the text: {why}").caused_by(why)
        })?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }
}
