//! `#[device]`: the item as it is, and beside it the way to its IR.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{
    Attribute, Block, ConstParam, Error, GenericParam, ImplItem, ItemFn, ItemImpl, Signature, Type,
    TypeParam, parse_quote,
};

use super::{description, hidden_struct, pointer, quiet, ties, with_values};
use crate::bounds;
use crate::holes::program;
use crate::options::{Options, Private};
use crate::parse::Role;

pub(super) fn function(options: &Options, function: &ItemFn) -> TokenStream {
    let (private, signature, program) =
        (&options.private, &function.sig, program(Span::call_site()));
    if let Some(receiver) = signature.receiver() {
        let message = "put `#[device]` on the whole `impl`, not on its methods";
        let refusal = Error::new_spanned(receiver, message).into_compile_error();
        return quote!(#refusal #function);
    }
    let description = match &options.intrinsic {
        Some(target) => {
            let types = signature.generics.type_params().map(|param| &param.ident);
            quote!(#private::Called::intrinsic([#(<#types as #private::Value>::declare(#program)),*], #target))
        }
        None => match &options.foreign {
            Some(foreign) => super::cpp::describe(options, foreign, function),
            None => description(private, (&function.attrs, signature, &function.block), Role::Free),
        }
        .map(|plain| super::rule::attached(options, signature, plain))
        .unwrap_or_else(Error::into_compile_error),
    };
    let name = &signature.ident;
    let own = signature.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(TypeParam { ident, .. })
        | GenericParam::Const(ConstParam { ident, .. }) => Some(ident),
        GenericParam::Lifetime(_) => None,
    });
    let is_refused = signature.asyncness.is_some();
    let itself = match is_refused || options.intrinsic.is_some() {
        true => quote!(#private::never()),
        false => quote!(#name::<#(#own),*>),
    };
    let ties = ties(private, &pointer(signature), itself);
    let (hidden, quiet, mut generics) =
        (hidden_struct(function), quiet(), with_values(&signature.generics, private));
    // A bound that fails here would be reported a second time, and no intrinsic needs its own.
    if options.intrinsic.is_some() {
        generics.type_params_mut().for_each(|param| param.bounds = parse_quote!(#private::Value));
    }
    let (params, args, bounds) = generics.split_for_impl();
    // The body in Rust need not use the parameters that the C++ does.
    let unused = options.foreign.as_ref().map(|_| quote!(#[allow(unused_variables)]));
    quote! {
        #unused
        #[allow(unstable_name_collisions)]
        #function
        #hidden

        #quiet
        impl #params #name #args #bounds {
            #ties
        }

        #quiet
        #[diagnostic::do_not_recommend]
        impl #params #private::Callee for #name #args #bounds {
            fn describe(#program: &mut #private::Program) -> #private::Called {
                #description
            }
        }
    }
}

/// How a method takes its receiver, as one of `takes`.
pub(super) fn takes(signature: &Signature) -> TokenStream {
    match signature.receiver().map(|receiver| &*receiver.ty) {
        Some(Type::Reference(reference)) if reference.mutability.is_some() => quote!(Unique),
        Some(Type::Reference(_)) => quote!(Shared),
        _ => quote!(Owned),
    }
}

/// An expression that adds a method to the program, or else a compile error.
pub(super) fn method_description(
    private: &Private,
    parts: (&[Attribute], &Signature, &Block),
) -> TokenStream {
    let generics = &parts.1.generics;
    let is_known = |param: &&GenericParam| match param {
        GenericParam::Type(param) => bounds::callable_bound(&param.ident, generics).is_some(),
        other => matches!(other, GenericParam::Lifetime(_)),
    };
    let description = match generics.params.iter().find(|param| !is_known(param)) {
        Some(param) => {
            let message = "a method in device code can be generic only through its `impl` and over closures; write a `#[device]` function";
            Err(Error::new_spanned(param, message))
        }
        None => description(private, parts, Role::Method),
    };
    description.unwrap_or_else(Error::into_compile_error)
}

pub(super) fn methods(options: &Options, block: &ItemImpl) -> TokenStream {
    if let Some(refusal) = super::rule::refusal(options) {
        return quote!(#refusal #block);
    }
    let (private, program, quiet) = (&options.private, program(Span::call_site()), quiet());
    let (generics, owner) = (with_values(&block.generics, private), &block.self_ty);
    let method = |item: &ImplItem| {
        let ImplItem::Fn(method) = item else { return None };
        let (signature, own) = (&method.sig, &method.sig.generics);
        let description = method_description(private, (&method.attrs, signature, &method.block));
        let (name, receiver) = (signature.ident.unraw().to_string(), takes(signature));
        let conditions = method.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        let (params, _, bounds) = generics.split_for_impl();
        let lifetimes = own.lifetimes().map(|param| &param.lifetime);
        // Calls of `from` are told apart by the type of their argument, as those of `From` have to be.
        if let ("from", [syn::FnArg::Typed(syn::PatType { ty, .. })]) =
            (&*name, &*Vec::from_iter(&signature.inputs))
        {
            return Some(quote! {
                #(#conditions)*
                #quiet
                impl #params #private::Operator<#private::ops::From, #ty> for #owner #bounds {
                    fn describe_operator(#program: &mut #private::Program) -> #private::Called {
                        #description
                    }
                }
            });
        }
        let is_own = |result: &syn::Type| {
            [quote!(Self), quote!(#owner)]
                .iter()
                .any(|own| own.to_string() == quote!(#result).to_string())
        };
        let constructs = matches!(&signature.output, syn::ReturnType::Type(_, result) if is_own(result))
            && !generics.params.is_empty();
        let constructor = constructs.then(|| {
            let conditions = conditions.clone();
            quote!(#(#conditions)* #quiet impl #params #private::Constructor<{ #private::name_hash(#name) }> for #owner #bounds {})
        });
        Some(quote! {
            #constructor
            #(#conditions)*
            #quiet
            #[diagnostic::do_not_recommend]
            impl #params #private::Method<{ #private::name_hash(#name) }> for #owner #bounds {
                type Takes = #private::takes::#receiver;
                type Types = ();

                fn describe<#(#lifetimes),*>(#program: &mut #private::Program) -> #private::Called {
                    #description
                }
            }
        })
    };
    let methods = block.items.iter().filter_map(method);
    quote!(#[allow(unstable_name_collisions)] #block #(#methods)*)
}
