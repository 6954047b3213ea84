//! What the race detector reads from a library that was compiled to be watched.

use std::ops::Range;

use addr2line::gimli::{self, Dwarf, EndianSlice, NativeEndian, SectionId};
use libloading::Library;
use object::{File, Object, ObjectSection, ObjectSymbol, SectionKind};

use super::{Event, notice};
use crate::{Result, error};

/// The symbols of the variables that belong to the simulator or to the compiler begin with these.
const NOT_THE_KERNELS: [&str; 9] = [
    "_ZL9threadIdx",
    "_ZL8blockIdx",
    "_ZL8blockDim",
    "_ZL7gridDim",
    "_ZN2xp4host",
    "_ZGV",
    "__tls_guard",
    "_xp_",
    "__",
];

/// The folders of xp's own headers and sources. A report looks past their lines to those of the caller.
const NOT_THE_USERS: [&str; 5] = ["host/", "std/", "cupy/", "xp/", "xp-generated/"];

pub(in crate::backend::host) struct Binary {
    image: Vec<u8>,
    /// The address at which the library is loaded.
    pub(super) base: usize,
    /// The `__device__` variables, by their addresses.
    pub(super) globals: Vec<Range<usize>>,
    /// The `__shared__` variables, by their places among a thread's own variables, and the place of `_xp_origin`.
    shared: Vec<Range<usize>>,
    origin: usize,
    find_origin: extern "C" fn() -> usize,
}

impl Binary {
    /// Has a loaded library tell the detector of its accesses. It gives `None` for one that is not to be watched.
    pub(in crate::backend::host) fn attach(
        library: &Library,
        image: &[u8],
    ) -> Result<Option<Self>> {
        type Watcher = extern "C" fn(Event, usize, usize, usize);
        // SAFETY: races.h defines the two symbols with these types. No kernel of the library is running yet.
        let (watcher, find_origin) = unsafe {
            let (Ok(watcher), Ok(find_origin)) =
                (library.get::<*mut Watcher>("_xp_watcher"), library.get("_xp_find_origin"))
            else {
                return Ok(None);
            };
            watcher.write(notice);
            (watcher.addr(), *find_origin)
        };
        let file = File::parse(image)
            .map_err(|why| error!(Device, "reading the compiled kernel: {why}"))?;
        let place = |name| {
            let symbol = file.symbol_by_name(name).map(|symbol| symbol.address() as usize);
            symbol.ok_or_else(|| {
                error!(
                    Toolchain,
                    "the C++ compiler strips the symbols that `sim` needs; set XP_RACES=0"
                )
            })
        };
        let (base, origin) = (watcher - place("_xp_watcher")?, place("_xp_origin")?);
        let (mut globals, mut shared) = (Vec::new(), Vec::new());
        for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
            let is_foreign =
                |name: &str| NOT_THE_KERNELS.iter().any(|start| name.starts_with(start));
            let section =
                symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            let (start, len) = (symbol.address() as usize, symbol.size() as usize);
            match section
                .filter(|_| !symbol.name().is_ok_and(is_foreign))
                .map(|section| section.kind())
            {
                Some(SectionKind::Tls | SectionKind::UninitializedTls) => {
                    shared.push(start..start + len)
                }
                Some(SectionKind::Data | SectionKind::UninitializedData) => {
                    globals.push(base + start..base + start + len)
                }
                _ => {}
            }
        }
        Ok(Some(Self { image: image.into(), base, globals, shared, origin, find_origin }))
    }

    /// The addresses of the `__shared__` variables of the blocks that this thread runs.
    pub(super) fn shared(&self) -> impl Iterator<Item = Range<usize>> {
        let first = (self.find_origin)() - self.origin;
        self.shared.iter().map(move |places| first + places.start..first + places.end)
    }

    /// ` at file:line` for the call that returns to this place in the library, or nothing if that is not known.
    pub(super) fn line_of(&self, caller: u32) -> String {
        let lines = self.inlined_lines(u64::from(caller).saturating_sub(1)).unwrap_or_default();
        let is_users =
            |line: &&String| !NOT_THE_USERS.iter().any(|folder| line.starts_with(folder));
        lines
            .iter()
            .find(is_users)
            .or(lines.first())
            .map(|line| format!(" at {line}"))
            .unwrap_or_default()
    }

    /// The line of an instruction, and then those of the calls that it was inlined for.
    fn inlined_lines(&self, address: u64) -> Option<Vec<String>> {
        let file = File::parse(&self.image[..]).ok()?;
        let section = |id: SectionId| {
            let data = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
        };
        let context = addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
        let (mut frames, mut lines) =
            (context.find_frames(address).skip_all_loads().ok()?, Vec::new());
        while let Some(frame) = frames.next().ok()? {
            if let Some(addr2line::Location { file: Some(file), line: Some(line), .. }) =
                frame.location
            {
                lines.push(format!("{}:{line}", file.trim_start_matches("./")));
            }
        }
        Some(lines)
    }
}
