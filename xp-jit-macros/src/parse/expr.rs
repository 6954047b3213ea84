//! Expressions in general, places, and aggregates.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr as Syntax, Lit, RangeLimits, Result, Stmt, UnOp};

use super::{Parser, refuse};
use crate::holes::holes;
use crate::names::{self, hidden};
use crate::tree::{Node, Sort, node, optional, optional_ref};

/// What may become of a place, which matters where it turns out to be a constant or a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub written: bool,
    /// A reference to it may outlive the statement.
    pub borrowed: bool,
    /// It is the receiver of a method, which may turn out to change it.
    pub receives: bool,
}

/// Whether it is a literal, or made of one in a way that lets a cast give that its type.
pub(super) fn is_literal(expr: &Syntax) -> bool {
    match expr {
        Syntax::Lit(_) => true,
        Syntax::Paren(inner) => is_literal(&inner.expr),
        Syntax::Group(inner) => is_literal(&inner.expr),
        Syntax::Unary(inner) => !matches!(inner.op, UnOp::Deref(_)) && is_literal(&inner.expr),
        Syntax::Block(syn::ExprBlock { block, .. })
        | Syntax::Const(syn::ExprConst { block, .. }) => {
            matches!(&block.stmts[..], [Stmt::Expr(tail, None)] if is_literal(tail))
        }
        _ => false,
    }
}

/// A token on the line where it begins, found without going through all of it.
fn start(expr: &Syntax) -> proc_macro2::Span {
    match expr {
        Syntax::If(inner) => inner.if_token.span,
        Syntax::Match(inner) => inner.match_token.span,
        Syntax::Binary(inner) => inner.op.span(),
        Syntax::MethodCall(inner) => inner.method.span(),
        Syntax::Block(inner) => inner.block.brace_token.span.open(),
        Syntax::ForLoop(inner) => inner.for_token.span,
        Syntax::While(inner) => inner.while_token.span,
        Syntax::Loop(inner) => inner.loop_token.span,
        Syntax::Paren(inner) => inner.paren_token.span.open(),
        Syntax::Closure(inner) => inner.or1_token.span,
        Syntax::Try(inner) => inner.question_token.span,
        _ => expr.span(),
    }
}

impl Parser<'_> {
    /// An expression whose value is needed where it stands.
    pub(super) fn value(&mut self, syntax: &mut Syntax) -> Result<Node> {
        let (at, expr) = (start(syntax), self.onward(syntax)?);
        if expr.sort != Sort::Statement {
            return Ok(expr);
        }
        let ty = self.typed(syntax, at);
        Ok(node(quote!(Typed(#ty, &#expr)), at))
    }

    pub(super) fn values<'s>(
        &mut self,
        all: impl IntoIterator<Item = &'s mut Syntax>,
    ) -> Result<Vec<Node>> {
        all.into_iter().map(|syntax| self.argument(syntax)).collect()
    }

    pub(super) fn argument(&mut self, syntax: &mut Syntax) -> Result<Node> {
        self.is_argument = matches!(syntax, Syntax::Closure(_));
        self.value_or_function(syntax)
    }

    /// A value where the name of a function can stand too. To look for a function makes rustc report an unknown name twice, so
    /// it is not done everywhere.
    pub(super) fn value_or_function(&mut self, syntax: &mut Syntax) -> Result<Node> {
        self.may_be_function = matches!(syntax, Syntax::Path(_));
        let value = self.value(syntax);
        self.may_be_function = false;
        value
    }

    /// An expression whose value is dropped, or is that of something larger.
    pub(super) fn onward(&mut self, syntax: &mut Syntax) -> Result<Node> {
        let at = start(syntax);
        let is_constant = is_literal(syntax);
        let kind = match syntax {
            Syntax::Lit(syn::ExprLit {
                lit: Lit::Str(_) | Lit::ByteStr(_) | Lit::CStr(_) | Lit::Char(_),
                ..
            }) => {
                return refuse(
                    syntax,
                    "device code has text only in the format of a message; use numbers, such as `b'a'`",
                );
            }
            Syntax::Paren(inner) => return self.onward(&mut inner.expr),
            Syntax::Group(inner) => return self.onward(&mut inner.expr),
            _ if is_constant => return Ok(self.constant(syntax)),
            Syntax::Const(_) => return Ok(self.constant(syntax)),
            Syntax::Cast(cast) if is_literal(&cast.expr) => return Ok(self.constant(syntax)),
            Syntax::Path(_) => {
                return self.named(syntax).map_or_else(|| self.item(syntax), Ok);
            }
            Syntax::Field(_)
            | Syntax::Index(_)
            | Syntax::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                return self.place(syntax, Access::default());
            }
            Syntax::Reference(reference) => {
                let access = Access {
                    written: reference.mutability.is_some(),
                    borrowed: true,
                    receives: false,
                };
                let place = self.place(&mut reference.expr, access)?;
                quote!(Borrow(&#place))
            }
            Syntax::Cast(cast) => {
                let (operand, ty) = (self.value(&mut cast.expr)?, self.typed(syntax, at));
                quote!(Cast(#ty, &#operand))
            }
            Syntax::Unary(_) | Syntax::Binary(_) | Syntax::Assign(_) => {
                return self.operator(syntax, at);
            }
            Syntax::Call(_) => return self.call(syntax),
            Syntax::MethodCall(_) => self.method(syntax)?,
            Syntax::Macro(_) => return self.invocation(syntax),
            Syntax::Tuple(_)
            | Syntax::Array(_)
            | Syntax::Repeat(_)
            | Syntax::Struct(_)
            | Syntax::Range(_) => self.aggregate(syntax, at)?,
            Syntax::Closure(_) => self.closure(syntax)?,
            Syntax::Try(syn::ExprTry { expr, .. }) => {
                let (inner, private, tried) =
                    (self.value(expr)?, self.private, hidden("tried", at));
                let check = quote_spanned!(at=> if false { return #private::propagated(&#tried) });
                *syntax = Syntax::Verbatim(
                    quote_spanned!(at=> (match (#expr) { #tried => { #check #tried? } })),
                );
                self.may_have_returned = true;
                quote!(Try(&#inner))
            }
            Syntax::RawAddr(_) => {
                return refuse(syntax, "device code has no raw pointers; use a reference");
            }
            _ => return self.flow(syntax, at),
        };
        Ok(node(kind, at))
    }

    fn named(&mut self, syntax: &mut Syntax) -> Option<Node> {
        let Syntax::Path(path) = syntax else { return None };
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?.clone();
        let local = self.local(&name)?;
        if name == "self" {
            *syntax = Syntax::Verbatim(hidden("this", name.span()).into_token_stream());
        }
        Some(local)
    }

    pub(super) fn place(&mut self, syntax: &mut Syntax, access: Access) -> Result<Node> {
        if let Some(variable) = self.named(syntax) {
            return Ok(variable);
        }
        let at = start(syntax);
        // A part of a constant is a place within the stored whole.
        let is_promoted = !access.written
            && !matches!(syntax, Syntax::Field(_) | Syntax::Index(_))
            && self.is_promoted(syntax, access.borrowed);
        let kind = match syntax {
            Syntax::Paren(inner) => return self.place(&mut inner.expr, access),
            Syntax::Group(inner) => return self.place(&mut inner.expr, access),
            Syntax::Path(_) if !access.written => {
                let (probe, holes) = (self.holes.probe(at), holes(at));
                let hole =
                    self.in_scope(quote_spanned!(at=> #holes.constant(#probe.at(&#syntax));));
                *syntax = Syntax::Verbatim(quote_spanned!(at=> (*#probe.at(&#syntax))));
                quote!(Stored(#hole))
            }
            _ if is_promoted => {
                let (_, holes) = (self.probe(syntax, at), holes(at));
                let hole = self.in_scope(quote_spanned!(at=> #holes.constant(&#syntax);));
                quote!(Stored(#hole))
            }
            Syntax::Field(field) => {
                let (base, name) =
                    (self.place(&mut field.base, access)?, names::member(&field.member));
                quote!(Field(&#base, #name))
            }
            Syntax::Index(index) => {
                let at = index.bracket_token.span.join();
                let base = self.place(&mut index.expr, access)?;
                let probe = self.receiver(&mut index.expr, at);
                let (hole, _) =
                    self.listed_method(&probe, if access.written { "index_mut" } else { "index" });
                let (position, holes, private) =
                    (self.value(&mut index.index)?, holes(at), self.private);
                let of_position = self.probe(&mut index.index, at);
                self.holes
                    .checks
                    .push(quote_spanned!(at=> #private::expect_index(#of_position, #probe);));
                let changing = access.receives.then(|| {
                    self.holes.add(quote_spanned!(at=> { use #private::Unchangeable as _; #probe.index_mut(#holes); }))
                });
                let changing = optional(changing);
                return Ok(node(quote!(Index(#hole, #changing, &#base, &#position)), at));
            }
            Syntax::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                let reference = self.value(expr)?;
                quote!(Deref(&#reference))
            }
            _ => return self.value(syntax),
        };
        Ok(node(kind, at))
    }

    /// Whether rustc makes a constant of it, so that a reference to it lasts for ever. Arithmetic
    /// counts only with `computed`, since the host would not let it wrap.
    fn is_promoted(&self, syntax: &Syntax, computed: bool) -> bool {
        let is = |part: &Syntax| self.is_promoted(part, computed);
        match syntax {
            Syntax::Lit(literal) => {
                matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
            }
            Syntax::Const(_) => true,
            Syntax::Path(path) => {
                path.path.get_ident().is_none_or(|name| self.local(name).is_none())
            }
            Syntax::Paren(syn::ExprParen { expr, .. })
            | Syntax::Group(syn::ExprGroup { expr, .. })
            | Syntax::Cast(syn::ExprCast { expr, .. })
            | Syntax::Repeat(syn::ExprRepeat { expr, .. })
            | Syntax::Unary(syn::ExprUnary { expr, op: UnOp::Neg(_) | UnOp::Not(_), .. })
            | Syntax::Reference(syn::ExprReference { expr, mutability: None, .. }) => is(expr),
            Syntax::Field(field) => computed && is(&field.base),
            Syntax::Index(index) => computed && is(&index.expr) && is(&index.index),
            Syntax::Binary(both) => computed && is(&both.left) && is(&both.right),
            Syntax::Tuple(syn::ExprTuple { elems, .. })
            | Syntax::Array(syn::ExprArray { elems, .. }) => elems.iter().all(is),
            Syntax::Struct(literal) => literal
                .fields
                .iter()
                .map(|field| &field.expr)
                .chain(literal.rest.as_deref())
                .all(is),
            Syntax::Call(call) => {
                let Syntax::Path(path) = &*call.func else { return false };
                let name = path
                    .path
                    .segments
                    .last()
                    .map(|last| last.ident.to_string())
                    .unwrap_or_default();
                (name.starts_with(char::is_uppercase) || name == "size_of")
                    && call.args.iter().all(is)
            }
            _ => false,
        }
    }

    fn aggregate(&mut self, syntax: &mut Syntax, at: proc_macro2::Span) -> Result<TokenStream> {
        Ok(match syntax {
            Syntax::Tuple(syn::ExprTuple { elems, .. })
            | Syntax::Array(syn::ExprArray { elems, .. }) => {
                let (parts, ty) = (self.values(elems)?, self.typed(syntax, at));
                quote!(List(#ty, &[#(#parts),*]))
            }
            Syntax::Repeat(repeat) => {
                let (item, ty) = (self.value(&mut repeat.expr)?, self.typed(syntax, at));
                quote!(Repeat(#ty, &#item))
            }
            Syntax::Struct(literal) => {
                let mut fields = Vec::new();
                for field in &mut literal.fields {
                    field.colon_token.get_or_insert_default();
                    let (name, value) =
                        (names::member(&field.member), self.value(&mut field.expr)?);
                    fields.push(quote!((#name, #value)));
                }
                let base =
                    optional_ref(literal.rest.as_mut().map(|base| self.value(base)).transpose()?);
                let at = literal.path.span();
                let (name, ty) = (names::last(&literal.path), self.typed(syntax, at));
                quote!(Struct(#ty, #name, &[#(#fields),*], #base))
            }
            Syntax::Range(range) => {
                let mut bound = |bound: &mut Option<Box<Syntax>>| {
                    bound.as_mut().map(|bound| self.value(bound)).transpose().map(optional_ref)
                };
                let (start, end) = (bound(&mut range.start)?, bound(&mut range.end)?);
                let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Range(#start, #end, #is_inclusive))
            }
            _ => unreachable!("it is no aggregate"),
        })
    }
}
