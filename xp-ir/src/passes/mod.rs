//! Passes. Each takes a function, and gives another that means the same, or else its gradient.

mod contract;
mod flatten;
#[doc(hidden)]
pub mod gradient;
mod inline;
mod prune;
mod store;

pub use contract::contract;
pub use flatten::flatten;
pub use inline::inline;
pub(crate) use prune::{prune, retain};
#[doc(hidden)]
pub use store::store;

use std::collections::HashMap;
use std::sync::Arc;

use crate::function::Facts;
use crate::{Block, Function, Value, verify};

/// The functions that a pass has rewritten, by the addresses of the originals.
type Done = HashMap<*const Function, Arc<Function>>;

/// Replaces a callee by what `pass` makes of it. The pass runs once for a function, however often that is called.
fn rewrite_callee(
    callee: &mut Arc<Function>,
    done: &mut Done,
    pass: fn(&Function, &mut Done) -> Function,
) {
    let key = Arc::as_ptr(callee);
    if !done.contains_key(&key) {
        let rewritten = pass(callee, done);
        done.insert(key, rewritten.into());
    }
    *callee = done[&key].clone();
}

/// In a build with debug assertions, checks what a pass has made.
fn verified(function: Function) -> Function {
    debug_assert_eq!(verify(&function), Ok(()), "a pass has made this:\n{function}");
    function
}

/// The function with this body, in which the values are numbered in the order of the program again. The analyses of a flat
/// function go through them by their numbers. `facts` has an entry for each of the old numbers.
fn renumbered(function: &Function, mut body: Block, facts: &[Facts]) -> Function {
    fn visit(block: &mut Block, number: &mut impl FnMut(&mut Value)) {
        block.params.iter_mut().for_each(&mut *number);
        for instruction in &mut block.instructions {
            instruction.operands.iter_mut().for_each(&mut *number);
            instruction.blocks.iter_mut().for_each(|inner| visit(inner, number));
            instruction.results.iter_mut().for_each(&mut *number);
        }
        block.yields.iter_mut().for_each(number);
    }
    let (mut numbers, mut values) = (vec![None; facts.len()], Vec::new());
    visit(&mut body, &mut |value| {
        *value = *numbers[value.0].get_or_insert_with(|| {
            values.push(facts[value.0].clone());
            Value(values.len() - 1)
        });
    });
    verified(function.rewritten(body, values))
}
