//! Gives device code the `PartialEq`, `PartialOrd`, `Ord` and `Clone` of a struct or an enum, if those are derived.
//!
//! An `impl` that is written by hand may do anything, so it must not be taken for a derived one. But rustc shows a derive macro
//! neither the other names in its list nor any `impl`. So the list is read from the source file. Where that cannot be done, as
//! for a type that a macro declares, nothing counts as derived.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Path, Token, Visibility, parse_quote};

use crate::bounds::with_plain_values;
use crate::names;
use crate::options::Private;

/// The most lines of attributes and comments that are looked at.
const MOST_LINES: usize = 200;

/// The names in the `derive` attributes of what comes before a type's name.
fn derives_in(head: ParseStream) -> syn::Result<Vec<String>> {
    let attrs = head.call(Attribute::parse_outer)?;
    head.parse::<Visibility>()?;
    if head.parse::<Option<Token![struct]>>()?.is_none() {
        head.parse::<Token![enum]>()?;
    }
    let mut found = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("derive")) {
        found.extend(
            attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?
                .iter()
                .map(names::last),
        );
    }
    Ok(found)
}

fn derived_traits(item: &DeriveInput) -> Option<Vec<String>> {
    let span = item.ident.span().unwrap();
    let source = std::fs::read_to_string(span.local_file()?).ok()?;
    let lines: Vec<_> = source.lines().take(span.line()).collect();
    let (last, earlier) = lines.split_last()?;
    let start = last.char_indices().nth(span.column().checked_sub(1)?)?.0;
    let (before, rest) = last.split_at(start);
    rest.starts_with(&item.ident.to_string()).then_some(())?;
    // A line that ends an earlier item ends the attributes. Not all of a list that is broken into lines parses by itself.
    let is_end = |line: &&str| {
        !line.trim_start().starts_with("//") && line.trim_end().ends_with([';', '{', '}'])
    };
    let count = earlier.iter().rev().take(MOST_LINES).take_while(|line| !is_end(line)).count();
    let parses = |first: usize| {
        derives_in.parse_str(&format!("{}\n{before}", earlier[first..].join("\n"))).ok()
    };
    (earlier.len() - count..=earlier.len()).find_map(parses)
}

pub(super) fn expand(item: &DeriveInput, private: &Private) -> TokenStream {
    let fields: Vec<_> = match &item.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    let (name, mut all) = (&item.ident, TokenStream::new());
    let method = |name: &str| quote!(#private::Method<{ #private::name_hash(#name) }>);
    let described_by = |function: TokenStream| {
        quote! {
            type Takes = #private::takes::Shared;
            type Types = ();

            fn describe(_: &mut #private::Program) -> #private::Called {
                #private::Called::#function()
            }
        }
    };
    let listed = derived_traits(item).unwrap_or_default();
    for derived in &listed {
        let (own, of_fields, body) = match derived.as_str() {
            "PartialEq" | "PartialOrd" | "Ord" => {
                let marker = quote::format_ident!("{derived}");
                let compared = quote!(#private::Compared<#private::ops::#marker>);
                (compared.clone(), compared, quote!())
            }
            "Clone" => (method("clone"), quote!(::core::marker::Copy), described_by(quote!(copy))),
            _ => continue,
        };
        // A bound with a lifetime of its own is checked only where the `impl` is used.
        let mut generics = with_plain_values(&item.generics, private);
        let needs = fields.iter().map(|syn::Field { ty, .. }| -> syn::WherePredicate {
            parse_quote!(for<'__xp> #ty: #of_fields)
        });
        generics.make_where_clause().predicates.extend(needs);
        let (params, args, bounds) = generics.split_for_impl();
        all.extend(quote! {
            #[diagnostic::do_not_recommend]
            impl #params #own for #name #args #bounds { #body }
        });
        if derived == "Ord" {
            let (own, body) = (method("cmp"), described_by(quote!(order)));
            all.extend(quote!(#[diagnostic::do_not_recommend] impl #params #own for #name #args #bounds { #body }));
        } else if derived == "Clone" && !listed.iter().any(|name| name == "Copy") {
            all.extend(
                quote!(impl #params #private::ClonedByCopy<Self> for #name #args #bounds {}),
            );
        }
    }
    all
}
