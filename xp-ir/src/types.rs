//! The types of values, and how they lie in memory.

use std::sync::Arc;

/// The type of a value. Rust's `usize` and `isize` are [`U64`](Self::U64) and [`I64`](Self::I64).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the numbers have the names of xp's dtypes")]
#[non_exhaustive]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F8E4M3,
    F8E5M2,
    F16,
    BF16,
    F32,
    F64,
    /// Its parts are the real and the imaginary one.
    C64,
    /// Its parts are the real and the imaginary one.
    C128,
    /// The axes that a reduction runs along. Only the host looks into such a value.
    Axes,
    Tuple(Arc<[Type]>),
    Struct(Arc<Struct>),
    Array(Arc<Type>, usize),
    /// Its parts are a `Bool` and the value, which means nothing unless the `Bool` is true.
    Option(Arc<Type>),
    /// An address. Whether it may be written through is for the front end to check.
    Ref(Arc<Type>),
    /// Its parts are a reference to the first item, and the length.
    Slice(Arc<Type>),
    /// Its parts are a reference to the first item, the shape, and the strides in items.
    View {
        item: Arc<Type>,
        rank: usize,
        mutable: bool,
    },
    /// A number that only [`Op::Atomic`](crate::Op::Atomic) reads and writes.
    Atomic(Arc<Type>),
}

/// A struct, laid out as in C.
///
/// One that has variants stands for an enum. Its first field is the position of the variant, as a `U32`. The fields of all
/// variants follow, with names such as `Circle.0`. Those of the other variants mean nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Struct {
    /// The name that sources and messages show.
    pub name: String,
    /// The name and the type of each field.
    pub fields: Vec<(String, Type)>,
    /// The struct is aligned to this many bytes, or to more if a field needs it.
    pub alignment: usize,
    /// The name and the discriminant of each variant.
    pub variants: Vec<(String, i128)>,
}

impl Type {
    /// The empty tuple.
    pub fn unit() -> Self {
        Self::Tuple(Arc::new([]))
    }

    /// The type of a reference to a value of this type.
    pub fn reference(self) -> Self {
        Self::Ref(self.into())
    }

    /// The type that a reference points to.
    pub fn referent(&self) -> Option<&Self> {
        if let Self::Ref(referent) = self { Some(referent) } else { None }
    }

    /// The variants of an enum. Other types have none.
    pub fn variants(&self) -> &[(String, i128)] {
        if let Self::Struct(definition) = self { &definition.variants } else { &[] }
    }

    /// Whether this is the empty tuple.
    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Tuple(parts) if parts.is_empty())
    }

    /// Whether this is a signed integer.
    pub fn is_signed(&self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer.
    pub fn is_unsigned(&self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer, which `Bool` is not.
    pub fn is_integer(&self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Whether this is a real float.
    pub fn is_float(&self) -> bool {
        self.is_narrow_float() || matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a float of 8 or 16 bits, which computes in `F32`.
    pub fn is_narrow_float(&self) -> bool {
        matches!(self, Self::F8E4M3 | Self::F8E5M2 | Self::F16 | Self::BF16)
    }

    /// Whether this is a complex number.
    pub fn is_complex(&self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// Whether this is `Bool`, an integer, a float or a complex number.
    pub fn is_number(&self) -> bool {
        *self == Self::Bool || self.is_integer() || self.is_float() || self.is_complex()
    }

    /// The type of a complex number's parts, and any other type itself.
    pub(crate) fn real(&self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other.clone(),
        }
    }

    /// The integer that has as many bits as this number.
    pub(crate) fn integer(&self, signed: bool) -> Self {
        let both = match self.size() {
            1 => [Self::U8, Self::I8],
            2 => [Self::U16, Self::I16],
            4 => [Self::U32, Self::I32],
            _ => [Self::U64, Self::I64],
        };
        both[usize::from(signed)].clone()
    }

    /// How many parts an aggregate has, or `None` for a type that is no aggregate.
    pub fn part_count(&self) -> Option<usize> {
        match self {
            Self::C64 | Self::C128 | Self::Option(_) | Self::Slice(_) => Some(2),
            Self::View { .. } => Some(3),
            Self::Tuple(parts) => Some(parts.len()),
            Self::Struct(definition) => Some(definition.fields.len()),
            Self::Array(_, len) => Some(*len),
            _ => None,
        }
    }

    /// The type of one part of an aggregate.
    pub fn part(&self, position: usize) -> Option<Self> {
        if position >= self.part_count()? {
            return None;
        }
        Some(match (self, position) {
            (Self::Tuple(parts), _) => parts[position].clone(),
            (Self::Struct(definition), _) => definition.fields[position].1.clone(),
            (Self::Option(_), 0) => Self::Bool,
            (Self::Array(item, _) | Self::Option(item), _) => Self::clone(item),
            (Self::Slice(item) | Self::View { item, .. }, 0) => Self::Ref(item.clone()),
            (Self::Slice(_), _) => Self::U64,
            (Self::View { rank, .. }, 1) => Self::Array(Self::U64.into(), *rank),
            (Self::View { rank, .. }, _) => Self::Array(Self::I64.into(), *rank),
            (complex, _) => complex.real(),
        })
    }

    /// The types of an aggregate's parts, in order. Other types have none.
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        (0..).map_while(|position| self.part(position))
    }

    /// Whether `test` holds for this type or for a part of it. References are not followed.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(item, _) => item.contains(test),
                _ => self.parts().any(|part| part.contains(test)),
            }
    }

    /// Whether a value of this type holds floats, as it must to have a gradient. References are not followed.
    pub fn has_floats(&self) -> bool {
        self.contains(&Self::is_float)
    }

    /// How many floats a value of this type holds.
    pub(crate) fn float_count(&self) -> usize {
        match self {
            Self::Array(item, len) => item.float_count().saturating_mul(*len),
            _ if self.is_float() => 1,
            _ => self.parts().map(|part| part.float_count()).fold(0, usize::saturating_add),
        }
    }

    /// The types of the floats in a value of this type, in order. A gradient knows each float by its position here.
    pub(crate) fn floats(&self) -> Vec<Self> {
        match self {
            _ if self.is_float() => vec![self.clone()],
            _ if self.has_floats() => self.parts().flat_map(|part| part.floats()).collect(),
            _ => Vec::new(),
        }
    }

    /// The type in which the gradient of a float is computed: `F32` for a narrow float, and any other type itself.
    pub fn widened(&self) -> Self {
        if self.is_narrow_float() { Self::F32 } else { self.clone() }
    }

    /// Whether a value of this type holds an address.
    pub fn has_references(&self) -> bool {
        self.contains(&|ty| matches!(ty, Self::Ref(_)))
    }

    /// The alignment on a device, in bytes.
    pub fn alignment(&self) -> usize {
        let of_parts = || self.parts().map(|part| part.alignment()).fold(1, usize::max);
        match self {
            Self::Array(item, _) | Self::Atomic(item) => item.alignment(),
            Self::Struct(definition) => definition.alignment.max(of_parts()),
            _ if self.part_count().is_some() => of_parts(),
            _ => self.size(),
        }
    }

    /// How many bytes come before a part of an aggregate, on a device.
    pub(crate) fn offset(&self, position: usize) -> usize {
        if let Self::Array(item, _) = self {
            return item.size() * position;
        }
        let start = |end: usize, part: &Self| end.next_multiple_of(part.alignment());
        let end = self.parts().take(position).fold(0, |end, part| start(end, &part) + part.size());
        self.part(position).map_or(end, |part| start(end, &part))
    }

    /// The size on a device, in bytes. As in C++, it is never 0.
    pub fn size(&self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::Axes => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Ref(_) => 8,
            Self::Array(item, len) => item.size().saturating_mul(*len.max(&1)),
            Self::Atomic(item) => item.size(),
            _ => {
                let after = |end: usize, part: Self| {
                    end.next_multiple_of(part.alignment()).saturating_add(part.size())
                };
                self.parts().fold(0, after).max(1).next_multiple_of(self.alignment())
            }
        }
    }
}
