//! Loads units on devices. Kernels with the same source share a module, for as long as one of them lives.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use xp_cache::Key;
use xp_device::{Module, RaceMode};

use super::{Binary, Compilation, Export, Unit, ahead, store};
use crate::{Device, Result};

/// A binary on a device.
pub(crate) struct LoadedUnit {
    pub module: Arc<Module>,
    pub exports: Vec<Export>,
}

/// Locked while its unit is compiled, which holds up only those who want the same one.
type Slot = Arc<Mutex<(Weak<Module>, Vec<Export>)>>;

#[derive(Default)]
struct Slots {
    all: HashMap<(Device, Key), Slot>,
    /// The number of slots at which those whose modules are gone are next removed.
    limit: usize,
}

impl Slots {
    fn get(&mut self, device: Device, key: Key) -> Slot {
        if self.all.len() >= self.limit {
            let is_loaded =
                |slot: &Slot| slot.try_lock().is_none_or(|slot| slot.0.strong_count() > 0);
            self.all.retain(|_, slot| Arc::strong_count(slot) > 1 || is_loaded(slot));
            self.limit = 2 * self.all.len() + 16;
        }
        self.all.entry((device, key)).or_default().clone()
    }
}

/// The unit, loaded on `device`. Without `shared` it gets a module of its own.
pub(crate) fn load(device: Device, unit: &Unit, shared: bool) -> Result<LoadedUnit> {
    static SLOTS: LazyLock<Mutex<Slots>> = LazyLock::new(Mutex::default);
    if device.target().is_simulated() {
        RaceMode::current()?;
    }
    let _no_fork = device.postpone_forks();
    let compilation = Compilation::new(device.target(), unit);
    let slot = match shared && unit.context.is_complete() {
        true => SLOTS.lock().get(device, compilation.key),
        false => Slot::default(),
    };
    let mut slot = slot.lock();
    if let Some(module) = slot.0.upgrade() {
        return Ok(LoadedUnit { module, exports: slot.1.clone() });
    }
    let Binary { image, exports } = store::get_or_compile(&compilation)?;
    ahead::keep_for_chosen_gpus(device.target(), unit)?;
    // SAFETY: the image is a compiler's whole output, or a cache entry whose checksum has been checked.
    let module = unsafe { Module::load(device, &image) }?;
    *slot = (Arc::downgrade(&module), exports.clone());
    Ok(LoadedUnit { module, exports })
}
