//! `xp doctor`: what the library's own searches find, and whether a kernel runs.

mod parts;
mod trial;

use serde_json::json;

use crate::report::Report;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// List every place where something that is missing was looked for
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ok,
    /// It is not there, and kernels run without it.
    Absent,
    /// Kernels run, but not as they might.
    Warning,
    /// It makes the machine unhealthy.
    Error,
}

struct Finding {
    name: String,
    status: Status,
    detail: String,
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Absent => "absent",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    fn of(self, name: &str, detail: impl ToString) -> Finding {
        Finding { name: name.into(), status: self, detail: detail.to_string() }
    }
}

pub fn run(arguments: &Arguments) -> Report {
    let mut findings = parts::all();
    findings.push(trial::run());
    let healthy = findings.iter().all(|finding| finding.status != Status::Error);

    let row = |Finding { name, status, detail }: &Finding| {
        let detail = if arguments.verbose { detail.clone() } else { without_places(detail) };
        [status.word().into(), name.clone(), detail]
    };
    let verdict = if healthy { "xp works here." } else { "xp does not work here as it should." };
    let text = format!("{}\n{verdict}\n", text::table(findings.iter().map(row)));
    let as_json = |one: &Finding| json!({ "name": one.name, "status": one.status.word(), "detail": one.detail });
    let findings: Vec<_> = findings.iter().map(as_json).collect();
    Report::new(text, json!({ "healthy": healthy, "findings": findings })).with_fault(!healthy)
}

/// A failed search lists its places, each on an indented line, after "Looked in:".
fn without_places(message: &str) -> String {
    let Some((before, after)) = message.split_once(" Looked in:\n") else { return message.into() };
    let rest = after.lines().skip_while(|line| line.starts_with("  "));
    [before].into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
