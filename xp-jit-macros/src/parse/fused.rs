//! What only a fused function has: calls that may be reductions or other fused functions, axes, and
//! the closure of `reduce::with` and `running::with`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr as Syntax, ExprCall, ExprPath, Pat, Result};

use super::call::{Callee, callee, last_span, through_struct};
use super::expr::is_literal;
use super::{Parser, macros, refuse};
use crate::names::hidden;
use crate::options::Private;
use crate::tree::{Node, node};

/// The body as rustc is to check it. There a fused function's name must stand for the function of
/// single elements, and not for its launcher.
pub(crate) fn for_elements(private: &Private, body: &Block) -> Block {
    /// The second field has the variables that are in scope, since a call of one is that of a closure.
    struct Calls<'a>(&'a Private, Vec<syn::Ident>);
    impl VisitMut for Calls<'_> {
        fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
            name_arguments(call);
            visit_mut::visit_expr_call_mut(self, call);
            let is_item =
                |path: &ExprPath| path.path.get_ident().is_none_or(|name| !self.1.contains(name));
            // Only a device function takes closures, and its name stands for itself.
            let takes_closure =
                call.args.iter().any(|argument| matches!(argument, Syntax::Closure(_)));
            if let Some((path, Callee::Free)) =
                callee(call).filter(|(path, _)| is_item(path) && !takes_closure)
            {
                let (private, at) = (self.0, last_span(path));
                let method = quote_spanned!(at=> __xp_call(#private::Probe::NEW));
                *call.func = Syntax::Verbatim(through_struct(private, path, method));
            }
        }

        fn visit_block_mut(&mut self, block: &mut Block) {
            let outside = self.1.len();
            visit_mut::visit_block_mut(self, block);
            self.1.truncate(outside);
        }

        fn visit_local_mut(&mut self, local: &mut syn::Local) {
            visit_mut::visit_local_mut(self, local);
            self.1.extend(if let Pat::Ident(name) = &local.pat {
                Some(name.ident.clone())
            } else {
                None
            });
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
    Calls(private, Vec::new()).visit_block_mut(&mut body);
    body
}

fn has_closure(call: &ExprCall) -> bool {
    let is_with = |(path, _): (&ExprPath, _)| {
        path.path.segments.last().is_some_and(|last| last.ident == "with")
    };
    callee(call).is_some_and(is_with) && matches!(call.args.iter().nth(2), Some(Syntax::Closure(_)))
}

/// Turns the function that `reduce::with` or `running::with` is given by name into a closure.
fn name_arguments(call: &mut ExprCall) {
    let Some((path, Callee::Free)) = callee(call) else { return };
    let names: Vec<_> = path.path.segments.iter().map(|one| one.ident.to_string()).collect();
    let has_axis = call.args.iter().nth(1).is_some_and(|axes| match axes {
        Syntax::Call(axis) => matches!(callee(axis), Some((_, Callee::Axis))),
        other => is_literal(other) || matches!(other, Syntax::Range(_)),
    });
    let is_of = |module: &str| names.ends_with(&[module.into(), "with".into()]);
    if (is_of("reduce") || is_of("running") || (names == ["with"] && has_axis))
        && let Some(function @ Syntax::Path(_)) = call.args.iter_mut().nth(2)
    {
        let at = function.span();
        let [a, b] = ["a", "b"].map(|name| hidden(name, at));
        *function = syn::parse_quote_spanned!(a.span()=> |#a, #b| #function(#a, #b));
    }
}

impl Parser<'_> {
    /// `Axis(..)`, whose value the host needs before any kernel runs.
    pub(super) fn axis(&mut self, syntax: &mut Syntax) -> Result<Node> {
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
    ) -> Result<TokenStream> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        name_arguments(call);
        let combines = has_closure(call);
        let takes_closure = call.args.iter().any(|argument| matches!(argument, Syntax::Closure(_)));
        let argument = |(position, arg): (usize, &mut Syntax)| match arg {
            Syntax::Closure(closure) if combines && position == 2 => self.combiner(closure),
            _ => self.argument(arg),
        };
        let arguments =
            call.args.iter_mut().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        let probe = self.holes.probe(at);
        // A stencil's loops have constant counts, and are unrolled. Any other loop is refused when the function is built.
        let is_neighbour = path.path.segments.last().is_some_and(|last| last.ident == "neighbour");
        let may_be_unrolled = is_neighbour && self.targets.iter().any(|target| target.is_loop);
        let callee = self.callee_hole(
            &probe,
            (!self.is_in_branch || may_be_unrolled) && !self.may_have_returned,
        );
        // A closure learns its parameters' types only from a callee that has not left a block.
        let given = &call.args;
        let call = match takes_closure {
            true => {
                through_struct(self.private, path, quote_spanned!(at=> __xp_call(#probe)(#given)))
            }
            false => {
                let function =
                    through_struct(self.private, path, quote_spanned!(at=> __xp_call(#probe)));
                quote_spanned!(at=> #function(#given))
            }
        };
        *syntax = Syntax::Verbatim(call);
        Ok(quote!(Call(#callee, None, &[#(#arguments),*])))
    }

    fn combiner(&mut self, closure: &mut syn::ExprClosure) -> Result<Node> {
        let outside = (std::mem::take(&mut self.targets), self.may_have_returned);
        let kind = self.in_branch(|parser| {
            parser.scoped(|parser| {
                let param = |input: &mut Pat| match input {
                    Pat::Type(typed) => parser.pattern(&mut typed.pat, false),
                    untyped => parser.pattern(untyped, false),
                };
                let params = closure.inputs.iter_mut().map(param).collect::<Result<Vec<_>>>()?;
                let body = parser.onward(&mut closure.body)?;
                Ok(quote!(Combiner(&[#(#params),*], &#body)))
            })
        });
        (self.targets, self.may_have_returned) = outside;
        Ok(node(kind?, closure.or1_token.span))
    }
}
