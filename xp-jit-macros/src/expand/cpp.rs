//! `cpp = text` and `cuda = text`: a device function whose code is C++.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, Result, ReturnType};

use super::description;
use crate::holes::program;
use crate::names::{self, hidden};
use crate::options::{Foreign, Options};
use crate::parse::Role;

/// An expression that adds the function to the program.
pub(super) fn describe(
    options: &Options,
    foreign: &Foreign,
    function: &ItemFn,
) -> Result<TokenStream> {
    let (private, signature, program) =
        (&options.private, &function.sig, program(Span::call_site()));
    if signature.unsafety.is_none() {
        let message = "nothing can check C++, so this must be an `unsafe fn`; wrap it in a safe `#[device]` function";
        return Err(Error::new_spanned(signature.fn_token, message));
    } else if crate::bounds::callable_params(signature).iter().any(Option::is_some) {
        return Err(Error::new_spanned(
            &signature.inputs,
            "C++ cannot take a closure; pass what the closure gives",
        ));
    }
    let declared =
        |ty: TokenStream| quote_spanned!(ty.span()=> <#ty as #private::Value>::declare(#program));
    let named = |name: &syn::Ident, value: TokenStream| {
        let name = name.unraw().to_string();
        quote!((::std::string::String::from(#name), #value))
    };
    let params = signature.inputs.iter().enumerate().map(|(position, input)| {
        let FnArg::Typed(syn::PatType { pat, ty, .. }) = input else {
            unreachable!("it has no receiver")
        };
        named(&names::param(pat, position), declared(quote!(#ty)))
    });
    let result = declared(match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    });
    let types = signature
        .generics
        .type_params()
        .map(|syn::TypeParam { ident, .. }| named(ident, declared(quote!(#ident))));
    let constants = signature.generics.const_params().map(|syn::ConstParam { ident, .. }| {
        named(ident, quote!(#private::Value::constant(&#ident, #program)))
    });
    let elsewhere = match foreign.needs_gpu {
        true => {
            let body =
                description(private, (&function.attrs, signature, &function.block), Role::Free)?;
            quote!(::core::option::Option::Some(#body))
        }
        false => quote!(::core::option::Option::None),
    };
    let Foreign { code, needs_gpu } = foreign;
    let (name, file, line) = (
        signature.ident.unraw().to_string(),
        names::file(code.span()),
        names::line(code.span()) as u32,
    );
    let preamble = options.preamble.as_ref().map_or(quote!(""), |text| quote!(#text));
    let [cpp, other] = ["cpp", "elsewhere"].map(|name| hidden(name, Span::call_site()));
    Ok(quote!({
        let #other = #elsewhere;
        let #cpp = #private::Cpp {
            name: ::std::string::String::from(#name),
            position: #private::Position { file: ::core::convert::From::from(#file), line: #line },
            params: ::std::vec![#(#params),*],
            result: #result,
            types: ::std::vec![#(#types),*],
            constants: ::std::vec![#(#constants),*],
            preamble: ::std::string::String::from(#preamble),
            code: ::std::string::String::from(#code),
            needs_gpu: #needs_gpu,
            is_pure: false,
        };
        // SAFETY: both come from the signature of one `unsafe fn`.
        unsafe { #program.cpp(#cpp, #other) }
    }))
}
