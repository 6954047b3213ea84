//! `#[derive(Value)]` and `#[derive(Storable)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Result};

use super::{derived, quiet, ties, variants};
use crate::bounds::with_plain_values;
use crate::names;
use crate::options::{Attribute, Options, Private};

pub(crate) fn derive(item: TokenStream, storable: bool) -> TokenStream {
    let expand = || {
        let (item, mut options): (DeriveInput, _) = (syn::parse2(item)?, Options::default());
        for attr in item.attrs.iter().filter(|attr| attr.path().is_ident("xp")) {
            options.read(attr.meta.require_list()?.tokens.clone(), Attribute::Derive)?;
        }
        let private = &options.private;
        let (value, stored) = match &item.data {
            Data::Struct(data) => (
                structure(&item, &data.fields, private),
                storable.then(|| stored(&item, &data.fields, private)),
            ),
            Data::Enum(data) if !data.variants.is_empty() => {
                let message = "an array cannot hold an enum, since not all bytes are one; store an integer, and derive `xp::Value`";
                (
                    variants::expand(&item, data, private),
                    storable.then(|| Err(Error::new(item.ident.span(), message))),
                )
            }
            _ => {
                return Err(Error::new(
                    item.ident.span(),
                    "device code has only structs, and enums that have variants",
                ));
            }
        };
        let common = common(&item, private);
        let stored = stored.map(|stored| stored.unwrap_or_else(Error::into_compile_error));
        Ok(quote!(#common #value #stored))
    };
    expand().unwrap_or_else(Error::into_compile_error)
}

/// What structs and enums both get.
fn common(item: &DeriveInput, private: &Private) -> TokenStream {
    let (name, generics) = (&item.ident, with_plain_values(&item.generics, private));
    let (params, args, bounds) = generics.split_for_impl();
    // A type with parameters is checked when a kernel is generated.
    let no_drop = item.generics.params.is_empty().then(|| {
        quote_spanned! {Span::call_site().located_at(name.span())=>
            const _: () = ::core::assert!(!::core::mem::needs_drop::<#name>(), "device code runs no `Drop`; call a method instead");
        }
    });
    let derived = derived::expand(item, private);
    quote! {
        #no_drop
        #derived

        #[diagnostic::do_not_recommend]
        impl #params #private::Receiver for #name #args #bounds {
            type Methods = Self;
            type Base = Self;
            type Owned = Self;
            type Held = #private::held::Itself;
        }
    }
}

fn structure(item: &DeriveInput, fields: &Fields, private: &Private) -> TokenStream {
    let (name, generics, quiet) =
        (&item.ident, with_plain_values(&item.generics, private), quiet());
    let (params, args, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.members().collect();
    let (label, labels) = (name.unraw().to_string(), members.iter().map(names::member));
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    // All errors about a field are at its type, and the same, so rustc shows one.
    let of: Vec<_> =
        types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as #private::Value>)).collect();
    let constructor = matches!(fields, Fields::Unnamed(_)).then(|| {
        let ties = ties(private, &[quote!(fn(#(#types),*) -> Self), quote!()], quote!(Self));
        quote! {
            #quiet
            impl #params #name #args #bounds {
                #ties
            }

            #[diagnostic::do_not_recommend]
            impl #params #private::Callee for #name #args #bounds {
                fn describe(program: &mut #private::Program) -> #private::Called {
                    #private::Called::constructor::<Self>(program)
                }
            }
        }
    });
    quote! {
        #constructor

        #quiet
        #[diagnostic::do_not_recommend]
        // SAFETY: it declares and packs its fields in one order.
        unsafe impl #params #private::Value for #name #args #bounds {
            const ALIGN: usize = #private::Packer::widest(&[::core::mem::align_of::<Self>() #(, #of::ALIGN)*]);
            const HAS_WRITABLE_SLICE: bool = false #(|| #of::HAS_WRITABLE_SLICE)*;

            fn declare(program: &mut #private::Program) -> #private::Type {
                program.structure::<Self>(#label, |program| ::std::vec![#((#labels, #of::declare(program))),*])
            }

            fn constant(&self, program: &mut #private::Program) -> #private::Constant {
                let fields = ::std::vec![#(#of::constant(&self.#members, program)),*];
                // SAFETY: those are its fields, in order.
                unsafe { program.aggregate::<Self>(fields) }
            }

            fn pack<'xp>(&'xp self, packer: &mut #private::Packer<'xp>) -> #private::Result<()> {
                #(packer.aligned(#of::ALIGN, |packer| #of::pack(&self.#members, packer))?;)*
                ::core::result::Result::Ok(())
            }
        }
    }
}

fn stored(item: &DeriveInput, fields: &Fields, private: &Private) -> Result<TokenStream> {
    let name = &item.ident;
    let reprs = item.attrs.iter().filter(|attr| attr.path().is_ident("repr"));
    let words: Vec<_> = reprs
        .filter_map(|attr| attr.meta.require_list().ok())
        .flat_map(|list| list.tokens.clone())
        .map(|word| word.to_string())
        .collect();
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    if !(has("C") || has("transparent")) || has("packed") {
        return Err(Error::new(
            name.span(),
            "a struct in an array needs `#[repr(C)]`, without `packed`",
        ));
    } else if let Some(param) = item.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            param,
            "a struct in an array cannot borrow; derive `xp::Value`",
        ));
    }
    let mut generics = item.generics.clone();
    generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(syn::parse_quote!(#private::Field)));
    let (params, args, bounds) = generics.split_for_impl();
    // All errors about a field are at its type, and the same, so rustc shows one.
    let of: Vec<_> = fields
        .iter()
        .map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as #private::Field>))
        .collect();
    let members: Vec<_> = fields.members().collect();
    let labels = members.iter().map(|member| match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => format!("f{}", position.index),
    });
    // A type with parameters is checked where it is used.
    let check = item
        .generics
        .params
        .is_empty()
        .then(|| quote!(const _: #private::DType = <#name as #private::Storable>::DTYPE;));
    Ok(quote! {
        #check

        #[diagnostic::do_not_recommend]
        // SAFETY: its fields are numbers, or made of them.
        unsafe impl #params #private::Plain for #name #args #bounds {}

        #[diagnostic::do_not_recommend]
        // SAFETY: it is laid out as in C, and its fields are such too.
        unsafe impl #params #private::Field for #name #args #bounds {
            const FILLED: usize = 0 #(+ #of::FILLED)*;
            const HAS_BOOLS: bool = false #(|| #of::HAS_BOOLS)*;

            fn mark(bytes: &mut [#private::Byte]) {
                #(#of::mark(&mut bytes[::core::mem::offset_of!(Self, #members)..]);)*
            }

            fn anatomy() -> #private::Anatomy {
                #private::Anatomy::Struct(::std::vec![#((#labels, ::core::mem::offset_of!(Self, #members), #of::anatomy())),*])
            }
        }

        // SAFETY: the dtype is made from the type.
        unsafe impl #params #private::Storable for #name #args #bounds {
            const DTYPE: #private::DType = #private::DType::Struct(&const { #private::StructType::of::<Self>() });
        }

        #[diagnostic::do_not_recommend]
        impl #params #private::Printed for #name #args #bounds {
            type Read = Self;

            fn read(reader: &mut #private::Reader) -> Self {
                reader.take()
            }
        }
    })
}
