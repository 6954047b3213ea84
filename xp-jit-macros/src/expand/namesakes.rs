//! Refuses the `impl` of a device trait for a type that has a method of its own under the name of one of the trait's, unless
//! device code has that method too. rustc would call the type's method, and device code the trait's.
//!
//! An `impl` does not show the trait's default methods. So each device trait comes with a macro of the same name, which is
//! imported along with it, and which the `impl` calls.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, ItemImpl, ItemTrait, Path, TraitItem, TraitItemFn, Type, Visibility};

use super::quiet;
use crate::options::Private;
use crate::{bounds, names};

/// A hidden method of the trait that hands a closure arguments for the method, and the macro's check that uses it. The
/// arguments decide the types of the closures that the method takes.
fn of_method(method: &TraitItemFn) -> (TokenStream, TokenStream) {
    let (signature, name, quiet) = (&method.sig, &method.sig.ident, quiet());
    let (helper, label) = (format_ident!("__xp_arguments_{name}"), name.unraw().to_string());
    let types =
        signature.inputs.iter().zip(bounds::callable_params(signature)).map(|(input, callable)| {
            match input {
                FnArg::Receiver(syn::Receiver { ty, .. })
                | FnArg::Typed(syn::PatType { ty, .. }) => {
                    callable.unwrap_or_else(|| Type::clone(ty))
                }
            }
        });
    let arguments: Vec<_> =
        (0..signature.inputs.len()).map(|at| format_ident!("argument{at}")).collect();
    let conditions: Vec<_> =
        method.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
    let (lifetimes, unsafety) = (signature.generics.lifetimes(), signature.unsafety);
    let declaration = quote! {
        #(#conditions)*
        #[doc(hidden)]
        #quiet
        fn #helper<#(#lifetimes),*>(_: impl FnOnce(#(#types),*)) where Self: Sized {}
    };
    let check = quote! {
        #(#conditions)*
        <Self as $implemented>::#helper(|#(#arguments),*| #unsafety {
            let pair = $private::Namesakes(<Self as $implemented>::#name, Self::#name);
            pair.expect_known($private::Probe::<$private::Lookup<{ $private::name_hash(#label) }, Self>>::NEW)(#(#arguments),*);
        });
    };
    (declaration, check)
}

/// The hidden methods that a trait needs for the checks, and its macro.
pub(super) fn checker(definition: &ItemTrait) -> (Vec<TokenStream>, TokenStream) {
    let methods = definition.items.iter().filter_map(|item| match item {
        TraitItem::Fn(method) => Some(of_method(method)),
        _ => None,
    });
    let (helpers, checks): (Vec<_>, Vec<_>) = methods.unzip();
    let (name, visibility, at) = (&definition.ident, &definition.vis, definition.ident.span());
    // An exported macro stands at the root of its crate, where its name must be the only one.
    let place =
        BuildHasherDefault::<DefaultHasher>::default().hash_one((names::file(at), names::line(at)));
    let own = format_ident!("__xp_trait_{name}_{place}");
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let checker = quote! {
        #[doc(hidden)]
        #[allow(non_local_definitions, unused_macros)]
        #export
        macro_rules! #own {
            (check $private:ident, $implemented:path) => { #(#checks)* };
            (keep $($code:tt)*) => { $($code)* };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #visibility use #own as #name;
    };
    (helpers, checker)
}

/// The body of a method of the `impl`, which runs the checks. It stands within `with_macro_of`.
pub(super) fn check(private: &Private, block: &ItemImpl, implemented: &Path) -> TokenStream {
    let is_generic = |ty: &syn::TypePath| {
        block.generics.type_params().any(|param| ty.path.is_ident(&param.ident))
    };
    if matches!(&*block.self_ty, Type::Path(ty) if is_generic(ty)) {
        return quote!({});
    }
    quote!({
        use #private::{self as __xp_private, Differing as _};
        __xp_trait!(check __xp_private, #implemented);
    })
}
