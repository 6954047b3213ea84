//! No two top-level folders of a crate import each other, directly or through other folders.
//!
//! An import is a path that begins with `crate::`, or with enough `super::` to leave its folder. A name that
//! `lib.rs` re-exports counts for the folder that it comes from. Files beside `lib.rs` belong to no folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// For each folder, the other folders that it imports, each with a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// The words and the marks of some Rust, without its comments.
fn tokens(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in code.lines() {
        let mut rest = line.split("//").next().unwrap_or_default().trim_start();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let len = if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
            tokens.push(&rest[..len]);
            rest = rest[len..].trim_start();
        }
    }
    tokens
}

/// The first segment of the path at the start of `tokens`, or of each path in a list in braces.
fn first_segments<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let (mut segments, mut depth) = (Vec::new(), 0);
    for (at, &token) in tokens.iter().enumerate() {
        if at == 0 || (depth == 1 && ["{", ","].contains(&tokens[at - 1])) {
            segments.extend(Some(token).filter(|token| !["{", "}"].contains(token)));
        }
        depth += i32::from(token == "{") - i32::from(token == "}");
        if depth == 0 {
            break;
        }
    }
    segments
}

/// The names at the crate's root that some code uses, in a module that is `depth` levels below that root.
fn root_names(code: &str, depth: usize) -> Vec<&str> {
    let (tokens, to_root) = (tokens(code), ["super", "::"].repeat(depth));
    let names_at = |at| {
        let rest: &[&str] = &tokens[at..];
        rest.strip_prefix(&["crate", "::"]).or(rest.strip_prefix(&to_root[..])).map(first_segments)
    };
    (0..tokens.len()).filter_map(names_at).flatten().collect()
}

/// For each name that `lib.rs` re-exports, the module that it comes from.
fn reexports(lib: &str) -> BTreeMap<&str, &str> {
    let (tokens, mut modules) = (tokens(lib), BTreeMap::new());
    for statement in tokens.split(|&token| token == ";") {
        let Some(start) = statement.iter().position(|&token| token == "use") else { continue };
        let tree = &statement[start + 1..];
        let (heads, mut module) = (first_segments(tree), "");
        for (at, &token) in tree.iter().enumerate() {
            match tree.get(at + 1) {
                Some(&"::") if heads.contains(&token) => module = token,
                None | Some(&"," | &"}") => _ = modules.insert(token, module),
                _ => {}
            }
        }
    }
    modules
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn imports(src: &Path) -> Imports {
    let (lib, mut imports) = (fs::read_to_string(src.join("lib.rs")).unwrap(), Imports::new());
    let reexports = reexports(&lib);
    for file in rust_files(src) {
        let steps: Vec<_> =
            file.strip_prefix(src).unwrap().iter().map(|step| step.to_str().unwrap()).collect();
        let [own, .., name] = steps[..] else { continue };
        let code = fs::read_to_string(&file).unwrap();
        for used in root_names(&code, steps.len() - usize::from(name == "mod.rs")) {
            let module = if src.join(used).is_dir() { Some(&used) } else { reexports.get(used) };
            let Some(module) = module.filter(|module| src.join(module).is_dir()) else { continue };
            let (from, to) = (own, *module);
            if from != to {
                imports.entry(from.into()).or_default().insert(to.into(), file.clone());
            }
        }
    }
    imports
}

/// A line for each import of some cycle that goes on from the folders in `path`.
fn cycle_from(imports: &Imports, path: &[&String]) -> Option<Vec<String>> {
    imports.get(*path.last()?)?.keys().find_map(|next| {
        let longer = [path, &[next]].concat();
        let Some(start) = path.iter().position(|&folder| folder == next) else {
            return cycle_from(imports, &longer);
        };
        let line = |pair: &[&String]| {
            format!("{} imports {} in {}", pair[0], pair[1], imports[pair[0]][pair[1]].display())
        };
        Some(longer[start..].windows(2).map(line).collect())
    })
}

fn cycle(imports: &Imports) -> Option<Vec<String>> {
    imports.keys().find_map(|first| cycle_from(imports, &[first]))
}

#[test]
fn no_folders_import_each_other() {
    for name in ["xp-jit", "xp-device"] {
        let imports =
            imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"));
        assert!(!imports.is_empty(), "no import was found in {name}");
        if let Some(lines) = cycle(&imports) {
            panic!("the folders of {name} run in a circle:\n{}", lines.join("\n"));
        }
    }
}

#[test]
fn each_spelling_of_an_import_closes_a_cycle() {
    let src = tempfile::tempdir().unwrap();
    let write = |file: &str, code: &str| {
        fs::create_dir_all(src.path().join(file).parent().unwrap()).unwrap();
        fs::write(src.path().join(file), code).unwrap();
    };
    write("lib.rs", "pub use high::{First, deep::Second};\npub use {low::Low, high::Third};");
    write("high/mod.rs", "use crate::middle::Middle;");
    write("middle/mod.rs", "use crate::Low;");
    for (code, closes) in [
        ("use crate::high::First;", true),
        ("use crate::{Result, low::{A, B}, high};", true),
        ("fn f() -> crate::Second {}", true),
        ("use crate::{\n    Low,\n    Third,\n};", true),
        ("use super::super::high::First;", true),
        ("use super::high::First;", false),
        ("use crate::low::{Low, high};", false),
        ("/// See [`crate::First`].", false),
    ] {
        write("low/file.rs", code);
        assert_eq!(
            cycle(&imports(src.path())).map(|lines| lines.len()),
            closes.then_some(3),
            "{code}"
        );
    }
}
