//! Arrays of structs, which NumPy calls structured. A file names its fields, and may order and space them otherwise than the
//! struct does, so each element is rearranged on the host.

use xp_jit::{Anatomy, DType, Result, bail, error};

use super::header::{code_of, dtype_of};
use crate::builtin::part_count;

/// The type of an element or a field, as a header describes it.
pub(super) enum Descr {
    /// Such as `<f4`.
    Code(String),
    /// The name, the type and the shape of each field. Padding has no name.
    Fields(Vec<(String, Descr, Vec<usize>)>),
}

impl Descr {
    /// The fields of this anatomy without padding, and the shape that it has if it is an array.
    pub(super) fn of(mut anatomy: &Anatomy) -> Result<(Self, Vec<usize>)> {
        let mut shape = Vec::new();
        let descr = loop {
            match anatomy {
                Anatomy::Number(dtype) => break Self::Code(code_of(*dtype)?),
                Anatomy::Array { item, len, .. } => {
                    shape.push(*len);
                    anatomy = item;
                }
                Anatomy::Struct(fields) => {
                    let field = |(name, _, own): &(&str, _, _)| {
                        Self::of(own).map(|(descr, shape)| (name.to_string(), descr, shape))
                    };
                    break Self::Fields(fields.iter().map(field).collect::<Result<_>>()?);
                }
            }
        };
        Ok((descr, shape))
    }

    /// As Python writes it. The names are Rust's identifiers, which need no escapes.
    pub(super) fn literal(&self) -> String {
        let field = |(name, descr, shape): &(String, Self, Vec<usize>)| match shape.is_empty() {
            true => format!("('{name}', {})", descr.literal()),
            false => format!("('{name}', {}, {})", descr.literal(), super::header::tuple(shape)),
        };
        match self {
            Self::Code(code) => format!("'{code}'"),
            Self::Fields(fields) => {
                format!("[{}]", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The bytes of so many values.
    fn size(&self, shape: &[usize]) -> Result<usize> {
        let one = match self {
            Self::Code(code) => match code.trim_start_matches('|').strip_prefix('V') {
                Some(padding) => padding.parse().ok(),
                None => Some(dtype_of(code)?.0.size()),
            },
            Self::Fields(fields) => {
                let sizes = fields
                    .iter()
                    .map(|(_, descr, shape)| descr.size(shape))
                    .collect::<Result<Vec<_>>>()?;
                sizes.into_iter().try_fold(0, usize::checked_add)
            }
        };
        let all = one
            .and_then(|one| shape.iter().try_fold(one, |size, &extent| size.checked_mul(extent)));
        all.ok_or_else(|| error!(Format, "its header is damaged: a field has an impossible size"))
    }
}

/// Numbers that follow each other both in a file's element and in a struct.
struct Run {
    in_file: usize,
    in_struct: usize,
    bytes: usize,
    /// The size of each real number, if the file has its bytes in the other order.
    swapped: Option<usize>,
}

/// Where the parts of a struct lie in a file's element.
pub struct Arrangement {
    /// The bytes of an element in the file.
    pub stored_size: usize,
    struct_size: usize,
    runs: Vec<Run>,
}

impl Arrangement {
    /// Matches the fields of a struct, by name, with those of an element that has this type and this shape.
    pub(super) fn new(
        dtype: DType,
        anatomy: &Anatomy,
        (descr, shape): (&Descr, &[usize]),
    ) -> Result<Self> {
        let mut arrangement =
            Self { stored_size: descr.size(shape)?, struct_size: dtype.size(), runs: Vec::new() };
        // An element is read whole.
        if arrangement.stored_size > dtype.size() + super::PIECE {
            bail!(
                DType,
                "it does not hold {dtype}: an element has {} bytes in the file, far more than {}",
                arrangement.stored_size,
                dtype.size()
            );
        }
        let outcome = arrangement.add("", anatomy, (descr, shape), [0, 0]);
        outcome
            .map(|()| arrangement)
            .map_err(|why| error!(DType, "it does not hold {dtype}: {why}"))
    }

    /// `path` names the field for messages, and is empty for the whole element.
    fn add(
        &mut self,
        path: &str,
        anatomy: &Anatomy,
        (descr, shape): (&Descr, &[usize]),
        [in_file, in_struct]: [usize; 2],
    ) -> Result<()> {
        let subject = || {
            if path.is_empty() {
                "an element".into()
            } else {
                format!("the field `{}`", &path[1..])
            }
        };
        match (anatomy, descr, shape) {
            (Anatomy::Array { item, len, step }, _, [extent, rest @ ..]) if len == extent => {
                let stored = descr.size(rest)?;
                (0..*len).try_for_each(|at| {
                    self.add(
                        path,
                        item,
                        (descr, rest),
                        [in_file + at * stored, in_struct + at * step],
                    )
                })
            }
            (Anatomy::Array { len, .. }, _, _) => bail!(
                DType,
                "{} has the shape {shape:?} in the file, and needs an extent of {len}",
                subject()
            ),
            (_, _, [_, ..]) => {
                bail!(DType, "{} has more axes in the file, of the shape {shape:?}", subject())
            }
            (&Anatomy::Number(wanted), Descr::Code(code), []) => {
                let (found, is_swapped) = dtype_of(code)?;
                if found != wanted {
                    bail!(DType, "{} is {found} in the file, not {wanted}", subject());
                }
                self.push(Run {
                    in_file,
                    in_struct,
                    bytes: found.size(),
                    swapped: is_swapped.then(|| found.size() / part_count(found)),
                });
                Ok(())
            }
            (Anatomy::Struct(wanted), Descr::Fields(found), []) => {
                if let Some((name, ..)) =
                    wanted.iter().find(|own| found.iter().filter(|its| its.0 == own.0).count() != 1)
                {
                    let names: Vec<_> = found
                        .iter()
                        .map(|its| its.0.clone())
                        .filter(|name| !name.is_empty())
                        .collect();
                    bail!(
                        DType,
                        "{} needs one field `{name}`, and has {} in the file",
                        subject(),
                        crate::exchange::listed(&names)
                    );
                }
                found
                    .iter()
                    .try_fold(in_file, |start, (name, descr, shape)| {
                        match wanted.iter().find(|own| own.0 == name) {
                            Some((_, offset, own)) => self.add(
                                &format!("{path}.{name}"),
                                own,
                                (descr, shape),
                                [start, in_struct + offset],
                            )?,
                            None if name.is_empty() => {}
                            None => bail!(
                                DType,
                                "{} has the field {name:?} only in the file",
                                subject()
                            ),
                        }
                        Ok(start + descr.size(shape)?)
                    })
                    .map(drop)
            }
            (Anatomy::Number(wanted), Descr::Fields(_), []) => {
                bail!(DType, "{} has fields in the file, and is no {wanted}", subject())
            }
            (Anatomy::Struct(_), Descr::Code(code), []) => {
                bail!(DType, "{} has no fields in the file, where it is {code:?}", subject())
            }
        }
    }

    fn push(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last)
                if (last.in_file + last.bytes, last.in_struct + last.bytes, last.swapped)
                    == (run.in_file, run.in_struct, run.swapped) =>
            {
                last.bytes += run.bytes
            }
            _ => self.runs.push(run),
        }
    }

    /// The structs for these elements of a file, with zeros for their padding.
    pub(super) fn unpack(&self, stored: &[u8]) -> Vec<u8> {
        let mut structs = vec![0; stored.len() / self.stored_size * self.struct_size];
        for (from, to) in
            stored.chunks_exact(self.stored_size).zip(structs.chunks_exact_mut(self.struct_size))
        {
            for &Run { in_file, in_struct, bytes, swapped } in &self.runs {
                let to = &mut to[in_struct..][..bytes];
                to.copy_from_slice(&from[in_file..][..bytes]);
                swapped.inspect(|&size| to.chunks_exact_mut(size).for_each(<[u8]>::reverse));
            }
        }
        structs
    }

    /// The elements of a file for these structs, if the arrangement is of [`Descr::of`]. What padding holds stays out of it.
    pub(super) fn pack(&self, structs: &[u8]) -> Vec<u8> {
        let mut stored = Vec::with_capacity(structs.len());
        for from in structs.chunks_exact(self.struct_size) {
            self.runs
                .iter()
                .for_each(|run| stored.extend_from_slice(&from[run.in_struct..][..run.bytes]));
        }
        stored
    }
}
