//! The store within one process. Tests with racing and killed processes are in xp's own suite.

use std::convert::Infallible;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use xp_cache::{Cache, Key};

fn fresh(limit: u64) -> (TempDir, Cache) {
    let root = TempDir::new().unwrap();
    let cache = Cache::new(root.path().join("store"), limit);
    (root, cache)
}

fn value(name: &str) -> Vec<u8> {
    name.bytes().cycle().take(1000).collect()
}

/// Asks for `name`, and says whether it had to be made.
fn made(cache: &Cache, name: &str) -> bool {
    let before = cache.stats().made;
    let found = cache.get_or_make(&Key::of([name]), |_| true, || Ok::<_, Infallible>(value(name)));
    assert_eq!(found.unwrap(), value(name));
    cache.stats().made > before
}

fn entry(cache: &Cache, name: &str) -> PathBuf {
    cache.dir().join(format!("{}.entry", Key::of([name])))
}

#[test]
fn counts_hits_misses_and_values_made() {
    let (_root, cache) = fresh(1 << 20);
    assert_eq!(["a", "a", "b", "a"].map(|name| made(&cache, name)), [true, false, true, false]);
    let stats = cache.stats();
    assert_eq!((stats.hits, stats.misses, stats.made), (2, 2, 2));
}

#[test]
fn field_boundaries_are_part_of_a_key() {
    assert_ne!(Key::of(["ab", "c"]), Key::of(["a", "bc"]));
}

#[test]
fn the_format_is_magic_version_checksum_value() {
    let (_root, cache) = fresh(1 << 20);
    made(&cache, "a");
    let file = fs::read(entry(&cache, "a")).unwrap();
    let checksum = Key::of([Key::of(["a"]).as_ref(), &value("a")]);
    assert_eq!(file, [b"xpcache\0\x01\0\0\0", checksum.as_ref(), &value("a")].concat());
}

#[test]
fn damage_anywhere_is_a_miss_that_mends_the_entry() {
    let (_root, cache) = fresh(1 << 20);
    made(&cache, "a");
    let whole = fs::read(entry(&cache, "a")).unwrap();
    for at in (0..60).chain([whole.len() - 1]) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped, &whole[..at]] {
            fs::write(entry(&cache, "a"), damaged).unwrap();
            assert!(made(&cache, "a") && !made(&cache, "a"), "damage at byte {at}");
        }
    }
}

#[test]
fn an_entry_under_another_name_is_a_miss() {
    let (_root, cache) = fresh(1 << 20);
    made(&cache, "a");
    fs::copy(entry(&cache, "a"), entry(&cache, "b")).unwrap();
    assert!(made(&cache, "b"));
}

#[test]
fn a_refused_entry_is_replaced() {
    let (_root, cache) = fresh(1 << 20);
    let key = Key::of(["a"]);
    made(&cache, "a");
    let newer = cache.get_or_make(&key, |old| old == b"new", || Ok::<_, ()>(b"new".to_vec()));
    assert_eq!(newer.unwrap(), b"new");
    assert_eq!(cache.get_or_make(&key, |_| true, || Err(())).unwrap(), b"new");
}

#[test]
fn a_failure_is_not_stored() {
    let (_root, cache) = fresh(1 << 20);
    assert_eq!(cache.get_or_make(&Key::of(["a"]), |_| true, || Err("no")), Err("no"));
    assert!(made(&cache, "a"));
}

#[test]
fn the_least_recently_used_go_first() {
    let (_root, cache) = fresh(4600);
    for name in ["a", "b", "c", "d", "a", "e"] {
        made(&cache, name);
    }
    let kept = ["a", "b", "c", "d", "e"].map(|name| entry(&cache, name).exists());
    assert_eq!(kept, [true, false, true, true, true]);
}

#[test]
fn threads_keep_to_the_limit_together() {
    let (_root, cache) = fresh(10_000);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let cache = &cache;
            scope.spawn(move || (0..30).for_each(|n| _ = made(cache, &format!("{thread}-{n}"))));
        }
    });
    let files = fs::read_dir(cache.dir()).unwrap();
    let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((5_000..=10_000).contains(&size), "{size} bytes");
}

#[test]
fn a_value_over_the_limit_evicts_nothing() {
    let (_root, cache) = fresh(2000);
    made(&cache, "a");
    let huge = cache.get_or_make(&Key::of(["huge"]), |_| true, || Ok::<_, ()>(vec![0; 3000]));
    assert_eq!(huge.unwrap().len(), 3000);
    assert!(!made(&cache, "a") && !entry(&cache, "huge").exists());
}

#[test]
fn eviction_clears_litter_and_spares_other_files() {
    let (_root, cache) = fresh(1500);
    made(&cache, "a");
    let stale_lock = format!("{}.lock", Key::of(["gone"]));
    let names = [".xp-tmp-crashed", stale_lock.as_str(), "thesis.txt"];
    for name in names {
        let file = File::create(cache.dir().join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(7200)).unwrap();
    }
    made(&cache, "b");
    assert_eq!(names.map(|name| cache.dir().join(name).exists()), [false, false, true]);
}

#[test]
fn the_directory_is_created_private() {
    let (_root, cache) = fresh(1 << 20);
    made(&cache, "a");
    assert_eq!(cache.dir().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn nothing_is_loaded_that_anybody_could_have_written() {
    let (_root, cache) = fresh(1 << 20);
    made(&cache, "a");
    fs::set_permissions(entry(&cache, "a"), Permissions::from_mode(0o666)).unwrap();
    assert!(made(&cache, "a") && !made(&cache, "a"));

    fs::set_permissions(cache.dir(), Permissions::from_mode(0o1777)).unwrap();
    assert_eq!(cache.distrust(), Some("any user may write to it"));
    assert!(made(&cache, "a") && made(&cache, "b"));
    assert!(!entry(&cache, "b").exists());
}

#[test]
fn a_directory_that_cannot_exist_costs_only_time() {
    let (root, cache) = fresh(1 << 20);
    fs::write(root.path().join("store"), "a file is in the way").unwrap();
    assert!(made(&cache, "a") && made(&cache, "a"));
}

/// As when a program becomes a daemon while one of its threads is making a value.
#[test]
fn a_forked_child_does_not_keep_its_dead_parents_lock() {
    let dir = tempfile::tempdir().unwrap();
    let (cache, key) = (Cache::new(dir.path(), 1 << 20), Key::of(["forked"]));
    let lock = dir.path().join(format!("{key}.lock"));
    // SAFETY: the two new processes take no lock that another thread could hold, and leave by `_exit`.
    unsafe {
        match libc::fork() {
            0 => drop(cache.get_or_make(
                &key,
                |_| true,
                || -> Result<_, ()> {
                    // The grandchild lives until the test removes its directory.
                    let is_grandchild = libc::fork() == 0;
                    libc::alarm(100);
                    while is_grandchild && dir.path().exists() {
                        libc::usleep(10_000);
                    }
                    libc::_exit(0)
                },
            )),
            parent => _ = libc::waitpid(parent, std::ptr::null_mut(), 0),
        }
    }
    assert!(std::fs::File::open(lock).unwrap().try_lock().is_ok());
}
