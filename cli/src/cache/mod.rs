//! `xp cache`.

mod entry;
mod look;
mod tidy;

use std::io;
use std::path::PathBuf;

use clap::Subcommand;
use xp_cache::{Cache, Stored};
use xp_jit::tools;

use crate::report::{Exit, Failure, Report};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The cache's folder [default: XP_CACHE_DIR, or else ~/.cache/xp]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// List the entries, the most recently used first
    List,
    /// Print the source that an entry was compiled from
    Show {
        /// The entry's key, or enough of its start to tell it from the others
        key: String,
    },
    /// Check that each entry is whole, and that xp would trust it
    Verify,
    /// Remove what is of no use, and whatever the options choose
    Prune(tidy::Prune),
    /// Remove every entry; other files in the folder stay
    Clear,
}

pub fn run(Arguments { action, dir }: Arguments) -> Result<Report, Failure> {
    // The usual folder is absent until its first use. One that was named is more likely misspelt.
    if let Some(dir) = dir.as_ref().filter(|dir| dir.try_exists().is_ok_and(|exists| !exists)) {
        return Err(Failure(Exit::Misuse, format!("there is no folder {}", dir.display())));
    }
    let cache = tools::cache(dir)?;
    let files = cache.list().map_err(|why| cannot("read", &cache, &why))?;
    let entries = || files.iter().filter(|file| !file.is_note).collect::<Vec<&Stored>>();
    match action {
        Action::List => Ok(look::list(&cache, &entries())),
        Action::Show { key } => look::show(&cache, &entries(), &key),
        Action::Verify => Ok(look::verify(&cache, &entries())),
        Action::Prune(options) => tidy::prune(&cache, &files, &options),
        Action::Clear => tidy::remove(&cache, &files, files.iter().collect(), false),
    }
}

fn cannot(verb: &str, cache: &Cache, why: &io::Error) -> Failure {
    Failure(Exit::Unable, format!("cannot {verb} {}: {why}", cache.dir().display()))
}
