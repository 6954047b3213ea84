//! The disk cache and the search for compilers, with real processes. Each child here runs one kernel on
//! `cpu`, through a wrapper around the compiler that logs its runs and can be made to stall. Those of
//! `shipping` run `program`.

#[path = "../common/mod.rs"]
mod common;
mod program;
mod services;
mod shipping;
mod sizes;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use common::{kernel, trials};
use libtest_mimic::Arguments;
use tempfile::TempDir;
use xp::{Array, Launch, RawKernel};

const OPERATION: &str = "TEST_OPERATION";
const INCLUDES: &str = "TEST_INCLUDES";
const TARGET: &str = "TEST_TARGET";
const RAW_NAME: &str = "TEST_RAW_NAME";

fn main() {
    if let Ok(operation) = std::env::var(OPERATION) {
        return println!("{}", child(&operation).unwrap_or_else(|error| error.to_string()));
    }
    if let Ok(task) = std::env::var(program::TASK) {
        return println!("{}", program::run(&task).unwrap_or_else(|error| error.to_string()));
    }
    if let Ok(task) = std::env::var(services::TASK) {
        return println!("{}", services::run(&task).unwrap_or_else(|error| error.to_string()));
    }
    let mut tests = trials![
        a_warm_start_runs_no_compiler,
        a_template_instance_is_cached_like_the_rest,
        rare_functions_cost_one_run_of_the_compiler,
        a_rare_function_is_found_however_it_is_spelled,
        a_warm_cache_needs_no_compiler_at_all,
        another_compiler_compiles_anew,
        clang_is_recognised_behind_a_wrapper,
        racing_processes_compile_once,
        a_killed_process_blocks_nobody,
        a_truncated_entry_is_recompiled,
        an_edited_header_is_recompiled_and_a_moved_one_is_not,
        a_computed_include_is_never_stale,
        a_directory_that_anybody_may_write_is_not_used,
        an_unwritable_directory_costs_speed_only,
        the_size_is_capped,
        an_unusable_temporary_directory_does_not_stop_a_warm_start,
        missing_tools_and_bad_settings_are_explained,
    ];
    let with_nvrtc = trials![a_warm_start_does_not_load_nvrtc];
    tests.extend(with_nvrtc.into_iter().map(|test| test.with_ignored_flag(common::lacks_nvrtc())));
    tests.extend(shipping::tests().into_iter().chain(sizes::tests()).chain(services::tests()));
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

/// Builds the same kernel twice, and tells the result and the cache's counts.
fn child(operation: &str) -> xp::Result<String> {
    let build = || match std::env::var(INCLUDES) {
        Ok(dir) => {
            kernel("", "int32 y", operation).preamble("#include \"outer.h\"").options(["-I", &dir])
        }
        Err(_) => kernel("", "int32 y", operation),
    };
    let result = || match (std::env::var(TARGET), std::env::var(RAW_NAME)) {
        (_, Ok(name)) => {
            let mut y = common::array(&[0]);
            common::launch(&RawKernel::new(operation, &name)?, Launch::grid(1).block(1), &mut y)?;
            Ok(y.item()?.to_string())
        }
        (Ok(target), _) => build().size(1).compile(&target, &[]).map(|_| {
            let loaded = fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc");
            format!("loaded={loaded}")
        }),
        _ => {
            let [first, second] = [build(), build()]
                .each_ref()
                .map(|kernel| kernel.size(1).call::<Array<i32>>(())?.item());
            assert_eq!(first.clone()?, second?);
            Ok(first?.to_string())
        }
    };
    let (result, stats) = (result()?, xp::cache_stats());
    Ok(format!("{result} hits={} misses={} compiles={}", stats.hits, stats.misses, stats.compiles))
}

fn real_compiler() -> String {
    std::env::var("XP_CXX").unwrap_or("c++".into())
}

struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.install_compiler("");
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The wrapper has the real compiler's name, from which xp guesses its flags.
    fn compiler(&self) -> PathBuf {
        self.0.path().join(Path::new(&real_compiler()).file_name().unwrap())
    }

    fn install_compiler(&self, comment: &str) {
        let (runs, stall) = (self.path("runs"), self.path("stall"));
        let real = real_compiler();
        self.install(&format!(
            "#!/bin/sh\n# {comment}\necho >> {runs:?}\nwhile [ -e {stall:?} ]; do sleep 0.02; done\nexec {real:?} \"$@\"\n"
        ));
    }

    /// Makes a script the compiler.
    fn install(&self, script: &str) {
        // A shell writes it: a descriptor open here could leak into another test's fork, and then
        // the script could not be run.
        let write = "printf %s \"$1\" > \"$2\" && chmod +x \"$2\"";
        assert!(
            Command::new("sh")
                .args(["-c", write, "sh", script])
                .arg(self.compiler())
                .status()
                .unwrap()
                .success()
        );
    }

    fn compiler_runs(&self) -> usize {
        fs::read(self.path("runs")).map_or(0, |lines| lines.len())
    }

    /// Starts a child, and returns once it is in the stalled compiler.
    fn stalled(&self, operation: &str) -> Child {
        fs::write(self.path("stall"), "").unwrap();
        let child = self.command(operation).process_group(0).spawn().unwrap();
        for _ in 0..3000 {
            if self.compiler_runs() > 0 {
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(self.compiler_runs(), 1);
        child
    }

    fn entries(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path("cache")).unwrap().map(|file| file.unwrap().path());
        files
            .filter(|path| path.extension().is_some_and(|extension| extension == "entry"))
            .collect()
    }

    fn command(&self, operation: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(OPERATION, operation).env("XP_DEVICE", "cpu").env("XP_CXX", self.compiler());
        command.env("XP_CACHE_DIR", self.path("cache")).env_remove("XP_CACHE_LIMIT");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, operation: &str) -> String {
        said(&mut self.command(operation))
    }
}

fn said(command: &mut Command) -> String {
    finish(command.spawn().unwrap())
}

fn finish(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text.trim().into()
}

const COLD: &str = "7 hits=0 misses=1 compiles=1";
const WARM: &str = "7 hits=1 misses=0 compiles=0";

fn a_warm_start_runs_no_compiler() {
    let sandbox = Sandbox::new();
    assert_eq!([sandbox.run("y = 7"), sandbox.run("y = 7")], [COLD, WARM]);
    assert_eq!(sandbox.compiler_runs(), 1);
}

fn a_template_instance_is_cached_like_the_rest() {
    let sandbox = Sandbox::new();
    let source = "#if 0\n__global__ void gone() {}\n#endif\ntemplate <int N> __global__ void put(int* y) { *y = N; }";
    let run = |name| said(sandbox.command(source).env(RAW_NAME, name));
    assert_eq!(["put<7>", "put<8>"].map(run), [COLD, "8 hits=0 misses=1 compiles=1"]);
    let runs = sandbox.compiler_runs();
    assert_eq!((run("put<7>").as_str(), sandbox.compiler_runs()), (WARM, runs));
}

/// A second run would mean that a header was missed.
fn rare_functions_cost_one_run_of_the_compiler() {
    let kernel =
        |before, value| format!("{before}\n__global__ void put(int* y) {{ *y = {value}; }}");
    for source in [
        kernel("", "__vadd4(3, __reduce_add_sync(1, 4)) + atomicAdd(y, 0) + erfinv(0.0)"),
        kernel("", "__float2int_ru(6.5f)"),
        kernel("#include <cuda_bf16.h>\n#include <cuComplex.h>", "7"),
        kernel("#include <cooperative_groups.h>\n#include <cupy/float16.cuh>", "7"),
        // Without the built-in overload this one would be chosen, and the compiler content.
        kernel(
            "#define F(a) __v##a\n__device__ int F(add4)(double, double) { return 0; }",
            "F(add4)(3u, 4u)",
        ),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(said(sandbox.command(&source).env(RAW_NAME, "put")), COLD, "{source}");
        assert_eq!(sandbox.compiler_runs(), 1, "{source}");
    }
}

fn a_rare_function_is_found_however_it_is_spelled() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("y = __v\\\nadd4(3, 4)"), COLD);
    let message = sandbox.run("y = cylbessel_i0(1.0)");
    assert!(message.contains("did you mean 'cyl_bessel_i0'"), "{message}");
}

fn a_warm_start_does_not_load_nvrtc() {
    let sandbox = Sandbox::new();
    let compile = || said(sandbox.command("y = 7").env(TARGET, "sm_90"));
    assert_eq!(compile(), "loaded=true hits=0 misses=1 compiles=1");
    assert_eq!(compile(), "loaded=false hits=1 misses=0 compiles=0");
    let without =
        said(sandbox.command("y = 7").env(TARGET, "sm_90").env("XP_NVRTC", sandbox.path("absent")));
    assert_eq!(without, "loaded=false hits=1 misses=0 compiles=0");
}

fn a_warm_cache_needs_no_compiler_at_all() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    fs::remove_file(sandbox.compiler()).unwrap();
    assert_eq!(sandbox.run("y = 7"), WARM);
}

fn another_compiler_compiles_anew() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    sandbox.install_compiler("the next version");
    assert_eq!([sandbox.run("y = 7"), sandbox.run("y = 7")], [COLD, WARM]);
}

/// The wrapper refuses g++'s flags in clang's words, and keeps clang's from the real compiler.
fn clang_is_recognised_behind_a_wrapper() {
    let sandbox = Sandbox::new();
    sandbox.install(
        r#"#!/bin/sh
        for flag; do
            shift
            case $flag in
            -fno-isolate*) echo "error: unknown argument: '$flag'" >&2; exit 1 ;;
            -fno-strict-return|-fno-sanitize-link-runtime|-fno-caret-diagnostics|-fbracket-depth=*) ;;
            *) set -- "$@" "$flag" ;;
            esac
        done
        exec c++ "$@""#,
    );
    assert_eq!(sandbox.run("y = 7"), COLD);
}

fn racing_processes_compile_once() {
    let sandbox = Sandbox::new();
    let first = sandbox.stalled("y = 7");
    let others: Vec<_> = (0..5).map(|_| sandbox.command("y = 7").spawn().unwrap()).collect();
    std::thread::sleep(Duration::from_millis(300));
    fs::remove_file(sandbox.path("stall")).unwrap();
    assert_eq!(finish(first), COLD);
    for said in others.into_iter().map(finish) {
        assert!(said.starts_with("7 ") && said.ends_with("compiles=0"), "{said}");
    }
    assert_eq!(sandbox.compiler_runs(), 1);
}

/// The victim's compiler lives on, so this also shows that it did not inherit the lock.
fn a_killed_process_blocks_nobody() {
    let sandbox = Sandbox::new();
    let mut victim = sandbox.stalled("y = 7");
    let waiting = sandbox.command("y = 7").env("XP_CXX", "c++").spawn().unwrap();
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert_eq!(finish(waiting), COLD);
    let locks = fs::read_dir(sandbox.path("cache")).unwrap().map(|file| file.unwrap().file_name());
    // A process that had given up waiting would have left the victim's lock file in place.
    assert_eq!(locks.filter(|name| name.to_string_lossy().ends_with(".lock")).count(), 0);
}

fn a_truncated_entry_is_recompiled() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    let [entry] = sandbox.entries().try_into().unwrap();
    let whole = fs::read(&entry).unwrap();
    for len in [0, 20, whole.len() - 1] {
        fs::write(&entry, &whole[..len]).unwrap();
        assert_eq!([sandbox.run("y = 7"), sandbox.run("y = 7")], [COLD, WARM]);
    }
}

fn an_edited_header_is_recompiled_and_a_moved_one_is_not() {
    let sandbox = Sandbox::new();
    let run = |dir| said(sandbox.command("y = VALUE").env(INCLUDES, sandbox.path(dir)));
    fs::create_dir_all(sandbox.path("here/deep")).unwrap();
    fs::write(sandbox.path("here/outer.h"), "#include \"deep/inner.h\"").unwrap();
    fs::write(sandbox.path("here/deep/inner.h"), "#define VALUE 7").unwrap();
    assert_eq!([run("here"), run("here")], [COLD, WARM]);
    fs::rename(sandbox.path("here"), sandbox.path("there")).unwrap();
    assert_eq!(run("there"), WARM);
    fs::write(sandbox.path("there/deep/inner.h"), "#define VALUE 8").unwrap();
    assert_eq!(run("there"), "8 hits=0 misses=1 compiles=1");
}

fn a_computed_include_is_never_stale() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("outer.h"), "#define WHICH \"inner.h\"\n#include WHICH").unwrap();
    for value in [7, 8] {
        fs::write(sandbox.path("inner.h"), format!("#define VALUE {value}")).unwrap();
        let said = said(sandbox.command("y = VALUE").env(INCLUDES, sandbox.path("")));
        assert_eq!(said, format!("{value} hits=0 misses=0 compiles=2"));
    }
}

fn a_directory_that_anybody_may_write_is_not_used() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o777)).unwrap();
    let warning = format!(
        "xp: not using the kernel cache {}, since any user may write to it",
        sandbox.path("cache").display()
    );
    assert_eq!(sandbox.run("y = 7"), format!("{warning}\n{COLD}"));
}

/// Nobody can create a file in /proc, not even root, whom a read-only mode would not stop.
fn an_unwritable_directory_costs_speed_only() {
    let sandbox = Sandbox::new();
    for dir in ["/proc", "/proc/xp/cache"] {
        assert_eq!(said(sandbox.command("y = 7").env("XP_CACHE_DIR", dir)), COLD);
    }
}

fn the_size_is_capped() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    let limit = (sandbox.entries()[0].metadata().unwrap().len() * 5 / 2).to_string();
    let run = |operation| said(sandbox.command(operation).env("XP_CACHE_LIMIT", &limit));
    assert_eq!(
        ["y = 3 + 4", "y = 7", "y = 2 + 5", "y = 7", "y = 3 + 4"].map(run),
        [COLD, WARM, COLD, WARM, COLD]
    );
    assert_eq!(sandbox.entries().len(), 2);
}

fn an_unusable_temporary_directory_does_not_stop_a_warm_start() {
    let sandbox = Sandbox::new();
    sandbox.run("y = 7");
    assert_eq!(said(sandbox.command("y = 7").env("TMPDIR", "/proc")), WARM);
}

fn missing_tools_and_bad_settings_are_explained() {
    let sandbox = Sandbox::new();
    let absent = sandbox.path("absent").display().to_string();
    let cases: [(&[_], &[&str]); 7] = [
        (&[("XP_CXX", ""), ("PATH", &absent)], &["needs a C++ compiler", "apt install g++"]),
        (&[("XP_CXX", &absent)], &["XP_CXX is", &absent]),
        (&[(TARGET, "sm_90"), ("XP_NVRTC", &absent)], &["NVRTC", &absent, "`xp install"]),
        (
            &[("XP_DEVICE", "gpu")],
            &[
                "XP_DEVICE: `gpu` is not a device; use cuda, cuda:N, hip, hip:N, cpu, sim, sim:N, sim64 or sim64:N",
            ],
        ),
        (&[("XP_DEVICE", "cuda:99")], &["XP_DEVICE: cuda:99 is unavailable"]),
        (&[("XP_CHECK", "yes")], &["XP_CHECK is \"yes\"; use 0, 1 or sync"]),
        (&[("XP_CACHE_LIMIT", "lots")], &["XP_CACHE_LIMIT is \"lots\""]),
    ];
    for (settings, parts) in cases {
        let message = said(sandbox.command("y = 7").envs(settings.iter().copied()));
        assert!(parts.iter().all(|part| message.contains(part)), "{settings:?}: {message}");
    }
}
