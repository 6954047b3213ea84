//! What the macro says about one fused function.

use std::any::TypeId;

use super::reduce::Total;
use crate::rust::{Callee, Method, Probe, Program, Receiver, Takes, Value};
use crate::{DType, Storable};

/// The hidden struct of a fused function.
pub trait Fused {
    /// As messages have it.
    const NAME: &'static str;
    /// NVRTC's.
    const OPTIONS: &'static [&'static str];

    /// Adds what the function uses to the program.
    fn template(program: &mut Program) -> Template;
}

/// One whose results arrays can hold.
pub trait Returns: Fused {
    /// In order.
    fn results(program: &mut Program) -> Vec<Stored>;
}

/// A body, cut into steps. Its C++ has holes as in [`Program::function`], and variables as marks.
pub struct Template {
    /// Of the Rust source.
    pub file: &'static str,
    /// In order.
    pub params: Vec<Param>,
    /// Whether the result is a tuple. The steps leave it in the variable `_result`.
    pub is_tuple: bool,
    /// In order.
    pub steps: &'static [Step],
    /// Those from the third on.
    pub holes: Vec<String>,
    /// One for each [`StepKind::Call`].
    pub calls: Vec<Called>,
    /// Those that the user has named.
    pub variables: Vec<(&'static str, Holds)>,
}

/// A part of a body outside branches and loops.
pub struct Step {
    /// What the other fields mean.
    pub kind: StepKind,
    /// In the Rust source.
    pub line: usize,
    /// Of the variable that gets the value.
    pub name: &'static str,
    /// Of that, or `auto`.
    pub ty: &'static str,
    /// C++.
    pub code: &'static str,
}

/// See [`Step`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// The code is whole lines, and there is no variable.
    Lines,
    /// The same, for a statement that is run for its own sake.
    Statement,
    /// The code is an expression.
    Value,
    /// The code lists variables, which are the parts.
    Tuple,
    /// The code lists variables, which are the arguments.
    Call,
}

pub struct Param {
    /// As messages have it, and in the marks.
    pub(super) label: &'static str,
    pub(super) name: &'static str,
    /// Without the reference, if it is updated in place.
    pub(super) ty: String,
    pub(super) alignment: usize,
    pub(super) holds: Holds,

    pub(super) in_place: bool,
}

/// What a variable's type lets it hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Holds {
    Values,
    /// One, to values. So reading a part of what that points to changes nothing.
    Reference,
    #[default]
    Anything,
}

/// The elements of an array that a kernel makes.
#[derive(Clone)]
pub struct Stored {
    pub(super) ty: String,
    pub(super) dtype: DType,
}

/// What a call outside branches and loops turns out to be.
pub struct Called {
    pub(super) what: What,
    pub(super) result: Holds,
}

pub(super) enum What {
    /// By its C++ name.
    Function(String),
    Fused(Inlined),
    /// With the type of the elements, and the size of the result.
    Reduction(Reducer, String, usize),
    Coordinate,
    Count,
}

#[derive(Clone, Copy)]
pub(super) struct Inlined {
    pub id: TypeId,
    pub name: &'static str,
    pub template: fn(&mut Program) -> Template,
}

impl Inlined {
    pub(super) fn of<F: Fused>() -> Self {
        Self { id: typeid::of::<F>(), name: F::NAME, template: F::template }
    }
}

/// Each has a struct of its name in include/xp/rust/reducers.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reducer {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    With,
}

impl Reducer {
    pub(super) fn of<T: Value, R: Total>(self, program: &mut Program) -> What {
        program.include("xp/rust/reducers.cuh");
        What::Reduction(self, T::declare(program), R::SIZE)
    }

    pub(super) fn needs_positions(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    pub(super) fn needs_elements(self) -> bool {
        self.needs_positions() || matches!(self, Self::Min | Self::Max | Self::With)
    }

    /// As the user calls it.
    pub(super) fn name(self) -> String {
        format!("reduce::{self:?}").to_lowercase()
    }
}

impl From<What> for Called {
    fn from(what: What) -> Self {
        Self { what, result: Holds::Values }
    }
}

impl Called {
    /// An ordinary function, by its C++ name.
    pub(crate) fn function(name: String) -> Self {
        What::Function(name).into()
    }

    /// Another fused function, whose steps become the caller's.
    pub fn fused<F: Fused>() -> Self {
        What::Fused(Inlined::of::<F>()).into()
    }
}

/// The hidden struct of anything that a fused function can call.
pub trait Operation {
    /// Adds what it needs to the program.
    fn what(program: &mut Program) -> Called;
}

#[diagnostic::do_not_recommend]
impl<F: Callee> Operation for F {
    fn what(program: &mut Program) -> Called {
        F::called(program)
    }
}

impl<T: Receiver + ?Sized> Probe<T> {
    /// What the type may hold.
    pub fn holds(self) -> Holds {
        match (T::REFERS, T::IS_SHALLOW) {
            (false, _) => Holds::Values,
            (true, true) => Holds::Reference,
            (true, false) => Holds::Anything,
        }
    }
}

impl Program {
    /// A call that is a step.
    pub fn called<F: Operation, R: Receiver>(&mut self, _: Probe<F>, result: Probe<R>) -> Called {
        Called { result: result.holds(), ..F::what(self) }
    }

    /// `T` is the type without its reference, if it is updated in place.
    pub fn param<T: Value>(
        &mut self,
        label: &'static str,
        name: &'static str,
        in_place: bool,
    ) -> Param {
        Param {
            label,
            name,
            ty: T::declare(self),
            alignment: T::ALIGN,
            holds: if in_place { Probe::<&T>::NEW.holds() } else { Probe::<T>::NEW.holds() },
            in_place,
        }
    }

    /// One of the arrays that a function returns.
    pub fn result<T: Storable>(&mut self) -> Stored {
        Stored { ty: T::declare(self), dtype: T::DTYPE }
    }

    /// The kind of mark for a method's receiver. A built-in one that `measures` it looks at no element.
    pub fn access<const NAME: u64, T>(&mut self, _: Probe<T>, measures: bool) -> String
    where
        T: Receiver<Methods: Method<NAME>> + ?Sized,
    {
        use super::marks::{LENT, MEASURED, NOTHING};
        let kind = match T::Methods::TAKES {
            Takes::Mutably => LENT,
            _ if measures && T::Methods::IS_BUILT_IN => MEASURED,
            _ => NOTHING,
        };
        kind.into()
    }
}
