//! Makes a function, an instruction at a time. This file has the steps that can make any instruction, which front
//! ends use. Those in `safe` and `views` can only make a function that keeps to its own memory.

mod safe;
mod views;

use std::panic::Location;

use crate::error::bail;
use crate::function::{Extent, Facts};
use crate::{
    Block, Constant, Function, Instruction, Label, Op, Position, Result, Type, Value, typing,
    verify,
};

/// Makes a [`Function`]. Each method adds an instruction to the innermost open block, and gives its result.
///
/// A method whose operands have the wrong types returns an error that names them, and adds nothing. Nothing is
/// converted by itself: use [`cast`](Self::cast).
pub struct Builder {
    /// Its body is set at the end.
    function: Function,
    /// The body, and then the blocks within it that are being filled.
    open: Vec<Block>,
    pub(crate) position: Position,
    labels: usize,
    /// For each value, the constant that it is.
    constants: Vec<Option<Constant>>,
    /// The references that `store` may write through.
    variables: Vec<Value>,
    /// The parameters and variables, in order. Any other reference may be one that no check has covered.
    readable: Vec<Value>,
    /// The operations of all callees so far, with their own calls inlined.
    called: usize,
}

impl Builder {
    /// Begins a function. Until [`at`](Self::at) is called, messages name the caller's line.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let caller = Location::caller();
        Self::starting_at(name, Position { file: caller.file().into(), line: caller.line() })
    }

    /// Begins a function whose source is at the position.
    pub fn starting_at(name: &str, position: Position) -> Self {
        let function = Function {
            name: name.into(),
            position: position.clone(),
            never_inline: false,
            tracks_caller: false,
            short_loops: Vec::new(),
            rule: None,
            body: Block::default(),
            values: Vec::new(),
            extent: Extent::default(),
        };
        let open = vec![Block::default()];
        Self {
            function,
            open,
            position,
            labels: 0,
            constants: Vec::new(),
            variables: Vec::new(),
            readable: Vec::new(),
            called: 0,
        }
    }

    /// Says which line of the function's file the next instructions come from, for messages and profilers.
    pub fn at(&mut self, line: u32) {
        self.position.line = line.clamp(1, i32::MAX as u32);
    }

    /// The type of a value that this builder has made.
    ///
    /// # Panics
    ///
    /// If the value is another builder's, and this one has fewer.
    pub fn type_of(&self, value: Value) -> &Type {
        self.function.type_of(value)
    }

    /// Gives a value a name for the generated source, unless it has one.
    pub fn name(&mut self, value: Value, name: &str) {
        if let Some(facts) = self.function.values.get_mut(value.0) {
            facts.name.get_or_insert_with(|| name.into());
        }
    }

    /// Ends the function, with these values as its results.
    ///
    /// # Errors
    ///
    /// If a value is used outside the branch or the loop that has made it, or if calls lie too deep within each other.
    pub fn finish(mut self, results: &[Value]) -> Result<Function> {
        self.expect_own(results)?;
        self.function.body = Block { yields: results.into(), ..self.open.swap_remove(0) };
        self.function.extent = Extent::of(&self.function.body);
        self.expect_depth(self.function.extent.depth)?;
        verify(&self.function).map(|()| self.function)
    }

    /// How many values there are so far.
    pub(crate) fn value_count(&self) -> usize {
        self.function.values.len()
    }

    fn expect_depth(&self, depth: usize) -> Result<()> {
        Extent::expect_depth(&self.function.name, depth)
    }

    fn expect_own(&self, values: &[Value]) -> Result<()> {
        if values.iter().any(|value| value.0 >= self.function.values.len()) {
            bail!("`{}` is given a value of another function", self.function.name);
        }
        Ok(())
    }

    fn fresh(&mut self, ty: Type) -> Value {
        self.function.values.push(Facts { ty, name: None, writable: false });
        self.constants.push(None);
        Value(self.function.values.len() - 1)
    }

    /// Adds an instruction to the open block at this depth.
    pub(crate) fn add(
        &mut self,
        depth: usize,
        op: Op,
        operands: &[Value],
        blocks: Vec<Block>,
    ) -> Result<Vec<Value>> {
        self.expect_own(operands)?;
        blocks.iter().try_for_each(|block| self.expect_own(&block.yields))?;
        let types = typing::results(&self.function, &op, operands, &blocks)?;
        let results: Vec<_> = types.into_iter().map(|ty| self.fresh(ty)).collect();
        if let Op::Constant(constant) = &op {
            self.constants[results[0].0] = Some(constant.clone());
        }
        let (operands, position) = (operands.into(), self.position.clone());
        let instruction = Instruction { op, operands, blocks, results: results.clone(), position };
        self.open[depth].instructions.push(instruction);
        Ok(results)
    }
}

/// The steps for a front end whose language has its own checks of memory.
#[doc(hidden)]
impl Builder {
    /// Adds any instruction, and gives its results.
    ///
    /// # Safety
    ///
    /// When the function runs, each reference that it follows points to a live value of its type, and it writes only
    /// to its variables and to parameters that are declared for that.
    pub unsafe fn push(
        &mut self,
        op: Op,
        operands: &[Value],
        blocks: Vec<Block>,
    ) -> Result<Vec<Value>> {
        self.add(self.depth(), op, operands, blocks)
    }

    /// Adds a variable without a value to the open block at this depth, so that it outlives the blocks within.
    ///
    /// # Safety
    ///
    /// As for [`push`](Self::push): no reference is loaded from the variable before one has been stored there.
    pub unsafe fn lasting_variable(&mut self, depth: usize, ty: Type) -> Result<Value> {
        Ok(self.add(depth, Op::Variable(ty), &[], Vec::new())?[0])
    }

    /// Adds a parameter that is a slice whose items may be written.
    pub fn writable_param(&mut self, name: &str, ty: Type) -> Value {
        let param = self.param(name, ty);
        self.function.values[param.0].writable = true;
        param
    }

    /// Begins a block within the current one, and gives its parameters.
    pub fn open(&mut self, params: &[Type]) -> Result<Vec<Value>> {
        self.expect_depth(self.depth() + 1)?;
        let params: Vec<_> = params.iter().map(|ty| self.fresh(ty.clone())).collect();
        self.open.push(Block { params: params.clone(), ..Block::default() });
        Ok(params)
    }

    /// Ends the block that was begun last.
    pub fn close(&mut self, yields: &[Value]) -> Block {
        assert!(self.depth() > 0, "no block has been opened");
        Block { yields: yields.into(), ..self.open.pop().expect("there are at least two") }
    }

    /// How many blocks are open within the body.
    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// A label that no other loop or scope has.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// The constant that a value is.
    pub fn constant_of(&self, value: Value) -> Option<&Constant> {
        self.constants.get(value.0)?.as_ref()
    }

    /// Has kernels call the function instead of taking in its code.
    pub fn never_inline(&mut self) {
        self.function.never_inline = true;
    }

    /// Notes that the loop with this label has only a few rounds, whose number is a constant.
    pub fn mark_short(&mut self, label: Label) {
        self.function.short_loops.push(label);
    }

    /// Has the function's failures reported at the place of its call.
    pub fn track_caller(&mut self) {
        self.function.tracks_caller = true;
    }
}
