//! The items that each macro emits. After a refusal they are still emitted, with nothing in them, so
//! that one mistake gives one error.

mod cpp;
mod derive;
mod derived;
mod device;
mod dynamic;
mod fuse;
mod gradient;
mod kernel;
mod namesakes;
mod params;
mod rule;
mod traits;
mod variants;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Block, Error, FnArg, GenericParam, Item, ItemFn, Result, Signature, Type};

pub(crate) use derive::derive;

use crate::bounds::{self, with_values};
use crate::holes::{holes, program};
use crate::names::hidden;
use crate::options::{self, Options, Private};
use crate::parse::{self, Parsed, Role};

pub(crate) fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(options, item, options::Attribute::Kernel, |options, item| match item {
        Item::Fn(function) => kernel::expand(options, function),
        other => misplaced(&other, "`#[kernel]` goes on a function"),
    })
}

pub(crate) fn fuse(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(options, item, options::Attribute::Fuse, |options, item| match item {
        Item::Fn(function) => fuse::expand(options, function),
        other => misplaced(&other, "`#[fuse]` goes on a function"),
    })
}

pub(crate) fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(options, item, options::Attribute::Device, |options, item| match item {
        Item::Fn(function) => device::function(options, &function),
        Item::Impl(block) if block.trait_.is_some() => traits::implementation(options, block),
        Item::Impl(block) => device::methods(options, &block),
        Item::Trait(definition) => traits::definition(options, definition),
        other => misplaced(
            &other,
            "`#[device]` goes on a function, an `impl` or a trait; for a struct or an enum, derive `xp::Value`",
        ),
    })
}

fn attribute(
    tokens: TokenStream,
    item: TokenStream,
    which: options::Attribute,
    expand: impl FnOnce(&Options, Item) -> TokenStream,
) -> TokenStream {
    let mut options = Options::default();
    let refusal = options.read(tokens, which).err().map(Error::into_compile_error);
    // rustc reports a mistake in the syntax better.
    let Ok(mut parsed) = syn::parse2(item.clone()) else { return item };
    parse::keep_groups(&mut parsed);
    parse::mark_nested_functions(&mut parsed, &options);
    let expanded = expand(&options, parsed);
    quote!(#refusal #expanded)
}

fn misplaced(item: &Item, message: &str) -> TokenStream {
    let refusal = Error::new(Span::call_site(), message).into_compile_error();
    quote!(#refusal #item)
}

/// For generated items, which hold the user's tokens and would be linted as theirs.
fn quiet() -> TokenStream {
    quote! {
        #[allow(warnings, unused, unreachable_code, unreachable_pub, unused_qualifications, unused_results)]
        #[allow(trivial_casts, trivial_numeric_casts, missing_docs, missing_debug_implementations)]
        #[allow(nonstandard_style, unstable_name_collisions)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The struct that has a function's name. Types and values are named apart, so both come with any
/// import of that name.
fn hidden_struct(function: &ItemFn) -> TokenStream {
    let (visibility, name, quiet) = (&function.vis, &function.sig.ident, quiet());
    let (mut params, mut uses) = (Vec::new(), Vec::new());
    for param in &function.sig.generics.params {
        match param {
            GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
                params.push(quote!(#lifetime));
                uses.push(quote!(&#lifetime ()));
            }
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                params.push(quote!(#ident));
                uses.push(quote!(#ident));
            }
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                params.push(quote!(const #ident: #ty))
            }
        }
    }
    quote! {
        #[doc(hidden)]
        #quiet
        #visibility struct #name<#(#params),*> { uses: ::core::marker::PhantomData<fn() -> (#(#uses,)*)> }
    }
}

/// The attributes that belong on a launcher, and the function as rustc is to check it within that.
fn split_attributes(mut function: ItemFn) -> (Vec<Attribute>, ItemFn) {
    let is = |attr: &Attribute, names: &[&str]| names.iter().any(|name| attr.path().is_ident(name));
    let mut outward = function.attrs.clone();
    outward.retain(|attr| is(attr, &["doc", "deprecated", "allow"]));
    function.attrs.retain(|attr| !is(attr, &["doc", "deprecated"]));
    function.vis = syn::Visibility::Inherited;
    function.sig.ident = Ident::new("__xp_body", function.sig.ident.span());
    (outward, function)
}

/// The type of a pointer to a function, and the type parameters that stand for each `impl Trait` in it.
fn pointer(signature: &Signature) -> [TokenStream; 2] {
    let types = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(Type::clone(&typed.ty)),
        FnArg::Receiver(_) => None,
    });
    let (types, generics) = bounds::with_named_impls(types.collect());
    let (unsafety, result) = (signature.unsafety, &signature.output);
    [quote!(#unsafety fn(#(#types),*) #result), generics]
}

/// How device code gets the types of a call, and the struct of what it calls. A fused function's
/// calls cannot name a value, which might be a launcher; `function` then counts as used from here.
fn ties(
    private: &Private,
    [pointer, generics]: &[TokenStream; 2],
    function: TokenStream,
) -> TokenStream {
    quote! {
        #[doc(hidden)]
        pub fn __xp_tie<#generics>(_: #private::Probe<Self>, function: #pointer) -> #pointer {
            function
        }

        #[doc(hidden)]
        pub fn __xp_call<#generics>(_: #private::Probe<Self>) -> #pointer {
            #function
        }

        #[doc(hidden)]
        pub fn __xp_named<#generics>(holes: &mut #private::Holes, probe: #private::Probe<Self>, function: #pointer) -> #pointer {
            holes.callee(probe);
            function
        }
    }
}

/// An expression that adds the function to [`program`], and gives its `Called`.
fn description(
    private: &Private,
    parts: (&[Attribute], &Signature, &Block),
    role: Role,
) -> Result<TokenStream> {
    let Parsed { tree, filling } = parse::function(private, parts, role)?;
    let (program, holes, fill) =
        (program(Span::call_site()), holes(Span::call_site()), hidden("fill", Span::call_site()));
    Ok(quote!({
        let #fill = |#holes: &mut #private::Holes| { #filling };
        // SAFETY: both come from the function, which rustc checks too.
        unsafe { #program.function::<Self, _>({ static TREE: #private::tree::Tree = #tree; &TREE }, #fill) }
    }))
}

/// What a kernel's or a fused function's struct has in order to give its IR. `description` adds it to [`program`].
fn entry(options: &Options, signature: &Signature, description: &TokenStream) -> TokenStream {
    let (private, name, unsafety, quiet) =
        (&options.private, &signature.ident, signature.unsafety, quiet());
    let (label, arithmetic, program) =
        (name.unraw().to_string(), options.arithmetic(), program(Span::call_site()));
    let (generics, racy) = (with_values(&signature.generics, private), options.racy);
    let (params, args, bounds) = generics.split_for_impl();
    quote! {
        #quiet
        impl #params #name #args #bounds {
            /// The function's IR, with the values that its constants have now.
            #[inline]
            pub #unsafety fn ir() -> #private::Result<::std::sync::Arc<#private::Function>> {
                #private::ir::<Self>()
            }
        }

        #quiet
        impl #params #private::Entry for #name #args #bounds {
            const NAME: &'static str = #label;
            const ARITHMETIC: #private::Arithmetic = #arithmetic;
            const IS_RACY: bool = #racy;

            fn entry(#program: &mut #private::Program) -> #private::Called {
                #description
            }
        }
    }
}
