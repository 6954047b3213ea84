//! Finds the arrays whose atomic updates a block may gather in private bins (include/xp/rust/bins.cuh).
//!
//! That delays the updates and changes their order. So it is done only where the function cannot tell: all its uses of the
//! array are updates of one kind, and it reads none of their results.

use std::collections::{BTreeMap, HashSet};

use xp_ir::dependence::{Dependence, Origin};
use xp_ir::{Atomic, Function, Op, Type, Value};

/// The shared memory for the bins of all arrays, and the most arrays that share it.
const BYTES: usize = 32 << 10;
const MOST_ARRAYS: usize = 8;

/// An array that gets bins.
pub(super) struct Binned {
    /// The position of the parameter.
    pub param: usize,
    pub item: Type,
    /// The name of a struct in bins.cuh.
    pub kind: &'static str,
    /// The results of the updates.
    pub updates: Vec<Value>,
    pub bytes: usize,
}

fn kind_of(atomic: Atomic) -> Option<&'static str> {
    Some(match atomic {
        Atomic::FetchAdd | Atomic::FetchSub => "Add",
        Atomic::FetchMin => "Min",
        Atomic::FetchMax => "Max",
        Atomic::FetchAnd => "And",
        Atomic::FetchOr => "Or",
        Atomic::FetchXor => "Xor",
        _ => return None,
    })
}

/// The positions of the parameters that a reference may point into.
fn owners(function: &Function, dependence: &Dependence, reference: Value) -> Vec<usize> {
    let (mut found, mut seen, mut next) = (Vec::new(), HashSet::new(), vec![reference]);
    while let Some(value) = next.pop() {
        let node = &dependence[value];
        let mut sources = node.from.clone();
        match node.origin {
            Origin::Param(position) => found.push(position),
            Origin::Overwritten { new, .. } => sources.push(new),
            // Such a loop's start values are not all listed in `from`.
            _ => sources.extend(&node.after),
        }
        next.extend(
            sources
                .into_iter()
                .filter(|&one| function.type_of(one).has_references() && seen.insert(one)),
        );
    }
    found
}

/// The type of the numbers in a slice or a view of atomics, if bins can hold those.
fn item_of(array: &Type) -> Option<Type> {
    let (Type::Slice(item) | Type::View { item, .. }) = array else { return None };
    let Type::Atomic(number) = &**item else { return None };
    (number.is_integer() || number.is_float()).then(|| Type::clone(number))
}

pub(super) fn find(function: &Function, dependence: &Dependence) -> Vec<Binned> {
    let (body, mut arrays) = (function.body(), BTreeMap::<_, Vec<_>>::new());
    let uses = body.use_counts(function.value_count());
    body.walk(&mut |instruction| {
        let Op::Atomic(atomic) = instruction.op else { return };
        let (owners, result) =
            (owners(function, dependence, instruction.operands[0]), instruction.results[0]);
        let kind = kind_of(atomic).filter(|_| owners.len() == 1 && uses[result.number()] == 0);
        owners.into_iter().for_each(|owner| arrays.entry(owner).or_default().push((kind, result)));
    });
    let binned = arrays.into_iter().filter_map(|(param, uses)| {
        let kind = uses[0].0.filter(|_| uses.iter().all(|other| other.0 == uses[0].0))?;
        let (item, updates) = (
            item_of(function.type_of(body.params[param]))?,
            uses.iter().map(|one| one.1).collect(),
        );
        Some(Binned { param, item, kind, updates, bytes: BYTES })
    });
    let mut binned: Vec<_> = binned.take(MOST_ARRAYS).collect();
    let sharers = binned.len().next_power_of_two();
    binned.iter_mut().for_each(|array| array.bytes /= sharers);
    binned
}
