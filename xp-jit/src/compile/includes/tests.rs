use proptest::prelude::*;

use crate::compile::Context;
use crate::damage::{self, MANY};
use crate::{ErrorKind, Result};

fn scan(code: &str, headers: &[(&str, &str)]) -> Result<Context> {
    let given: Vec<_> = headers.iter().map(|&(name, code)| (name.into(), code.into())).collect();
    Context::of_source(code, None, &given, &["-DN=1".into()])
}

#[test]
fn long_lines_and_many_includes_are_read_once() {
    for (piece, headers) in
        [("__has_include(<", 0), ("__has_include(<a>) ", 1), ("#include <a>\n", 1)]
    {
        assert_eq!(scan(&piece.repeat(MANY), &[("a", "")]).unwrap().headers().len(), headers);
    }
}

proptest! {
    #![proptest_config(damage::seeded())]

    #[test]
    fn damaged_code_keeps_its_lines_and_names_the_headers_that_were_read(
        code in damage::text(damage::CODE),
        helper in damage::text(damage::CODE),
    ) {
        let context = match scan(&code, &[("helper.h", &helper), ("ring.h", "#include <helper.h>")]) {
            Ok(context) => context,
            Err(error) => {
                prop_assert_eq!(error.kind(), ErrorKind::Definition);
                prop_assert!(code.contains('\0') || helper.contains('\0'), "{}", error);
                return Ok(());
            }
        };
        let texts = context.texts();
        for text in texts {
            prop_assert!(!text.code.contains(['\0', '\r']));
            prop_assert_eq!(text.code.split('\n').count(), text.original.split('\n').count());
            for &at in &text.includes {
                let spelling = format!("<{}>", texts[at].name);
                prop_assert!(text.code.contains(&spelling));
            }
        }
        for pair in context.cycle().unwrap_or_default().windows(2) {
            let from = texts.iter().find(|text| text.label == pair[0]).unwrap();
            prop_assert!(from.includes.iter().any(|&to| texts[to].label == pair[1]));
        }
    }
}
