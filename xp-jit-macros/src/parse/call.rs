//! Calls. A function is found by the hidden struct that has its name; a method or an associated function by its type and
//! the hash of its name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprCall, ExprPath, PathArguments, PathSegment, Result};

use super::expr::Access;
use super::{Parser, refuse};
use crate::holes::holes;
use crate::names::hidden;
use crate::tree::{Node, Number, node, optional};

const PRIMITIVES: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64";

fn is_type(segment: &PathSegment) -> bool {
    let name = segment.ident.to_string();
    name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|known| known == name)
}

/// What a call's path refers to.
#[derive(PartialEq, Eq)]
pub(super) enum Callee {
    /// A function without arguments, whose result the host can work out.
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

/// The span of the function's own name.
pub(super) fn last_span(path: &ExprPath) -> Span {
    path.path.segments.last().expect("a path has a segment").ident.span()
}

/// Calls `method` of the struct that has the function's name. The inner import brings the function,
/// and that struct if there is one.
pub(crate) fn through_struct(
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

impl Parser<'_> {
    pub(super) fn call(&mut self, syntax: &mut Syntax) -> Result<Node> {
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
        let (at, holes) = (last_span(&path), holes(last_span(&path)));
        if path.path.get_ident().is_some_and(|name| self.own_name.as_ref() == Some(name)) {
            return refuse(&path, "device code has no recursion; write a loop");
        }
        let kind = match kind {
            Callee::Constant => {
                let (probe, name) =
                    (self.probe(syntax, at), path.to_token_stream().to_string().replace(' ', ""));
                let hole =
                    self.in_scope(quote_spanned!(at=> #holes.default(#probe, #path, #name);));
                quote!(Constant(#hole))
            }
            Callee::Result => {
                return refuse(
                    &path,
                    "device code has no `Result`; use `Option`, or fail with `assert!`",
                );
            }
            Callee::Some => {
                let (value, ty) = (self.values(&mut call.args)?.pop(), self.typed(syntax, at));
                // With another number of arguments, rustc reports that.
                value.map_or(quote!(Constant(#ty)), |value| quote!(Wrap(#ty, &#value)))
            }
            Callee::Associated => {
                let arguments = self.values(&mut call.args)?;
                let (callee, result) = self.associated(syntax, &path, at)?;
                quote!(Call(#callee, Some(#result), &[#(#arguments),*]))
            }
            Callee::Axis if self.is_fused => return self.axis(syntax),
            Callee::Free if self.is_fused => self.fused_call(syntax, &path, at)?,
            Callee::Axis | Callee::Free => {
                let (arguments, probe) = (self.values(&mut call.args)?, self.holes.probe(at));
                let (callee, tie) =
                    (self.callee_hole(&probe, false), quote_spanned!(at=> __xp_tie(#probe, #path)));
                *call.func = Syntax::Verbatim(through_struct(self.private, &path, tie));
                quote!(Call(#callee, None, &[#(#arguments),*]))
            }
        };
        Ok(node(kind, at))
    }

    /// A hole for the function whose struct the probe has. With `may_look_along`, it can be a reduction too.
    pub(super) fn callee_hole(&mut self, probe: &Ident, may_look_along: bool) -> Number {
        let (at, holes) = (probe.span(), holes(probe.span()));
        // An error about the probe itself would point to the attribute.
        self.holes.add(match may_look_along {
            true => quote_spanned!(at=> #holes.operation(#probe);),
            false => quote_spanned!(at=> #holes.callee([#probe][0]);),
        })
    }

    /// The holes of an associated function, and of the type of its result.
    fn associated(
        &mut self,
        call: &mut Syntax,
        path: &ExprPath,
        at: Span,
    ) -> Result<(Number, Number)> {
        let mut prefix = path.path.clone();
        let name = prefix.segments.pop().expect("a path has a segment").into_value();
        if let Some(syn::QSelf { ty, position: 1.., .. }) = &path.qself
            && let Syntax::Call(call) = call
        {
            let own = self.known_trait(prefix.segments.last().expect("the position is not 0"))?;
            let private = self.private;
            *call.func =
                Syntax::Verbatim(quote_spanned!(at=> #private::same(#path, <#ty as #own>::#name)));
        }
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
        Ok((
            self.method_hole(&owner, &name.ident.unraw().to_string()).0,
            self.holes.type_of(&result),
        ))
    }

    /// The full path of a trait whose functions device code has.
    fn known_trait(&self, named: &PathSegment) -> Result<TokenStream> {
        let private = self.private;
        Ok(match named.ident.to_string().as_str() {
            "Float" | "Element" => quote!(#private::#named),
            "From" | "Into" => quote!(::core::convert::#named),
            "Ord" => quote!(::core::cmp::#named),
            "Clone" => quote!(::core::clone::#named),
            _ => {
                return refuse(
                    named,
                    "device code cannot call a trait's methods; write a `#[device]` function",
                );
            }
        })
    }

    pub(super) fn method(&mut self, syntax: &mut Syntax) -> Result<TokenStream> {
        let Syntax::MethodCall(call) = syntax else { unreachable!("it is a method call") };
        let (method, name, at) =
            (call.method.clone(), call.method.unraw().to_string(), call.method.span());
        // A trait of the user's could have a safe method of that name.
        if name.starts_with("get_unchecked") && !self.is_unsafe {
            return refuse(
                &call.method,
                "this method leaves out a check, so it needs an `unsafe` block",
            );
        }
        // What these methods return can point into the receiver.
        let borrowed = matches!(
            name.as_str(),
            "as_slice" | "iter" | "get" | "get_unchecked" | "split_at" | "first" | "last"
        );
        let receiver = self.place(&mut call.receiver, Access { written: false, borrowed })?;
        let probe = self.receiver(&mut call.receiver, at);
        let arguments = self.values(&mut call.args)?;
        let told = (name == "into" || name == "cast").then(|| {
            let (result, holes) = (self.probe(syntax, at), holes(at));
            self.holes.add(quote_spanned!(at=> #holes.number_type(#result);))
        });
        let ((callee, rivals), told) = (self.method_hole(&probe, &name), optional(told));
        // The standard library has these two for every reference, so each call would seem to have a rival.
        if name != "into" && name != "clone" {
            let private = self.private;
            let nothing = vec![quote!(#private::never()); arguments.len()];
            let calls = ["owned", "shared", "unique"]
                .map(|way| Ident::new(way, at))
                .map(|way| quote_spanned!(at=> #rivals.#way().#method(#(#nothing),*);));
            let calls = self.with_items(quote_spanned!(at=> #probe.settle(); #(#calls)*));
            self.holes.add_rivals(&method, arguments.len(), calls);
        }
        Ok(quote!(Method(#callee, #told, &#receiver, &[#(#arguments),*])))
    }

    /// Puts a probe around a place.
    pub(super) fn receiver(&mut self, place: &mut Syntax, at: Span) -> Ident {
        let probe = self.holes.probe(at);
        *place = Syntax::Verbatim(quote_spanned!(at=> (*#probe.at(&(#place)))));
        probe
    }

    /// The hole of a method, and the variable that has the receivers of its rivals.
    pub(super) fn method_hole(&mut self, owner: &Ident, name: &str) -> (Number, Ident) {
        let (private, holes, at) = (self.private, holes(owner.span()), owner.span());
        let rivals = hidden(&format!("rivals{}", self.holes.fillings.len()), at);
        let filling = quote_spanned!(at=> let #rivals = #holes.method::<{ #private::name_hash(#name) }, _, _, _>(#owner););
        (self.holes.add(filling), rivals)
    }
}
