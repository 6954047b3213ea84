//! One unit on its way to a binary for one target, and its key in the cache.

use xp_cache::Key;
use xp_device::Target;

use super::{Exports, Unit, checks, headers, hiprtc, host, nvrtc, store};

/// A unit and a target, with what both the cache and the compiler need to know of them.
pub(crate) struct Compilation<'a> {
    pub(super) target: Target,
    pub(super) unit: &'a Unit<'a>,
    /// The unit with the checks that xp adds to the user's text, if it has a place for any.
    pub(super) with_checks: Option<Unit<'a>>,
    /// Covers all that the binary depends on, apart from the compiler.
    pub(super) key: Key,
}

impl<'a> Compilation<'a> {
    pub(crate) fn new(target: Target, unit: &'a Unit<'a>) -> Self {
        let with_checks = checks::added_to(unit);
        Self { target, unit, key: key(target, unit, with_checks.as_ref()), with_checks }
    }
}

fn key(target: Target, unit: &Unit, with_checks: Option<&Unit>) -> Key {
    let machine = match target {
        Target::Cuda(arch) => nvrtc::description(arch),
        Target::Hip(_) => hiprtc::description(target),
        Target::Cpu | Target::Sim | Target::Sim64 => host::description(target, unit),
    };
    let names =
        if let Exports::Named(names) = unit.exports { names.join("\n") } else { String::new() };
    // Another version of xp may put other checks into the same source.
    let checked = with_checks.map_or("", |checked| &checked.source);
    Key::of([
        store::FORMAT.as_bytes(),
        machine.as_bytes(),
        headers::digest().as_ref(),
        unit.context.digest().as_ref(),
        unit.source.as_bytes(),
        checked.as_bytes(),
        names.as_bytes(),
    ])
}
