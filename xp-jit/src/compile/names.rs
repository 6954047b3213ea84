//! Has the compiler resolve the names of a module's kernels and variables.
//!
//! Each name gets a line after the source, which instantiates it and records its signature (see
//! include/xp/signature.cuh). One wrong name must not spoil the module, so the names that the
//! compiler objects to are set aside, with its reason, and it is run again.

use super::{Binary, Exports, NoBinary, Unit, log};

/// What compilers call the lines that hold the names.
pub(super) const FILE: &str = "names";

pub(super) const NOT_ON_DEVICE: &str = "it is neither a kernel nor a variable on the device";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Export {
    /// With its symbol in the binary.
    Found(String),
    /// With the compiler's reason.
    Missing(String),
}

#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    /// Its position among the unit's names.
    pub number: usize,
    pub text: &'a str,
}

/// A compiler's output, with a symbol for each name that it was given.
pub(super) struct Built {
    pub image: Vec<u8>,
    pub symbols: Vec<String>,
    /// The warnings and remarks of a GPU's compiler. The host's compiler is asked for none.
    pub log: String,
}

/// The variable that describes the name at this position.
pub(crate) fn signature_symbol(number: usize) -> String {
    format!("_xp_signature_{number}")
}

/// The binary, and the log of the run that made it.
pub(super) fn compile(
    unit: &Unit,
    build: impl Fn(&str, &[Name]) -> Result<Built, NoBinary>,
) -> Result<(Binary, String), NoBinary> {
    let Exports::Named(all) = unit.exports else {
        return build(&unit.source, &[])
            .map(|built| (Binary { image: built.image, exports: Vec::new() }, built.log));
    };
    let mut exports = vec![Export::Found(String::new()); all.len()];
    loop {
        let names = all.iter().enumerate().map(|(number, text)| Name { number, text });
        let names: Vec<_> =
            names.filter(|name| matches!(exports[name.number], Export::Found(_))).collect();
        let lines =
            names.iter().map(|Name { number, text }| format!("XP_NAME({number}, {text})\n"));
        let source = format!("{}#line 1 \"{FILE}\"\n{}", unit.source, lines.collect::<String>());
        match build(&source, &names) {
            Ok(Built { image, symbols, log }) => {
                names
                    .iter()
                    .zip(symbols)
                    .for_each(|(name, symbol)| exports[name.number] = Export::Found(symbol));
                return Ok((Binary { image, exports }, log));
            }
            Err(NoBinary::Refused { log, advice }) => {
                let blamed = blame(unit, &log, &names);
                if blamed.is_empty() {
                    return Err(NoBinary::Refused { log, advice });
                }
                // The first error about a name says most.
                blamed
                    .into_iter()
                    .rev()
                    .for_each(|(number, why)| exports[number] = Export::Missing(why.into()));
            }
            Err(other) => return Err(other),
        }
    }
}

/// The numbers of the names that are at fault, and why. None is if the user's own text has errors.
fn blame<'a>(unit: &Unit, log: &'a str, names: &[Name]) -> Vec<(usize, &'a str)> {
    let errors = log::errors(log);
    let is_users = |file| unit.context.texts().iter().any(|text| text.name == file);
    if errors.iter().any(|error| is_users(error.places[0].file)) {
        return Vec::new();
    }
    let on_its_line = errors.iter().filter_map(|error| {
        let place = error.places.iter().find(|place| place.file == FILE)?;
        Some((names.get(place.line.checked_sub(1)?)?.number, error.message))
    });
    // NVRTC has a file of its own for names, and echoes the line.
    let echoed = |name: &&Name| log.contains(&format!("#pragma nv_mangled_name &{}\n", name.text));
    let by_nvrtc = names.iter().filter(echoed).map(|name| (name.number, NOT_ON_DEVICE));
    on_its_line.chain(by_nvrtc).collect()
}
