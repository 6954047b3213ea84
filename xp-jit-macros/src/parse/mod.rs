//! Checks that a function is within the subset, and makes its tree.
//!
//! Each method takes syntax by `&mut`, and leaves in its place the same code with probes around the
//! expressions whose types the IR needs. Since that copy is never borrow-checked, it is free to move
//! and borrow; it only has to infer as the original does. So no pattern is wrapped, and no literal
//! that takes its type from a cast.

mod call;
mod closure;
mod expr;
mod flow;
mod fused;
mod macros;
mod operator;
mod pattern;
mod prepare;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, Item, Lifetime, Result, ReturnType, Signature};

pub(crate) use call::{through_struct, with_macro_of};
pub(crate) use fused::for_elements;
pub(crate) use prepare::{keep_groups, mark_nested_functions};

use crate::bounds;
use crate::holes::{Holes, holes};
use crate::names::{self, hidden};
use crate::options::Private;
use crate::tree::{Node, Number, Sort, node};

pub(crate) struct Parsed {
    /// A constant expression of the type `Tree`.
    pub tree: TokenStream,
    /// Statements that declare the probes, give them their types, and fill the holes.
    pub filling: TokenStream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Kernel,
    /// A device function in no `impl`.
    Free,
    Method,
    Fused,
}

pub(crate) fn function(
    private: &Private,
    (attrs, signature, block): (&[Attribute], &Signature, &Block),
    role: Role,
) -> Result<Parsed> {
    let (mut signature, mut body) = (signature.clone(), block.clone());
    let callable = bounds::callable_params(&signature);
    prepare::check(
        &mut signature,
        &mut body,
        &callable,
        role != Role::Fused && role != Role::Kernel,
    )?;
    // A macro may have written the signature, in another file.
    let at = body.brace_token.span.open();
    let file = names::file(at);
    let (is_free, is_fused) = (role != Role::Method, role == Role::Fused);
    let block = if is_fused { for_elements(private, block) } else { block.clone() };
    let mut parser = Parser {
        private,
        own_name: is_free.then(|| signature.ident.clone()),
        holes: Holes::default(),
        scopes: vec![Scope::default()],
        variables: Vec::new(),
        targets: Vec::new(),
        labels: 0,
        is_unsafe: signature.unsafety.is_some(),
        is_fused,
        is_in_branch: false,
        may_be_function: false,
        is_argument: false,
        may_have_returned: false,
        used: BTreeSet::new().into(),
    };
    let original =
        (is_free && signature.generics.params.is_empty() && callable.iter().all(Option::is_none))
            .then(|| signature.inputs.clone());
    let (mut params, mut heads, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let (name, pattern, head, ty) = match input {
            FnArg::Typed(typed) => {
                let name = names::param(&typed.pat, position);
                (
                    name,
                    parser.pattern(&mut typed.pat, false)?,
                    typed.pat.to_token_stream(),
                    &typed.ty,
                )
            }
            FnArg::Receiver(receiver) => {
                let name = Ident::new("self", receiver.self_token.span);
                let variable = parser
                    .bind(&name, receiver.mutability.is_some() && receiver.reference.is_none());
                let head = hidden("this", name.span()).into_token_stream();
                (name, quote!(Bind(#variable, None)), head, &receiver.ty)
            }
        };
        let holes = holes(ty.span());
        let hole = match &callable[position] {
            Some(_) => parser.holes.add(quote!(#holes.opaque();)),
            None => parser.declared(ty),
        };
        let name = name.unraw().to_string();
        params.push(quote!((#name, #hole, #pattern)));
        heads.push(head);
        types.push(callable[position].clone().unwrap_or_else(|| syn::Type::clone(ty)));
    }
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let result_hole = parser.declared(&result);
    let tree = parser.block(&mut body, None)?;
    let never_inline = attrs.iter().any(|attr| {
        attr.path().is_ident("inline") && attr.parse_args::<Ident>().is_ok_and(|how| how == "never")
    });
    let tracks_caller = attrs.iter().any(|attr| attr.path().is_ident("track_caller"));
    let (unsafety, probes) = (signature.unsafety, &parser.holes.probes);
    // rustc would report a type error in the copy too, in other words. So the original stands in the
    // length of an array here. If it has an error then so has that type, and all that a `let` binds
    // along with it, which silences the copy. A length cannot use generic parameters, though.
    let gate = original.map_or(quote!(()), |inputs| {
        let original = quote!(|#inputs| -> #result { #private::never(); #unsafety #block });
        quote!({ const __XP_LENGTH: usize = { let _ = #original; 0 }; [(); __XP_LENGTH] })
    });
    let (gated, fresh) = (hidden("gated", at), probes.iter().map(|_| quote!(#private::Probe::NEW)));
    let (fillings, rivals) = (&parser.holes.fillings, parser.holes.rival_checks(private));
    let (searches, checks) = (parser.holes.searches(private), &parser.holes.checks);
    let filling = quote! {
        use #private::Owner as _;
        let (#gated, #(#probes,)*) = (#gate, #(#fresh,)*);
        let _ = || -> #result {
            // A trait of the user's with a method of these two is then ambiguous.
            use #private::{Element as _, Float as _};
            #private::never();
            let (_, #(#heads,)*) = (#gated, #(#private::Probe::<#types>::NEW.any(),)*);
            #unsafety #body
        };
        #searches
        #(#fillings)*
        let _ = || { #(#checks)* };
        #rivals
    };
    let (name, line) = (signature.ident.unraw().to_string(), Number(names::line(at)));
    let variables = parser.variables.iter().map(|(name, is_mutable)| quote!((#name, #is_mutable)));
    let tree = quote!({
        use #private::tree::all::*;
        Tree {
            name: #name,
            file: #file,
            line: #line,
            never_inline: #never_inline,
            tracks_caller: #tracks_caller,
            variables: &[#(#variables),*],
            params: &[#(#params),*],
            result: #result_hole,
            body: #tree,
        }
    });
    Ok(Parsed { tree, filling })
}

struct Parser<'a> {
    private: &'a Private,
    own_name: Option<Ident>,
    holes: Holes,
    scopes: Vec<Scope>,
    /// The name of each variable so far, and whether it is mutable.
    variables: Vec<(String, bool)>,
    /// The loops and labelled blocks that are open.
    targets: Vec<Target>,
    labels: usize,
    is_unsafe: bool,
    is_fused: bool,
    /// Whether the code may be skipped or repeated, and whether code before it may have returned. A fused function
    /// cannot look along axes there.
    is_in_branch: bool,
    /// Whether the path that is being parsed may name a function.
    may_be_function: bool,
    /// Whether the closure that comes next is handed straight to a call.
    is_argument: bool,
    may_have_returned: bool,
    /// The numbers of the variables that the innermost closure has named so far.
    used: RefCell<BTreeSet<usize>>,
}

#[derive(Default)]
struct Scope {
    variables: Vec<(Ident, Number)>,
    /// The block's constants and imports.
    items: Vec<Item>,
    /// The functions that the block declares.
    functions: Vec<Ident>,
}

struct Target {
    name: Option<Lifetime>,
    label: Number,
    is_loop: bool,
}

fn refuse<T>(at: impl ToTokens, message: impl Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

impl Parser<'_> {
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    /// Parses code that may be skipped or repeated.
    fn in_branch<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outside = std::mem::replace(&mut self.is_in_branch, true);
        let parsed = parse(self);
        self.is_in_branch = outside;
        parsed
    }

    /// Adds a variable, which has a name if it is the user's.
    fn variable(&mut self, name: Option<&Ident>, is_mutable: bool) -> Number {
        self.variables
            .push((name.map(|name| name.unraw().to_string()).unwrap_or_default(), is_mutable));
        Number(self.variables.len() - 1)
    }

    fn local(&self, name: &Ident) -> Option<Node> {
        let variables = self.scopes.iter().flat_map(|scope| &scope.variables);
        let variable = names::resolve(name, variables.map(|(ident, variable)| (ident, variable)))?;
        self.used.borrow_mut().insert(variable.0);
        Some(Node::new(Sort::Variable, quote!(Local(#variable)), name.span()))
    }

    /// A hole for a type that is written out.
    fn declared(&mut self, ty: &impl ToTokens) -> Number {
        let holes = holes(ty.span());
        self.holes.add(quote_spanned!(ty.span()=> #holes.declared::<#ty>();))
    }

    /// Puts a probe around an expression.
    fn probe(&mut self, expr: &mut syn::Expr, at: Span) -> Ident {
        let probe = self.holes.probe(at);
        *expr = syn::Expr::Verbatim(quote_spanned!(at=> #probe.is(#expr)));
        probe
    }

    /// Puts a probe around an expression, and gives a hole for its type.
    fn typed(&mut self, expr: &mut syn::Expr, at: Span) -> Number {
        let probe = self.probe(expr, at);
        self.holes.type_of(&probe)
    }

    /// Statements that see the constants and imports that are in scope here.
    fn with_items(&self, statements: TokenStream) -> TokenStream {
        let with_items = self.scopes.iter().rev().filter(|scope| !scope.items.is_empty());
        with_items.fold(statements, |inner, Scope { items, .. }| quote!({ #(#items)* #inner }))
    }

    /// A hole whose filling sees those too.
    fn in_scope(&mut self, filling: TokenStream) -> Number {
        self.holes.add(self.with_items(filling))
    }

    /// Has the host evaluate an expression that uses no variable.
    fn constant(&mut self, expr: &mut syn::Expr) -> Node {
        let (at, holes) = (expr.span(), holes(expr.span()));
        self.probe(expr, at);
        let hole = self.in_scope(quote_spanned!(at=> #holes.constant(&#expr);));
        node(quote!(Constant(#hole)), at)
    }
}
