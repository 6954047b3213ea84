//! `rule = function`: the user's rule for a function's gradient.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, ReturnType, Signature, Type};

use super::gradient::may_have_floats;
use super::params;
use crate::holes::program;
use crate::names::hidden;
use crate::options::Options;
use crate::parse::through_struct;

/// The one of the types that may have floats, or a tuple of those.
fn of_floats<'a>(types: impl Iterator<Item = &'a Type>) -> TokenStream {
    match &types.filter(|ty| may_have_floats(ty)).collect::<Vec<_>>()[..] {
        [only] => quote!(#only),
        several => quote!((#(#several),*)),
    }
}

/// The description of a function with its rule, given that of its body. rustc checks the rule's signature, and infers its
/// generic parameters from it.
pub(super) fn attached(
    options: &Options,
    signature: &Signature,
    plain: TokenStream,
) -> TokenStream {
    let (Some(rule), private) = (&options.rule, &options.private) else { return plain };
    if crate::bounds::callable_params(signature).iter().any(Option::is_some) {
        let message = "a function that takes a closure cannot have a rule; give the rule to a function that calls it";
        return syn::Error::new_spanned(rule, message).into_compile_error();
    }
    let params = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&*typed.ty),
        FnArg::Receiver(_) => None,
    });
    let cotangent = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => match params::bare(&mut result.clone()) {
            Type::Tuple(tuple) => of_floats(tuple.elems.iter()),
            single => quote!(#single),
        },
    };
    let (gradients, at) = (of_floats(params.clone()), rule.span());
    let ([probe, called], program) =
        (["rule", "called"].map(|name| hidden(name, at)), program(Span::call_site()));
    let pointer = through_struct(private, rule, quote_spanned!(at=> __xp_call(#probe)));
    let unsafety = signature.unsafety;
    let check =
        quote_spanned!(at=> let _: #unsafety fn(#(#params,)* #cotangent) -> #gradients = #pointer;);
    quote!({
        let #probe = #private::Probe::NEW;
        let _ = || { #check };
        let #called = #plain;
        #program.ruled(#called, #probe)
    })
}

/// The error for a rule or for C++ on an `impl` or a trait, if the options have one of those.
pub(super) fn refusal(options: &Options) -> Option<TokenStream> {
    let rule = options.rule.as_ref().map(|rule| (quote!(#rule), "a rule"));
    let (at, what) = rule.or(options
        .foreign
        .as_ref()
        .map(|cpp| (quote::ToTokens::to_token_stream(&cpp.code), "C++")))?;
    let message = format!(
        "{what} belongs to one function; move the method's work into a `#[device]` function"
    );
    Some(syn::Error::new_spanned(at, message).into_compile_error())
}
