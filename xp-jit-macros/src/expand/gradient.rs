//! `grad(..)`: the forms of a fused function that give gradients.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Generics, Result, Type};

use super::fuse::{Forms, Param, Results, storable};
use super::params;
use crate::names::hidden;

const WITHOUT_FLOATS: &str =
    "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize Axis Boundary View ViewMut";

/// Whether a value of the type may hold floats, going by how the type is written. The first call checks the answer.
pub(super) fn may_have_floats(ty: &Type) -> bool {
    match params::bare(&mut ty.clone()) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .is_none_or(|last| !WITHOUT_FLOATS.split(' ').any(|name| last.ident == name)),
        Type::Array(array) => may_have_floats(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().any(may_have_floats),
        Type::Reference(_) => false,
        _ => true,
    }
}

/// What a form does with the arrays that it gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Fresh,
    Into,
    AddInto,
    Plan,
}

/// What all forms of one function's gradient have in common.
struct Gradient<'a> {
    /// The positions of the named parameters.
    chosen: Vec<usize>,
    gradients: Results,
    cotangents: Results,
    generics: &'a Generics,
}

fn position_of(name: &Ident, earlier: &[Ident], params: &[Param]) -> Result<usize> {
    let Some(position) = params.iter().position(|param| param.name.unraw() == name.unraw()) else {
        return Err(Error::new_spanned(name, format!("the function has no parameter `{name}`")));
    };
    let message = match &params[position].element {
        _ if earlier.contains(name) => format!("`{name}` is named twice"),
        _ if params[position].is_whole && params[position].is_optional => {
            format!(
                "`{name}` may be given no array, so its gradient would have no shape; take it without the `Option`"
            )
        }
        Some(element) if !may_have_floats(element) => {
            format!("`{name}` holds no floats, so it has no gradient; leave it out")
        }
        _ => return Ok(position),
    };
    Err(Error::new_spanned(name, message))
}

impl<'a> Gradient<'a> {
    /// `None` if a parameter has been refused already.
    fn new(names: &[Ident], forms: &Forms, generics: &'a Generics) -> Result<Option<Self>> {
        let (params, results) = (forms.params, forms.results);
        let position = |(at, name)| position_of(name, &names[..at], params);
        let chosen = names.iter().enumerate().map(position).collect::<Result<Vec<_>>>()?;
        if let Some(Param { name, .. }) = params.iter().find(|param| param.is_written) {
            let message = format!(
                "a gradient computes the function's values again, so the function may not write to `{name}`; return \
                 what it writes"
            );
            return Err(Error::new_spanned(name, message));
        }
        let together = |types: Vec<Type>| Results { is_tuple: types.len() != 1, types };
        let cotangents =
            together(results.types.iter().filter(|ty| may_have_floats(ty)).cloned().collect());
        if cotangents.types.is_empty() {
            let message = "the function returns no float, so it has no gradient";
            return Err(Error::new_spanned(&forms.signature.ident, message));
        }
        let gradients = chosen.iter().map(|&at| params[at].element.clone()).collect::<Option<_>>();
        Ok(gradients.map(|types| Self { chosen, gradients: together(types), cotangents, generics }))
    }

    /// The parameters up to the cotangent, and the statements that pass them.
    fn passing(&self, forms: &Forms, is_plan: bool) -> [TokenStream; 2] {
        let (private, (_, mut statements)) = (forms.private, forms.passing(is_plan));
        let [arguments, cotangent] =
            ["arguments", "cotangent"].map(|name| hidden(name, Span::call_site()));
        let mut inputs = TokenStream::new();
        for (at, Param { name, element, is_whole, passings, .. }) in forms.params.iter().enumerate()
        {
            let bound = &passings[usize::from(forms.is_widened)][usize::from(is_plan)].bound;
            let is_gathered = *is_whole && self.chosen.contains(&at);
            let more = (is_gathered && !is_plan).then(|| quote!(+ #private::Elements<#element>));
            let label = name.unraw().to_string();
            inputs.extend(quote!(#name: impl #bound #more,));
            statements.extend(
                is_gathered.then(|| quote!(#arguments.gathered::<#element>(#at, #label, &#name);)),
            );
        }
        let how = if forms.is_widened { quote!(Widens) } else { quote!(Elements) };
        for (at, ty) in self.cotangents.types.iter().enumerate() {
            let part = self.cotangents.is_tuple.then(|| syn::Index::from(at)).into_iter();
            statements.extend(quote!(#private::#how::<#ty>::pass(&#cotangent #(.#part)*, "cotangent", &mut #arguments);));
        }
        let types = self
            .cotangents
            .together(self.cotangents.types.iter().map(|ty| quote!(impl #private::#how<#ty>)));
        [quote!(#inputs #cotangent: #types,), statements]
    }

    fn method(&self, forms: &Forms, has_value: bool, delivery: Delivery) -> TokenStream {
        let private = forms.private;
        let [arguments, outputs, gradients, instance, wanted, fresh] =
            ["arguments", "outputs", "gradients", "instance", "wanted", "fresh"]
                .map(|name| hidden(name, Span::call_site()));
        let [mut inputs, mut statements] = self.passing(forms, delivery == Delivery::Plan);
        let (mut generics, mut arrays, mut taken) = (TokenStream::new(), Vec::new(), Vec::new());
        let lists =
            [(forms.results, "Result", &outputs), (&self.gradients, "Gradient", &gradients)];
        for (results, prefix, given) in lists.into_iter().skip(usize::from(!has_value)) {
            if matches!(delivery, Delivery::Into | Delivery::AddInto) {
                let [ty, giving] = forms.outputs(results, given);
                inputs.extend(quote!(#given: #ty,));
                statements.extend(giving);
                continue;
            }
            let (stored, more) = forms.stored(results, prefix);
            generics.extend(more);
            statements.extend(quote!(#(#arguments.result::<#stored>();)*));
            arrays.push(results.together(stored.iter().map(|ty| quote!(#private::Array<#ty>))));
            taken.push(results.together(stored.iter().map(|_| quote!(#fresh.take()))));
        }

        let (chosen, adds) = (&self.chosen, delivery == Delivery::AddInto);
        let seeded = forms.results.types.iter().map(may_have_floats);
        let call = quote! {
            #[allow(unused)]
            // SAFETY: the lines above have passed each parameter as the function declares it, then the cotangents of the
            // results that `seeded` marks, and have then named or given an array for each result and each gradient.
            let mut #fresh = unsafe { #arguments.call_gradient(#instance, #wanted) }?;
            ::core::result::Result::Ok((#(#taken),*))
        };
        let (ending, unsafety, result, last) = match delivery {
            Delivery::Plan => (
                "_plan",
                None,
                quote!(#private::Fusion),
                quote!(#arguments.plan_gradient(#instance, #wanted)),
            ),
            Delivery::Fresh => ("", forms.signature.unsafety, quote!((#(#arrays),*)), call),
            Delivery::Into => ("_into", forms.signature.unsafety, quote!(()), call),
            Delivery::AddInto => ("_add_into", forms.signature.unsafety, quote!(()), call),
        };
        let prefix = if forms.is_widened { "widened_" } else { "" };
        let name =
            format_ident!("{prefix}{}grad{ending}", if has_value { "value_and_" } else { "" });
        let results = forms.results.types.iter().chain(&self.gradients.types);
        let (storable, doc) =
            (storable(self.generics, results, private), describe(forms, has_value, delivery));
        quote! {
            #[doc = #doc]
            pub #unsafety fn #name<'__xp_argument, #generics>(#inputs) -> #private::Result<#result> #storable {
                #statements
                let #instance = #private::Instance::of::<Self>()?;
                let #wanted = #private::Wanted {
                    chosen: &[#(#chosen),*],
                    seeded: &[#(#seeded),*],
                    form: #private::Form { has_value: #has_value, adds: #adds },
                };
                #last
            }
        }
    }
}

fn describe(forms: &Forms, has_value: bool, delivery: Delivery) -> String {
    let what = if has_value { "the results and the gradients" } else { "the gradients" };
    let doc = match delivery {
        Delivery::Fresh => {
            format!("Gives {what} for the cotangent. A gradient has its argument's shape.")
        }
        Delivery::Into => format!("Writes {what} to the given arrays."),
        Delivery::AddInto if has_value => {
            "Writes the results to given arrays, and adds the gradients to others.".into()
        }
        Delivery::AddInto => "Adds the gradients to the given arrays.".into(),
        Delivery::Plan => {
            format!("The kernels that give {what}. An `ArgSpec` may stand for any array.")
        }
    };
    doc + if forms.is_widened {
        " Arrays of `f16` and `bf16` can stand for those of `f32`."
    } else {
        ""
    }
}

/// The methods of the function's struct, for the plain forms and for the widened ones.
pub(super) fn expand(names: &[Ident], all: [&Forms; 2], generics: &Generics) -> TokenStream {
    let mut methods = TokenStream::new();
    let gradient = match (!names.is_empty()).then(|| Gradient::new(names, all[0], generics)) {
        Some(Ok(Some(gradient))) => gradient,
        Some(Err(why)) => return why.into_compile_error(),
        _ => return methods,
    };
    for (forms, has_value) in all.into_iter().flat_map(|forms| [(forms, false), (forms, true)]) {
        let deliveries = [Delivery::Fresh, Delivery::Into, Delivery::AddInto, Delivery::Plan];
        methods.extend(deliveries.map(|delivery| gradient.method(forms, has_value, delivery)));
    }
    methods
}
