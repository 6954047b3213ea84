//! Works out, from its tokens, what a snippet needs and what it could notice.
//!
//! Fast schedules copy elements into registers and give a thread several. That is allowed only
//! where the snippet cannot tell, so every doubt is settled towards the slower schedule. The scan
//! covers the fragments, the user's headers and the macros in the options.

use std::collections::HashSet;

use super::body::{Indexer, Place, Traits};
use super::params::Param;
use crate::compile::lex::{self, Kind, Token};
use crate::plan::Observes;

/// More tokens than this make a body that is slow to compile many times over.
const HEAVY_TOKENS: usize = 600;

const THREAD_WORDS: [&str; 15] = [
    "threadIdx",
    "blockIdx",
    "blockDim",
    "gridDim",
    "CUPY_FOR",
    "__shared__",
    "__activemask",
    "asm",
    "__asm",
    "__asm__",
    "cooperative_groups",
    "cub",
    "nvcuda",
    "ptx",
    "__uni_sync",
];
const THREAD_PREFIXES: [&str; 8] =
    ["__sync", "__shfl", "__ballot", "__any", "__all_", "__match", "__reduce", "__barrier"];

/// Keywords after which an expression begins.
const BEFORE_EXPRESSIONS: [&str; 8] =
    ["return", "else", "do", "sizeof", "and", "or", "not", "not_eq"];

pub(super) struct Scan<'a> {
    tokens: Vec<Token<'a>>,
    words: HashSet<&'a str>,
    params: &'a [Param],
    /// False if there is code that the scan has not seen.
    complete: bool,
}

impl<'a> Scan<'a> {
    /// `code` is all of the user's text.
    pub(super) fn new(code: &'a str, params: &'a [Param], complete: bool) -> Self {
        let tokens = lex::tokens(code);
        let words = tokens.iter().filter(|t| t.kind == Kind::Word).map(|t| t.text).collect();
        Self { tokens, words, params, complete }
    }

    fn names(&self, word: &str) -> bool {
        self.words.contains(word) && !self.params.iter().any(|param| param.name == word)
    }

    fn starts(&self, prefix: &str) -> bool {
        self.words.iter().any(|word| word.starts_with(prefix))
    }

    /// Whether it could tell how often it is run.
    pub(super) fn has_effects(&self) -> bool {
        self.starts("atomic") || self.names("printf")
    }

    /// `positions` are the names that need the loop counted.
    pub(super) fn place(&self, positions: &[&str], indexer: &str) -> Place {
        let tokens = &self.tokens;
        let only_sized = |at: usize| {
            let next = tokens.get(at + 1..at + 3);
            next.is_some_and(|next| next[0].text == "." && next[1].text == "size")
        };
        let mut uses = (0..tokens.len()).filter(|&at| tokens[at].text == indexer);
        let indexer = match self.names(indexer) {
            false => Indexer::Unused,
            true if uses.all(only_sized) => Indexer::Size,
            true => Indexer::Coordinates,
        };
        let named = positions.iter().any(|name| self.names(name));
        Place { counted: named || indexer == Indexer::Coordinates || !self.complete, indexer }
    }

    pub(super) fn traits(&self) -> Traits {
        let Self { tokens, params, .. } = self;
        // Pasting can make any name, but people use it for names of their own.
        let pastes = tokens.iter().any(|token| token.text == "##") && self.names("_raw_");
        let is_whole = |param: &Param| pastes || self.names(&format!("_raw_{}", param.name));
        let whole: Vec<_> = params.iter().map(|param| !param.raw && is_whole(param)).collect();
        let observes = if !self.complete
            || THREAD_WORDS.into_iter().any(|word| self.names(word))
            || THREAD_PREFIXES.into_iter().any(|prefix| self.starts(prefix))
        {
            Observes::Threads
        } else if takes_an_address(tokens, params)
            || params.iter().zip(&whole).any(|(param, &whole)| whole && param.written)
        {
            Observes::Addresses
        } else {
            Observes::Values
        };
        Traits {
            observes,
            heavy: tokens.len() > HEAVY_TOKENS,
            scatters: false,
            asks_types: self.names("decltype"),
            whole,
            headers: self.headers(),
        }
    }

    fn headers(&self) -> Vec<&'static str> {
        let Self { tokens, words, .. } = self;
        let names = |word: &str| self.names(word);
        let half_type = |word| names(word) && !is_declared(tokens, word);
        let headers = [
            ("xp/atomics.cuh", self.starts("atomic")),
            ("xp/carray.cuh", names("CArray") || names("CIndexer")),
            ("xp/float16.cuh", half_type("float16") || half_type("bfloat16")),
            ("xp/complex.cuh", names("complex") || names("thrust")),
            (
                "cuda_fp16.h",
                half_type("half")
                    || half_type("half2")
                    || words.iter().any(|word| {
                        is_intrinsic(word, "half") || (is_half_function(word) && half_type(word))
                    }),
            ),
            (
                "cuda_bf16.h",
                names("nv_bfloat16") || words.iter().any(|word| is_intrinsic(word, "bfloat16")),
            ),
        ];
        headers.into_iter().filter(|header| header.1).map(|header| header.0).collect()
    }
}

/// Such as `__half2` and `__float2half_rn`.
fn is_intrinsic(word: &str, family: &str) -> bool {
    word.starts_with("__") && word.contains(family)
}

/// Such as `__hmul` and `hsqrt`, which take a float by way of `__half`.
fn is_half_function(word: &str) -> bool {
    let math = "sqrt rsqrt rcp sin cos tanh exp exp2 exp10 log log2 log10 floor ceil trunc rint";
    word.starts_with("__h")
        || word.strip_prefix('h').is_some_and(|name| math.split(' ').any(|known| known == name))
}

/// Whether the code has something of its own by this name, as in `int half = n / 2`.
fn is_declared(tokens: &[Token], word: &str) -> bool {
    let qualifiers =
        ["const", "typedef", "volatile", "inline", "static", "__device__", "__forceinline__"];
    (1..tokens.len()).filter(|&at| tokens[at].text == word).any(|at| {
        let follows_a_type =
            tokens[at - 1].kind == Kind::Word && !qualifiers.contains(&tokens[at - 1].text);
        let next = tokens.get(at + 1).filter(|next| !next.starts_line);
        follows_a_type
            && ends_an_operand(&tokens[..at])
            && next.is_none_or(|next| next.kind != Kind::Word)
    })
}

/// Whether the address of an element may be taken: of a parameter that is one, or of a reference or
/// macro argument that could stand for one. `&raw[k]` and `&local` are harmless.
fn takes_an_address(tokens: &[Token], params: &[Param]) -> bool {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_element = |word: &str| params.iter().any(|param| !param.raw && param.name == word);
    let aliases = possible_aliases(tokens);
    (0..tokens.len()).any(|at| match text(at) {
        "addressof" | "__builtin_addressof" => true,
        // A cast to a reference can widen the element.
        "&" if [")", ">"].contains(&text(at + 1)) => true,
        "&" | "bitand" if !ends_an_operand(&tokens[..at]) => {
            let after_type = at > 0 && [">", "*"].contains(&text(at - 1));
            let name = text(at + 1);
            match (name, text(at + 2)) {
                ("(", inner) => {
                    text(at + 3) != "["
                        && (text(at + 3) != ")" || is_element(inner) || aliases.contains(inner))
                }
                ("]", _) | (_, "[") => false,
                (_, next) => {
                    is_element(name)
                        || (!after_type
                            && (["(", "<", "::"].contains(&next) || aliases.contains(name)))
                }
            }
        }
        _ => false,
    })
}

/// Names that are declared as references, and the names and parameters of macros. An operand of a
/// bitwise `&` gets in too, which does no harm unless its address is taken.
fn possible_aliases<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let mut aliases = HashSet::from(["__VA_ARGS__"]);
    for (at, pair) in tokens.windows(2).enumerate() {
        let after_type = at > 0
            && (tokens[at - 1].kind == Kind::Word || [">", ")"].contains(&tokens[at - 1].text));
        let next = tokens.get(at + 2).map_or("", |token| token.text);
        match (pair[0].text, pair[1].text) {
            ("&" | "&&", ".") => aliases.extend(tokens.get(at + 4).map(|token| token.text)),
            ("&" | "&&", name) if after_type || next == "=" => _ = aliases.insert(name),
            ("auto", ")") => _ = aliases.insert(next),
            ("#", "define") => {
                let head = tokens[at + 2..]
                    .iter()
                    .take_while(|token| token.text != ")" && !token.starts_line);
                aliases.extend(head.map(|token| token.text));
            }
            _ => {}
        }
    }
    aliases
}

/// Whether a `&` after these tokens is binary, or part of a declaration, rather than unary.
fn ends_an_operand(before: &[Token]) -> bool {
    let Some((last, rest)) = before.split_last() else { return false };
    match (last.kind, last.text) {
        (Kind::Word, word) => {
            let names_a_macro = rest.last().is_some_and(|token| token.text == "define");
            !BEFORE_EXPRESSIONS.contains(&word) && !names_a_macro
        }
        (Kind::Literal, _) | (_, "]") => true,
        (_, ")") => closes_a_value(before),
        _ => false,
    }
}

/// Whether the parentheses that end `before` are a call or hold arithmetic, and so are no cast.
fn closes_a_value(before: &[Token]) -> bool {
    let mut depth = 0;
    let opens = |token: &Token| {
        depth += i32::from(token.text == ")") - i32::from(token.text == "(");
        depth == 0
    };
    let Some(open) = before.iter().rposition(opens) else { return false };
    let is_macro_head = open >= 2 && before[open - 2].text == "define";
    let is_call =
        open > 0 && before[open - 1].kind == Kind::Word && ends_an_operand(&before[..open]);
    let inside = &before[open + 1..before.len() - 1];
    let computes = inside.last().is_some_and(|token| !["*", ">"].contains(&token.text))
        && inside
            .iter()
            .any(|token| token.kind == Kind::Literal || "+-/%^|&~<>".contains(token.text));
    !is_macro_head && (is_call || computes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::params::Signature;

    fn of(code: &str) -> Traits {
        let signature = Signature::parse("T x, T mask, raw T t", "T y", &[]).unwrap();
        Scan::new(code, &signature.params, true).traits()
    }

    #[test]
    fn ordinary_code_sees_only_values() {
        for code in [
            "y = x & mask; y &= 1; y = (x >> 2) & mask; y = f(x) & mask; y = t[0] & x && mask",
            "float s, c; sincos(x, &s, &c); y = s",
            "const T* row = &t[i]; atomicAdd(&(t[0]), x); y = *(int*)&t[1]",
            "void f(const T& a, complex<T> &b) { b = a; } auto g = [&](int k) { return x; };",
            "y = _raw_x.shape()[0] // &x threadIdx",
        ] {
            assert_eq!(of(code).observes, Observes::Values, "{code}");
        }
    }

    #[test]
    fn any_way_to_an_elements_address_is_noticed() {
        for code in [
            "f(&y)",
            "y = (&x)[1]",
            "y = *(const int*)&x",
            "y = (size_t)&x",
            "y = *(const Pair<int, 2>*)&x",
            "y = *&(x)",
            "y = *(&(mask ? x : y) + 1)",
            "const T& r = x; y = (&r)[1]",
            "T next(const T &v) { return *(&v + 1); }",
            "T next(complex<T>& v) { return &v; }",
            "#define NEXT(v) (&v)[1]",
            "#define AT(v) &v",
            "#define AT &x",
            "y = reinterpret_cast<const float2&>(x).y",
            "y = *(&same(x) + 1)",
            "_raw_y[i] = x",
        ] {
            assert_eq!(of(code).observes, Observes::Addresses, "{code}");
        }
    }

    #[test]
    fn threads_are_noticed() {
        for code in ["y = threadIdx.x", "y = __shfl_xor_sync(~0u, x, 1)", "__shared__ T s[4];"] {
            assert_eq!(of(code).observes, Observes::Threads, "{code}");
        }
    }

    #[test]
    fn headers_come_only_where_they_are_named() {
        assert_eq!(of("int half = x / 2; y = half * 2").headers, [""; 0]);
        assert_eq!(of("#define DT half\n#define N 3").headers, ["cuda_fp16.h"]);
        assert_eq!(of("y = hsqrt(x)").headers, ["cuda_fp16.h"]);
        assert_eq!(of("const half h = x; y = half(1)").headers, ["cuda_fp16.h"]);
        assert_eq!(
            of("y = abs(complex<T>(x, float16(1)))").headers,
            ["xp/float16.cuh", "xp/complex.cuh"]
        );
    }
}
