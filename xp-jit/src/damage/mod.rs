//! Real inputs with damage done to them, for the property tests of the parsers.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make those tests search further.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;

/// A module with mistakes, which includes `helper.h`.
pub(crate) const BROKEN: &str = include_str!("broken.cu");

/// What g++ 12 and NVRTC 13.0 say of it, as `source`, with a wrong name after it.
pub(crate) const LOGS: &[&str] = &[include_str!("gcc.txt"), include_str!("nvrtc.txt")];

pub(crate) const CODE: &[&str] = &[
    BROKEN,
    include_str!("module.cu"),
    include_str!("../../include/xp/atomics.cuh"),
    include_str!("../../include/xp/view.cuh"),
    "T d = x - t[i]; if (d < 0) return 0; for (int k = 0; k < 3; ++k) { a += b & mask; } d * d",
    "const T& r = x; int half = (x >> 2) & mask; y = *(const int*)&r + hsqrt(_raw_x[_ind.size()])",
];

/// So many repeats bring a parser to a standstill if its work grows with their square.
pub(crate) const MANY: usize = 100_000;

/// What means something to one parser or another, separated by `|`.
const PIECES: &str = "\0|\r|\r\n|\n|\t| |\\|\\\n|é|幅|🦀|e\u{301}|\u{feff}|\u{2028}|\u{a0}|\u{202e}|\
    \u{1b}|\"|'|R\"(|R\"é(|)\"|/*|*/|//|(|)|[|]|[]|{|}|<|>|,|;|:|::|=|&|*|-|+|^|#|##|\n#define |\
    \n#include |__has_include(|namespace |extern |template |operator|__global__ |__device__ |\
    __shared__ |asm |volatile |raw |error: |): | at line |0|-1|4294967296|18446744073709551615|\
    18446744073709551616";

const BRACKETS: &[[&str; 2]] =
    &[["(", ")"], ["[", "]"], ["{", "}"], ["f<", ">"], ["namespace n {", "}"], ["&(", ")"]];

const NUMBERS: &[&str] =
    &["0", "1", "-1", "2147483648", "18446744073709551615", "99999999999999999999999"];

/// For tests whose cases each take about a millisecond.
pub(crate) fn seeded() -> Config {
    Config { cases: 400, ..crate::proptests::seeded() }
}

#[derive(Clone, Debug)]
enum Harm {
    /// Of everything from there on.
    Truncate,
    Cut,
    /// With a copy of some other part.
    Splice(Index),
    Repeat(usize),
    Insert(Vec<&'static str>),
    Nest([&'static str; 2], usize),
    /// In place of the next number.
    Number(&'static str),
    Flip(u8),
}

impl Harm {
    fn any() -> impl Strategy<Value = Self> {
        let pieces: Vec<_> = PIECES.split('|').collect();
        prop_oneof![
            1 => Just(Self::Truncate),
            2 => Just(Self::Cut),
            2 => any::<Index>().prop_map(Self::Splice),
            1 => (2..100usize).prop_map(Self::Repeat),
            5 => vec(select(pieces), 1..4).prop_map(Self::Insert),
            1 => (select(BRACKETS), 1..300usize).prop_map(|(pair, depth)| Self::Nest(pair, depth)),
            2 => select(NUMBERS).prop_map(Self::Number),
            1 => (1..=u8::MAX).prop_map(Self::Flip),
        ]
    }

    /// Does it to about `len` bytes.
    fn apply(&self, bytes: &mut Vec<u8>, at: Index, len: usize) {
        let part = |at: Index| {
            let start = at.index(bytes.len() + 1);
            start..bytes.len().min(start + len)
        };
        let (range, old) = (part(at), &bytes[part(at)]);
        let (range, new) = match self {
            Self::Truncate => (range.start..bytes.len(), Vec::new()),
            Self::Cut => (range, Vec::new()),
            Self::Splice(from) => (range, bytes[part(*from)].into()),
            Self::Repeat(times) => (range, old.repeat(*times)),
            Self::Insert(pieces) => (range.start..range.start, pieces.concat().into()),
            Self::Nest(pair, depth) => {
                let [open, close] = pair.map(|bracket| bracket.repeat(*depth));
                (range, [open.as_bytes(), old, close.as_bytes()].concat())
            }
            Self::Number(number) => {
                let run = |from: usize, digits: bool| {
                    from + bytes[from..].iter().take_while(|b| b.is_ascii_digit() == digits).count()
                };
                let start = run(range.start, false);
                (start..run(start, true), number.as_bytes().into())
            }
            Self::Flip(bits) => {
                let mut new = old.to_vec();
                new.iter_mut().take(1).for_each(|byte| *byte ^= bits);
                (range, new)
            }
        };
        bytes.splice(range, new);
    }
}

/// A few kinds of harm, to be done one after the other.
#[derive(Clone, Debug)]
pub(crate) struct Damage(Vec<(Harm, Index, usize)>);

impl Damage {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        vec((Harm::any(), any::<Index>(), 1..40usize), 1..6).prop_map(Self)
    }

    pub(crate) fn done_to(&self, whole: &[u8]) -> Vec<u8> {
        let mut bytes = whole.to_vec();
        self.0.iter().for_each(|(harm, at, len)| harm.apply(&mut bytes, *at, *len));
        bytes
    }
}

/// One of the samples, damaged.
pub(crate) fn text(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    (select(samples), Damage::any()).prop_map(|(sample, damage)| {
        String::from_utf8_lossy(&damage.done_to(sample.as_bytes())).into_owned()
    })
}
