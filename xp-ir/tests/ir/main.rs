//! The builder, the verifier and the passes, against an interpreter.

mod contraction;
mod faults;
mod interpreter;
mod properties;
mod random;
mod refusals;
mod sizes;
mod writer;
