//! Files that are cut short, changed, or claim more than they hold.

use std::fs;
use std::io::Cursor;

use xp::{Array, Device, Dyn, DynArray, ErrorKind, NpzReader, NpzWriter};

use crate::common::assert_shows;
use crate::exchange::{fixture, refused, sample};

fn with_header(dict: &str) -> Vec<u8> {
    [b"\x93NUMPY\x02\x00", &(dict.len() as u32).to_le_bytes()[..], dict.as_bytes(), &[0; 8]]
        .concat()
}

fn with_shape(shape: &str) -> Vec<u8> {
    with_header(&format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"))
}

/// From a file, whose length is known, and from a reader.
#[track_caller]
fn assert_damaged(bytes: &[u8], cause: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let message = format!("{}: {cause}", file.path().display());
    refused(DynArray::load_npy(&file), ErrorKind::Format, &message);
    refused(DynArray::read_npy(bytes), ErrorKind::Format, cause);
}

fn cut_short(shape: &str, needed: u64, found: usize) -> String {
    format!(
        "it is cut short: shape {shape} of float32 takes {needed} bytes, but {found} follow the \
         header"
    )
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let whole = fs::read(fixture("version_2.npy")).unwrap();
    for len in 0..whole.len() {
        match len.checked_sub(128) {
            None => assert_damaged(&whole[..len], "it is cut short within its header"),
            Some(found) => assert_damaged(&whole[..len], &cut_short("[2, 3, 4]", 96, found)),
        }
    }
}

/// An attempt to allocate any of these would give another error.
#[test]
fn a_header_that_claims_too_much_is_refused_before_allocating() {
    let petabytes = cut_short("[1000000000, 1000000]", 4_000_000_000_000_000, 8);
    assert_damaged(&with_shape("(1000000000, 1000000)"), &petabytes);
    let wraps_to_zero = with_shape("(4294967296, 4294967296)");
    assert_damaged(&wraps_to_zero, "shape [4294967296, 4294967296] has too many elements");
    let many_axes = with_shape(&format!("({})", "1,".repeat(65)));
    assert_damaged(&many_axes, "a shape has 65 axes, and the limit is 64");
    let long_header = "its header claims to be 4294967295 bytes long, and the limit is 65536";
    assert_damaged(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", long_header);
}

#[test]
fn a_malformed_header_is_refused_with_the_cause() {
    let expected =
        |wanted, found| format!("its header is damaged: expected {wanted}, found {found:?}");
    let (deep, huge) = ("(".repeat(60_000), "9".repeat(30));
    for (bytes, cause) in [
        (with_shape("(-1,)"), expected("an extent", "-1,)}")),
        (with_shape("(2.0,)"), expected("`)`", ".0,)}")),
        (with_shape("[2]"), expected("`(`", "[2]}")),
        (with_shape("(2,)} {"), expected("the end", "{}")),
        (with_shape(&deep), expected("an extent", &deep[..24])),
        (with_shape(&format!("({huge},)")), expected("an extent", &huge[..24])),
        (with_header("{'fortran_order': 1}"), expected("True or False", "1}")),
        (with_header("{'descr"), expected("a string", "'descr")),
        (with_header("{'descr': '<f4'}"), "its header lacks the key \"fortran_order\"".into()),
        (with_header("{'size': 1}"), "its header has the unknown key \"size\"".into()),
        (b"\x93NUMPY\x04\x00".into(), "its version is 4.0; xp reads 1.0 to 3.0".into()),
        (
            with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (1,)} \r"),
            "it is damaged: it was copied as text, which has changed its line ends".into(),
        ),
        (b"1,2,3\n".into(), "it is not a .npy file: it does not start with \\x93NUMPY".into()),
        (
            fs::read(fixture("dtypes.npz")).unwrap(),
            "it is a ZIP archive, not a .npy file; open a .npz with `NpzReader`".into(),
        ),
    ] {
        assert_damaged(&bytes, &cause);
    }
}

#[test]
fn a_header_may_be_any_python_spelling() {
    let header = with_header("{ \"shape\" : ( 1 , 2 ) ,\n'fortran_order':True,\"descr\":'=f4'}");
    assert_eq!(Array::<f32>::read_npy(&header[..]).unwrap().shape(), [1, 2]);
}

fn archive(compressed: bool) -> Vec<u8> {
    let (x, mut memory) = (sample::<f32>(), Cursor::new(Vec::new()));
    let list = NpzWriter::new().array("x", &x);
    if compressed { list.compressed() } else { list }.write(&mut memory).unwrap();
    memory.into_inner()
}

fn member(bytes: &[u8], name: &str) -> xp::Result<DynArray> {
    NpzReader::new(Cursor::new(bytes))?.by_name::<Dyn>(name)
}

fn overwrite(bytes: &mut [u8], after: &[u8], offset: usize, new: &[u8]) {
    let at = bytes.windows(after.len()).position(|found| found == after).unwrap() + offset;
    bytes[at..at + new.len()].copy_from_slice(new);
}

#[test]
fn a_member_that_claims_too_much_is_refused() {
    let mut bytes = archive(false);
    overwrite(&mut bytes, b"(2, 3, 4)", 0, b"(2, 3, 4000000000000)}");
    let cause = cut_short("[2, 3, 4000000000000]", 96_000_000_000_000, 96);
    refused(member(&bytes, "x"), ErrorKind::Format, &format!("`x` in the archive: {cause}"));

    for mut bytes in [archive(false), archive(true)] {
        // The member's size, in its own header and in the directory.
        overwrite(&mut bytes, b"PK\x03\x04", 22, &4_000_000_000u32.to_le_bytes());
        overwrite(&mut bytes, b"PK\x01\x02", 24, &4_000_000_000u32.to_le_bytes());
        assert_shows(&member(&bytes, "x").unwrap_err().to_string(), "it claims 4000000000 bytes");
    }
}

#[test]
fn an_archive_that_is_cut_anywhere_is_refused() {
    let whole = fs::read(fixture("mixed.npz")).unwrap();
    for len in 0..whole.len() {
        let error = member(&whole[..len], "arr_0").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Format, "{len}: {error}");
    }
    let error = NpzReader::open(fixture("scalar.npy")).unwrap_err().to_string();
    assert_shows(&error, "tests/files/scalar.npy: it is cut short, damaged, or not a .npz file");
}

/// Each change of one byte that is tried, with its position.
fn changed(whole: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    let changes =
        (0..whole.len()).flat_map(|at| [1, 2, 8, 0x20, 0x80, 0xff].map(|bits| (at, bits)));
    changes.map(|(at, bits)| {
        let mut bytes = whole.to_vec();
        bytes[at] ^= bits;
        (at, bytes)
    })
}

#[test]
fn a_changed_archive_gives_an_error_or_the_right_array() {
    Device::cpu().scope(|| {
        let (right, numpys) =
            (sample::<f32>().to_string(), fs::read(fixture("mixed.npz")).unwrap());
        for (whole, name) in [(archive(false), "x"), (archive(true), "x"), (numpys, "arr_0")] {
            for (at, bytes) in changed(&whole) {
                match member(&bytes, name) {
                    Ok(found) => assert_eq!(found.to_string(), right, "{at}"),
                    Err(why) => assert_ne!(why.kind(), ErrorKind::Io, "{at}: {why}"),
                }
            }
        }
    });
}

#[test]
fn a_changed_header_never_gives_more_than_the_file_holds() {
    let whole = fs::read(fixture("version_3.npy")).unwrap();
    for (at, bytes) in changed(&whole).take_while(|change| change.0 < 128) {
        match DynArray::read_npy(&bytes[..]) {
            Ok(found) => assert!(found.len() * found.dtype().size() < whole.len(), "{at}"),
            Err(why) => {
                assert!(matches!(why.kind(), ErrorKind::Format | ErrorKind::DType), "{why}")
            }
        }
    }
}

#[test]
fn a_name_leads_to_one_member_or_to_an_error() {
    let (one, two) = (Array::scalar(1).unwrap(), Array::scalar(2).unwrap());
    let renamed = |first: &str, changes: &[(&[u8], &[u8])]| {
        let mut memory = Cursor::new(Vec::new());
        NpzWriter::new().array(first, &one).array("b", &two).write(&mut memory).unwrap();
        // Each name is in the member's own header and in the directory.
        for (old, new) in changes.iter().chain(changes) {
            overwrite(memory.get_mut(), old, 0, new);
        }
        memory.into_inner()
    };
    // Windows writes names in an old code page.
    let bytes = renamed("a", &[(b"a.npy", b"\x84"), (b"b.npy", b"\x94")]);
    assert_eq!(["ä", "ö"].map(|name| member(&bytes, name).unwrap().to_string()), ["1", "2"]);

    let bytes = renamed("twice", &[(b"b.npy", b"twice")]);
    let message = "the archive has several arrays called `twice`";
    refused(member(&bytes, "twice"), ErrorKind::Format, message);
}
