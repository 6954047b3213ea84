//! Files in the safetensors format, whole and damaged.

use std::io::Cursor;

use xp::{
    Array, Complex32, Complex64, Dyn, Element, ErrorKind, SafetensorsReader, SafetensorsWriter,
    bf16, f8e4m3, f8e5m2, f16, s,
};

use crate::common::{array, assert_shows};
use crate::exchange::{each_dtype, fixture, refused, sample};

fn file(header: &str, elements: &[u8]) -> Cursor<Vec<u8>> {
    Cursor::new([&(header.len() as u64).to_le_bytes(), header.as_bytes(), elements].concat())
}

#[test]
fn a_file_from_python_is_read() {
    fn same<T: Element>(reader: &mut SafetensorsReader) {
        let found = reader.by_name::<T>(&T::DTYPE.to_string()).unwrap();
        assert_eq!(
            (found.shape(), found.to_vec().unwrap()),
            (&[2, 3, 4][..], sample::<T>().to_vec().unwrap())
        );
    }
    let mut reader = SafetensorsReader::open(fixture("dtypes.safetensors")).unwrap();
    each_dtype!(same(&mut reader): bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Complex32);
    assert_eq!(reader.metadata()["format"], "np");
}

#[test]
fn arrays_of_any_layout_go_there_and_back() {
    let (bytes, wide, nothing) =
        (sample::<f8e4m3>(), sample::<f64>(), Array::<f8e5m2>::zeros([0, 3]).unwrap());
    let (turned, one, long) = (
        wide.slice(s![.., ..;-2]).unwrap().transpose(),
        Array::scalar(7i16).unwrap(),
        Array::<u32>::arange(300_000).unwrap(),
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.safetensors");
    let list = SafetensorsWriter::new().array("bytes", &bytes).array("a \"quoted\"\n名", &turned);
    list.array("nothing", &nothing).array("one", &one).array("long", &long).save(&path).unwrap();

    let mut reader = SafetensorsReader::open(&path).unwrap();
    assert_eq!(reader.names()[..3], ["a \"quoted\"\n名", "long", "one"]);
    assert_eq!(reader.by_name::<f64>("a \"quoted\"\n名").unwrap().to_string(), turned.to_string());
    assert_eq!(
        reader.by_name::<f8e4m3>("bytes").unwrap().to_vec().unwrap(),
        bytes.to_vec().unwrap()
    );
    assert_eq!(reader.by_name::<Dyn>("nothing").unwrap().shape(), [0, 3]);
    assert_eq!(reader.by_name::<i16>("one").unwrap().item().unwrap(), 7);
    assert!(reader.by_name::<u32>("long").unwrap().to_vec().unwrap().into_iter().eq(0..300_000));

    let message = format!("`one` in {}: the array holds int16, not float32", path.display());
    refused(reader.by_name::<f32>("one"), ErrorKind::DType, &message);
    assert_shows(
        &reader.by_name::<f32>("two").unwrap_err().to_string(),
        "has no array `two`, only [",
    );
}

#[test]
fn a_damaged_file_is_refused_before_anything_is_allocated() {
    let entry = |dtype: &str, shape: &str, end: u64| {
        format!(r#"{{"x":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[0,{end}]}}}}"#)
    };
    for (reader, cause) in [
        (Cursor::new(vec![]), "it has only 0 bytes"),
        (
            Cursor::new(b"version https://git-lfs".into()),
            "it is no safetensors file: it begins with \"version h\"",
        ),
        (
            Cursor::new(b"\xff\xff\xff\x01\0\0\0\0{}".into()),
            "it is cut short: its header takes 33554431 bytes, and it has 10 in all",
        ),
        (file(r#"{"x":"#, &[]), "its header is damaged: EOF"),
        (
            file(&entry("F32", "[3]", 8), &[0; 8]),
            "its header is damaged: invalid shape, data type, or offset",
        ),
        (file(&entry("U8", "[4294967296,4294967296]", 0), &[]), "its header is damaged: overflow"),
        (
            file(&entry("U8", "[1099511627776]", 1 << 40), &[1]),
            "it is cut short: its arrays take 1099511627776 bytes, but 1 follow the header",
        ),
        (
            file(&entry("U8", "[1]", 1), &[1, 2]),
            "it is damaged: its arrays take 1 bytes, but 2 follow the header",
        ),
    ] {
        let error = SafetensorsReader::new(reader).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
        assert_shows(&error.to_string(), cause);
    }
    let mut reader = SafetensorsReader::new(file(&entry("F4", "[2]", 1), &[1])).unwrap();
    refused(
        reader.by_name::<Dyn>("x"),
        ErrorKind::DType,
        "`x` in the file: it holds F4, which xp has no dtype for",
    );
}

#[test]
fn a_list_that_cannot_be_stored_writes_nothing() {
    let (x, complex, mut written) = (array(&[1]), sample::<Complex64>(), Vec::new());
    let list = SafetensorsWriter::new().array("x", &x);
    refused(
        list.clone().array("x", &x).write(&mut written),
        ErrorKind::Argument,
        "two arrays have the name `x`",
    );
    refused(
        list.clone().array("z", &complex).write(&mut written),
        ErrorKind::DType,
        "`z`: the safetensors format has no complex128",
    );
    let message = "the safetensors format keeps the name `__metadata__` for itself";
    refused(list.array("__metadata__", &x).write(&mut written), ErrorKind::Argument, message);
    assert!(written.is_empty());
}
