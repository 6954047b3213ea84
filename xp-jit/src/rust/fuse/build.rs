//! Makes the graph of a fused function. The steps of the fused functions that it calls become its own.

use std::any::TypeId;

use super::graph::{Along, Axes, Graph, Id, Kind, Named, Node, Reduction, Reductions};
use super::template::{
    Called, Fused, Holds, Inlined, Param, Reducer, Step, StepKind, Stored, Template, What,
};
use super::variables::{ARRAYS, Scope, Uses, Var, Variables};
use super::{Axis, marks};
use crate::rust::Program;

use crate::rust::site::Site;
use crate::{DType, Result, StructType, bail};

struct Builder<'a> {
    program: &'a mut Program,
    graph: Graph,
    variables: Variables,
    /// The functions whose steps are being added.
    open: Vec<TypeId>,
    /// The nodes that are run for their own sake.
    statements: Vec<Id>,
    /// Of the current step.
    frame: usize,
    line: usize,
}

/// `writes` says for each parameter whether it holds a whole array that may be written.
pub(super) fn graph(
    program: &mut Program,
    function: Inlined,
    results: Vec<Stored>,
    writes: &[bool],
) -> Result<Graph> {
    let mut builder = Builder::new(program, function);
    let mut template = (function.template)(builder.program);
    let mut scope = builder.enter(&template);
    let cells = builder.params(&mut scope, &template.params, writes);
    builder.steps(&mut scope, &mut template)?;
    for (position, stored) in results.into_iter().enumerate() {
        let part = if template.is_tuple { format!("_result.{position}") } else { "_result".into() };
        let var =
            builder.value(&mut scope, &format!("_result{position}"), "auto", &marks::whole(&part));
        builder.graph.results.push((builder.named(var), stored));
    }
    for (position, cell) in cells {
        let last = builder.named(cell);
        if !matches!(builder.graph.nodes[last.node].kind, Kind::Param(_)) {
            builder.graph.updates.push((position, last));
        }
    }
    builder.graph.acts.extend(builder.variables[ARRAYS].writer);
    builder.graph.find_checks(&builder.statements, builder.program.prints());
    Ok(Graph { params: template.params, ..builder.graph })
}

impl Program {
    /// The C++ name of a fused function that is called in a branch or a loop.
    pub fn unfused<F: Fused>(&mut self) -> String {
        self.once::<F>(["fn", "fused"], |program, own| {
            let text = as_function(program, Inlined::of::<F>(), own);
            text.unwrap_or_else(|why| program.refuse(why))
        })
    }
}

fn as_function(program: &mut Program, function: Inlined, own: &str) -> Result<String> {
    let mut builder = Builder::new(program, function);
    let mut template = (function.template)(builder.program);
    let mut scope = builder.enter(&template);
    let mut head = "rs::Site _caller".to_owned();
    for param in &template.params {
        let var = builder.variables.declare(&mut scope, param.name);
        builder.variables[var].writer = Some(builder.add(Kind::Code, Vec::new(), String::new()));
        builder.variables[var].axes = Some(Axes::Param(0));
        head += &format!(", {} {}", declared(param), builder.variables[var].name);
    }
    builder.steps(&mut scope, &mut template)?;
    let graph = &builder.graph;
    if let Some(id) = graph.nodes.iter().position(|node| !matches!(node.kind, Kind::Code)) {
        bail!(
            Definition,
            "`{}` is called in a branch or a loop, but looks along axes at {}; call it before that",
            function.name,
            graph.place(id)
        );
    }
    let all: Vec<_> = (0..graph.nodes.len()).collect();
    let code =
        super::stages::lines(graph, &all, "_caller.context", |_| unreachable!("all is code"));
    let result = &builder.variables[scope.known["_result"]].name;
    Ok(format!("XP_FN auto {own}({head}) {{\n{code}    return {result};\n}}\n"))
}

fn declared(Param { ty, in_place, .. }: &Param) -> String {
    if *in_place { format!("rs::Ref<{ty}>") } else { ty.clone() }
}

impl<'a> Builder<'a> {
    fn new(program: &'a mut Program, function: Inlined) -> Self {
        let (graph, variables) = (Graph::default(), Variables::new());
        Self {
            program,
            graph,
            variables,
            open: vec![function.id],
            statements: Vec::new(),
            frame: 0,
            line: 1,
        }
    }

    fn enter(&mut self, template: &Template) -> Scope {
        self.frame = self.graph.frames.len();
        self.line = template.steps.iter().map(|step| step.line).find(|&line| line > 1).unwrap_or(1);
        self.graph
            .frames
            .push((template.file, self.program.site(Site::Checks { file: template.file })));
        Scope { holds: template.variables.iter().copied().collect(), ..Scope::default() }
    }

    fn add(&mut self, kind: Kind, inputs: Vec<Id>, code: String) -> Id {
        let earlier = || inputs.iter().map(|&input| &self.graph.nodes[input]);
        let own = if let Kind::Reduced(number) = kind { 1 << number } else { 0 };
        let takes = earlier().fold(own, |all, input| all | input.takes);
        let is_affected = matches!(kind, Kind::Effect) || earlier().any(|input| input.is_affected);
        let Self { frame, line, .. } = *self;
        self.graph.nodes.push(Node { kind, inputs, takes, is_affected, code, frame, line });
        self.graph.nodes.len() - 1
    }

    /// A variable whose value a kernel supplies.
    fn supplied(&mut self, scope: &mut Scope, name: &str, kind: Kind) -> Var {
        let var = self.variables.declare(scope, name);
        let node = self.add(kind, Vec::new(), self.variables[var].name.clone());
        (self.variables[var].writer, self.variables[var].holds) = (Some(node), Holds::Values);
        var
    }

    fn named(&self, var: Var) -> Named {
        let node = self.variables[var].writer.expect("it has been declared");
        Named { node, name: self.variables[var].name.clone() }
    }

    /// Returns the variables that hold the elements which are updated in place, by position.
    fn params(
        &mut self,
        scope: &mut Scope,
        params: &[Param],
        writes: &[bool],
    ) -> Vec<(usize, Var)> {
        let mut cells = Vec::new();
        for (position, param) in params.iter().enumerate() {
            if param.in_place {
                let name = format!("_old_{}", param.name);
                let cell = self.supplied(scope, &name, Kind::Param(position));
                let var = self.value(scope, param.name, &declared(param), &marks::whole(&name));
                self.variables[var].targets.insert(cell);
                self.variables[var].holds = param.holds;
                cells.push((position, cell));
            } else {
                let var = self.supplied(scope, param.name, Kind::Param(position));
                let variable = &mut self.variables[var];
                variable.holds = param.holds;
                variable.targets.extend(writes[position].then_some(ARRAYS));
                variable.axes = (param.ty == Axis::CPP).then_some(Axes::Param(position));
            }
        }
        cells
    }

    fn steps(&mut self, scope: &mut Scope, template: &mut Template) -> Result<()> {
        let (frame, mut calls) = (self.frame, std::mem::take(&mut template.calls).into_iter());
        let holes = [vec![String::new(); 2], std::mem::take(&mut template.holes)].concat();
        for &Step { kind, line, name, ty, code } in template.steps {
            (self.frame, self.line) = (frame, line);
            let code = code.replace("_xp(", &format!("_xp{frame}("));
            let [ty, code] = [ty, &code].map(|text| self.program.fill(text, &holes));
            match kind {
                StepKind::Lines | StepKind::Statement => {
                    let uses = self.variables.scan(scope, &code);
                    let node = self.code(uses);
                    self.statements.extend((kind == StepKind::Statement).then_some(node));
                }
                StepKind::Value => _ = self.value(scope, name, &ty, &code),
                StepKind::Tuple => {
                    let parts = self.listed(scope, &code);
                    let var = self.define(scope, name, &ty, &format!("{{{code}}}"), true);
                    self.variables[var].parts = parts;
                }
                StepKind::Call => {
                    self.call(scope, name, &code, calls.next().expect("each has been counted"))?;
                }
            }
        }
        Ok(())
    }

    /// Adds a node of the user's code.
    fn code(&mut self, mut uses: Uses) -> Id {
        let kind = if uses.written.contains(&ARRAYS) { Kind::Effect } else { Kind::Code };
        let node = self.add(kind, self.variables.inputs(&uses), std::mem::take(&mut uses.text));
        self.variables.record(&uses, node);
        node
    }

    /// Declares a variable. Code that `only_copies` changes nothing, whatever references it names.
    fn define(
        &mut self,
        scope: &mut Scope,
        name: &str,
        ty: &str,
        code: &str,
        only_copies: bool,
    ) -> Var {
        let mut uses = self.variables.scan(scope, code);
        if only_copies {
            uses.read.remove(&ARRAYS);
            uses.written.clear();
        }
        let var = self.variables.declare(scope, name);
        uses.declared.push(var);
        uses.text = format!("    {ty} {} = {};\n", self.variables[var].name, uses.text);
        self.code(uses);
        var
    }

    /// Gives a variable a value. Where the type allows, one that had a value before is replaced, so
    /// that it no longer needs what that came from.
    fn value(&mut self, scope: &mut Scope, name: &str, ty: &str, code: &str) -> Var {
        if let Some(&var) = scope
            .known
            .get(name)
            .filter(|&&var| ty == "auto" && self.variables[var].holds != Holds::Values)
        {
            let uses =
                self.variables.scan(scope, &format!("    {} = {code};\n", marks::written(name)));
            self.code(uses);
            return var;
        }
        let part = self.bound_part(scope, code);
        let code = part.as_deref().unwrap_or(code);
        let source = marks::alone(code).and_then(|mark| self.variables.resolve(scope, mark));
        let source = source.filter(|(_, positions)| positions.is_empty()).map(|(var, _)| var);
        let var = self.define(scope, name, ty, code, source.is_some());
        self.variables[var].axes = self.program.axes.get(code).copied().map(Axes::Constant);
        if let Some(source) = source {
            self.variables[var].parts = self.variables[source].parts.clone();
            self.variables[var].axes = self.variables[source].axes;
        }
        var
    }

    /// A pattern binds a part of a tuple through `rs::bind`, which names the whole too, in case that is a
    /// reference. One whose parts are known is none, and the part must not take on its shape.
    fn bound_part(&self, scope: &Scope, code: &str) -> Option<String> {
        let (part, _) = code.strip_prefix("rs::bind(")?.split_once(',')?;
        let (_, left) = self.variables.resolve(scope, marks::alone(part)?)?;
        left.is_empty().then(|| part.into())
    }

    fn listed(&self, scope: &Scope, code: &str) -> Vec<Var> {
        marks::all(code).map(|mark| scope.known[mark.name]).collect()
    }

    fn call(
        &mut self,
        scope: &mut Scope,
        name: &'static str,
        code: &str,
        called: Called,
    ) -> Result<()> {
        scope.holds.insert(name, called.result);
        let args = self.listed(scope, code);
        let kind = match called.what {
            What::Function(function) => {
                let comma = if args.is_empty() { "" } else { ", " };
                let call = format!("{function}(_xp{}({}){comma}{code})", self.frame, self.line);
                self.define(scope, name, "auto", &call, false);
                return Ok(());
            }
            What::Fused(function) => return self.inline(scope, name, function, &args),
            What::Coordinate => Kind::Coordinate(self.along(&args)?),
            What::Count => Kind::Count(self.along(&args)?),
            What::Reduction(reducer, ty, bytes) => self.reduction(reducer, ty, bytes, &args)?,
        };
        self.supplied(scope, name, kind);
        Ok(())
    }

    fn inline(
        &mut self,
        outer: &mut Scope,
        name: &str,
        function: Inlined,
        args: &[Var],
    ) -> Result<()> {
        if self.open.contains(&function.id) {
            bail!(
                Definition,
                "`{}` leads back to itself, and device code has no recursion",
                function.name
            );
        }
        self.open.push(function.id);
        let (mut template, caller) = ((function.template)(self.program), (self.frame, self.line));
        let mut scope = self.enter(&template);
        for (param, &arg) in template.params.iter().zip(args) {
            scope.known.insert("_argument".into(), arg);
            scope.holds.insert(param.name, param.holds);
            self.value(&mut scope, param.name, &declared(param), &marks::whole("_argument"));
        }
        self.steps(&mut scope, &mut template)?;
        self.open.pop();
        (self.frame, self.line) = caller;
        outer.known.insert(name.into(), scope.known["_result"]);
        Ok(())
    }

    fn here(&self) -> String {
        format!("{}:{}", self.graph.frames[self.frame].0, self.line)
    }

    /// Of the first two arguments.
    fn along(&self, args: &[Var]) -> Result<Along> {
        let Some(axes) = self.variables[args[1]].axes else {
            bail!(
                Definition,
                "the axes at {} must be known before any kernel runs; use a constant, or a parameter of the type `Axis`",
                self.here()
            );
        };
        Ok(Along { of: self.named(args[0]).node, axes })
    }

    fn reduction(
        &mut self,
        reducer: Reducer,
        ty: String,
        bytes: usize,
        args: &[Var],
    ) -> Result<Kind> {
        let (along, number) = (self.along(args)?, self.graph.reductions.len());
        let combine = args.get(2).map(|&var| self.named(var));
        let mut used = [along.of].into_iter().chain(combine.as_ref().map(|combine| combine.node));
        if used.any(|id| self.graph.nodes[id].is_affected) {
            bail!(
                Definition,
                "`{}` at {} takes a value from a whole array that the function may write; return that value, and reduce it in another call",
                reducer.name(),
                self.here()
            );
        } else if number == Reductions::BITS as usize {
            bail!(Definition, "a fused function can have {number} reductions; split this one");
        }
        let result = if reducer.needs_positions() { "usize" } else { &ty };
        self.graph.reductions.push(Reduction {
            reducer,
            node: self.graph.nodes.len(),
            along,
            operand: self.named(args[0]).name,
            kept: slot(result, bytes),
            ty,
            combine,
            bytes,
        });
        Ok(Kind::Reduced(number))
    }
}

/// A type of which an array can hold any value of this type and size. The engines load one of up to
/// 16 bytes as they do a number.
fn slot(ty: &str, bytes: usize) -> Stored {
    let numbers = [DType::U8, DType::U16, DType::U32, DType::U64, DType::C128];
    let dtype = numbers.into_iter().find(|dtype| dtype.size() >= bytes);
    let dtype =
        dtype.unwrap_or_else(|| DType::Struct(StructType::of_bytes(bytes.next_multiple_of(16))));
    Stored { ty: format!("rs::reduce::Slot<{ty}, {}>", dtype.size()), dtype }
}
