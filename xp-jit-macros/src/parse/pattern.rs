//! Patterns.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr as Syntax, Lit, Pat, RangeLimits, Result};

use super::{Parser, refuse};
use crate::holes::holes;
use crate::names;
use crate::tree::{Number, optional_ref};

/// An arm for each alternative, if the alternatives bind names. Otherwise the arm stays as it is.
pub(super) fn split_alternatives(mut arm: syn::Arm) -> Vec<syn::Arm> {
    struct Binds(bool);
    impl VisitMut for Binds {
        fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
            self.0 |= !name.ident.to_string().starts_with(char::is_uppercase);
        }
    }
    let mut binds = Binds(false);
    binds.visit_pat_mut(&mut arm.pat);
    match &arm.pat {
        Pat::Or(either) if binds.0 => {
            either.cases.iter().map(|pat| syn::Arm { pat: pat.clone(), ..arm.clone() }).collect()
        }
        _ => vec![arm],
    }
}

/// The pattern of a tuple, or of the struct or the variant that has the name, with these parts.
pub(super) fn numbered(name: &str, parts: Vec<TokenStream>) -> TokenStream {
    let names = (0..parts.len()).map(|at| at.to_string());
    quote!(Fields(#name, &[#((#names, #parts)),*]))
}

fn equal_to(bound: TokenStream) -> TokenStream {
    quote!(Compare(&[(Binary::Eq, #bound)]))
}

impl Parser<'_> {
    /// Declares a variable of the user's.
    pub(super) fn bind(&mut self, ident: &Ident, mutable: bool) -> Number {
        let variable = self.variable(Some(ident), mutable);
        self.scopes.last_mut().expect("one is open").variables.push((ident.clone(), variable));
        variable
    }

    /// Where it can fail, a name in upper case is a constant. rustc checks both kinds of guess: the
    /// constant is evaluated, and the copy binds with `name @ _`.
    pub(super) fn pattern(&mut self, syntax: &mut Pat, can_fail: bool) -> Result<TokenStream> {
        Ok(match syntax {
            Pat::Wild(_) => quote!(Any),
            Pat::Paren(inner) => self.pattern(&mut inner.pat, can_fail)?,
            Pat::Ident(syn::PatIdent { by_ref: Some(word), .. }) => {
                return refuse(
                    word,
                    "device code has no `ref`; put `&` or `&mut` before the value instead",
                );
            }
            Pat::Ident(name) if name.ident == "None" => quote!(Absent),
            Pat::Ident(syn::PatIdent { ident, mutability: None, subpat: None, .. })
                if can_fail && ident.to_string().starts_with(char::is_uppercase) =>
            {
                equal_to(self.named_bound(ident))
            }
            Pat::Ident(name) => {
                let inner = name.subpat.as_mut().map(|(_, inner)| self.pattern(inner, can_fail));
                let inner = optional_ref(inner.transpose()?);
                name.subpat.get_or_insert_with(|| {
                    (Default::default(), Box::new(Pat::Verbatim(quote!(_))))
                });
                let variable = self.bind(&name.ident, name.mutability.is_some());
                quote!(Bind(#variable, #inner))
            }
            Pat::Path(path) if names::is_standard_variant(&path.path) => {
                quote!(Absent)
            }
            Pat::Path(path) => match names::last(&path.path) {
                // The enum of a variant may be generic, and then has no value that could be compared with.
                name if names::is_variant(&name) && path.path.segments.len() > 1 => {
                    numbered(&name, Vec::new())
                }
                _ => equal_to(self.named_bound(path)),
            },
            Pat::Lit(literal) => equal_to(self.bound(&literal.clone().into())?),
            Pat::Range(range) => {
                let below =
                    if let RangeLimits::Closed(_) = range.limits { quote!(Le) } else { quote!(Lt) };
                let ends = [(quote!(Ge), &range.start), (below, &range.end)].into_iter();
                let tests = ends.filter_map(|(test, end)| {
                    Some(self.bound(end.as_ref()?).map(|end| quote!((Binary::#test, #end))))
                });
                let tests = tests.collect::<Result<Vec<_>>>()?;
                quote!(Compare(&[#(#tests),*]))
            }
            Pat::Or(either) => {
                let before = self.variables.len();
                let cases = either.cases.iter_mut().map(|case| self.pattern(case, true));
                let cases = cases.collect::<Result<Vec<_>>>()?;
                if self.variables.len() > before {
                    return refuse(
                        either,
                        "device code cannot bind a name on both sides of this `|`; write an arm for each",
                    );
                }
                quote!(Either(&[#(#cases),*]))
            }
            Pat::Reference(reference) => {
                let inner = self.pattern(&mut reference.pat, can_fail)?;
                quote!(Behind(&#inner))
            }
            Pat::Tuple(tuple) => numbered("", self.list(&mut tuple.elems, can_fail)?.0),
            Pat::TupleStruct(tuple) => {
                let (mut parts, _) = self.list(&mut tuple.elems, can_fail)?;
                if names::last(&tuple.path) != "Some" || !names::is_standard_variant(&tuple.path) {
                    return Ok(numbered(&names::last(&tuple.path), parts));
                }
                let inner = parts.pop().unwrap_or(quote!(Any));
                quote!(Present(&#inner))
            }
            Pat::Struct(structure) => {
                let field = |field: &mut syn::FieldPat| {
                    field.colon_token.get_or_insert_default();
                    let (name, pattern) =
                        (names::member(&field.member), self.pattern(&mut field.pat, can_fail)?);
                    Ok(quote!((#name, #pattern)))
                };
                let fields = structure.fields.iter_mut().map(field).collect::<Result<Vec<_>>>()?;
                let name = names::last(&structure.path);
                quote!(Fields(#name, &[#(#fields),*]))
            }
            Pat::Slice(slice) => {
                let (items, has_more) = self.list(&mut slice.elems, can_fail)?;
                quote!(Items(&[#(#items),*], #has_more))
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

    /// The patterns in a list, and whether it ends in `..`.
    fn list<P>(
        &mut self,
        list: &mut Punctuated<Pat, P>,
        can_fail: bool,
    ) -> Result<(Vec<TokenStream>, bool)> {
        let more = matches!(list.last(), Some(Pat::Rest(_)));
        let count = list.len() - usize::from(more);
        let parts = list.iter_mut().take(count).map(|part| self.pattern(part, can_fail));
        Ok((parts.collect::<Result<_>>()?, more))
    }

    fn bound(&mut self, syntax: &Syntax) -> Result<TokenStream> {
        let bits = Literal::u64_unsuffixed(match syntax {
            Syntax::Group(inner) => return self.bound(&inner.expr),
            Syntax::Path(path) => return Ok(self.named_bound(path)),
            Syntax::Lit(syn::ExprLit { lit: Lit::Int(n), .. }) => n.base10_parse::<i128>()? as u64,
            Syntax::Lit(syn::ExprLit { lit: Lit::Byte(n), .. }) => n.value().into(),
            Syntax::Lit(syn::ExprLit { lit: Lit::Bool(n), .. }) => n.value.into(),
            _ => {
                return refuse(
                    syntax,
                    "device code matches only integers, bools and constants; compare this with `if`",
                );
            }
        });
        Ok(quote!(Integer(#bits)))
    }

    fn named_bound(&mut self, path: &impl ToTokens) -> TokenStream {
        let holes = holes(path.span());
        let hole = self.in_scope(quote_spanned!(path.span()=> #holes.constant(&#path);));
        quote!(Known(#hole))
    }
}
