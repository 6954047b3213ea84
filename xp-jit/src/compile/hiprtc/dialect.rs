//! Rewrites the two forms of CUDA that NVRTC takes and clang refuses. Everything keeps its line.

use crate::compile::lex;

pub(super) fn for_clang(text: &str) -> String {
    with_late_alignments(&without_explicit_kernels(text))
}

/// In `__shared__ alignas(16) int a[4]`, the `alignas` follows an attribute. C's spelling of it may stand there.
fn with_late_alignments(text: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for pair in lex::tokens(text).windows(2) {
        if pair[1].text == "alignas"
            && matches!(pair[0].text, "__shared__" | "__device__" | "__constant__" | "__managed__")
        {
            result.extend([&text[copied..pair[1].start], "_Alignas"]);
            copied = pair[1].end();
        }
    }
    result + &text[copied..]
}

/// Puts spaces in the place of a line such as `template __global__ void fill(int*);`. include/hip/cuda.h makes every function a
/// device function, which that line contradicts. It is not needed, since a module compiles each instance that it is asked for.
fn without_explicit_kernels(text: &str) -> String {
    let (tokens, mut result) = (lex::tokens(text), text.to_owned());
    let mut is_in_directive = false;
    for (at, token) in tokens.iter().enumerate() {
        if token.starts_line {
            is_in_directive = token.text == "#";
        }
        let first = at + usize::from(token.text == "extern");
        let words = [0, 1, 2].map(|ahead| tokens.get(first + ahead).map_or("", |token| token.text));
        if let ["template", "__global__", _] | ["template", "void", "__global__"] = words {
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
