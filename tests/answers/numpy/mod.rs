//! Array operations against NumPy's and SciPy's answers, on the current device. recording.py describes
//! the files.

mod calls;
mod case;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use serde_json::{Value as Json, json};
use xp::{Complex, DType, DynArray};

use crate::common::data::{self, Number};
use case::Case;

pub fn tests() -> Vec<Trial> {
    let mut paths: Vec<PathBuf> = match std::env::var_os("XP_ANSWERS") {
        Some(path) => vec![path.into()],
        None => {
            let files = std::fs::read_dir("tests/numpy").unwrap().map(|file| file.unwrap().path());
            files.filter(|path| path.extension() == Some("jsonl".as_ref())).collect()
        }
    };
    paths.sort();
    let trials = paths.iter().flat_map(|path| trials(path));
    trials.collect()
}

fn trials(path: &Path) -> Vec<Trial> {
    let text = std::fs::read_to_string(path).unwrap_or_else(|why| panic!("{path:?}: {why}"));
    let file = path.file_stem().unwrap().to_string_lossy();
    let mut lines = text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let memories: &Json = Box::leak(Box::new(lines.next().unwrap()));
    let mut counts = BTreeMap::<String, usize>::new();
    let trial = |line: Json| {
        let op = line["op"].as_str().unwrap();
        let count = counts.entry(op.into()).or_default();
        *count += 1;
        Trial::test(format!("numpy::{file}::{op}::{count}"), move || {
            match line["dtypes"].is_null() {
                true => check(&Case { line, memories }),
                false => {
                    without_elements(&line).try_for_each(|line| check(&Case { line, memories }))
                }
            }
            .map_err(Into::into)
        })
    };
    lines.map(trial).collect()
}

/// A case for each of a line's `dtypes`.
fn without_elements(line: &Json) -> impl Iterator<Item = Json> {
    line["dtypes"].as_object().unwrap().iter().map(|(given, result)| {
        let arg = json!({"dtype": given, "shape": [0, 2]});
        let args = vec![arg; line["count"].as_u64().unwrap() as usize];
        let expect = json!([{"dtype": result, "shape": line["shape"], "data": []}]);
        json!({"op": line["op"], "with": line["with"], "args": args, "expect": expect})
    })
}

fn check(case: &Case) -> Result<(), String> {
    let call = format!("with {} of {}", case.line["with"], case.line["args"]);
    let results = calls::call(case).map_err(|why| format!("{why}\n{call}"))?;
    let expected = case.line["expect"].as_array().unwrap();
    assert_eq!(results.len(), expected.len(), "{call}");
    let slack = case.line["slack"].as_f64();
    let mut pairs = results.iter().zip(expected);
    pairs.try_for_each(|(found, expected)| {
        compare(found, expected, slack).map_err(|why| format!("{why}\n{call}"))
    })
}

fn compare(found: &DynArray, expected: &Json, slack: Option<f64>) -> Result<(), String> {
    let (dtype, shape) = (data::dtype(expected), data::list::<usize>(&expected["shape"]));
    if (found.dtype(), found.shape()) != (dtype, &shape) {
        return Err(format!("it gives {found:?}, not {dtype} of shape {shape:?}"));
    }
    let tolerance = slack.map(|slack| match dtype {
        _ if slack == 0.0 => 0.0,
        // These are mostly rounded once, from a float that has digits to spare.
        DType::BF16 => 2f64.powi(-7) * (slack / 8.0).max(1.0),
        DType::F16 => 2f64.powi(-10) * (slack / 8.0).max(1.0),
        DType::F32 | DType::C64 => f64::from(f32::EPSILON) * slack,
        _ => f64::EPSILON * slack,
    });
    let values = data::download(found.view()).map_err(|why| why.to_string())?;
    let pairs = values.into_iter().zip(data::numbers(expected)).enumerate();
    let wrong = pairs.filter(|&(_, (found, expected))| !agrees(found, expected, tolerance));
    let wrong: Vec<_> = wrong
        .map(|(at, (found, expected))| format!("[{at}] is {found:?}, not {expected:?}"))
        .collect();
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n")) }
}

/// The tolerance is relative to 1 plus the magnitude. A complex NaN matches any other.
fn agrees(found: Number, expected: Number, tolerance: Option<f64>) -> bool {
    let signs = |z: Complex<f64>| [z.re, z.im].map(|x| x.is_sign_negative() && !x.is_nan());
    match (found, expected, tolerance) {
        (Number::Float(z), Number::Float(w), Some(tolerance)) if w.is_finite() => {
            (z - w).norm() <= tolerance * (1.0 + w.norm())
        }
        (Number::Float(z), Number::Float(w), Some(_)) if z.is_nan() && w.is_nan() => true,
        (Number::Float(z), Number::Float(w), None) if signs(z) != signs(w) => false,
        _ => found.matches(expected, 0.0),
    }
}
