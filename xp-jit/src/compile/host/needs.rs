//! Which of xp's headers a source needs on the host.
//!
//! CUDA has its functions built in, but parsing all their stand-ins takes longer than compiling a
//! small kernel. So the rarer ones are in extra headers, and a source gets an extra only if it, or a
//! header that it includes, has a word that could be one of its names. A guess that is too wide
//! costs a little time, and one that is too narrow a second run of the compiler.

use crate::compile::Context;
use crate::compile::headers::{self, Header};
use crate::compile::includes::header_name;
use crate::compile::lex::{self, Kind};

/// The header that comes before every source.
pub(super) const BUILT_IN: &str = "host/cuda.h";

/// The file through which that one includes the extras.
pub(super) const EXTRAS_NAME: &str = "xp-generated/extras.h";

struct Extra {
    header: &'static str,
    /// Each of its names has one of these beginnings and one of these endings.
    beginnings: &'static [&'static str],
    endings: &'static [&'static str],
}

/// Each may use those before it.
const EXTRAS: &[Extra] = &[
    Extra {
        header: "host/special.h",
        beginnings: &[
            "cospi", "cyl_", "erfcinv", "erfcx", "erfinv", "norm", "rcbrt", "rhypot", "rnorm",
            "rsqrt", "sincospi", "sinpi",
        ],
        endings: &[""],
    },
    Extra {
        header: "host/rounding.h",
        beginnings: &["__"],
        endings: &["_rn", "_rd", "_ru", "_rz"],
    },
    Extra { header: "portable/packed.h", beginnings: &["__v"], endings: &["2", "4"] },
    Extra { header: "host/atomics.h", beginnings: &["atomic"], endings: &[""] },
    Extra {
        header: "portable/matches.h",
        beginnings: &["__match_", "__reduce_", "__uni_"],
        endings: &["_sync"],
    },
    Extra {
        header: "portable/textures.h",
        beginnings: &[
            "tex1D",
            "tex2D",
            "tex3D",
            "texCubemap",
            "surf1D",
            "surf2D",
            "surf3D",
            "surfCubemap",
            "cudaTexture",
            "cudaSurface",
            "cudaBoundary",
        ],
        endings: &[""],
    },
];

impl Extra {
    fn may_declare(&self, word: &str) -> bool {
        self.beginnings.iter().any(|beginning| word.starts_with(beginning))
            && self.endings.iter().any(|ending| word.ends_with(ending))
    }
}

pub(super) struct NeededHeaders(Vec<&'static Header>);

impl NeededHeaders {
    pub(super) fn everything() -> Self {
        Self(headers::for_host().collect())
    }

    /// `None` where the words do not tell: the user's macros may make up a name or an include, or
    /// the code asks which headers there are.
    pub(super) fn of(context: &Context, source: &str) -> Option<Self> {
        let users = context.all_code();
        let hides = |token: lex::Token| ["##", "__has_include"].contains(&token.text);
        if !context.is_complete() || lex::stream(&users).any(hides) {
            return None;
        }
        let mut needs = Self(Vec::new());
        needs.add(BUILT_IN);
        needs.scan(source);
        needs.scan(&users);
        Some(needs)
    }

    fn scan(&mut self, text: &str) {
        let tokens = lex::tokens(text);
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
            let operand = tokens.get(at + 1).filter(|_| token.text == "include");
            if let Some(spelling) = operand.and_then(|operand| header_name(text, operand)) {
                self.add(&spelling[1..spelling.len() - 1]);
            } else if let Some(extra) = EXTRAS.iter().find(|extra| extra.may_declare(token.text)) {
                self.add(extra.header);
            }
        }
    }

    /// Adds the header of this name, if it is xp's, and all that it needs in turn.
    fn add(&mut self, name: &str) {
        if !self.has(name)
            && let Some(header) = headers::for_host().find(|header| header.0 == name)
        {
            self.0.push(header);
            self.scan(header.1);
        }
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|header| header.0 == name)
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &'static Header> {
        self.0.iter().copied()
    }

    /// The text of [`EXTRAS_NAME`].
    pub(super) fn extras(&self) -> String {
        let needed = EXTRAS.iter().filter(|extra| self.has(extra.header));
        needed.map(|extra| format!("#include <{}>\n", extra.header)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::compile::host;
    use crate::damage::{self, MANY};

    /// The extras that some code gets, by the stems of their names.
    fn extras(code: &str, options: &[&str]) -> Option<String> {
        let options: Vec<_> = options.iter().map(|&option| option.into()).collect();
        let given = [("mine.h".into(), "#define TOTAL __reduce_add_sync".into())];
        let context = Context::of_source(code, None, &given, &options).unwrap();
        let lines = NeededHeaders::of(&context, code)?.extras();
        Some(
            lines
                .replace("#include <host/", "")
                .replace("#include <portable/", "")
                .replace(".h>\n", " ")
                .trim()
                .into(),
        )
    }

    #[test]
    fn words_are_found_wherever_the_compiler_would_meet_them() {
        for (code, options, needed) in [
            ("y = expf(x); // atomicAdd ##", &[][..], ""),
            ("y = __vadd4(x, __fmul_rz(x, x))", &[], "special rounding packed"),
            ("#include \"mine.h\"", &[], "matches"),
            ("#include <cupy/atomics.cuh>", &[], "atomics"),
            ("#include <cupy/atomics.cuh>", &["-DN=1"], "atomics"),
            ("y = F(_G(x))", &["-DF=erfinv", "-D_G=__vneg2"], "special packed"),
        ] {
            assert_eq!(extras(code, options).as_deref(), Some(needed), "{code}");
        }
    }

    #[test]
    fn code_that_may_hide_a_name_gets_everything() {
        for code in ["#define F(a) atom##a", "#if __has_include(<tuple>)", "#include WHICH"] {
            assert_eq!(extras(code, &[]), None, "{code}");
        }
    }

    #[test]
    fn every_function_of_an_extra_brings_it_in() {
        let include = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
        for extra in EXTRAS {
            let mut command = Command::new(&host::find().unwrap().path);
            command.current_dir(include).args(["-E", "-P", "-I.", "-xc++", extra.header]);
            let code = String::from_utf8(command.output().unwrap().stdout).unwrap();
            let (mut depth, mut functions) = (0, 0);
            for pair in lex::tokens(&code).windows(2) {
                depth += i32::from(pair[0].text == "{") - i32::from(pair[0].text == "}");
                if depth == 0 && pair[0].kind == Kind::Word && pair[1].text == "(" {
                    assert!(extra.may_declare(pair[0].text), "{}", pair[0].text);
                    functions += 1;
                }
            }
            assert!(functions > 0, "{}", extra.header);
        }
    }

    #[test]
    fn a_line_of_unfinished_includes_is_read_once() {
        let code = "include <".repeat(MANY) + "atomicAdd";
        assert_eq!(extras(&code, &[]).as_deref(), Some("atomics"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, ..damage::seeded() })]

        #[test]
        fn no_damage_hides_a_word_before_it(code in damage::text(damage::CODE)) {
            let code = format!("__match_any_sync;{}", code.replace('\0', ""));
            prop_assert!(extras(&code, &[]).is_none_or(|needed| needed.contains("matches")));
        }
    }
}
