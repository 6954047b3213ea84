//! What a save does to whatever is at its path: links, other users' files, pipes and open files.

use std::fs::{self, File, Permissions};
use std::io::{Cursor, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;
use std::process::Command;
use std::thread;

use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};
use xp::{Array, Device, ErrorKind, NpzReader, NpzWriter};

use crate::common::assert_shows;
use crate::exchange::in_own_process;

/// The user and the group that `as_ordinary_user` takes under root, and some others.
const USER: u32 = 1234;
const OTHER: u32 = 4321;

fn save(value: i32, path: impl AsRef<Path>) -> xp::Result<()> {
    Device::cpu().scope(|| Array::from_vec(vec![value]))?.save_npy(path)
}

fn load(path: impl AsRef<Path>) -> i32 {
    Array::load_npy(path).unwrap().item().unwrap()
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// The owner, the group and the mode.
fn access(path: &Path) -> (u32, u32, u32) {
    let metadata = path.metadata().unwrap();
    (metadata.uid(), metadata.gid(), metadata.mode() & 0o7777)
}

fn is_root() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Runs `work` on a thread that does not have root's rights.
fn as_ordinary_user(work: impl FnOnce() + Send) {
    let ordinary = || {
        if is_root() {
            for call in [libc::SYS_setresgid, libc::SYS_setresuid] {
                // SAFETY: both calls take three numbers. Unlike libc's functions, they change one thread.
                assert_eq!(unsafe { libc::syscall(call, -1, USER, -1) }, 0);
            }
        }
        work();
    };
    thread::scope(|scope| scope.spawn(ordinary).join().unwrap());
}

#[test]
fn a_save_follows_links_to_a_file_that_is_not_there_yet() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::create_dir_all(at("runs/7")).unwrap();
    for (link, target) in [("latest", "runs/7"), ("x", "latest/x"), ("runs/7/x", "../x.npy")] {
        symlink(target, at(link)).unwrap();
    }
    for value in [1, 2] {
        save(value, at("x")).unwrap();
        assert_eq!(load(at("runs/x.npy")), value);
        assert!(at("x").is_symlink() && at("runs/7/x").is_symlink());
    }

    symlink("loop", at("loop")).unwrap();
    assert_shows(
        &save(1, at("loop")).unwrap_err().to_string(),
        "Too many levels of symbolic links",
    );
    symlink("nowhere/x", at("lost")).unwrap();
    assert_shows(&save(1, at("lost")).unwrap_err().to_string(), "No such file or directory");
    assert!(at("loop").is_symlink() && at("lost").is_symlink());
}

#[test]
fn a_hard_link_keeps_the_old_contents() {
    let folder = tempfile::tempdir().unwrap();
    let [path, snapshot] = ["x", "snapshot"].map(|name| folder.path().join(name));
    save(1, &path).unwrap();
    fs::hard_link(&path, &snapshot).unwrap();
    save(2, &path).unwrap();
    assert_eq!([load(path), load(snapshot)], [2, 1]);
}

#[test]
fn a_save_keeps_the_owner_the_group_and_the_mode() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x");
    save(1, &path).unwrap();
    if is_root() {
        chown(&path, Some(USER), Some(OTHER)).unwrap();
    }
    for mode in [0o600, 0o640, 0o777] {
        set_mode(&path, mode);
        let before = access(&path);
        save(2, &path).unwrap();
        assert_eq!((access(&path), load(&path)), (before, 2));
        NpzWriter::new().save(&path).unwrap();
        assert_eq!(access(&path), before);
    }
}

#[test]
fn a_save_is_refused_where_it_would_change_who_has_access() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x");
    save(1, &path).unwrap();
    let refuses = |cause: &str| {
        as_ordinary_user(|| {
            let error = save(2, &path).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Io);
            assert_shows(&error.to_string(), cause);
        });
        assert_eq!((load(&path), fs::read_dir(&folder).unwrap().count()), (1, 1));
    };
    set_mode(&path, 0o666);
    set_mode(&folder, 0o555);
    refuses("a new file, which cannot be made in its folder: permission denied; to overwrite it");
    set_mode(&folder, 0o777);
    set_mode(&path, 0o444);
    refuses("x: Permission denied");

    // Only root can make the files of other users.
    if is_root() {
        chown(&path, Some(USER), Some(OTHER)).unwrap();
        set_mode(&path, 0o640);
        refuses("cannot be given its group, 4321: Operation not permitted");
        // The group has no rights of its own in the first case, and is the user's in the second.
        for (owner, group, mode) in [(USER, OTHER, 0o644), (OTHER, USER, 0o660)] {
            chown(&path, Some(owner), Some(group)).unwrap();
            set_mode(&path, mode);
            as_ordinary_user(|| save(2, &path).unwrap());
            assert_eq!((access(&path), load(&path)), ((USER, USER, mode), 2));
        }
    }
}

#[test]
fn a_save_keeps_the_attributes_that_the_file_system_takes() {
    const LIST: &str = "system.posix_acl_access";
    // Linux's form of "user::rw-, user:ID:rw-, group::---, mask::rw-, other::---".
    let list_for = |user: u32| {
        let entries = [(1, 6, !0), (2, 6, user), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
        let words = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
        [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect::<Vec<_>>()
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x");
    let set =
        |path: &Path, name, value: &[u8]| _ = setxattr(path, name, value, XattrFlags::empty());
    let state = || {
        let attributes = [LIST, "user.origin"].map(|name| {
            let mut value = [0; 64];
            getxattr(&path, name, &mut value[..]).map(|len| value[..len].to_vec())
        });
        (attributes, access(&path))
    };
    save(1, &path).unwrap();
    set(folder.path(), "system.posix_acl_default", &list_for(OTHER));
    set(&path, LIST, &list_for(USER));
    set(&path, "user.origin", b"run 7");
    // The second time the file has no list, and must not inherit the folder's.
    for value in [2, 3] {
        let before = state();
        save(value, &path).unwrap();
        assert_eq!((state(), load(&path)), (before, value));
        let _ = removexattr(&path, LIST);
    }
}

#[test]
fn a_pipe_or_a_device_is_written_directly() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let x = Array::from_vec(vec![7]).unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(|| x.save_npy(&pipe).unwrap());
        assert_eq!(load(&pipe), 7);
        writer.join().unwrap();
    });
    let list = NpzWriter::new().array("x", &x);
    for list in [list.clone(), list.compressed()] {
        let bytes = thread::scope(|scope| {
            scope.spawn(|| list.save(&pipe).unwrap());
            fs::read(&pipe).unwrap()
        });
        let found = NpzReader::new(Cursor::new(bytes)).unwrap().by_name::<i32>("x").unwrap();
        assert_eq!(found.item().unwrap(), 7);
        list.save("/dev/null").unwrap();
    }
    let (reader, _writer) = std::io::pipe().unwrap();
    let error = NpzReader::new(File::from(OwnedFd::from(reader))).unwrap_err();
    assert_shows(&error.to_string(), "which a pipe does not allow");
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
    assert_shows(&x.save_npy("/dev/full").unwrap_err().to_string(), "No space left on device");
}

#[test]
fn the_holder_of_a_descriptor_sees_what_is_saved_to_it() {
    let (named, nameless) =
        (tempfile::NamedTempFile::new().unwrap(), tempfile::tempfile().unwrap());
    for file in [named.as_file(), &nameless] {
        for value in [1, 2] {
            let path = format!("/dev/fd/{}", file.as_raw_fd());
            save(value, &path).unwrap();
            assert_eq!(load(path), value);
        }
    }
}

#[test]
fn a_standard_stream_that_is_a_file_gets_each_save_in_turn() {
    let Some(mut child) = in_own_process("a_standard_stream_that_is_a_file") else {
        print!("<");
        for stream in ["/dev/stdout", "/dev/stderr"] {
            save(1, stream).and_then(|()| save(2, stream)).unwrap();
        }
        return;
    };
    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(b"earlier").unwrap();
    let shared = || File::try_clone(log.as_file()).unwrap();
    assert!(child.stdout(shared()).stderr(shared()).status().unwrap().success());

    let mut both = Vec::new();
    for value in [1, 2] {
        Array::from_vec(vec![value]).unwrap().write_npy(&mut both).unwrap();
    }
    let (found, part) = (fs::read(&log).unwrap(), [b"<", &both[..], &both[..]].concat());
    assert!(found.starts_with(b"earlier") && found.windows(part.len()).any(|bytes| bytes == part));
}
