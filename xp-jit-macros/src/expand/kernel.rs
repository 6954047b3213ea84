//! `#[kernel]`: a launcher in the function's place, and the function itself only for rustc to check.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, ReturnType, Type};

use super::params::{self, Whole};
use super::{description, entry, hidden_struct, quiet, split_attributes, with_values};
use crate::names::{self, hidden};
use crate::options::Options;
use crate::parse::Role;

const ELEMENTS: &str =
    "bool i8 i16 i32 i64 u8 u16 u32 u64 f8e4m3 f8e5m2 f16 bf16 f32 f64 Complex32 Complex64";

/// Whether a parameter's type is written as a number that arrays hold, or as one of the kernel's type parameters.
fn may_be_in_array(ty: &mut Type, generics: &[String]) -> bool {
    let Type::Path(syn::TypePath { qself: None, path }) = params::bare(ty) else { return false };
    ELEMENTS.split(' ').any(|name| names::last(path) == name)
        || generics.iter().any(|name| path.is_ident(name))
}

pub(super) fn expand(options: &Options, function: ItemFn) -> TokenStream {
    let (private, at) = (&options.private, Span::call_site());
    let (launch, packer) = (hidden("launch", at), hidden("packer", at));
    let mut signature = function.sig.clone();
    let (mut inputs, mut packing, mut refusal) = (Vec::new(), Vec::new(), None);
    let (mut names, mut optional) = (Vec::new(), Vec::new());
    let generics: Vec<_> =
        signature.generics.type_params().map(|param| param.ident.to_string()).collect();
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
                packing.push(whole.packing(private, &quote!(#packer), &name, place));
                optional.extend(whole.is_optional.then_some((position, whole.writes)));
            }
            None if params::referent(&mut typed.ty).is_some_and(|(_, is_mutable)| is_mutable) => {
                inputs.push(quote!(#name: impl Sized));
                refusal.get_or_insert(Error::new_spanned(
                    &typed.ty,
                    "a kernel cannot change a value of the host's; pass this by value, or write to a `&mut [T]`",
                ));
            }
            None if params::optional(&mut typed.ty).and_then(params::referent).is_some() => {
                inputs.push(quote!(#name: impl Sized));
                refusal.get_or_insert(Error::new(
                    place,
                    "a kernel cannot follow a reference into the host's memory; write `Option<T>` or `&Option<T>`",
                ));
            }
            None if params::referent(&mut typed.ty).is_some() => {
                let ty = &typed.ty;
                inputs.push(quote!(#name: #ty));
                packing.push(quote_spanned!(place=> #packer.value(#label, #name);));
            }
            None if may_be_in_array(&mut typed.ty, &generics) => {
                let (ty, position) = (&typed.ty, position as u32);
                inputs.push(quote!(#name: impl #private::Single<#ty>));
                packing.push(quote_spanned!(place=> #private::Single::pass(&#name, #label, #position, &mut #packer);));
            }
            None => {
                let ty = &typed.ty;
                inputs.push(quote!(#name: #ty));
                packing.push(quote_spanned!(place=> #packer.value(#label, &#name);));
            }
        }
        names.push(name);
    }
    packing.extend(optional.iter().map(|&(position, _)| {
        let flag = params::flag(&names[position]);
        quote!(#packer.flag(#flag);)
    }));
    let parts = (&function.attrs[..], &signature, &*function.block);
    let description = refusal.map_or_else(|| description(private, parts, Role::Kernel), Err);
    let description =
        description.map(|own| params::with_flags(own, &optional)).unwrap_or_else(|refusal| {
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
