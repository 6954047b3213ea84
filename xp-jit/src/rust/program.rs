//! The C++ of one kernel, and of all that it uses.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use xp_device::{Describe, Sites};

use super::fuse::{Axis, Called};
use super::site::Site;
use super::{Reader, Value};
use crate::{Error, Result, error};

/// The hidden struct that has a function's name, and the same generic parameters.
#[diagnostic::on_unimplemented(
    message = "this looks along the axes of whole arrays, which cannot be done here",
    label = "needs all elements at once",
    note = "it stands only in a `#[xp::fuse]` function, outside branches and loops, and before anything that may `return`",
    note = "give it a `let` of its own further up; `&&` and `||` are branches too"
)]
pub trait Callee {
    /// Adds it to the program, and returns its C++ name.
    fn describe(program: &mut Program) -> String;

    /// The same, for a call that is a step of a fused function.
    fn called(program: &mut Program) -> Called {
        Called::function(Self::describe(program))
    }
}

const THREADS: &str = "xp/rust/gpu.cuh";

/// The first of `name`, `name_2` and so on that can be claimed.
pub(super) fn unique(name: &str, mut claim: impl FnMut(&str) -> bool) -> String {
    let mut candidates = (1..).map(|k| if k == 1 { name.into() } else { format!("{name}_{k}") });
    candidates.find(|name| claim(name)).expect("there is no end to them")
}

/// Declarations are added as they are asked for, each after those that it needs.
#[derive(Default)]
pub struct Program {
    headers: BTreeSet<&'static str>,
    code: String,
    /// The C++ names of structs and functions, by their types and, for methods, their names. `None`
    /// while one is being described.
    known: HashMap<(TypeId, &'static str), Option<String>>,
    /// Those of constants that have an address, by their definitions.
    constants: HashMap<String, String>,
    names: HashSet<String>,
    sites: Vec<Site>,
    /// The constants of that type, by their C++.
    pub(super) axes: HashMap<String, Axis>,
    shared_calls: usize,
    failure: Option<Error>,
}

impl Program {
    pub(super) fn include(&mut self, header: &'static str) {
        self.headers.insert(header);
    }

    /// Replaces each hole, which is a NUL, its number and a NUL.
    pub(super) fn fill(&mut self, template: &str, texts: &[String]) -> String {
        if ["rs::iterate(", "rs::range"].iter().any(|call| template.contains(call)) {
            self.include("xp/rust/iterators.cuh");
        }
        let hole = |number: &str| &texts[number.parse::<usize>().expect("holes have numbers")];
        let pieces = template.split('\0').enumerate();
        pieces.map(|(at, piece)| if at % 2 == 0 { piece } else { hole(piece) }).collect()
    }

    /// The includes and the declarations.
    pub(super) fn text(&self) -> Result<String> {
        let headers = ["xp/rust/operators.cuh"].into_iter().chain(self.headers.iter().copied());
        let headers: String = headers.map(|header| format!("#include <{header}>\n")).collect();
        self.failure.clone().map_or_else(|| Ok(headers + &self.code), Err)
    }

    pub(super) fn uses_threads(&self) -> bool {
        self.headers.contains(THREADS)
    }

    pub(super) fn prints(&self) -> bool {
        self.sites.iter().any(Site::prints)
    }

    /// Numbers the sites for the whole process.
    pub(super) fn into_sites(self, kernel: &'static str) -> Sites {
        let describer =
            |site: Site| -> Describe { Arc::new(move |sent| site.describe(kernel, sent)) };
        Sites::new(self.sites.into_iter().map(describer))
    }

    /// Declares `T`, or its method `name`, unless that has been done. `define` is given its C++ name.
    pub(super) fn once<T: ?Sized>(
        &mut self,
        [namespace, name]: [&'static str; 2],
        define: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let key = (typeid::of::<T>(), name);
        match self.known.get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                let why = "device code has no recursion, so write it with a loop and indices";
                return self.refuse(error!(Definition, "`{name}` leads back to itself; {why}"));
            }
            None => self.known.insert(key, None),
        };
        let own = unique(name, |name| self.names.insert(format!("{namespace}::{name}")));
        let definition = define(self, &own);
        let _ = write!(self.code, "\nnamespace {namespace} {{\n{definition}}}\n");
        let whole = format!("{namespace}::{own}");
        self.known.insert(key, Some(whole.clone()));
        whole
    }

    /// The first two holes in `template` are the function's name and the number of its file's site,
    /// and `holes` gives the others.
    pub fn function<F: ?Sized>(
        &mut self,
        [name, file, template]: [&'static str; 3],
        holes: impl FnOnce(&mut Self) -> Vec<String>,
    ) -> String {
        self.once::<F>(["fn", name], |program, own| {
            let mut texts = vec![own.into(), program.site(Site::Checks { file })];
            texts.extend(holes(program));
            program.fill(template, &texts)
        })
    }

    /// One of include/xp/rust/gpu.cuh. In `name`, `$` stands for the types, and `#` for a number that
    /// no other call has.
    pub fn intrinsic(&mut self, name: &str, types: &[String]) -> String {
        self.include(THREADS);
        self.shared_calls += usize::from(name.contains('#'));
        let name = name.replace('#', &self.shared_calls.to_string());
        format!("rs::gpu::{}", name.replace('$', &types.join(", ")))
    }

    /// `fields` gives the name and the type of each.
    pub fn structure<T: Value>(
        &mut self,
        name: &'static str,
        fields: impl FnOnce(&mut Self) -> Vec<(&'static str, String)>,
    ) -> String {
        self.once::<T>(["ty", name], |program, own| {
            if std::mem::needs_drop::<T>() {
                program.refuse(error!(
                    Definition,
                    "`{name}` has a `Drop`, which device code would not run"
                ));
            }
            let fields = fields(program).into_iter();
            let fields: String = fields.map(|(name, ty)| format!("    {ty} {name};\n")).collect();
            format!("struct alignas({}) {own} {{\n{fields}}};\n", T::ALIGN)
        })
    }

    /// A place that holds `value`, for as long as the kernel runs.
    pub fn stored<T: Value>(&mut self, value: &T) -> String {
        let (ty, value) = (T::declare(self), value.constant(self));
        self.store(ty, value)
    }

    pub(super) fn store(&mut self, ty: String, value: String) -> String {
        let key = format!("{ty} {value}");
        if !self.constants.contains_key(&key) {
            let name = format!("_xp_constant_{}", self.constants.len());
            let _ = write!(self.code, "\nstatic __device__ const {ty} {name} = {value};\n");
            self.constants.insert(key.clone(), format!("rs::stored({name})"));
        }
        self.constants[&key].clone()
    }

    /// Notes that something has no meaning on a device.
    pub(super) fn refuse(&mut self, why: Error) -> String {
        self.failure.get_or_insert(why);
        String::new()
    }

    /// The number of a site that prints what `format` makes of its values; or, with a file, fails so.
    pub fn message(
        &mut self,
        file: Option<&'static str>,
        format: impl Fn(&mut Reader) -> String + Send + Sync + 'static,
    ) -> String {
        self.include("xp/rust/messages.cuh");
        self.site(Site::Message { file, format: Box::new(format) })
    }

    pub(super) fn site(&mut self, site: Site) -> String {
        self.sites.push(site);
        (self.sites.len() - 1).to_string()
    }
}
