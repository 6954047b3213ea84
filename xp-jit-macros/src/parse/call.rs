//! Calls. A function is found by the hidden struct that has its name; a method or an associated function by its type and
//! the hash of its name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprCall, ExprPath, PathArguments, PathSegment, Result};

use super::expr::Access;
use super::{Parser, closure, macros, refuse};
use crate::holes::holes;
use crate::names::{self, hidden};
use crate::options::Private;
use crate::tree::{Node, Number, node, optional};

const PRIMITIVES: &str =
    "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f8e4m3 f8e5m2 f16 bf16 f32 f64";

/// The functions of `core` that device code has: each one's module, its name, and its variant of `Standard`.
const STANDARD: [(&str, &str, &str); 10] = [
    ("mem", "swap", "MemSwap"),
    ("mem", "replace", "MemReplace"),
    ("cmp", "min", "CmpMin"),
    ("cmp", "max", "CmpMax"),
    ("array", "from_fn", "ArrayFromFn"),
    ("iter", "zip", "IterZip"),
    ("iter", "once", "IterOnce"),
    ("iter", "repeat", "IterRepeat"),
    ("iter", "successors", "IterSuccessors"),
    ("iter", "from_fn", "IterFromFn"),
];

pub(super) fn is_type(segment: &PathSegment) -> bool {
    let name = segment.ident.to_string();
    name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|known| known == name)
}

/// What a call's path refers to.
#[derive(PartialEq, Eq)]
pub(super) enum Callee {
    /// A function without arguments, whose result the host can work out.
    Constant,
    Axis,
    /// `Ok` or `Err`.
    Result,
    /// A function of `core`, with its variant of `Standard`.
    Standard(&'static str),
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
    let (name, module) = (
        segments.next()?.ident.to_string(),
        segments.clone().next().map(|module| module.ident.to_string()),
    );
    let is_this =
        |known: &&(&str, &str, &str)| Some(known.0) == module.as_deref() && known.1 == name;
    if let Some(&(.., variant)) = STANDARD.iter().find(is_this) {
        return Some((path, Callee::Standard(variant)));
    }
    let kind = match name.as_str() {
        "default" | "size_of" | "align_of" if call.args.is_empty() => Callee::Constant,
        "Ok" | "Err" if names::is_standard_variant(&path.path) => Callee::Result,
        "Some" if names::is_standard_variant(&path.path) => Callee::Some,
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
    private: &Private,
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

/// A block in which `__xp_trait!` is the trait's macro. If the trait is no device trait, it is a macro that says so. Code that
/// would only add to that error is wrapped in `__xp_trait! { keep .. }`.
pub(crate) fn with_macro_of(
    private: &Private,
    named: &syn::Path,
    code: TokenStream,
) -> TokenStream {
    let mut named = named.clone();
    named.segments.last_mut().expect("a path has a segment").arguments = PathArguments::None;
    quote!({
        #[allow(unused_imports)]
        use #private::no_device_trait as __xp_trait;
        {
            use #named as __xp_trait;
            { #code }
        }
    })
}

impl Parser<'_> {
    pub(super) fn call(&mut self, syntax: &mut Syntax) -> Result<Node> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        let is_item =
            |path: &ExprPath| path.path.get_ident().is_none_or(|name| self.local(name).is_none());
        let Some((path, kind)) = callee(call).filter(|(path, _)| is_item(path)) else {
            let at = syn::spanned::Spanned::span(&call.func);
            let (callee, arguments) =
                (self.place(&mut call.func, Access::default())?, self.values(&mut call.args)?);
            return Ok(node(quote!(Invoke(&#callee, &[#(#arguments),*])), at));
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
                let (values, name) = (self.values(&mut call.args)?, names::last(&path.path));
                let ty = self.typed(syntax, at);
                quote!(Struct(#ty, #name, &[#(("0", #values)),*], None))
            }
            Callee::Standard(variant) => self.standard(syntax, &path, variant)?,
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
                let takes_closure =
                    call.args.iter().any(|argument| matches!(argument, Syntax::Closure(_)));
                let (arguments, probe) = (self.values(&mut call.args)?, self.holes.probe(at));
                let (callee, tie) =
                    (self.callee_hole(&probe, false), quote_spanned!(at=> __xp_tie(#probe, #path)));
                if takes_closure {
                    // A closure learns its parameters' types only from a callee that has not left a block.
                    let given = &call.args;
                    *syntax = Syntax::Verbatim(through_struct(
                        self.private,
                        &path,
                        quote_spanned!(at=> #tie(#given)),
                    ));
                } else {
                    *call.func = Syntax::Verbatim(through_struct(self.private, &path, tie));
                }
                quote!(Call(#callee, None, &[#(#arguments),*]))
            }
        };
        Ok(node(kind, at))
    }

    /// A call of a function of `core`. The copy checks that the path leads to that function.
    fn standard(
        &mut self,
        syntax: &mut Syntax,
        path: &ExprPath,
        variant: &str,
    ) -> Result<TokenStream> {
        let Syntax::Call(call) = syntax else { unreachable!("it is a call") };
        let (private, at, holes) = (self.private, last_span(path), holes(last_span(path)));
        let arguments = self.values(&mut call.args)?;
        let own = path.path.segments.iter().skip(path.path.segments.len() - 2);
        let (own, given) = (quote_spanned!(at=> ::core #(::#own)*), &call.args);
        *syntax = Syntax::Verbatim(quote_spanned!(at=> #private::same(#path, #own)(#given)));
        let told = match variant {
            "ArrayFromFn" => Some(self.typed(syntax, at)),
            "CmpMin" | "CmpMax" => {
                let result = self.probe(syntax, at);
                Some(self.holes.add(quote_spanned!(at=> #holes.ordered_type(#result);)))
            }
            _ => None,
        };
        let (variant, told) = (Ident::new(variant, at), optional(told));
        let callee =
            self.holes.add(quote_spanned!(at=> #holes.standard(#private::Standard::#variant);));
        Ok(quote!(Call(#callee, #told, &[#(#arguments),*])))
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
        let (label, private) = (name.ident.unraw().to_string(), self.private);
        let Syntax::Call(inner) = call else { unreachable!("it is a call") };
        let owner_name =
            prefix.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let is_bare = path.qself.is_none()
            && prefix
                .segments
                .last()
                .is_some_and(|last| matches!(last.arguments, PathArguments::None));
        // A path such as `Float::erf` names only a trait, and the first argument tells the type.
        let of_first = inner
            .args
            .first_mut()
            .filter(|_| is_bare && ["Float", "Ord", "Clone"].contains(&&*owner_name));
        let of_first = of_first.map(|first| self.probe(first, at));
        let is_conversion = label == "from" && inner.args.len() == 1;
        let converted = is_conversion.then(|| self.probe(&mut inner.args[0], at));
        if let Some(syn::QSelf { ty, position: 1.., .. }) = &path.qself {
            let Some(own) =
                self.known_trait(prefix.segments.last().expect("the position is not 0"))
            else {
                return Ok((self.sibling_by_path(path, &label, at), self.typed(call, at)));
            };
            *inner.func =
                Syntax::Verbatim(quote_spanned!(at=> #private::same(#path, <#ty as #own>::#name)));
        } else if of_first.is_some() {
            let own = self.known_trait(prefix.segments.last().expect("it has a name"));
            *inner.func = Syntax::Verbatim(quote_spanned!(at=> #private::same(#path, #own::#name)));
        }
        let result = self.probe(call, at);
        if let Some(converted) = converted {
            return Ok((self.conversion(&result, &converted), self.holes.type_of(&result)));
        }
        // These leave part of their type to inference, and return that type.
        let is_result = is_bare && (owner_name == "Complex" || names::is_variant(&label));
        let hole = match of_first.or(is_result.then(|| result.clone())) {
            Some(owner) => self.listed_method(&owner, &label).0,
            None => {
                let owner = self.owner(call, path, at);
                if path.qself.is_none()
                    && owner_name != "Self"
                    && !PRIMITIVES.split(' ').any(|known| known == owner_name)
                {
                    let name = quote!({ #private::name_hash(#label) });
                    *call = Syntax::Verbatim(quote_spanned!(at=> ({
                        use #private::NoConstructor as _;
                        let __xp_value = #call;
                        #owner.function::<#name>().returns(#result);
                        __xp_value
                    })));
                }
                self.method_hole(&owner, &label).0
            }
        };
        Ok((hole, self.holes.type_of(&result)))
    }

    /// The hole of the `from` that makes the type of one probe out of that of another.
    fn conversion(&mut self, result: &Ident, argument: &Ident) -> Number {
        let holes = holes(result.span());
        self.holes.add(quote_spanned!(result.span()=> #holes.conversion(#result, #argument);))
    }

    /// A probe for the type that a path begins with. `syntax` gets the code that ties the two.
    pub(super) fn owner(&mut self, syntax: &mut Syntax, path: &ExprPath, at: Span) -> Ident {
        let (owner, mut prefix) = (self.holes.probe(at), path.path.clone());
        prefix.segments.pop();
        let prefix =
            path.qself.as_ref().map_or(quote!(#prefix), |syn::QSelf { ty, .. }| quote!(<#ty>::));
        *syntax = Syntax::Verbatim(quote_spanned!(at=> ({ #prefix __xp_owner(#owner); #syntax })));
        owner
    }

    /// The hole of `<T as Trait>::name`, for a device trait.
    fn sibling_by_path(&mut self, path: &ExprPath, name: &str, at: Span) -> Number {
        let (mut sibling, ty) = (path.clone(), &path.qself.as_ref().expect("it names a type").ty);
        sibling.path.segments.last_mut().expect("a path has a segment").ident =
            names::sibling(name, at);
        let (found, private, holes) = (self.holes.probe(at), self.private, holes(at));
        let mut owner = path.path.clone();
        owner.segments.pop();
        owner.segments.pop_punct();
        let filling = quote_spanned!(at=> __xp_trait! { keep
            let _ = || #found.is(#sibling(#private::Probe::NEW.any()));
            #holes.found(#private::Probe::<#ty>::NEW, #found);
        });
        self.in_scope(with_macro_of(private, &owner, filling))
    }

    /// The full path of a trait whose functions are built into device code.
    fn known_trait(&self, named: &PathSegment) -> Option<TokenStream> {
        let private = self.private;
        Some(match named.ident.to_string().as_str() {
            "Float" | "Element" => quote!(#private::#named),
            "From" | "Into" | "TryFrom" => quote!(::core::convert::#named),
            "Ord" => quote!(::core::cmp::#named),
            "Clone" => quote!(::core::clone::#named),
            _ => return None,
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
            "as_slice"
                | "iter"
                | "get"
                | "get_unchecked"
                | "split_at"
                | "first"
                | "last"
                | "windows"
                | "chunks"
                | "chunks_exact"
                | "split_first"
                | "split_last"
                | "as_ref"
        );
        let receiver =
            self.place(&mut call.receiver, Access { written: false, borrowed, receives: true })?;
        let probe = self.receiver(&mut call.receiver, at);
        if let ("expect", Some(text)) = (name.as_str(), call.args.first().and_then(macros::text)) {
            let (holes, text) = (holes(at), text.value());
            self.listed_method(&probe, "expect");
            let message =
                self.holes.add(quote_spanned!(at=> #holes.message(#text, |_| #text.into());));
            return Ok(quote!(Expect(#message, &#receiver)));
        }
        if name == "into" && call.args.is_empty() {
            let result = self.probe(syntax, at);
            let (callee, told) = (self.conversion(&result, &probe), self.holes.type_of(&result));
            return Ok(quote!(Method(#callee, Some(#told), &#receiver, &[])));
        }
        let maps = ["map", "map_err", "map_or", "map_or_else"].contains(&name.as_str());
        if let Some(function) = call.args.last_mut().filter(|_| maps) {
            closure::call_constructor(function);
        }
        let arguments = self.values(&mut call.args)?;
        let private = self.private;
        if let Some(key) =
            call.args.last_mut().filter(|_| ["min_by_key", "max_by_key"].contains(&name.as_str()))
        {
            *key = Syntax::Verbatim(
                quote_spanned!(at=> { use #private::NoIterator as _; #probe.keyed(#key) }),
            );
        }
        let told = match name.as_str() {
            "cast" => Some(quote_spanned!(at=> number_type)),
            "sum" | "product" | "try_into" if arguments.is_empty() => Some(quote_spanned!(at=> ty)),
            _ => None,
        };
        if name == "clone" {
            // That of a reference to a reference is the inner reference.
            let result = self.probe(syntax, at);
            self.holes.checks.push(quote_spanned!(at=> #private::expect_clone(#probe, #result);));
        }
        let told = optional(told.map(|kind| {
            let (result, holes) = (self.probe(syntax, at), holes(at));
            if ["sum", "product"].contains(&name.as_str()) {
                self.holes.checks.push(quote_spanned!(at=> { use #private::NoIterator as _; #probe.expect_total([#result][0]); }));
            }
            self.holes.add(quote_spanned!(at=> #holes.#kind(#result);))
        }));
        // The standard library has these for every reference, so each call would seem to have a rival.
        let callee = if ["try_into", "clone"].contains(&name.as_str()) {
            self.listed_method(&probe, &name).0
        } else {
            let (callee, rivals) = self.method_hole(&probe, &name);
            let nothing = vec![quote!(#private::never()); arguments.len()];
            let calls = ["owned", "shared", "unique"]
                .map(|way| Ident::new(way, at))
                .map(|way| quote_spanned!(at=> #rivals.#way().#method(#(#nothing),*);));
            let calls = self.with_items(quote_spanned!(at=> #probe.settle(); #(#calls)*));
            self.holes.add_rivals(&method, arguments.len(), calls);
            callee
        };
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
        let (holes, at, mut all) =
            (holes(owner.span()), owner.span(), std::mem::take(&mut self.holes));
        let found = all.search(self.private, (owner, name), |code| self.with_items(code));
        let rivals = hidden(&format!("rivals{}", all.fillings.len()), at);
        self.holes = all;
        (self.holes.add(quote_spanned!(at=> let #rivals = #holes.found(#owner, #found);)), rivals)
    }

    /// The same for a method that no device trait can provide.
    pub(super) fn listed_method(&mut self, owner: &Ident, name: &str) -> (Number, Ident) {
        let (private, holes, at) = (self.private, holes(owner.span()), owner.span());
        let rivals = hidden(&format!("rivals{}", self.holes.fillings.len()), at);
        let filling = quote_spanned!(at=> let #rivals = #holes.method::<{ #private::name_hash(#name) }, _, _, _>(#owner););
        (self.holes.add(filling), rivals)
    }
}
