//! Types and constants. The C++ types are those of include/xp/rust/types.cuh.

use std::fmt::Write;

use xp_ir::{Constant, Data, Struct, Type};

use super::{Names, Program};

/// The C++ names of a struct's fields. Those of a tuple struct are `_0`, `_1` and so on, as a tuple's are.
fn field_names(definition: &Struct) -> impl Iterator<Item = String> {
    let mut names = Names::default();
    let fields = definition.fields.iter().enumerate();
    fields.map(
        move |(at, (name, _))| {
            if *name == at.to_string() { format!("_{at}") } else { names.fresh(name) }
        },
    )
}

/// What follows the dot for a part of an aggregate.
pub(super) fn member(ty: &Type, position: usize) -> String {
    let names: &[&str] = match ty {
        Type::Struct(definition) => {
            return field_names(definition).nth(position).expect("the part is there");
        }
        Type::Tuple(_) => return format!("_{position}"),
        Type::Array(..) => return format!("items[{position}]"),
        Type::Option(_) => &["some", "value"],
        Type::Slice(_) => &["items", "len"],
        Type::View { .. } => &["first", "shape", "strides"],
        _ => &["re", "im"],
    };
    names[position].into()
}

impl Program<'_> {
    /// The C++ of a type, as it is in memory.
    pub(crate) fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Bool => "rs::Bool".into(),
            _ if ty.is_narrow_float() => {
                self.include(if ty.size() == 1 { "byte_formats" } else { "half_formats" });
                format!("rs::{ty}")
            }
            Type::C64 => "rs::Complex<f32>".into(),
            Type::C128 => "rs::Complex<f64>".into(),
            Type::Axes => "rs::Axes".into(),
            Type::Tuple(parts) if parts.is_empty() => "rs::Unit".into(),
            Type::Tuple(parts) => {
                self.include("rust/tuples");
                format!(
                    "rs::Tuple<{}>",
                    parts.iter().map(|part| self.ty(part)).collect::<Vec<_>>().join(", ")
                )
            }
            Type::Struct(definition) => self.structure(ty, definition),
            Type::Array(item, len) => format!("rs::Array<{}, {len}>", self.ty(item)),
            Type::Option(item) => format!("rs::Option<{}>", self.ty(item)),
            Type::Ref(item) => format!("{}*", self.ty(item)),
            Type::Slice(item) => format!("rs::Slice<{}>", self.ty(item)),
            Type::View { item, rank, .. } => format!("rs::View<{}, {rank}>", self.ty(item)),
            Type::Atomic(item) => format!("rs::Atomic<{}>", self.ty(item)),
            number => number.to_string(),
        }
    }

    fn structure(&mut self, ty: &Type, definition: &Struct) -> String {
        if !self.structs.contains_key(ty) {
            let fields = definition.fields.iter().zip(field_names(definition));
            let fields: String =
                fields.map(|((_, ty), name)| format!(" {} {name};", self.ty(ty))).collect();
            let name = self.names.fresh(definition.name.rsplit("::").next().unwrap_or_default());
            let head = format!("struct alignas({}) {name}", ty.alignment());
            let _ = write!(self.declarations, "\nnamespace ty {{ {head} {{{fields} }}; }}\n");
            self.structs.insert(ty.clone(), format!("ty::{name}"));
        }
        self.structs[ty].clone()
    }

    /// An aggregate of these parts.
    pub(super) fn aggregate(&mut self, ty: &Type, parts: &[String]) -> String {
        let (name, parts) = (self.ty(ty), parts.join(", "));
        if matches!(ty, Type::Array(..)) {
            format!("{name}{{{{{parts}}}}}")
        } else {
            format!("{name}{{{parts}}}")
        }
    }

    /// An expression that has exactly the constant's type, and can be an operand without parentheses.
    pub(super) fn constant(&mut self, constant: &Constant) -> String {
        let ty = constant.ty();
        match (constant.data(), ty) {
            (Data::Bits(bits), _) if ty.is_narrow_float() => {
                format!("{}{{{bits:#x}}}", self.ty(ty))
            }
            (Data::Bits(bits), Type::F32) => {
                float(ty, f32::from_bits(*bits as u32).into(), format!("{constant}f"))
            }
            (Data::Bits(bits), Type::F64) => float(ty, f64::from_bits(*bits), constant.to_string()),
            (Data::Bits(_), _) => {
                match (ty, constant.integer().expect("it is an integer or a bool")) {
                    (Type::Bool, _) | (Type::I32, 0..) => constant.to_string(),
                    (Type::U32, n) => format!("{n}u"),
                    (Type::U64, n) => format!("{n}ull"),
                    (Type::I64, n @ 0..) => format!("{n}ll"),
                    // C++ has no literal for the least.
                    (Type::I64, n) => format!("i64(-{}ull)", n.unsigned_abs()),
                    (_, n) => format!("{ty}({n})"),
                }
            }
            (Data::Parts(parts), _) => {
                let parts: Vec<_> = parts.iter().map(|part| self.constant(part)).collect();
                self.aggregate(ty, &parts)
            }
            (Data::Stored(items), Type::Ref(item)) => {
                if !self.stored.contains_key(constant) {
                    let array = self.ty(&Type::Array(item.clone(), items.len()));
                    let items =
                        items.iter().map(|item| self.constant(item)).collect::<Vec<_>>().join(", ");
                    let name = format!("_xp_constant_{}", self.stored.len());
                    let _ = write!(
                        self.declarations,
                        "\nstatic __device__ const {array} {name} = {{{{{items}}}}};\n"
                    );
                    self.stored.insert(constant.clone(), format!("rs::stored({name}.items)"));
                }
                self.stored[constant].clone()
            }
            (_, Type::Ref(_)) => format!("static_cast<{}>(nullptr)", self.ty(ty)),
            _ => format!("{}{{}}", self.ty(ty)),
        }
    }
}

/// `literal` has enough digits to tell any two finite floats apart.
fn float(ty: &Type, value: f64, literal: String) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match value {
        _ if value.is_nan() => format!("{ty}({sign}XP_NAN)"),
        _ if value.is_infinite() => format!("{ty}({sign}XP_INFINITY)"),
        _ if value.is_sign_negative() => format!("({literal})"),
        _ => literal,
    }
}
