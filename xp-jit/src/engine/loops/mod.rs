//! The loops over a call's operands, and the steps of planning that several engines share. Nothing here touches
//! a device or any text.

mod divisor;
pub(super) mod folding;
pub(super) mod nest;
pub(crate) mod sides;
pub(super) mod walk;

pub(super) use divisor::divisor;
pub(crate) use nest::{Nest, Operand, Role};
pub(crate) use walk::Observes;
pub(super) use walk::Walk;
