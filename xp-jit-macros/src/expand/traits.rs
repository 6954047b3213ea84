//! `#[device]` on a trait, and on the `impl` of a trait.
//!
//! Each method of a device trait gets a hidden sibling, through which device code finds it (`front::rust::traits` in xp-jit).
//! The standard library's traits cannot have those, so an `impl` of one is accompanied by an `impl` of one of xp's.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, Error, ImplItem, ImplItemFn, ItemImpl, ItemTrait, Path, Signature, TraitItem,
    Type, parse_quote,
};

use super::device::{method_description, takes};
use super::{namesakes, quiet, rule};
use crate::bounds::{self, with_values};
use crate::holes::program;
use crate::names;
use crate::options::{Options, Private};
use crate::parse::with_macro_of;

/// A hidden method without a default. An `impl` without the attribute might replace a default method unnoticed.
fn reminder(body: TokenStream) -> TokenStream {
    quote! {
        #[doc(hidden)]
        fn put_xp_device_on_this_impl() where Self: Sized #body
    }
}

/// The sibling of a method.
fn sibling(
    private: &Private,
    (attrs, signature, block): (&[Attribute], &Signature, Option<&Block>),
) -> TokenStream {
    let name = names::sibling(&signature.ident.unraw().to_string(), signature.ident.span());
    let (takes, program, quiet) = (takes(signature), program(Span::call_site()), quiet());
    let body = block.map_or(quote!(;), |block| {
        let description = method_description(private, (attrs, signature, block));
        quote!({ #private::Sibling::new(|#program: &mut #private::Program| -> #private::Called { #description }) })
    });
    let (conditions, lifetimes) =
        (attrs.iter().filter(|attr| attr.path().is_ident("cfg")), signature.generics.lifetimes());
    quote! {
        #(#conditions)*
        #[doc(hidden)]
        #quiet
        fn #name<#(#lifetimes),*>(&self) -> #private::Sibling<#private::takes::#takes, impl Fn(&mut #private::Program) -> #private::Called + Copy>
        where
            Self: #private::Value
        #body
    }
}

pub(super) fn definition(options: &Options, mut definition: ItemTrait) -> TokenStream {
    let private = &options.private;
    definition.generics = with_values(&definition.generics, private);
    bounds::add_operators(&mut definition.supertraits, &parse_quote!(Self), private);
    let mut more = vec![reminder(quote!(;))];
    let (helpers, checker) = namesakes::checker(&definition);
    more.extend(helpers);
    for item in &mut definition.items {
        match item {
            TraitItem::Fn(method) => {
                more.push(sibling(private, (&method.attrs, &method.sig, method.default.as_ref())))
            }
            TraitItem::Type(syn::TraitItemType { ident, bounds: own, colon_token, .. }) => {
                bounds::add_operators(own, &parse_quote!(Self::#ident), private);
                own.push(parse_quote!(#private::Value));
                colon_token.get_or_insert_default();
            }
            _ => {}
        }
    }
    definition.items.extend(more.into_iter().map(TraitItem::Verbatim));
    let refusal = rule::refusal(options);
    quote!(#refusal #[allow(unstable_name_collisions)] #definition #checker)
}

fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

pub(super) fn implementation(options: &Options, mut block: ItemImpl) -> TokenStream {
    let (private, refusal) = (&options.private, rule::refusal(options));
    let path = block.trait_.clone().expect("it implements a trait").1;
    if let Some(own) = of_the_standard_library(private, &block, &path) {
        return quote!(#refusal #[allow(unstable_name_collisions)] #block #own);
    }
    if let Type::Reference(reference) = &*block.self_ty {
        let message = "a device trait cannot be implemented for a reference; implement it for the type, with methods that take `&self`";
        return Error::new_spanned(reference, message).into_compile_error();
    }
    let mut more = vec![reminder(namesakes::check(private, &block, &path))];
    more.extend(
        methods(&block)
            .map(|method| sibling(private, (&method.attrs, &method.sig, Some(&method.block)))),
    );
    block.items.push(ImplItem::Verbatim(quote!(__xp_trait! { keep #(#more)* })));
    block.generics = with_values(&block.generics, private);
    let block = with_macro_of(private, &path, quote!(#[allow(unstable_name_collisions)] #block));
    quote!(#refusal const _: () = #block;)
}

/// Writes out `Self::Output` and the like, which mean nothing in the `impl` of another trait.
struct AssociatedTypes<'a>(&'a ItemImpl);

impl VisitMut for AssociatedTypes<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let named = |item: &ImplItem| match item {
            ImplItem::Type(syn::ImplItemType { ident, ty: own, .. })
                if ty.to_token_stream().to_string() == format!("Self :: {ident}") =>
            {
                Some(own.clone())
            }
            _ => None,
        };
        match self.0.items.iter().find_map(named) {
            Some(own) => *ty = own,
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// What gives device code the methods of an `impl` of one of the standard library's traits, or `None` for another trait.
fn of_the_standard_library(
    private: &Private,
    block: &ItemImpl,
    path: &Path,
) -> Option<TokenStream> {
    let (operator, name) = (bounds::operator(path), names::last(path));
    if operator.is_none()
        && !["Index", "IndexMut", "Clone", "Default", "Eq", "Ord"].contains(&name.as_str())
    {
        return None;
    }
    let (generics, owner) = (with_values(&block.generics, private), &block.self_ty);
    let ((params, _, bounds), program, quiet) =
        (generics.split_for_impl(), program(Span::call_site()), quiet());
    let mut all = TokenStream::new();
    if let (
        "Index",
        Some(syn::PathSegment { arguments: syn::PathArguments::AngleBracketed(index), .. }),
    ) = (&*name, path.segments.last())
    {
        all.extend(quote!(#[diagnostic::do_not_recommend] impl #params #private::IndexedBy #index for #owner #bounds {}));
    }
    // The host evaluates `default` itself.
    for method in methods(block).filter(|_| name != "Default") {
        let mut method = method.clone();
        AssociatedTypes(block).visit_impl_item_fn_mut(&mut method);
        let (label, signature) = (method.sig.ident.unraw().to_string(), &method.sig);
        if ["ne", "lt", "le", "gt", "ge"].contains(&label.as_str()) {
            let message =
                "device code compares only with `eq` and `partial_cmp`; remove this method";
            return Some(Error::new_spanned(&signature.ident, message).into_compile_error());
        }
        let description = method_description(private, (&method.attrs, signature, &method.block));
        let (takes, lifetimes) = (takes(signature), signature.generics.lifetimes());
        let describe = quote!(<#(#lifetimes),*>(#program: &mut #private::Program) -> #private::Called { #description });
        let (own, body) = match &operator {
            Some((marker, right)) => {
                let right = right.map_or(quote!(Self), ToTokens::to_token_stream);
                (
                    quote!(#private::Operator<#private::ops::#marker, #right>),
                    quote!(fn describe_operator #describe),
                )
            }
            None => (
                quote!(#private::Method<{ #private::name_hash(#label) }>),
                quote! {
                    type Takes = #private::takes::#takes;
                    type Types = ();

                    fn describe #describe
                },
            ),
        };
        all.extend(quote!(#quiet #[diagnostic::do_not_recommend] impl #params #own for #owner #bounds { #body }));
    }
    Some(all)
}
