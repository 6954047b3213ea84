//! What defines a kernel of snippets, whose engine is made on first use.

use std::sync::{Arc, OnceLock};

use crate::compile::lex;
use crate::engine::signature::Signature;
use crate::{Result, bail, limits};

/// The parts of a definition that every kind of snippet has.
#[derive(Clone, Debug)]
pub(super) struct Common {
    pub name: String,
    pub signature: Signature,
    pub preamble: String,
    pub options: Vec<String>,
    pub reduce_dims: bool,
}

impl Common {
    /// `taken` has the names that the kind of kernel defines itself, and what each is.
    pub(super) fn new(
        inputs: &str,
        outputs: &str,
        name: &str,
        taken: &[(&str, &str)],
    ) -> Result<Self> {
        limits::TEXT.check("a kernel's name", name.len())?;
        if !lex::is_identifier(name) {
            bail!(Definition, "{name:?} cannot name a kernel; use ASCII letters, digits and `_`");
        }
        Ok(Self {
            name: name.into(),
            signature: Signature::parse(inputs, outputs, taken)
                .map_err(|why| why.in_kernel(name))?,
            preamble: String::new(),
            options: Vec::new(),
            reduce_dims: true,
        })
    }
}

/// A definition, and the engine that its clones share.
pub(super) struct Defined<D, E> {
    pub definition: Arc<D>,
    engine: Arc<OnceLock<E>>,
}

impl<D: Clone, E> Defined<D, E> {
    pub(super) fn new(definition: D) -> Self {
        Self { definition: Arc::new(definition), engine: Arc::default() }
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut D)) -> Self {
        change(Arc::make_mut(&mut self.definition));
        Self { engine: Arc::default(), ..self }
    }

    /// A failure is not kept, since the next try may find a header readable.
    pub(super) fn engine(&self, make: impl FnOnce(&D) -> Result<E>) -> Result<&E> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let engine = make(&self.definition)?;
        Ok(self.engine.get_or_init(|| engine))
    }
}

impl<D, E> Clone for Defined<D, E> {
    fn clone(&self) -> Self {
        Self { definition: self.definition.clone(), engine: self.engine.clone() }
    }
}
