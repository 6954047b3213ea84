//! The driver, the compilers, the libraries and the cache.

use std::path::PathBuf;

use xp_jit::{Device, tools};

use super::{Finding, Status};
use crate::check::{USUAL_ARCH, arch_of};
use crate::text;

/// A header from each of the toolkit's packages: the runtime, CCCL and the compiler.
const HEADERS: [&str; 3] = ["cuda_fp16.h", "cuda/std/cstdint", "crt/mma.h"];

pub fn all() -> Vec<Finding> {
    let gpus: Vec<_> = (0..tools::gpu_count().unwrap_or(0)).map(Device::cuda).collect();
    // An NVRTC that suits the oldest GPU suits the others too.
    let oldest = gpus.iter().flatten().copied().min_by_key(|&gpu| arch_of(gpu));
    // NVRTC loads the system's C++ library, after which a run time that brings a newer one could not be loaded.
    let (mut findings, rocm) = (vec![driver()], rocm());
    findings.extend(
        gpus.into_iter().enumerate().map(|(at, device)| gpu(&format!("cuda:{at}"), device)),
    );
    findings.extend(nvrtc(oldest));
    findings.extend(tools::vendor_libraries().map(|(name, found)| match found {
        Ok(path) => Status::Ok.of(name, path.display()),
        Err(why) => Status::Absent.of(name, why),
    }));
    findings.extend(rocm);
    // If the default device needs it, the test kernel says so.
    findings.push(match tools::host_compiler() {
        Ok(path) => Status::Ok.of("host compiler", path.display()),
        Err(why) => Status::Absent.of("host compiler", why),
    });
    findings.push(cache());
    findings
}

fn driver() -> Finding {
    let Some(version) = tools::driver_version() else {
        // The library's error tells how to install a driver.
        let why = Device::cuda(0).err().map(|why| why.to_string());
        return Status::Absent.of("driver", why.unwrap_or_default());
    };
    let path = loaded("libcuda.so").unwrap_or("libcuda.so.1".into());
    let found = format!("CUDA {}.{}, {}", version / 1000, version % 1000 / 10, path.display());
    match tools::gpu_count() {
        Ok(0) => Status::Absent.of("driver", format!("{found}; it sees no GPU")),
        Ok(_) => Status::Ok.of("driver", found),
        Err(why) => Status::Error.of("driver", format!("{found}\n{why}")),
    }
}

/// Where the system's loader has found a library.
fn loaded(stem: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut paths = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    paths.find(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(stem)))
}

fn gpu(name: &str, device: xp_jit::Result<Device>) -> Finding {
    match device.and_then(|device| Ok((device.target(), device.properties()?))) {
        Ok((arch, gpu)) => {
            let [free, all] = [gpu.free_bytes, gpu.memory_bytes].map(|len| text::size(len as u64));
            Status::Ok.of(name, format!("{}, {arch}, {free} of {all} free", gpu.name))
        }
        Err(why) => Status::Error.of(name, why),
    }
}

/// AMD's run time, GPUs and compiler. If the default device needs them, the test kernel says so.
fn rocm() -> Vec<Finding> {
    const RUN_TIME: &str = "HIP run time";
    let (run_time, count) = (tools::hip_runtime(), tools::hip_gpu_count());
    let found =
        run_time.map(|((major, minor), path)| format!("{major}.{minor}, {}", path.display()));
    let mut findings = vec![match (&found, &count) {
        (Err(why), _) => Status::Absent.of(RUN_TIME, why),
        (Ok(found), Err(why)) => Status::Absent.of(RUN_TIME, format!("{found}\n{why}")),
        (Ok(found), Ok(0)) => Status::Absent.of(RUN_TIME, format!("{found}; it sees no GPU")),
        (Ok(found), _) => {
            Status::Ok.of(RUN_TIME, format!("{found}; XP_DEVICE=hip chooses its first GPU"))
        }
    }];
    findings.extend((0..count.unwrap_or(0)).map(|at| gpu(&format!("hip:{at}"), Device::hip(at))));
    match tools::hiprtc() {
        Ok(path) => findings.push(Status::Ok.of("hiprtc", path.display())),
        Err(why) if found.is_ok() => findings.push(Status::Absent.of("hiprtc", why)),
        // It was looked for in the same places.
        Err(_) => {}
    }
    findings
}

fn nvrtc(gpu: Option<Device>) -> Vec<Finding> {
    let found = match tools::nvrtc(gpu.and_then(arch_of).unwrap_or(USUAL_ARCH)) {
        Ok(found) => found,
        Err(why) => {
            // A cache that was filled for the GPU can stand in for it.
            let is_needed = gpu.is_some_and(|gpu| !matches!(tools::compiles_for(gpu), Ok(false)));
            return vec![
                if is_needed { Status::Error } else { Status::Absent }.of("NVRTC", why),
                Status::Absent.of("toolkit headers", "they are looked for beside NVRTC"),
            ];
        }
    };
    let is_there = |header: &&str| found.include_dirs.iter().any(|dir| dir.join(header).is_file());
    let missing: Vec<_> = HEADERS.into_iter().filter(|header| !is_there(header)).collect();
    let real = |dir: &PathBuf| dir.canonicalize().unwrap_or(dir.clone()).display().to_string();
    let mut lines: Vec<_> = found.include_dirs.iter().map(real).collect();
    if !missing.is_empty() {
        lines.push(format!(
            "There is no {}. Looked in:\n  {}\nFor these headers, {}.",
            missing.join(" or "),
            found.include_patterns.join("\n  "),
            found.header_remedy,
        ));
    }
    let (major, minor) = found.version;
    vec![
        Status::Ok.of("NVRTC", format!("{major}.{minor}, {}", found.path.display())),
        if missing.is_empty() { Status::Ok } else { Status::Absent }
            .of("toolkit headers", lines.join("\n")),
    ]
}

fn cache() -> Finding {
    let cache = match tools::cache(None) {
        Ok(cache) => cache,
        Err(why) => return Status::Error.of("cache", why),
    };
    let dir = cache.dir().display();
    let advice = "so every process compiles its kernels anew; set XP_CACHE_DIR to another folder";
    if let Some(why) = cache.distrust() {
        return Status::Warning.of("cache", format!("{dir} is not used, since {why},\n{advice}"));
    }
    let files = match cache.list() {
        Ok(files) => files,
        Err(why) => {
            return Status::Warning.of("cache", format!("{dir} cannot be read: {why},\n{advice}"));
        }
    };
    let count = files.iter().filter(|file| !file.is_note).count();
    if !cache.can_store() && count == 0 {
        return Status::Warning
            .of("cache", format!("{dir} is empty and cannot be written,\n{advice}"));
    }
    let size = text::size(files.iter().map(|file| file.len).sum());
    let room = match cache.can_store() {
        true => format!(" of {}", text::size(cache.limit())),
        false => ", read-only".into(),
    };
    Status::Ok.of("cache", format!("{dir}: {}, {size}{room}", text::entries(count)))
}
