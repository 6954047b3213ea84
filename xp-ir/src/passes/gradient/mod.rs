//! Reverse mode: makes of a flat function another one, which gives the gradients of some of its parameters.
//!
//! The new function first computes the old one's values again. Then it goes through the instructions from the last to the
//! first. Each takes the cotangents of its results, and gives its operands theirs. What nothing needs is dropped in the end.
//!
//! A value that has been broadcast gets the sum of its copies' cotangents. So the pass must know which values have which
//! axes, and its result serves the calls whose arguments broadcast in one way. No extent gets into the code.
//!
//! | module | job |
//! |---|---|
//! | `activity` | finds the values that vary with the chosen parameters |
//! | `emit`, `forward` | write new instructions, and copies of the old ones |
//! | `terms` | cotangents, with the sums that they still owe |
//! | `backward` | goes back through a block, a branch or an aggregate |
//! | `partials` | the derivatives of operators and functions |
//! | `reductions`, `running`, `neighbours` | go back through what looks along axes |
//! | `invariance` | finds a maximum that only guards against overflow |
//! | `loops`, `additive`, `checkpoints` | go back through a loop |
//! | `gathers`, `rules` | go back through a load from a whole array, and through a call that has the user's rule |

mod activity;
mod additive;
mod backward;
mod checkpoints;
mod emit;
mod forward;
mod gathers;
mod invariance;
mod loops;
mod neighbours;
mod partials;
mod reductions;
mod rules;
mod running;
mod terms;

use std::collections::HashMap;

use activity::Activity;
use forward::{Copies, Skipped};
use terms::{Cotangents, Domain, Guard, Product, Term};

use super::flatten::{Purpose, Wishes, flatten_for};
use crate::error::bail;
use crate::{Binary, Builder, Function, Op, Result, Type, Value};

/// The most floats in one element of a parameter or a result.
const MOST_FLOATS: usize = 1024;

/// What the new function is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// Whether its first results are the old function's.
    pub has_value: bool,
    /// Whether it adds the gradients to arrays that it updates in place, instead of returning them.
    pub adds: bool,
}

/// The shapes of a flat function's values in some call. All have the same number of axes.
#[derive(Default)]
pub struct Shapes {
    /// One for each value, which is `None` if the value's operands do not broadcast.
    pub of: Vec<Option<Vec<usize>>>,
    /// The axes of each value that looks along some, in order. Those of a neighbour come with their offsets.
    pub along: HashMap<Value, Vec<(usize, i64)>>,
}

/// The function that the pass makes.
pub struct Gradient {
    /// It has the old function's parameters, and then a cotangent for each result that has floats. Then follows an array for
    /// each chosen parameter that is a whole array, or for all of them if the form adds. The gradient of a whole array is
    /// added to a slice of [widened](Type::widened) floats, which has a place for each float in C order, and for whatever lies
    /// between those. Any other gradient is a result.
    pub declared: Function,
    /// The same function, flat. Each of its atomic updates must run once for each element of its own operands.
    pub flat: Function,
}

/// The flat form that [`gradient`] takes.
///
/// # Errors
///
/// As for [`flatten`](super::flatten); or if the function writes to an argument, or a chosen parameter can have no gradient.
pub fn prepare(function: &Function, chosen: &[usize]) -> Result<Function> {
    let params = &function.body.params;
    let name = |param: Value| function.name_of(param).unwrap_or_default();
    for &param in params {
        let ty = function.type_of(param);
        if function.is_writable(param) || ty.referent().is_some() {
            bail!(
                "it may write to `{}`, so a gradient could not compute its values again; return what it writes",
                name(param)
            );
        }
    }
    for (at, &position) in chosen.iter().enumerate() {
        let param = params[position];
        let ty = function.type_of(param);
        let element = gathers::item_type(ty).unwrap_or(ty);
        if chosen[..at].contains(&position) {
            bail!("the gradient of `{}` is asked for twice", name(param));
        } else if !element.has_floats() || element.has_references() {
            bail!("`{}` has the type {ty}, but only floats have gradients", name(param));
        } else if element.float_count() > MOST_FLOATS {
            bail!("`{}` has more than {MOST_FLOATS} floats; make it a slice", name(param));
        } else if element != ty && gathers::sum_type(element).is_none() {
            bail!(
                "`{}` is a whole array of {element}, but for a gradient the floats in its items must all be f32 \
                 or all be f64; make an array of each field",
                name(param)
            );
        }
    }
    let flat =
        flatten_for(function, Wishes { purpose: Purpose::Differentiating, ..Wishes::default() })?;
    let results = flat.types_of(&flat.body.yields);
    if !results.iter().any(Type::has_floats) {
        bail!("none of its results is a float, so it has no gradient");
    } else if results.iter().any(|ty| ty.float_count() > MOST_FLOATS) {
        bail!("a result has more than {MOST_FLOATS} floats; give it an axis instead");
    }
    Ok(flat)
}

/// Two flat forms of a function, without its marks and with them. Both yield all values whose shapes show: the results, and
/// then what each look along axes takes. A mark tells two values apart that are otherwise the same, so a choice between them
/// can get a larger shape. A gradient is that of the function only if no shape differs between the two.
///
/// # Errors
///
/// As for [`flatten`](super::flatten).
pub fn twins(function: &Function) -> Result<[Function; 2]> {
    let form = |purpose| {
        flatten_for(function, Wishes { purpose, yields_looks: true, ..Wishes::default() })
    };
    Ok([form(Purpose::Running)?, form(Purpose::Differentiating)?])
}

/// Differentiates a [prepared](prepare) function for the parameters at the positions `chosen`.
///
/// # Errors
///
/// If a cotangent reaches an operation that has no gradient, or the new function is too large.
pub fn gradient(
    function: &Function,
    chosen: &[usize],
    form: Form,
    shapes: &Shapes,
) -> Result<Gradient> {
    let name = format!("{}_grad", function.name);
    let mut pass = Pass {
        old: function,
        shapes,
        activity: Activity::of(function, chosen),
        builder: Builder::starting_at(&name, function.position.clone()),
        copies: Copies::new(function),
        domains: Vec::new(),
        cotangents: Cotangents::new(),
        products: HashMap::new(),
        nesting: 0,
        sums: 0,
        sum_arrays: HashMap::new(),
        in_memory: Vec::new(),
    };
    let results = pass.function(chosen, form)?;
    let declared = pass.builder.finish(&results)?;
    let flat = flatten_for(&declared, Wishes { in_memory: &pass.in_memory, ..Wishes::default() })?;
    Ok(Gradient { declared, flat })
}

/// A value of the function that is differentiated. A plain [`Value`] is one of the new function.
type Old = Value;

struct Pass<'a> {
    old: &'a Function,
    shapes: &'a Shapes,
    activity: Activity<'a>,
    builder: Builder,
    copies: Copies,
    domains: Vec<Domain>,
    /// What the instructions that have been gone through have given to earlier values.
    cotangents: Cotangents,
    /// The terms that have come from a multiplication, by their values.
    products: HashMap<Value, Product>,
    /// How many blocks of the old function are being gone through, within its body. Only in the body can a sum be made.
    nesting: usize,
    /// How many sums have been made.
    sums: usize,
    /// For each chosen parameter that is a whole array, by its position, the slice that its gradient is added to.
    sum_arrays: HashMap<usize, Value>,
    /// The new function's arrays of checkpoints.
    in_memory: Vec<Value>,
}

impl Pass<'_> {
    /// Gives the new function's results.
    fn function(&mut self, chosen: &[usize], form: Form) -> Result<Vec<Value>> {
        let (old, body) = (self.old, &self.old.body);
        let name = |param: Old| old.name_of(param).unwrap_or_default();
        for &param in &body.params {
            let copy = self.builder.param(name(param), old.type_of(param).clone());
            self.bind(&[param], &[copy]);
        }
        let seeded: Vec<_> =
            body.yields.iter().filter(|&&one| old.type_of(one).has_floats()).collect();
        let seeds: Vec<_> = (seeded.iter())
            .map(|&&result| self.builder.param("cotangent", old.type_of(result).clone()))
            .collect();
        let mut targets = Vec::new();
        for &position in chosen {
            let param = body.params[position];
            let (ty, name) = (old.type_of(param), format!("d_{}", name(param)));
            if let Some(sum) = gathers::item_type(ty).and_then(gathers::sum_type) {
                let slice = Type::Slice(Type::Atomic(sum.into()).into());
                self.sum_arrays.insert(position, self.builder.param(&name, slice));
            } else {
                let target = form.adds.then(|| self.builder.param(&name, ty.clone().reference()));
                targets.push((param, target));
            }
        }

        self.copy_block(body, if form.has_value { Skipped::Nothing } else { Skipped::Prints })?;
        for (&result, seed) in seeded.into_iter().zip(seeds) {
            let domain = self.domain_of(result);
            for (float, value) in self.floats(seed).into_iter().enumerate() {
                let value = self.widen(value);
                self.give(result, float, Term { value, domain, guard: Guard::None });
            }
        }
        self.go_back(body)?;

        self.builder.position = old.position.clone();
        let values = body.yields.iter().filter(|_| form.has_value);
        let mut results: Vec<_> = values.map(|&result| self.copy_of(result)).collect();
        for (param, target) in targets {
            results.extend(self.deliver(param, target));
        }
        Ok(results)
    }

    /// Adds a parameter's gradient to what `target` points to, or else gives it.
    fn deliver(&mut self, param: Old, target: Option<Value>) -> Option<Value> {
        let (ty, before) = (self.old.type_of(param), target.map(|to| self.emit(Op::Load, &[to])));
        let mut totals: Vec<_> = (ty.floats().iter().enumerate())
            .map(|(at, float)| {
                let terms = self.take(param, at);
                let total = self.summed(terms, param);
                self.value_or_zero(total, float)
            })
            .collect();
        if let Some(before) = before {
            for (total, before) in totals.iter_mut().zip(self.floats(before)) {
                let before = self.widen(before);
                *total = self.binary(Binary::Add, before, *total);
            }
        }
        let whole = self.assemble(ty, before, &mut totals.into_iter());
        let whole = self.fit(whole, self.copy_of(param));
        match target {
            Some(target) => _ = self.emit(Op::Store, &[target, whole]),
            None => return Some(whole),
        }
        None
    }

    /// The shape of a value that a result needs.
    fn shape(&self, value: Old) -> &[usize] {
        self.shapes.of[value.0].as_deref().unwrap_or_default()
    }
}
