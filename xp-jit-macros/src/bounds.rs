//! What the generic parameters of device code must provide, beyond what the user has written.

use crate::options::Private;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericArgument, Generics, Path, PathArguments, Signature, Token, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// If the path is that of one of the standard library's operators, or `From`: its type in `ops`, and its right operand if that is named.
pub(crate) fn operator(path: &Path) -> Option<(Ident, Option<&Type>)> {
    let last = path.segments.last()?;
    let name = last.ident.to_string();
    let is_operator = BINARY.contains(&name.trim_end_matches("Assign"))
        || ["Neg", "Not", "PartialEq", "PartialOrd", "From"].contains(&&*name);
    let right = match &last.arguments {
        PathArguments::AngleBracketed(list) => list
            .args
            .iter()
            .find_map(|one| if let GenericArgument::Type(ty) = one { Some(ty) } else { None }),
        _ => None,
    };
    is_operator.then(|| (last.ident.clone(), right))
}

/// Adds to the bounds of `owner` that device code has each operator that they name.
pub(crate) fn add_operators(bounds: &mut Bounds, owner: &Type, private: &Private) {
    let mut more = Vec::<TypeParamBound>::new();
    for bound in bounds.iter() {
        let TypeParamBound::Trait(syn::TraitBound { path, lifetimes, .. }) = bound else {
            continue;
        };
        let (name, right) = match (operator(path), crate::names::last(path).as_str()) {
            (Some(found), _) => found,
            (None, "Eq") => (format_ident!("PartialEq"), None),
            (None, "Ord") => (format_ident!("PartialOrd"), None),
            _ => continue,
        };
        let right = right.unwrap_or(owner);
        more.push(parse_quote!(#lifetimes #private::Operator<#private::ops::#name, #right>));
        more.extend((name == "PartialOrd").then(
            || parse_quote!(#lifetimes #private::Operator<#private::ops::PartialEq, #right>),
        ));
    }
    bounds.extend(more);
}

/// The type of a function pointer that satisfies a bound such as `Fn(f32) -> f32`, if there is such a bound.
fn pointer_for(bounds: &Bounds) -> Option<Type> {
    bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(syn::TraitBound { path, lifetimes, .. }) = bound else {
            return None;
        };
        let PathArguments::Parenthesized(arguments) = &path.segments.last()?.arguments else {
            return None;
        };
        Some(parse_quote!(#lifetimes fn #arguments))
    })
}

/// The same for a type parameter, whose bounds may be in the `where` clause.
pub(crate) fn callable_bound(name: &Ident, generics: &Generics) -> Option<Type> {
    let own =
        generics.type_params().filter(|param| param.ident == *name).map(|param| &param.bounds);
    let later = generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(
        |predicate| match predicate {
            WherePredicate::Type(syn::PredicateType {
                bounded_ty: Type::Path(ty), bounds, ..
            }) if ty.path.is_ident(name) => Some(bounds),
            _ => None,
        },
    );
    own.chain(later).find_map(pointer_for)
}

/// For each parameter that takes a closure, a type that can stand for it wherever its own cannot be named.
pub(crate) fn callable_params(signature: &Signature) -> Vec<Option<Type>> {
    fn stand_in(ty: &Type, generics: &Generics) -> Option<Type> {
        match ty {
            Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
                stand_in(elem, generics)
            }
            Type::Reference(reference) => {
                let elem = stand_in(&reference.elem, generics)?.into();
                Some(syn::TypeReference { elem, ..reference.clone() }.into())
            }
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => pointer_for(bounds),
            Type::BareFn(_) => Some(ty.clone()),
            Type::Path(path) => callable_bound(path.path.get_ident()?, generics),
            _ => None,
        }
    }
    let of = |input: &FnArg| {
        if let FnArg::Typed(typed) = input {
            stand_in(&typed.ty, &signature.generics)
        } else {
            None
        }
    };
    signature.inputs.iter().map(of).collect()
}

/// The types with a type parameter in the place of each `impl Trait`, and the declarations of those parameters.
pub(crate) fn with_named_impls(mut types: Vec<Type>) -> (Vec<Type>, TokenStream) {
    struct Naming(Vec<TokenStream>);
    impl VisitMut for Naming {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty else {
                return visit_mut::visit_type_mut(self, ty);
            };
            let name = format_ident!("__XpImpl{}", self.0.len());
            self.0.push(quote!(#name: #bounds,));
            *ty = parse_quote!(#name);
        }
    }
    let mut naming = Naming(Vec::new());
    types.iter_mut().for_each(|ty| naming.visit_type_mut(ty));
    (types, naming.0.into_iter().collect())
}

/// The generics, where each type parameter but those for closures must be something that device code has.
pub(crate) fn with_plain_values(generics: &Generics, private: &Private) -> Generics {
    let mut all = generics.clone();
    let values =
        all.type_params_mut().filter(|param| callable_bound(&param.ident, generics).is_none());
    values.for_each(|param| param.bounds.push(parse_quote!(#private::Value)));
    all
}

/// The same, where device code must also have the operators that the bounds name.
pub(crate) fn with_values(generics: &Generics, private: &Private) -> Generics {
    let mut all = with_plain_values(generics, private);
    for syn::TypeParam { ident, bounds, .. } in all.type_params_mut() {
        add_operators(bounds, &parse_quote!(#ident), private);
    }
    for predicate in all.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
        if let WherePredicate::Type(syn::PredicateType { bounded_ty, bounds, .. }) = predicate {
            add_operators(bounds, bounded_ty, private);
        }
    }
    all
}
