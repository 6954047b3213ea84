//! What an entry in the cache says about itself. Its key tells nothing.

use xp_cache::{Cache, Key};
use xp_device::Target;

use super::{Exports, Unit, headers, nvrtc, store};

/// The first four lines of a label are much shorter than this. Only the subject can be cut off.
const PEEKED: usize = 1024;

/// The start of an entry's value: a line for each field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The name and size of the compiler's file.
    pub compiler: String,
    /// `cpu`, `sim`, or an architecture such as `sm_90`.
    pub target: String,
    /// Stands for the xp that made it: a digest of its format and its headers.
    version: String,
    /// `None` if the binary serves in either checked mode.
    pub checked: Option<bool>,
    /// The kernel and its dtypes, or the names in a module.
    pub subject: String,
}

fn version() -> String {
    Key::of([store::FORMAT.as_bytes(), headers::digest().as_ref()]).to_string()[..16].into()
}

const MODES: [(Option<bool>, &str); 3] =
    [(None, "either"), (Some(false), "unchecked"), (Some(true), "checked")];

impl Label {
    pub(super) fn new(compiler: &str, target: Target, unit: &Unit) -> Self {
        let subject = match unit.exports {
            // A module's own subject has a path of this machine in it.
            Exports::Named(names) => format!("module [{}]", names.join(", ")),
            Exports::Kernel(_) if unit.bindings.is_empty() => unit.subject.clone(),
            Exports::Kernel(_) => format!("{} with {}", unit.subject, unit.bindings),
        };
        let (compiler, target) = (compiler.into(), target.to_string());
        Self { compiler, target, version: version(), checked: unit.is_checked(), subject }
    }

    pub(super) fn encode(&self) -> String {
        let Self { compiler, target, version, checked, subject } = self;
        let mode = MODES.iter().find(|mode| mode.0 == *checked).expect("all three are there").1;
        [compiler, target, version, mode, subject].join("\n")
    }

    /// From an entry's value, or the start of one. `None` if it is of another format.
    pub fn of_value(value: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(value.split(|&byte| byte == 0).next()?);
        let lines: Vec<_> = text.splitn(5, '\n').map(String::from).collect();
        let [compiler, target, version, mode, subject] = lines.try_into().ok()?;
        let checked = MODES.iter().find(|known| known.1 == mode)?.0;
        Some(Self { compiler, target, version, checked, subject })
    }

    /// Whether this machine's driver, if it has one, can load what that compiler makes.
    pub(super) fn suits_driver(&self) -> bool {
        nvrtc::suits_driver(&self.compiler)
    }

    pub(super) fn is_of_this_xp(&self) -> bool {
        self.version == version()
    }

    /// Whether some call on `target` could use the entry.
    pub(super) fn serves(&self, target: Target) -> bool {
        self.target == target.to_string() && self.is_of_this_xp() && self.suits_driver()
    }
}

/// Those of the entries that this process may use.
pub(super) fn all(cache: &Cache) -> impl Iterator<Item = Label> {
    let files = cache.list().ok().filter(|_| cache.distrust().is_none()).unwrap_or_default();
    let entries = files.into_iter().filter(|file| !file.is_note);
    entries.filter_map(|entry| Label::of_value(&cache.peek(&entry.key, PEEKED).ok()?))
}

#[test]
fn an_entry_serves_its_own_target_and_version_only() {
    let context = super::Context::of_source("", None, &[], &[]).unwrap();
    let names = ["a".into(), "b<1>".into()];
    let unit =
        crate::compile::Unit::of_module("module /home/me/a.cu".into(), &context, &names, true);
    let label = Label::new("libnvrtc.so.12.4.99 (1 bytes)", Target::Cuda(90), &unit);
    assert_eq!((label.subject.as_str(), label.checked), ("module [a, b<1>]", Some(true)));

    let dir = tempfile::tempdir().unwrap();
    let cache = Cache::new(dir.path(), 1 << 20);
    let value = || Ok::<_, ()>(format!("{}\0source\0\0image", label.encode()).into());
    cache.get_or_make(&Key::of(["new"]), |_| true, value).unwrap();
    cache.get_or_make(&Key::of(["old"]), |_| true, || Ok::<_, ()>(b"g++\0\0\0".into())).unwrap();
    assert_eq!(all(&cache).collect::<Vec<_>>(), std::slice::from_ref(&label));

    let targets = [Target::Cuda(90), Target::Cuda(89), Target::Sim];
    assert_eq!(targets.map(|target| label.serves(target)), [true, false, false]);
    assert!(!Label { version: "0".into(), ..label }.serves(Target::Cuda(90)));
}
