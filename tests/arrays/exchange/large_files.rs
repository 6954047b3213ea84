//! Arrays that pass through the host in many pieces, and archives with many members.

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use xp::{Array, ArrayView, Complex32, Device, ErrorKind, NpzReader, NpzWriter, s};

use crate::common::assert_shows;
use crate::exchange::{in_own_process, refused};

const MIB: usize = 1 << 20;

fn header(descr: &str, fortran_order: &str, shape: &str) -> Vec<u8> {
    let dict =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(dict.len() as u16).to_le_bytes()[..], dict.as_bytes()].concat()
}

#[test]
fn any_layout_is_written_in_c_order_across_pieces() {
    let len = 3 * MIB / 8;
    let x = Array::from_vec(Vec::from_iter(0..len as i64)).unwrap();
    let strided = |shape: &[usize], strides: &[isize], first| {
        x.view().as_strided(shape, strides, first).unwrap()
    };
    // A piece holds 131,072 of these elements.
    let views: [ArrayView<i64>; 6] = [
        x.slice(s![1..131_074]).unwrap(),
        x.slice(s![..;-2]).unwrap(),
        strided(&[2, 131_072], &[131_072, 1], 3),
        strided(&[500, 700], &[1, 500], 0),
        strided(&[2, 1, 2, 140_001], &[-1, 5, 0, 2], 1),
        strided(&[2, 3, 200, 300], &[1, 2, 1800, -6], 1794),
    ];
    for view in views {
        let mut bytes = Vec::new();
        view.write_npy(&mut bytes).unwrap();
        let values = view.to_vec().unwrap();
        let elements: Vec<_> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        assert!(bytes[128..] == elements, "{:?}", view.shape());
        let back = Array::<i64>::read_npy(&bytes[..]).unwrap();
        assert!(back.shape() == view.shape() && back.to_vec().unwrap() == values);
    }
}

#[test]
fn a_swapped_file_in_fortran_order_is_read_across_pieces() {
    let (rows, columns) = (3, 50_001);
    let mut bytes = header(">c8", "True", &format!("({rows}, {columns})"));
    bytes.extend((0..2 * rows * columns).flat_map(|part| (part as f32).to_be_bytes()));
    let at = |position: usize| {
        let real = 2.0 * (position % columns * rows + position / columns) as f32;
        Complex32::new(real, real + 1.0)
    };
    let found = Array::<Complex32>::read_npy(&bytes[..]).unwrap();
    assert!(found.to_vec().unwrap().into_iter().eq((0..rows * columns).map(at)));
}

#[test]
fn a_stream_is_believed_only_once_enough_of_it_has_arrived() {
    let megabytes = |count: usize| Vec::from_iter((0..count as u8).flat_map(|n| vec![n; MIB]));
    let (elements, whole) = (megabytes(35), header("|u1", "False", &format!("({},)", 35 * MIB)));
    let found = Array::<u8>::read_npy(whole.chain(&elements[..])).unwrap();
    assert!(found.to_vec().unwrap() == elements);

    // An attempt to allocate the larger one would give another error.
    for claimed in [36 * MIB, 1 << 50] {
        let header = header("|u1", "False", &format!("({claimed},)"));
        let message = format!(
            "it is cut short: shape [{claimed}] of uint8 takes {claimed} bytes, but 36700160 follow the header"
        );
        refused(Array::<u8>::read_npy(header.chain(&elements[..])), ErrorKind::Format, &message);
    }
}

#[test]
fn an_archive_may_have_more_members_than_16_bits_count() {
    Device::cpu().scope(|| {
        let arrays: Vec<_> = (0..66_000).map(|n| Array::from_vec(vec![n]).unwrap()).collect();
        let named = arrays.iter().enumerate();
        let list =
            named.fold(NpzWriter::new(), |list, (n, array)| list.array(n.to_string(), array));
        let mut memory = Cursor::new(Vec::new());
        list.write(&mut memory).unwrap();

        let mut archive = NpzReader::new(memory).unwrap();
        assert_eq!(archive.names().len(), arrays.len());
        for n in (0..66_000).step_by(7).chain([65_535, 65_536, 65_999]) {
            assert_eq!(archive.by_name::<i32>(&n.to_string()).unwrap().item().unwrap(), n);
        }
        let message = archive.by_name::<i32>("x").unwrap_err().to_string();
        assert!(message.ends_with(r#""18", "19"] and 65980 more"#), "{message}");
    });
}

/// Saves and loads an array of this many MiB in each way, with one array alive at a time.
fn save_and_load(folder: &Path, mebibytes: usize) {
    let [swapped, npy, stored, deflated] =
        ["swapped", "npy", "stored", "deflated"].map(|name| folder.join(name));
    let mut file = File::create(&swapped).unwrap();
    file.write_all(&header(">f8", "True", &format!("({}, 512)", 256 * mebibytes))).unwrap();
    file.set_len(file.metadata().unwrap().len() + (mebibytes * MIB) as u64).unwrap();

    let x = Array::<f64>::load_npy(&swapped).unwrap();
    x.save_npy(&npy).unwrap();
    NpzWriter::new().array("x", &x).save(&stored).unwrap();
    NpzWriter::new().array("x", &x.t()).compressed().save(&deflated).unwrap();
    drop(x);
    drop(Array::<f64>::read_npy(File::open(npy).unwrap()).unwrap());
    for archive in [stored, deflated] {
        drop(NpzReader::open(archive).unwrap().by_name::<f64>("x").unwrap());
    }
}

fn resident_bytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn an_array_is_in_memory_only_once() {
    if let Some(mut child) = in_own_process("an_array_is_in_memory_only_once") {
        let output = child.output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        return assert_shows(&said, "ok. 1 passed");
    }
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::current().unwrap());
    // This compiles the kernels, and sets up all else that is needed only once.
    save_and_load(folder.path(), 2);

    let in_use = || [resident_bytes(), device.pool_usage().unwrap().used_bytes];
    let (size, before, is_over) = (32 * MIB, in_use(), AtomicBool::new(false));
    let [host, pool] = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut most = before;
            while !is_over.load(Relaxed) {
                let now = in_use();
                most = [0, 1].map(|at| most[at].max(now[at]));
                thread::sleep(std::time::Duration::from_millis(1));
            }
            [0, 1].map(|at| most[at] - before[at])
        });
        let outcome = scope.spawn(|| save_and_load(folder.path(), size / MIB)).join();
        is_over.store(true, Relaxed);
        outcome.unwrap();
        watcher.join().unwrap()
    });
    let array_on_host = if device.ordinal().is_some() { 0 } else { size };
    assert!(host < array_on_host + size / 2, "the host needed {host} bytes for {size}");
    assert!((size..size + size / 2).contains(&pool), "the pool gave {pool} bytes for {size}");
}
