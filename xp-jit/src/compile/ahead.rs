//! Compiles for a later use, which only works if the binary stays in the cache.

use xp_cache::Key;
use xp_device::Target;
use xp_device::environment::variable;

use super::lazy::Lazy;
use super::{Binary, Compilation, Unit, store};
use crate::{Device, Result, bail, error};

/// Compiles the unit into the cache, unless it is there.
pub(super) fn keep(compilation: &Compilation) -> Result<Binary> {
    if !compilation.unit.context.is_complete() {
        bail!(
            Definition,
            "a source with an `#include` of a macro is never cached, so it cannot be compiled ahead; \
             name the header itself"
        );
    }
    store::get_or_compile(compilation)
}

/// A look-up shrugs off a failure to store, which here would show only on another machine.
pub(super) fn expect_kept(key: &Key) -> Result<()> {
    let cache = store::cache()?;
    let why = match cache.distrust() {
        Some(why) => why,
        None if cache.peek(key, 0).is_ok() => return Ok(()),
        None if cache.is_read_only() => "it is read-only",
        None => "it cannot be written, or is too small; see XP_CACHE_DIR and XP_CACHE_LIMIT",
    };
    bail!(Io, "the cache {} has not kept a binary, since {why}", cache.dir().display())
}

/// Compiles a unit that is being loaded for the GPUs in `XP_PRECOMPILE` too, in both checked modes.
/// All GPUs and `sim` get the same sources; `cpu` has its own.
pub(super) fn keep_for_chosen_gpus(loaded_on: Target, unit: &Unit) -> Result<()> {
    static CHOSEN: Lazy<Result<Vec<Target>>> = Lazy::new(|| {
        let Some(list) = variable("XP_PRECOMPILE") else { return Ok(Vec::new()) };
        let gpu = |name: &str| name.trim().parse().ok().filter(|to| matches!(to, Target::Cuda(_)));
        list.to_string_lossy().split(',').map(gpu).collect::<Option<_>>().ok_or_else(|| {
            error!(Environment, "XP_PRECOMPILE is {list:?}; give architectures such as sm_80,sm_90")
        })
    });
    let chosen = CHOSEN.as_ref().map_err(Clone::clone)?;
    if loaded_on == Target::Cpu {
        // A program may give `cpu` some of its work. One that gives it all would fill nothing.
        if !chosen.is_empty() && Device::outside_scopes()? == Device::cpu() {
            bail!(Environment, "XP_PRECOMPILE needs XP_DEVICE=sim or cuda: `cpu` runs other code");
        }
        return Ok(());
    }
    for &target in chosen {
        for unit in [Some(unit), unit.in_other_mode().as_ref()].into_iter().flatten() {
            let compilation = Compilation::new(target, unit);
            keep(&compilation)?;
            expect_kept(&compilation.key)?;
        }
    }
    Ok(())
}
