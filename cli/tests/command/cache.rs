use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;
use serde_json::Value;
use xp_jit::{ArgSpec, DType, ElementwiseKernel, RawModule};

use crate::{Sandbox, assert_shows, json, text, trials};

pub const FILLING: &str = "XP_TEST_FILLING";

pub fn tests() -> Vec<Trial> {
    trials![false;
        entries_are_listed_and_shown,
        damage_is_found_and_pruned,
        pruning_goes_by_age_target_and_size,
        only_xps_own_files_are_cleared,
        a_folder_that_is_absent_or_open_to_all_is_reported,
    ]
}

/// In a child: three entries, and the note of a kernel that does not compile.
pub fn fill() {
    let kernel = |operation, name| ElementwiseKernel::new("T x", "T y", operation, name).unwrap();
    let specs = [ArgSpec::array(DType::F32, [4]).unwrap()];
    kernel("y = x / 2", "halve").compile("cpu", &specs).unwrap();
    kernel("y = -x", "negate").compile("sim", &specs).unwrap();
    RawModule::new("__global__ void put(int* y) { *y = 1; }").compile("cpu").unwrap();
    kernel("y = ", "broken").compile("cpu", &specs).unwrap_err();
}

const DAY: Duration = Duration::from_secs(86400);

impl Sandbox {
    /// The module was last used a day ago, `negate` two days ago, and `halve` three.
    pub fn filled() -> Self {
        static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
            let sandbox = Sandbox::new();
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.env(FILLING, "1").env("XP_CHECK", "1").env("XP_CACHE_DIR", sandbox.path(""));
            assert!(child.env_remove("XP_CACHE_LIMIT").status().unwrap().success());
            let files = fs::read_dir(sandbox.path("")).unwrap().map(Result::unwrap);
            files.map(|file| (file.file_name().into(), fs::read(file.path()).unwrap())).collect()
        });
        let sandbox = Self::new();
        fs::create_dir(sandbox.path("cache")).unwrap();
        for (name, bytes) in &*FILES {
            let (path, text) = (sandbox.path("cache").join(name), String::from_utf8_lossy(bytes));
            fs::write(&path, bytes).unwrap();
            let days = ["`negate`", "`halve`"].iter().position(|name| text.contains(name));
            let used_at = SystemTime::now() - DAY * days.map_or(1, |at| at as u32 + 2);
            File::open(path).unwrap().set_modified(used_at).unwrap();
        }
        sandbox
    }

    fn listed(&self, field: &str) -> Vec<Value> {
        let list = json(&mut self.xp("cache list --json"), 0);
        list["entries"].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
    }

    fn key(&self, at: usize) -> String {
        self.listed("key")[at].as_str().unwrap().into()
    }

    fn files(&self, dir: &str) -> Vec<String> {
        let files = fs::read_dir(self.path(dir)).unwrap().map(|file| file.unwrap().file_name());
        let mut names: Vec<_> = files.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }
}

const SUBJECTS: [&str; 3] =
    ["module [put]", "kernel `negate` with T = float32", "kernel `halve` with T = float32"];

fn entries_are_listed_and_shown() {
    let sandbox = Sandbox::filled();
    assert_eq!(sandbox.listed("subject"), SUBJECTS);
    assert_eq!(sandbox.listed("target"), ["cpu", "sim", "cpu"]);
    assert_eq!(sandbox.listed("checked"), [true.into(), Value::Null, Value::Null]);
    let key = sandbox.key(2);
    for spelling in [&key[..12], &key[..12].to_uppercase(), &format!("{key}.entry")] {
        assert_shows(&text(&mut sandbox.xp(&format!("cache show {spelling}")), 0), "\ny = x / 2\n");
    }
    assert_shows(&text(&mut sandbox.xp("cache show xyz"), 2), "no key in ");
    assert_shows(&text(&mut sandbox.xp("cache show "), 2), "3 keys begin with");
    assert_shows(&text(&mut sandbox.xp("cache verify"), 0), "0 of them faulty");
    // None of that has counted as a use.
    let list = text(&mut sandbox.xp("cache list"), 0);
    let row = list.lines().nth(3).unwrap();
    assert!(row.starts_with(&key[..12]) && row.contains("3d ago  kernel `halve`"), "{list}");
}

fn damage_is_found_and_pruned() {
    let sandbox = Sandbox::filled();
    let key = sandbox.key(1);
    let path = sandbox.path(&format!("cache/{key}.entry"));
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    let report = json(&mut sandbox.xp("cache verify --json"), 1);
    assert_eq!((&report["count"], &report["faulty"][0]["key"]), (&3.into(), &key.as_str().into()));
    assert_shows(&text(&mut sandbox.xp(&format!("cache show {key}")), 1), "it is damaged");
    assert_shows(&text(&mut sandbox.xp("cache prune"), 0), "removed 2 files");
    assert_eq!(sandbox.listed("subject"), [SUBJECTS[0], SUBJECTS[2]]);
    text(&mut sandbox.xp("cache verify"), 0);
}

fn pruning_goes_by_age_target_and_size() {
    let first = Sandbox::filled().listed("bytes")[0].to_string();
    let cases: [(&str, &[usize]); 5] = [
        ("--older-than 60h", &[0, 1]),
        ("--target sim --target sm_90", &[0, 2]),
        (&format!("--max-size {first}"), &[0]),
        ("--max-size 0 --dry-run", &[0, 1, 2]),
        ("--max-size 1G", &[0, 1, 2]),
    ];
    for (options, left) in cases {
        let sandbox = Sandbox::filled();
        text(&mut sandbox.xp(&format!("cache prune {options}")), 0);
        let left: Vec<_> = left.iter().map(|&at| SUBJECTS[at]).collect();
        assert_eq!(sandbox.listed("subject"), left, "{options}");
    }
    let sandbox = Sandbox::filled();
    for options in ["--older-than 3", "--max-size big", "--target gpu"] {
        text(&mut sandbox.xp(&format!("cache prune {options}")), 2);
    }
    assert_eq!(sandbox.files("cache").len(), 5);
}

fn only_xps_own_files_are_cleared() {
    let (sandbox, hash) = (Sandbox::filled(), "ab".repeat(32));
    let mine =
        [format!("{hash}.entry"), format!("{hash}.png"), "my.entry".into(), "xp-size".into()];
    for name in [&format!("{}/inside", mine[0]), &mine[1], &mine[2], &format!("{hash}.lock")] {
        sandbox.write(&format!("cache/{name}"), "");
    }
    let set_mode = |mode| fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(mode));
    set_mode(0o555).unwrap();
    assert_shows(&text(&mut sandbox.xp("cache clear"), 3), "it is read-only");
    set_mode(0o755).unwrap();
    assert_eq!(
        json(&mut sandbox.xp("cache clear --json"), 0)["removed"].as_array().unwrap().len(),
        4
    );
    assert_eq!(sandbox.files("cache"), mine);

    // Another program's store, whose files happen to be named as xp's are.
    ["txt", "entry", "lock"]
        .iter()
        .for_each(|kind| sandbox.write(&format!("other/{hash}.{kind}"), "mine"));
    for action in ["clear", "prune"] {
        let said = text(&mut sandbox.xp(&format!("cache {action} --dir other")), 3);
        assert_shows(&said, "nothing in it shows it to be a cache of xp's");
    }
    assert_eq!(sandbox.files("other").len(), 3);
}

fn a_folder_that_is_absent_or_open_to_all_is_reported() {
    let sandbox = Sandbox::new();
    for action in ["list", "verify", "prune", "clear"] {
        assert_shows(&text(&mut sandbox.xp(&format!("cache {action}")), 0), "0 ");
    }
    assert!(!sandbox.path("cache").exists());
    assert_shows(&text(&mut sandbox.xp("cache list --dir cahce"), 2), "there is no folder cahce");
    sandbox.write("file", "");
    assert_shows(&text(&mut sandbox.xp("cache clear --dir file"), 3), "cannot read ");

    let sandbox = Sandbox::filled();
    fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o777)).unwrap();
    assert_shows(&text(&mut sandbox.xp("cache verify"), 1), "since any user may write to it");
}
