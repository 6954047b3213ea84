//! `f::dynamic`: a generic fused function for arrays whose dtypes are known only at run time. It picks the instance by
//! trying each dtype for each type parameter.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, Signature, Type};

use super::fuse::{Param, Passing, Results, storable};
use super::quiet;
use crate::names::hidden;
use crate::options::Private;

/// With more type parameters, rustc would have too many combinations to check.
const MOST_TYPES: usize = 2;

/// Each variant of `DType` that is a number, and its type.
fn numbers(private: &Private) -> Vec<(Ident, TokenStream)> {
    let ident = |name: &str| Ident::new(name, Span::call_site());
    let own = [
        ("F8E4M3", "f8e4m3"),
        ("F8E5M2", "f8e5m2"),
        ("F16", "f16"),
        ("BF16", "bf16"),
        ("C64", "Complex32"),
        ("C128", "Complex64"),
    ];
    let own = own
        .map(|(variant, name)| (ident(variant), ident(name)))
        .map(|(variant, name)| (variant, quote!(#private::#name)));
    let primitives = ["Bool", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F32", "F64"];
    let primitives = primitives.map(|variant| (ident(variant), ident(&variant.to_lowercase())));
    primitives
        .map(|(variant, name)| (variant, quote!(::core::primitive::#name)))
        .into_iter()
        .chain(own)
        .collect()
}

fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), names),
        TokenTree::Ident(name) => names.contains(&&name),
        _ => false,
    })
}

/// `None` if the function has no such form: it needs one or two type parameters and no others, and each must be the
/// element type of some parameter. In the other parameters they may not stand at all.
pub(super) fn expand(
    private: &Private,
    signature: &Signature,
    params: &[Param],
    results: &Results,
) -> Option<TokenStream> {
    let types: Vec<_> = signature.generics.type_params().map(|param| &param.ident).collect();
    if !(1..=MOST_TYPES).contains(&types.len()) || types.len() != signature.generics.params.len() {
        return None;
    }
    let is_generic = |ty: &Type| mentions(ty.to_token_stream(), &types);
    // `T`, or a type such as `T::Sum`.
    let head = |ty: &Type| match ty {
        Type::Path(syn::TypePath { qself: None, path }) => Some((
            types.iter().position(|name| path.segments[0].ident == **name)?,
            path.segments.len() == 1,
        )),
        _ => None,
    };
    let [arguments, instance, dtypes] =
        ["arguments", "instance", "dtypes"].map(|name| hidden(name, Span::call_site()));
    let (mut inputs, mut statements, mut lists) =
        (Vec::new(), Vec::new(), vec![Vec::new(); types.len()]);
    for Param { name, element, passings, .. } in params {
        let Passing { bound, statement } = &passings[0][0];
        if !is_generic(element.as_ref()?) {
            inputs.push(quote!(#name: impl #bound));
            statements.push(statement.clone());
            continue;
        }
        let (position, is_itself) = head(element.as_ref()?)?;
        lists[position].extend(is_itself.then(|| quote!(#private::Input::shared_arg(&#name))));
        inputs.push(quote!(#name: impl #private::Input));
        statements.push(quote! {
            // SAFETY: this function has the argument alone.
            #arguments.dynamic(#instance, unsafe { #private::Input::arg(&#name) });
        });
    }
    if lists.iter().any(Vec::is_empty)
        || results.types.iter().any(|ty| is_generic(ty) && head(ty).is_none())
    {
        return None;
    }
    let arrays = results.types.iter().map(|ty| {
        if is_generic(ty) { quote!(#private::DynArray) } else { quote!(#private::Array<#ty>) }
    });
    let naming = results.types.iter().map(|ty| match is_generic(ty) {
        true => quote!(#arguments.dynamic_result(#instance)?;),
        false => quote!(#arguments.result::<#ty>();),
    });

    let (name, numbers) = (&signature.ident, numbers(private));
    let combinations = types.iter().fold(vec![(quote!(), quote!())], |so_far, _| {
        let longer = |(pattern, tys): &(TokenStream, TokenStream)| {
            numbers
                .iter()
                .map(|(variant, ty)| {
                    (quote!(#pattern #private::DType::#variant,), quote!(#tys #ty,))
                })
                .collect::<Vec<_>>()
        };
        so_far.iter().flat_map(longer).collect()
    });
    let arms = combinations.iter().map(
        |(pattern, tys)| quote!([#pattern] => (&#private::Probe::<#name<#tys>>::NEW).instance(),),
    );
    let (label, unsafety, quiet, units) =
        (name.unraw().to_string(), signature.unsafety, quiet(), types.iter().map(|_| quote!(())));
    let storable =
        storable(&Generics::default(), results.types.iter().filter(|ty| !is_generic(ty)), private);
    let (arrays, returned) = (results.together(arrays), results.returned(&quote!(#instance)));
    Some(quote! {
        #quiet
        impl #name<#(#units),*> {
            /// Calls the instance that suits the dtypes of the arrays. A number is converted to its parameter's type.
            pub #unsafety fn dynamic<'__xp_argument>(#(#inputs),*) -> #private::Result<#arrays> #storable {
                use #private::{Admitted as _, NotAdmitted as _};
                let #instance = #private::Instance::for_arguments(#label, [#(&[#(#lists),*]),*], |#dtypes| match #dtypes {
                    #(#arms)*
                    _ => ::core::option::Option::None,
                })?;
                let mut #arguments = #private::Arguments::new();
                #(#statements)*
                #(#naming)*
                #returned
            }
        }
    })
}
