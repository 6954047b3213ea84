//! One instance of a kernel or a fused function, with its type parameters chosen: its IR, and what a process keeps of it.

use std::any::TypeId;
use std::sync::{Arc, LazyLock, OnceLock};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use xp_ir::{Constant, Function};

use super::program::Target;
use super::{Called, Probe, Program, Value};
use crate::fuse::{Definition, Differentiable};
use crate::stack::with_large_stack;
use crate::{Arithmetic, Result, bail};

/// The hidden struct of a kernel or a fused function.
pub trait Entry {
    /// The name that messages show.
    const NAME: &'static str;
    /// What the attribute's options allow.
    const ARITHMETIC: Arithmetic;
    /// Whether the attribute says that the function's threads race on purpose.
    const IS_RACY: bool;

    /// Adds the function to the program.
    fn entry(program: &mut Program) -> Called;
}

/// The value that a function such as `T::default` had when the IR was made. Nothing tells whether such a function is
/// constant, so each launch asks it again.
pub(super) struct FrozenDefault {
    pub value: Constant,
    name: &'static str,
    /// The function with its result's type erased, and what calls it as what it is.
    function: fn(),
    evaluate: unsafe fn(fn(), &mut Program) -> Constant,
}

impl FrozenDefault {
    pub(super) fn new<T: Value>(
        function: fn() -> T,
        name: &'static str,
        program: &mut Program,
    ) -> Self {
        /// # Safety
        ///
        /// `function` was made of a `fn() -> T`.
        unsafe fn evaluate<T: Value>(function: fn(), program: &mut Program) -> Constant {
            // SAFETY: the caller promises that this is the pointer's own type.
            let function = unsafe { std::mem::transmute::<fn(), fn() -> T>(function) };
            function().constant(program)
        }
        // SAFETY: pointers to functions have one size, and only `evaluate` calls this one.
        let erased = unsafe { std::mem::transmute::<fn() -> T, fn()>(function) };
        Self {
            value: function().constant(program),
            name,
            function: erased,
            evaluate: evaluate::<T>,
        }
    }

    /// Refuses a launch whose kernel would have another value than the host now gets.
    #[inline]
    pub(super) fn check_all(defaults: &[Self]) -> Result<()> {
        for Self { value, name, function, evaluate } in defaults {
            // SAFETY: `new` has made the two for each other.
            if unsafe { evaluate(*function, &mut Program::default()) } != *value {
                bail!(
                    Definition,
                    "`{name}()` does not always give the same value, but the host computes it for the device only \
                     once; pass the value as an argument"
                );
            }
        }
        Ok(())
    }
}

/// A function's IR, and the defaults that are frozen in it.
pub(super) fn describe(
    entry: fn(&mut Program) -> Called,
) -> Result<(Arc<Function>, Vec<FrozenDefault>)> {
    let mut program = Program::default();
    match (entry(&mut program).0, program.failure) {
        (_, Some(why)) => Err(why),
        (Target::Function(function), None) => Ok((function, program.defaults)),
        _ => unreachable!("an entry is a function"),
    }
}

/// The IR of a kernel or a fused function.
pub fn ir<F: Entry>() -> Result<Arc<Function>> {
    with_large_stack(|| describe(F::entry))
        .map(|(function, _)| function)
        .map_err(|why| why.in_kernel(F::NAME))
}

/// What a process keeps for an instance of a `#[fuse]` function. It is never dropped, as a program has only so many.
pub struct Instance {
    pub(super) definition: Arc<Definition>,
    pub(super) defaults: Vec<FrozenDefault>,
    function: Arc<Function>,
    differentiable: OnceLock<Result<Differentiable>>,
}

impl Instance {
    /// The instance of `F`, which is made at the first call.
    #[inline]
    pub fn of<F: Entry>() -> Result<&'static Self> {
        Self::find(typeid::of::<F>(), F::entry, F::ARITHMETIC, F::IS_RACY)
            .map_err(|why| why.in_kernel(F::NAME))
    }

    /// What its gradient needs. `chosen` has the positions that the attribute names, so it is the same in each call.
    pub(super) fn differentiable(&self, chosen: &[usize]) -> Result<&Differentiable> {
        if self.differentiable.get().is_none() {
            // The work is done outside the cell's lock, which a child process could inherit.
            _ = self.differentiable.set(Differentiable::new(
                &self.function,
                &self.definition,
                chosen,
            ));
        }
        self.differentiable.get().expect("it has been set").as_ref().map_err(Clone::clone)
    }

    fn find(
        id: TypeId,
        entry: fn(&mut Program) -> Called,
        arithmetic: Arithmetic,
        is_racy: bool,
    ) -> Result<&'static Self> {
        static ALL: LazyLock<DashMap<TypeId, &Instance, FxBuildHasher>> =
            LazyLock::new(DashMap::default);
        if let Some(known) = ALL.get(&id) {
            return Ok(*known);
        }
        let new = with_large_stack(|| {
            let (function, defaults) = describe(entry)?;
            let mut definition = Definition::new(&function, arithmetic)?;
            definition.is_racy = is_racy;
            Ok(Self {
                definition: definition.into(),
                defaults,
                function,
                differentiable: OnceLock::new(),
            })
        })?;
        Ok(*ALL.entry(id).or_insert_with(|| Box::leak(Box::new(new))))
    }
}

/// Gives the instance of a generic function for a type that its bounds admit. For any other type, the method is not
/// found here, and rustc goes on to [`NotAdmitted`].
pub trait Admitted {
    /// The instance.
    fn instance(&self) -> Option<Result<&'static Instance>>;
}

impl<F: Entry> Admitted for Probe<F> {
    fn instance(&self) -> Option<Result<&'static Instance>> {
        Some(Instance::of::<F>())
    }
}

/// See [`Admitted`].
pub trait NotAdmitted {
    /// No instance.
    fn instance(&self) -> Option<Result<&'static Instance>> {
        None
    }
}

impl<F> NotAdmitted for &Probe<F> {}
