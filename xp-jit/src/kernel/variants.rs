//! An engine's table of the variants that it has loaded.

use std::hash::Hash;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::body::Body;
use crate::compile::{self, Unit};
use crate::device::Function;
use crate::{Device, Result};

/// A `V` is all that a source depends on, besides the body. It holds no extent, stride or scalar
/// value.
pub(super) struct Variants<V>(DashMap<(Device, V), Function, FxBuildHasher>);

impl<V: Eq + Hash> Variants<V> {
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
    ) -> Result<Function> {
        let key = (device, variant);
        if let Some(function) = self.0.get(&key) {
            return Ok(*function);
        }
        let function = compile::load(device, &emit(&key.1), true)?
            .module
            .function(&body.symbol(), &body.name)?;
        self.0.insert(key, function);
        Ok(function)
    }
}
