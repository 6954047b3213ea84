//! Finds a source's kernels and variables from its tokens.
//!
//! They are exported whether or not they have been asked for, so that one compilation serves a whole
//! module. This is a guess, made without the preprocessor; the compiler has the last word.

use crate::compile::lex::{self, Kind, Token};

/// Words before parentheses that are no parameter list.
const ATTRIBUTES: [&str; 9] = [
    "__launch_bounds__",
    "__cluster_dims__",
    "__maxnreg__",
    "__align__",
    "__attribute__",
    "__declspec",
    "alignas",
    "decltype",
    "sizeof",
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Declarations {
    pub kernels: Vec<Kernel>,
    /// Those that can be written.
    pub variables: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Kernel {
    /// With its namespaces.
    pub name: String,
    pub is_template: bool,
    /// The last name in each parameter, which is its own if it has one.
    pub params: Vec<String>,
}

impl Declarations {
    pub(super) fn scan(&mut self, code: &str) {
        let tokens = without_directives(lex::tokens(code));
        // What each open namespace or `extern "C"` block adds to a name.
        let mut scopes: Vec<String> = Vec::new();
        let (mut statement, mut rest) = (Vec::new(), tokens.iter());
        while let Some(token) = rest.next() {
            match (token.text, statement.as_slice()) {
                ("{", [Token { text: "extern", .. }, _]) => scopes.push(String::new()),
                ("{", words) if words.iter().any(|word| word.text == "namespace") => {
                    let name = words.iter().skip_while(|word| word.text != "namespace").skip(1);
                    let name: String = name.map(|word| word.text).collect();
                    scopes.push(if name.is_empty() { name } else { name + "::" });
                }
                ("{", words) => {
                    let mut depth = 1;
                    rest.find(|token| {
                        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
                        depth == 0
                    });
                    // After an initialiser or a struct's members the statement goes on.
                    if parameter_list(words).is_none() {
                        continue;
                    }
                    self.note(words, &scopes.concat());
                }
                (";", words) => self.note(words, &scopes.concat()),
                ("}", _) => drop(scopes.pop()),
                _ => {
                    statement.push(*token);
                    continue;
                }
            }
            statement.clear();
        }
    }

    fn note(&mut self, statement: &[Token], scope: &str) {
        let has = |words: &[&str]| statement.iter().any(|token| words.contains(&token.text));
        match parameter_list(statement) {
            Some(open) if has(&["__global__"]) && statement[open - 1].kind == Kind::Word => {
                let name = format!("{scope}{}", statement[open - 1].text);
                self.kernels.retain(|earlier| earlier.name != name);
                let params =
                    declarators(&statement[open + 1..]).filter(|name| name != "void").collect();
                self.kernels.push(Kernel { name, is_template: has(&["template"]), params });
            }
            None if has(&["__device__", "__constant__", "__managed__"])
                && !has(&["template", "typedef", "using", "__shared__", "constexpr"])
                && (!has(&["const"]) || has(&["*"])) =>
            {
                self.variables.extend(declarators(statement).map(|name| format!("{scope}{name}")));
            }
            _ => {}
        }
    }

    /// The kernel that `name` is, or is an instance of.
    pub(super) fn kernel(&self, name: &str) -> Option<&Kernel> {
        let bare = name.split('<').next()?.trim().trim_start_matches("::");
        self.kernels.iter().find(|kernel| kernel.name == bare)
    }
}

fn without_directives(mut tokens: Vec<Token>) -> Vec<Token> {
    let mut in_directive = false;
    tokens.retain(|token| {
        if token.starts_line {
            in_directive = token.text == "#";
        }
        !in_directive
    });
    tokens
}

/// The tokens outside all brackets, with their positions, up to a bracket that closes nothing. Each
/// outermost opening bracket is among them.
fn outermost<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = (usize, &'a Token<'a>)> {
    let (mut round, mut angled) = (0, 0);
    let steps = tokens.iter().enumerate().map_while(move |(at, token)| {
        let outside = round == 0 && angled == 0;
        match token.text {
            "(" | "[" => round += 1,
            ")" | "]" if round == 0 => return None,
            ")" | "]" => round -= 1,
            "<" if round == 0 => angled += 1,
            ">" if round == 0 && angled > 0 => angled -= 1,
            _ => {}
        }
        Some(outside.then_some((at, token)))
    });
    steps.flatten()
}

/// Where the parameters begin, if this declares a function.
fn parameter_list(statement: &[Token]) -> Option<usize> {
    let is_operator = statement.iter().any(|token| token.text == "operator");
    let head = outermost(statement).take_while(|(_, token)| is_operator || token.text != "=");
    let mut opens = head.filter(|&(at, token)| token.text == "(" && at > 0).map(|(at, _)| at);
    let found = opens.find(|at| !ATTRIBUTES.contains(&statement[at - 1].text));
    // In `operator<` the bracket is none.
    found.or_else(|| {
        statement.iter().position(|token| token.text == "(").filter(|&at| is_operator && at > 0)
    })
}

/// The name that each item of a list declares.
fn declarators(tokens: &[Token]) -> impl Iterator<Item = String> {
    let outside: Vec<_> = outermost(tokens).map(|(_, token)| token).collect();
    let name = |item: &[&Token]| {
        let head = item.iter().take_while(|token| token.text != "=");
        let words =
            head.filter(|token| token.kind == Kind::Word && !ATTRIBUTES.contains(&token.text));
        words.last().map(|token| token.text.to_owned())
    };
    outside.split(|token| token.text == ",").filter_map(name).collect::<Vec<_>>().into_iter()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn finds_kernels_and_variables() {
        let mut found = Declarations::default();
        found.scan(
            r#"
            #define HIDDEN __global__ void hidden() {
            __constant__ float weights[2][2] = {{1, 2}, {3, 4}}, bias;
            __device__ const int fixed = 1;
            __device__ __align__(16) Pair<int, 2> pair{};
            struct S { __device__ int member(); } ;
            __device__ bool operator<(S a, S b) { return true; }
            __device__ int helper(int a) { return a; }
            extern "C" { __global__ void __launch_bounds__(64) first(float* __restrict__ y, int n = 3) {} }
            namespace a { namespace {
                template <class T, int N = 2> __global__ void second(xp::View<T, N> v, T t[]) { if (1) {} }
                __device__ unsigned* next;
            } }
            template __global__ void a::second<int>(xp::View<int, 2>, int*);
            __global__ void third(void);
            "#,
        );
        assert_eq!(found.variables, ["weights", "bias", "pair", "a::next"]);
        let kernels: Vec<_> = found
            .kernels
            .iter()
            .map(|k| (k.name.as_str(), k.is_template, k.params.join(" ")))
            .collect();
        assert_eq!(
            kernels,
            [
                ("first", false, "y n".into()),
                ("a::second", true, "v t".into()),
                ("third", false, String::new())
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::plan::seeded())]

        #[test]
        fn any_tokens_give_only_words(code in "(__global__ |__device__ |operator |namespace |extern |k |[(){}<>\\[\\];,=#\n]){0,20}") {
            let mut found = Declarations::default();
            found.scan(&code);
            prop_assert!(found.kernels.iter().all(|kernel| kernel.params.iter().all(|name| lex::is_identifier(name))));
        }
    }
}
