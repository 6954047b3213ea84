//! Reads the errors out of the logs of NVRTC, g++ and clang++.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LogPlace<'a> {
    pub file: &'a str,
    /// From 1.
    pub line: usize,
    /// In bytes, from 0.
    pub column: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Diagnostic<'a> {
    pub message: &'a str,
    /// Where the error is, then the instantiations and macro uses that led there.
    pub places: Vec<LogPlace<'a>>,
}

/// The errors that have a position.
pub(super) fn errors(log: &str) -> Vec<Diagnostic<'_>> {
    let mut errors: Vec<Diagnostic> = Vec::new();
    // g++ tells how it came to a template before the error, and the others after it.
    let mut leading_up = Vec::new();
    let mut in_error = false;
    // A message is kept in the cache and shown as text, so a NUL ends it.
    for line in log.lines().flat_map(|line| line.split('\0').next()) {
        let open = errors.last_mut().filter(|_| in_error);
        match (nvrtc_place(line).or_else(|| gcc_place(line)), open) {
            (Some((place, said)), open) => match error_message(said) {
                Some(message) => {
                    let places = [place].into_iter().chain(leading_up.drain(..)).collect();
                    errors.push(Diagnostic { message, places });
                    in_error = true;
                }
                None if said.trim_start().starts_with("required ") => leading_up.push(place),
                None if said.starts_with("note: in ") => {
                    open.into_iter().for_each(|e| e.places.push(place))
                }
                None => in_error &= said.starts_with("note"),
            },
            // NVRTC echoes the line two columns in, and below it a blank for each byte up to a caret.
            (None, Some(error)) if line.trim() == "^" => {
                let column =
                    line.bytes().take_while(|&byte| byte != b'^').count().saturating_sub(2);
                error.places[0].column.get_or_insert(column);
            }
            (None, Some(error)) => error.places.extend(instantiation_place(line)),
            (None, None) => {}
        }
    }
    errors
}

/// The lines of a log that are not blank. Warnings, remarks and chains of includes come last, so that
/// they cannot crowd out the reason for a refusal.
pub(super) fn errors_first(log: &str) -> impl Iterator<Item = &str> {
    let is_aside = |head: &str| {
        let mut labels = head.split(':').map(|part| part.to_ascii_lowercase());
        let severity = labels.find_map(|label| {
            let words = ["error", "fatal", "warning", "remark"];
            label.split(' ').find_map(|word| words.into_iter().find(|&known| known == word))
        });
        matches!(severity, Some("warning" | "remark")) || head.starts_with("In file included from")
    };
    // An indented line belongs to the message above it.
    let mut in_aside = false;
    let (asides, rest): (Vec<_>, Vec<_>) =
        log.lines().filter(|line| !line.trim().is_empty()).partition(|line| {
            in_aside =
                if line.starts_with(char::is_whitespace) { in_aside } else { is_aside(line) };
            in_aside
        });
    rest.into_iter().chain(asides)
}

fn error_message(said: &str) -> Option<&str> {
    let (severity, message) = said.split_once(": ")?;
    severity.split(' ').any(|word| word.eq_ignore_ascii_case("error")).then_some(message.trim())
}

/// `file(line): ...`
fn nvrtc_place(line: &str) -> Option<(LogPlace<'_>, &str)> {
    let (place, said) = line.split_once("): ").filter(|_| !line.starts_with(' '))?;
    let (file, number) = place.rsplit_once('(').filter(|(file, _)| !file.contains(": "))?;
    Some((LogPlace { file, line: number.parse().ok()?, column: None }, said))
}

/// `file:line:column: ...` or `file:line: ...`
fn gcc_place(line: &str) -> Option<(LogPlace<'_>, &str)> {
    let (place, said) = line.split_once(": ").filter(|_| !line.starts_with(' '))?;
    let mut parts = place.split(':');
    let (file, line) = (parts.next()?.trim_start_matches("./"), parts.next()?.parse().ok()?);
    let column = parts.next().and_then(|column| column.parse::<usize>().ok()?.checked_sub(1));
    Some((LogPlace { file, line, column }, said))
}

/// `... instantiation of "..." at line 3 of file`
fn instantiation_place(line: &str) -> Option<LogPlace<'_>> {
    let (number, file) = line.rsplit_once(" at line ")?.1.split_once(" of ")?;
    Some(LogPlace { file: file.trim(), line: number.parse().ok()?, column: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(file: &str, line: usize, column: Option<usize>) -> LogPlace<'_> {
        LogPlace { file, line, column }
    }

    #[test]
    fn reads_nvrtc() {
        let log = "operation(1): warning #177-D: unused\n  int a;\n      ^\n\n\
                   xp/carray.cuh(9): error: no way\n  \té = b;\n  \t     ^\n          \
                   detected during instantiation of \"f<T>\" at line 2 of operation\n\n\
                   1 error detected in the compilation of \"kernel.cu\".\n";
        let places = vec![place("xp/carray.cuh", 9, Some(6)), place("operation", 2, None)];
        assert_eq!(errors(log), [Diagnostic { message: "no way", places }]);
    }

    #[test]
    fn warnings_come_after_errors() {
        let log = "a.h(1): warning #47-D: no error\n  #define A\n\nRemark: hush\n\
                   b.h(2): catastrophic error: warning: gone\n  #include <c>\nptxas warning : w\nptxas fatal   : f";
        let order = [4, 5, 7, 0, 1, 3, 6].map(|at| log.lines().nth(at).unwrap());
        assert_eq!(errors_first(log).collect::<Vec<_>>(), order);
    }

    #[test]
    fn reads_gcc() {
        let log = "./xp/a.cuh: In instantiation of 'f(T) [with T = int]':\n\
                   operation:2:7:   required from here\n\
                   ./xp/a.cuh:9:3: error: no match for 'g(int): sorry'\n\
                   ./xp/a.cuh:1:1: note: candidate: 'g()'\n\
                   preamble:1:10: fatal error: gone.h: No such file or directory\n";
        let found = errors(log);
        assert_eq!(found.len(), 2);
        assert_eq!(found[0].places[1..], [place("operation", 2, Some(6))]);
        assert_eq!(found[1].message, "gone.h: No such file or directory");
    }
}
