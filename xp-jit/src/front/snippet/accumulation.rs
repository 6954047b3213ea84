//! The snippets that reductions and scans are made of.

use std::fmt;

use super::bind::broadcast_shape;
use super::definition::Common;
use super::observe::Observer;
use super::value_form;
use crate::compile::lex::is_keyword;
use crate::compile::{Context, lex};
use crate::engine::body::Body;
use crate::engine::reduce::{IDENTITY, MAP, POST, REDUCE, TYPE, ValueForm};
use crate::engine::signature::Type;
use crate::engine::value::Value;
use crate::layout::Shape;
use crate::{Result, bail, limits};

#[derive(Clone, Debug)]
pub(super) struct Accumulation {
    pub common: Common,
    pub map: String,
    pub reduce: String,
    pub post: String,
    pub identity: Option<String>,
    pub reduce_type: Option<String>,
}

/// `None` if there is nothing but blanks and comments.
pub(super) fn optional(code: &str) -> Option<String> {
    lex::stream(code).next().map(|_| code.into())
}

impl Accumulation {
    pub(super) fn new(common: Common, fragments: [&str; 3]) -> Result<Self> {
        let [map, reduce, post] = fragments.map(Into::into);
        let new = Self { common, map, reduce, post, identity: None, reduce_type: None };
        new.check().map_err(|why| why.in_kernel(&new.common.name))?;
        Ok(new)
    }

    fn check(&self) -> Result<()> {
        for (name, code) in [(MAP, &self.map), (REDUCE, &self.reduce), (POST, &self.post)] {
            limits::TEXT.check(name, code.len())?;
        }
        let outputs = self.common.signature.outputs();
        if outputs.is_empty() {
            bail!(Definition, "it needs an output");
        } else if outputs.iter().any(|output| output.name == "a") {
            bail!(
                Definition,
                "an output cannot be called `a`: in `post`, that is the reduced value"
            );
        } else if optional(&self.post).is_none() {
            bail!(
                Definition,
                "`post` is empty; it assigns the outputs, as in `{} = a`",
                outputs[0].name
            );
        }
        value_form::form(MAP, &self.map).and(value_form::form(REDUCE, &self.reduce)).map(drop)
    }

    /// Returns the body, and whatever else `look` finds in its tokens.
    pub(super) fn body<R>(&self, look: impl FnOnce(&Observer) -> R) -> Result<(Body, R)> {
        let Common { name, signature, preamble, options, reduce_dims } = &self.common;
        let fragments = [
            (Body::PREAMBLE, preamble.as_str()),
            (TYPE, self.reduce_type.as_deref().unwrap_or_default()),
            (IDENTITY, self.identity.as_deref().unwrap_or_default()),
            (MAP, &self.map),
            (REDUCE, &self.reduce),
            (POST, &self.post),
        ];
        let context = Context::of_fragments(&fragments, options)?;
        let code = context.all_code();
        let scan = Observer::new(&code, &signature.params, context.is_complete());
        Ok((Body::new(name, signature, context, scan.traits(), *reduce_dims)?, look(&scan)))
    }

    /// How the map and the reduce fragments give their values.
    pub(super) fn forms(body: &Body) -> Result<[ValueForm; 2]> {
        let code = |name| body.context.fragment(name).map_or("", |text| &text.code);
        Ok([value_form::form(MAP, code(MAP))?, value_form::form(REDUCE, code(REDUCE))?])
    }

    /// Whether the accumulator is other than plainly a built-in type or a placeholder.
    pub(super) fn is_compound(&self) -> bool {
        let params = &self.common.signature.params;
        let is_placeholder = |word: &str| {
            word.parse()
                .is_ok_and(|letter| params.iter().any(|one| one.ty == Type::Placeholder(letter)))
        };
        let mut tokens = lex::stream(self.reduce_type.as_deref().unwrap_or_default());
        !tokens.all(|token| is_keyword(token.text) || is_placeholder(token.text))
    }

    /// What the inputs among `values` broadcast to. `verb` says what is to be done with them.
    pub(super) fn input_shape(&self, values: &[Value], verb: &str) -> Result<Shape> {
        let signature = &self.common.signature;
        let Some(shape) = broadcast_shape(signature, &values[..signature.input_count])? else {
            bail!(
                Argument,
                "there is nothing to {verb}: some input must be an array that is not raw"
            )
        };
        Ok(shape)
    }

    pub(super) fn describe(&self, kind: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(kind)
            .field("name", &self.common.name)
            .field("map", &self.map)
            .field("reduce", &self.reduce)
            .field("post", &self.post)
            .finish_non_exhaustive()
    }
}
