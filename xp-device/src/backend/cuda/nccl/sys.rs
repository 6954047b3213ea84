//! Finds and loads NCCL, and binds its functions.
//!
//! # Safety
//!
//! Each function has the contract that nccl.h gives it.
#![allow(non_snake_case, reason = "the names are those of nccl.h")]

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;
use libloading::os::unix;

use crate::backend::cuda::sys::CUstream;
use crate::backend::cuda::toolkit::{
    CudaNeeds, LIBRARIES_VARIABLE, install_advice, places_chosen_by,
};
use crate::backend::gpu::calls::{Code, functions, handles};
use crate::environment::variable;
use crate::places::{literal, matches};
use crate::ranks::{Op, Word};
use crate::{Error, Result, bail, error};

const FILE: &str = "libnccl.so.2";
/// 2.18.1, whose settings [`Config`] has.
const OLDEST: c_int = 21801;
pub(super) const IN_PROGRESS: Code = 7;

handles!(RawComm to CommObject);

/// `ncclUniqueId`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Id(pub [u8; super::ID_BYTES]);

/// `ncclConfig_t`. A newer NCCL takes its defaults for the fields that it has added since.
#[repr(C)]
pub(super) struct Config {
    size: usize,
    magic: c_uint,
    version: c_int,
    blocking: c_int,
    cluster_and_block_counts: [c_int; 3],
    network: *const c_char,
    shares_when_split: c_int,
}

impl Config {
    /// No call then waits for another rank, so each can be given up.
    pub(super) const NON_BLOCKING: Self = Self {
        size: size_of::<Self>(),
        magic: 0xcafe_beef,
        version: OLDEST,
        blocking: 0,
        cluster_and_block_counts: [c_int::MIN; 3],
        network: null(),
        shares_when_split: c_int::MIN,
    };
}

/// The library and its path, or why it cannot be had. It is never unloaded.
static LOADED: LazyLock<Result<(Library, PathBuf)>> = LazyLock::new(|| {
    // SAFETY: with this flag nothing is loaded, so nothing runs.
    let in_process =
        unsafe { unix::Library::open(Some(FILE), libc::RTLD_NOLOAD | unix::RTLD_LAZY) };
    if let Some(library) = in_process.ok().filter(|_| variable(LIBRARIES_VARIABLE).is_none()) {
        return Ok((library.into(), FILE.into()));
    }
    let places = places_chosen_by(LIBRARIES_VARIABLE);
    let mut copies = places.libraries("nccl").into_iter();
    let Some((path, _)) = copies.find(|(path, major)| *major == 2 && suits_this_machine(path))
    else {
        bail!(Toolchain, "NCCL was not found. Looked in:{}\n{}", places.listed(), advice());
    };
    // SAFETY: the file is NVIDIA's library, going by its name.
    match unsafe { Library::new(&path) } {
        Ok(library) => Ok((library, path)),
        Err(why) => Err(Error::cannot_load(&path, why)),
    }
});

static LIBRARY: LazyLock<Option<&Library>> =
    LazyLock::new(|| LOADED.as_ref().ok().map(|loaded| &loaded.0));

/// The library's name does not tell which CUDA it is for. Where pip has put it in `nvidia/nccl/lib`, the package's name does.
fn suits_this_machine(library: &Path) -> bool {
    let Some(packages) = library.ancestors().nth(4) else { return true };
    let mut records = matches(&format!("{}/nvidia_nccl_cu*.dist-info", literal(packages)));
    let cuda = records.find_map(|record| {
        let name = record.file_name()?.to_str()?.strip_prefix("nvidia_nccl_cu")?;
        name.split('-').next()?.parse().ok()
    });
    cuda.is_none_or(|major| CudaNeeds::of_machine().allow(major))
}

fn advice() -> String {
    install_advice(CudaNeeds::of_machine().best(), LIBRARIES_VARIABLE)
}

/// Loads NCCL, and gives its path.
pub(crate) fn load() -> Result<PathBuf> {
    let ((_, path), mut version) = (LOADED.as_ref().map_err(Clone::clone)?, 0);
    // SAFETY: the call fills in its argument.
    unsafe { ncclGetVersion(&mut version) };
    if version < OLDEST {
        bail!(Toolchain, "{} is older than NCCL 2.18.\n{}", path.display(), advice());
    }
    Ok(path.clone())
}

functions! {
    LIBRARY;
    ncclGetVersion(version: *mut c_int);
    ncclGetUniqueId(id: *mut Id);
    ncclCommInitRankConfig(comm: *mut RawComm, size: c_int, id: Id, rank: c_int, config: *const Config);
    ncclCommGetAsyncError(comm: RawComm, state: *mut Code);
    ncclCommFinalize(comm: RawComm);
    ncclCommDestroy(comm: RawComm);
    ncclCommAbort(comm: RawComm);

    ncclGroupStart();
    ncclGroupEnd();
    ncclAllReduce(from: usize, to: usize, count: usize, word: c_int, op: c_int, comm: RawComm, stream: CUstream);
    ncclReduceScatter(from: usize, to: usize, count: usize, word: c_int, op: c_int, comm: RawComm, stream: CUstream);
    ncclAllGather(from: usize, to: usize, count: usize, word: c_int, comm: RawComm, stream: CUstream);
    ncclBroadcast(from: usize, to: usize, count: usize, word: c_int, root: c_int, comm: RawComm, stream: CUstream);
    ncclSend(from: usize, count: usize, word: c_int, peer: c_int, comm: RawComm, stream: CUstream);
    ncclRecv(to: usize, count: usize, word: c_int, peer: c_int, comm: RawComm, stream: CUstream);
}

/// The `ncclDataType_t` of a word.
pub(super) fn data_type(word: Word) -> c_int {
    match word {
        Word::I8 => 0,
        Word::U8 => 1,
        Word::I32 => 2,
        Word::U32 => 3,
        Word::I64 => 4,
        Word::U64 => 5,
        Word::F32 => 7,
        Word::F64 => 8,
    }
}

/// The `ncclRedOp_t` of an operator.
pub(super) fn operator(op: Op) -> c_int {
    match op {
        Op::Sum => 0,
        Op::Prod => 1,
        Op::Max => 2,
        Op::Min => 3,
    }
}

/// The error for one of NCCL's codes, with NCCL's latest warning.
#[cold]
pub(super) fn describe(doing: &str, code: Code) -> Error {
    // SAFETY: both functions have this form in nccl.h, where the argument is a code or an unused pointer. They return a
    // static string.
    let text = |symbol: &str, argument: usize| unsafe {
        let function =
            (*LIBRARY)?.get::<unsafe extern "C" fn(usize) -> *const c_char>(symbol).ok()?;
        Some(CStr::from_ptr(function(argument).as_ref()?).to_string_lossy().trim().to_owned())
    };
    let meaning = text("ncclGetErrorString", code as usize).unwrap_or_default();
    let warning =
        text("ncclGetLastError", null_mut::<CommObject>().addr()).filter(|text| !text.is_empty());
    let warning = warning.map(|text| format!(": {text}")).unwrap_or_default();
    error!(Mpi, "{doing}: {meaning} (NCCL error {code}){warning}")
}
