use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::sync::Arc;

/// The result of anything in xp that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a message for people and a [`kind`](Self::kind) for programs.
///
/// Where a failure of the system lies behind it, such as that of a file or of the library loader,
/// [`source`](std::error::Error::source) gives that cause. The message includes the cause's words.
///
/// `Debug` prints the message too, so that it stays readable when `main` returns it.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

// An error never changes once it is shared, so a panic cannot leave it half updated.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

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
    /// A matrix has no inverse, or is not positive definite where it has to be.
    Singular,
    /// An iteration has not converged.
    Convergence,
    /// Two devices gave different results, or a gradient differs from central differences.
    Mismatch,
    /// A file, reader or writer failed.
    Io,
    /// A file or a DLPack tensor is damaged, or is not of the format that was asked for.
    Format,
    /// An `XP_` environment variable has a value that xp does not understand.
    Environment,
    /// MPI cannot be used at this time or on this thread; or other ranks have failed, disagree or do not answer.
    Mpi,
}

impl Error {
    /// An error with this message.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), cause: None }))
    }

    /// The error for a `library` that the system's loader has refused.
    #[doc(hidden)]
    #[cold]
    pub fn cannot_load(library: &Path, why: libloading::Error) -> Self {
        // The loader's own words are in the cause of `why`.
        let words = std::error::Error::source(&why).unwrap_or(&why);
        Self::new(ErrorKind::Toolchain, format!("cannot load {}: {words}", library.display()))
            .caused_by(why)
    }

    /// Makes `cause` the error's [`source`](std::error::Error::source).
    #[doc(hidden)]
    #[cold]
    pub fn caused_by(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Arc::make_mut(&mut self.0).cause = Some(cause.into().into());
        self
    }

    /// An error with another kind and message, which keeps this error's cause.
    #[doc(hidden)]
    #[cold]
    pub fn restated(&self, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), cause: self.0.cause.clone() }))
    }

    /// The kind, to match on.
    #[inline]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Names the kernel that the error is about, unless the message names one already. A compiler's
    /// report does, and so does the failed check of an earlier launch.
    #[doc(hidden)]
    #[cold]
    pub fn in_kernel(self, name: &str) -> Self {
        match self.kind() {
            ErrorKind::Compile => self,
            _ if self.0.message.starts_with("kernel `") => self,
            kind => self.restated(kind, format!("kernel `{name}`: {self}")),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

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

#[test]
fn a_library_that_cannot_be_loaded_keeps_the_loaders_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("libmissing.so");
    // SAFETY: there is no such file, so no code runs.
    let why = unsafe { libloading::Library::new(&path) }.unwrap_err();
    let error = Error::cannot_load(&path, why).in_kernel("probe");
    assert!(error.to_string().starts_with("kernel `probe`: cannot load "), "{error}");
    assert!(std::error::Error::source(&error).unwrap().is::<libloading::Error>());
}
