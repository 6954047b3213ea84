//! Failed checks: how a kernel reports one, and which call returns it.

pub(crate) mod failure;
pub(crate) mod mode;
pub(crate) mod outcome;
pub(crate) mod record;
pub(crate) mod sites;
pub(crate) mod verdict;
