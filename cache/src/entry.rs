//! The entry file: 8 bytes of magic, the format version as a little-endian `u32`, a 32-byte
//! checksum, then the value. The checksum covers the key too, so a renamed file does not pass.

use crate::Key;

pub(crate) const MAGIC: &[u8] = b"xpcache\0";
const VERSION: u32 = 1;
pub(crate) const HEADER_LEN: usize = MAGIC.len() + 4 + 32;

fn header(key: &Key, value: &[u8]) -> Vec<u8> {
    let checksum = Key::of([key.as_ref(), value]);
    [MAGIC, &VERSION.to_le_bytes(), checksum.as_ref()].concat()
}

pub(crate) fn seal(key: &Key, value: &[u8]) -> Vec<u8> {
    [&header(key, value), value].concat()
}

/// The value, unless the file is damaged or of another format.
pub(crate) fn open(key: &Key, mut file: Vec<u8>) -> Option<Vec<u8>> {
    let (found, value) = file.split_at_checked(HEADER_LEN)?;
    if found != header(key, value) {
        return None;
    }
    file.drain(..HEADER_LEN);
    Some(file)
}
