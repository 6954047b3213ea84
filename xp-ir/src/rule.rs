//! Rules that users give for the gradients of their functions.

use std::sync::Arc;

use crate::error::bail;
use crate::function::Extent;
use crate::print::listed;
use crate::{Boundary, Function, Result, Type};

/// The most floats that a rule takes or gives.
const MOST_FLOATS: usize = 1024;

/// The rule for a function's gradient, which [`Function::with_rule`] gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The name of the function whose gradient it gives.
    pub(crate) owner: Arc<str>,
    pub(crate) function: std::result::Result<Arc<Function>, Obstacle>,
}

/// Why a rule cannot be used for some call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Obstacle {
    /// The rule itself makes the call.
    WithinItself,
    /// The call lends the function a variable, which may have changed by the time that the rule runs.
    LentVariable,
}

/// Whether a rule gives gradients for the floats in an argument of this type. It gives none for a boundary's constant.
pub(crate) fn gives_gradient(ty: &Type) -> bool {
    !matches!(ty, Type::Struct(definition) if definition.name == Boundary::STRUCT)
}

/// The floats in values of these types, if a rule can have such values.
fn floats(types: &[Type]) -> Option<Vec<Type>> {
    let all = Type::Tuple(types.into());
    let is_plain = !all.contains(&|ty| {
        (matches!(ty, Type::Option(_)) || !ty.variants().is_empty()) && ty.has_floats()
    });
    (is_plain && all.float_count() <= MOST_FLOATS).then(|| all.floats())
}

impl Function {
    /// The same function, whose gradient is what `rule` gives, whatever its body does.
    ///
    /// The rule takes the function's arguments, and then the cotangents of the floats among its results. It gives a
    /// gradient for each float among the arguments.
    ///
    /// # Errors
    ///
    /// If the rule has other parameters or results than those.
    pub fn with_rule(mut self, rule: Arc<Function>) -> Result<Self> {
        let [params, results, taken, given] =
            [(&self, true), (&self, false), (&*rule, true), (&*rule, false)].map(|(one, takes)| {
                one.types_of(if takes { &one.body.params } else { &one.body.yields })
            });
        let served: Vec<_> = params.iter().filter(|ty| gives_gradient(ty)).cloned().collect();
        let (Some(gradients), Some(cotangents)) = (floats(&served), floats(&results)) else {
            bail!(
                "`{}` has a rule, so it can take and give at most {MOST_FLOATS} floats, and none in an `Option` or an enum",
                self.name
            );
        };
        let is_plain = |types: &[Type]| !types.iter().any(Type::has_references);
        let more = taken.strip_prefix(&params[..]).filter(|more| is_plain(more));
        let writes = rule.body.params.iter().any(|&param| rule.is_writable(param));
        if more.and_then(floats).as_ref() != Some(&cotangents)
            || floats(&given).as_ref() != Some(&gradients)
            || !is_plain(&results)
            || writes
        {
            bail!(
                "`{}` is the rule of `{}`, so it must take ({}) and the cotangents ({}), give the gradients ({}), and \
                 write to no array",
                rule.name,
                self.name,
                listed(&params),
                listed(&cotangents),
                listed(&gradients)
            );
        }
        // Whatever compares or hashes the function goes through the rule too.
        self.extent.operations = self.extent.operations.saturating_add(rule.extent.operations);
        self.extent.depth = self.extent.depth.max(rule.extent.depth + 1);
        Extent::expect_room_for(self.extent.operations)?;
        Extent::expect_depth(&self.name, self.extent.depth)?;
        self.rule = Some(Rule { owner: self.name.as_str().into(), function: Ok(rule) });
        Ok(self)
    }

    /// The function as its own rule calls it. A gradient that reaches such a call is refused.
    #[doc(hidden)]
    pub fn within_its_rule(self) -> Self {
        Self {
            rule: Some(Rule {
                owner: self.name.as_str().into(),
                function: Err(Obstacle::WithinItself),
            }),
            ..self
        }
    }
}
