//! What each value of a [flat](crate::passes::flatten) function needs. From this follow its shape, and the slice of the
//! function that a kernel must run to get it.

mod guards;
mod memory;
mod rounds;

use crate::passes::retain;
use crate::{Binary, Block, Constant, Data, Function, Instruction, Op, Position, Value};

/// A node for each value of a flat function.
pub struct Dependence {
    nodes: Vec<Node>,
}

/// What one value needs.
#[derive(Clone)]
pub struct Node {
    /// How the value comes about.
    pub origin: Origin,
    /// The values that it is computed from or chosen by. It has at least their shapes.
    pub from: Vec<Value>,
    /// Further values that must be computed before it, although they need not have any part in it: the conditions that
    /// it runs under, and the checks and the stores that it may rely on.
    pub after: Vec<Value>,
    /// Why its instruction has to run even if nothing uses the value.
    pub duty: Option<Duty>,
    /// Where it is defined.
    pub position: Position,
}

/// How a value comes about, as far as its shape is concerned.
#[derive(Clone)]
pub enum Origin {
    /// From the values that its node lists.
    Computed,
    /// It is the function's parameter at this position.
    Param(usize),
    /// It is a constant. Other values than axes are [`Computed`](Self::Computed) from nothing.
    Axes(Constant),
    /// From a look along the axes of another value, which may be computed in another kernel.
    Along(Along),
    /// As a computed value, but it also has the shape of this value, which need not be computed.
    Spread(Value),
    /// As a computed value, but it has exactly the shape of this value, which need not be computed.
    Fitted(Value),
    /// As a computed value. Its gradient needs this mark of a call too, which has no part in its shape.
    Ruled(Value),
    /// It is an item after a store at a varying index, which may or may not have hit it.
    Overwritten {
        /// What the item held before.
        old: Value,
        /// What was stored.
        new: Value,
    },
    /// It is loaded from a variable that stays in memory. Each of its numbers is one of these stored values, each of
    /// which comes with whether it was stored at a varying index. If an index that varies chooses among them all, the
    /// node is computed from them, and they are not listed here.
    Recalled(Vec<(Value, bool)>),
    /// A loop with a constant count hands it on, and it is computed from other start values in one round than in the
    /// next. These are the start values of each turn.
    InTurns(Vec<Vec<Value>>),
}

/// An operation that [looks along axes](Op::looks_along_axes).
#[derive(Clone)]
pub struct Along {
    /// Which operation it is.
    pub op: Op,
    /// The value whose elements it looks at.
    pub of: Value,
    /// The value that names the axes. A stored value has none.
    pub axes: Option<Value>,
    /// The value that names a neighbour's offsets.
    pub offsets: Option<Value>,
    /// The closure of a reduction that has one.
    pub closure: Option<Closure>,
}

/// The block with which a reduction combines two values.
#[derive(Clone)]
pub struct Closure {
    /// The two values.
    pub params: [Value; 2],
    /// Their combination, and then the values in the block that have a duty.
    pub wanted: Vec<Value>,
}

/// Why an instruction has to run even if nothing uses its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// It computes a value, and may fail in doing so.
    Check,
    /// It is there to fail, as an assertion is.
    Assertion,
    /// It prints.
    Print,
    /// It uses a whole array that the function may write.
    Effect,
}

/// How far [`Dependence::closure`] goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// To what is computed for one element. All that looks along axes is handed to it.
    Element,
    /// To what one kernel computes, which includes the values that it takes neighbours of.
    Kernel,
    /// To what some kernel computes for every element. That includes the operands of reductions and running totals, but
    /// not those of neighbours, which may leave out the elements at an end.
    Call,
    /// To all of that, and to the values of which only the shapes are needed.
    Shapes,
}

impl std::ops::Index<Value> for Dependence {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }
}

impl Dependence {
    /// Analyses a flat function.
    pub fn of(function: &Function) -> Self {
        let (from, after, position) = (Vec::new(), Vec::new(), function.position.clone());
        let blank = Node { origin: Origin::Computed, from, after, duty: None, position };
        let count = function.value_count();
        let mut survey = Survey {
            function,
            nodes: vec![blank; count],
            definitions: vec![None; count],
            control: Vec::new(),
            steps: Vec::new(),
            loops: 0,
            last_round: 0,
        };
        for (position, param) in function.body.params.iter().enumerate() {
            survey.nodes[param.0].origin = Origin::Param(position);
        }
        survey.block(&function.body);
        survey.link_memory();
        survey.link_guards();
        survey.hand_duties_to_closures();
        Self { nodes: survey.nodes }
    }

    /// All values, each after those that it needs, but for what a loop brings back from its last round.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.nodes.len()).map(Value)
    }

    /// The values whose instructions have to run for their own sake, outside closures.
    pub fn duties(&self) -> impl DoubleEndedIterator<Item = (Value, Duty)> {
        let in_closures = self.nodes.iter().filter_map(|node| match &node.origin {
            Origin::Along(Along { closure: Some(closure), .. }) => Some(&closure.wanted[1..]),
            _ => None,
        });
        let in_closures: Vec<_> = in_closures.flatten().collect();
        self.values().filter_map(move |value| {
            Some((value, self[value].duty?)).filter(|_| !in_closures.contains(&&value))
        })
    }

    /// For each value, whether it is one of `wanted` or is needed for them.
    pub fn closure(&self, wanted: impl IntoIterator<Item = Value>, reach: Reach) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        self.extend(&mut needed, wanted, reach);
        needed
    }

    /// Adds to a [closure](Self::closure).
    pub fn extend(
        &self,
        needed: &mut [bool],
        wanted: impl IntoIterator<Item = Value>,
        reach: Reach,
    ) {
        let mut next: Vec<_> = wanted.into_iter().collect();
        while let Some(value) = next.pop() {
            if std::mem::replace(&mut needed[value.0], true) {
                continue;
            }
            let node = &self[value];
            next.extend(node.from.iter().chain(&node.after));
            match (&node.origin, reach) {
                (
                    Origin::Spread(other) | Origin::Fitted(other) | Origin::Ruled(other),
                    Reach::Shapes,
                ) => next.push(*other),
                (Origin::Along(along), Reach::Kernel) if along.op == Op::Neighbour => {
                    next.push(along.of);
                }
                (Origin::Along(along), Reach::Call | Reach::Shapes)
                    if reach == Reach::Shapes || along.op.needs_a_pass() =>
                {
                    next.extend([along.of].into_iter().chain(along.axes).chain(along.offsets));
                    next.extend(along.closure.iter().flat_map(|closure| &closure.wanted));
                }
                _ => {}
            }
        }
    }

    /// The instructions that compute one element of the wanted values, which the block yields. The operands and closures
    /// of what looks along axes are left out, but for the two parts of a neighbour's boundary.
    pub fn slice(&self, function: &Function, wanted: &[Value]) -> Block {
        fn trim(block: &mut Block) {
            for instruction in &mut block.instructions {
                if instruction.op == Op::Neighbour {
                    instruction.operands.drain(..3);
                } else if instruction.op.looks_along_axes() {
                    (instruction.operands, instruction.blocks) = (Vec::new(), Vec::new());
                } else if matches!(instruction.op, Op::Spread | Op::Fit) {
                    instruction.operands.truncate(1);
                }
                instruction.blocks.iter_mut().for_each(trim);
            }
        }
        let needed = self.closure(wanted.iter().copied(), Reach::Element);
        let mut block = retain(&function.body, &needed);
        trim(&mut block);
        let params = function.body.params.iter().copied().filter(|param| needed[param.0]).collect();
        Block { params, yields: wanted.into(), ..block }
    }
}

/// An instruction that has one result and no blocks.
struct Step<'a> {
    instruction: &'a Instruction,
    /// The number of the outermost loop around it, if it is in one.
    outermost_loop: Option<usize>,
    /// How many loops are around it.
    loops: usize,
    /// The position of the first step after its block.
    block_end: usize,
}

struct Survey<'a> {
    function: &'a Function,
    nodes: Vec<Node>,
    definitions: Vec<Option<&'a Instruction>>,
    /// The conditions of the enclosing branches and loops.
    control: Vec<Value>,
    /// In the order of the function.
    steps: Vec<Step<'a>>,
    /// How many loops are open, and how many outermost ones have been begun.
    loops: usize,
    last_round: usize,
}

impl<'a> Survey<'a> {
    fn constant(&self, value: Value) -> Option<&'a Constant> {
        if let Op::Constant(constant) = &self.definitions[value.0]?.op {
            Some(constant)
        } else {
            None
        }
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.constant(value).is_some_and(|constant| *constant.data() == Data::Undefined)
    }

    fn set(&mut self, value: Value, from: &[Value], position: &Position) -> &mut Node {
        let node = &mut self.nodes[value.0];
        (node.from, node.after, node.position) =
            (from.into(), self.control.clone(), position.clone());
        node
    }

    fn block(&mut self, block: &'a Block) {
        let first = self.steps.len();
        for instruction in &block.instructions {
            instruction
                .results
                .iter()
                .for_each(|result| self.definitions[result.0] = Some(instruction));
            match instruction.op {
                Op::If => self.branch(instruction),
                Op::Loop(_) => {
                    self.repeat(instruction);
                    self.follow_rounds(instruction);
                }
                _ if instruction.op.looks_along_axes() => self.along(instruction),
                _ => self.step(instruction),
            }
        }
        let end = self.steps.len();
        self.steps[first..].iter_mut().for_each(|step| step.block_end = step.block_end.min(end));
    }

    fn branch(&mut self, Instruction { operands, blocks, results, position, .. }: &'a Instruction) {
        let condition = operands[0];
        self.control.push(condition);
        blocks.iter().for_each(|side| self.block(side));
        self.control.pop();
        for (at, &result) in results.iter().enumerate() {
            let sides = [blocks[0].yields[at], blocks[1].yields[at]];
            // Where one side gives no value, the condition does not choose between any.
            let chooses = !sides.iter().any(|&side| self.is_undefined(side));
            let node = self.set(result, &sides, position);
            if chooses { &mut node.from } else { &mut node.after }.push(condition);
        }
    }

    fn repeat(&mut self, Instruction { operands, blocks, results, position, .. }: &'a Instruction) {
        let (round, again) = (&blocks[0], blocks[0].yields[0]);
        let (next, last) = round.yields[1..].split_at(round.params.len());
        self.control.push(again);
        self.last_round += usize::from(self.loops == 0);
        self.loops += 1;
        for (at, &param) in round.params.iter().enumerate() {
            self.set(param, &[operands[at], next[at]], position);
        }
        self.block(round);
        self.loops -= 1;
        self.control.pop();
        for (&result, &last) in results.iter().zip(last) {
            self.set(result, &[last, again], position);
        }
    }

    fn along(&mut self, Instruction { op, operands, blocks, results, position }: &'a Instruction) {
        let closure = blocks.first().map(|block| {
            self.block(block);
            Closure { params: [block.params[0], block.params[1]], wanted: block.yields.clone() }
        });
        let [axes, offsets] = [1, 2].map(|at| operands.get(at).copied());
        let along = Along { op: op.clone(), of: operands[0], axes, offsets, closure };
        self.set(results[0], operands.get(3..).unwrap_or_default(), position).origin =
            Origin::Along(along);
    }

    fn step(&mut self, instruction: &'a Instruction) {
        let Instruction { op, operands, results, position, .. } = instruction;
        let duty = match (op, &operands[..]) {
            (Op::Print(_), _) => Some(Duty::Print),
            (Op::Fail(_), _) | (Op::Check(_), [_]) => Some(Duty::Assertion),
            (Op::Binary(Binary::Div | Binary::Rem), [_, divisor])
                if self.constant(*divisor).and_then(Constant::integer).is_some_and(|n| n > 0) =>
            {
                None
            }
            (_, [first, ..]) if op.may_fail(self.function.type_of(*first)) => Some(Duty::Check),
            _ => None,
        };
        let node = self.set(results[0], operands, position);
        node.duty = duty;
        match (op, &operands[..]) {
            (Op::Constant(constant), _) if matches!(constant.data(), Data::Axes(_)) => {
                node.origin = Origin::Axes(constant.clone());
            }
            (Op::Spread, &[value, other]) => {
                (node.from, node.origin) = (vec![value], Origin::Spread(other))
            }
            (Op::Fit, &[value, other]) => {
                (node.from, node.origin) = (vec![value], Origin::Fitted(other))
            }
            (Op::RuledResult(_), &[value, call]) => {
                (node.from, node.origin) = (vec![value], Origin::Ruled(call))
            }
            (Op::Overwrite, &[is_hit, new, old]) => {
                (node.from, node.origin) = (vec![is_hit, old], Origin::Overwritten { old, new });
                node.after.push(new);
            }
            _ => {}
        }
        self.steps.push(Step {
            instruction,
            outermost_loop: (self.loops > 0).then_some(self.last_round),
            loops: self.loops,
            block_end: usize::MAX,
        });
    }

    /// What has a duty within a closure runs whenever the closure does.
    fn hand_duties_to_closures(&mut self) {
        for reduction in
            self.function.body.instructions.iter().filter(|one| one.op.looks_along_axes())
        {
            let mut inner = Vec::new();
            for block in &reduction.blocks {
                block.walk(&mut |one| {
                    inner.extend(
                        one.results.iter().filter(|value| self.nodes[value.0].duty.is_some()),
                    )
                });
            }
            if let Origin::Along(Along { closure: Some(closure), .. }) =
                &mut self.nodes[reduction.results[0].0].origin
            {
                closure.wanted.append(&mut inner);
            }
        }
    }
}
