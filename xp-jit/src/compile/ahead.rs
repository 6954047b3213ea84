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
/// A source depends on the size of a warp, so the unit must be from a GPU or a simulator whose warps are as large.
pub(super) fn keep_for_chosen_gpus(loaded_on: Target, unit: &Unit) -> Result<()> {
    static CHOSEN: Lazy<Result<Vec<Target>>> = Lazy::new(|| {
        let Some(list) = variable("XP_PRECOMPILE") else { return Ok(Vec::new()) };
        let gpu = |name: &str| name.trim().parse().ok().filter(|&to: &Target| to.is_gpu());
        list.to_string_lossy().split(',').map(gpu).collect::<Option<_>>().ok_or_else(|| {
            error!(Environment, "XP_PRECOMPILE is {list:?}; give architectures such as sm_80,sm_90")
        })
    });
    let chosen = CHOSEN.as_ref().map_err(Clone::clone)?;
    let differs =
        |target: &&Target| loaded_on == Target::Cpu || loaded_on.warp_size() != target.warp_size();
    if let Some(&target) = chosen.iter().find(differs) {
        // A program may give such a device some of its work. One that gives it all would fill nothing.
        if Device::outside_scopes()?.target() != loaded_on {
            return Ok(());
        }
        let (lanes, simulator) = (target.warp_size(), target.simulator());
        if loaded_on == Target::Cpu {
            bail!(
                Environment,
                "XP_PRECOMPILE needs XP_DEVICE={simulator} or a GPU: `cpu` runs other code"
            );
        }
        bail!(
            Environment,
            "XP_PRECOMPILE names {target}, whose warps have {lanes} lanes, so `{loaded_on}` runs other code; \
             fill the cache for {target} in a run of its own, with XP_DEVICE={simulator}"
        );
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
