//! The holes in a function's tree, and the probes that they are filled from. See `front::rust::{probe, program}` in xp-jit.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::names::{self, hidden};
use crate::options::Private;
use crate::tree::Number;

#[derive(Default)]
pub(crate) struct Holes {
    pub probes: Vec<Ident>,
    /// Statements that each fill one hole. They may use the probes and [`holes`].
    pub fillings: Vec<TokenStream>,
    /// Statements that only have to compile.
    pub checks: Vec<TokenStream>,
    /// The calls that look for rivals of methods, with the methods' names, by the number of their arguments.
    rivals: BTreeMap<usize, (BTreeSet<Ident>, Vec<TokenStream>)>,
    /// The code that looks each method up, and the names of those methods.
    searches: (Vec<TokenStream>, BTreeSet<String>),
}

/// The variable of the type `&mut Holes`.
pub(crate) fn holes(at: Span) -> Ident {
    hidden("holes", at)
}

/// The variable of the type `&mut Program`.
pub(crate) fn program(at: Span) -> Ident {
    hidden("program", at)
}

impl Holes {
    pub(crate) fn probe(&mut self, at: Span) -> Ident {
        let probe = hidden(&format!("probe{}", self.probes.len()), at);
        self.probes.push(probe.clone());
        probe
    }

    pub(crate) fn add(&mut self, filling: TokenStream) -> Number {
        self.fillings.push(filling);
        Number(self.fillings.len() - 1)
    }

    /// A hole for the probe's type.
    pub(crate) fn type_of(&mut self, probe: &Ident) -> Number {
        let holes = holes(probe.span());
        self.add(quote_spanned!(probe.span()=> #holes.ty(#probe);))
    }

    /// Adds code that looks for a method of the type of `owner`, and gives the probe that gets the outcome.
    /// `in_scope` puts code where the imports of the call are visible.
    pub(crate) fn search(
        &mut self,
        private: &Private,
        (owner, name): (&Ident, &str),
        in_scope: impl FnOnce(TokenStream) -> TokenStream,
    ) -> Ident {
        let (at, found, sibling) =
            (owner.span(), self.probe(owner.span()), names::sibling(name, owner.span()));
        let search = quote_spanned!(at=> #owner.settle(); #found.is(#owner.peel().peel().peel().peel().lookup::<{ #private::name_hash(#name) }>().#sibling()););
        self.searches.0.push(in_scope(search));
        self.searches.1.insert(name.into());
        found
    }

    /// Code that never runs, and gives the probes of the searches their types. `front::rust::traits` in xp-jit says how.
    pub(crate) fn searches(&self, private: &Private) -> Option<TokenStream> {
        let (searches, names) = &self.searches;
        let siblings: Vec<_> =
            names.iter().map(|name| names::sibling(name, Span::call_site())).collect();
        let names: Vec<_> =
            names.iter().map(|name| Ident::new_raw(name, Span::call_site())).collect();
        (!searches.is_empty()).then(|| quote! {
            let _ = || {
                use #private::{Peeled as _, Settled as _};
                mod __xp_methods { #(pub enum #names {})* }
                trait __XpListed<Via> { #(fn #siblings(&self) -> #private::Listed<Self> { #private::never() })* }
                impl<const __XP_NAME: u64, T: ?Sized, Via> __XpListed<Via> for #private::Lookup<__XP_NAME, T> where Self: #private::IsListed<Via> {}
                trait __XpMissing {#(
                    fn #siblings(&mut self) -> #private::Missing<Self, __xp_methods::#names>
                    where
                        Self: #private::Has<__xp_methods::#names>,
                    {
                        #private::never()
                    }
                )*}
                impl<T: #private::Receiver + ?Sized> __XpMissing for T {}
                #private::never();
                #(#searches)*
            };
        })
    }

    /// Adds code that calls the method `name` with so many arguments, to see whether that is ambiguous.
    pub(crate) fn add_rivals(&mut self, name: &Ident, arguments: usize, calls: TokenStream) {
        let (names, all) = self.rivals.entry(arguments).or_default();
        names.insert(name.clone());
        all.push(calls);
    }

    /// Code that never runs, and does not compile if a method of the user's own trait is called in the place of one that
    /// device code has. `front::rust::rivals` in xp-jit says how that works.
    pub(crate) fn rival_checks(&self, private: &Private) -> TokenStream {
        let group = |(count, (names, calls)): (&usize, &(BTreeSet<Ident>, Vec<TokenStream>))| {
            let params = std::iter::repeat_n(quote!(, _: ()), *count).collect::<TokenStream>();
            let names = names.iter().map(|name| {
                let mut name = name.clone();
                name.set_span(Span::call_site());
                name
            });
            quote!({
                trait DeviceCodeCannotCallTraitMethods: ::core::marker::Sized { #(fn #names(self #params) {})* }
                impl<__XpAny> DeviceCodeCannotCallTraitMethods for __XpAny {}
                #(#calls)*
            })
        };
        let groups = self.rivals.iter().map(group);
        match self.rivals.is_empty() {
            true => TokenStream::new(),
            false => {
                quote!(let _ = || { use #private::Settled as _; #private::never(); #(#groups)* };)
            }
        }
    }
}
