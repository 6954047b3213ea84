//! `xp check`: compiles a file as `RawModule` would, and describes its kernels.

use std::path::PathBuf;

use serde_json::{Value, json};
use xp_jit::tools::{self, Examined, ExaminedKernel, Target};
use xp_jit::{Device, RawModule, counted};

use crate::report::{Exit, Failure, Report};
use crate::text;

/// For a machine that has no GPU.
pub const USUAL_ARCH: u32 = 90;

#[derive(clap::Args)]
pub struct Arguments {
    /// The CUDA source
    file: PathBuf,
    /// The GPU's architecture, such as sm_80, sm_90a or gfx942 [default: the first GPU's, or else sm_90]
    #[arg(long, value_parser = parse_arch)]
    arch: Option<Arch>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// Compile this kernel or template instance too, such as 'blur<float, 3>'
    #[arg(short, long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// More of NVRTC's options, such as --use_fast_math or --maxrregcount=32
    #[arg(last = true, value_name = "NVRTC_OPTIONS")]
    options: Vec<String>,
}

/// A GPU, and the `a` or `f` of NVIDIA's instructions that later GPUs need not have.
#[derive(Clone)]
struct Arch(Target, String);

fn parse_arch(name: &str) -> Result<Arch, &'static str> {
    let stem = name.strip_suffix(['a', 'f']).filter(|_| name.starts_with("sm_")).unwrap_or(name);
    let target = stem.parse().ok().filter(|&target: &Target| target.is_gpu());
    let arch = target.map(|target| Arch(target, name[stem.len()..].into()));
    arch.ok_or("give one such as sm_80, sm_90a or gfx942")
}

/// 90 for an H100.
pub fn arch_of(device: Device) -> Option<u32> {
    device.properties().ok()?.compute_capability.map(|(major, minor)| 10 * major + minor)
}

pub fn run(arguments: &Arguments) -> Result<Report, Failure> {
    let Arguments { file, arch, include_dirs, macros, kernels, options } = arguments;
    let at_hand = || Device::all().into_iter().map(Device::target).find(|target| target.is_gpu());
    let usual = || Arch(at_hand().unwrap_or(Target::Cuda(USUAL_ARCH)), String::new());
    let Arch(target, suffix) = arch.clone().unwrap_or_else(usual);
    let arch = format!("{target}{suffix}");

    // Left to itself xp would settle for an older architecture, and the figures would be of that.
    let all = [format!("-arch={arch}")].into_iter();
    let all = all.chain(include_dirs.iter().map(|dir| format!("-I{dir}")));
    let all = all.chain(macros.iter().map(|definition| format!("-D{definition}")));
    if options.iter().any(|option| {
        ["arch", "gpu-architecture"]
            .iter()
            .any(|name| option.trim_start_matches('-').starts_with(name))
    }) {
        return Err(Failure(
            Exit::Misuse,
            "name the architecture with --arch, before the `--`".into(),
        ));
    }
    let module = RawModule::from_file(file)?.options(all.chain(options.iter().cloned()));
    kernels.iter().try_for_each(|name| module.kernel(name).map(drop))?;
    let examined = tools::examine(&module, target).map_err(|why| {
        // NVRTC refuses an option as it does a source.
        match why.to_string().lines().find_map(|line| line.split_once("nvrtc: error: ")) {
            Some((_, said)) => Failure(Exit::Misuse, format!("for {arch}, NVRTC says: {said}")),
            None => why.into(),
        }
    })?;

    let Examined { kernels, templates, warnings } = &examined;
    let json = json!({
        "arch": arch,
        "kernels": kernels.iter().map(as_json).collect::<Vec<_>>(),
        "templates": templates,
        "warnings": warnings,
    });
    let heading = format!(
        "{} compiles for {arch}, to {}\n",
        file.display(),
        counted(kernels.len(), "kernel")
    );
    let remarks = if warnings.is_empty() { String::new() } else { format!("{warnings}\n\n") };
    Ok(Report { remarks, ..Report::new(heading + &as_text(&examined), json) })
}

fn as_text(Examined { kernels, templates, .. }: &Examined) -> String {
    let row = |kernel: &ExaminedKernel| {
        let usage = &kernel.usage;
        [
            usage.registers.to_string(),
            format!("{} B", usage.shared_bytes),
            format!("{} B", usage.local_bytes),
            format!("{} B", usage.spill_store_bytes),
            signature(kernel),
        ]
    };
    let heads = ["registers", "shared", "local", "spilled", "kernel"].map(String::from);
    let mut parts = Vec::new();
    if !kernels.is_empty() {
        parts.push(text::table([heads].into_iter().chain(kernels.iter().map(row))));
    }
    if !templates.is_empty() {
        let line = |name| {
            format!("`{name}` is a template; check an instance with --kernel '{name}<..>'\n")
        };
        parts.push(templates.iter().map(line).collect());
    }
    parts.iter().map(|part| format!("\n{part}")).collect()
}

fn signature(ExaminedKernel { signature, usage }: &ExaminedKernel) -> String {
    let demangled = || cpp_demangle::Symbol::new(&usage.symbol).ok()?.demangle().ok();
    match signature {
        Some((name, params)) => format!("{name}({})", params.join(", ")),
        None => {
            demangled().map_or(usage.symbol.clone(), |text| text.trim_start_matches("void ").into())
        }
    }
}

fn as_json(kernel: &ExaminedKernel) -> Value {
    let (usage, (name, params)) = (&kernel.usage, kernel.signature.clone().unzip());
    json!({
        "name": name,
        "params": params,
        "signature": signature(kernel),
        "symbol": usage.symbol,
        "registers": usage.registers,
        "shared_bytes": usage.shared_bytes,
        "local_bytes": usage.local_bytes,
        "spill_store_bytes": usage.spill_store_bytes,
        "spill_load_bytes": usage.spill_load_bytes,
    })
}
