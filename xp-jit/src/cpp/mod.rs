//! Prints IR as C++ over include/xp/rust/. People read the result in errors and profilers, so it keeps the user's names
//! and lines, and a value that is used once is written where it is used.
//!
//! | module | prints |
//! |---|---|
//! | `types` | types and constants |
//! | `expressions` | operations that give a value |
//! | `statements` | blocks, branches and loops |
//! | `kernel` | functions, and the entry point of a `#[kernel]` |
//! | `foreign` | the user's own functions in C++ |
//!
//! `names` makes identifiers, and `reports` numbers the places that can fail or print.

mod expressions;
mod foreign;
mod kernel;
mod names;
mod reports;
mod statements;
mod types;

use std::collections::{BTreeSet, HashMap};

pub use kernel::Arithmetic;
pub(crate) use kernel::{begin_params, kernel, set_context, threads_never_meet};
pub(crate) use names::{Names, identifier};
pub(crate) use reports::Reports;
pub(crate) use statements::Writer;
use xp_ir::{Constant, Cpp, Function, Type, Value};

/// The includes and the declarations of one source. Each is added when it is first asked for, after those that it needs.
pub(crate) struct Program<'a> {
    reports: &'a Reports,
    arithmetic: Arithmetic,
    /// The names of headers in xp/, without their endings.
    headers: BTreeSet<&'static str>,
    declarations: String,
    /// The names of the structs and of the functions.
    names: Names,
    structs: HashMap<Type, String>,
    functions: HashMap<*const Function, String>,
    foreign: HashMap<Cpp, String>,
    /// The arrays of constants that have an address.
    stored: HashMap<Constant, String>,
    /// Whether short loops are unrolled on a GPU, so that the arrays which they index stay in registers.
    unrolls: bool,
    /// How many places ask for shared memory of their own.
    shared_places: usize,
    /// The C++ of the bins that take an atomic update, by the update's result. Only a flat function has any.
    bins: HashMap<Value, String>,
    /// For each value of a flat function, whether a thread's elements all have it in common. It is empty but
    /// while a stage's quick form is printed, which divides by those as include/xp/rust/quotient.cuh does.
    steady: Vec<bool>,
    /// A value of a flat function, and the C++ function that it goes through once it is computed.
    passed_through: Option<(Value, &'static str)>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(reports: &'a Reports, arithmetic: Arithmetic) -> Self {
        Self {
            reports,
            arithmetic,
            headers: ["rust/types"].into(),
            declarations: String::new(),
            names: Names::default(),
            structs: HashMap::new(),
            functions: HashMap::new(),
            foreign: HashMap::new(),
            stored: HashMap::new(),
            unrolls: false,
            shared_places: 0,
            bins: HashMap::new(),
            steady: Vec::new(),
            passed_through: None,
        }
    }

    /// Each header costs a few percent of the time to compile, so a source has only those that it needs.
    pub(crate) fn include(&mut self, header: &'static str) {
        self.headers.insert(header);
    }

    pub(crate) fn note_steady(&mut self, steady: Vec<bool>) {
        self.steady = steady;
    }

    /// Forgets the steady values, and says whether any code has divided by one.
    pub(crate) fn take_steady(&mut self) -> bool {
        self.steady.clear();
        self.headers.contains("rust/quotient")
    }

    pub(crate) fn pass_through(&mut self, value_and_function: Option<(Value, &'static str)>) {
        self.passed_through = value_and_function;
    }

    pub(crate) fn send_to_bins(&mut self, update: Value, bins: String) {
        self.bins.insert(update, bins);
    }

    /// The text that must come before any code that has been printed for this program.
    pub(crate) fn preamble(&self) -> String {
        let contract =
            if self.arithmetic == Arithmetic::Exact { "" } else { "#define XP_CONTRACT\n" };
        let headers: String =
            self.headers.iter().map(|header| format!("#include <xp/{header}.cuh>\n")).collect();
        [contract, &headers, &self.declarations].concat()
    }
}
