//! Removes the explicit instantiations of kernels, such as `template __global__ void fill(int*);`.
//!
//! include/hip/cuda.h makes every function a device function, and clang then refuses those lines. They are not needed, since
//! a module compiles each instance that it is asked for.

use crate::compile::lex;

/// Spaces take their places, so that all else keeps its line and column.
pub(super) fn without_explicit_kernels(text: &str) -> String {
    let (tokens, mut result) = (lex::tokens(text), text.to_owned());
    let mut is_in_directive = false;
    for (at, token) in tokens.iter().enumerate() {
        if token.starts_line {
            is_in_directive = token.text == "#";
        }
        let words =
            tokens[at..].iter().skip(usize::from(token.text == "extern")).map(|token| token.text);
        if let ["template", "__global__", ..] | ["template", "void", "__global__"] =
            words.take(3).collect::<Vec<_>>()[..]
        {
            // A macro may leave the semicolon to its user.
            let rest = tokens[at + 1..]
                .iter()
                .take_while(|next| next.text != ";" && !(is_in_directive && next.starts_line));
            for token in rest.chain([token]) {
                result.replace_range(token.start..token.end(), &" ".repeat(token.text.len()));
            }
        }
    }
    result
}

#[test]
fn only_instantiations_of_kernels_go() {
    let text = "template <> __global__ void a(int*) {}\nextern template void __global__\n b<1>(); template struct C<int>;\n\
                #define D(T) template __global__ \\\n void d(T*)\nD(int); // template __global__";
    let expected = "template <> __global__ void a(int*) {}\n                               \n       ; template struct C<int>;\n\
                    #define D(T)                     \\\n           \nD(int); // template __global__";
    assert_eq!(without_explicit_kernels(text), expected);
}
