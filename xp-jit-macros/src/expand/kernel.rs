//! `#[kernel]`: a launcher in the function's place, and the function itself only for rustc to check.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, GenericArgument, ItemFn, Pat, PathArguments, ReturnType, Type, parse_quote,
};

use super::{description, hidden_struct, quiet, with_values};
use crate::holes::program;
use crate::names::hidden;
use crate::options::Options;

/// How the launcher takes one parameter.
struct Passed {
    ty: TokenStream,
    /// The packer's method, and its arguments after the name and the value.
    method: TokenStream,
    more: TokenStream,
}

fn bare(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            bare(elem)
        }
        _ => ty,
    }
}

/// If `ty` has one of these names: which, and its arguments other than lifetimes. It is replaced by
/// xp's own type of that name, so that what is packed is what the C++ declares.
fn named(
    ty: &mut Type,
    names: &[&str],
    private: &TokenStream,
) -> Option<(Ident, Vec<GenericArgument>)> {
    let Type::Path(path) = bare(ty) else { return None };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| names.iter().any(|name| last.ident == name))?
        .clone();
    let PathArguments::AngleBracketed(args) = &last.arguments else { return None };
    *path = parse_quote!(#private::#last);
    let args = args.args.iter().filter(|arg| !matches!(arg, GenericArgument::Lifetime(_)));
    Some((last.ident.clone(), args.cloned().collect()))
}

fn passed(ty: &mut Type, private: &TokenStream) -> syn::Result<Passed> {
    let array =
        |element: &mut Type, mutable: bool, method: TokenStream, rank: Option<&GenericArgument>| {
            let atomic =
                named(element, &["Atomic"], private).and_then(|(_, args)| args.into_iter().next());
            let writes = mutable || atomic.is_some();
            let element = atomic.map_or(quote!(#element), |inner| quote!(#inner));
            let ty = if writes {
                quote!(impl #private::Writes<#element>)
            } else {
                quote!(impl #private::Reads<#element>)
            };
            Passed { ty, method, more: quote!(, #writes, #rank) }
        };
    if let Type::Reference(reference) = bare(ty) {
        let mutable = reference.mutability.is_some();
        return match bare(&mut reference.elem) {
            Type::Slice(slice) => Ok(array(&mut slice.elem, mutable, quote!(slice), None)),
            _ => Err(Error::new_spanned(
                ty,
                "a kernel takes references only to slices; pass this by value, or write to a `&mut [T]`",
            )),
        };
    }
    if let Some((name, args)) = named(ty, &["View", "ViewMut"], private)
        && let [GenericArgument::Type(element), rank] = &args[..]
    {
        let mut element = element.clone();
        let passed = array(&mut element, name == "ViewMut", quote!(view), Some(rank));
        *ty = parse_quote!(#private::#name<'_, #element, #rank>);
        return Ok(passed);
    }
    Ok(Passed { ty: quote!(#ty), method: quote!(value), more: quote!() })
}

pub(super) fn expand(options: &Options, function: ItemFn) -> TokenStream {
    let (private, at) = (&options.private, Span::call_site());
    let (launch, packer, program) = (hidden("launch", at), hidden("packer", at), program(at));
    let mut signature = function.sig.clone();
    let (mut inputs, mut packing, mut types, mut refusal) =
        (Vec::new(), Vec::new(), Vec::new(), None);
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
        let name = match &*typed.pat {
            Pat::Ident(name) => name.ident.clone(),
            _ => hidden(&format!("argument{}", position + 1), at),
        };
        let (label, place) = (name.unraw().to_string(), typed.ty.span());
        match passed(&mut typed.ty, private) {
            Ok(Passed { ty, method, more }) => {
                inputs.push(quote!(#name: #ty));
                packing.push(quote_spanned!(place=> #packer.#method(#label, &#name #more);));
            }
            Err(why) => {
                inputs.push(quote!(#name: impl Sized));
                refusal.get_or_insert(why);
            }
        }
        types.push(typed.ty.clone());
        names.push(name);
    }
    let parts = (&function.attrs[..], &signature, &*function.block);
    let description = refusal.map_or_else(|| description(private, parts, true), Err);
    let description = description.unwrap_or_else(|refusal| {
        packing = names.iter().map(|name| quote!(let _ = #name;)).collect();
        types.clear();
        refusal.into_compile_error()
    });

    let declarations = types
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> <#ty as #private::Value>::declare(#program)));
    let generics = with_values(&signature.generics, private);
    let (params, args, bounds) = generics.split_for_impl();
    let (name, unsafety, visibility) = (&signature.ident, signature.unsafety, &function.vis);
    let (label, nvrtc) = (name.unraw().to_string(), options.for_nvrtc());
    let (hidden, quiet) = (hidden_struct(&function), quiet());
    let is_outward = |attr: &&syn::Attribute| {
        ["doc", "deprecated", "allow"].iter().any(|name| attr.path().is_ident(name))
    };
    let outward = function.attrs.iter().filter(is_outward);
    let mut checked = function.clone();
    checked
        .attrs
        .retain(|attr| !attr.path().is_ident("doc") && !attr.path().is_ident("deprecated"));
    checked.vis = syn::Visibility::Inherited;
    checked.sig.ident = Ident::new("__xp_body", name.span());
    quote! {
        #(#outward)*
        #[allow(clippy::too_many_arguments)]
        #visibility #unsafety fn #name #params(#launch: #private::Launch, #(#inputs),*) -> #private::Result<()> #bounds {
            #[allow(dead_code, unstable_name_collisions)]
            #checked
            let mut #packer = <#private::Packer as ::core::default::Default>::default();
            #(#packing)*
            #private::launch::<#name #args>(#launch, &mut #packer)
        }

        #hidden

        #quiet
        impl #params #name #args #bounds {
            /// The kernel's CUDA source.
            pub fn source() -> #private::Result<::std::string::String> {
                #private::source::<Self>()
            }

            /// Compiles it into the cache, for `cpu`, `sim` or a GPU such as `sm_90`.
            pub fn compile(target: &str) -> #private::Result<::std::vec::Vec<u8>> {
                #private::compile::<Self>(target)
            }

            /// What it uses on the current device.
            pub fn attributes() -> #private::Result<#private::Attributes> {
                #private::attributes::<Self>()
            }

            // Device code that calls a kernel has a type error already, or else uses a `Launch`.
            #[doc(hidden)]
            pub fn __xp_tie<F>(_: #private::Probe<#private::NotDevice>, function: F) -> F {
                function
            }
        }

        #quiet
        impl #params #private::Kernel for #name #args #bounds {
            const NAME: &'static str = #label;
            const OPTIONS: &'static [&'static str] = &[#(#nvrtc),*];

            fn describe(#program: &mut #private::Program) -> #private::Entry {
                #private::Entry(#description, ::std::vec![#(#declarations),*])
            }
        }
    }
}
