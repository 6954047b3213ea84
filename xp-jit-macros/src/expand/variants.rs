//! `#[derive(Value)]` for an enum. Device code sees the position of its variant, and then the fields of all variants.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DataEnum, DeriveInput, Fields};

use super::quiet;
use crate::bounds::with_plain_values;
use crate::names::{self, hidden};
use crate::options::Private;

/// The type in which the discriminants are computed.
fn discriminant_type(item: &DeriveInput) -> TokenStream {
    let lists = item
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
        .filter_map(|attr| attr.meta.require_list().ok());
    let mut words = lists.flat_map(|list| list.tokens.clone());
    words
        .find(|word| word.to_string().starts_with(['i', 'u']))
        .map_or(quote!(isize), |ty| quote!(#ty))
}

pub(super) fn expand(item: &DeriveInput, data: &DataEnum, private: &Private) -> TokenStream {
    let (name, generics, quiet) =
        (&item.ident, with_plain_values(&item.generics, private), quiet());
    let ((params, args, bounds), label) = (generics.split_for_impl(), name.unraw().to_string());
    let [
        mut variants,
        mut declared,
        mut as_values,
        mut constants,
        mut positions,
        mut packed,
        mut constructors,
    ] = [const { Vec::<TokenStream>::new() }; 7];
    // Discriminants count on from the last one that is written.
    let (mut written, mut since) = (quote!(0), 0i128);
    let integer = discriminant_type(item);
    for (position, variant) in data.variants.iter().enumerate() {
        let (ident, own) = (&variant.ident, variant.ident.unraw().to_string());
        if let Some((_, value)) = &variant.discriminant {
            (written, since) = (quote!(::core::convert::identity::<#integer>(#value) as i128), 0);
        }
        variants.push(quote!((#own, i128::wrapping_add(#written, #since))));
        since += 1;

        let (first, members): (_, Vec<_>) = (declared.len(), variant.fields.members().collect());
        let bindings: Vec<_> =
            (0..members.len()).map(|at| hidden(&format!("field{at}"), Span::call_site())).collect();
        // All errors about a field are at its type, and the same, so rustc shows one.
        let of: Vec<_> = variant
            .fields
            .iter()
            .map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as #private::Value>))
            .collect();
        for (member, of) in members.iter().zip(&of) {
            let field = format!("{own}.{}", names::member(member));
            declared.push(quote!((#field, #of::declare(program))));
            as_values.push(of.clone());
            packed.push(quote!(packer.field_if(if let Self::#ident { #member: field, .. } = self { Some(field) } else { None })?;));
        }
        let fields = quote!(::std::vec![#(#of::constant(#bindings, program)),*]);
        constants.push(
            quote!(Self::#ident { #(#members: #bindings),* } => ([#position, #first], #fields),),
        );
        positions.push(quote!(Self::#ident { .. } => #position as u32,));
        constructors.extend(matches!(variant.fields, Fields::Unnamed(_)).then(|| quote! {
            #[diagnostic::do_not_recommend]
            impl #params #private::Method<{ #private::name_hash(#own) }> for #name #args #bounds {
                type Takes = #private::takes::Owned;
                type Types = ();

                fn describe(program: &mut #private::Program) -> #private::Called {
                    #private::Called::variant::<Self>(program, #own)
                }
            }
        }));
    }
    if integer.to_string().ends_with("128") {
        return syn::Error::new_spanned(
            integer,
            "device code has no 128-bit integers; use `i64` or `u64`",
        )
        .into_compile_error();
    }
    quote! {
        #(#constructors)*

        #quiet
        #[diagnostic::do_not_recommend]
        // SAFETY: it declares and packs the position of its variant, and then all fields in one order.
        unsafe impl #params #private::Value for #name #args #bounds {
            const ALIGN: usize = #private::Packer::widest(&[<u32 as #private::Value>::ALIGN #(, #as_values::ALIGN)*]);
            const HAS_WRITABLE_SLICE: bool = false #(|| #as_values::HAS_WRITABLE_SLICE)*;

            fn declare(program: &mut #private::Program) -> #private::Type {
                program.enumeration::<Self>(#label, &[#(#variants),*], |program| ::std::vec![#(#declared),*])
            }

            fn constant(&self, program: &mut #private::Program) -> #private::Constant {
                let (places, fields) = match self { #(#constants)* };
                // SAFETY: those are the variant's fields in order, and where they begin.
                unsafe { program.variant::<Self>(places, fields) }
            }

            fn pack<'xp>(&'xp self, packer: &mut #private::Packer<'xp>) -> #private::Result<()> {
                use ::core::option::Option::{None, Some};
                packer.variant(match self { #(#positions)* });
                #(#packed)*
                ::core::result::Result::Ok(())
            }
        }
    }
}
