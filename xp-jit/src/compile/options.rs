//! The user's NVRTC options, sorted by what each compiler has to do about them.

use std::path::PathBuf;

use crate::{Result, bail, error, limits};

/// xp's headers are written in it.
const OLDEST_STANDARD: u32 = 17;

/// The options of NVRTC that xp hands on without looking into them, in their long and short forms.
const PASSED_ON: &str = "\
    brief-diagnostics brief-diag builtin-initializer-list builtin-move-forward \
    device-as-default-execution-space default-device device-debug G device-float128 device-int128 \
    device-stack-protector device-w dw diag-error diag-suppress diag-warn disable-warnings w \
    display-error-number err-no dopt extra-device-vectorization \
    fdevice-time-trace fmad frandom-seed ftz generate-line-info lineinfo \
    jump-table-density jtd maxrregcount minimal modify-stack-limit no-cache no-display-error-number \
    no-err-no no-source-include Ofast-compile Ofc optimization-info opt-info prec-div prec-sqrt \
    ptxas-options Xptxas restrict split-compile use_fast_math \
    version-ident dQ warning-as-error Werror Wreorder";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Options {
    pub include_dirs: Vec<PathBuf>,
    /// Headers to include ahead of everything else.
    pub pre_includes: Vec<String>,
    /// `-DNAME=value` and `-UNAME` of the names that configure the compiler's own headers.
    pub early_macros: Vec<String>,
    /// The other macros, with their values unless undefined. They are defined after xp's headers,
    /// which have names such as `M` and `rows` in them.
    pub macros: Vec<(String, Option<String>)>,
    /// 20 for C++20.
    pub standard: u32,
    /// In place of the GPU's own architecture.
    pub arch: Option<String>,
    /// Whether they ask for code that is yet to be linked. A module is one source, so there is nothing
    /// to link it with, and it is compiled whole all the same.
    pub relocatable: bool,
    /// The rest, which only NVRTC sees.
    pub others: Vec<String>,
}

impl Options {
    pub(super) fn parse(given: &[String]) -> Result<Self> {
        limits::OPTIONS.check("it", given.len())?;
        limits::TEXT.check("the list of options", given.iter().map(String::len).sum())?;
        let mut options = Self { standard: OLDEST_STANDARD, ..Self::default() };
        let mut given =
            given.iter().map(|option| option.trim()).filter(|o| !o.is_empty()).peekable();
        while let Some(option) = given.next() {
            let (name, attached) = split(option);
            // A value may come as the next item.
            let takes_options = matches!(name, "Xptxas" | "ptxas-options");
            let value =
                attached.or_else(|| given.next_if(|next| takes_options || !next.starts_with('-')));
            let required =
                || value.ok_or_else(|| error!(Definition, "option `{option}` needs a value"));
            match name {
                _ if option.contains('\0') || value.is_some_and(|value| value.contains('\0')) => {
                    bail!(Definition, "option {option:?} contains a NUL")
                }
                "I" | "include-path" => options.include_dirs.push(required()?.into()),
                "include" | "pre-include" => options.pre_includes.push(required()?.into()),
                "D" | "define-macro" => {
                    let (name, value) = required()?.split_once('=').unwrap_or((required()?, "1"));
                    // The definition becomes a line of the source, and must end with that line.
                    if required()?.replace("\\\n", "").contains(['\n', '\r'])
                        || value.ends_with('\\')
                    {
                        bail!(
                            Definition,
                            "the option that defines `{name}` has a line break, or ends in `\\`"
                        );
                    }
                    options.add_macro(name, Some(value));
                }
                "U" | "undefine-macro" => options.add_macro(required()?, None),
                "arch" | "gpu-architecture" => options.arch = Some(required()?.into()),
                "rdc" | "relocatable-device-code" => options.relocatable = value != Some("false"),
                "dc" | "device-c" | "ewp" | "extensible-whole-program" => {
                    options.relocatable = true
                }
                "std" => match required()?.strip_prefix("c++").map(str::parse::<u32>) {
                    Some(Ok(98)) => options.standard = OLDEST_STANDARD,
                    Some(Ok(year)) => options.standard = year.max(OLDEST_STANDARD),
                    _ => bail!(Definition, "option `{option}` names no C++ standard; try c++17"),
                },
                _ if option.starts_with('-') && PASSED_ON.split(' ').any(|known| known == name) => {
                    let flag = option.split(['=', ' ']).next().unwrap_or(option);
                    options
                        .others
                        .push(value.map_or(flag.into(), |value| format!("{flag}={value}")));
                }
                _ => bail!(Definition, "`{option}` is not an NVRTC option that xp can use"),
            }
        }
        Ok(options)
    }

    fn add_macro(&mut self, name: &str, value: Option<&str>) {
        if name == "NDEBUG" || ["_", "CUDA_"].iter().any(|prefix| name.starts_with(prefix)) {
            self.early_macros
                .push(value.map_or(format!("-U{name}"), |value| format!("-D{name}={value}")));
        } else {
            self.macros.push((name.into(), value.map(Into::into)));
        }
    }

    /// The macros, as C++.
    pub(super) fn definitions(&self) -> String {
        let line = |(name, value): &(String, Option<String>)| match value {
            Some(value) => format!("#define {name} {value}\n"),
            None => format!("#undef {name}\n"),
        };
        self.macros.iter().map(line).collect()
    }

    /// The macros and the pre-includes, as C++.
    pub(super) fn as_code(&self) -> String {
        let includes = self.pre_includes.iter().map(|name| format!("#include \"{name}\"\n"));
        [self.definitions()].into_iter().chain(includes).collect()
    }

    /// Whether NVRTC is to record which line each instruction comes from.
    pub(super) fn has_line_table(&self) -> bool {
        ["lineinfo", "generate-line-info", "G", "device-debug"]
            .iter()
            .any(|name| self.switch(name).is_some())
    }

    /// Whether subnormal floats are to be taken for zero.
    pub(super) fn flushes_subnormals(&self) -> bool {
        self.switch("ftz").or(self.switch("use_fast_math")) == Some(true)
    }

    /// The last value of a true-or-false option such as `ftz`.
    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        let mut found = self.others.iter().map(|option| split(option)).filter(|(n, _)| *n == name);
        found.next_back().map(|(_, value)| value != Some("false"))
    }
}

/// An option's name without dashes, and its value if that is attached.
fn split(option: &str) -> (&str, Option<&str>) {
    let bare = option.trim_start_matches('-');
    let (name, value) = match option.get(..2) {
        Some("-I" | "-D" | "-U") => bare.split_at(1),
        _ => bare.split_at(bare.find(['=', ' ']).unwrap_or(bare.len())),
    };
    (name, Some(value.trim_start_matches(['=', ' '])).filter(|value| !value.is_empty()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{ErrorKind, damage};

    fn parse(options: &[&str]) -> Result<Options> {
        Options::parse(&options.iter().map(|&option| option.into()).collect::<Vec<_>>())
    }

    #[test]
    fn values_are_attached_or_follow() {
        let given = ["-I/a b", "-I", "c", "--include-path=d", "-DN=4", "-D M", "--fmad", "false"];
        let options = parse(&given).unwrap();
        assert_eq!(options.include_dirs, ["/a b", "c", "d"].map(PathBuf::from));
        assert_eq!(options.as_code(), "#define N 4\n#define M 1\n");
        assert_eq!((options.switch("fmad"), options.switch("ftz")), (Some(false), None));
    }

    #[test]
    fn an_option_for_ptxas_may_follow_in_either_spelling() {
        for name in ["-Xptxas", "--ptxas-options"] {
            assert_eq!(parse(&[name, "-v"]).unwrap(), parse(&[&format!("{name}=-v")]).unwrap());
        }
    }

    #[test]
    fn old_standards_are_raised() {
        let standards = ["-std=c++03", "-std=c++11", "--std=c++14", "--std c++20"];
        assert_eq!(standards.map(|option| parse(&[option]).unwrap().standard), [17, 17, 17, 20]);
    }

    #[test]
    fn nonsense_is_refused() {
        for option in
            ["-O3", "--fast", "ftz", "-I", "-std=gnu", "-DA=\0", "-DA=1\\", "-DA=1\n2", "-", "é"]
        {
            assert!(parse(&[option]).is_err(), "{option}");
        }
    }

    /// Lists of options, with `;` between them.
    const LISTS: &[&str] = &[
        "-I/a b;-I;c;--include-path=d;-DN=4;-D M;-UM;-DF(x)=(x);-D_G;--pre-include=e.h",
        "--fmad;false;-std=c++14;-Xptxas;-v;--maxrregcount=32;-arch=sm_90a;--use_fast_math",
        "--ftz=true",
        "-DNDEBUG",
    ];

    proptest! {
        #![proptest_config(crate::proptests::seeded())]

        #[test]
        fn damaged_options_are_refused_or_fit_to_hand_on(list in damage::text(LISTS)) {
            match parse(&list.split(';').collect::<Vec<_>>()) {
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Definition),
                Ok(options) => {
                    prop_assert!(options.standard >= OLDEST_STANDARD);
                    let handed_on = [options.early_macros.as_slice(), &options.others].concat();
                    prop_assert!(handed_on.iter().all(|option| option.starts_with('-')));
                    prop_assert!(!(handed_on.concat() + &options.as_code()).contains('\0'));
                    let again = Options::parse(&options.others).unwrap();
                    prop_assert_eq!(again.others.len(), options.others.len());
                }
            }
        }
    }
}
