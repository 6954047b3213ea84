//! A block's dynamic shared memory. Each thread of the host has one area, at an address that never
//! changes, for whichever block it is running.

use std::cell::UnsafeCell;

use crate::{Result, bail};

/// As much as a block can have on an H100.
pub(super) const LIMIT: usize = 227 << 10;
/// How far past a block's share stray writes are noticed.
const MARGIN: usize = 16 << 10;
/// As a float or an integer, this is nothing that a kernel could mistake for a result.
const UNWRITTEN: u8 = 0xfb;

#[derive(Clone, Copy)]
#[repr(align(1024))]
struct Kilobyte(#[expect(dead_code, reason = "kernels use it")] [u8; 1024]);

thread_local! {
    static AREA: UnsafeCell<Box<[Kilobyte]>> = UnsafeCell::new(vec![Kilobyte([0; 1024]); (LIMIT + MARGIN) >> 10].into());
}

/// Runs a block that has `bytes` of it, at most [`LIMIT`]. With `strict`, they start out as rubbish,
/// and a write beyond them is an error.
pub(super) fn with(
    bytes: usize,
    strict: bool,
    block: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<()> {
    assert!(bytes <= LIMIT);
    // SAFETY: only this thread has the area, and it makes no reference to the contents but the one
    // below, after the block has run.
    let area = AREA.with(|area| unsafe { &raw mut **area.get() }).cast::<u8>();
    if !strict {
        return block(area);
    }
    // SAFETY: the area has `LIMIT + MARGIN` bytes.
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
