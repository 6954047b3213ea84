//! Damage to an entry's file, and to the value within it.

use std::fs;

use proptest::prelude::*;
use tempfile::TempDir;
use xp_cache::{Cache, Key};

use super::{Binary, Export, decode, encode, whole};
use crate::compile::{Context, Unit};
use crate::damage::{self, Damage};

fn value() -> Vec<u8> {
    let exports = vec![Export::Found("_Z5scalePf".into()), Export::Missing("no `é` here".into())];
    let binary = Binary { image: b"\x7fELF\x02\x01\x01\0\0\0\n+.text\0".into(), exports };
    encode("libnvrtc.so.13 (109354376 bytes)", "__global__ void scale(float* y) {}\n", &binary)
}

/// A cache with one entry.
struct Filled {
    cache: Cache,
    file: std::path::PathBuf,
    _dir: TempDir,
}

impl Filled {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let file = dir.path().join(format!("{}.entry", Key::of(["scale"])));
        let new = Self { cache: Cache::new(dir.path(), 1 << 20), file, _dir: dir };
        assert_eq!(
            new.cache.get_or_make(&Key::of(["scale"]), |_| true, || Ok::<_, ()>(value())),
            Ok(value())
        );
        new
    }

    fn served(&self) -> Option<Vec<u8>> {
        self.cache.get_or_make(&Key::of(["scale"]), |_| true, || Err(())).ok()
    }
}

#[test]
fn a_file_larger_than_any_entry_is_a_miss() {
    let filled = Filled::new();
    fs::File::options().write(true).open(&filled.file).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(filled.served(), None);
}

#[test]
fn exports_are_whole_lines_with_a_sign() {
    for (exports, count) in
        [("", Some(0)), ("+a\n-b\r\n", Some(2)), ("+a", None), ("*a\n", None), ("\n", None)]
    {
        let value = format!("compiler\0source\0{exports}\0image");
        assert_eq!(decode(value.as_bytes()).map(|(_, binary)| binary.exports.len()), count);
    }
}

#[test]
fn a_value_serves_only_as_many_names_as_it_has_exports() {
    let context = Context::of_fragments(&[], &[]).unwrap();
    let serves = |count| {
        let names = vec!["scale".to_owned(); count];
        whole(&value(), &Unit::of_module(String::new(), &context, &names, false)).is_some()
    };
    assert_eq!([1, 2, 3].map(serves), [false, true, false]);
}

proptest! {
    #![proptest_config(damage::seeded())]

    #[test]
    fn a_damaged_file_is_never_served(damage in Damage::any()) {
        let filled = Filled::new();
        let sound = fs::read(&filled.file).unwrap();
        let damaged = damage.done_to(&sound);
        fs::write(&filled.file, &damaged).unwrap();
        prop_assert_eq!(filled.served(), (damaged == sound).then(value));
    }

    #[test]
    fn a_value_is_read_only_if_it_could_have_been_written(damage in Damage::any()) {
        let damaged = damage.done_to(&value());
        if let Some((identity, binary)) = decode(&damaged) {
            let source = damaged.split(|&byte| byte == 0).nth(1).unwrap();
            let rest = &encode("", "", &binary)[1..];
            prop_assert_eq!([identity, b"\0", source, rest].concat(), &damaged[..]);
        }
    }
}
