//! Refuses the names that the runtime would not find in a code object. Unlike NVRTC, hiprtc accepts the name of anything that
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
    let blame = |(at, _): (usize, &String)| {
        let why = format_args!(
            "{}, or it is `static` or `const`, which AMD's GPUs hide from the host",
            names::NOT_ON_DEVICE
        );
        format!("{}:{}: error: {why}\n", names::FILE, at + 1)
    };
    let log: String = hidden.map(blame).collect();
    if log.is_empty() { Ok(built) } else { Err(log) }
}
