//! Patterns.

use proc_macro2::Ident;
use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr as Syntax, Lit, Pat, RangeLimits, Result};

use super::{Parser, refuse};
use crate::holes::program;
use crate::ir::{Bound, Pattern};
use crate::names;

impl Pattern {
    /// Of a tuple.
    pub(super) fn numbered(parts: Vec<Self>) -> Self {
        Self::Fields(
            parts.into_iter().enumerate().map(|(at, part)| (format!("_{at}"), part)).collect(),
        )
    }
}

impl Parser<'_> {
    pub(super) fn bind(&mut self, ident: &Ident, mutable: bool, and: Option<Pattern>) -> Pattern {
        let name = self.fresh(ident);
        let scope = self.scopes.last_mut().expect("one is open");
        scope.variables.push((ident.clone(), name.clone(), mutable));
        Pattern::Bind { name, mutable, and: and.map(Box::new) }
    }

    /// Where it can fail, a name in upper case is a constant. rustc checks both kinds of guess: the
    /// constant is evaluated, and the copy binds with `name @ _`.
    pub(super) fn pattern(&mut self, syntax: &mut Pat, can_fail: bool) -> Result<Pattern> {
        Ok(match syntax {
            Pat::Wild(_) => Pattern::Any,
            Pat::Paren(inner) => self.pattern(&mut inner.pat, can_fail)?,
            Pat::Ident(syn::PatIdent { by_ref: Some(word), .. }) => {
                return refuse(
                    word,
                    "device code has no `ref`; put `&` or `&mut` before the value instead",
                );
            }
            Pat::Ident(name) if name.ident == "None" => Pattern::None,
            Pat::Ident(syn::PatIdent { ident, mutability: None, subpat: None, .. })
                if can_fail && ident.to_string().starts_with(char::is_uppercase) =>
            {
                Pattern::Compare(vec![("eq", self.named_bound(ident))])
            }
            Pat::Ident(name) => {
                let and = name
                    .subpat
                    .as_mut()
                    .map(|(_, inner)| self.pattern(inner, can_fail))
                    .transpose()?;
                name.subpat.get_or_insert_with(|| {
                    (Default::default(), Box::new(Pat::Verbatim(quote::quote!(_))))
                });
                self.bind(&name.ident, name.mutability.is_some(), and)
            }
            Pat::Path(path)
                if path.path.segments.last().is_some_and(|last| last.ident == "None") =>
            {
                Pattern::None
            }
            Pat::Path(path) => Pattern::Compare(vec![("eq", self.named_bound(path))]),
            Pat::Lit(literal) => {
                Pattern::Compare(vec![("eq", self.bound(&literal.clone().into())?)])
            }
            Pat::Range(range) => {
                let below = if let RangeLimits::Closed(_) = range.limits { "le" } else { "lt" };
                let ends = [("ge", &range.start), (below, &range.end)].into_iter();
                let tests = ends.filter_map(|(test, end)| {
                    Some(self.bound(end.as_ref()?).map(|end| (test, end)))
                });
                Pattern::Compare(tests.collect::<Result<_>>()?)
            }
            Pat::Or(either) => {
                let before = self.taken.len();
                let cases = either
                    .cases
                    .iter_mut()
                    .map(|case| self.pattern(case, true))
                    .collect::<Result<_>>()?;
                if self.taken.len() > before {
                    return refuse(
                        either,
                        "device code cannot bind a name on both sides of `|`; write an arm for each",
                    );
                }
                Pattern::Or(cases)
            }
            Pat::Reference(reference) => {
                Pattern::Deref(self.pattern(&mut reference.pat, can_fail)?.into())
            }
            Pat::Tuple(tuple) => Pattern::numbered(self.list(&mut tuple.elems, can_fail)?.0),
            Pat::TupleStruct(tuple) => {
                let (mut parts, _) = self.list(&mut tuple.elems, can_fail)?;
                match tuple.path.segments.last().is_some_and(|last| last.ident == "Some") {
                    true => Pattern::Some(parts.pop().unwrap_or(Pattern::Any).into()),
                    false => Pattern::numbered(parts),
                }
            }
            Pat::Struct(structure) => {
                let field = |field: &mut syn::FieldPat| {
                    field.colon_token.get_or_insert_default();
                    Ok((names::member(&field.member), self.pattern(&mut field.pat, can_fail)?))
                };
                Pattern::Fields(structure.fields.iter_mut().map(field).collect::<Result<_>>()?)
            }
            Pat::Slice(slice) => {
                let (items, more) = self.list(&mut slice.elems, can_fail)?;
                Pattern::Items { items, more }
            }
            Pat::Rest(rest) => {
                return refuse(
                    rest,
                    "device code has `..` only at the end of a pattern, without a name; write `_` for each item, or index",
                );
            }
            _ => return refuse(syntax, "device code lacks this kind of pattern; use `if`"),
        })
    }

    /// And whether it ends in `..`.
    fn list<P>(
        &mut self,
        list: &mut Punctuated<Pat, P>,
        can_fail: bool,
    ) -> Result<(Vec<Pattern>, bool)> {
        let more = matches!(list.last(), Some(Pat::Rest(_)));
        let count = list.len() - usize::from(more);
        let parts = list.iter_mut().take(count).map(|part| self.pattern(part, can_fail));
        Ok((parts.collect::<Result<_>>()?, more))
    }

    fn bound(&mut self, syntax: &Syntax) -> Result<Bound> {
        match syntax {
            Syntax::Group(inner) => self.bound(&inner.expr),
            Syntax::Lit(syn::ExprLit { lit: Lit::Int(n), .. }) => {
                Ok(Bound::Integer(n.base10_parse::<i128>()? as u64))
            }
            Syntax::Lit(syn::ExprLit { lit: Lit::Byte(n), .. }) => {
                Ok(Bound::Integer(n.value().into()))
            }
            Syntax::Lit(syn::ExprLit { lit: Lit::Bool(n), .. }) => {
                Ok(Bound::Integer(n.value.into()))
            }
            Syntax::Path(path) => Ok(self.named_bound(path)),
            _ => refuse(
                syntax,
                "device code matches only integers, bools and constants; compare this with `if`",
            ),
        }
    }

    fn named_bound(&mut self, path: &impl ToTokens) -> Bound {
        let program = program(path.span());
        Bound::Constant(self.in_scope(quote_spanned!(path.span()=> #program.compared(&#path))))
    }
}
