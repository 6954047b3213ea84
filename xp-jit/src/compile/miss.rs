//! Says why the cache did not serve, where there is no compiler to make up for it.
//!
//! Somebody who has shipped a cache needs to hear what is wrong with it. Somebody whose cache is empty
//! just lacks a compiler, and gets that error as it is.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use xp_cache::{Cache, Key};
use xp_device::Target;

use super::{Compilation, Label, Unit, label, store};
use crate::Error;

/// `lack` is the error of the search for a compiler.
#[cold]
pub(super) fn explain(key: &Key, target: Target, unit: &Unit, lack: Error) -> Error {
    preface(lack, |cache| {
        about_directory(cache)
            .or_else(|| about_entry(cache, key, target, unit))
            .or_else(|| about_contents(cache, target))
    })
}

/// The same, where the cache serves no call at all on `target`.
#[cold]
pub(super) fn explain_target(target: Target, lack: Error) -> Error {
    preface(lack, |cache| about_directory(cache).or_else(|| about_contents(cache, target)))
}

fn preface(lack: Error, fault: impl FnOnce(&Cache) -> Option<String>) -> Error {
    let Some((cache, fault)) = store::cache().ok().and_then(|cache| Some((cache, fault(cache)?)))
    else {
        return lack;
    };
    let dir = cache.dir().display();
    let message = format!("the cache {dir} {fault}.\nNothing can be compiled here: {lack}");
    lack.restated(crate::ErrorKind::Toolchain, message)
}

fn about_directory(cache: &Cache) -> Option<String> {
    if let Some(why) = cache.distrust() {
        return Some(format!(
            "is not used, since {why}; give it to root or to this user, with mode 755"
        ));
    }
    let why = cache.list().err()?;
    let advice =
        if why.kind() == ErrorKind::PermissionDenied { "; `chmod -R a+rX` it" } else { "" };
    Some(format!("cannot be read: {why}{advice}"))
}

fn about_entry(cache: &Cache, key: &Key, target: Target, unit: &Unit) -> Option<String> {
    if !unit.context.is_complete() {
        return Some(
            "takes no source with an `#include` of a macro; name the header itself".into(),
        );
    }
    match cache.inspect(key) {
        Ok(value) => Label::of_value(&value).filter(|label| !label.suits_driver()).map(too_new),
        Err(why) if why.kind() != ErrorKind::NotFound => {
            Some(format!("has the binary in {key}.entry, which cannot be used: {why}"))
        }
        Err(_) => {
            let other = unit.in_other_mode()?;
            cache.inspect(&Compilation::new(target, &other).key).ok()?;
            let setting = u8::from(other.is_checked()?);
            Some(format!(
                "has this binary only for XP_CHECK={setting}; set that, or fill the cache with a \
                 `KernelList`, which compiles for both modes"
            ))
        }
    }
}

fn too_new(label: Label) -> String {
    format!(
        "was filled by {}, which is of a newer CUDA than this driver; fill it with an older NVRTC",
        label.compiler
    )
}

fn about_contents(cache: &Cache, target: Target) -> Option<String> {
    let (own, others): (Vec<_>, Vec<_>) =
        label::all(cache).partition(|label| label.target == target.to_string());
    if own.iter().any(|label| label.serves(target)) {
        let host = match target {
            Target::Cuda(_) | Target::Hip(_) => "",
            Target::Cpu | Target::Sim | Target::Sim64 => {
                ", on a machine with this model of processor and this glibc"
            }
        };
        return Some(format!(
            "has binaries for {target}, but none for this call; fill it with a call of the same \
             dtypes, layouts and size{host}"
        ));
    }
    if let Some(label) = own.iter().find(|label| label.is_of_this_xp()) {
        return Some(too_new(label.clone()));
    }
    if !own.is_empty() {
        return Some("was filled by another version of xp; fill it again with this one".into());
    }
    // Whoever has no NVRTC soon has binaries for the host, which say nothing of their intent.
    let gpus = others
        .into_iter()
        .map(|label| label.target)
        .filter(|name| name.parse().is_ok_and(Target::is_gpu));
    let gpus: Vec<_> = gpus.collect::<BTreeSet<_>>().into_iter().collect();
    (!gpus.is_empty())
        .then(|| format!("has binaries for {}, but none for {target}", gpus.join(", ")))
}
