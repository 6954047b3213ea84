//! `prune` and `clear`.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::json;
use xp_cache::{Cache, Stored};
use xp_jit::{counted, tools};

use super::cannot;
use super::entry::Entry;
use crate::report::{Failure, Report};
use crate::text;

#[derive(clap::Args)]
pub struct Prune {
    /// Remove the entries that have not been used for this long, such as 30d or 12h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Remove the entries for this target: cpu, sim, or an architecture such as sm_80 or gfx942
    #[arg(long = "target", value_name = "TARGET", value_parser = tools::target_name)]
    targets: Vec<String>,
    /// Then remove the least recently used, down to a size such as 500M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Only say what would be removed
    #[arg(short = 'n', long)]
    dry_run: bool,
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    tools::parse_size(text).ok_or("give a size such as 500M or 2G")
}

/// `files` has the most recently used first.
pub fn prune(cache: &Cache, files: &[Stored], options: &Prune) -> Result<Report, Failure> {
    let is_unwanted = |file: &Stored| {
        let age = file.used_at.elapsed().unwrap_or_default();
        file.is_note
            || options.older_than.is_some_and(|limit| age > limit)
            || match Entry::read(cache, file).content {
                Ok((label, _)) => options.targets.contains(&label.target),
                // One that this user cannot read may serve another.
                Err(why) => why.kind() == ErrorKind::InvalidData,
            }
    };
    let mut size = 0;
    let doomed = files.iter().filter(|file| {
        is_unwanted(file) || {
            size += file.len;
            options.max_size.is_some_and(|limit| size > limit)
        }
    });
    remove(cache, files, doomed.collect(), options.dry_run)
}

pub fn remove(
    cache: &Cache,
    files: &[Stored],
    doomed: Vec<&Stored>,
    dry_run: bool,
) -> Result<Report, Failure> {
    if !dry_run {
        cache
            .remove(doomed.iter().copied())
            .map_err(|why| cannot("remove files from", cache, &why))?;
    }
    let (dir, bytes) =
        (cache.dir().display().to_string(), doomed.iter().map(|file| file.len).sum());
    let names: Vec<_> = doomed.iter().filter_map(|file| file.path.file_name()?.to_str()).collect();
    let left = files.len() - doomed.len();
    let mut text: String =
        names.iter().filter(|_| dry_run).map(|name| format!("{name}\n")).collect();
    text += &format!(
        "{} {}, {}, from {dir}, leaving {left}\n",
        if dry_run { "would remove" } else { "removed" },
        counted(doomed.len(), "file"),
        text::size(bytes),
    );
    let json =
        json!({ "dir": dir, "dry_run": dry_run, "removed": names, "bytes": bytes, "left": left });
    Ok(Report::new(text, json))
}
