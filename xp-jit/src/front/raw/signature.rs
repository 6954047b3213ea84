//! A kernel's parameters, or a variable, as the compiler describes them. The numbers are made by
//! include/xp/signature.cuh.

use std::fmt;

use crate::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    Pointer,
    View,
    CArray { contiguous: bool },
}

/// What a C++ type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Components {
    /// A struct or `void`.
    Other,
    /// Plain `char`, or a pointer: the signed or the unsigned dtype will do.
    Either([DType; 2]),
    /// A number, or a vector or array of them.
    Of(DType),
}

impl Components {
    /// The dtype of a type of `size` bytes, if it is one number.
    fn as_one(self, size: usize) -> Option<DType> {
        match (self, size) {
            (Self::Either([signed, _]), size) if size == signed.size() => Some(signed),
            (Self::Of(dtype), size) if size == dtype.size() => Some(dtype),
            // `cuComplex` is a `float2`.
            (Self::Of(DType::F32), 8) => Some(DType::C64),
            (Self::Of(DType::F64), 16) => Some(DType::C128),
            _ => None,
        }
    }
}

/// A parameter: a value of some type, or a way to reach elements of that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Item {
    pub passing: Passing,
    pub rank: usize,
    pub constant: bool,
    parts: Components,
    /// The dtype that a scalar must be converted to, if the type is one number.
    pub scalar: Option<DType>,
    pub size: usize,
    pub alignment: usize,
}

#[derive(Clone, Debug)]
pub(super) enum SymbolType {
    Kernel(Vec<Item>),
    Variable(Item),
}

impl SymbolType {
    pub(super) fn decode(words: &[u64]) -> Option<Self> {
        let (&[is_kernel, count], items) = words.split_first_chunk()?;
        let items = items.as_chunks().0.get(..count as usize)?.iter().map(Item::decode);
        let items: Vec<_> = items.collect::<Option<_>>()?;
        if is_kernel == 1 {
            Some(Self::Kernel(items))
        } else {
            items.first().copied().map(Self::Variable)
        }
    }
}

impl Item {
    fn decode(
        &[passing, rank, constant, family, part_size, size, alignment]: &[u64; 7],
    ) -> Option<Self> {
        let carray = |contiguous| Passing::CArray { contiguous };
        let passing =
            *[Passing::Value, Passing::Pointer, Passing::View, carray(false), carray(true)]
                .get(passing as usize)?;
        // The families, in NumPy's letters.
        let parts = match *b" biu-fBc45".get(family as usize)? {
            b'-' if part_size == 1 => Components::Either([DType::I8, DType::U8]),
            b'-' => Components::Either([DType::I64, DType::U64]),
            b'4' => Components::Either([DType::F8E4M3, DType::U8]),
            b'5' => Components::Either([DType::F8E5M2, DType::U8]),
            b'B' => Components::Of(DType::BF16),
            letter => format!("{}{part_size}", letter as char)
                .parse()
                .map_or(Components::Other, Components::Of),
        };
        let (rank, size, alignment) = (rank as usize, size as usize, alignment as usize);
        Some(Self {
            passing,
            rank,
            constant: constant == 1,
            parts,
            scalar: parts.as_one(size),
            size,
            alignment,
        })
    }

    /// The size and the alignment of the parameter itself, without an `xp::Guard`.
    pub(super) fn footprint(&self) -> [usize; 2] {
        match self.passing {
            Passing::Value => [self.size, self.alignment],
            Passing::Pointer => [8, 8],
            Passing::View | Passing::CArray { .. } => [16 + 16 * self.rank, 8],
        }
    }

    /// The item as a parameter, in the manner of C++: `const float32* x`.
    pub(super) fn declaration(&self, name: Option<&str>) -> String {
        let element = match self.parts {
            Components::Other if self.passing == Passing::Pointer && self.size == 1 => {
                "void".into()
            }
            Components::Other => format!("struct({})", crate::counted(self.size, "byte")),
            Components::Either([one, _]) | Components::Of(one) if one.size() == self.size => {
                one.to_string()
            }
            Components::Either([one, _]) | Components::Of(one) => {
                format!("{one}x{}", self.size / one.size())
            }
        };
        let (element, rank) =
            (if self.constant { format!("const {element}") } else { element }, self.rank);
        let ty = match self.passing {
            Passing::Value => element,
            Passing::Pointer => format!("{element}*"),
            Passing::View => format!("View<{element}, {rank}>"),
            Passing::CArray { .. } => format!("CArray<{element}, {rank}>"),
        };
        name.map_or(ty.clone(), |name| format!("{ty} {name}"))
    }

    /// Whether memory of this dtype can hold such things. A complex number counts as two reals.
    #[inline]
    pub(super) fn is_made_of(&self, dtype: DType) -> bool {
        match (self.parts, dtype) {
            (_, DType::Struct(_)) => dtype.size() == self.size,
            (Components::Other, _) => true,
            (Components::Either(both), _) => both.contains(&dtype),
            (Components::Of(DType::F32), DType::C64)
            | (Components::Of(DType::F64), DType::C128) => true,
            (parts, _) => parts == Components::Of(dtype),
        }
    }
}

/// The type, in words.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts {
            Components::Of(dtype) if dtype.size() == self.size => write!(f, "{dtype}"),
            Components::Of(dtype) => write!(f, "{} x {dtype}", self.size / dtype.size()),
            Components::Either([signed, _]) if self.passing == Passing::Value => {
                write!(f, "{signed}")
            }
            Components::Either([signed, unsigned]) => write!(f, "{signed} or {unsigned}"),
            Components::Other => write!(f, "a struct of {} bytes", self.size),
        }
    }
}
