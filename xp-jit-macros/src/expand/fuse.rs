//! `#[fuse]`: a function of arrays in the function's place, and beside it its other forms.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Error, FnArg, Generics, ItemFn, Lifetime, Result, ReturnType, Signature, Type, WherePredicate,
    parse_quote,
};

use super::params::{self, Whole};
use super::{
    description, dynamic, entry, gradient, hidden_struct, pointer, quiet, rule, split_attributes,
    with_values,
};
use crate::holes::program;
use crate::names::{self, hidden};
use crate::options::{Options, Private};
use crate::parse::{self, Role};

/// How one form of the function takes a parameter.
#[derive(Clone)]
pub(super) struct Passing {
    /// The trait that the argument's type must have.
    pub bound: TokenStream,
    /// The statement that hands the argument to the `Arguments`.
    pub statement: TokenStream,
}

pub(super) struct Param {
    pub name: Ident,
    /// The type of one element, even if the parameter takes a whole array. `None` if the parameter is refused.
    pub element: Option<Type>,
    /// Whether it takes a whole array, and whether the function may write to it.
    pub is_whole: bool,
    pub is_written: bool,
    /// Whether it is an `Option`. The element type is then that within.
    pub is_optional: bool,
    /// In a call and in a plan, first for the plain forms and then for the widened ones.
    pub passings: [[Passing; 2]; 2],
}

/// The element types of the results.
pub(super) struct Results {
    pub types: Vec<Type>,
    pub is_tuple: bool,
}

/// Names each anonymous lifetime, since an `impl Trait` cannot have those.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__xp_argument);
        }
    }
}

impl Param {
    fn new(name: Ident, ty: &mut Type, private: &Private) -> Result<Self> {
        let (label, at) = (name.unraw().to_string(), ty.span());
        let arguments = hidden("arguments", Span::call_site());
        let read = |ty: &Type, how: &str| {
            let (mut ty, how) = (ty.clone(), Ident::new(how, at));
            NameLifetimes.visit_type_mut(&mut ty);
            let statement =
                quote_spanned!(at=> #private::#how::pass(&#name, #label, &mut #arguments););
            Passing { bound: quote!(#private::#how<#ty>), statement }
        };
        if let Some(whole) = Whole::of(ty, private) {
            let (element, packer) = (&whole.element, quote!(#arguments.whole()));
            let called = Passing {
                bound: whole.bound(private),
                statement: whole.packing(private, &packer, &name, at),
            };
            let (is_optional, flag) = (whole.is_optional, params::flag(&name));
            let planned = match is_optional {
                true => Passing {
                    bound: quote!(#private::OptionalElements<#element>),
                    statement: quote!(#packer; let #flag = true;),
                },
                false => Passing {
                    bound: quote!(#private::Elements<#element>),
                    statement: quote!(#packer;),
                },
            };
            let passings = [(); 2].map(|()| [called.clone(), planned.clone()]);
            let (element, is_written) = (Some(element.clone()), whole.writes);
            return Ok(Self { name, element, is_whole: true, is_written, is_optional, passings });
        } else if let Some(inner) = params::optional(ty) {
            let passings = ["OptionalElements", "OptionalWidens"].map(|how| {
                let (Passing { bound, statement }, flag) = (read(inner, how), params::flag(&name));
                [(); 2].map(|()| Passing {
                    bound: bound.clone(),
                    statement: quote!(let #flag = #statement),
                })
            });
            let element = Some(inner.clone());
            return Ok(Self {
                name,
                element,
                is_whole: false,
                is_written: false,
                is_optional: true,
                passings,
            });
        }
        let is_written = params::referent(ty).is_some();
        let (element, passings) = match params::referent(ty) {
            None => (ty.clone(), ["Elements", "Widens"].map(|how| [read(ty, how), read(ty, how)])),
            Some((ty, true)) => {
                let forms = [
                    ("Elements", quote!(Writes), quote!(updated)),
                    ("Widens", quote!(Updates), quote!(updated_widened)),
                ];
                let passings = forms.map(|(how, bound, method)| {
                    let statement = quote_spanned!(at=> #arguments.#method(#label, &#name););
                    [Passing { bound: quote!(#private::#bound<#ty>), statement }, read(ty, how)]
                });
                (ty.clone(), passings)
            }
            Some((_, false)) => {
                let message = "a fused function takes an element or a struct by value, or an element as `&mut T` to update it; for a whole array, take `&[T]` or a `View`";
                return Err(Error::new_spanned(ty, message));
            }
        };
        Ok(Self {
            name,
            element: Some(element),
            is_whole: false,
            is_written,
            is_optional: false,
            passings,
        })
    }

    /// A parameter that takes anything, so that its refusal is the only error.
    fn refused(name: Ident) -> Self {
        let anything = Passing { bound: quote!(Sized), statement: quote!(let _ = #name;) };
        Self {
            name,
            element: None,
            is_whole: false,
            is_written: false,
            is_optional: false,
            passings: [(); 2].map(|()| [anything.clone(), anything.clone()]),
        }
    }
}

impl Results {
    fn of(signature: &Signature) -> Self {
        let ReturnType::Type(_, ty) = &signature.output else {
            return Self { types: Vec::new(), is_tuple: true };
        };
        // Arrays hold no integers of the machine's size.
        let stored = |ty: &mut Type| match params::bare(ty) {
            Type::Path(path) if path.path.is_ident("usize") => parse_quote!(u64),
            Type::Path(path) if path.path.is_ident("isize") => parse_quote!(i64),
            other => other.clone(),
        };
        match params::bare(&mut ty.clone()) {
            Type::Tuple(tuple) => {
                Self { types: tuple.elems.iter_mut().map(stored).collect(), is_tuple: true }
            }
            single => Self { types: vec![stored(single)], is_tuple: false },
        }
    }

    /// A type or an expression with a part for each result.
    pub(super) fn together(&self, parts: impl Iterator<Item = TokenStream>) -> TokenStream {
        if self.is_tuple { quote!((#(#parts,)*)) } else { quote!(#(#parts)*) }
    }

    /// Runs the call whose arguments have been passed, and gives its arrays. `instance` is a `&Instance`.
    pub(super) fn returned(&self, instance: &TokenStream) -> TokenStream {
        let [arguments, fresh] = ["arguments", "fresh"].map(|name| hidden(name, Span::call_site()));
        let taken = self.together(self.types.iter().map(|_| quote!(#fresh.take())));
        quote! {
            let #fresh = #instance;
            #[allow(unused)]
            // SAFETY: the lines above have passed each parameter as the function declares it, and named each result.
            let mut #fresh = unsafe { #arguments.call(#fresh) }?;
            ::core::result::Result::Ok(#taken)
        }
    }
}

/// A `where` clause by which the types can be in arrays. It is checked only at a call, since a function that only other
/// fused ones call may return what no array can hold.
pub(super) fn storable<'a>(
    generics: &Generics,
    types: impl Iterator<Item = &'a Type>,
    private: &Private,
) -> syn::WhereClause {
    let mut clause = generics.where_clause.clone().unwrap_or_else(|| parse_quote!(where));
    let bounds = types.map(|ty| quote_spanned!(ty.span()=> for<'__xp> #ty: #private::Storable));
    clause.predicates.extend(bounds.map(|bound| -> WherePredicate { parse_quote!(#bound) }));
    clause
}

/// What the plain forms of a function, or the widened ones, are made of.
pub(super) struct Forms<'a> {
    pub private: &'a Private,
    pub signature: &'a Signature,
    pub params: &'a [Param],
    pub results: &'a Results,
    pub is_widened: bool,
}

impl Forms<'_> {
    /// The parameters of a call or of a plan, and the statements that pass them.
    pub(super) fn passing(&self, is_plan: bool) -> (TokenStream, TokenStream) {
        let (private, arguments) = (self.private, hidden("arguments", Span::call_site()));
        let each = self.params.iter().map(|Param { name, passings, .. }| {
            let Passing { bound, statement } =
                &passings[usize::from(self.is_widened)][usize::from(is_plan)];
            (quote!(#name: impl #bound,), statement.clone())
        });
        let (inputs, statements): (TokenStream, TokenStream) = each.unzip();
        let flags = self
            .params
            .iter()
            .filter(|param| param.is_optional)
            .map(|param| params::flag(&param.name));
        (
            inputs,
            quote!(let mut #arguments = #private::Arguments::new(); #statements #(#arguments.whole().flag(#flags);)*),
        )
    }

    /// Whether the caller chooses the dtype of a result. Where there is only one choice, rustc could not infer it.
    fn may_narrow(&self, ty: &Type) -> bool {
        let may_be_f32 = |name: &Ident| {
            name == "f32" || self.signature.generics.type_params().any(|param| param.ident == *name)
        };
        self.is_widened
            && matches!(ty, Type::Path(path) if path.path.get_ident().is_some_and(may_be_f32))
    }

    /// The element types of the arrays for some results, and the type parameters that those need, whose names begin with
    /// `prefix`.
    pub(super) fn stored(
        &self,
        results: &Results,
        prefix: &str,
    ) -> (Vec<TokenStream>, TokenStream) {
        let private = self.private;
        let each = results.types.iter().enumerate().map(|(at, ty)| {
            match format_ident!("__Xp{prefix}{at}") {
                name if self.may_narrow(ty) => {
                    (quote!(#name), quote!(#name: #private::Stores<#ty>,))
                }
                _ => (quote!(#ty), quote!()),
            }
        });
        each.unzip()
    }

    /// The type of the parameter `outputs`, which has an array for each of the results, and the statements that pass those.
    pub(super) fn outputs(&self, results: &Results, outputs: &Ident) -> [TokenStream; 2] {
        let (private, arguments) = (self.private, hidden("arguments", Span::call_site()));
        let output = |(at, ty): (usize, &Type)| {
            let (bound, method) = if self.may_narrow(ty) {
                (quote!(Updates), quote!(output_widened))
            } else {
                (quote!(Writes), quote!(output))
            };
            let part = results.is_tuple.then(|| syn::Index::from(at)).into_iter();
            (quote!(impl #private::#bound<#ty>), quote!(#arguments.#method(&#outputs #(.#part)*);))
        };
        let (given, giving): (Vec<_>, _) = results.types.iter().enumerate().map(output).unzip();
        [results.together(given.into_iter()), giving]
    }

    /// The parameters, the result and the body of a call that makes new arrays. `this` is the function's struct.
    fn call(&self, this: &TokenStream) -> [TokenStream; 3] {
        let ((inputs, passing), (stored, _), private) =
            (self.passing(false), self.stored(self.results, "Result"), self.private);
        let arrays = self.results.together(stored.iter().map(|ty| quote!(#private::Array<#ty>)));
        let (arguments, returned) = (
            hidden("arguments", Span::call_site()),
            self.results.returned(&quote!(#private::Instance::of::<#this>()?)),
        );
        [
            inputs,
            quote!(#private::Result<#arrays>),
            quote!(#passing #(#arguments.result::<#stored>();)* #returned),
        ]
    }

    /// The methods that write to given arrays and that plan a call, with these names.
    fn methods(&self, [into, plan]: [TokenStream; 2], storable: &syn::WhereClause) -> TokenStream {
        let (private, unsafety, results) = (self.private, self.signature.unsafety, self.results);
        let [arguments, outputs, instance] =
            ["arguments", "outputs", "instance"].map(|name| hidden(name, Span::call_site()));
        let [given, giving] = self.outputs(results, &outputs);
        let ([(inputs, passing), (described, describing)], (stored, generics)) =
            ([false, true].map(|is_plan| self.passing(is_plan)), self.stored(results, "Result"));
        quote! {
            /// Writes the results to the given arrays, which they broadcast to.
            pub #unsafety fn #into<'__xp_argument>(#inputs #outputs: #given) -> #private::Result<()> #storable {
                #passing
                #giving
                let #instance = #private::Instance::of::<Self>()?;
                // SAFETY: the lines above have passed each parameter as the function declares it, and then the outputs.
                unsafe { #arguments.call(#instance) }.map(::core::mem::drop)
            }

            /// The kernels that a call would run. An `ArgSpec` may stand for any array.
            pub fn #plan<'__xp_argument, #generics>(#described) -> #private::Result<#private::Fusion> #storable {
                #describing
                #(#arguments.result::<#stored>();)*
                #arguments.plan(#private::Instance::of::<Self>()?)
            }
        }
    }
}

pub(super) fn expand(options: &Options, function: ItemFn) -> TokenStream {
    let private = &options.private;
    if let Some(receiver) = function.sig.receiver() {
        let message = "a fused function cannot be a method; write it outside the `impl`";
        let refusal = Error::new_spanned(receiver, message).into_compile_error();
        return quote!(#refusal #function);
    }
    let (mut resolved, mut params, mut refusal) = (function.sig.clone(), Vec::new(), None);
    for (position, input) in resolved.inputs.iter_mut().enumerate() {
        let FnArg::Typed(typed) = input else { unreachable!("it has no receiver") };
        let name = names::param(&typed.pat, position);
        params.push(Param::new(name.clone(), &mut typed.ty, private).unwrap_or_else(|why| {
            refusal.get_or_insert(why);
            Param::refused(name)
        }));
    }
    let description = refusal.map_or_else(
        || description(private, (&function.attrs, &resolved, &function.block), Role::Fused),
        Err,
    );
    let (outward, mut checked) = split_attributes(function.clone());
    *checked.block = parse::for_elements(private, &checked.block);
    let checked =
        description.is_ok().then(|| quote!(#[allow(dead_code, unstable_name_collisions)] #checked));
    let description = description.map(|plain| rule::attached(options, &function.sig, plain));
    let (description, program) =
        (description.unwrap_or_else(Error::into_compile_error), program(Span::call_site()));
    let optional = params.iter().enumerate().filter(|(_, param)| param.is_optional);
    let optional: Vec<_> = optional.map(|(position, param)| (position, param.is_written)).collect();
    let entry = entry(
        options,
        &function.sig,
        &params::with_flags(quote!(<Self as #private::Callee>::describe(#program)), &optional),
    );

    let (signature, results) = (&function.sig, Results::of(&function.sig));
    let generics = with_values(&signature.generics, private);
    let (generic, args, bounds) = generics.split_for_impl();
    let mut launching = generics.clone();
    launching.params.insert(0, parse_quote!('__xp_argument));
    let (launching, storable) =
        (launching.split_for_impl().0, storable(&generics, results.types.iter(), private));
    let (name, unsafety, visibility) = (&signature.ident, signature.unsafety, &function.vis);
    let [plain, widened] = [false, true].map(|is_widened| Forms {
        private,
        signature,
        params: &params,
        results: &results,
        is_widened,
    });
    let ([inputs, arrays, body], [wide_inputs, wide_arrays, wide_body]) =
        (plain.call(&quote!(#name #args)), widened.call(&quote!(Self)));
    let methods = plain.methods([quote!(call_into), quote!(plan)], &storable);
    let (wide_methods, stored) = (
        widened.methods([quote!(widened_into), quote!(widened_plan)], &storable),
        widened.stored(&results, "Result").1,
    );
    let gradients = gradient::expand(&options.grad, [&plain, &widened], &generics);
    let dynamic =
        optional.is_empty().then(|| dynamic::expand(private, signature, &params, &results));
    let (hidden, quiet, [pointer, impls]) = (hidden_struct(&function), quiet(), pointer(signature));
    quote! {
        #(#outward)*
        #[allow(dead_code, unused_lifetimes, single_use_lifetimes, clippy::extra_unused_lifetimes)]
        #[allow(clippy::too_many_arguments, clippy::type_complexity)]
        #[allow(clippy::multiple_bound_locations, clippy::used_underscore_binding)]
        #visibility #unsafety fn #name #launching(#inputs) -> #arrays #storable {
            #checked
            #body
        }

        #hidden

        #quiet
        impl #generic #name #args #bounds {
            #methods

            /// A call in which arrays of `f16` and `bf16` can stand for those of `f32`. Their elements are widened when
            /// they are loaded, and each result is rounded once, to the type that the caller names for it.
            pub #unsafety fn widened<'__xp_argument, #stored>(#wide_inputs) -> #wide_arrays #storable {
                #wide_body
            }

            #wide_methods
            #gradients

            // Other device code that calls it would get arrays.
            #[doc(hidden)]
            pub fn __xp_tie<F>(_: #private::Probe<#private::NotDevice>, function: F) -> F {
                function
            }

            #[doc(hidden)]
            pub fn __xp_call<#impls>(_: #private::Probe<Self>) -> #pointer {
                #private::never()
            }
        }

        #dynamic
        #entry

        #quiet
        #[diagnostic::do_not_recommend]
        impl #generic #private::Callee for #name #args #bounds {
            fn describe(#program: &mut #private::Program) -> #private::Called {
                #description
            }
        }
    }
}
