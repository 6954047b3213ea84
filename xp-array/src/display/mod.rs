//! Arrays as NumPy's `print` shows them.

mod floats;

use std::fmt;

use xp_jit::{Complex, DType, Element, Result, bail, bf16, f8e4m3, f8e5m2, f16, peeking};

use crate::{ArrayBase, ArrayView, Dyn};
use floats::Style;

const LINE_WIDTH: usize = 75;
/// An array with more elements shows only the edges of its long axes.
const SHOWN_WHOLE: usize = 1000;
const EDGE: usize = 3;

/// A precision, as in `{:.3}`, limits the digits after the point; the default is 8. If the device
/// fails, the error is shown in the elements' place, and the next wait still returns it.
impl<T, O> fmt::Display for ArrayBase<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        let elide = self.len() > SHOWN_WHOLE;
        let words = peeking(|| words(shown(self.view().into_dyn(), elide)?, f.precision()));
        match words {
            Ok(words) => f.write_str(&nest(self.shape(), elide, &mut words.into_iter(), 1)),
            Err(why) => write!(f, "<{why}>"),
        }
    }
}

fn is_cut(extent: usize, elide: bool) -> bool {
    elide && extent > 2 * EDGE
}

/// Just the elements that are shown: an axis that is cut becomes two, its ends and their elements.
fn shown(array: ArrayView<'_, Dyn>, elide: bool) -> Result<ArrayView<'_, Dyn>> {
    let axes = array.shape().iter().zip(array.strides());
    let (shape, strides): (Vec<_>, Vec<_>) = axes
        .flat_map(|(&extent, &stride)| match is_cut(extent, elide) {
            true => vec![(2, (extent - EDGE) as isize * stride), (EDGE, stride)],
            false => vec![(extent, stride)],
        })
        .unzip();
    array.relaid(&shape, &strides, 0)
}

/// Each element's text, all of one width.
fn words(array: ArrayView<'_, Dyn>, precision: Option<usize>) -> Result<Vec<String>> {
    fn read<T: Element, U>(array: &ArrayView<'_, Dyn>, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        Ok(array.view().into_typed()?.to_vec()?.into_iter().map(convert).collect())
    }
    let style = |part| Style { dtype: part, precision, alone: array.ndim() == 0 };
    let integers = |values: Vec<i128>| {
        let width = values.iter().map(|value| value.to_string().len()).max().unwrap_or(0);
        values.iter().map(|value| format!("{value:width$}")).collect()
    };
    let truth = if array.ndim() == 0 { "True" } else { " True" };
    let widen = |z: Complex<f32>| Complex::new(z.re.into(), z.im.into());
    Ok(match array.dtype() {
        DType::Bool => read(&array, |value| if value { truth } else { "False" }.into())?,
        DType::Struct(_) => vec![format!("<{}>", array.dtype()); array.len()],
        DType::I8 => integers(read::<i8, _>(&array, i128::from)?),
        DType::I16 => integers(read::<i16, _>(&array, i128::from)?),
        DType::I32 => integers(read::<i32, _>(&array, i128::from)?),
        DType::I64 => integers(read::<i64, _>(&array, i128::from)?),
        DType::U8 => integers(read::<u8, _>(&array, i128::from)?),
        DType::U16 => integers(read::<u16, _>(&array, i128::from)?),
        DType::U32 => integers(read::<u32, _>(&array, i128::from)?),
        DType::U64 => integers(read::<u64, _>(&array, i128::from)?),
        // The shortest digits that tell 8-bit floats apart would show 448 as 450.
        DType::F8E4M3 => style(DType::F32).reals(&read::<f8e4m3, _>(&array, f64::from)?),
        DType::F8E5M2 => style(DType::F32).reals(&read::<f8e5m2, _>(&array, f64::from)?),
        DType::F16 => style(DType::F16).reals(&read::<f16, _>(&array, f64::from)?),
        DType::BF16 => style(DType::BF16).reals(&read::<bf16, _>(&array, f64::from)?),
        DType::F32 => style(DType::F32).reals(&read::<f32, _>(&array, f64::from)?),
        DType::F64 => style(DType::F64).reals(&read::<f64, _>(&array, f64::from)?),
        DType::C64 => style(DType::F32).complexes(&read(&array, widen)?),
        DType::C128 => style(DType::F64).complexes(&read(&array, |z: Complex<f64>| z)?),
        other => bail!(DType, "{other} cannot be shown"),
    })
}

/// Takes the words of one sub-array, whose opening bracket is the `depth`th.
fn nest(
    shape: &[usize],
    elide: bool,
    words: &mut impl Iterator<Item = String>,
    depth: usize,
) -> String {
    let Some((&extent, inner)) = shape.split_first() else {
        return words.next().unwrap_or_default();
    };
    let cut = is_cut(extent, elide);
    let count = if cut { 2 * EDGE } else { extent };
    let mut items: Vec<_> = (0..count).map(|_| nest(inner, elide, words, depth + 1)).collect();
    if cut {
        items.insert(EDGE, "...".into());
    }
    let indent = " ".repeat(depth);
    if !inner.is_empty() {
        return format!("[{}]", items.join(&("\n".repeat(inner.len()) + &indent)));
    }
    // Every line leaves room for all the closing brackets.
    let room = LINE_WIDTH.saturating_sub(2 * depth);
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + item.len() <= room => line.extend([" ", &item]),
            last => {
                last.into_iter().for_each(|line| line.truncate(line.trim_end().len()));
                lines.push(item);
            }
        }
    }
    format!("[{}]", lines.join(&format!("\n{indent}")))
}
