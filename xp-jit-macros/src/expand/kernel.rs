//! `#[kernel]`: a launcher in the function's place, and the function itself only for rustc to check.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, ReturnType};

use super::params::{self, Whole};
use super::{description, entry, hidden_struct, quiet, split_attributes, with_values};
use crate::names::{self, hidden};
use crate::options::Options;
use crate::parse::Role;

pub(super) fn expand(options: &Options, function: ItemFn) -> TokenStream {
    let (private, at) = (&options.private, Span::call_site());
    let (launch, packer) = (hidden("launch", at), hidden("packer", at));
    let mut signature = function.sig.clone();
    let (mut inputs, mut packing, mut refusal) = (Vec::new(), Vec::new(), None);
    let mut names = Vec::new();
    if let ReturnType::Type(_, ty) = &signature.output {
        refusal = Some(Error::new_spanned(
            ty,
            "a kernel returns nothing; write its results to a `&mut [T]`",
        ));
    }
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(typed) = input else {
            let refusal = Error::new_spanned(
                input,
                "a kernel cannot be a method; write a function outside the `impl`",
            );
            let refusal = refusal.into_compile_error();
            return quote!(#refusal #function);
        };
        let name = names::param(&typed.pat, position);
        let (label, place) = (name.unraw().to_string(), typed.ty.span());
        match Whole::of(&mut typed.ty, private) {
            Some(whole) => {
                let bound = whole.bound(private);
                inputs.push(quote!(#name: impl #bound));
                packing.push(whole.packing(&quote!(#packer), &name, place));
            }
            None if params::referent(&mut typed.ty).is_some() => {
                inputs.push(quote!(#name: impl Sized));
                refusal.get_or_insert(Error::new_spanned(
                    &typed.ty,
                    "a kernel takes references only to slices; pass this by value, or write to a `&mut [T]`",
                ));
            }
            None => {
                let ty = &typed.ty;
                inputs.push(quote!(#name: #ty));
                packing.push(quote_spanned!(place=> #packer.value(#label, &#name);));
            }
        }
        names.push(name);
    }
    let parts = (&function.attrs[..], &signature, &*function.block);
    let description = refusal.map_or_else(|| description(private, parts, Role::Kernel), Err);
    let description = description.unwrap_or_else(|refusal| {
        packing = names.iter().map(|name| quote!(let _ = #name;)).collect();
        refusal.into_compile_error()
    });

    let generics = with_values(&signature.generics, private);
    let (params, args, bounds) = generics.split_for_impl();
    let (name, unsafety, visibility) = (&signature.ident, signature.unsafety, &function.vis);
    let entry = entry(options, &signature, &description);
    let (hidden, quiet) = (hidden_struct(&function), quiet());
    let (outward, checked) = split_attributes(function.clone());
    quote! {
        #(#outward)*
        #[allow(clippy::too_many_arguments)]
        #visibility #unsafety fn #name #params(#launch: #private::Launch, #(#inputs),*) -> #private::Result<()> #bounds {
            #[allow(dead_code, unstable_name_collisions)]
            #checked
            let mut #packer = <#private::Packer as ::core::default::Default>::default();
            #(#packing)*
            // SAFETY: the lines above have packed each parameter as the kernel declares it.
            unsafe { #private::launch::<#name #args>(#launch, &mut #packer) }
        }

        #hidden

        #quiet
        impl #params #name #args #bounds {
            /// The kernel's CUDA source.
            #[inline]
            pub fn source() -> #private::Result<::std::string::String> {
                #private::source::<Self>()
            }

            /// Compiles it into the cache, for `cpu`, `sim` or a GPU such as `sm_90`.
            #[inline]
            pub fn compile(target: &str) -> #private::Result<::std::vec::Vec<u8>> {
                #private::compile::<Self>(target)
            }

            /// What it uses on the current device.
            #[inline]
            pub fn attributes() -> #private::Result<#private::Attributes> {
                #private::attributes::<Self>()
            }

            // Device code that calls a kernel has a type error already, or else uses a `Launch`.
            #[doc(hidden)]
            pub fn __xp_tie<F>(_: #private::Probe<#private::NotDevice>, function: F) -> F {
                function
            }

            #[doc(hidden)]
            pub fn __xp_call<F>(_: #private::Probe<#private::NotDevice>) -> F
            where
                for<'xp> &'xp Self: #private::IsDevice,
            {
                #private::never()
            }
        }

        #entry
    }
}
