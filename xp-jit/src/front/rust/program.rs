//! The IR of one function and of all that it uses, and the fillings of each function's holes.

use std::any::TypeId;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use xp_ir::{Constant, Data, Function, Message, Reducer, Thread, Type};

use super::instance::FrozenDefault;
use super::lower::{Builtin, Callables, OfIterator, OfNumber, Template, enum_type, lower};
use super::tree::Tree;
use super::{Probe, Reader, Value};
use crate::fuse::ill_formed;
use crate::{Error, error};

/// The hidden struct that has a function's name, and the same generic parameters.
#[diagnostic::on_unimplemented(
    message = "this looks along the axes of whole arrays, which cannot be done here",
    label = "needs all elements at once",
    note = "it stands only in a `#[xp::fuse]` function, outside branches, loops and closures, and before anything that may `return`",
    note = "give it a `let` of its own further up; `&&` and `||` are branches too"
)]
pub trait Callee {
    /// Adds the function to the program.
    fn describe(program: &mut Program) -> Called;
}

/// The hidden struct of anything that a fused function can call outside its branches and loops.
pub trait Operation {
    /// Adds what the operation needs to the program.
    fn what(program: &mut Program) -> Called;
}

#[diagnostic::do_not_recommend]
impl<F: Callee> Operation for F {
    fn what(program: &mut Program) -> Called {
        F::describe(program)
    }
}

/// What a call turns out to be.
#[derive(Clone)]
pub struct Called(pub(super) Target);

#[derive(Clone)]
pub(super) enum Target {
    Function(Arc<Function>),
    /// A function that takes closures.
    Template(Rc<Template>),
    /// The name of a tuple struct.
    Construct(Type),
    /// The name of one of an enum's variants.
    Variant(Type, &'static str),
    /// An operator that is built in.
    Operator,
    Builtin(Builtin),
    Thread(Thread),
    GridStride,
    Reduce(Reducer),
    Count,
    Coordinate,
    Running(Reducer),
    Neighbour,
    StopGradient,
    /// The program has failed.
    Refused,
}

impl Called {
    /// One of the functions of `gpu`, for these type parameters.
    pub(super) fn intrinsic<const N: usize>(
        types: [Type; N],
        target: fn([Type; N]) -> Target,
    ) -> Self {
        Self(target(types))
    }

    /// The function that a tuple struct's name stands for.
    pub fn constructor<T: Value>(program: &mut Program) -> Self {
        Self(Target::Construct(T::declare(program)))
    }

    /// A `cmp` that goes through the parts in order.
    pub fn order() -> Self {
        Self(Target::Builtin(Builtin::Number(OfNumber::Order)))
    }

    /// A `clone` that copies.
    pub fn copy() -> Self {
        Self(Target::Builtin(Builtin::Iterator(OfIterator::Clone)))
    }

    /// The function that the name of a variant stands for.
    pub fn variant<T: Value>(program: &mut Program, name: &'static str) -> Self {
        Self(Target::Variant(T::declare(program), name))
    }
}

/// Types and functions are added as they are asked for. The first failure is kept.
#[derive(Default)]
pub struct Program {
    /// By the type of a function's hidden struct, or of a method's owner, and by that of the closure that fills its holes.
    /// `None` while the function is being described.
    functions: HashMap<(TypeId, TypeId), Option<Called>>,
    callables: Callables,
    /// `None` while the struct is being described.
    structs: HashMap<TypeId, Option<Type>>,
    pub(super) defaults: Vec<FrozenDefault>,
    pub(super) failure: Option<Error>,
}

impl Program {
    /// Notes that something has no meaning on a device.
    pub(super) fn refuse(&mut self, why: Error) {
        self.failure.get_or_insert(why);
    }

    fn refuse_recursion(&mut self, name: &str) {
        let why = "device code has no recursion, so write it with a loop and indices";
        self.refuse(error!(Definition, "`{name}` leads back to itself; {why}"));
    }

    /// The function with the tree, which belongs to `Owner`. `F` tells this instance from others: a closure's type differs
    /// wherever the generic parameters around it do.
    ///
    /// # Safety
    ///
    /// The tree and the fillings are those of a Rust function that rustc has checked.
    #[inline]
    pub unsafe fn function<Owner: ?Sized, F: Fn(&mut Holes)>(
        &mut self,
        tree: &'static Tree,
        fill: F,
    ) -> Called {
        self.instance((typeid::of::<Owner>(), typeid::of::<F>()), tree, &fill)
    }

    fn instance(
        &mut self,
        key: (TypeId, TypeId),
        tree: &'static Tree,
        fill: &dyn Fn(&mut Holes),
    ) -> Called {
        match self.functions.get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => self.refuse_recursion(tree.name),
            None => {
                self.functions.insert(key, None);
                let mut holes = Holes { program: self, fillings: Vec::new() };
                fill(&mut holes);
                let fillings = holes.fillings;
                let target = match &self.failure {
                    Some(why) => Err(why.clone()),
                    None if fillings.iter().any(|filling| matches!(filling, Filling::Opaque)) => {
                        Ok(Target::Template(Template::new(tree, fillings).into()))
                    }
                    None => lower(tree, &fillings, &[], &mut self.callables)
                        .map(|own| Target::Function(own.into())),
                };
                match target {
                    Ok(target) => {
                        self.functions.insert(key, Some(Called(target.clone())));
                        return Called(target);
                    }
                    Err(why) => self.refuse(why),
                }
            }
        }
        Called(Target::Refused)
    }

    /// A function that has been described, with the rule `R` for its gradient.
    pub fn ruled<R: Callee>(&mut self, called: Called, _: Probe<R>) -> Called {
        let Target::Function(function) = &called.0 else { return called };
        let (function, id) = (Function::clone(function), typeid::of::<R>());
        if self.functions.iter().any(|((own, _), known)| *own == id && known.is_none()) {
            return Called(Target::Function(function.within_its_rule().into()));
        }
        let ruled = match R::describe(self).0 {
            Target::Function(rule) => function.with_rule(rule).map_err(ill_formed),
            _ => {
                Err(error!(Definition, "the rule of `{}` is no function in Rust", function.name()))
            }
        };
        Called(ruled.map_or_else(
            |why| {
                self.refuse(why);
                Target::Refused
            },
            |ruled| Target::Function(ruled.into()),
        ))
    }

    /// The type of a struct. `fields` gives the name and the type of each field.
    pub fn structure<T: Value>(
        &mut self,
        name: &str,
        fields: fn(&mut Self) -> Vec<(&'static str, Type)>,
    ) -> Type {
        self.enumeration::<T>(name, &[], fields)
    }

    /// The type of an enum with these variants, or of a struct if there are none. A field's name begins with its variant's.
    pub fn enumeration<T: Value>(
        &mut self,
        name: &str,
        variants: &[(&str, i128)],
        fields: fn(&mut Self) -> Vec<(&'static str, Type)>,
    ) -> Type {
        if std::mem::needs_drop::<T>() {
            self.refuse(error!(
                Definition,
                "`{name}` has a `Drop`, which device code would not run"
            ));
        }
        let id = typeid::of::<T>();
        match self.structs.get(&id) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                self.refuse_recursion(name);
                return Type::unit();
            }
            None => self.structs.insert(id, None),
        };
        let ty = enum_type(name, variants, fields(self), T::ALIGN);
        self.structs.insert(id, Some(ty.clone()));
        ty
    }

    /// A constant of the type `T`, which is an aggregate.
    ///
    /// # Safety
    ///
    /// The parts are those of a `T`, in order.
    pub unsafe fn aggregate<T: Value>(&mut self, parts: Vec<Constant>) -> Constant {
        // SAFETY: the caller promises that the data fits the type.
        unsafe { Constant::new(T::declare(self), Data::Parts(parts.into())) }
    }

    /// A constant of the enum `T`: the variant at this position, with its fields.
    ///
    /// # Safety
    ///
    /// The fields are those of the variant, in order. `first` is the number of the fields of all earlier variants.
    pub unsafe fn variant<T: Value>(
        &mut self,
        [position, first]: [usize; 2],
        fields: Vec<Constant>,
    ) -> Constant {
        // SAFETY: nothing looks at the fields of the other variants.
        let mut parts: Vec<_> = T::declare(self)
            .parts()
            .map(|ty| unsafe { Constant::new(ty, Data::Undefined) })
            .collect();
        if self.failure.is_some() {
            return false.into();
        }
        parts[0] = (position as u32).into();
        parts.splice(1 + first..1 + first + fields.len(), fields);
        // SAFETY: the caller promises that the fields fit their places.
        unsafe { self.aggregate::<T>(parts) }
    }

    /// Refuses a constant that has no meaning on a device, and gives a stand-in.
    pub(super) fn refuse_constant(&mut self, why: &str) -> Constant {
        self.refuse(error!(Definition, "{why}"));
        false.into()
    }
}

pub(super) enum Filling {
    Type(Type),
    /// The type of a parameter that is or has a slice whose items may be written.
    WritableSlice(Type),
    /// Stands for the type of a parameter that takes a closure, which each call supplies.
    Opaque,
    Constant(Constant),
    /// With whether it changes its receiver.
    Called(Called, bool),
    Message(Message),
}

/// Takes the fillings of one function's holes, in order.
pub struct Holes<'a> {
    pub(super) program: &'a mut Program,
    pub(super) fillings: Vec<Filling>,
}

impl Holes<'_> {
    /// A type that is written out.
    pub fn declared<T: Value>(&mut self) {
        let ty = T::declare(self.program);
        self.fillings.push(if T::HAS_WRITABLE_SLICE {
            Filling::WritableSlice(ty)
        } else {
            Filling::Type(ty)
        });
    }

    /// The type of a parameter that takes a closure.
    pub fn opaque(&mut self) {
        self.fillings.push(Filling::Opaque);
    }

    /// A type that rustc has inferred.
    pub fn ty<T: Value>(&mut self, _: Probe<T>) {
        self.declared::<T>();
    }

    /// A value that the host has computed.
    pub fn constant<T: Value>(&mut self, value: &T) {
        let constant = value.constant(self.program);
        self.fillings.push(Filling::Constant(constant));
    }

    /// The result of a function without parameters, such as `T::default`, which must give the same each time.
    pub fn default<T: Value>(&mut self, _: Probe<T>, function: fn() -> T, name: &'static str) {
        let default = FrozenDefault::new(function, name, self.program);
        self.fillings.push(Filling::Constant(default.value.clone()));
        self.program.defaults.push(default);
    }

    /// A function.
    pub fn callee<F: Callee>(&mut self, probe: Probe<F>) {
        self.operation(probe);
    }

    /// A function, or something that looks along axes.
    pub fn operation<F: Operation>(&mut self, _: Probe<F>) {
        let called = F::what(self.program);
        self.fillings.push(Filling::Called(called, false));
    }

    /// The message of a panic or a printed line. `text` is its format, which `format` applies to the values.
    pub fn message(
        &mut self,
        text: &str,
        format: impl Fn(&mut Reader) -> String + Send + Sync + 'static,
    ) {
        self.fillings.push(Filling::Message(Message::formatted(text, move |bytes| {
            format(&mut Reader::new(bytes))
        })));
    }
}
