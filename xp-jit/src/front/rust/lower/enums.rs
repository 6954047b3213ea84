//! Enums, `Result` among them. In the IR an enum is a struct with the position of its variant and the fields of all variants,
//! so each field keeps a type and, in a fused function, a shape of its own.

use xp_ir::{Binary, Op, Struct, Type, Value};

use super::Lowering;
use super::places::{Place, field_position};
use crate::{Result, error};

/// The type of an enum, or of a struct if it has no variants.
pub(crate) fn enum_type(
    name: &str,
    variants: &[(&str, i128)],
    fields: Vec<(&str, Type)>,
    alignment: usize,
) -> Type {
    let tag = (!variants.is_empty()).then_some(("variant", Type::U32));
    let fields = tag.into_iter().chain(fields).map(|(name, ty)| (name.into(), ty)).collect();
    let variants =
        variants.iter().map(|&(name, discriminant)| (name.into(), discriminant)).collect();
    Type::Struct(Struct { name: name.into(), fields, alignment, variants }.into())
}

/// Its second part is the value, as in an `Option`. The third is the error.
pub(crate) fn result_type(value: Type, error: Type) -> Type {
    enum_type("core::Result", &[("Ok", 0), ("Err", 1)], vec![("Ok.0", value), ("Err.0", error)], 1)
}

pub(super) fn is_result(ty: &Type) -> bool {
    matches!(ty, Type::Struct(definition) if definition.name == "core::Result")
}

pub(crate) fn ordering_type() -> Type {
    enum_type("core::Ordering", &[("Less", -1), ("Equal", 0), ("Greater", 1)], Vec::new(), 1)
}

fn variant_position(ty: &Type, name: &str) -> Result<u32> {
    let position = ty.variants().iter().position(|variant| variant.0 == name);
    position.map(|at| at as u32).ok_or_else(|| {
        error!(Definition, "{ty} has no variant `{name}`; write the variant's own name")
    })
}

/// The positions of a variant's fields.
pub(super) fn fields_of<'t>(ty: &'t Type, variant: &'t str) -> impl Iterator<Item = usize> + 't {
    let fields = if let Type::Struct(definition) = ty { &definition.fields[..] } else { &[] };
    (0..fields.len())
        .filter(move |&at| fields[at].0.split_once('.').is_some_and(|(own, _)| own == variant))
}

/// The position of a field. The variant counts only for an enum.
pub(super) fn member_position(ty: &Type, variant: &str, field: &str) -> Result<usize> {
    match ty.variants() {
        [] => field_position(ty, field),
        _ => variant_position(ty, variant)
            .and_then(|_| field_position(ty, &format!("{variant}.{field}"))),
    }
}

impl Lowering<'_> {
    /// The parts of a variant whose fields have no values yet.
    pub(super) fn blank_variant(&mut self, ty: &Type, name: &str) -> Result<Vec<Value>> {
        let mut parts = vec![self.constant(variant_position(ty, name)?)];
        parts.extend(ty.parts().skip(1).map(|part| self.undefined(part)));
        Ok(parts)
    }

    pub(super) fn variant(&mut self, ty: &Type, name: &str, fields: &[Value]) -> Result<Value> {
        let mut parts = self.blank_variant(ty, name)?;
        for (at, &field) in fields_of(ty, name).zip(fields) {
            parts[at] = self.coerce(field, &self.ty(parts[at]))?;
        }
        self.op(Op::Aggregate(ty.clone()), &parts)
    }

    pub(super) fn is_variant(&mut self, place: &Place, name: &str) -> Result<Value> {
        let (tag, wanted) = (
            self.read_part(place, 0)?,
            self.constant(variant_position(&self.type_at(place), name)?),
        );
        self.binary(Binary::Eq, tag, wanted)
    }

    /// The discriminant of an enum, as an `i64`, or as a `u64` if one needs that. Any other value stays as it is.
    pub(super) fn discriminant_or_number(&mut self, value: Value) -> Result<Value> {
        let ty = self.ty(value);
        let Some(&(_, first)) = ty.variants().first() else { return Ok(value) };
        let position =
            self.op(Op::Part(0), &[value]).and_then(|tag| self.op(Op::Cast(Type::I64), &[tag]))?;
        let start = self.constant(first as i64);
        let mut found = self.binary(Binary::Add, position, start)?;
        for (at, &(_, own)) in
            (0i64..).zip(ty.variants()).filter(|(at, variant)| variant.1 != first + i128::from(*at))
        {
            let [at, own] = [at, own as i64].map(|number| self.constant(number));
            let is_this = self.binary(Binary::Eq, position, at)?;
            found = self.choose(is_this, |_| Ok(own), |_| Ok(found))?;
        }
        let is_unsigned = ty.variants().iter().any(|variant| variant.1 > i64::MAX.into());
        if is_unsigned { self.op(Op::Cast(Type::U64), &[found]) } else { Ok(found) }
    }

    /// `value?`, of an `Option` or a `Result`.
    pub(super) fn propagate(&mut self, value: Value) -> Result<Value> {
        let place = Place::Value(value);
        let has_value = self.has_value(&place)?;
        let fail = |this: &mut Self| {
            this.same_failure(&place, &this.returned_type()).and_then(|failure| this.leave(failure))
        };
        self.branch(has_value, |_| Ok(()), fail)?;
        self.read_part(&place, 1)
    }
}
