//! Checks binaries that come from the user. The driver is told no length, and reads on regardless.

use object::Endianness;
use object::elf::{EM_CUDA, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use crate::{Result, bail, error, limits};

pub(super) const ELF_MAGIC: &[u8] = b"\x7fELF";

pub(super) fn cubin(label: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
    limits::IMAGE.check(label, bytes.len())?;
    let machine = || {
        let header = FileHeader64::<Endianness>::parse(&*bytes)?;
        let endian = header.endian()?;
        for section in header.sections(endian, &*bytes)?.iter() {
            // CUDA's own kinds of section may have a size, and yet no bytes in the file.
            if section.sh_type(endian) != object::elf::SHT_NOBITS
                && section.sh_type(endian).0 < object::elf::SHT_LOPROC
            {
                section.data(endian, &*bytes)?;
            }
        }
        let segments = header.program_headers(endian, &*bytes)?.iter();
        let whole = segments.clone().all(|segment| segment.data(endian, &*bytes).is_ok());
        Ok::<_, object::Error>(whole.then(|| header.e_machine(endian)))
    };
    match machine() {
        _ if !bytes.starts_with(ELF_MAGIC) => {
            bail!(Definition, "{label} is not a cubin: it does not begin as an ELF file does")
        }
        Ok(Some(EM_CUDA)) => Ok(bytes),
        Ok(Some(_)) => {
            bail!(Definition, "{label} is not a cubin: it holds code for another kind of processor")
        }
        _ => bail!(
            Definition,
            "{label} is truncated or damaged: it refers to more than its {} bytes",
            bytes.len()
        ),
    }
}

/// The text with one NUL at its end.
pub(super) fn ptx(label: &str, text: &str) -> Result<Vec<u8>> {
    limits::IMAGE.check(label, text.len())?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_end_matches('\0');
    let text = std::ffi::CString::new(text).ok().filter(|_| text.contains(".version"));
    Ok(text
        .ok_or_else(|| {
            error!(Definition, "{label} is not PTX: that is text with a `.version` line")
        })?
        .into_bytes_with_nul())
}
