//! An engine's table of the variants that it has loaded.

use std::hash::Hash;
use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use xp_device::{Function, Module};

use super::body::Body;
use crate::compile::{self, Unit};
use crate::{Device, Result};

/// A `V` is all that a source depends on, besides the body. It holds no extent, stride or scalar
/// value.
pub(super) struct Variants<V, F = Function>(DashMap<(Device, V), F, FxBuildHasher>);

impl<V: Eq + Hash, F: Found> Variants<V, F> {
    pub(super) fn new() -> Self {
        Self(DashMap::with_hasher_and_shard_amount(FxBuildHasher, 4))
    }

    #[inline]
    pub(super) fn load<'a>(
        &self,
        device: Device,
        body: &Body,
        variant: V,
        emit: impl FnOnce(&V) -> Unit<'a>,
    ) -> Result<F> {
        let key = (device, variant);
        if let Some(found) = self.0.get(&key) {
            return Ok(found.clone());
        }
        let found = F::find(&compile::load(device, &emit(&key.1), true)?.module, body)?;
        self.0.insert(key, found.clone());
        Ok(found)
    }
}

/// What an engine needs of a variant's module.
pub(super) trait Found: Clone {
    fn find(module: &Arc<Module>, body: &Body) -> Result<Self>;
}

impl Found for Function {
    fn find(module: &Arc<Module>, body: &Body) -> Result<Self> {
        module.function(&body.symbol(), &body.name)
    }
}
