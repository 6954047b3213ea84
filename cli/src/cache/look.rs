//! `list`, `show` and `verify`, which change nothing.

use serde_json::json;
use xp_cache::{Cache, Stored};

use super::entry::Entry;
use crate::report::{Exit, Failure, Report};
use crate::text;

pub fn list(cache: &Cache, files: &[&Stored]) -> Report {
    let row = |entry: &Entry| {
        let (target, subject) = match &entry.content {
            Ok((label, _)) => {
                let mode = if label.checked == Some(true) { ", checked" } else { "" };
                (label.target.clone(), format!("{}{mode}", label.subject))
            }
            Err(why) => ("?".into(), format!("({why})")),
        };
        [
            entry.short_key(),
            target,
            text::size(entry.file.len),
            text::age(entry.file.used_at),
            subject,
        ]
    };
    let entries = files.iter().map(|file| Entry::read(cache, file));
    let (rows, entries): (Vec<_>, Vec<_>) = entries.map(|one| (row(&one), one.as_json())).unzip();
    let heads =
        (!rows.is_empty()).then(|| ["key", "target", "size", "used", "holds"].map(String::from));
    let (dir, bytes) = (cache.dir().display().to_string(), files.iter().map(|file| file.len).sum());
    let text = format!(
        "{}{}, {}, in {dir}\n",
        text::table(heads.into_iter().chain(rows)),
        text::entries(files.len()),
        text::size(bytes)
    );
    Report::new(text, json!({ "dir": dir, "bytes": bytes, "entries": entries }))
}

pub fn show(cache: &Cache, files: &[&Stored], key: &str) -> Result<Report, Failure> {
    let prefix = key.trim_end_matches(".entry").to_ascii_lowercase();
    let matches = files.iter().filter(|file| file.key.to_string().starts_with(&prefix));
    let entry = match matches.collect::<Vec<_>>()[..] {
        [file] => Entry::read(cache, file),
        [] => {
            let dir = cache.dir().display();
            return Err(Failure(Exit::Misuse, format!("no key in {dir} begins with `{key}`")));
        }
        ref several => {
            let message = format!("{} keys begin with `{key}`; give more of one", several.len());
            return Err(Failure(Exit::Misuse, message));
        }
    };
    let (_, source) = entry.content.as_ref().map_err(|why| {
        Failure(Exit::Fault, format!("cannot use {}: {why}", entry.file.path.display()))
    })?;
    let mut json = entry.as_json();
    json["source"] = source.as_str().into();
    Ok(Report::new(source.clone(), json))
}

pub fn verify(cache: &Cache, files: &[&Stored]) -> Report {
    let entries = files.iter().map(|file| Entry::read(cache, file));
    let faulty: Vec<_> = entries.filter(|entry| entry.content.is_err()).collect();
    let (dir, distrust) = (cache.dir().display().to_string(), cache.distrust());
    let line =
        |entry: &Entry| Some(format!("{}: {}\n", entry.short_key(), entry.content.as_ref().err()?));
    let mut text: String = faulty.iter().filter_map(line).collect();
    text += &format!("{} in {dir}, {} of them faulty\n", text::entries(files.len()), faulty.len());
    text.extend(distrust.map(|why| format!("xp does not use the folder, since {why}\n")));
    let json = json!({
        "dir": dir,
        "distrust": distrust,
        "count": files.len(),
        "faulty": faulty.iter().map(Entry::as_json).collect::<Vec<_>>(),
    });
    Report::new(text, json).with_fault(distrust.is_some() || !faulty.is_empty())
}
