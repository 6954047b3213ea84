//! Reads what each kernel uses from one of AMD's code objects. That has a note in MessagePack, with a map for each kernel.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use rmpv::Value;

use super::ptxas::Usage;

/// `None` if the binary has no such note.
pub(super) fn usages(image: &[u8]) -> Option<Vec<Usage>> {
    let file = ElfFile64::<Endianness>::parse(image).ok()?;
    let note = file.section_by_name(".note")?.data().ok()?;
    // Three words of sizes and a type come before the owner's name.
    let all = rmpv::decode::read_value(&mut note.get(12..)?.strip_prefix(b"AMDGPU\0\0")?).ok()?;
    let usage = |kernel: &Value| {
        let number = |key: &str| kernel[key].as_u64().unwrap_or(0) as usize;
        let spilled = 4 * number(".vgpr_spill_count");
        Some(Usage {
            symbol: kernel[".name"].as_str()?.into(),
            registers: number(".vgpr_count"),
            shared_bytes: number(".group_segment_fixed_size"),
            local_bytes: number(".private_segment_fixed_size"),
            spill_store_bytes: spilled,
            spill_load_bytes: spilled,
        })
    };
    all["amdhsa.kernels"].as_array()?.iter().map(usage).collect()
}
