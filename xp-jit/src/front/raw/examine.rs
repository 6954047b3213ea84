//! Compiles a module, and describes its kernels without loading it.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

use super::declarations::Declarations;
pub use super::ptxas::Usage;
use super::resolve::{Origin, Resolver, Source};
use super::signature::SymbolType;
use super::{RawModule, code_object, image, ptxas};
use crate::compile::{self, Binary, Compilation, Context, Export, LineFiles, lex};
use crate::{Result, bail};
use xp_device::Target;

/// What [`examine`] finds.
#[derive(Debug)]
pub struct Examined {
    /// Every kernel in the binary, by name.
    pub kernels: Vec<ExaminedKernel>,
    /// The templates of which the binary has no instance.
    pub templates: Vec<String>,
    /// The compiler's warnings, in its own words.
    pub warnings: String,
}

/// One kernel in a binary.
#[derive(Debug)]
pub struct ExaminedKernel {
    /// The kernel's name and each parameter, as a launch checks them. This is `None` if only the compiler knows of
    /// the kernel, as it is for an overload.
    pub signature: Option<(String, Vec<String>)>,
    /// What the kernel takes of a GPU.
    pub usage: Usage,
}

/// Compiles `module`, with the template instances asked for so far, for a GPU. It leaves the cache
/// alone, since that keeps no warnings.
///
/// # Errors
///
/// If it does not compile to machine code, or lacks a name that was asked for.
pub fn examine(module: &RawModule, target: Target) -> Result<Examined> {
    let Origin::Source(source) = &module.0.origin else {
        bail!(Argument, "the file is compiled already; give its CUDA source")
    };
    let options = [source.options.as_slice(), &["--ptxas-options=-v".into()]].concat();
    let source = Source { options, ..source.clone() };
    let resolver = Resolver::new(Origin::Source(source.clone()));
    let (context, declarations) = resolver.scanned(&source)?;
    let compiler = compile::find_compiler(target)?;
    let build = |names: &[String]| {
        let unit = Resolver::unit(&source, context, names)?;
        compiler.compile(&Compilation::new(target, &unit), &LineFiles::default())
    };

    let mut names = module.0.wanted_names(declarations, None);
    let (mut binary, log) = build(&names)?;
    module.0.expect_wanted(&names, &binary.exports, declarations)?;
    if !binary.image.starts_with(image::ELF_MAGIC) {
        bail!(
            Toolchain,
            "the source compiles, but only to PTX, which has no registers yet; name an architecture \
             that this NVRTC knows"
        );
    }
    let (usages, warnings) = match code_object::usages(&binary.image) {
        Some(usages) => (usages, log.trim().into()),
        None => ptxas::split(&log),
    };
    // The scan misses kernels that macros make. The symbol of one that is `extern "C"` is its name.
    let missed = usages.iter().map(|usage| &usage.symbol).filter(|symbol| {
        position(&binary, symbol).is_none()
            && !symbol.starts_with("_Z")
            && lex::is_identifier(symbol)
    });
    let missed: Vec<_> = missed.cloned().collect();
    if !missed.is_empty() {
        names.extend(missed);
        binary = build(&names)?.0;
    }
    let describe = |usage: Usage| {
        let signature = position(&binary, &usage.symbol).and_then(|number| {
            let name = &names[number];
            Some((name.clone(), params(&binary.image, number, name, declarations)?))
        });
        ExaminedKernel { signature, usage }
    };
    let mut kernels: Vec<_> = usages.into_iter().map(describe).collect();
    kernels.sort_by_key(|one| {
        (one.signature.is_none(), one.signature.clone(), one.usage.symbol.clone())
    });
    let templates = idle_templates(declarations, &kernels);
    Ok(Examined { kernels, templates, warnings: relabel(warnings, context) })
}

/// The number of the name that has this symbol.
fn position(binary: &Binary, symbol: &str) -> Option<usize> {
    binary.exports.iter().position(|export| matches!(export, Export::Found(own) if own == symbol))
}

/// A launch reads the same variable, from the loaded module.
fn params(image: &[u8], number: usize, name: &str, found: &Declarations) -> Option<Vec<String>> {
    let file = ElfFile64::<Endianness>::parse(image).ok()?;
    let variable = file.symbol_by_name(&compile::signature_symbol(number))?;
    let section = file.section_by_index(variable.section_index()?).ok()?;
    let bytes = section.data_range(variable.address(), variable.size()).ok()??;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let SymbolType::Kernel(items) = SymbolType::decode(&words)? else { return None };
    let names = found.kernel(name).map(|kernel| &kernel.params);
    let names = names.filter(|names| names.len() == items.len());
    let name_at = |at: usize| names.and_then(|names| names[at].as_deref());
    Some(items.iter().enumerate().map(|(at, item)| item.declaration(name_at(at))).collect())
}

fn idle_templates(declarations: &Declarations, kernels: &[ExaminedKernel]) -> Vec<String> {
    let has_instance = |name: &str| {
        // In a mangled name each part follows its length, and `I` opens the arguments.
        let parts: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
        kernels.iter().any(|kernel| kernel.usage.symbol.contains(&format!("{parts}I")))
    };
    let idle =
        declarations.kernels.iter().filter(|one| one.is_template && !has_instance(&one.name));
    idle.map(|kernel| kernel.name.clone()).collect()
}

/// Puts the user's names for their files in place of those that the compiler was given.
fn relabel(log: String, context: &Context) -> String {
    let relabelled = |line: &str| {
        let own = context.texts().iter().find_map(|text| {
            let rest = line.strip_prefix(&text.name).filter(|rest| rest.starts_with(['(', ':']))?;
            Some(format!("{}{rest}", text.label))
        });
        own.unwrap_or(line.into())
    };
    log.lines().map(relabelled).collect::<Vec<_>>().join("\n")
}
