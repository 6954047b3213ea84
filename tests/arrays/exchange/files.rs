//! Sound .npy and .npz files, read and written.

use std::fs::{self, File, Permissions};
use std::io::{Cursor, Read, Seek};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use xp::{
    Array, DType, Device, Dyn, DynArray, Element, ErrorKind, Graph, NpzReader, NpzWriter, bf16, s,
};

use crate::common::array;
use crate::exchange::{each_dtype, fixture, refused, sample};

#[track_caller]
fn assert_is_sample<T: Element>(found: &Array<T>) {
    assert_eq!((found.shape(), found.device()), (&[2, 3, 4][..], Device::current().unwrap()));
    assert_eq!(found.to_vec().unwrap(), sample::<T>().to_vec().unwrap());
}

fn holds_sample<T: Element>(archive: &mut NpzReader<impl Read + Seek>) {
    assert_is_sample::<T>(&archive.by_name(&T::DTYPE.to_string()).unwrap());
}

#[test]
fn every_version_and_order_loads() {
    for name in ["version_1", "version_2", "version_3", "python_2", "fortran", "big_endian"] {
        let path = fixture(&format!("{name}.npy"));
        assert_is_sample::<f32>(&Array::load_npy(&path).unwrap());
        let untyped = DynArray::read_npy(File::open(path).unwrap()).unwrap();
        assert_eq!(untyped.strides(), if name == "fortran" { [1, 2, 6] } else { [12, 4, 1] });
        assert_is_sample::<f32>(&untyped.into_typed().unwrap());
    }
}

#[test]
fn scalars_and_empty_arrays_load() {
    let scalar = Array::<f32>::load_npy(fixture("scalar.npy")).unwrap();
    assert_eq!((scalar.ndim(), scalar.item().unwrap()), (0, 2.5));
    assert_eq!(Array::<f32>::load_npy(fixture("empty.npy")).unwrap().shape(), [3, 0, 2]);
    assert!(NpzReader::open(fixture("nothing.npz")).unwrap().names().is_empty());
}

#[test]
fn every_dtype_loads_from_archives() {
    for name in ["dtypes.npz", "big_fortran_compressed.npz"] {
        let mut archive = NpzReader::open(fixture(name)).unwrap();
        each_dtype!(holds_sample(&mut archive));
    }
}

#[test]
fn the_best_compression_is_not_taken_for_a_lie() {
    let zeros: Array<u8> = NpzReader::open(fixture("zeros.npz")).unwrap().by_name("zeros").unwrap();
    assert!(zeros.to_vec().unwrap() == vec![0; 1 << 22]);
}

#[test]
fn one_unreadable_member_leaves_the_others_readable() {
    let mut archive = NpzReader::open(fixture("mixed.npz")).unwrap();
    assert_eq!(archive.names(), ["größe", "objects", "arr_0"]);
    refused(
        archive.by_name::<Dyn>("objects"),
        ErrorKind::DType,
        "`objects` in tests/files/mixed.npz: it holds pickled Python objects (\"|O\"), for which xp \
         has no dtype",
    );
    refused(
        archive.by_name::<Dyn>("x"),
        ErrorKind::Argument,
        r#"tests/files/mixed.npz has no array `x`, only ["größe", "objects", "arr_0"]"#,
    );
    assert_eq!(archive.by_name::<i64>("größe").unwrap().item().unwrap(), 7);
    assert_is_sample::<f32>(&archive.by_name("arr_0").unwrap());
}

#[test]
fn other_dtypes_are_refused_by_name() {
    let lacking = |what| format!("it holds {what}, for which xp has no dtype");
    for (name, cause) in [
        ("objects", lacking("pickled Python objects (\"|O\")")),
        ("strings", lacking("strings (\"<U3\")")),
        ("dates", lacking("dates or durations (\"<M8[D]\")")),
        ("long_double", lacking("a type (\"<f16\")")),
        ("structured", "it holds a structured array; load it as an array of a struct that derives `Storable` and has those fields".into()),
        ("version_1", "the array holds float32, not float64".into()),
    ] {
        let path = fixture(&format!("{name}.npy"));
        let message = format!("{}: {cause}", path.display());
        refused(Array::<f64>::load_npy(path), ErrorKind::DType, &message);
    }
}

#[test]
fn arrays_follow_each_other_in_a_stream() {
    let mut bytes = Vec::new();
    sample::<f32>().write_npy(&mut bytes).unwrap();
    assert_eq!(bytes, fs::read(fixture("version_1.npy")).unwrap());
    Array::from_slice([1; 64], &[true]).unwrap().write_npy(&mut bytes).unwrap();

    let mut rest = &bytes[..];
    assert_is_sample::<f32>(&Array::read_npy(&mut rest).unwrap());
    let second = DynArray::read_npy(&mut rest).unwrap();
    assert_eq!((second.dtype(), second.shape(), rest.len()), (DType::Bool, &[1; 64][..], 0));
}

/// tests/run names a folder, and has NumPy read what is written there.
#[test]
fn what_is_saved_loads_again() {
    fn named<T: Element>() -> (String, DynArray) {
        (T::DTYPE.to_string(), sample::<T>().into_dyn())
    }
    let temporary = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("XP_TEST_WRITTEN").map_or(temporary.path().into(), PathBuf::from);
    fs::create_dir_all(&folder).unwrap();
    let others = [
        ("strided", sample::<f32>().transpose().slice_move(s![..;-2]).unwrap().into_dyn()),
        ("größe", Array::from_slice([], &[7i64]).unwrap().into_dyn()),
        ("empty", DynArray::zeros_of(DType::F32, [3, 0, 2]).unwrap()),
        ("vector", array(&[0i16, 1, 2]).into_dyn()),
    ];
    let mut arrays = Vec::from(each_dtype!(named()));
    arrays.extend(others.map(|(name, array)| (name.into(), array)));

    let list = arrays.iter().fold(NpzWriter::new(), |list, (name, array)| list.array(name, array));
    let paths = ["stored.npz", "compressed.npz"].map(|name| folder.join(name));
    list.save(&paths[0]).unwrap();
    list.compressed().save(&paths[1]).unwrap();
    assert!(fs::metadata(&paths[1]).unwrap().len() < fs::metadata(&paths[0]).unwrap().len());

    let [mut stored, mut compressed] = paths.map(|path| NpzReader::open(path).unwrap());
    let described = |array: &DynArray| (array.dtype(), array.shape().to_vec(), array.to_string());
    for (name, array) in &arrays {
        let path = folder.join(format!("{name}.npy"));
        array.save_npy(&path).unwrap();
        for found in [Array::load_npy(path), stored.by_name(name), compressed.by_name(name)] {
            assert_eq!(described(&found.unwrap()), described(array));
        }
    }
}

#[test]
fn an_archive_goes_through_memory() {
    let (x, mut memory) = (sample::<u16>(), Cursor::new(Vec::new()));
    NpzWriter::new().array("uint16", &x).write(&mut memory).unwrap();
    holds_sample::<u16>(&mut NpzReader::new(memory).unwrap());
}

#[test]
fn a_failed_save_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old");
    fs::write(&path, "precious").unwrap();
    let (x, half) = (array(&[1]), array(&[bf16::ONE]));
    let named = |cause: &str| format!("{}: {cause}", path.display());
    let no_bf16 = "xp cannot write bfloat16 in the .npy format; cast the array to float32";

    refused(half.save_npy(&path), ErrorKind::DType, &named(no_bf16));
    let list = NpzWriter::new().array("x", &x);
    let message = named(&format!("`half`: {no_bf16}"));
    refused(list.clone().array("half", &half).save(&path), ErrorKind::DType, &message);
    let message = named("two arrays have the name `x`");
    refused(list.clone().array("x", &x).save(&path), ErrorKind::Argument, &message);
    let message = named("the name \"a\\0\" has a NUL, at which NumPy would cut it off");
    refused(list.clone().array("a\0", &x).save(&path), ErrorKind::Argument, &message);
    let message = named("a name has 65532 bytes, and the limit is 65531");
    refused(list.clone().array("a".repeat(65532), &x).save(&path), ErrorKind::Argument, &message);
    // An array cannot be read during a capture, so these two fail once the new file is open.
    assert_eq!(Graph::capture(|| x.save_npy(&path)).unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(Graph::capture(|| list.save(&path)).unwrap_err().kind(), ErrorKind::Device);

    assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn saving_keeps_links_and_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let [old, link, new, plain] = ["old", "link", "new", "plain"].map(|n| folder.path().join(n));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&old, "").unwrap();
    fs::write(&plain, "").unwrap();
    fs::set_permissions(&old, Permissions::from_mode(0o660)).unwrap();
    symlink(&old, &link).unwrap();

    sample::<i8>().save_npy(&link).unwrap();
    sample::<i8>().save_npy(&new).unwrap();
    assert_is_sample::<i8>(&Array::load_npy(&old).unwrap());
    assert_eq!((link.is_symlink(), mode(&old), mode(&new)), (true, 0o660, mode(&plain)));
}

#[test]
fn a_forbidden_transfer_names_the_callers_line() {
    let (x, folder) = (array(&[1, 2]), tempfile::tempdir().unwrap());
    let (path, npy) = (folder.path().join("x"), fixture("scalar.npy"));
    let copies: [&dyn Fn(); 8] = [
        &|| drop(DynArray::load_npy(&npy)),
        &|| drop(DynArray::read_npy(File::open(&npy).unwrap())),
        &|| drop(NpzReader::open(fixture("mixed.npz")).unwrap().by_name::<Dyn>("arr_0")),
        &|| drop(x.save_npy(&path)),
        &|| drop(x.write_npy(Vec::new())),
        &|| drop(NpzWriter::new().array("x", &x).save(&path)),
        &|| drop(Array::from_ndarray(&ndarray::arr0(1))),
        &|| drop(x.to_ndarray::<ndarray::Ix1>()),
    ];
    for copy in copies {
        let panic = catch_unwind(AssertUnwindSafe(|| xp::assert_no_transfers(copy))).unwrap_err();
        let message = panic.downcast::<String>().unwrap();
        assert_eq!(message.matches(file!()).count(), 2, "{message}");
    }
}

#[test]
fn the_systems_errors_name_the_file() {
    let (x, path) = (array(&[1]), "tests/files/nowhere/x");
    let message = format!("{path}: No such file or directory (os error 2)");
    refused(DynArray::load_npy(path), ErrorKind::Io, &message);
    refused(NpzReader::open(path), ErrorKind::Io, &message);
    refused(x.save_npy(path), ErrorKind::Io, &message);
    refused(NpzWriter::new().save(path), ErrorKind::Io, &message);
    let message = "tests/files: Is a directory (os error 21)";
    refused(DynArray::load_npy("tests/files"), ErrorKind::Io, message);
    refused(x.save_npy("tests/files"), ErrorKind::Io, message);
    assert_eq!(x.write_npy(&mut [0; 130][..]).unwrap_err().kind(), ErrorKind::Io);
}
