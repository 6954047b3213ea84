//! `#[fuse]`: a function of arrays in the function's place, and beside it the way to its steps.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Error, FnArg, ItemFn, Lifetime, Result, ReturnType, Signature, Type, WherePredicate,
    parse_quote,
};

use super::params::{self, Whole};
use super::{hidden_struct, pointer, quiet, split_attributes, with_values};
use crate::cpp::{self, Step, Steps};
use crate::holes::{Call, program};
use crate::names::hidden;
use crate::options::Options;
use crate::parse::{self, Parsed, Role};

/// One parameter, in a call and in a plan.
struct Param {
    name: Ident,
    /// Of one element, unless it takes a whole array.
    ty: Type,
    in_place: bool,
    /// The bound of the argument, and the statement that passes it.
    called: [TokenStream; 2],
    planned: [TokenStream; 2],
}

/// An `impl Trait` cannot have anonymous ones.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__xp_argument);
        }
    }
}

impl Param {
    fn new(name: Ident, ty: &mut Type, private: &TokenStream) -> Result<Self> {
        let (label, at) = (name.unraw().to_string(), ty.span());
        let arguments = hidden("arguments", Span::call_site());
        let elements = |ty: &Type| {
            let passing =
                quote_spanned!(at=> #private::Elements::pass(&#name, #label, &mut #arguments););
            let mut ty = ty.clone();
            NameLifetimes.visit_type_mut(&mut ty);
            [quote!(#private::Elements<#ty>), passing]
        };
        if let Some(whole) = Whole::of(ty, private) {
            let (element, writes) = (&whole.element, whole.writes);
            let packer = quote!(#arguments.whole(#writes));
            let called = [whole.bound(private), whole.packing(&packer, &name, at)];
            let planned = [quote!(#private::Elements<#element>), quote!(#packer;)];
            return Ok(Self { name, ty: ty.clone(), in_place: false, called, planned });
        }
        match params::referent(ty) {
            None => Ok(Self {
                ty: ty.clone(),
                in_place: false,
                called: elements(ty),
                planned: elements(ty),
                name,
            }),
            Some((ty, true)) => {
                let passing = quote_spanned!(at=> #arguments.updated(#label, &#name););
                let called = [quote!(#private::Writes<#ty>), passing];
                Ok(Self { ty: ty.clone(), in_place: true, called, planned: elements(ty), name })
            }
            Some((_, false)) => Err(Error::new_spanned(
                ty,
                "a fused function takes an element by value, or as `&mut T` to update it; for a whole array, take `&[T]` or a `View`",
            )),
        }
    }
}

/// The element types of the results, and whether they are a tuple's.
fn results(signature: &Signature) -> (Vec<Type>, bool) {
    let ReturnType::Type(_, ty) = &signature.output else { return (Vec::new(), true) };
    // Arrays hold no integers of the machine's size.
    let stored = |ty: &mut Type| match params::bare(ty) {
        Type::Path(path) if path.path.is_ident("usize") => parse_quote!(u64),
        Type::Path(path) if path.path.is_ident("isize") => parse_quote!(i64),
        other => other.clone(),
    };
    match params::bare(&mut ty.clone()) {
        Type::Tuple(tuple) => (tuple.elems.iter_mut().map(stored).collect(), true),
        single => (vec![stored(single)], false),
    }
}

/// An expression that gives the function's `Template`.
fn template(private: &TokenStream, function: &ItemFn, params: &[Param]) -> Result<TokenStream> {
    let parts = (&function.attrs[..], &function.sig, &*function.block);
    let Parsed { function: tree, mut holes, probed } =
        parse::function(private, parts, Role::Fused)?;
    let (results, is_tuple) = results(&function.sig);
    let Steps { params: names, steps, calls } = cpp::steps(&tree, !results.is_empty());
    let program = program(Span::call_site());
    let call = |at: usize| {
        let Call { hole, probes: [callee, result] } = &holes.calls[at];
        (*hole, quote_spanned!(callee.span()=> #program.called(#callee, #result)))
    };
    let (unused, calls): (Vec<_>, Vec<_>) = calls.into_iter().map(call).unzip();
    unused.into_iter().for_each(|hole| holes.empty(hole));
    let params = params.iter().zip(names).map(|(Param { name: label, ty, in_place, .. }, name)| {
        let label = label.unraw().to_string();
        quote_spanned!(ty.span()=> #program.param::<#ty>(#label, #name, #in_place))
    });
    let steps = steps.iter().map(|Step { kind, line, name, ty, code }| {
        let kind = format_ident!("{kind}");
        quote!(#private::Step { kind: #private::StepKind::#kind, line: #line, name: #name, ty: #ty, code: #code })
    });
    let variables = holes.variables.iter();
    let variables =
        variables.map(|(name, probe)| quote_spanned!(probe.span()=> (#name, #probe.holds())));
    let (file, fillings) = (&tree.file, &holes.fillings);
    Ok(quote! {
        use #private::Owner as _;
        #probed
        #private::Template {
            file: #file,
            params: ::std::vec![#(#params),*],

            is_tuple: #is_tuple,
            steps: &[#(#steps),*],
            holes: ::std::vec![#(#fillings),*],
            calls: ::std::vec![#(#calls),*],
            variables: ::std::vec![#(#variables),*],
        }
    })
}

pub(super) fn expand(options: &Options, function: ItemFn) -> TokenStream {
    let (private, at) = (&options.private, Span::call_site());
    if let Some(receiver) = function.sig.receiver() {
        let message = "a fused function cannot be a method; write it outside the `impl`";
        let refusal = Error::new_spanned(receiver, message).into_compile_error();
        return quote!(#refusal #function);
    }
    let (mut resolved, mut params, mut refusal) = (function.clone(), Vec::new(), None);
    for (position, input) in resolved.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(typed) = input else { unreachable!("it has no receiver") };
        let name = params::name(&typed.pat, position);
        params.push(Param::new(name.clone(), &mut typed.ty, private).unwrap_or_else(|why| {
            refusal.get_or_insert(why);
            let anything = || [quote!(Sized), quote!(let _ = #name;)];
            Param {
                ty: parse_quote!(()),
                in_place: false,
                called: anything(),
                planned: anything(),
                name,
            }
        }));
    }
    let template = refusal.map_or_else(|| template(private, &resolved, &params), Err);
    let (outward, mut checked) = split_attributes(function.clone());
    *checked.block = parse::for_elements(private, &checked.block);
    let checked =
        template.is_ok().then(|| quote!(#[allow(dead_code, unstable_name_collisions)] #checked));
    let template = template.unwrap_or_else(Error::into_compile_error);

    let [arguments, outputs, fresh] =
        ["arguments", "outputs", "fresh"].map(|name| hidden(name, at));
    let [(inputs, passing), (described, describing)] = [false, true].map(|planned| {
        let each = params.iter().map(|param| {
            let (name, [bound, passing]) =
                (&param.name, if planned { &param.planned } else { &param.called });
            (quote!(#name: impl #bound), passing)
        });
        let (inputs, passing): (Vec<_>, Vec<_>) = each.unzip();
        (inputs, quote!(let mut #arguments = #private::Arguments::new(); #(#passing)*))
    });
    let (results, is_tuple) = results(&function.sig);
    let together =
        |parts: Vec<TokenStream>| if is_tuple { quote!((#(#parts,)*)) } else { quote!(#(#parts)*) };
    let arrays = together(results.iter().map(|ty| quote!(#private::Array<#ty>)).collect());
    let taken = together(results.iter().map(|_| quote!(#fresh.take())).collect());
    let given = together(results.iter().map(|ty| quote!(impl #private::Writes<#ty>)).collect());
    let giving = (0..results.len()).map(syn::Index::from).map(|at| match is_tuple {
        true => quote!(#arguments.output(&#outputs.#at);),
        false => quote!(#arguments.output(&#outputs);),
    });

    let generics = with_values(&function.sig.generics, private);
    let (generic, args, bounds) = generics.split_for_impl();
    let mut launching = generics.clone();
    launching.params.insert(0, parse_quote!('__xp_argument));
    let launching = launching.split_for_impl().0;
    // A function that only other fused ones call may return what no array can hold.
    let mut storable = bounds.cloned().unwrap_or_else(|| parse_quote!(where));
    let stored =
        results.iter().map(|ty| quote_spanned!(ty.span()=> for<'__xp> #ty: #private::Storable));
    storable.predicates.extend(stored.map(|bound| -> WherePredicate { parse_quote!(#bound) }));
    let (name, unsafety, visibility) = (&function.sig.ident, function.sig.unsafety, &function.vis);
    let (label, nvrtc, program) = (name.unraw().to_string(), options.for_nvrtc(), program(at));
    let (hidden, quiet, pointer) = (hidden_struct(&function), quiet(), pointer(&function.sig));
    quote! {
        #(#outward)*
        #[allow(dead_code, unused_lifetimes, single_use_lifetimes, clippy::extra_unused_lifetimes)]
        #[allow(clippy::too_many_arguments, clippy::type_complexity)]
        #[allow(clippy::multiple_bound_locations, clippy::used_underscore_binding)]
        #visibility #unsafety fn #name #launching(#(#inputs),*) -> #private::Result<#arrays> #storable {
            #checked
            #passing
            #[allow(unused)]
            // SAFETY: the lines above have passed each parameter as the function declares it.
            let mut #fresh = unsafe { #arguments.call::<#name #args>() }?;
            ::core::result::Result::Ok(#taken)
        }

        #hidden

        #quiet
        impl #generic #name #args #bounds {
            /// Writes the results to the given arrays, which they broadcast to.
            pub #unsafety fn call_into<'__xp_argument>(#(#inputs,)* #outputs: #given) -> #private::Result<()> #storable {
                #passing
                #(#giving)*
                // SAFETY: the same, and then the outputs.
                unsafe { #arguments.call::<Self>() }.map(::core::mem::drop)
            }

            /// The kernels that a call would run. An `ArgSpec` may stand for any array.
            pub fn plan<'__xp_argument>(#(#described),*) -> #private::Result<#private::Fusion> #storable {
                #describing
                #arguments.plan::<Self>()
            }

            // Other device code that calls it would get arrays.
            #[doc(hidden)]
            pub fn __xp_tie<F>(_: #private::Probe<#private::NotDevice>, function: F) -> F {
                function
            }

            #[doc(hidden)]
            pub fn __xp_call(_: #private::Probe<Self>) -> #pointer {
                #private::never()
            }
        }

        #quiet
        #[diagnostic::do_not_recommend]
        impl #generic #private::Callee for #name #args #bounds {
            fn describe(#program: &mut #private::Program) -> ::std::string::String {
                #program.unfused::<Self>()
            }

            fn called(_: &mut #private::Program) -> #private::Called {
                #private::Called::fused::<Self>()
            }
        }

        #quiet
        #[diagnostic::do_not_recommend]
        impl #generic #private::Returns for #name #args #storable {
            fn results(#program: &mut #private::Program) -> ::std::vec::Vec<#private::Stored> {
                ::std::vec![#(#program.result::<#results>()),*]
            }
        }

        #quiet
        impl #generic #private::Fused for #name #args #bounds {
            const NAME: &'static str = #label;
            const OPTIONS: &'static [&'static str] = &[#(#nvrtc),*];

            fn template(#program: &mut #private::Program) -> #private::Template {
                #template
            }
        }
    }
}
