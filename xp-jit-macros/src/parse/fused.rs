//! What only a fused function has: calls that may be reductions or other fused functions, axes, and
//! the closure of `reduce::with`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr as Syntax, ExprCall, ExprPath, Lifetime, Pat, Result, Stmt};

use super::call::{Callee, callee, calling, last_span, through_struct};
use super::flow::has_let;
use super::{Parser, macros, node, refuse};
use crate::holes::{Call, Hole};
use crate::ir::{Expr, Form, Kind};
use crate::names::hidden;

/// The body as rustc is to check it. There a fused function's name must stand for the function of
/// single elements, and not for its launcher.
pub(crate) fn for_elements(private: &TokenStream, body: &Block) -> Block {
    struct Calls<'a>(&'a TokenStream);
    impl VisitMut for Calls<'_> {
        fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
            name_arguments(call);
            visit_mut::visit_expr_call_mut(self, call);
            if let Some((path, Callee::Free)) = callee(call).filter(|_| !has_closure(call)) {
                let (private, at) = (self.0, last_span(path));
                let method = quote_spanned!(at=> __xp_call(#private::Probe::NEW));
                *call.func = Syntax::Verbatim(through_struct(private, path, method));
            }
        }

        fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
            let Ok(mut args) = macros::arguments(call) else { return };
            // The second argument of that is a pattern.
            let count = if call.path.is_ident("matches") { 1 } else { args.len() };
            args.iter_mut().take(count).for_each(|arg| self.visit_expr_mut(arg));
            call.tokens = quote!(#(#args),*);
        }

        // The host evaluates these.
        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
        fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
        fn visit_type_mut(&mut self, _: &mut syn::Type) {}
        fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
            self.visit_expr_mut(&mut repeat.expr);
        }
        fn visit_expr_mut(&mut self, expr: &mut Syntax) {
            if !matches!(expr, Syntax::Call(call) if matches!(callee(call), Some((_, Callee::Axis))))
            {
                visit_mut::visit_expr_mut(self, expr);
            }
        }
    }
    let mut body = body.clone();
    Calls(private).visit_block_mut(&mut body);
    body
}

fn has_closure(call: &ExprCall) -> bool {
    let is_with = |(path, _): (&ExprPath, _)| {
        path.path.segments.last().is_some_and(|last| last.ident == "with")
    };
    callee(call).is_some_and(is_with) && matches!(call.args.iter().nth(2), Some(Syntax::Closure(_)))
}

/// Turns the function that `reduce::with` is given by name into a closure.
fn name_arguments(call: &mut ExprCall) {
    let Some((path, Callee::Free)) = callee(call) else { return };
    let names: Vec<_> = path.path.segments.iter().map(|one| one.ident.to_string()).collect();
    let has_axis = matches!(call.args.iter().nth(1), Some(Syntax::Call(axis)) if matches!(callee(axis), Some((_, Callee::Axis))));
    if (names.ends_with(&["reduce".into(), "with".into()]) || (names == ["with"] && has_axis))
        && let Some(function @ Syntax::Path(_)) = call.args.iter_mut().nth(2)
    {
        let at = function.span();
        let [a, b] = ["a", "b"].map(|name| hidden(name, at));
        *function = syn::parse_quote_spanned!(a.span()=> |#a, #b| #function(#a, #b));
    }
}

/// Everything from the first statement that may return is a branch. It becomes a labelled block, which
/// a `break` leaves.
pub(super) fn gather_returns(body: &mut Block) {
    struct Returns(Lifetime, bool);
    impl VisitMut for Returns {
        fn visit_expr_mut(&mut self, expr: &mut Syntax) {
            if !matches!(expr, Syntax::Closure(_)) {
                visit_mut::visit_expr_mut(self, expr);
            }
            if let Syntax::Return(syn::ExprReturn { return_token, expr: value, .. }) = expr {
                let (break_token, label) =
                    (syn::Token![break](return_token.span), Some(self.0.clone()));
                *expr =
                    syn::ExprBreak { attrs: Vec::new(), break_token, label, expr: value.take() }
                        .into();
                self.1 = true;
            }
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    if let Some(Stmt::Expr(last, semicolon)) = body.stmts.last_mut()
        && let Syntax::Return(syn::ExprReturn { expr: Some(value), .. }) = last
    {
        (*last, *semicolon) = ((**value).clone(), None);
    }
    let label = Lifetime::new("'__xp_body", Span::call_site());
    let mut returns = Returns(label.clone(), false);
    let (mut first, mut condition) = (None, None);
    for (position, statement) in body.stmts.iter_mut().enumerate() {
        let mut test = match statement {
            Stmt::Expr(Syntax::If(branch), _) if first.is_none() && !has_let(&branch.cond) => {
                Some(&mut *branch.cond)
            }
            _ => None,
        };
        test.iter_mut().for_each(|test| returns.visit_expr_mut(test));
        let is_before = test.is_some() && !returns.1;
        returns.visit_stmt_mut(statement);
        if let (true, true, Stmt::Expr(Syntax::If(branch), _)) = (is_before, returns.1, statement) {
            // The condition of the first such `if` is outside the branch still.
            let name = hidden("condition", branch.if_token.span);
            let test = std::mem::replace(&mut *branch.cond, syn::parse_quote!(#name));
            condition = Some(syn::parse_quote!(let #name: bool = #test;));
        }
        first = first.or(returns.1.then_some(position));
    }
    let Some(first) = first else { return };
    let (items, stmts): (Vec<_>, _) =
        body.stmts.drain(first..).partition(|statement| matches!(statement, Stmt::Item(_)));
    let label = Some(syn::Label { name: label, colon_token: Default::default() });
    let block = Block { brace_token: body.brace_token, stmts };
    body.stmts.extend(items.into_iter().chain(condition));
    body.stmts.push(Stmt::Expr(syn::ExprBlock { attrs: Vec::new(), label, block }.into(), None));
}

impl Parser<'_> {
    /// Statements that probe the innermost scope's variables, but for the first `known`.
    pub(super) fn watch_variables(&mut self, known: usize) -> Option<TokenStream> {
        let variables = &self.scopes.last().filter(|_| self.is_fused)?.variables[known..];
        let watch = |(ident, name, _): &(syn::Ident, String, bool)| {
            let probe = self.holes.probe(ident.span());
            self.holes.variables.push((name.clone(), probe.clone()));
            quote!(#probe.at(&#ident);)
        };
        Some(variables.iter().map(watch).collect())
    }

    /// What a method changes must not take on the shape of the expression around it.
    pub(super) fn apart(&mut self, syntax: &mut Syntax, call: Expr, at: Span) -> Expr {
        if !self.is_fused {
            return call;
        }
        let (name, probe) = (format!("_m{}", self.holes.probes.len()), self.probe(syntax, at));
        self.holes.variables.push((name.clone(), probe));
        node(Kind::Apart(name, call.into()), at)
    }

    /// The host needs it before any kernel runs.
    pub(super) fn axis(&mut self, syntax: &mut Syntax) -> Result<Expr> {
        match self.first_variable(syntax.to_token_stream()) {
            Some(variable) => refuse(
                variable,
                "in a fused function `Axis(..)` takes only constants; to pass axes in, declare a parameter of the type `Axis`",
            ),
            None => Ok(self.constant(syntax)),
        }
    }

    fn first_variable(&self, tokens: TokenStream) -> Option<syn::Ident> {
        tokens.into_iter().find_map(|token| match token {
            TokenTree::Group(group) => self.first_variable(group.stream()),
            TokenTree::Ident(name) => self.local(&name).and(Some(name)),
            _ => None,
        })
    }

    pub(super) fn fused_call(
        &mut self,
        syntax: &mut Syntax,
        path: &ExprPath,
        at: Span,
    ) -> Result<Expr> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        name_arguments(call);
        let result = self.holes.probe(at);
        let combines = has_closure(call);
        let argument = |(position, arg): (usize, &mut Syntax)| match arg {
            Syntax::Closure(closure) if combines && position == 2 => {
                let ty = self.holes.type_of(&result);
                self.closure(closure, ty)
            }
            _ => self.value(arg),
        };
        let args = call.args.iter_mut().enumerate().map(argument).collect::<Result<_>>()?;
        let (probe, hole) = self.callee_hole(at);
        // A closure learns its parameters' types only from a callee that has not left a block.
        let given = &call.args;
        let call = match combines {
            true => {
                through_struct(self.private, path, quote_spanned!(at=> __xp_call(#probe)(#given)))
            }
            false => {
                let function =
                    through_struct(self.private, path, quote_spanned!(at=> __xp_call(#probe)));
                quote_spanned!(at=> #function(#given))
            }
        };
        *syntax = Syntax::Verbatim(quote_spanned!(at=> #result.is(#call)));
        self.holes.calls.push(Call { hole, probes: [probe, result] });
        Ok(calling(hole, at, args, Form::Call(self.holes.calls.len() - 1)))
    }

    fn closure(&mut self, closure: &mut syn::ExprClosure, ty: Hole) -> Result<Expr> {
        let outside =
            (std::mem::take(&mut self.targets), std::mem::replace(&mut self.may_return, true));
        let kind = self.scoped(|parser| {
            let param = |input: &mut Pat| match input {
                Pat::Type(typed) => parser.pattern(&mut typed.pat, false),
                untyped => parser.pattern(untyped, false),
            };
            let params = closure.inputs.iter_mut().map(param).collect::<Result<_>>()?;
            Ok(Kind::Closure { ty, params, body: parser.onward(&mut closure.body)?.into() })
        });
        (self.targets, self.may_return) = outside;
        Ok(node(kind?, closure.or1_token.span))
    }
}
