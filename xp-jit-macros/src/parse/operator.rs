//! Operators and assignments. Their copies tell the types of the operands, which decide on the implementation.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Expr as Syntax, Result, UnOp};

use super::expr::Access;
use super::pattern::numbered;
use super::{Parser, refuse};
use crate::holes::holes;
use crate::names::hidden;
use crate::tree::{Node, node, statement};

const WRITTEN: Access = Access { written: true, borrowed: false, receives: false };

/// The variant of `Binary` for an operator, and whether the operator assigns too.
fn variant(op: &BinOp) -> Option<(&'static str, bool)> {
    let text = op.to_token_stream().to_string();
    let comparisons =
        [("==", "Eq"), ("!=", "Ne"), ("<", "Lt"), ("<=", "Le"), (">", "Gt"), (">=", "Ge")];
    let arithmetic = [
        ("+", "Add"),
        ("-", "Sub"),
        ("*", "Mul"),
        ("/", "Div"),
        ("%", "Rem"),
        ("&", "BitAnd"),
        ("|", "BitOr"),
        ("^", "BitXor"),
        ("<<", "Shl"),
        (">>", "Shr"),
    ];
    let named = |list: &[(&str, &'static str)], text: &str| {
        list.iter().find(|one| one.0 == text).map(|one| one.1)
    };
    let plain = named(&comparisons, &text).or(named(&arithmetic, &text)).map(|name| (name, false));
    plain.or_else(|| Some((named(&arithmetic, text.strip_suffix('=')?)?, true)))
}

impl Parser<'_> {
    pub(super) fn operator(&mut self, syntax: &mut Syntax, at: Span) -> Result<Node> {
        let (private, [a, b]) = (self.private, ["a", "b"].map(|name| hidden(name, at)));
        let check = |this: &mut Self, name: &str, right: &Ident| {
            let (probe, holes, name) = (this.holes.probe(at), holes(at), Ident::new(name, at));
            let hole = this
                .holes
                .add(quote_spanned!(at=> #holes.operator::<#private::ops::#name, _, _>(#probe);));
            (hole, quote_spanned!(at=> #probe.is((#a, #right));))
        };
        let (kind, copy) = match syntax {
            Syntax::Assign(assign) => {
                return self.assignment(&mut assign.left, &mut assign.right, at);
            }
            Syntax::Unary(syn::ExprUnary { op, expr, .. }) => {
                let (name, operand) = (
                    if let UnOp::Neg(_) = op { quote!(Neg) } else { quote!(Not) },
                    self.value(expr)?,
                );
                let (hole, check) = check(self, &name.to_string(), &a);
                let kind = node(quote!(Prefix(Unary::#name, #hole, &#operand)), at);
                (kind, quote_spanned!(at=> (match (#expr) { #a => { #check #op #a } })))
            }
            Syntax::Binary(syn::ExprBinary {
                left,
                op: op @ (BinOp::And(_) | BinOp::Or(_)),
                right,
                ..
            }) => {
                let name = if let BinOp::And(_) = op { quote!(And) } else { quote!(Or) };
                let (left, right) =
                    (self.value(left)?, self.in_branch(|parser| parser.value(right))?);
                return Ok(node(quote!(#name(&#left, &#right)), at));
            }
            Syntax::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let Some((name, assigns)) = variant(op) else {
                    return refuse(op, "device code lacks this operator");
                };
                let own_trait = match name {
                    "Eq" | "Ne" => "PartialEq".into(),
                    "Lt" | "Le" | "Gt" | "Ge" => "PartialOrd".into(),
                    _ => format!("{name}{}", if assigns { "Assign" } else { "" }),
                };
                let ((hole, check), name) =
                    (check(self, &own_trait, &b), Ident::new(name, Span::call_site()));
                let kind = if assigns {
                    let (value, place) = (self.value(right)?, self.place(left, WRITTEN)?);
                    statement(quote!(Assign(&#place, Some((Binary::#name, #hole)), &#value)), at)
                } else {
                    let (left, right) = (self.value(left)?, self.value(right)?);
                    node(quote!(Infix(Binary::#name, #hole, &#left, &#right)), at)
                };
                let applied = quote_spanned!(at=> { #check #a #op #b });
                (kind, quote_spanned!(at=> (match (#left, #right) { (mut #a, #b) => #applied })))
            }
            _ => unreachable!("it is no operator"),
        };
        *syntax = Syntax::Verbatim(copy);
        Ok(kind)
    }

    fn assignment(&mut self, left: &mut Syntax, right: &mut Syntax, at: Span) -> Result<Node> {
        let value = self.value(right)?;
        if !matches!(left, Syntax::Tuple(_) | Syntax::Array(_) | Syntax::Infer(_)) {
            let place = self.target(left)?;
            return Ok(statement(quote!(Assign(&#place, None, &#value)), at));
        }
        // The parts get names, and are then assigned in order.
        let mut assignments = Vec::new();
        let pattern = self.destructure(left, &mut assignments, at)?;
        Ok(statement(
            quote!(Block(None, &[Let(#pattern, #value, None) #(, Run(#assignments))*], None)),
            at,
        ))
    }

    fn target(&mut self, left: &mut Syntax) -> Result<Node> {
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
        then: &mut Vec<Node>,
        at: Span,
    ) -> Result<TokenStream> {
        let is_tuple = matches!(left, Syntax::Tuple(_));
        match left {
            Syntax::Infer(_) => Ok(quote!(Any)),
            Syntax::Tuple(syn::ExprTuple { elems, .. })
            | Syntax::Array(syn::ExprArray { elems, .. }) => {
                let items = elems.iter_mut().map(|part| self.destructure(part, then, at));
                let items = items.collect::<Result<Vec<_>>>()?;
                Ok(if is_tuple {
                    numbered("", items)
                } else {
                    quote!(Items(&[#(#items),*], false))
                })
            }
            _ => {
                let (variable, place) = (self.variable(None, false), self.target(left)?);
                let value = node(quote!(Local(#variable)), at);
                then.push(statement(quote!(Assign(&#place, None, &#value)), at));
                Ok(quote!(Bind(#variable, None)))
            }
        }
    }
}
