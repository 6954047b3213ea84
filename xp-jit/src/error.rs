use std::borrow::Borrow;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

/// The result of anything in xp that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a message for people and a [`kind`](Self::kind) for programs.
///
/// `Debug` prints the message too, so that it stays readable when `main` returns it.
#[derive(Clone)]
pub struct Error(Arc<(ErrorKind, String)>);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A kernel's name, parameter list or options are malformed, or its file cannot be read.
    Definition,
    /// Arguments are of the wrong number or sort, or a value is out of range.
    Argument,
    /// A dtype is not the one required, or cannot be worked out.
    DType,
    /// Shapes, strides or indices do not fit together.
    Shape,
    /// The compiler refused the kernel's source.
    Compile,
    /// A compiler or one of NVIDIA's libraries is missing or cannot be run.
    Toolchain,
    /// A device is missing, or the driver reported a failure.
    Device,
    /// There is not enough memory on the device.
    OutOfMemory,
    /// A kernel failed while it ran.
    Fault,
    /// The device cannot do what was asked, as the CPU cannot run inline PTX.
    Unsupported,
    /// A matrix has no inverse.
    Singular,
    /// Two devices gave different results.
    Mismatch,
    /// A file, reader or writer failed.
    Io,
    /// A file or a DLPack tensor is damaged, or is not of the format that was asked for.
    Format,
    /// An `XP_` environment variable has a value that xp does not understand.
    Environment,
    /// MPI cannot be used at this time or on this thread, or another rank has failed.
    Mpi,
}

impl Error {
    /// An error with this message.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new((kind, message.into())))
    }

    /// The kind, to match on.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// Names the kernel that the error is about, unless the message names one already. A compiler's
    /// report does, and so does the failed check of an earlier launch.
    #[cold]
    pub(crate) fn in_kernel(self, name: &str) -> Self {
        match self.kind() {
            ErrorKind::Compile => self,
            _ if self.0.1.starts_with("kernel `") => self,
            kind => Self::new(kind, format!("kernel `{name}`: {self}")),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from the name of a kind and a format string.
#[doc(hidden)]
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns early with an [`error!`].
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error!($($arguments)+))
    };
}

/// The loader's own words are in the cause of `why`.
#[cold]
pub(crate) fn cannot_load(library: &Path, why: &libloading::Error) -> Error {
    let cause = std::error::Error::source(why).unwrap_or(why);
    error!(Toolchain, "cannot load {}: {cause}", library.display())
}

/// Tells the user of something that is no error. Unlike `eprintln!` it survives a closed pipe.
pub(crate) fn warn(message: fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "xp: {message}");
}

/// `count` and `noun`, in the plural where needed.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How many there are, and their names if there are any.
pub(crate) fn listed(names: &[impl Borrow<str>], noun: &str) -> String {
    let count = counted(names.len(), noun);
    if names.is_empty() { count } else { format!("{count} ({})", names.join(", ")) }
}
