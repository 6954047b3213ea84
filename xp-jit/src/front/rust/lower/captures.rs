//! How a closure holds the variables that it uses.
//!
//! Without `move`, Rust borrows just the places that a closure needs. For `*p` that is what `p` points to, so `p` itself may
//! change or end while the closure lives. A copy of `p` has that meaning, and a copy of anything else that the closure only
//! reads does no harm, since Rust lets nobody change it meanwhile. So the closure's function takes the address of each variable,
//! and what it does with that decides whether the closure keeps the address or a copy.

use std::collections::HashMap;

use xp_ir::{Function, Op, Type, Value};

use super::Lowering;
use super::places::Place;
use crate::Result;

/// The positions of the parts that lead from a variable to a place within it.
type Path = Vec<usize>;

#[derive(Clone)]
pub(super) enum Capture {
    Copy,
    /// The variable's address, and copies of the references at these places within it, which the closure only reads.
    Address(Vec<Path>),
}

/// The places behind a parameter that a function loads, and those whose addresses it uses in any other way.
fn uses(function: &Function, param: Value) -> [Vec<Path>; 2] {
    let (mut paths, mut loaded, mut addressed) =
        (HashMap::from([(param, Path::new())]), Vec::new(), Vec::new());
    let mut yielded = function.body().yields.clone();
    function.body().walk(&mut |instruction| {
        yielded.extend(instruction.blocks.iter().flat_map(|block| &block.yields));
        for operand in &instruction.operands {
            let Some(path) = paths.get(operand).cloned() else { continue };
            match instruction.op {
                Op::Load => loaded.push(path),
                Op::PartOf(at) => {
                    _ = paths.insert(instruction.results[0], [path, vec![at]].concat())
                }
                _ => addressed.push(path),
            }
        }
    });
    addressed.extend(yielded.iter().filter_map(|value| paths.get(value).cloned()));
    [loaded, addressed]
}

impl Capture {
    /// For a closure without `move`, whose function takes the variable's address as this parameter.
    pub(super) fn of(function: &Function, param: Value) -> Self {
        let [mut loaded, addressed] = uses(function, param);
        if addressed.is_empty() {
            return Self::Copy;
        }
        let whole = function.type_of(param).referent().expect("it is an address");
        let is_reference =
            |ty: &Type| matches!(ty, Type::Ref(_) | Type::Slice(_) | Type::View { .. });
        loaded.retain(|path| {
            let ty = path.iter().try_fold(whole.clone(), |ty, &at| ty.part(at));
            let overlaps = |other: &Path| path.starts_with(other) || other.starts_with(path);
            ty.is_some_and(|ty| ty.contains(&is_reference)) && !addressed.iter().any(overlaps)
        });
        loaded.sort();
        loaded.dedup();
        Self::Address(loaded)
    }
}

impl Lowering<'_> {
    fn within(&mut self, whole: &Place, path: &[usize]) -> Result<Place> {
        path.iter().try_fold(whole.clone(), |place, &at| self.part(&place, at))
    }

    /// What a closure keeps of a variable.
    pub(super) fn captured(&mut self, capture: &Capture, variable: &Place) -> Result<Value> {
        let Capture::Address(references) = capture else { return self.read(variable) };
        let mut kept = vec![self.borrow(variable)?];
        for path in references {
            kept.push(self.within(variable, path).and_then(|place| self.read(&place))?);
        }
        self.tuple(&kept)
    }

    /// Runs `call` with the address of each variable of a closure. For that time, the references that the closure has copied
    /// stand in their old places again.
    pub(super) fn with_captures(
        &mut self,
        closure: &Place,
        captures: &[Capture],
        call: impl FnOnce(&mut Self, Vec<Value>) -> Result<Value>,
    ) -> Result<Value> {
        let (mut addresses, mut displaced) = (Vec::new(), Vec::new());
        for (at, capture) in captures.iter().enumerate() {
            let kept = self.part(closure, at)?;
            let Capture::Address(references) = capture else {
                addresses.push(self.borrow(&kept)?);
                continue;
            };
            addresses.push(self.read_part(&kept, 0)?);
            for (position, path) in (1..).zip(references) {
                let place = self.within(&Place::Memory(addresses[at]), path)?;
                let (now, then) = (self.read(&place)?, self.read_part(&kept, position)?);
                self.write(&place, then)?;
                displaced.push((place, now));
            }
        }
        let result = call(self, addresses)?;
        displaced.iter().rev().try_for_each(|(place, now)| self.write(place, *now)).map(|()| result)
    }
}
