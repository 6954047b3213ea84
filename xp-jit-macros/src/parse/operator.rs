//! Operators and assignments. Their copies check that the operands are numbers.

use proc_macro2::Span;
use quote::{ToTokens, quote_spanned};
use syn::{BinOp, Expr as Syntax, Result, UnOp};

use super::expr::{Access, pure};
use super::{Parser, node, refuse, site};
use crate::ir::{Expr, Kind, Pattern, Statement};
use crate::names::hidden;

const WRITTEN: Access = Access { written: true, borrowed: false };

/// The function in include/xp/rust/operators.cuh, and whether the operator assigns too.
fn function(op: &BinOp) -> Option<(&'static str, bool)> {
    let text = op.to_token_stream().to_string();
    let comparisons =
        [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
    let arithmetic = [
        ("+", "add"),
        ("-", "sub"),
        ("*", "mul"),
        ("/", "div"),
        ("%", "rem"),
        ("&", "bit_and"),
        ("|", "bit_or"),
        ("^", "bit_xor"),
        ("<<", "shl"),
        (">>", "shr"),
    ];
    let named = |list: &[(&str, &'static str)], text: &str| {
        list.iter().find(|one| one.0 == text).map(|one| one.1)
    };
    let plain = named(&comparisons, &text).or(named(&arithmetic, &text)).map(|name| (name, false));
    plain.or_else(|| Some((named(&arithmetic, text.strip_suffix('=')?)?, true)))
}

impl Parser<'_> {
    pub(super) fn operator(&mut self, syntax: &mut Syntax, at: Span) -> Result<Kind> {
        let (private, [a, b]) = (self.private, ["a", "b"].map(|name| hidden(name, at)));
        let both = hidden("both", at);
        let check = |left, right| quote_spanned!(both.span()=> let #both = (#left, #right); #private::operands(#both););
        let (kind, copy) = match syntax {
            Syntax::Assign(assign) => {
                return self.assignment(&mut assign.left, &mut assign.right, at);
            }
            Syntax::Unary(syn::ExprUnary { op, expr, .. }) => {
                let name = if let UnOp::Neg(_) = op { "neg" } else { "invert" };
                let kind = pure(format!("rs::{name}("), vec![self.value(expr)?], ")");
                let check = check(&a, &a);
                (kind, quote_spanned!(at=> (match (#expr) { #a => { #check #op #a } })))
            }
            Syntax::Binary(syn::ExprBinary {
                left,
                op: op @ (BinOp::And(_) | BinOp::Or(_)),
                right,
                ..
            }) => {
                let and = matches!(op, BinOp::And(_));
                return Ok(Kind::Lazy {
                    and,
                    left: self.value(left)?.into(),
                    right: self.value(right)?.into(),
                });
            }
            Syntax::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let Some((name, assigns)) = function(op) else {
                    return refuse(op, "device code lacks this operator");
                };
                let checked =
                    if let "div" | "rem" = name { site(at) + ", " } else { String::new() };
                let before = format!("rs::{name}({checked}");
                let kind = if assigns {
                    let place = self.place(left, WRITTEN)?.into();
                    Kind::Assign { place, operator: Some(before), value: self.value(right)?.into() }
                } else {
                    pure(before, vec![self.value(left)?, self.value(right)?], ")")
                };
                let check = check(&a, &b);
                let applied = quote_spanned!(at=> { #check #a #op #b });
                (kind, quote_spanned!(at=> (match (#left, #right) { (mut #a, #b) => #applied })))
            }
            _ => unreachable!("it is no operator"),
        };
        *syntax = Syntax::Verbatim(copy);
        Ok(kind)
    }

    fn assignment(&mut self, left: &mut Syntax, right: &mut Syntax, at: Span) -> Result<Kind> {
        let value = self.value(right)?;
        if !matches!(left, Syntax::Tuple(_) | Syntax::Array(_) | Syntax::Infer(_)) {
            let place = self.target(left)?.into();
            return Ok(Kind::Assign { place, operator: None, value: value.into() });
        }
        // The parts get names, and are then assigned in order.
        let mut assignments = Vec::new();
        let pattern = self.destructure(left, &mut assignments, at)?;
        let value = node(Kind::Temporary(value.into(), None), at);
        assignments.insert(0, Statement::Let { pattern, value, otherwise: None });
        Ok(Kind::Block { label: None, statements: assignments, tail: None })
    }

    fn target(&mut self, left: &mut Syntax) -> Result<Expr> {
        match left {
            Syntax::Call(_) | Syntax::Struct(_) | Syntax::Range(_) => refuse(
                left,
                "device code assigns only to places, and tuples and arrays of them; use `let` to take this apart",
            ),
            _ => self.place(left, WRITTEN),
        }
    }

    fn destructure(
        &mut self,
        left: &mut Syntax,
        then: &mut Vec<Statement>,
        at: Span,
    ) -> Result<Pattern> {
        let is_tuple = matches!(left, Syntax::Tuple(_));
        match left {
            Syntax::Infer(_) => Ok(Pattern::Any),
            Syntax::Tuple(syn::ExprTuple { elems, .. })
            | Syntax::Array(syn::ExprArray { elems, .. }) => {
                let items = elems.iter_mut().map(|part| self.destructure(part, then, at));
                let items = items.collect::<Result<_>>()?;
                Ok(if is_tuple {
                    Pattern::numbered(items)
                } else {
                    Pattern::Items { items, more: false }
                })
            }
            _ => {
                let name = self.fresh(&hidden("part", at));
                let value = node(Kind::Local { name: name.clone(), mutable: false }, at).into();
                let place = self.target(left)?.into();
                then.push(Statement::Run(node(Kind::Assign { place, operator: None, value }, at)));
                Ok(Pattern::Bind { name, mutable: false, and: None })
            }
        }
    }
}
