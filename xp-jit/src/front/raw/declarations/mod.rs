//! Finds a source's kernels and variables from its tokens.
//!
//! They are exported whether or not they have been asked for, so that one compilation serves a whole
//! module. This is a guess, made without the preprocessor; the compiler has the last word.

mod macros;
mod state;

use std::collections::HashSet;

use self::macros::preprocess;
use crate::compile::lex::{self, Kind, Token, is_keyword};
use crate::limits;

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

const SPACES: [&str; 3] = ["__device__", "__constant__", "__managed__"];

const QUALIFIERS: [&str; 4] = ["const", "volatile", "__restrict__", "__grid_constant__"];

/// A function's head has no more pairs of braces in it than this, so that a long list of initialisers
/// need not be read again at each of them.
const MOST_BRACES: usize = 16;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Declarations {
    pub kernels: Vec<DeclaredKernel>,
    /// The variables that can be written.
    pub variables: Vec<String>,
    pub constants: Vec<String>,
    /// One variable that can be written and is not among `variables`, for messages.
    pub unexported: Option<String>,
    /// Whether a launch could possibly leave something behind in the module.
    pub may_have_state: bool,
    /// The length of all names together, each of which repeats its namespaces.
    name_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub(super) struct DeclaredKernel {
    /// The kernel's name, with its namespaces.
    pub name: String,
    pub is_template: bool,
    /// The name of each parameter that has one.
    pub params: Vec<Option<String>>,
    /// The bound in `__launch_bounds__`, if that is a plain number.
    pub max_threads: Option<usize>,
    pub has_clusters: bool,
}

impl Declarations {
    pub(super) fn of(code: &str) -> Self {
        let tokens = lex::tokens(code);
        let mut found = Self { unexported: state::in_macros(&tokens), ..Self::default() };
        found.scan(&preprocess(&tokens));
        found.may_have_state =
            found.unexported.is_some() || has(&tokens, &SPACES) || has(&tokens, &["static"]);
        // Of two with one name, the later counts.
        let mut names = HashSet::new();
        found.kernels.reverse();
        found.kernels.retain(|kernel| names.insert(kernel.name.clone()));
        found.kernels.reverse();
        found
    }

    fn scan(&mut self, tokens: &[Token]) {
        // What the open namespaces add to a name, and its length before each of them or `extern "C"`.
        let (mut scope, mut outer) = (String::new(), Vec::new());
        // Where in the statement braces were passed over.
        let mut braces = Vec::new();
        let (mut statement, mut rest) = (Vec::new(), tokens.iter());
        while let Some(token) = rest.next() {
            let since = braces.iter().nth_back(MOST_BRACES).copied().unwrap_or(0);
            match (token.text, &statement[since..]) {
                ("{", [Token { text: "extern", .. }, _]) => outer.push(scope.len()),
                ("{", words) if has(words, &["namespace"]) => {
                    outer.push(scope.len());
                    scope.extend(namespaces(words).flat_map(|name| [name, "::"]));
                }
                ("{", words) => {
                    let (mut depth, from_here) = (1, rest.as_slice());
                    rest.find(|token| {
                        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
                        depth == 0
                    });
                    // Each kernel runs in just one copy of its module, and so do its own variables.
                    if self.unexported.is_none() && !has(words, &["__global__"]) {
                        let body = &from_here[..from_here.len() - rest.len()];
                        self.unexported = state::static_in(body);
                    }
                    // After an initialiser or a struct's members the statement goes on.
                    if parameter_list(words).is_none() {
                        braces.push(statement.len());
                        continue;
                    }
                    self.note_function(words, &scope);
                }
                (";", _) => self.note_variables(&statement, &scope),
                ("}", _) => scope.truncate(outer.pop().unwrap_or(0)),
                _ => {
                    statement.push(*token);
                    continue;
                }
            }
            statement.clear();
            braces.clear();
        }
    }

    /// The whole name, while there is room: each becomes a line of the source.
    fn qualified(&mut self, scope: &str, name: &str) -> Option<String> {
        self.name_bytes += scope.len() + name.len();
        (self.name_bytes <= limits::TEXT.most).then(|| format!("{scope}{name}"))
    }

    /// Notes a function. `head` is what comes before its body.
    fn note_function(&mut self, head: &[Token], scope: &str) {
        let Some(open) = parameter_list(head).filter(|&open| head[open - 1].kind == Kind::Word)
        else {
            return;
        };
        if has(head, &["__global__"])
            && let Some(name) = self.qualified(scope, head[open - 1].text)
        {
            let bounds = head.windows(4).find(|four| {
                four[0].text == "__launch_bounds__" && [",", ")"].contains(&four[3].text)
            });
            let params = &head[open + 1..];
            let takes_none = matches!(
                params,
                [Token { text: ")", .. }, ..]
                    | [Token { text: "void", .. }, Token { text: ")", .. }, ..]
            );
            self.kernels.push(DeclaredKernel {
                name,
                is_template: has(head, &["template"]),
                params: if takes_none { Vec::new() } else { declarators(params, 2) },
                max_threads: bounds.and_then(|four| four[2].text.parse().ok()),
                has_clusters: has(head, &["__cluster_dims__"]),
            });
        }
    }

    fn note_variables(&mut self, statement: &[Token], scope: &str) {
        if is_variable(statement)
            && has(statement, &SPACES)
            && !has(statement, &["template", "typedef", "using", "__shared__"])
            && (!has(statement, &["extern"]) || has(statement, &["="]))
        {
            let constant = is_constant(statement);
            let names = declarators(statement, 1).into_iter().flatten();
            let names: Vec<_> = names.filter_map(|name| self.qualified(scope, &name)).collect();
            if constant { &mut self.constants } else { &mut self.variables }.extend(names);
        } else if self.unexported.is_none() {
            self.unexported = state::declared_by(statement);
        }
    }

    /// The kernel that `name` is, or is an instance of.
    pub(super) fn kernel(&self, name: &str) -> Option<&DeclaredKernel> {
        let bare = name.split('<').next()?.trim().trim_start_matches("::");
        self.kernels.iter().find(|kernel| kernel.name == bare)
    }
}

fn has(tokens: &[Token], words: &[&str]) -> bool {
    tokens.iter().any(|token| words.contains(&token.text))
}

/// Whether a declaration is not that of a function.
fn is_variable(statement: &[Token]) -> bool {
    parameter_list(statement)
        .is_none_or(|open| statement.get(open + 1).is_some_and(|first| first.kind == Kind::Literal))
}

/// Whether what a declaration declares cannot be written. For a pointer only a `const` after the `*` counts.
fn is_constant(statement: &[Token]) -> bool {
    let head = outermost(statement).map(|(_, token)| token.text).take_while(|&text| text != "=");
    let head: Vec<_> = head.collect();
    head.contains(&"constexpr")
        || head.iter().rev().take_while(|&&text| text != "*").any(|&text| text == "const")
}

/// The names in the head of a namespace.
fn namespaces<'a>(head: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    let after =
        outermost(head).map(|(_, token)| token).skip_while(|token| token.text != "namespace");
    let words = after.filter(|token| token.kind == Kind::Word).map(|token| token.text);
    words.filter(|word| !ATTRIBUTES.contains(word) && !is_keyword(word))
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

/// The name that each item of a list declares: its last word, if it has `least` of them and that is
/// not a type; or the one in `(*name)`.
fn declarators(tokens: &[Token], least: usize) -> Vec<Option<String>> {
    let outside: Vec<_> = outermost(tokens).collect();
    let name = |item: &[(usize, &Token)]| {
        let head = || item.iter().take_while(|(_, token)| token.text != "=");
        let nested = head().find_map(|&(at, _)| match tokens.get(at..at + 3)? {
            [Token { text: "(", .. }, Token { text: "*" | "&", .. }, name] => {
                Some(name).filter(|name| name.kind == Kind::Word)
            }
            _ => None,
        });
        let is_name = |token: &&Token| {
            token.kind == Kind::Word
                && !ATTRIBUTES.contains(&token.text)
                && !QUALIFIERS.contains(&token.text)
        };
        let words: Vec<_> = head().map(|&(_, token)| token).filter(is_name).collect();
        let last =
            words.last().copied().filter(|last| words.len() >= least && !is_keyword(last.text));
        nested.or(last).map(|token| token.text.to_owned())
    };
    outside.split(|(_, token)| token.text == ",").map(name).collect()
}

#[cfg(test)]
mod tests;
