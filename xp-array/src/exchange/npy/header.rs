//! The header of a .npy file: a magic string, a version, a length, and a Python dict literal.
//!
//! Only three keys are of use. The parser limits how deep fields nest, and checks every length before it believes it.

use std::io::Read;

use xp_jit::{Anatomy, DType, Error, Result, bail, error};

use super::records::{Arrangement, Descr};
use crate::exchange::file::failed;

const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// NumPy itself stops at 10,000.
const LONGEST: usize = 1 << 16;
/// The most levels of fields within fields.
const DEEPEST: usize = 32;
const ALIGNMENT: usize = 64;

const CODES: [(&str, DType); 14] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("u1", DType::U8),
    ("u2", DType::U16),
    ("u4", DType::U32),
    ("u8", DType::U64),
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C64),
    ("c16", DType::C128),
];

/// The marks of this machine's byte order, and of the other.
const ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };

pub struct Header {
    pub dtype: DType,
    /// Whether the bytes are in another order than this machine's.
    pub swapped: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// It is `None` for numbers, which are stored as they are.
    pub arrangement: Option<Arrangement>,
}

impl Header {
    /// Also returns how many bytes it took. Only the `wanted` dtype can tell which struct the elements are.
    pub fn read(reader: &mut dyn Read, wanted: Option<DType>) -> Result<(Self, u64)> {
        let mut taken = 0;
        let mut next = |len: usize| {
            let mut bytes = Vec::new();
            taken += reader.take(len as u64).read_to_end(&mut bytes).map_err(failed)? as u64;
            Ok::<_, Error>(bytes)
        };
        let start = next(8)?;
        if start.starts_with(b"PK") {
            bail!(Format, "it is a ZIP archive, not a .npy file; open a .npz with `NpzReader`");
        } else if !start.iter().zip(MAGIC).all(|(found, magic)| found == magic) {
            bail!(Format, "it is not a .npy file: it does not start with \\x93NUMPY");
        }
        let cut_short = || error!(Format, "it is cut short within its header");
        let width = match *start.get(6..8).ok_or_else(cut_short)? {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            _ => bail!(Format, "its version is {}.{}; xp reads 1.0 to 3.0", start[6], start[7]),
        };
        let mut whole = |len| Some(next(len)?).filter(|got| got.len() == len).ok_or_else(cut_short);
        let len = whole(width)?.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
        if len > LONGEST {
            bail!(Format, "its header claims to be {len} bytes long, and the limit is {LONGEST}");
        }
        let text = whole(len)?;
        // The header's last byte was a line feed, which is now the first of the elements' bytes.
        if text.ends_with(b"\r") {
            bail!(Format, "it is damaged: it was copied as text, which has changed its line ends");
        }
        // Before version 3 the text is Latin-1.
        let text = if start[6] == 3 {
            String::from_utf8_lossy(&text)
        } else {
            text.iter().copied().map(char::from).collect()
        };
        let (descr, fortran_order, shape) = Literal(&text).header()?;
        Ok((Self::of(&descr, fortran_order, shape, wanted)?, taken))
    }

    fn of(
        descr: &Descr,
        fortran_order: bool,
        mut shape: Vec<usize>,
        wanted: Option<DType>,
    ) -> Result<Self> {
        let Some(dtype @ DType::Struct(_)) = wanted else {
            let Descr::Code(code) = descr else {
                bail!(
                    DType,
                    "it holds a structured array; load it as an array of a struct that derives `Storable` and has those fields"
                );
            };
            let (dtype, swapped) = dtype_of(code)?;
            return Ok(Self { dtype, swapped, fortran_order, shape, arrangement: None });
        };
        let anatomy = dtype.anatomy();
        let levels = std::iter::successors(Some(&anatomy), |whole| {
            if let Anatomy::Array { item, .. } = whole { Some(item) } else { None }
        });
        let within = shape.split_off(shape.len().saturating_sub(levels.count() - 1));
        if fortran_order && !within.is_empty() {
            bail!(
                DType,
                "it is in Fortran order, so its last axis is no {dtype}; load its items, and call `to_owned` and `reinterpret`"
            );
        }
        let arrangement = Some(Arrangement::new(dtype, &anatomy, (descr, &within))?);
        Ok(Self { dtype, swapped: false, fortran_order, shape, arrangement })
    }
}

/// The header for elements in C order. It is of version 1.0, unless a field's name needs UTF-8.
pub(super) fn encode(descr: &Descr, shape: &[usize]) -> Result<Vec<u8>> {
    let dict = format!(
        "{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
        descr.literal(),
        tuple(shape)
    );
    let (version, width) = if dict.is_ascii() { (1, 2) } else { (3, 4) };
    let before = MAGIC.len() + 2 + width;
    let len = (before + dict.len() + 1).next_multiple_of(ALIGNMENT) - before;
    if len >= LONGEST {
        bail!(
            DType,
            "the fields of the elements need a header of {len} bytes, and the limit is {LONGEST}"
        );
    }
    let spaces = vec![b' '; len - dict.len() - 1];
    Ok([MAGIC, &[version, 0][..], &len.to_le_bytes()[..width], dict.as_bytes(), &spaces, b"\n"]
        .concat())
}

/// A shape as Python writes it.
pub(super) fn tuple(shape: &[usize]) -> String {
    let extents = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    format!("({extents}{})", if shape.len() == 1 { "," } else { "" })
}

/// NumPy's name for numbers of this dtype, in this machine's byte order.
pub(super) fn code_of(dtype: DType) -> Result<String> {
    let Some((code, _)) = CODES.iter().find(|known| known.1 == dtype) else {
        bail!(DType, "xp cannot write {dtype} in the .npy format; cast the array to float32");
    };
    Ok(format!("{}{code}", if dtype.size() == 1 { '|' } else { ORDERS[0] }))
}

/// The dtype that `descr` names, and whether its bytes are swapped.
pub(super) fn dtype_of(descr: &str) -> Result<(DType, bool)> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some(&(_, dtype)) = CODES.iter().find(|known| known.0 == code) {
        return Ok((dtype, descr.starts_with(ORDERS[1])));
    }
    let what = match code.chars().next() {
        Some('O') => "pickled Python objects",
        Some('S' | 'U') => "strings",
        Some('M' | 'm') => "dates or durations",
        Some('V') => "untyped bytes",
        _ => "a type",
    };
    bail!(DType, "it holds {what} ({descr:?}), for which xp has no dtype")
}

/// The text that is still to be parsed.
struct Literal<'a>(&'a str);

impl<'a> Literal<'a> {
    /// The type of the elements, whether they are in Fortran order, and the shape.
    fn header(mut self) -> Result<(Descr, bool, Vec<usize>)> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        self.list("}", |text| {
            let key = text.string()?;
            text.expect(":")?;
            match key {
                "descr" => descr = Some(text.descr(0)?),
                "fortran_order" => fortran_order = Some(text.boolean()?),
                "shape" => shape = Some(text.shape()?),
                _ => bail!(Format, "its header has the unknown key {key:?}"),
            }
            Ok(())
        })?;
        if !self.0.trim().is_empty() {
            return Err(self.unexpected("the end"));
        }
        let lacks = |key| error!(Format, "its header lacks the key {key:?}");
        let descr = descr.ok_or_else(|| lacks("descr"))?;
        let fortran_order = fortran_order.ok_or_else(|| lacks("fortran_order"))?;
        Ok((descr, fortran_order, shape.ok_or_else(|| lacks("shape"))?))
    }

    /// A type that lies within `depth` levels of fields.
    fn descr(&mut self, depth: usize) -> Result<Descr> {
        if !self.eat("[") {
            return self.string().map(|code| Descr::Code(code.into()));
        } else if depth == DEEPEST {
            bail!(Format, "its fields are nested more than {DEEPEST} deep");
        }
        let mut fields = Vec::new();
        self.list("]", |text| {
            text.expect("(")?;
            // A field with a title has that and its name in a pair.
            let has_title = text.eat("(");
            if has_title {
                text.string().and_then(|_| text.expect(","))?;
            }
            let name = text.string()?;
            if has_title {
                text.expect(")")?;
            }
            text.expect(",")?;
            let descr = text.descr(depth + 1)?;
            let shape = if text.eat(",") { text.shape()? } else { Vec::new() };
            fields.push((name.into(), descr, shape));
            text.expect(")")
        })?;
        Ok(Descr::Fields(fields))
    }

    /// Items between commas, up to `close`.
    fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.expect("(")?;
        self.list(")", |text| {
            let rest = text.0.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &text.0[..text.0.len() - rest.len()];
            shape.push(digits.parse().map_err(|_| text.unexpected("an extent"))?);
            // Python 2 marks its long integers.
            text.0 = rest.strip_prefix('L').unwrap_or(rest);
            Ok(())
        })?;
        Ok(shape)
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = self.eat("True");
        if value || self.eat("False") { Ok(value) } else { Err(self.unexpected("True or False")) }
    }

    fn string(&mut self) -> Result<&'a str> {
        let text = self.0.trim_start();
        let quoted = |quote| text.strip_prefix(quote)?.split_once(quote);
        let (string, rest) = quoted('\'').or(quoted('"')).ok_or(self.unexpected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    /// Skips white space, and then `token` if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found: String = self.0.trim().chars().take(24).collect();
        error!(Format, "its header is damaged: expected {wanted}, found {found:?}")
    }
}
