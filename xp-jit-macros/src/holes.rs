//! The holes in a function's C++, and the probes that they are filled from. See `rust::probe` and
//! `Program::function` in xp-jit.

use std::fmt;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::names::hidden;

/// It displays as its mark in the template.
#[derive(Clone, Copy)]
pub(crate) struct Hole(usize);

impl Hole {
    pub(crate) const NAME: Self = Self(0);
    /// The number of the site of the function's checks.
    pub(crate) const SITE: Self = Self(1);
}

impl fmt::Display for Hole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\0{}\0", self.0)
    }
}

#[derive(Default)]
pub(crate) struct Holes {
    pub probes: Vec<Ident>,
    /// Expressions that give a `String`, and may use the probes and [`program`].
    pub fillings: Vec<TokenStream>,
    /// In a fused function: its calls, and the C++ name and the probe of each variable.
    pub calls: Vec<Call>,
    pub variables: Vec<(String, Ident)>,
}

/// A call of a function, which may turn out to be a reduction or to have some.
pub(crate) struct Call {
    /// For the C++ name.
    pub hole: Hole,
    /// The probes of the function and of its result.
    pub probes: [Ident; 2],
}

/// The `&mut Program`.
pub(crate) fn program(at: Span) -> Ident {
    hidden("program", at)
}

impl Holes {
    pub(crate) fn probe(&mut self, at: Span) -> Ident {
        let probe = hidden(&format!("probe{}", self.probes.len()), at);
        self.probes.push(probe.clone());
        probe
    }

    pub(crate) fn add(&mut self, filling: TokenStream) -> Hole {
        self.fillings.push(filling);
        Hole(self.fillings.len() + 1)
    }

    /// For a hole that is not used after all.
    pub(crate) fn empty(&mut self, Hole(number): Hole) {
        self.fillings[number - 2] = quote!(::std::string::String::new());
    }

    /// The C++ of the probe's type.
    pub(crate) fn type_of(&mut self, probe: &Ident) -> Hole {
        let program = program(probe.span());
        self.add(quote_spanned!(probe.span()=> #program.type_of(#probe)))
    }
}
