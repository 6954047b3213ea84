//! How a launcher takes the parameters that kernels and fused functions have in common.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{GenericArgument, PathArguments, Type, parse_quote};

use crate::holes::program;
use crate::names::hidden;
use crate::options::Private;

/// A parameter that is given a whole array: a slice or a view.
pub(super) struct Whole {
    pub element: Type,
    pub writes: bool,
    /// The rank of a view.
    rank: Option<GenericArgument>,
    pub is_optional: bool,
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
    private: &Private,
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

/// If `ty` is an `Option`: of what. It is made the standard library's, for the same reason.
pub(super) fn optional(ty: &mut Type) -> Option<&mut Type> {
    let Type::Path(syn::TypePath { qself: None, path }) = bare(ty) else { return None };
    let last = path.segments.last().filter(|last| last.ident == "Option")?.clone();
    *path = parse_quote!(::core::option::#last);
    let PathArguments::AngleBracketed(args) = &mut path.segments.last_mut()?.arguments else {
        return None;
    };
    if let GenericArgument::Type(inner) = args.args.first_mut()? { Some(inner) } else { None }
}

/// The variable in which a launcher keeps whether an optional parameter has an argument.
pub(super) fn flag(name: &Ident) -> Ident {
    hidden(&format!("has_{}", name.unraw()), Span::call_site())
}

/// The description of a function that takes flags for its optional parameters, given that of the function itself. Each of
/// `optional` has a position, and whether the parameter is written.
pub(super) fn with_flags(description: TokenStream, optional: &[(usize, bool)]) -> TokenStream {
    if optional.is_empty() {
        return description;
    }
    let (called, program) = (hidden("called", Span::call_site()), program(Span::call_site()));
    let optional = optional.iter().map(|(position, writes)| quote!((#position, #writes)));
    quote!({ let #called = #description; #program.with_flags(#called, &[#(#optional),*]) })
}

impl Whole {
    pub(super) fn of(ty: &mut Type, private: &Private) -> Option<Self> {
        match optional(ty) {
            Some(inner) => {
                Self::plain(inner, private).map(|whole| Self { is_optional: true, ..whole })
            }
            None => Self::plain(ty, private),
        }
    }

    fn plain(ty: &mut Type, private: &Private) -> Option<Self> {
        let new =
            |element: &mut Type, mutable: bool, rank| match named(element, &["Atomic"], private)
                .as_ref()
                .and_then(|(_, args)| args.first())
            {
                Some(GenericArgument::Type(inner)) => {
                    Self { element: inner.clone(), writes: true, rank, is_optional: false }
                }
                _ => Self { element: element.clone(), writes: mutable, rank, is_optional: false },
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
    pub(super) fn bound(&self, private: &Private) -> TokenStream {
        let (element, access) = (&self.element, self.access());
        quote!(#private::#access<#element>)
    }

    fn access(&self) -> TokenStream {
        match (self.is_optional, self.writes) {
            (false, false) => quote!(Reads),
            (false, true) => quote!(Writes),
            (true, false) => quote!(MayRead),
            (true, true) => quote!(MayWrite),
        }
    }

    /// A statement that hands the argument to a `Packer`.
    pub(super) fn packing(
        &self,
        private: &Private,
        packer: &TokenStream,
        name: &Ident,
        at: Span,
    ) -> TokenStream {
        let (label, writes) = (name.unraw().to_string(), self.writes);
        if self.is_optional {
            let (flag, access, rank) =
                (flag(name), self.access(), crate::tree::optional(self.rank.as_ref()));
            return quote! {
                // SAFETY: the array is kept for the borrow's lifetime, and only the launch uses it.
                let #flag = #packer.optional(#label, unsafe { #private::#access::strided(&#name) }, #writes, #rank);
            };
        }
        match &self.rank {
            None => quote_spanned!(at=> #packer.slice(#label, &#name, #writes);),
            Some(rank) => quote_spanned!(at=> #packer.view(#label, &#name, #writes, #rank);),
        }
    }
}
