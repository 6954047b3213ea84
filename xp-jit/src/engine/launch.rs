//! The one path of every engine's call: plan it and pack the kernel's parameter, look up the variant, compile
//! that on a miss, and launch.

use std::hash::Hash;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use xp_device::{Function, Grid, Module, Params, Target, Use, WHOLE};

use super::body::{Body, Call};
use crate::compile::{self, Unit};
use crate::{Device, Result, Stream};

/// What sets one engine apart. A value holds what that engine needs to know about a body besides the [`Body`].
///
/// # Safety
///
/// The parameter from [`prepare`](Self::prepare) and [`run`](Self::run) is the struct that
/// [`unit`](Self::unit) declares for the same variant. With the grids that `run` gives it, the kernel touches only
/// the elements of the call's arrays, and memory that `run` has taken for this call.
pub(crate) unsafe trait Strategy {
    /// What the engine needs to know about one call besides the [`Call`].
    type Settings;
    /// All that a source depends on, besides the body. It holds no extent, stride or scalar value.
    type Variant: Eq + Hash;
    /// What `prepare` tells `run` about the call's launches.
    type Launches;
    /// What only the compiler knows about a variant.
    type Measured: Copy;

    /// Plans the call, and packs its arguments into `params`.
    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        settings: &Self::Settings,
        params: &mut Params,
    ) -> Result<(Self::Launches, Self::Variant)>;

    /// The source of a variant.
    fn unit<'a>(&self, body: &'a Body, variant: &Self::Variant) -> Unit<'a>;

    /// Looks into a variant's module and kernel, once they are loaded.
    fn measure(
        module: &Module,
        function: &Function,
        variant: &Self::Variant,
    ) -> Result<Self::Measured>;

    /// Takes any memory that the call needs on `stream`, completes `params`, and has `launch` queue each launch.
    fn run(
        launches: Self::Launches,
        measured: Self::Measured,
        stream: &Stream,
        params: &mut Params,
        launch: impl FnMut(&Grid, &mut Params) -> Result<()>,
    ) -> Result<()>;
}

/// A body, and the variants of it that have been loaded. Dropping the engine unloads each module that no other
/// kernel or graph shares, once its launches have run.
pub(crate) struct Engine<S: Strategy> {
    body: Body,
    strategy: S,
    variants: DashMap<(Device, S::Variant), LoadedVariant<S>, FxBuildHasher>,
}

type LoadedVariant<S> = (Function, <S as Strategy>::Measured);

impl<S: Strategy> Engine<S> {
    pub(crate) fn new(body: Body, strategy: S) -> Self {
        Self { body, strategy, variants: DashMap::with_hasher_and_shard_amount(FxBuildHasher, 4) }
    }

    /// What `call` would compile, if none of its arrays overlap.
    pub(crate) fn unit(
        &self,
        target: Target,
        call: &Call,
        settings: &S::Settings,
    ) -> Result<Unit<'_>> {
        let Self { body, strategy, .. } = self;
        let (_, variant) =
            strategy.prepare(body, target, call, settings, &mut Params::default())?;
        Ok(strategy.unit(body, &variant))
    }

    /// Queues the call on `stream`.
    ///
    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers. The `settings`
    /// suit those arrays, and nothing is reduced over no elements unless the body has an identity.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        settings: &S::Settings,
        uses: &mut [Use],
    ) -> Result<()> {
        let (device, mut params) = (stream.device(), Params::default());
        let (launches, variant) =
            self.strategy.prepare(&self.body, device.target(), call, settings, &mut params)?;
        let (function, measured) = self.find_or_load((device, variant))?;
        S::run(launches, measured, stream, &mut params, |grid, params| {
            // SAFETY: the strategy vouches for the parameter and the grid, and the caller for the arrays. What the
            // body's own C++ does is trusted.
            unsafe { function.launch(stream, grid, (params, WHOLE), uses) }
        })
    }

    #[inline]
    fn find_or_load(&self, key: (Device, S::Variant)) -> Result<LoadedVariant<S>> {
        if let Some(found) = self.variants.get(&key) {
            return Ok(found.clone());
        }
        self.load(key)
    }

    #[cold]
    fn load(&self, (device, variant): (Device, S::Variant)) -> Result<LoadedVariant<S>> {
        let module = compile::load(device, &self.strategy.unit(&self.body, &variant), true)?.module;
        let function = module.function(&self.body.symbol(), &self.body.name)?;
        let measured = S::measure(&module, &function, &variant)?;
        let loaded = (function, measured);
        self.variants.insert((device, variant), loaded.clone());
        Ok(loaded)
    }
}
