//! Works out, from its tokens, what a snippet needs and what it could notice.
//!
//! Fast schedules copy elements into registers and give a thread several. That is allowed only
//! where the snippet cannot tell, so every doubt is settled towards the slower schedule. The scan
//! covers the fragments, the user's headers and the macros in the options.

mod addresses;
mod axes;

use std::collections::HashSet;

use self::addresses::takes_an_address;
use crate::compile::lex::{self, Kind, Token};
use crate::compile::operands::ends_in_a_name;
use crate::engine::body::{Indexer, Place, Traits};
use crate::engine::loops::Observes;
use crate::engine::signature::Param;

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

pub(super) struct Observer<'a> {
    tokens: Vec<Token<'a>>,
    words: HashSet<&'a str>,
    params: &'a [Param],
    /// Whether the tokens are all of the code. A computed `#include` hides some.
    complete: bool,
}

impl<'a> Observer<'a> {
    /// Reads `code`, which is all of the user's text.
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

    /// Whether the snippet could tell how often it is run.
    pub(super) fn has_effects(&self) -> bool {
        self.starts("atomic") || self.names("printf")
    }

    /// How the snippet uses a loop's `indexer`, and the names in `positions`, which need the loop counted.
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
            true => Indexer::Coordinates { assumed_rank: axes::assumed_rank(tokens, indexer) },
        };
        let named = positions.iter().any(|name| self.names(name));
        Place { counted: named || indexer.has_coordinates() || !self.complete, indexer }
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
            may_repeat: false,
            observes,
            heavy: tokens.len() > HEAVY_TOKENS,
            scatters: false,
            asks_types: self.names("decltype"),
            assumed_ranks: params
                .iter()
                .zip(&whole)
                .map(|(param, &whole)| match whole {
                    _ if param.raw => axes::assumed_rank(tokens, &param.name),
                    true => axes::assumed_rank(tokens, &format!("_raw_{}", param.name)),
                    false => Some(0),
                })
                .collect(),
            whole,
            headers: self.headers(),
        }
    }

    fn headers(&self) -> Vec<&'static str> {
        let Self { tokens, words, .. } = self;
        let names = |word: &str| self.names(word);
        let declared = declared(tokens);
        let half_type = |word| !declared.contains(word) && names(word);
        let headers = [
            ("xp/atomics.cuh", self.starts("atomic")),
            ("xp/carray.cuh", names("CArray") || names("CIndexer")),
            ("xp/float16.cuh", half_type("float16") || half_type("bfloat16")),
            ("xp/float8.cuh", half_type("float8_e4m3fn") || half_type("float8_e5m2")),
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

/// The names that the code has for something of its own, as in `int half = n / 2`.
fn declared<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let qualifiers =
        ["const", "typedef", "volatile", "inline", "static", "__device__", "__forceinline__"];
    let is_declared = |&at: &usize| {
        let next = tokens.get(at + 1).filter(|next| !next.starts_line);
        ends_in_a_name(&tokens[..at])
            && !qualifiers.contains(&tokens[at - 1].text)
            && next.is_none_or(|next| next.kind != Kind::Word)
    };
    (1..tokens.len()).filter(is_declared).map(|at| tokens[at].text).collect()
}

#[cfg(test)]
mod tests;
