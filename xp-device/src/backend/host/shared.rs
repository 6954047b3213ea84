//! A block's dynamic shared memory. Each thread of the host has one area, at an address that never
//! changes, for whichever block it is running.

use std::cell::RefCell;

use crate::{Result, bail};

/// The most shared memory that a block can have, which is as much as on an H100.
pub(super) const LIMIT: usize = 227 << 10;
/// How far past a block's share stray writes are noticed.
const MARGIN: usize = 16 << 10;
/// The byte that fills unwritten shared memory. No kernel could mistake it for a result, as a float or as an
/// integer.
const UNWRITTEN: u8 = 0xfb;

#[derive(Clone, Copy)]
#[repr(align(1024))]
struct Kilobyte(#[expect(dead_code, reason = "kernels use it")] [u8; 1024]);

thread_local! {
    static AREA: RefCell<Vec<Kilobyte>> = const { RefCell::new(Vec::new()) };
}

/// This thread's area, which the first call makes.
pub(super) fn area() -> Result<*mut u8> {
    const KILOBYTES: usize = (LIMIT + MARGIN) >> 10;
    AREA.with_borrow_mut(|area| {
        if area.is_empty() {
            if area.try_reserve_exact(KILOBYTES).is_err() {
                bail!(
                    OutOfMemory,
                    "the host has no room for a thread's {KILOBYTES} KiB of shared memory"
                );
            }
            area.resize(KILOBYTES, Kilobyte([0; 1024]));
        }
        Ok(area.as_mut_ptr().cast())
    })
}

/// Runs a block that has `bytes` of it, at most [`LIMIT`]. With `strict`, they start out as rubbish,
/// and a write beyond them is an error.
pub(super) fn with(
    bytes: usize,
    strict: bool,
    block: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<()> {
    assert!(bytes <= LIMIT);
    let area = area()?;
    if !strict {
        return block(area);
    }
    // SAFETY: the area has `LIMIT + MARGIN` bytes, and only this thread uses it.
    let margin = unsafe {
        area.write_bytes(UNWRITTEN, bytes + MARGIN);
        block(area)?;
        std::slice::from_raw_parts(area.add(bytes), MARGIN)
    };
    if margin != [UNWRITTEN; MARGIN] {
        let at = bytes + margin.iter().take_while(|&&byte| byte == UNWRITTEN).count();
        bail!(
            Fault,
            "byte {at} of dynamic shared memory was written, but `shared_bytes` is {bytes}"
        );
    }
    Ok(())
}
