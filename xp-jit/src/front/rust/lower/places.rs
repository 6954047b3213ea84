//! Places: where a value lies that can be read, written or borrowed.

use xp_ir::{Constant, Data, Op, Type, Value};

use super::Lowering;
use crate::front::rust::tree::{Expr, Kind};
use crate::fuse::ill_formed;
use crate::{Result, bail, error};

#[derive(Clone)]
pub(super) enum Place {
    /// An immutable variable or a temporary. It gets an address only if it is borrowed.
    Value(Value),
    /// A constant, which likewise gets an address only if it needs one.
    Constant(Constant),
    /// What this reference points to.
    Memory(Value),
    /// The items of this slice.
    Items(Value),
}

impl Lowering<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Place> {
        self.at(expr.0);
        Ok(match expr.1 {
            Kind::Local(variable) => {
                self.variables[variable].clone().expect("rustc has seen that it is bound")
            }
            Kind::Stored(hole) => Place::Constant(self.hole_constant(hole)),
            Kind::Field(base, name) => {
                let base = self.place(base)?;
                self.field(base, name)?
            }
            Kind::Index(hole, changing, base, index) => {
                let hole = changing.filter(|_| self.is_changing).unwrap_or(hole);
                let base = self.place(base).and_then(|base| self.behind_references(base))?;
                let index = self.value(index)?;
                self.at(expr.0);
                self.subscript(hole, base, index)?
            }
            Kind::Deref(reference) => {
                let reference = self.value(reference)?;
                self.dereferenced(reference)?
            }
            _ => Place::Value(self.value(expr)?),
        })
    }

    /// The type of what lies in a place. That of a slice's items is the slice's own.
    pub(super) fn type_at(&self, place: &Place) -> Type {
        match place {
            Place::Value(value) | Place::Items(value) => self.ty(*value),
            Place::Constant(constant) => constant.ty().clone(),
            Place::Memory(reference) => {
                self.ty(*reference).referent().expect("it is a reference").clone()
            }
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Result<Value> {
        match place {
            Place::Value(value) | Place::Items(value) => Ok(*value),
            Place::Constant(constant) => Ok(self.constant(constant.clone())),
            Place::Memory(reference) => self.op(Op::Load, &[*reference]),
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Result<()> {
        let (value, reference) = (self.coerce(value, &self.type_at(place))?, self.borrow(place)?);
        self.op(Op::Store, &[reference, value]).map(drop)
    }

    /// A reference to a place. A borrowed value is copied to a variable that lasts as long as the function.
    pub(super) fn borrow(&mut self, place: &Place) -> Result<Value> {
        match place {
            Place::Memory(reference) | Place::Items(reference) => Ok(*reference),
            Place::Constant(constant) => {
                let (ty, data) =
                    (constant.ty().clone().reference(), Data::Stored([constant.clone()].into()));
                // SAFETY: the one item has the type that the reference points to.
                Ok(self.constant(unsafe { Constant::new(ty, data) }))
            }
            Place::Value(value) => {
                // SAFETY: the next instruction gives the variable its value.
                let variable =
                    unsafe { self.builder.lasting_variable(self.outermost, self.ty(*value)) };
                let variable = variable.map_err(ill_formed)?;
                self.op(Op::Store, &[variable, *value]).map(|_| variable)
            }
        }
    }

    /// A variable that starts with the value, and lasts until the current block ends.
    pub(super) fn variable(&mut self, start: Value) -> Result<Value> {
        self.op(Op::Variable(self.ty(start)), &[start])
    }

    pub(super) fn dereferenced(&mut self, reference: Value) -> Result<Place> {
        match self.ty(reference) {
            Type::Ref(_) => Ok(Place::Memory(reference)),
            Type::Slice(_) => Ok(Place::Items(reference)),
            other => {
                bail!(Definition, "device code cannot use the `Deref` of {other}; name the field")
            }
        }
    }

    pub(super) fn holds_reference(&self, place: &Place) -> bool {
        !matches!(place, Place::Items(_))
            && matches!(self.type_at(place), Type::Ref(_) | Type::Slice(_))
    }

    /// The place that any number of references lead to.
    pub(super) fn behind_references(&mut self, mut place: Place) -> Result<Place> {
        while self.holds_reference(&place) {
            place = self.read(&place).and_then(|reference| self.dereferenced(reference))?;
        }
        Ok(place)
    }

    /// The value that any number of references lead to.
    pub(super) fn owned(&mut self, place: Place) -> Result<Value> {
        self.behind_references(place).and_then(|place| self.read(&place))
    }

    /// The part of an aggregate at a position.
    pub(super) fn part(&mut self, whole: &Place, position: usize) -> Result<Place> {
        Ok(match whole {
            Place::Memory(reference) => {
                Place::Memory(self.op(Op::PartOf(position), &[*reference])?)
            }
            Place::Constant(constant) if matches!(constant.data(), Data::Parts(_)) => {
                let Data::Parts(parts) = constant.data() else { unreachable!("that was tested") };
                Place::Constant(parts[position].clone())
            }
            _ => Place::Value(
                self.read(whole).and_then(|whole| self.op(Op::Part(position), &[whole]))?,
            ),
        })
    }

    pub(super) fn read_part(&mut self, whole: &Place, position: usize) -> Result<Value> {
        self.part(whole, position).and_then(|part| self.read(&part))
    }

    pub(super) fn field(&mut self, base: Place, name: &str) -> Result<Place> {
        let base = self.behind_references(base)?;
        let position = field_position(&self.type_at(&base), name)?;
        self.part(&base, position)
    }

    /// The value as Rust's coercions make it: of a reference to a reference, and of one to an array.
    pub(super) fn coerce(&mut self, mut value: Value, to: &Type) -> Result<Value> {
        loop {
            value = match (self.ty(value), to) {
                (from, _) if from == *to => return Ok(value),
                (Type::Ref(inner), Type::Slice(_)) if matches!(*inner, Type::Array(..)) => {
                    self.as_slice(&Place::Memory(value))?
                }
                (Type::Ref(inner), _) if matches!(*inner, Type::Ref(_) | Type::Slice(_)) => {
                    self.op(Op::Load, &[value])?
                }
                // Code that does not come back has no type of its own.
                (from, _) if from.is_unit() => self.undefined(to.clone()),
                (from, _) => bail!(
                    Definition,
                    "device code cannot make {to} of {from} through a `Deref`; name the field"
                ),
            };
        }
    }
}

pub(super) fn field_position(ty: &Type, name: &str) -> Result<usize> {
    let position = match ty {
        Type::Struct(definition) => definition.fields.iter().position(|field| field.0 == name),
        Type::Tuple(_) => name.parse().ok(),
        _ => ["re", "im"].into_iter().position(|part| part == name).filter(|_| ty.is_complex()),
    };
    position.ok_or_else(|| {
        error!(Definition, "{ty} has no field `{name}`, and device code cannot use a `Deref`")
    })
}
