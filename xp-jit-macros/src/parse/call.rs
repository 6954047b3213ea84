//! Calls. A function is found by the hidden struct that has its name; a method or an associated
//! function by its type and the hash of its name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprPath, PathArguments, PathSegment, Result};

use super::expr::{Access, pure};
use super::{Parser, node, refuse, site};
use crate::holes::{Hole, program};
use crate::ir::{Apply, Expr, Kind};

const PRIMITIVES: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64";

/// Whether a built-in method of this name takes `&mut self`.
fn mutates(name: &str) -> bool {
    name.contains("_mut") || ["copy_from_slice", "fill", "swap"].contains(&name)
}

fn is_type(segment: &PathSegment) -> bool {
    let name = segment.ident.to_string();
    name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|known| known == name)
}

fn calling(callee: Hole, at: Span, args: Vec<Expr>) -> Expr {
    let before = format!("{callee}({}{}", site(at), if args.is_empty() { "" } else { ", " });
    node(Kind::Apply(Apply { before, args, after: ")", acts: true }), at)
}

impl Parser<'_> {
    pub(super) fn call(&mut self, syntax: &mut Syntax) -> Result<Expr> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        let mut function = &*call.func;
        while let Syntax::Group(syn::ExprGroup { expr, .. })
        | Syntax::Paren(syn::ExprParen { expr, .. }) = function
        {
            function = expr;
        }
        let path = match function {
            Syntax::Path(path)
                if path.path.get_ident().is_none_or(|name| self.local(name).is_none()) =>
            {
                path.clone()
            }
            _ => {
                return refuse(
                    function,
                    "device code cannot call a value; call a `#[device]` function by its name",
                );
            }
        };
        let segments: Vec<_> = path.path.segments.iter().collect();
        let (last, before) = segments.split_last().expect("a path has a segment");
        let (name, at) = (last.ident.to_string(), last.ident.span());
        if before.is_empty() && self.own_name.as_ref() == Some(&last.ident) {
            return refuse(&path, "device code has no recursion; write a loop");
        } else if call.args.is_empty()
            && ["default", "size_of", "align_of"].contains(&name.as_str())
        {
            return Ok(self.constant(syntax));
        } else if name == "Ok" || name == "Err" {
            return refuse(
                &path,
                "device code has no `Result`; use `Option`, or fail with `assert!`",
            );
        }
        let mut args = self.values(&mut call.args)?;
        if name == "Some" {
            return Ok(node(pure(format!("{}{{true, ", self.typed(syntax, at)), args, "}"), at));
        } else if path.qself.is_none() && !before.last().is_some_and(|owner| is_type(owner)) {
            let (callee, tied) = self.tie(&path, at);
            *call.func = Syntax::Verbatim(tied);
            return Ok(calling(callee, at, args));
        }
        // If it is a method, it takes its receiver as a method call gives it.
        if !args.is_empty() {
            let first = args.remove(0);
            args.insert(0, node(pure("rs::own(".into(), vec![first], ")"), at));
        }
        Ok(calling(self.associated(syntax, &path, at), at, args))
    }

    /// The inner import brings the function, and the struct of its name if there is one.
    fn tie(&mut self, function: &ExprPath, at: Span) -> (Hole, TokenStream) {
        let (private, probe, program) = (self.private, self.holes.probe(at), program(at));
        let mut path = function.path.clone();
        let generics = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        let tied = if path.is_ident("Self") {
            quote_spanned!(at=> Self::__xp_tie(#probe, Self))
        } else {
            quote_spanned!(at=> ({
                use #private::NotDevice as __xp_callee;
                {
                    use #path as __xp_callee;
                    __xp_callee #generics::__xp_tie(#probe, #function)
                }
            }))
        };
        (self.holes.add(quote_spanned!(at=> #program.callee(#probe))), tied)
    }

    fn associated(&mut self, call: &mut Syntax, path: &ExprPath, at: Span) -> Hole {
        let mut prefix = path.path.clone();
        let name = prefix.segments.pop().expect("a path has a segment").into_value().ident;
        let result = self.probe(call, at);
        // These leave part of their type to inference, and return that type.
        let is_result = path.qself.is_none()
            && prefix.segments.last().is_some_and(|last| {
                (last.ident == "Complex" || last.ident == "From")
                    && matches!(last.arguments, PathArguments::None)
            });
        let owner = if is_result { result.clone() } else { self.holes.probe(at) };
        if !is_result {
            let prefix = path
                .qself
                .as_ref()
                .map_or(quote!(#prefix), |syn::QSelf { ty, .. }| quote!(<#ty>::));
            *call = Syntax::Verbatim(quote_spanned!(at=> ({ #prefix __xp_owner(#owner); #call })));
        }
        let program = program(at);
        self.method_hole(
            &owner,
            &name.unraw().to_string(),
            quote_spanned!(at=> #program.type_of(#result)),
        )
    }

    pub(super) fn method(&mut self, syntax: &mut Syntax) -> Result<Kind> {
        let Syntax::MethodCall(call) = syntax else { unreachable!("it is a method call") };
        let (name, at) = (call.method.unraw().to_string(), call.method.span());
        // A trait of the user's could have a safe method of that name.
        if name.starts_with("get_unchecked") && !self.is_unsafe {
            return refuse(
                &call.method,
                "this method leaves out a check, so it needs an `unsafe` block",
            );
        }
        let access = Access { written: mutates(&name), borrowed: false };
        let receiver = Box::new(self.place(&mut call.receiver, access)?);
        let constant = receiver.is_in_constant();
        let probe = self.receiver(&mut call.receiver, at);
        let args = self.values(&mut call.args)?;
        let (private, program) = (self.private, program(at));
        let holder = (constant || args.iter().any(Expr::has_effects)).then(|| {
            self.holes.add(
                quote_spanned!(at=> #program.holder::<{ #private::name_hash(#name) }, _>(#probe, #constant)),
            )
        });
        let result = if name == "into" || name == "cast" {
            let result = self.probe(syntax, at);
            quote_spanned!(at=> #program.number_type(#result))
        } else {
            quote_spanned!(at=> ::std::string::String::new())
        };
        Ok(Kind::Method { callee: self.method_hole(&probe, &name, result), holder, receiver, args })
    }

    /// Puts a probe around a place.
    pub(super) fn receiver(&mut self, place: &mut Syntax, at: Span) -> Ident {
        let probe = self.holes.probe(at);
        *place = Syntax::Verbatim(quote_spanned!(at=> (*#probe.at(&(#place)))));
        probe
    }

    pub(super) fn method_hole(&mut self, owner: &Ident, name: &str, result: TokenStream) -> Hole {
        let (private, program, at) = (self.private, program(owner.span()), owner.span());
        self.holes.add(quote_spanned!(at=> {
            let result = #result;
            #program.method::<{ #private::name_hash(#name) }, _>(#owner, &result)
        }))
    }
}
