//! What a command has to say, for people and for scripts, and how it ends.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

/// The exit codes. clap, too, ends with 2 where the arguments are wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Well = 0,
    Fault = 1,
    Misuse = 2,
    Unable = 3,
}

pub struct Report {
    pub exit: Exit,
    /// For standard output.
    pub text: String,
    /// For standard error.
    pub remarks: String,
    /// An object, which takes the place of both.
    pub json: Value,
}

/// Why a command stopped short, in a message.
pub struct Failure(pub Exit, pub String);

impl Report {
    pub fn new(text: String, json: Value) -> Self {
        Self { exit: Exit::Well, text, remarks: String::new(), json }
    }

    pub fn with_fault(self, has_fault: bool) -> Self {
        Self { exit: if has_fault { Exit::Fault } else { self.exit }, ..self }
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let Self { exit, text, remarks, json } = self;
        let (text, remarks) = if as_json { (format!("{json:#}\n"), "") } else { (text, &*remarks) };
        let _ = io::stderr().write_all(remarks.as_bytes());
        let mut output = io::stdout();
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            // A reader such as `head` has had all that it wants.
            Err(why) if why.kind() != ErrorKind::BrokenPipe => {
                let _ = writeln!(io::stderr(), "error: cannot write the output: {why}");
                ExitCode::from(Exit::Unable as u8)
            }
            _ => ExitCode::from(exit as u8),
        }
    }
}

impl From<Failure> for Report {
    fn from(Failure(exit, message): Failure) -> Self {
        // A compiler's report has the word already.
        let remarks = format!("error: {}\n", message.strip_prefix("error: ").unwrap_or(&message));
        Self { exit, text: String::new(), remarks, json: json!({ "error": message }) }
    }
}

impl From<xp_jit::Error> for Failure {
    fn from(error: xp_jit::Error) -> Self {
        use xp_jit::ErrorKind::{Argument, Compile, Definition, Environment};
        let exit = match error.kind() {
            Compile => Exit::Fault,
            Argument | Definition | Environment => Exit::Misuse,
            _ => Exit::Unable,
        };
        Self(exit, error.to_string())
    }
}
