//! The sites of a function: the places that can fail or print. A kernel sends a site's number, and then the line, the
//! reason and some values (include/xp/rust/report.cuh). The host makes text of them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use xp_device::{Describe, Payload, Sites};
use xp_ir::{Function, Message, Op};

/// In the order of `rs::Reason`. Letters in braces stand for the values.
const REASONS: [&str; 12] = [
    "",
    "index {a} is out of range for length {b}",
    "index {a} is out of range for length {b} along axis {c}",
    "{a}..{b} is no range within length {c}",
    "the divisor is zero",
    "the quotient overflows",
    "`unwrap` was called on `None`",
    "`clamp` needs a minimum that is at most its maximum",
    "the step is zero",
    "the logarithm needs a positive integer",
    "the square root needs an integer that is not negative",
    "a slice of length {a} cannot be copied into one of length {b}",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Site {
    /// All checks in this file that have no message of their own.
    Checks(Arc<str>),
    /// A failure with a message, in this file.
    Failure(Arc<str>, Message),
    Print(Message),
}

/// The sites of a function and of all that it calls, with their numbers.
pub(crate) struct Reports(HashMap<Site, usize>);

impl Reports {
    pub(crate) fn of(function: &Function) -> Self {
        let mut reports = Self(HashMap::new());
        reports.add(function, &mut HashSet::new());
        reports
    }

    fn add(&mut self, function: &Function, seen: &mut HashSet<*const Function>) {
        function.body().walk(&mut |instruction| {
            let file = &instruction.position.file;
            let own = match &instruction.op {
                Op::Fail(message) => Some(Site::Failure(file.clone(), message.clone())),
                Op::Print(message) => Some(Site::Print(message.clone())),
                Op::Call(callee) if seen.insert(Arc::as_ptr(callee)) => {
                    return self.add(callee, seen);
                }
                _ => None,
            };
            for site in [Site::Checks(file.clone())].into_iter().chain(own) {
                let next = self.0.len();
                self.0.entry(site).or_insert(next);
            }
        });
    }

    pub(super) fn number(&self, site: &Site) -> usize {
        self.0[site]
    }

    pub(crate) fn prints(&self) -> bool {
        self.0.keys().any(|site| matches!(site, Site::Print(_)))
    }

    /// Gives the sites numbers for the whole process, in the same order.
    pub(crate) fn register(&self, kernel: &str) -> Sites {
        let (mut sites, kernel): (Vec<_>, Arc<str>) = (self.0.iter().collect(), kernel.into());
        sites.sort_by_key(|(_, number)| **number);
        Sites::new(sites.into_iter().map(|(site, _)| -> Describe {
            let (site, kernel) = (site.clone(), kernel.clone());
            Arc::new(move |sent| site.describe(&kernel, sent))
        }))
    }
}

impl Site {
    fn describe(&self, kernel: &str, payload: &Payload) -> String {
        let (line, reason, values) =
            (payload[0] as u32, (payload[0] >> 32) as usize, &payload[1..]);
        let (file, text) = match self {
            Self::Checks(file) => {
                let text = REASONS.get(reason).copied().unwrap_or_default().to_owned();
                let values = ["{a}", "{b}", "{c}"].into_iter().zip(values);
                (file, values.fold(text, |text, (at, value)| text.replace(at, &value.to_string())))
            }
            Self::Failure(file, message) => (file, message.format(bytemuck::cast_slice(values))),
            Self::Print(message) => return message.format(bytemuck::cast_slice(values)),
        };
        // In xp's own operations, the mistake is in the arguments and not on that line.
        let place =
            if is_in_xp_array(file) { String::new() } else { format!(", at {file}:{line}") };
        format!("kernel `{kernel}`: {text}{place}")
    }
}

/// A file is named from its crate's folder on, whose name has a version if it is from a registry.
fn is_in_xp_array(file: &str) -> bool {
    let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    file.starts_with("xp-array/") || file.strip_prefix("xp-array-").is_some_and(is_version)
}

#[test]
fn a_crate_with_a_similar_name_is_not_xp_array() {
    assert!(is_in_xp_array("xp-array/src/index.rs"));
    assert!(is_in_xp_array("xp-array-0.1.0/src/index.rs"));
    assert!(!is_in_xp_array("xp-array-tools/src/index.rs"));
    assert!(!is_in_xp_array("xp-arrays/src/index.rs"));
}
