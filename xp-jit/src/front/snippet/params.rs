//! CuPy's parameter lists: `"raw T table, int32 j"`.

use crate::compile::lex::{is_identifier, is_keyword};
use crate::engine::signature::{Param, Signature, Type};
use crate::{Result, bail, error, limits};

impl Signature {
    /// `taken` has the names that the kind of kernel defines itself, and what each is.
    pub(crate) fn parse(inputs: &str, outputs: &str, taken: &[(&str, &str)]) -> Result<Self> {
        limits::TEXT.check("the list of inputs", inputs.len())?;
        limits::TEXT.check("the list of outputs", outputs.len())?;
        let count = |list: &str| list.split(',').filter(|piece| !piece.trim().is_empty()).count();
        limits::PARAMETERS.check("it", count(inputs) + count(outputs))?;
        let mut params = list(inputs, false, taken)?;
        let input_count = params.len();
        params.extend(list(outputs, true, taken)?);
        for (at, Param { name, .. }) in params.iter().enumerate() {
            if params[..at].iter().any(|earlier| earlier.name == *name) {
                bail!(Definition, "two parameters are called `{name}`");
            }
        }
        Ok(Self { params, input_count })
    }
}

fn list(text: &str, outputs: bool, taken: &[(&str, &str)]) -> Result<Vec<Param>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let parse = |piece: &str| match piece.trim() {
        "" => Err(error!(Definition, "the list `{}` has a comma too many", text.trim())),
        piece => {
            param(piece, outputs, taken).map_err(|why| error!(Definition, "in `{piece}`, {why}"))
        }
    };
    text.split(',').map(parse).collect()
}

fn param(piece: &str, output: bool, taken: &[(&str, &str)]) -> Result<Param> {
    let words: Vec<_> = piece.split_whitespace().collect();
    let [qualifiers @ .., ty, name] = words.as_slice() else {
        bail!(Definition, "a type or a name is missing; write `float32 x` or `T x`");
    };
    match qualifiers.iter().find(|word| !["raw", "_non_const"].contains(word)) {
        Some(&"const") => bail!(Definition, "drop `const`: inputs are constant already"),
        Some(word) => bail!(
            Definition,
            "`{word}` is not `raw` or `_non_const`; a type is one word, such as `uint32`, and \
             commas separate parameters"
        ),
        None => {}
    }
    if let Some((_, meaning)) = taken.iter().find(|taken| taken.0 == *name) {
        bail!(Definition, "the name `{name}` is taken: it is {meaning}");
    } else if !is_identifier(name) {
        bail!(Definition, "`{name}` is not a name; for an array to index, write `raw T x`");
    } else if is_keyword(name) {
        bail!(Definition, "`{name}` is a keyword of C++");
    } else if name.starts_with("_xp") || name.starts_with("_raw_") {
        bail!(Definition, "names that begin with `_xp` or `_raw_` are taken");
    }
    let ty = match ty.as_bytes() {
        &[letter] if is_identifier(ty) => Type::Placeholder(letter.into()),
        _ => Type::Fixed(
            ty.parse().map_err(|why| error!(Definition, "{why}; a placeholder is one letter"))?,
        ),
    };
    let (raw, non_const) = (qualifiers.contains(&"raw"), qualifiers.contains(&"_non_const"));
    Ok(Param { name: (*name).into(), ty, raw, written: output || non_const, bundle: None })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{ErrorKind, damage};

    const LISTS: &[&str] =
        &["raw T table, int32 key,\n T gain", "_non_const raw <f4 x1, c16 _z", "T y"];

    fn spelled(params: &[Param]) -> String {
        let one = |Param { name, ty, raw, written, .. }: &Param| {
            let ty = match ty {
                Type::Fixed(dtype) => dtype.to_string(),
                Type::Placeholder(letter) => letter.to_string(),
                other => panic!("no list has {other:?}"),
            };
            let (raw, written) =
                ("raw ".repeat((*raw).into()), "_non_const ".repeat((*written).into()));
            format!("{raw}{written}{ty} {name}")
        };
        params.iter().map(one).collect::<Vec<_>>().join(", ")
    }

    proptest! {
        #![proptest_config(crate::proptests::seeded())]

        #[test]
        fn a_damaged_list_is_refused_or_fit_for_cpp(inputs in damage::text(LISTS)) {
            match Signature::parse(&inputs, "T y", &[("i", "the index")]) {
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Definition),
                Ok(signature) => {
                    let written = inputs.split(',').filter(|piece| !piece.trim().is_empty());
                    prop_assert_eq!(signature.input_count, written.count());
                    for Param { name, .. } in signature.inputs() {
                        prop_assert!(is_identifier(name) && !is_keyword(name));
                        prop_assert!(name != "i" && name != "y");
                    }
                    let again = Signature::parse(&spelled(signature.inputs()), "T y", &[]).unwrap();
                    prop_assert_eq!(spelled(&again.params), spelled(&signature.params));
                }
            }
        }
    }
}
