//! Refuses code that is nested so deeply that it would overflow a compiler's stack.
//!
//! Compilers recurse for each open bracket, and for each operator of one expression or branch of one
//! `if`. Both are counted here from the tokens. A macro counts as its definition does, and its
//! arguments as if they stood at the deepest place in it.

use std::collections::HashMap;

use super::Context;
use super::lex::{self, Kind, Token};
use crate::{Result, limits};

/// The keywords that nest without a bracket.
const OPERATOR_WORDS: [&str; 9] =
    ["do", "sizeof", "not", "compl", "and", "or", "xor", "bitand", "bitor"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Depth {
    brackets: usize,
    operators: usize,
}

impl Depth {
    fn plus(self, other: Self) -> Self {
        Self {
            brackets: self.brackets.saturating_add(other.brackets),
            operators: self.operators.saturating_add(other.operators),
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            brackets: self.brackets.max(other.brackets),
            operators: self.operators.max(other.operators),
        }
    }
}

/// What a piece of code adds to the depth of the place where it stands.
#[derive(Clone, Copy, Default)]
struct Measure {
    deepest: Depth,
    /// The operators of the expression that is still open at its end.
    trailing: usize,
}

type Macros<'a> = HashMap<&'a str, Measure>;

/// Whether the code, though within the limits, may need more than a process's usual stack.
pub(super) fn check(context: &Context) -> Result<bool> {
    let mut is_deep = false;
    let texts: Vec<_> = context.texts().iter().map(|text| lex::tokens(&text.code)).collect();
    let macros = measure_macros(texts.iter().flat_map(|tokens| lines(tokens)));
    for (text, tokens) in context.texts().iter().zip(&texts) {
        let Depth { brackets, operators } = deepest(tokens, &macros);
        limits::BRACKETS.check(&text.label, brackets)?;
        limits::OPERATORS.check(&text.label, operators)?;
        is_deep |= brackets > 200 || operators > 500;
    }
    Ok(is_deep)
}

fn lines<'a, 't>(tokens: &'a [Token<'t>]) -> impl Iterator<Item = &'a [Token<'t>]> {
    tokens.chunk_by(|_, next| !next.starts_line)
}

fn deepest(tokens: &[Token], macros: &Macros) -> Depth {
    let mut walk = DepthCounter::new(macros, 1);
    // For each open `#if`, how many brackets were open before it. Its branches may each open the same one.
    let mut conditions = Vec::new();
    for line in lines(tokens) {
        match line {
            [Token { text: "#", .. }, directive, rest @ ..] => {
                match directive.text {
                    "if" | "ifdef" | "ifndef" => conditions.push(walk.open.len()),
                    "elif" | "else" => walk.close_to(conditions.last().map_or(usize::MAX, |&n| n)),
                    "endif" => drop(conditions.pop()),
                    _ => {}
                }
                if ["if", "elif"].contains(&directive.text) {
                    walk.deepest =
                        walk.deepest.max(DepthCounter::new(macros, 1).over(rest).deepest);
                }
            }
            code => code.iter().for_each(|token| walk.step(token)),
        }
    }
    walk.deepest
}

/// Measures each macro after those that it names. A macro is not expanded within itself.
fn measure_macros<'a, 't: 'a>(lines: impl Iterator<Item = &'a [Token<'t>]>) -> Macros<'t> {
    let (mut bodies, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for line in lines {
        if let [Token { text: "#", .. }, Token { text: "define", .. }, name, rest @ ..] = line {
            let has_parameters =
                rest.first().is_some_and(|first| first.text == "(" && first.start == name.end());
            let close = rest.iter().position(|token| token.text == ")").filter(|_| has_parameters);
            bodies.entry(name.text).or_default().push(&rest[close.map_or(0, |at| at + 1)..]);
            pending.push((name.text, None));
        }
    }
    // A name comes up once to queue the macros that it names, and then again with its bodies.
    let mut macros = Macros::new();
    while let Some((name, own)) = pending.pop() {
        if let Some(own) = own {
            let mut most = Measure::default();
            for body in own {
                let Measure { deepest, trailing } = DepthCounter::new(&macros, 0).over(body);
                (most.deepest, most.trailing) =
                    (most.deepest.max(deepest), most.trailing.max(trailing));
            }
            macros.insert(name, most);
        } else if let Some(own) = bodies.remove(name) {
            pending.push((name, Some(own.clone())));
            let words = own.into_iter().flatten().map(|token| token.text);
            pending.extend(words.filter(|word| bodies.contains_key(word)).map(|word| (word, None)));
        }
    }
    macros
}

struct Bracket {
    /// The depth before it, and that at the start of its contents.
    outside: Depth,
    inside: Depth,
    /// Whether it opens an initialiser, where a comma is no operator.
    is_list: bool,
}

struct DepthCounter<'a> {
    macros: &'a Macros<'a>,
    /// How many brackets those around a macro's arguments count for at least. They are gone by the
    /// time that the compiler proper sees the code.
    least_for_arguments: usize,
    open: Vec<Bracket>,
    now: Depth,
    deepest: Depth,
    previous: &'a str,
}

impl<'a> DepthCounter<'a> {
    fn new(macros: &'a Macros, least_for_arguments: usize) -> Self {
        let (now, deepest) = Default::default();
        Self { macros, least_for_arguments, open: Vec::new(), now, deepest, previous: "" }
    }

    fn over(mut self, tokens: &[Token<'a>]) -> Measure {
        tokens.iter().for_each(|token| self.step(token));
        let trailing = if [";", "}"].contains(&self.previous) { 0 } else { self.now.operators };
        Measure { deepest: self.deepest, trailing }
    }

    fn step(&mut self, token: &Token<'a>) {
        let operators = |operators| Depth { brackets: 0, operators };
        // A header may hold just the items of a list.
        let is_in_list = self.open.last().is_none_or(|bracket| bracket.is_list);
        let begins_anew = match self.previous {
            ";" => token.text != "else",
            "}" => token.text != "else" && (token.kind == Kind::Word || token.text == "{"),
            "," => is_in_list,
            _ => false,
        };
        if begins_anew {
            self.now = self.open.last().map_or(Depth::default(), |bracket| bracket.inside);
        }
        match (token.kind, token.text) {
            (_, "(" | "[" | "{") => {
                let called = self.macros.get(self.previous).filter(|_| token.text == "(");
                let least = Depth { brackets: self.least_for_arguments, operators: 0 };
                let (outside, step) = match called {
                    Some(called) => (self.now, called.deepest.max(least)),
                    None => (self.now.plus(operators(1)), Depth { brackets: 1, operators: 0 }),
                };
                let opens_block = [")", ";", "}", "else", "do", ""].contains(&self.previous);
                let is_list = called.is_some() || (token.text == "{" && !opens_block);
                self.now = self.now.plus(step);
                self.open.push(Bracket { outside, inside: self.now, is_list });
            }
            (_, ")" | "]" | "}") => self.close_to(self.open.len().saturating_sub(1)),
            (Kind::Word, word) if !OPERATOR_WORDS.contains(&word) => {
                let used = self.macros.get(word).copied().unwrap_or_default();
                self.deepest = self.deepest.max(self.now.plus(used.deepest));
                self.now = self.now.plus(operators(used.trailing));
            }
            (Kind::Literal, _) | (_, ";") => {}
            _ => self.now = self.now.plus(operators(1)),
        }
        (self.deepest, self.previous) = (self.deepest.max(self.now), token.text);
    }

    /// Closes brackets until `count` are open.
    fn close_to(&mut self, count: usize) {
        if let Some(outermost) = self.open.get(count) {
            self.now = outermost.outside;
            self.open.truncate(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::damage::{self, MANY};

    fn measure(code: &str) -> (usize, usize) {
        let tokens = lex::tokens(code);
        let Depth { brackets, operators } = deepest(&tokens, &measure_macros(lines(&tokens)));
        (brackets, operators)
    }

    #[test]
    fn what_a_compiler_recurses_for_adds_up() {
        assert_eq!(measure("y = (1 + x * (2 + x * z[3]))"), (3, 6));
        assert_eq!(measure(&"x + ".repeat(MANY)), (0, MANY));
        assert_eq!(measure(&"if (a) b; else ".repeat(MANY)), (1, MANY));
        assert_eq!(measure(&format!("f() {{ {}; }}", "a, ".repeat(MANY))), (1, MANY + 1));
    }

    #[test]
    fn long_flat_code_is_not_deep() {
        for piece in
            ["x += 1; ", "-1, ", "void f() { g(); } ", "#if A\nif (a) {\n#else\n{\n#endif\n}\n"]
        {
            for code in [piece.repeat(MANY), format!("int t[] = {{\n{}}};", piece.repeat(MANY))] {
                let (brackets, operators) = measure(&code);
                assert!(brackets < 5 && operators < 10, "{piece}: {brackets}, {operators}");
            }
        }
    }

    #[test]
    fn macros_count_as_their_expansions_do() {
        let doubling = |first: &str, next: &str| {
            let line =
                |k: usize| next.replace('@', &format!("M{}", k - 1)).replace('$', &format!("M{k}"));
            let lines: String = (1..=10).rev().map(line).collect();
            measure(&format!("{lines}#define {first}\nM10(x)"))
        };
        assert_eq!(doubling("M0(x) (x)", "#define $(x) @(@(x))\n").0, 1024);
        assert_eq!(doubling("M0(x) x", "#define $(x) @(@(x))\n").0, 1);
        assert!(doubling("M0 x", "#define $ @ + @\n").1 >= 1023);
        assert!(doubling("M0 x++;", "#define $ @ @\n").1 < 10);
    }

    #[test]
    fn a_long_ring_of_macros_is_read_once() {
        let ring: String =
            (0..MANY).map(|k| format!("#define M{k} (M{})\n", (k + 1) % MANY)).collect();
        assert_eq!(measure(&format!("{ring}M{}", MANY - 1)).0, MANY);
    }

    proptest! {
        #![proptest_config(damage::seeded())]

        #[test]
        fn no_damage_hides_the_depth_before_it(code in damage::text(damage::CODE)) {
            let (brackets, _) = measure(&format!("(((1)));\n{code}"));
            prop_assert!(brackets >= 3);
        }
    }
}
