//! How a launcher takes the parameters that kernels and fused functions have in common.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{GenericArgument, PathArguments, Type, parse_quote};

/// A parameter that is given a whole array: a slice or a view.
pub(super) struct Whole {
    pub element: Type,
    pub writes: bool,
    /// The rank of a view.
    rank: Option<GenericArgument>,
}

pub(super) fn bare(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            bare(elem)
        }
        _ => ty,
    }
}

/// If `ty` is a reference: to what, and whether it is mutable.
pub(super) fn referent(ty: &mut Type) -> Option<(&mut Type, bool)> {
    let Type::Reference(reference) = bare(ty) else { return None };
    Some((bare(&mut reference.elem), reference.mutability.is_some()))
}

/// If `ty` has one of these names: which, and its arguments other than lifetimes. It is replaced by
/// xp's own type of that name, so that what is packed is what the IR declares.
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

impl Whole {
    pub(super) fn of(ty: &mut Type, private: &TokenStream) -> Option<Self> {
        let new =
            |element: &mut Type, mutable: bool, rank| match named(element, &["Atomic"], private)
                .as_ref()
                .and_then(|(_, args)| args.first())
            {
                Some(GenericArgument::Type(inner)) => {
                    Self { element: inner.clone(), writes: true, rank }
                }
                _ => Self { element: element.clone(), writes: mutable, rank },
            };
        if let Some((referent, mutable)) = referent(ty) {
            let Type::Slice(slice) = referent else { return None };
            return Some(new(&mut slice.elem, mutable, None));
        }
        let (name, mut args) = named(ty, &["View", "ViewMut"], private)?;
        let [GenericArgument::Type(element), rank] = &mut args[..] else { return None };
        let whole = new(element, name == "ViewMut", Some(rank.clone()));
        *ty = parse_quote!(#private::#name<'_, #element, #rank>);
        Some(whole)
    }

    /// The trait that the argument's type must have.
    pub(super) fn bound(&self, private: &TokenStream) -> TokenStream {
        let element = &self.element;
        if self.writes {
            quote!(#private::Writes<#element>)
        } else {
            quote!(#private::Reads<#element>)
        }
    }

    /// A statement that hands the argument to a `Packer`.
    pub(super) fn packing(&self, packer: &TokenStream, name: &Ident, at: Span) -> TokenStream {
        let (label, writes) = (name.unraw().to_string(), self.writes);
        match &self.rank {
            None => quote_spanned!(at=> #packer.slice(#label, &#name, #writes);),
            Some(rank) => quote_spanned!(at=> #packer.view(#label, &#name, #writes, #rank);),
        }
    }
}
