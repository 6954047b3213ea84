//! Each kind of kernel as users call it, and what their mistakes look like.

#[path = "../common/mod.rs"]
mod common;
mod elementwise;
mod errors;
mod modules;
mod races;
mod raw;
mod reductions;
mod rust;
mod sim;
mod wmma;
