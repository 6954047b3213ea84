//! The `xp` command. Its manual is docs/command.md.

mod cache;
mod check;
mod doctor;
mod install;
mod report;
mod text;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXIT_CODES: &str = "\
Exit codes:
  0  all is well
  1  a fault was found: in the machine, the source or the cache
  2  the arguments are wrong
  3  the command could not do its work";

/// Sets up and checks a machine for xp, compiles CUDA files without a GPU, and tends the kernel cache.
#[derive(Parser)]
#[command(name = "xp", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Fetch the NVRTC, headers and libraries that suit this machine's driver and GPUs, with pip
    Install(install::Arguments),
    /// Say what xp finds on this machine and how to install the rest, then run a test kernel
    Doctor(doctor::Arguments),
    /// Compile a CUDA file, with no GPU, and print its errors or what its kernels take and use
    Check(check::Arguments),
    /// Look into the cache of compiled kernels, or tidy it
    Cache(cache::Arguments),
}

fn main() -> ExitCode {
    // It is meant for the user's programs, and would refuse the test kernel, which is never cached.
    // SAFETY: no other thread has started.
    unsafe { std::env::remove_var("XP_PRECOMPILE") };
    let Arguments { command, json } = Arguments::parse();
    let outcome = match command {
        Command::Install(arguments) => install::run(&arguments),
        Command::Doctor(arguments) => Ok(doctor::run(&arguments)),
        Command::Check(arguments) => check::run(&arguments),
        Command::Cache(arguments) => cache::run(arguments),
    };
    outcome.unwrap_or_else(report::Report::from).print(json)
}
