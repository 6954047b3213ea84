//! Calls. A function is found by the hidden struct that has its name; a method or an associated
//! function by its type and the hash of its name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprCall, ExprPath, PathArguments, PathSegment, Result};

use super::expr::{Access, pure};
use super::{Parser, node, refuse, site};
use crate::holes::{Hole, program};
use crate::ir::{Apply, Expr, Form, Kind};
use crate::marks;

const PRIMITIVES: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64";

/// Whether a built-in method of this name takes `&mut self`.
fn mutates(name: &str) -> bool {
    name.contains("_mut") || ["copy_from_slice", "fill", "swap"].contains(&name)
}

fn is_type(segment: &PathSegment) -> bool {
    let name = segment.ident.to_string();
    name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|known| known == name)
}

/// What a call's path refers to.
#[derive(PartialEq, Eq)]
pub(super) enum Callee {
    /// One without arguments, whose result the host can work out.
    Constant,
    Axis,
    Result,
    Some,
    Associated,
    Free,
}

/// `None` if what is called is no path.
pub(super) fn callee(call: &ExprCall) -> Option<(&ExprPath, Callee)> {
    let mut function = &*call.func;
    while let Syntax::Group(syn::ExprGroup { expr, .. })
    | Syntax::Paren(syn::ExprParen { expr, .. }) = function
    {
        function = expr;
    }
    let Syntax::Path(path) = function else { return None };
    let mut segments = path.path.segments.iter().rev();
    let kind = match segments.next()?.ident.to_string().as_str() {
        "default" | "size_of" | "align_of" if call.args.is_empty() => Callee::Constant,
        "Ok" | "Err" => Callee::Result,
        "Some" => Callee::Some,
        _ if path.qself.is_some() || segments.next().is_some_and(is_type) => Callee::Associated,
        "Axis" => Callee::Axis,
        _ => Callee::Free,
    };
    Some((path, kind))
}

/// That of the function's own name.
pub(super) fn last_span(path: &ExprPath) -> Span {
    path.path.segments.last().expect("a path has a segment").ident.span()
}

/// Calls `method` of the struct that has the function's name. The inner import brings the function,
/// and that struct if there is one.
pub(super) fn through_struct(
    private: &TokenStream,
    function: &ExprPath,
    method: TokenStream,
) -> TokenStream {
    let mut path = function.path.clone();
    let last = path.segments.last_mut().expect("a path has a segment");
    let (generics, at) = (std::mem::take(&mut last.arguments), last.ident.span());
    if path.is_ident("Self") {
        return quote_spanned!(at=> Self::#method);
    }
    quote_spanned!(at=> ({
        #[allow(unused_imports)]
        use #private::NotDevice as __xp_callee;
        {
            #[allow(unused_imports)]
            use #path as __xp_callee;
            __xp_callee #generics::#method
        }
    }))
}

pub(super) fn calling(callee: Hole, at: Span, args: Vec<Expr>, form: Form) -> Expr {
    let before = format!("{callee}({}{}", site(at), if args.is_empty() { "" } else { ", " });
    node(Kind::Apply(Apply { before, args, after: ")", acts: true, form }), at)
}

impl Parser<'_> {
    pub(super) fn call(&mut self, syntax: &mut Syntax) -> Result<Expr> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        let is_item =
            |path: &ExprPath| path.path.get_ident().is_none_or(|name| self.local(name).is_none());
        let Some((path, kind)) = callee(call).filter(|(path, _)| is_item(path)) else {
            return refuse(
                &call.func,
                "device code cannot call a value; call a `#[device]` function by its name",
            );
        };
        let path = path.clone();
        let at = last_span(&path);
        if path.path.get_ident().is_some_and(|name| self.own_name.as_ref() == Some(name)) {
            return refuse(&path, "device code has no recursion; write a loop");
        }
        match kind {
            Callee::Constant => Ok(self.constant(syntax)),
            Callee::Result => {
                refuse(&path, "device code has no `Result`; use `Option`, or fail with `assert!`")
            }
            Callee::Some => {
                let args = self.values(&mut call.args)?;
                Ok(node(pure(format!("{}{{true, ", self.typed(syntax, at)), args, "}"), at))
            }
            Callee::Associated => {
                let mut args = self.values(&mut call.args)?;
                // If it is a method, it takes its receiver as a method call gives it.
                if !args.is_empty() {
                    let first = args.remove(0);
                    args.insert(0, node(pure("rs::own(".into(), vec![first], ")"), at));
                }
                let call = calling(self.associated(syntax, &path, at), at, args, Form::Other);
                Ok(self.apart(syntax, call, at))
            }
            Callee::Axis if self.is_fused => self.axis(syntax),
            Callee::Free if self.is_fused => self.fused_call(syntax, &path, at),
            Callee::Axis | Callee::Free => {
                let args = self.values(&mut call.args)?;
                let (probe, callee) = self.callee_hole(at);
                let tie = quote_spanned!(at=> __xp_tie(#probe, #path));
                *call.func = Syntax::Verbatim(through_struct(self.private, &path, tie));
                Ok(calling(callee, at, args, Form::Other))
            }
        }
    }

    /// A probe for a function's struct, and a hole for its C++ name.
    pub(super) fn callee_hole(&mut self, at: Span) -> (Ident, Hole) {
        let (probe, program) = (self.holes.probe(at), program(at));
        // An error about the probe itself would point to the attribute.
        let hole = self.holes.add(quote_spanned!(at=> #program.callee([#probe][0])));
        (probe, hole)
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
        let access = match name.as_str() {
            _ if !self.is_fused => String::new(),
            _ if mutates(&name) => marks::LENT.into(),
            name => {
                let measures = ["len", "shape", "is_empty"].contains(&name);
                let access = quote_spanned!(at=> #program.access::<{ #private::name_hash(#name) }, _>(#probe, #measures));
                self.holes.add(access).to_string()
            }
        };
        let callee = self.method_hole(&probe, &name, result);
        Ok(Kind::Method { callee, holder, access, receiver, args })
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
