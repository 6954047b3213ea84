//! Runs a job under `mpirun`, on this machine alone.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

/// Tells a rank what to do.
pub const SCENARIO: &str = "TEST_SCENARIO";

/// After so many seconds `mpirun` ends a job that hangs.
const PATIENCE: &str = "120";

pub struct Job(Command);

impl Job {
    pub fn new(program: &Path, ranks: usize) -> Self {
        let mut command = Command::new("mpirun");
        command.args(["--oversubscribe", "--bind-to", "none", "--timeout", PATIENCE]);
        // Elements go through shared memory, and all else over the loopback interface.
        let settings = [
            ["plm", "isolated"],
            ["pml", "ob1"],
            ["btl", "self,vader"],
            ["oob_tcp_if_include", "lo"],
            // A container may not let one process read another's memory.
            ["btl_vader_single_copy_mechanism", "none"],
            ["mpi_yield_when_idle", "1"],
            ["odls_base_sigkill_timeout", "0"],
        ];
        for [name, value] in settings {
            let variable = format!("OMPI_MCA_{name}");
            if std::env::var_os(&variable).is_none() {
                command.env(variable, value);
            }
        }
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            command.arg("--allow-run-as-root");
        }
        // NCCL lets ranks share a GPU only if it takes them for different hosts, which it then joins by the loopback interface.
        command.env("NCCL_SOCKET_IFNAME", "lo").env("NCCL_IB_DISABLE", "1");
        let as_own_host = r#"NCCL_HOSTID=${TEST_HOST:-$OMPI_COMM_WORLD_RANK} exec "$0" "$@""#;
        command
            .args(["-n", &ranks.to_string(), "sh", "-c", as_own_host])
            .arg(program)
            .stdin(Stdio::null());
        Self(command)
    }

    /// This program, whose ranks play these scenarios.
    pub fn of(scenarios: &str, ranks: usize) -> Self {
        Self::new(&std::env::current_exe().unwrap(), ranks).env(SCENARIO, scenarios)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// What the ranks have printed.
    #[track_caller]
    pub fn succeeds(self) -> String {
        self.ends_with(0)
    }

    #[track_caller]
    pub fn ends_with(mut self, code: i32) -> String {
        let output = self.0.output().expect("mpirun is needed, which tests/run fetches");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{said}");
        said
    }
}
