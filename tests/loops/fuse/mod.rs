//! Fused functions on the current device, against plain Rust over ndarray. What their statements mean
//! is in tests/answers/differential, and failed checks are in tests/processes.

mod built;
mod columns;
mod elements;
mod forms;
mod formulas;
mod host;
mod large_arrays;
mod long_rows;
mod meaning;
mod mistakes;
mod neighbours;
mod pairs;
mod passes;
mod reductions;
mod refactorings;
mod rows;
mod running;
mod scatters;
mod shapes;
