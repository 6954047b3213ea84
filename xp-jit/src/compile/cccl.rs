//! Tells xp's headers whether the code uses CCCL: the toolkit's libcu++, CUB and Thrust.
//!
//! libcu++ declares some of the names that xp's stand-ins for the standard headers do. It takes about
//! a second to parse, so the stand-ins leave those names to it only where it will be parsed anyway.

use super::includes::header_name;
use super::{Text, lex};

/// How the names of the headers that lead to libcu++ begin.
const HEADERS: [&str; 6] =
    ["cuda/", "cub/", "thrust/", "cooperative_groups", "cuda_awbarrier", "cuda_pipeline"];

/// The options that define `_XP_NAMES_LIBCUDACXX`, if the code names something in `cuda::`, and
/// `_XP_USES_CCCL`, if it does that or includes one of those headers.
pub(super) fn macros(texts: &[Text]) -> impl Iterator<Item = String> + use<> {
    let (mut names, mut includes) = (false, false);
    for text in texts {
        let mut before = "";
        for token in lex::stream(&text.original) {
            match (before, token.text) {
                ("namespace", "cuda") | ("cuda", "::") => names = true,
                ("include", _) => {
                    let name = header_name(&text.original, &token).map_or("", |name| &name[1..]);
                    includes |= HEADERS.iter().any(|start| name.starts_with(start));
                }
                _ => {}
            }
            before = token.text;
        }
    }
    let all = [("-D_XP_NAMES_LIBCUDACXX", names), ("-D_XP_USES_CCCL", names || includes)];
    all.into_iter().filter(|&(_, holds)| holds).map(|(option, _)| option.into())
}
