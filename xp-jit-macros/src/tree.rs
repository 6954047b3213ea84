//! The tokens of a function's tree. Its types are those of `front::rust::tree` in xp-jit, where they are described.

use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};

use crate::names;

/// A position in one of a function's lists: of holes, of variables, or of loops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Number(pub usize);

impl ToTokens for Number {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Literal::usize_unsuffixed(self.0).to_tokens(tokens);
    }
}

/// What the parser has to know about an expression that it has already turned into tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Variable,
    /// It is an operand only with its type around it.
    Statement,
    Other,
}

/// The tokens of an `Expr`.
pub(crate) struct Node {
    /// The fields in their parentheses. One token costs less to insert than a stream does.
    fields: Group,
    pub sort: Sort,
}

impl Node {
    pub(crate) fn new(sort: Sort, kind: TokenStream, at: Span) -> Self {
        let line = Number(names::line(at));
        Self { fields: Group::new(Delimiter::Parenthesis, quote!(#line, #kind)), sort }
    }
}

impl ToTokens for Node {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append(Ident::new("Expr", Span::call_site()));
        tokens.append(self.fields.clone());
    }
}

/// An expression that is neither a variable nor a statement.
pub(crate) fn node(kind: TokenStream, at: Span) -> Node {
    Node::new(Sort::Other, kind, at)
}

pub(crate) fn statement(kind: TokenStream, at: Span) -> Node {
    Node::new(Sort::Statement, kind, at)
}

/// An `Option` of a value.
pub(crate) fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// An `Option` of a reference to a value.
pub(crate) fn optional_ref(value: Option<impl ToTokens>) -> TokenStream {
    optional(value.map(|value| quote!(&#value)))
}
