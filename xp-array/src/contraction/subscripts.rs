//! Reads the subscripts of `einsum`, and checks them against the operands' shapes.

use xp_jit::{Result, bail, counted};

use super::term::{Extents, Label};
use crate::axes::List;

/// A letter's label is its place in this list. The axes of `...` have the labels after those.
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub(super) struct Subscripts {
    /// The labels of each operand's axes.
    pub inputs: Vec<List<Label>>,
    pub output: List<Label>,
    pub extents: Extents,
}

/// The letters of one operand or of the result.
struct Letters {
    labels: List<Label>,
    /// How many letters come before the `...`, if there is one.
    ellipsis: Option<usize>,
}

impl Letters {
    fn parse(text: &str) -> Result<Self> {
        let label = |letter: char| match LETTERS.find(letter) {
            Some(label) => Ok(label),
            None => bail!(
                Argument,
                "`einsum`: {letter:?} in the subscripts {text:?} is no letter from a to z, nor part of their one `...`"
            ),
        };
        Ok(Self {
            labels: text.replacen("...", "", 1).chars().map(label).collect::<Result<_>>()?,
            ellipsis: text.find("..."),
        })
    }

    /// With the last `own` of the `all` axes that are broadcast in the place of the `...`.
    fn expanded(mut self, own: usize, all: usize) -> List<Label> {
        self.labels.insert_many(
            self.ellipsis.unwrap_or(0),
            LETTERS.len() + all - own..LETTERS.len() + all,
        );
        self.labels
    }
}

fn name(label: Label) -> &'static str {
    LETTERS.get(label..=label).unwrap_or("...")
}

impl Subscripts {
    pub(super) fn parse(text: &str, shapes: &[&[usize]]) -> Result<Self> {
        let text: String = text.split_whitespace().collect();
        let (inputs, output) = text
            .split_once("->")
            .map_or((&text[..], None), |(inputs, output)| (inputs, Some(output)));
        let texts: Vec<_> = inputs.split(',').collect();
        if texts.len() != shapes.len() {
            bail!(
                Argument,
                "`einsum`: {text:?} is for {}, but it was given {}",
                counted(texts.len(), "operand"),
                shapes.len()
            );
        }
        let with_unnamed = |(text, shape): (&str, &&[usize])| {
            let letters = Letters::parse(text)?;
            match shape.len().checked_sub(letters.labels.len()) {
                Some(unnamed) if unnamed == 0 || letters.ellipsis.is_some() => {
                    Ok((letters, unnamed))
                }
                _ => bail!(
                    Shape,
                    "`einsum`: the subscripts {text:?} do not name each axis of shape {shape:?}"
                ),
            }
        };
        let operands =
            texts.into_iter().zip(shapes).map(with_unnamed).collect::<Result<Vec<_>>>()?;
        let unnamed = operands.iter().map(|operand| operand.1).max().unwrap_or(0);
        let inputs: Vec<_> =
            operands.into_iter().map(|(letters, own)| letters.expanded(own, unnamed)).collect();
        let uses = |label: Label| inputs.iter().flatten().filter(|&&own| own == label).count();
        let output = match output {
            Some(text) => Letters::parse(text)?,
            None => Letters {
                labels: (0..LETTERS.len()).filter(|&label| uses(label) == 1).collect(),
                ellipsis: Some(0),
            },
        };
        if unnamed > 0 && output.ellipsis.is_none() {
            bail!(
                Shape,
                "`einsum`: the operands of {text:?} have axes under `...`, so the result needs a `...` too"
            );
        }
        for (at, &label) in output.labels.iter().enumerate() {
            if uses(label) == 0 || output.labels[..at].contains(&label) {
                bail!(
                    Argument,
                    "`einsum`: the result of {text:?} has `{}`, which it must have once, and an operand too",
                    name(label)
                );
            }
        }
        let extents = extents(&inputs, shapes, LETTERS.len() + unnamed)?;
        Ok(Self { output: output.expanded(unnamed, unnamed), inputs, extents })
    }
}

/// An extent of 1 is broadcast between operands, but not along a diagonal.
fn extents(inputs: &[List<Label>], shapes: &[&[usize]], labels: usize) -> Result<Extents> {
    let mut all = vec![1; labels];
    for (labels, shape) in inputs.iter().zip(shapes) {
        for (&label, &extent) in labels.iter().zip(*shape) {
            let first =
                shape[labels.iter().position(|&own| own == label).expect("it is among them")];
            let other = if first != extent { first } else { all[label] };
            if first != extent || (extent != other && extent != 1 && other != 1) {
                bail!(
                    Shape,
                    "`einsum`: `{}` has the extents {other} and {extent}, in the shapes {shapes:?}",
                    name(label)
                );
            } else if extent != 1 {
                all[label] = extent;
            }
        }
    }
    Ok(Extents(all))
}
