//! Inlines every call and splits every aggregate, so that each number of a fused function has a value of its own.
//!
//! The pass runs the function on symbols. A variable is a row of cells, and each cell holds the node that stands for
//! one number. A load or a store only reads or replaces cells, so moving a number into a struct, a helper or an array
//! leaves no trace. Where the two sides of a branch leave different nodes in a cell, a choice between them takes their
//! place, and only then does the number depend on the condition.
//!
//! | module | job |
//! |---|---|
//! | `nodes` | the nodes, and the regions that they stand in |
//! | `numbers` | which nodes are equal, and computing one again after its branch or loop |
//! | `fold` | operations on constants |
//! | `cells` | the cells of each type |
//! | `memory` | variables, and references to them |
//! | `exits`, `flow` | branches, and what is skipped after `break`, `continue` and `return` |
//! | `loops` | unrolling a loop, or finding what it carries |
//! | `marks` | what only a gradient needs: where it stops, and where a rule gives it |
//! | `emit` | the new function |

mod cells;
mod emit;
mod exits;
mod flow;
mod fold;
mod loops;
mod marks;
mod memory;
mod nodes;
mod numbers;

use std::collections::{BTreeSet, HashMap, HashSet};

use exits::{Exits, Target};
pub(super) use memory::MOST_DIFFERENTIATED;
use memory::{Pointees, Slot, VariableKey};
use nodes::{Id, Nodes};
use numbers::Number;

use crate::error::bail;
use crate::function::Extent;
use crate::{Constant, Error, Function, Instruction, Label, Op, Result, Type, Value};

/// Gives a flat function: one without calls, scopes, exits or returns, whose variables have become plain values.
///
/// Only a large array that is written at varying indices stays a variable. Equal expressions are computed once, short
/// loops with a constant count are unrolled, and what nothing needs is dropped, unless it acts or may fail.
///
/// A result that is a tuple becomes one result for each part. A parameter that is a reference becomes the value behind
/// it, and its last value is yielded after the results.
///
/// # Errors
///
/// If the function needs a kernel's threads, looks along axes in a branch or a loop, or is too large.
pub fn flatten(function: &Function) -> Result<Function> {
    flatten_for(function, Wishes::default())
}

/// What a flat function is made for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Purpose {
    #[default]
    Running,
    /// The function keeps its marks for gradients, and larger arrays stay out of memory.
    Differentiating,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Wishes<'a> {
    pub purpose: Purpose,
    /// Variables of the function itself that are to stay variables.
    pub in_memory: &'a [Value],
    /// Whether the results are followed by the operand of each look along axes, in the order of the program.
    pub yields_looks: bool,
}

pub(super) fn flatten_for(function: &Function, wishes: Wishes) -> Result<Function> {
    Extent::expect_room_for(function.extent.operations)?;
    let key = |&variable: &Value| (std::ptr::from_ref(function), variable);
    let mut in_memory: HashSet<_> = wishes.in_memory.iter().map(key).collect();
    loop {
        match Flattener::new(function, wishes.purpose, &in_memory)
            .function(function, wishes.yields_looks)
        {
            Ok(flat) => return Ok(super::prune(&super::verified(flat))),
            Err(Stop::Refused(why)) => return Err(why),
            Err(Stop::Spill(variables)) => in_memory.extend(variables),
            Err(Stop::Roll { .. }) => unreachable!("the loop that is being unrolled takes this"),
        }
    }
}

/// Why the pass does not go on.
enum Stop {
    Refused(Error),
    /// These variables have to stay in memory, and the pass must begin again.
    Spill(Vec<VariableKey>),
    /// This loop cannot be unrolled. `is_counted` says whether it has a constant count all the same.
    Roll {
        target: Target,
        is_counted: bool,
    },
}

impl From<Error> for Stop {
    fn from(why: Error) -> Self {
        Self::Refused(why)
    }
}

type Outcome<T> = std::result::Result<T, Stop>;

struct Flattener<'a> {
    purpose: Purpose,
    nodes: Nodes,
    /// The operand of each look along axes so far.
    looks: Vec<Id>,
    /// What the variables hold now. A cell's position here is its address.
    cells: Vec<Id>,
    /// The variables that the cells belong to, in the same order.
    slots: Vec<Slot>,
    /// Where each address that has been computed, or that a loop hands on, may point.
    pointees: HashMap<Number, Pointees>,
    /// The same for each address that has been asked about, with what follows from the choices in it.
    chosen_pointees: HashMap<Number, Pointees>,
    in_memory: &'a HashSet<VariableKey>,
    /// How many loops, scopes and calls have been entered.
    targets: Target,
    /// How often an array in a variable has been indexed.
    indexings: usize,
    /// For each loop, the cells that it changed when it was last met.
    carried: HashMap<*const Instruction, BTreeSet<usize>>,
    /// The constants that have been compared since a round of unrolling began.
    compared: Vec<i128>,
    /// The loops within the outermost one that have proved too long to unroll, with their bounds at that time.
    too_long: HashSet<(*const Instruction, Vec<i128>)>,
    /// How many loops are open, those of callers included.
    loops: usize,
}

/// One call of a function.
struct Frame<'f> {
    function: &'f Function,
    /// The cells of each value that has been defined.
    values: Vec<Vec<Id>>,
    /// The enclosing loops and scopes.
    labels: Vec<Enclosing>,
    /// What a return leaves, and the address of the cells for the results.
    returns: (Target, usize),
    /// The outermost function on the way here that was called in a branch or a loop.
    called_in_branch: Option<&'f str>,
}

struct Enclosing {
    label: Label,
    target: Target,
    /// For a loop that is being unrolled: whether a constant has decided that this round goes on.
    is_counted: Option<bool>,
    /// The constants that were compared to decide that.
    bounds: Vec<i128>,
}

impl Frame<'_> {
    fn cells_of(&self, values: &[Value]) -> Vec<Id> {
        values.iter().flat_map(|value| &self.values[value.0]).copied().collect()
    }
}

impl<'a> Flattener<'a> {
    fn new(function: &Function, purpose: Purpose, in_memory: &'a HashSet<VariableKey>) -> Self {
        Self {
            purpose,
            nodes: Nodes::new(function.position.clone()),
            looks: Vec::new(),
            cells: Vec::new(),
            slots: Vec::new(),
            pointees: HashMap::new(),
            chosen_pointees: HashMap::new(),
            in_memory,
            targets: 0,
            indexings: 0,
            carried: HashMap::new(),
            compared: Vec::new(),
            too_long: HashSet::new(),
            loops: 0,
        }
    }

    fn function(mut self, function: &Function, yields_looks: bool) -> Outcome<Function> {
        let (mut arguments, mut updated) = (Vec::new(), Vec::new());
        for &param in &function.body.params {
            let declared = function.type_of(param);
            let ty = declared.referent().unwrap_or(declared);
            let node = self.nodes.param(ty.clone(), function.is_writable(param));
            self.nodes.name(node, &function.values[param.0].name);
            let mut cells = self.nodes.split(node);
            if declared.referent().is_some() {
                cells = self.variable(function, param, Some(cells), Some(node))?;
                updated.push((ty, cells.clone()));
            }
            arguments.extend(cells);
        }
        let (cells, _) = self.call(function, &arguments, None)?;
        let mut results = Vec::new();
        for ty in function.types_of(&function.body.yields) {
            results.extend(if let Type::Tuple(parts) = &ty { parts.to_vec() } else { vec![ty] });
        }
        let mut yields = self.nodes.pack_each(&results, &cells);
        yields.extend(self.looks.iter().filter(|&&id| yields_looks && self.nodes.is_visible(id)));
        for (ty, reference) in updated {
            let cells = self.load(ty, &reference)?;
            yields.push(self.nodes.pack(ty, &cells));
        }
        self.expect_room()?;
        Ok(self.nodes.into_function(function, &yields))
    }

    /// Gives the cells of the callee's results, and whether it comes back.
    fn call(
        &mut self,
        callee: &Function,
        arguments: &[Id],
        in_branch: Option<&str>,
    ) -> Outcome<(Vec<Id>, Exits)> {
        let mark = self.mark_call(callee, arguments);
        let returns = (self.new_target(), self.reserve(&callee.types_of(&callee.body.yields)));
        let values = vec![Vec::new(); callee.value_count()];
        let mut frame = Frame {
            function: callee,
            values,
            labels: Vec::new(),
            returns,
            called_in_branch: in_branch,
        };
        self.define(&mut frame, &callee.body.params, arguments);
        let exits = self.run(&mut frame, &callee.body, 0, Some(returns.1))?;
        let results = self.release(returns.1);
        Ok((self.mark_results(mark, results), exits.arrived_at(returns.0)))
    }

    fn new_target(&mut self) -> Target {
        self.targets += 1;
        self.targets
    }

    /// Deals the cells out to the values.
    fn define(&mut self, frame: &mut Frame, values: &[Value], mut cells: &[Id]) {
        for value in values {
            let facts = &frame.function.values[value.0];
            let own =
                cells.split_off(..cells::width(&facts.ty)).expect("there are cells for each value");
            if let [only] = own {
                self.nodes.name(*only, &facts.name);
            }
            frame.values[value.0] = own.into();
        }
    }

    fn expect_room(&self) -> Outcome<()> {
        if self.nodes.numbers.is_exhausted() {
            bail!(
                "the branch or the loop at {} repeats too many choices; compute what does not depend on it beforehand",
                self.nodes.position
            );
        }
        // The nodes of abandoned attempts count too.
        Ok(Extent::expect_room_for(self.nodes.len())?)
    }

    fn instruction(&mut self, frame: &mut Frame, instruction: &Instruction) -> Outcome<Exits> {
        self.expect_room()?;
        self.nodes.position = instruction.position.clone();
        let Instruction { op, operands, results, .. } = instruction;
        let cells = frame.cells_of(operands);
        if matches!(op, Op::Binary(operator) if operator.compares()) {
            self.compared.extend(cells.iter().filter_map(|&id| self.nodes.integer(id)));
        }
        let (found, exits) = match op {
            Op::If => self.conditional(frame, instruction)?,
            Op::Loop(label) => self.repeat(frame, instruction, *label)?,
            Op::Scope(label) => (Vec::new(), self.scope(frame, &instruction.blocks[0], *label)?),
            Op::Exit(label) => (Vec::new(), Exits::To(flow::enclosing(frame, *label).target)),
            Op::Return => {
                self.write(frame.returns.1, &cells);
                (Vec::new(), Exits::To(frame.returns.0))
            }
            Op::Call(callee) => {
                let here = (!self.nodes.is_outermost()).then_some(callee.name());
                self.call(callee, &cells, frame.called_in_branch.or(here))?
            }
            _ => {
                let is_false = |holds: &Id| self.nodes.integer(*holds) == Some(0);
                let fails = op.diverges() || (matches!(op, Op::Check(_)) && is_false(&cells[0]));
                (
                    self.step(frame, instruction, cells)?,
                    if fails { Exits::Never } else { Exits::Running },
                )
            }
        };
        self.define(frame, results, &found);
        Ok(exits)
    }

    /// Gives the cells of the result of an instruction that is no jump, and holds no block but a closure.
    fn step(
        &mut self,
        frame: &mut Frame,
        instruction: &Instruction,
        cells: Vec<Id>,
    ) -> Outcome<Vec<Id>> {
        let (Instruction { op, operands, results, position, .. }, function) =
            (instruction, frame.function);
        let (types, result) = (function.types_of(operands), function.type_of(results[0]));
        Ok(match op {
            Op::Aggregate(_) | Op::Repeat(_) if !cells::is_whole(result) => {
                cells.iter().copied().cycle().take(cells::width(result)).collect()
            }
            Op::Part(at) if !cells::is_whole(&types[0]) => {
                cells[cells::offset(&types[0], *at)..][..cells::width(result)].into()
            }
            Op::Variable(_) => {
                self.variable(function, results[0], (!operands.is_empty()).then_some(cells), None)?
            }
            Op::StopGradient => self.mark_stops(cells),
            Op::Load => self.load(result, &cells)?,
            Op::Store => self.store(&types[1], &cells[..2], &cells[2..]).map(|()| Vec::new())?,
            Op::PartOf(at) => self.part_of(&types[0], *at, &cells),
            Op::Offset => self.offset(result, &cells[..2], cells[2]),
            Op::Thread(_) => bail!(
                "a fused function has no threads of its own, so of `gpu` it can use only `random`; use `coordinate` \
                 and `reduce`, or write a `#[kernel]`"
            ),
            Op::Cpp(cpp) => {
                if result.is_unit() || types.iter().chain([result]).any(Type::has_references) {
                    bail!(
                        "`{}` is called at {position}, but a fused function can call only such C++ as takes values and gives \
                         a value; write a `#[kernel]`",
                        cpp.name
                    );
                }
                let pure = Op::Cpp(crate::Cpp { is_pure: true, ..crate::Cpp::clone(cpp) }.into());
                let packed = self.nodes.pack_each(&types, &cells);
                let node = self.nodes.op(pure, &packed);
                self.nodes.split(node)
            }
            _ if op.looks_along_axes()
                && !self.nodes.is_outermost()
                && !(*op == Op::Neighbour && self.nodes.is_outermost_if_unrolled()) =>
            {
                match frame.called_in_branch {
                    Some(name) => bail!(
                        "`{name}` is called in a branch or a loop, but looks along axes at {position}; call it before that"
                    ),
                    None => bail!(
                        "the code at {position} looks along axes in a branch or a loop; do that before it"
                    ),
                }
            }
            _ => {
                let packed = self.nodes.pack_each(&types, &cells);
                self.looks.extend(packed.first().filter(|_| op.looks_along_axes()));
                let node = match instruction.blocks.first() {
                    Some(closure) => self.reduction(frame, instruction, packed, closure)?,
                    None => self.nodes.op(op.clone(), &packed),
                };
                self.nodes.split(node)
            }
        })
    }

    fn constant(&mut self, constant: impl Into<Constant>) -> Id {
        self.nodes.constant(constant.into())
    }
}
