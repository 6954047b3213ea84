//! Variables, and the references that lead to their cells.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::cells::{self, ELSEWHERE, width};
use super::exits::Exits;
use super::nodes::{Id, Kind, Memory};
use super::{Flattener, Outcome, Purpose, Stop};
use crate::error::bail;
use crate::{Binary, Function, Math, Op, Type, Value};

/// A store at a varying index replaces each item that it may hit. If those are more than this, the variable stays in
/// memory instead.
const MOST_OVERWRITTEN: usize = 16;
/// The same for a gradient, which cannot pass through memory.
pub(in crate::passes) const MOST_DIFFERENTIATED: usize = 256;

/// A load chooses among up to so many items by comparing its address with each. More go into an array.
const MOST_COMPARED: usize = 4;

/// A variable of the source function, in all of its calls.
pub(super) type VariableKey = (*const Function, Value);

/// The cells of one variable.
pub(super) struct Slot {
    start: usize,
    ty: Type,
    pub name: Option<Arc<str>>,
    /// `None` for cells that only hand results on.
    key: Option<VariableKey>,
    /// For an element that is updated in place: the parameter, whose shape the element keeps.
    param: Option<Id>,
    /// For each cell, whether it is an address.
    addresses: Vec<bool>,
}

/// Where an address may point.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Pointees {
    addresses: BTreeSet<usize>,
    /// Whether an index decides among them. Then not all of them need ever be reached.
    by_index: bool,
}

impl Pointees {
    pub(super) fn join(mut self, other: Self) -> Self {
        self.addresses.extend(other.addresses);
        Self { by_index: self.by_index || other.by_index, ..self }
    }
}

impl Flattener<'_> {
    /// Adds cells without values for these types, and gives their address.
    pub(super) fn reserve(&mut self, types: &[Type]) -> usize {
        self.allocate(Type::Tuple(types.into()), None, None, None)
    }

    fn allocate(
        &mut self,
        ty: Type,
        name: Option<Arc<str>>,
        key: Option<VariableKey>,
        param: Option<Id>,
    ) -> usize {
        let (start, addresses) =
            (self.cells.len(), cells::layout(&ty).iter().map(|cell| cell.1).collect());
        let undefined = self.nodes.undefined_cells(&ty);
        if !undefined.is_empty() {
            self.cells.extend(undefined);
            self.slots.push(Slot { start, ty, name, key, param, addresses });
        }
        start
    }

    /// Removes the cells from this address on, and gives them.
    pub(super) fn release(&mut self, address: usize) -> Vec<Id> {
        self.slots.truncate(self.slots.partition_point(|slot| slot.start < address));
        self.cells.split_off(address)
    }

    pub(super) fn write(&mut self, address: usize, cells: &[Id]) {
        self.cells[address..][..cells.len()].copy_from_slice(cells);
    }

    pub(super) fn slot(&self, address: usize) -> &Slot {
        &self.slots[self.slots.partition_point(|slot| slot.start <= address) - 1]
    }

    pub(super) fn is_variable(&self, cell: usize) -> bool {
        self.slot(cell).key.is_some()
    }

    pub(super) fn is_address(&self, cell: usize) -> bool {
        let slot = self.slot(cell);
        slot.addresses[cell - slot.start]
    }

    /// Makes the variable that `reference` points to, and gives the cells of that reference.
    pub(super) fn variable(
        &mut self,
        function: &Function,
        reference: Value,
        start: Option<Vec<Id>>,
        param: Option<Id>,
    ) -> Outcome<Vec<Id>> {
        let (facts, key) =
            (&function.values[reference.0], (std::ptr::from_ref(function), reference));
        let ty = facts.ty.referent().expect("a variable is a reference");
        if self.in_memory.contains(&key) || ty.contains(&cells::is_whole) {
            if ty.has_references() {
                bail!(
                    "the variable at {} holds both a reference and a large array; keep them in two variables",
                    self.nodes.position
                );
            }
            let variable = self.nodes.op(Op::Variable(ty.clone()), &[]);
            self.nodes.name(variable, &facts.name);
            start.iter().for_each(|cells| self.store_elsewhere(ty, variable, cells));
            return Ok(self.nodes.split(variable));
        }
        let address = self.allocate(ty.clone(), facts.name.clone(), Some(key), param);
        if let Some([only]) = start.as_deref() {
            self.nodes.name(*only, &facts.name);
        }
        start.iter().for_each(|cells| self.write(address, cells));
        Ok(vec![self.constant(address), self.nodes.undefined(facts.ty.clone())])
    }

    pub(super) fn pointees(&mut self, address: Id) -> Pointees {
        if let Some(constant) = self.nodes.integer(address) {
            return Pointees {
                addresses: [ELSEWHERE.min(constant as usize)].into(),
                by_index: false,
            };
        }
        let number = self.nodes[address].number;
        if let Some(known) = self.chosen_pointees.get(&number) {
            return known.clone();
        }
        let found = match self.nodes[address].kind.clone() {
            Kind::Choice(_, [first, second]) => self.pointees(first).join(self.pointees(second)),
            Kind::Op(Op::Overwrite, operands) => {
                self.pointees(operands[1]).join(self.pointees(operands[2]))
            }
            _ => Pointees::default(),
        };
        let found = found.join(self.pointees.get(&number).cloned().unwrap_or_default());
        self.chosen_pointees.insert(number, found.clone());
        found
    }

    /// Notes where an address that has been computed may point.
    pub(super) fn note_pointees(&mut self, address: Id, more: Pointees) {
        let number = self.nodes[address].number;
        let known = self.pointees.entry(number).or_default();
        let all = known.clone().join(more);
        // An equal address may have pointed into a shorter array, which had the same cells before.
        if std::mem::replace(known, all) != *known && self.chosen_pointees.contains_key(&number) {
            self.chosen_pointees = HashMap::new();
        }
    }

    /// The types that hold a cell, from its variable's inwards, with their addresses.
    fn around(&self, address: usize) -> Vec<(Type, usize)> {
        if address >= self.cells.len() {
            return Vec::new();
        }
        let slot = self.slot(address);
        cells::around(&slot.ty, address - slot.start)
            .map(|(ty, start)| (ty, slot.start + start))
            .collect()
    }

    /// The reference that `op` makes of another, which moves its address on by `step`. `moved` says where an address
    /// may then point.
    fn derived(
        &mut self,
        (op, operands, ty): (Op, &[Id], Type),
        [address, step]: [Id; 2],
        by_index: bool,
        moved: impl Fn(&Self, usize) -> Vec<usize>,
    ) -> Vec<Id> {
        let mut pointees = self.pointees(address);
        let is_elsewhere = pointees.addresses.remove(&ELSEWHERE);
        let real =
            if is_elsewhere { self.nodes.op(op, operands) } else { self.nodes.undefined(ty) };
        if pointees.addresses.is_empty() {
            return vec![address, real];
        }
        let addresses = pointees.addresses.iter().flat_map(|&address| moved(self, address));
        let addresses = addresses.chain(is_elsewhere.then_some(ELSEWHERE)).collect();
        let address = self.nodes.op(Op::Binary(Binary::Add), &[address, step]);
        self.note_pointees(
            address,
            Pointees { addresses, by_index: by_index || pointees.by_index },
        );
        vec![address, real]
    }

    pub(super) fn part_of(&mut self, reference: &Type, position: usize, cells: &[Id]) -> Vec<Id> {
        let op = Op::PartOf(position);
        let ty = crate::typing::result(&op, &[reference]).expect("the function has been verified");
        let whole = reference.referent().expect("it is a reference");
        let step = cells::offset(whole, position);
        let nodes = [cells[0], self.constant(step)];
        self.derived((op, &cells[1..], ty), nodes, false, |_, address| vec![address + step])
    }

    pub(super) fn offset(&mut self, reference: &Type, cells: &[Id], count: Id) -> Vec<Id> {
        let item = reference.referent().expect("it is a reference");
        let (stride, known) = (width(item), self.nodes.integer(count).map(|count| count as usize));
        self.indexings += usize::from(self.nodes.integer(cells[0]) != Some(ELSEWHERE as i128));
        let factors = [self.nodes.op(Op::Cast(Type::U64), &[count]), self.constant(stride)];
        let step = self.nodes.op(Op::Binary(Binary::Mul), &factors);
        let moved = |this: &Self, address: usize| {
            let holds =
                |(ty, _): &(Type, usize)| matches!(ty, Type::Array(own, _) if **own == *item);
            let array = this.around(address).into_iter().find(holds);
            let end = array.map_or(address + 1, |(ty, start)| start + width(&ty));
            let items = (address..end).step_by(stride.max(1));
            items.skip(known.unwrap_or(0)).take(known.map_or(usize::MAX, |_| 1)).collect()
        };
        self.derived(
            (Op::Offset, &[cells[1], count], reference.clone()),
            [cells[0], step],
            known.is_none(),
            moved,
        )
    }

    /// Runs `elsewhere` if the address is that of no cell. Otherwise it runs `in_cells`, with the addresses of the
    /// values of the type `ty` that the address may point to, and whether an index decides among them.
    fn access(
        &mut self,
        (ty, address): (&Type, Id),
        elsewhere: impl Fn(&mut Self),
        in_cells: impl Fn(&mut Self, &[usize], bool) -> Outcome<()>,
    ) -> Outcome<()> {
        let Pointees { addresses, by_index } = self.pointees(address);
        let holds = |&address: &usize| self.around(address).contains(&(ty.clone(), address));
        let own: Vec<_> = addresses.iter().copied().filter(holds).collect();
        let is_elsewhere = match (addresses.contains(&ELSEWHERE), own.is_empty()) {
            _ if width(ty) == 0 => return Ok(()),
            (false, true) => return Ok(()),
            (true, false) => {
                let operands = [address, self.constant(ELSEWHERE)];
                self.nodes.op(Op::Binary(Binary::Ge), &operands)
            }
            (is_elsewhere, _) => self.constant(is_elsewhere),
        };
        let mut side = |this: &mut Self, is_elsewhere: bool| {
            if is_elsewhere {
                elsewhere(this);
            } else {
                in_cells(this, &own, by_index)?;
            }
            Ok(Exits::Running)
        };
        self.branch(is_elsewhere, &mut side).map(drop)
    }

    fn is_at(&mut self, address: Id, cell: usize) -> Id {
        let operands = [address, self.constant(cell)];
        self.nodes.op(Op::Binary(Binary::Eq), &operands)
    }

    pub(super) fn load(&mut self, ty: &Type, reference: &[Id]) -> Outcome<Vec<Id>> {
        let result = self.reserve(std::slice::from_ref(ty));
        let elsewhere = |this: &mut Self| {
            let cells = this.load_elsewhere(ty, reference[1]);
            this.write(result, &cells);
        };
        self.access((ty, reference[0]), elsewhere, |this, candidates, _| {
            let cells = this.gather(ty, reference[0], candidates);
            this.write(result, &cells);
            Ok(())
        })?;
        Ok(self.release(result))
    }

    /// The parts of a struct in a variable are loaded and stored one by one, so that they stay apart.
    fn parts_in_memory(&mut self, ty: &Type, reference: Id) -> Option<Vec<(Type, Id)>> {
        let is_apart =
            self.nodes[reference].memory == Memory::Local && !matches!(ty, Type::Array(..));
        ty.part_count().filter(|_| is_apart)?;
        Some(
            ty.parts()
                .enumerate()
                .map(|(at, part)| (part, self.nodes.op(Op::PartOf(at), &[reference])))
                .collect(),
        )
    }

    fn load_elsewhere(&mut self, ty: &Type, reference: Id) -> Vec<Id> {
        let Some(parts) = self.parts_in_memory(ty, reference) else {
            let value = self.nodes.op(Op::Load, &[reference]);
            return self.nodes.split(value);
        };
        parts.iter().flat_map(|(part, reference)| self.load_elsewhere(part, *reference)).collect()
    }

    fn store_elsewhere(&mut self, ty: &Type, reference: Id, mut cells: &[Id]) {
        let Some(parts) = self.parts_in_memory(ty, reference) else {
            let value = self.nodes.pack(ty, cells);
            self.nodes.op(Op::Store, &[reference, value]);
            return;
        };
        for (part, reference) in parts {
            let own = cells.split_off(..width(&part)).expect("there are cells for each part");
            self.store_elsewhere(&part, reference, own);
        }
    }

    /// The cells at an address that is one of the candidates.
    fn gather(&mut self, ty: &Type, address: Id, candidates: &[usize]) -> Vec<Id> {
        let (first, count) = (candidates[0], width(ty));
        let stride = candidates.get(1).map_or(1, |second| second - first);
        let is_regular = candidates.windows(2).all(|pair| pair[1] - pair[0] == stride);
        if candidates.len() <= MOST_COMPARED || !is_regular || ty.has_references() {
            let mut cells = self.cells[first..][..count].to_vec();
            for &other in &candidates[1..] {
                let is_hit = self.is_at(address, other);
                let branch = self.nodes.empty_branch(is_hit);
                for (at, cell) in cells.iter_mut().enumerate() {
                    *cell = self.nodes.choice(branch, [self.cells[other + at], *cell]);
                }
            }
            return cells;
        }
        let [first, stride, last] =
            [first, stride, candidates.len() - 1].map(|number| self.constant(number));
        let distance = self.nodes.op(Op::Binary(Binary::Sub), &[address, first]);
        let index = self.nodes.op(Op::Binary(Binary::Div), &[distance, stride]);
        // A kernel may lack the check that makes the address valid, such as an `unwrap`. It must still keep to the table.
        let index = self.nodes.op(Op::Math(Math::Min), &[index, last]);
        let column = |at: usize| {
            let items: Vec<_> =
                candidates.iter().map(|candidate| self.cells[candidate + at]).collect();
            if items.iter().all(|&item| item == items[0]) {
                return items[0];
            }
            let ty = Type::Array(self.nodes[items[0]].ty.clone().into(), items.len());
            let table = self.nodes.hoisted(Op::Aggregate(ty), &items);
            self.nodes.op(Op::Item, &[table, index])
        };
        (0..count).map(column).collect()
    }

    /// The node that a cell gets for a new value. An element that is updated in place keeps its parameter's shape.
    fn spread(&mut self, cell: usize, new: Id) -> Id {
        let param = self.slot(cell).param.filter(|_| new != self.cells[cell]);
        param.map_or(new, |param| self.nodes.op(Op::Spread, &[new, param]))
    }

    pub(super) fn store(&mut self, ty: &Type, reference: &[Id], value: &[Id]) -> Outcome<()> {
        let elsewhere = |this: &mut Self| this.store_elsewhere(ty, reference[1], value);
        self.access((ty, reference[0]), elsewhere, |this, candidates, by_index| {
            let slots = candidates.iter().map(|&address| this.slot(address));
            let movable: Vec<_> = slots
                .filter(|slot| !slot.ty.has_references())
                .filter_map(|slot| slot.key)
                .collect();
            let most = match this.purpose {
                Purpose::Running => MOST_OVERWRITTEN,
                Purpose::Differentiating => MOST_DIFFERENTIATED,
            };
            if movable.len() > most {
                return Err(Stop::Spill(movable));
            }
            for &address in candidates {
                let is_hit = (candidates.len() > 1).then(|| this.is_at(reference[0], address));
                // The branch hands these nodes on, so they must come before it.
                let stored: Vec<_> =
                    (address..).zip(value).map(|(cell, &new)| this.spread(cell, new)).collect();
                let branch =
                    is_hit.filter(|_| !by_index).map(|is_hit| this.nodes.empty_branch(is_hit));
                for (cell, new) in (address..).zip(stored) {
                    let old = this.cells[cell];
                    this.cells[cell] = match (is_hit, branch) {
                        (_, Some(branch)) => this.nodes.choice(branch, [new, old]),
                        (Some(is_hit), None) => this.nodes.op(Op::Overwrite, &[is_hit, new, old]),
                        (None, None) => new,
                    };
                }
            }
            Ok(())
        })
    }
}
