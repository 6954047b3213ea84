//! Makes the graph of a fused function. The steps of the fused functions that it calls become its own.

mod calls;
mod unfused;

use std::any::TypeId;

use super::graph::{Axes, Graph, Id, Kind, Named, Node};
use super::template::{Holds, Inlined, Param, Step, StepKind, Stored, Template};
use super::variables::{ARRAYS, Scope, Uses, Var, Variables};
use super::{Axis, marks};
use crate::Result;
use crate::rust::Program;
use crate::rust::site::Site;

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
}
