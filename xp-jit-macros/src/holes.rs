//! The holes in a function's tree, and the probes that they are filled from. See `front::rust::{probe, program}` in xp-jit.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::names::hidden;
use crate::tree::Number;

#[derive(Default)]
pub(crate) struct Holes {
    pub probes: Vec<Ident>,
    /// Statements that each fill one hole. They may use the probes and [`holes`].
    pub fillings: Vec<TokenStream>,
    /// The calls that look for rivals of methods, with the methods' names, by the number of their arguments.
    rivals: BTreeMap<usize, (BTreeSet<Ident>, Vec<TokenStream>)>,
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

    /// Adds code that calls the method `name` with so many arguments, to see whether that is ambiguous.
    pub(crate) fn add_rivals(&mut self, name: &Ident, arguments: usize, calls: TokenStream) {
        let (names, all) = self.rivals.entry(arguments).or_default();
        names.insert(name.clone());
        all.push(calls);
    }

    /// Code that never runs, and does not compile if a method of the user's own trait is called in the place of one that
    /// device code has. `front::rust::rivals` in xp-jit says how that works.
    pub(crate) fn rival_checks(&self, private: &TokenStream) -> TokenStream {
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
