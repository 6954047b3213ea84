//! Closures, and functions that are named without being called.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr as Syntax, Pat, Result, Stmt};

use super::call::{is_type, last_span, through_struct};
use super::{Parser, refuse};
use crate::holes::holes;
use crate::names::{self, hidden};
use crate::tree::{Node, Number, node, optional};

/// Whether the expression ends in an operand, whose type can be found by lowering it. Unlike a hole's, that type may be an
/// iterator's.
fn ends_in_operand(body: &Syntax) -> bool {
    match body {
        Syntax::Block(syn::ExprBlock { label: None, block, .. }) => {
            matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if ends_in_operand(tail))
        }
        Syntax::Paren(inner) => ends_in_operand(&inner.expr),
        _ => matches!(body, Syntax::MethodCall(_) | Syntax::Range(_) | Syntax::Call(_)),
    }
}

/// Where a function is wanted, makes a closure of the name of a variant or a struct, which elsewhere is taken for a constant.
pub(super) fn call_constructor(function: &mut Syntax) {
    if matches!(function, Syntax::Path(path) if names::is_variant(&names::last(&path.path))) {
        wrap(function);
    }
}

/// Makes a closure of the path of a function that takes one argument.
fn wrap(function: &mut Syntax) {
    let value = hidden("value", function.span());
    *function = syn::parse_quote_spanned!(value.span()=> |#value| #function(#value));
}

impl Parser<'_> {
    pub(super) fn closure(&mut self, syntax: &mut Syntax) -> Result<TokenStream> {
        let Syntax::Closure(closure) = syntax else { unreachable!("it is a closure") };
        let is_argument = std::mem::take(&mut self.is_argument);
        if let Some(word) = closure.asyncness {
            return refuse(word, "device code cannot be `async`; remove the word");
        }
        let (at, first_own) = (closure.or1_token.span, self.variables.len());
        let is_typed =
            !ends_in_operand(&closure.body) || matches!(closure.output, syn::ReturnType::Type(..));
        let outside = (
            std::mem::take(&mut self.targets),
            std::mem::take(&mut self.may_have_returned),
            self.used.take(),
        );
        let parsed = self.in_branch(|parser| {
            parser.scoped(|parser| {
                let (mut params, mut bindings) = (Vec::new(), Vec::new());
                for (position, input) in closure.inputs.iter_mut().enumerate() {
                    let pattern =
                        if let Pat::Type(typed) = input { &mut *typed.pat } else { input };
                    let (tree, probe) =
                        (parser.pattern(pattern, false)?, parser.holes.probe(pattern.span()));
                    let (hole, name) =
                        (parser.holes.type_of(&probe), hidden(&format!("param{position}"), at));
                    params.push(quote!((#hole, #tree)));
                    bindings.push(quote_spanned!(at=> let #pattern = #probe.is(#name);));
                    *pattern = Pat::Verbatim(quote!(#name));
                }
                Ok((params, bindings, parser.onward(&mut closure.body)?))
            })
        });
        let is_typed = is_typed || self.may_have_returned;
        let captured: Vec<_> = self
            .used
            .replace(outside.2)
            .into_iter()
            .filter(|&variable| variable < first_own)
            .collect();
        self.used.borrow_mut().extend(&captured);
        (self.targets, self.may_have_returned) = (outside.0, outside.1);
        let (params, bindings, body) = parsed?;

        // A `return` at the start gives the probe the closure's own type of result, to which its body may be coerced.
        let probe = is_typed.then(|| self.holes.probe(at));
        let (result, inner) =
            (optional(probe.as_ref().map(|probe| self.holes.type_of(probe))), &closure.body);
        let tie = probe.map(|probe| quote_spanned!(at=> if false { return #probe.any() }));
        // The probes move what they are given, which the borrow checker overlooks only in code that is never reached.
        let private = self.private;
        *closure.body =
            Syntax::Verbatim(quote_spanned!(at=> { #private::never(); #(#bindings)* #tie #inner }));
        // The copy must not take the probes away from the code around it.
        let moves = closure.capture.take().is_some();
        if !moves && !is_argument && !captured.is_empty() {
            // A variable that a closure consumes may get another value, or end, before the call. Only `move` shows that.
            let (own, inferred) = (hidden("closure", at), params.iter().map(|_| quote!(_)));
            let check =
                quote_spanned!(at=> #private::expect_repeatable::<(#(#inferred,)*), _>(&#own));
            *syntax = Syntax::Verbatim(quote_spanned!(at=> { let #own = #closure; #check; #own }));
        }
        let captured = captured.into_iter().map(Number);
        Ok(
            quote!(Lambda(&Closure { params: &[#(#params),*], result: #result, captured: &[#(#captured),*], moves: #moves, body: #body })),
        )
    }

    /// A path that names no variable: a constant, or a function that is handed on as a value.
    pub(super) fn item(&mut self, syntax: &mut Syntax) -> Result<Node> {
        let Syntax::Path(path) = syntax.clone() else { unreachable!("it is a path") };
        let (name, at) = (names::last(&path.path), last_span(&path));
        if name == "from" || name != "None" && names::is_standard_variant(&path.path) {
            wrap(syntax);
            return self.onward(syntax);
        } else if !self.may_be_function || !name.starts_with(char::is_lowercase) {
            return Ok(self.constant(syntax));
        } else if path.qself.is_some() || path.path.segments.iter().nth_back(1).is_some_and(is_type)
        {
            // A block around the path would keep its generic parameters from being inferred, so the probe is tied apart.
            let mut tie = syn::parse_quote!(());
            let owner = self.owner(&mut tie, &path, at);
            *syntax = Syntax::Verbatim(quote_spanned!(at=> (#tie, #path).1));
            let gives_owner = name == "of" || name.starts_with("from_");
            let (hole, told) = (
                self.method_hole(&owner, &name).0,
                optional(gives_owner.then(|| self.holes.type_of(&owner))),
            );
            return Ok(node(quote!(Named(#hole, #told)), at));
        }
        let (private, probe, holes) = (self.private, self.holes.probe(at), holes(at));
        if self
            .scopes
            .iter()
            .flat_map(|scope| &scope.functions)
            .any(|nested| path.path.is_ident(nested))
        {
            // Only the copy can name a nested function.
            *syntax = Syntax::Verbatim(through_struct(
                private,
                &path,
                quote_spanned!(at=> __xp_tie(#probe, #path)),
            ));
            let hole = self.callee_hole(&probe, false);
            return Ok(node(quote!(Constant(#hole)), at));
        }
        let named = |holes| {
            through_struct(private, &path, quote_spanned!(at=> __xp_named(#holes, #probe, #path)))
        };
        let (copy, filling) = (named(quote!(#private::never())), named(quote!(#holes)));
        let own = self.holes.probe(at);
        *syntax = Syntax::Verbatim(quote_spanned!(at=> #own.is(#copy)));
        let hole = self.in_scope(quote_spanned!(at=> #own.is(#filling);));
        Ok(node(quote!(Constant(#hole)), at))
    }
}
