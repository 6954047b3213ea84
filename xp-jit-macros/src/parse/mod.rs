//! Checks that a function is within the subset, and makes its tree.
//!
//! Each method takes syntax by `&mut`, and leaves in its place the same code with probes around the
//! expressions whose types the C++ needs. Since that copy is never borrow-checked, it is free to move
//! and borrow; it only has to infer as the original does. So no pattern is wrapped, and no literal
//! that takes its type from a cast.

mod call;
mod expr;
mod flow;
mod fused;
mod macros;
mod operator;
mod pattern;
mod prepare;

use std::collections::HashSet;
use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, Item, Lifetime, Result, ReturnType, Signature};

pub(crate) use fused::for_elements;
pub(crate) use prepare::keep_groups;

use crate::holes::{Hole, Holes, program};
use crate::ir::{Expr, Function, Kind, Label};
use crate::names::{self, hidden};

pub(crate) struct Parsed {
    pub function: Function,
    pub holes: Holes,
    /// Statements that declare the probes, and give them their types.
    pub probed: TokenStream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A kernel, or a device function in no `impl`.
    Free,
    Method,
    Fused,
}

pub(crate) fn function(
    private: &TokenStream,
    (attrs, signature, block): (&[Attribute], &Signature, &Block),
    role: Role,
) -> Result<Parsed> {
    let (mut signature, mut body) = (signature.clone(), block.clone());
    prepare::check(&mut signature, &mut body)?;
    // A macro may have written the signature, in another file.
    let at = body.brace_token.span.open();
    let file = names::file(at);
    let (is_free, is_fused) = (role != Role::Method, role == Role::Fused);
    let block = if is_fused { for_elements(private, block) } else { block.clone() };
    if is_fused {
        fused::gather_returns(&mut body);
    }
    let mut parser = Parser {
        private,
        own_name: is_free.then(|| signature.ident.clone()),
        file: file.clone(),
        holes: Holes::default(),
        scopes: vec![Scope::default()],
        taken: HashSet::new(),
        targets: Vec::new(),
        labels: 0,
        is_unsafe: signature.unsafety.is_some(),
        is_fused,
        may_return: !is_fused,
    };
    let original =
        (is_free && signature.generics.params.is_empty()).then(|| signature.inputs.clone());
    let (mut params, mut heads, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for input in &mut signature.inputs {
        let (pattern, head, ty) = match input {
            FnArg::Typed(typed) => {
                (parser.pattern(&mut typed.pat, false)?, typed.pat.to_token_stream(), &typed.ty)
            }
            FnArg::Receiver(receiver) => {
                let name = Ident::new("self", receiver.self_token.span);
                let mutable = receiver.mutability.is_some() && receiver.reference.is_none();
                (
                    parser.bind(&name, mutable, None),
                    hidden("this", name.span()).into_token_stream(),
                    &receiver.ty,
                )
            }
        };
        params.push((parser.declared(ty), pattern));
        heads.push(head);
        types.push(ty.clone());
    }
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let result_hole = parser.declared(&result);
    let watched = parser.watch_variables(0);
    let tree = parser.block(&mut body, None)?;
    let never_inline = attrs.iter().any(|attr| {
        attr.path().is_ident("inline") && attr.parse_args::<Ident>().is_ok_and(|how| how == "never")
    });
    let (unsafety, probes) = (signature.unsafety, &parser.holes.probes);
    // rustc would report a type error in the copy too, in other words. So the original stands in the
    // length of an array here. If it has an error then so has that type, and all that a `let` binds
    // along with it, which silences the copy. A length cannot use generic parameters, though.
    let gate = original.map_or(quote!(()), |inputs| {
        let original = quote!(|#inputs| -> #result { #private::never(); #unsafety #block });
        quote!({ const __XP_LENGTH: usize = { let _ = #original; 0 }; [(); __XP_LENGTH] })
    });
    let (gated, fresh) = (hidden("gated", at), probes.iter().map(|_| quote!(#private::Probe::NEW)));
    let probed = quote! {
        let (#gated, #(#probes,)*) = (#gate, #(#fresh,)*);
        let _ = || -> #result {
            #private::never();
            let (_, #(#heads,)*) = (#gated, #(#private::Probe::<#types>::NEW.any(),)*);
            #watched
            #unsafety #body
        };
    };
    Ok(Parsed {
        function: Function {
            params,
            result: result_hole,
            body: tree,
            file,
            line: names::line(at),
            never_inline,
        },
        holes: parser.holes,
        probed,
    })
}

struct Parser<'a> {
    private: &'a TokenStream,
    own_name: Option<Ident>,
    file: String,
    holes: Holes,
    scopes: Vec<Scope>,
    /// The C++ names of all variables so far.
    taken: HashSet<String>,
    /// The loops and labelled blocks that are open.
    targets: Vec<Target>,
    labels: Label,
    is_unsafe: bool,
    is_fused: bool,
    /// In a fused function, each `return` outside a closure has become a `break`.
    may_return: bool,
}

#[derive(Default)]
struct Scope {
    /// Their Rust names, their C++ names, and whether they are mutable.
    variables: Vec<(Ident, String, bool)>,
    /// The block's constants and imports.
    items: Vec<Item>,
}

struct Target {
    name: Option<Lifetime>,
    label: Label,
    is_loop: bool,
}

fn refuse<T>(at: impl ToTokens, message: impl Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

fn node(kind: Kind, at: Span) -> Expr {
    Expr { kind, line: names::line(at) }
}

/// The C++ for the place of a check or a call.
fn site(at: Span) -> String {
    format!("_xp({})", names::line(at))
}

impl Parser<'_> {
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    /// The C++ name of a new variable.
    fn fresh(&mut self, name: &Ident) -> String {
        let base = names::cpp(name);
        let candidates = (1..).map(|k| if k == 1 { base.clone() } else { format!("{base}_{k}") });
        candidates
            .into_iter()
            .find(|name| self.taken.insert(name.clone()))
            .expect("there is no end to them")
    }

    fn local(&self, name: &Ident) -> Option<Kind> {
        let variables = self.scopes.iter().flat_map(|scope| &scope.variables);
        let (_, name, mutable) =
            names::resolve(name, variables.map(|variable| (&variable.0, variable)))?;
        Some(Kind::Local { name: name.clone(), mutable: *mutable })
    }

    /// A hole for a type that is written out.
    fn declared(&mut self, ty: &impl ToTokens) -> Hole {
        let (private, program) = (self.private, program(ty.span()));
        self.holes.add(quote_spanned!(ty.span()=> <#ty as #private::Value>::declare(#program)))
    }

    /// Puts a probe around an expression.
    fn probe(&mut self, expr: &mut syn::Expr, at: Span) -> Ident {
        let probe = self.holes.probe(at);
        *expr = syn::Expr::Verbatim(quote_spanned!(at=> #probe.is(#expr)));
        probe
    }

    /// The same, and a hole for its type.
    fn typed(&mut self, expr: &mut syn::Expr, at: Span) -> Hole {
        let probe = self.probe(expr, at);
        self.holes.type_of(&probe)
    }

    /// A hole whose filling sees the constants and imports that are in scope here.
    fn in_scope(&mut self, filling: TokenStream) -> Hole {
        let with_items = self.scopes.iter().rev().filter(|scope| !scope.items.is_empty());
        let filling =
            with_items.fold(filling, |inner, Scope { items, .. }| quote!({ #(#items)* #inner }));
        self.holes.add(filling)
    }

    /// Has the host evaluate an expression that uses no variable.
    fn constant(&mut self, expr: &mut syn::Expr) -> Expr {
        let (private, at) = (self.private, expr.span());
        self.probe(expr, at);
        let program = program(at);
        node(
            Kind::Constant(
                self.in_scope(quote_spanned!(at=> #private::Value::constant(&#expr, #program))),
            ),
            at,
        )
    }
}
