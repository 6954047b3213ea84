//! What `Error::source` gives.

use std::error::Error as _;
use std::io;

use xp::{Array, ElementwiseKernel, Error, RawModule};

fn io_cause(error: &Error) -> Option<io::ErrorKind> {
    Some(error.source()?.downcast_ref::<io::Error>()?.kind())
}

#[test]
fn a_missing_file_is_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let module = RawModule::from_file(folder.path().join("missing.cu")).unwrap_err();
    let array = Array::<f32>::load_npy(folder.path().join("missing.npy")).unwrap_err();
    for error in [module, array] {
        assert_eq!(io_cause(&error), Some(io::ErrorKind::NotFound), "{error}");
        assert_eq!(io_cause(&error.clone()), Some(io::ErrorKind::NotFound));
    }
}

#[test]
fn a_mistake_in_a_call_has_no_cause() {
    let error = ElementwiseKernel::new("T x,", "T y", "", "probe").unwrap_err();
    assert!(error.source().is_none(), "{error}");
}
