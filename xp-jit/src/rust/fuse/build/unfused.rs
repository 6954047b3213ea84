//! A fused function as a plain C++ function, for a call that is no step of its own.

use super::{Builder, declared};
use crate::rust::Program;
use crate::rust::fuse::graph::{Axes, Kind};
use crate::rust::fuse::stages;
use crate::rust::fuse::template::{Fused, Inlined};
use crate::{Result, bail};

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
    let code = stages::lines(graph, &all, "_caller.context", |_| unreachable!("all is code"));
    let result = &builder.variables[scope.known["_result"]].name;
    Ok(format!("XP_FN auto {own}({head}) {{\n{code}    return {result};\n}}\n"))
}
