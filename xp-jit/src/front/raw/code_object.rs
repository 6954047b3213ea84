//! Reads what each kernel uses from one of AMD's code objects. That has a note in MessagePack, with a map for each kernel.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

use super::ptxas::Usage;

/// As much of MessagePack as the note needs.
enum Value<'a> {
    Number(usize),
    Text(&'a [u8]),
    /// The items of a list, or the keys and values of a map in turn.
    Items(Vec<Value<'a>>),
}

/// `None` if the binary has no such note.
pub(super) fn usages(image: &[u8]) -> Option<Vec<Usage>> {
    let file = ElfFile64::<Endianness>::parse(image).ok()?;
    let note = file.section_by_name(".note")?.data().ok()?;
    // Three words of sizes and a type come before the owner's name.
    let all = Value::read(&mut note.get(12..)?.strip_prefix(b"AMDGPU\0\0")?)?;
    let Value::Items(kernels) = all.get("amdhsa.kernels")? else { return None };
    let usage = |kernel: &Value| {
        let Value::Text(symbol) = kernel.get(".name")? else { return None };
        let number =
            |key| if let Some(&Value::Number(number)) = kernel.get(key) { number } else { 0 };
        let spilled = 4 * number(".vgpr_spill_count");
        Some(Usage {
            symbol: String::from_utf8_lossy(symbol).into(),
            registers: number(".vgpr_count"),
            shared_bytes: number(".group_segment_fixed_size"),
            local_bytes: number(".private_segment_fixed_size"),
            spill_store_bytes: spilled,
            spill_load_bytes: spilled,
        })
    };
    kernels.iter().map(usage).collect()
}

impl<'a> Value<'a> {
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let tag = *bytes.split_off_first()?;
        let mut number = |size: usize| {
            Some(bytes.split_off(..size)?.iter().fold(0, |high, &low| high << 8 | usize::from(low)))
        };
        let (is_text, count) = match tag {
            ..0x80 => return Some(Self::Number(tag.into())),
            // These are false and true.
            0xc2 | 0xc3 => return Some(Self::Number(usize::from(tag & 1))),
            0xcc..=0xcf => return number(1 << (tag - 0xcc)).map(Self::Number),
            0x80..0x90 => (false, 2 * usize::from(tag & 0xf)),
            0xde | 0xdf => (false, 2 * number(2 << (tag - 0xde))?),
            0x90..0xa0 => (false, usize::from(tag & 0xf)),
            0xdc | 0xdd => (false, number(2 << (tag - 0xdc))?),
            0xa0..0xc0 => (true, usize::from(tag & 0x1f)),
            0xd9..=0xdb => (true, number(1 << (tag - 0xd9))?),
            _ => return None,
        };
        match is_text {
            true => bytes.split_off(..count).map(Self::Text),
            false => (0..count).map(|_| Self::read(bytes)).collect::<Option<_>>().map(Self::Items),
        }
    }

    /// The value of a key, if this is a map that has it.
    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Items(items) = self else { return None };
        let is_key = |item: &Self| matches!(item, Self::Text(text) if *text == key.as_bytes());
        items.as_chunks().0.iter().find_map(|[own, value]| is_key(own).then_some(value))
    }
}
