//! Refuses the names that the runtime would not find in a code object. Unlike NVRTC, hiprtc gives a symbol for anything that
//! has an address.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind};

use crate::compile::names::{self, Built};

/// The binary, or else a log that blames each such name.
pub(super) fn expect_exported(built: Built) -> Result<Built, String> {
    let file = ElfFile64::<Endianness>::parse(&*built.image).ok();
    let Some(file) = file
        .filter(|file| file.elf_header().e_machine.get(file.endian()) == object::elf::EM_AMDGPU)
    else {
        return Ok(built);
    };
    let data = file.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Data);
    // A kernel is found by its descriptor, which is data.
    let exported: Vec<_> =
        data.filter_map(|symbol| Some(symbol.name().ok()?.trim_end_matches(".kd"))).collect();
    let hidden =
        built.symbols.iter().enumerate().filter(|(_, one)| !exported.contains(&one.as_str()));
    let blame = |(at, symbol): (usize, &String)| {
        let is_variable = symbol.is_empty()
            || file.symbol_by_name(symbol).is_some_and(|symbol| symbol.kind() == SymbolKind::Data);
        let why = if is_variable {
            "on AMD's GPUs the host cannot reach a `static` or `const` variable"
        } else {
            names::NOT_ON_DEVICE
        };
        format!("{}:{}: error: {why}\n", names::FILE, at + 1)
    };
    let log: String = hidden.map(blame).collect();
    if log.is_empty() { Ok(built) } else { Err(log) }
}
