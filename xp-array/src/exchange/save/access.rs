//! Gives a new file the owner, the group, the mode and the extended attributes of the file that it
//! replaces, so that the same people can use it.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

use super::irreplaceable;

/// The attribute that holds a file's access control list.
const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
/// Linux's limit for an attribute's value, and for the list of a file's attributes.
const LONGEST: usize = 64 << 10;

pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let (wanted, found) = (old.metadata()?, new.metadata()?);
    let (mode, group) = (wanted.mode(), wanted.gid());
    // Some file systems refuse changes of group, owner or mode even where they would change nothing.
    let regrouped = if found.gid() == group { Ok(()) } else { fchown(new, None, Some(group)) };
    let has_access_list = copy_attributes(old, new)?;
    // Another group makes no difference to anybody if the group has the same rights as all others.
    if has_access_list || (mode >> 3) & 0o7 != mode & 0o7 {
        regrouped.map_err(|why| irreplaceable(&format!("be given its group, {group}"), why))?;
    }
    if found.uid() != wanted.uid() {
        // Only root may give a file away. Anybody else becomes the owner.
        let _ = fchown(new, Some(wanted.uid()), None);
    }
    if new.metadata()?.mode() != mode {
        new.set_permissions(wanted.permissions())
            .map_err(|why| irreplaceable("be given its mode", why))?;
    }
    Ok(())
}

/// Returns whether there is an access control list. Other attributes are kept where that is permitted.
fn copy_attributes(old: &File, new: &File) -> io::Result<bool> {
    // The new file may have inherited a list from its folder.
    let _ = fremovexattr(new, ACCESS_LIST);
    let (mut names, mut value) = (vec![0; LONGEST], vec![0; LONGEST]);
    // A file system without attributes fails here.
    let len = flistxattr(old, &mut names[..]).unwrap_or(0);
    let mut has_access_list = false;
    for name in names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|len| fsetxattr(new, name, &value[..len], XattrFlags::empty()));
        if name == ACCESS_LIST {
            copied.map_err(|why| irreplaceable("be given its access control list", why))?;
            has_access_list = true;
        }
    }
    Ok(has_access_list)
}
