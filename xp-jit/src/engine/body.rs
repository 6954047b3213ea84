//! What a front end hands to an engine: a body once, and then its calls.

use std::ops::Range;

use xp_device::Params;

use super::fields::Loop;
use super::guards::Guards;
use super::loops::Observes;
use super::signature::Signature;
use super::value::{Value, View};
use crate::compile::{Context, Races};
use crate::layout::Shape;
use crate::{Result, Stream};

/// C++ text over named parameters. The engine says which fragments the context has.
pub(crate) struct Body {
    pub name: String,
    pub signature: Signature,
    pub context: Context,
    pub traits: Traits,
    /// In checked mode, the guards of the parameters, and then of the indexer of each [`Loop`].
    pub guards: Option<Guards>,
    /// Whether indexers and `_raw_x` show the loop with its axes merged.
    pub reduce_dims: bool,
    /// The C++ that a body in Rust puts before the kernel's parameter. It declares `_xp_given`, which is then the
    /// type of the parameter's first member. Such a body ends its thread when a check fails.
    pub declarations: Option<String>,
    pub races: Races,
}

impl Body {
    /// The fragment at file scope.
    pub(crate) const PREAMBLE: &str = "preamble";

    pub(crate) fn new(
        name: &str,
        signature: &Signature,
        context: Context,
        traits: Traits,
        reduce_dims: bool,
    ) -> Result<Self> {
        let params = signature.params.iter().map(|param| (&*param.name, !param.raw));
        let named = params.chain(Loop::ALL.map(|of| (of.indexer(), true)));
        let subjects = named.map(|(name, is_loop)| (format!("`{name}`"), is_loop && reduce_dims));
        let guards = Guards::new(name, subjects.collect())?;
        let writes_anywhere = traits.scatters
            || traits.observes != Observes::Values
            || signature.params.iter().any(|param| param.raw && param.written);
        let races = if writes_anywhere { Races::Possible } else { Races::OnlyInSchedule };
        let signature = signature.clone();
        Ok(Self {
            name: name.into(),
            signature,
            context,
            traits,
            guards,
            reduce_dims,
            declarations: None,
            races,
        })
    }

    pub(crate) fn of_rust(
        name: String,
        signature: Signature,
        context: Context,
        traits: Traits,
        declarations: String,
        is_racy: bool,
    ) -> Self {
        let races = match (is_racy, traits.scatters) {
            (true, _) => Races::Intended,
            (false, true) => Races::Possible,
            (false, false) => Races::OnlyInSchedule,
        };
        let declarations = Some(declarations);
        Self {
            name,
            signature,
            context,
            traits,
            guards: None,
            reduce_dims: true,
            declarations,
            races,
        }
    }

    pub(crate) fn symbol(&self) -> String {
        let ascii = self.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("xp_{ascii}_kernel")
    }

    /// Whether the body needs some parameter as `_raw_<name>`.
    pub(super) fn wants_wholes(&self) -> bool {
        self.traits.whole.contains(&true)
    }
}

/// What a body needs from the engine.
#[derive(Debug)]
pub(crate) struct Traits {
    pub observes: Observes,
    pub heavy: bool,
    /// Whether the body may write to memory that is none of its parameters'.
    pub scatters: bool,
    /// Whether nothing would show if the body ran twice for one element, apart from its writes to its parameters.
    pub may_repeat: bool,
    /// Whether the body might notice that an array is declared as a reference.
    pub asks_types: bool,
    /// For each parameter, what [`Indexer::Coordinates`] has, for the lists of a raw array or of `_raw_<name>`.
    pub assumed_ranks: Vec<Option<usize>>,
    /// For each parameter, whether it needs the whole array too, as `_raw_<name>`.
    pub whole: Vec<bool>,
    /// The headers that the body needs, beyond those that its dtypes call for.
    pub headers: Vec<&'static str>,
}

/// What a body wants to know about its place in a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// Whether the body needs its position in C order, such as `i`.
    pub counted: bool,
    pub indexer: Indexer,
}

/// How much of an indexer, such as `_ind`, a body uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexer {
    Unused,
    Size,
    Coordinates {
        /// The least rank that the body's pointers to them need; `None` if they need the axes unmerged.
        assumed_rank: Option<usize>,
    },
}

impl Indexer {
    pub(crate) fn has_coordinates(self) -> bool {
        matches!(self, Self::Coordinates { .. })
    }
}

/// A call whose arguments are bound, and whose outputs exist and are not empty.
pub(crate) struct Call<'a> {
    /// The shape of each output that is not raw.
    pub shape: &'a Shape,
    /// The argument for each parameter.
    pub values: &'a [Value<'a>],
    /// `None` if the call is only described.
    pub stream: Option<&'a Stream>,
    /// The bytes of `_xp_given`, for a body in Rust.
    pub given: Option<&'a Params>,
}

impl Call<'_> {
    /// Whether an array that is written may share memory with another argument, as foreign views
    /// can. Then a snippet's write must show at once, as it does in CuPy.
    pub(super) fn has_aliases(&self, signature: &Signature) -> bool {
        let bytes = |View { layout, dtype, address, .. }: &View| -> Range<usize> {
            let at = |offset| {
                address.wrapping_add_signed((offset - layout.offset()) * dtype.size() as isize)
            };
            at(layout.span().start)..at(layout.span().end)
        };
        let arrays = || {
            let values = self.values.iter().enumerate();
            values.filter_map(|(at, value)| Some((at, bytes(value.view()?))))
        };
        self.stream.is_some()
            && self.given.is_none()
            && arrays().filter(|(at, _)| signature.params[*at].written).any(|(at, written)| {
                arrays().any(|(other, range)| {
                    other != at && range.start < written.end && written.start < range.end
                })
            })
    }
}
