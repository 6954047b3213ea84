//! NumPy's .npz files: ZIP archives of .npy files.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use xp_jit::{Error, Fresh, Result, bail, error};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::file::{self, failed, within};
use super::npy::{self, Outgoing};
use super::save::Destination;
use crate::{Array, ArrayBase, ArrayView, Dyn};

const SUFFIX: &str = ".npy";
/// The most bytes that deflate can make of one.
const INFLATION: u64 = 1032;
/// From this size on a member gets 64-bit lengths. It is well below 4 GiB, since deflate makes
/// noise a little larger.
const LARGE: usize = 1 << 31;
/// A ZIP archive has 16 bits for the length of a name, which includes the suffix.
const LONGEST_NAME: usize = u16::MAX as usize - SUFFIX.len();

/// The arrays of a .npz file, compressed or not. Each is read when it is asked for.
#[doc = example!(
    "let folder = tempfile::tempdir().unwrap();",
    "let (path, x) = (folder.path().join(\"arrays.npz\"), array![1, 2]?);",
    "NpzWriter::new().array(\"x\", &x).save(&path)?;",
    "assert_eq!(NpzReader::open(&path)?.by_name::<i32>(\"x\")?.to_vec()?, [1, 2]);"
)]
pub struct NpzReader<R = BufReader<File>> {
    archive: ZipArchive<R>,
    /// In the order of the archive's members.
    names: Vec<String>,
    /// The number of the member that has each name, or `None` where several have it.
    members: HashMap<String, Option<usize>>,
    len: u64,
    /// What errors call it.
    title: String,
}

impl NpzReader {
    /// Reads the list of the arrays in a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is not a whole ZIP archive. The message names the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let title = path.as_ref().display().to_string();
        let opened = file::open(path.as_ref());
        let reader = opened.and_then(|(file, _)| Self::new(BufReader::new(file)));
        Ok(Self { title: title.clone(), ..reader.map_err(|why| within(title, why))? })
    }
}

impl<R: Read + Seek> NpzReader<R> {
    /// As [`open`](Self::open), from any reader.
    pub fn new(mut reader: R) -> Result<Self> {
        let len = reader.seek(SeekFrom::End(0)).map_err(|why| match why.kind() {
            io::ErrorKind::NotSeekable => {
                error!(
                    Io,
                    "a .npz is read from its end, which a pipe does not allow; copy it to a file"
                )
            }
            _ => failed(why),
        })?;
        let archive = ZipArchive::new(reader).map_err(|why| match why {
            ZipError::InvalidArchive(ref words) => {
                error!(Format, "it is cut short, damaged, or not a .npz file ({words})")
                    .caused_by(why)
            }
            other => refused(other),
        })?;
        let (mut names, mut members) = (Vec::new(), HashMap::new());
        for (number, name) in archive.file_names().enumerate() {
            let name = name.map_err(refused)?;
            let name = name.strip_suffix(SUFFIX).unwrap_or(&name);
            members.entry(name.into()).and_modify(|first| *first = None).or_insert(Some(number));
            names.push(name.into());
        }
        Ok(Self { archive, names, members, len, title: "the archive".into() })
    }

    /// The arrays' names, in the file's order. NumPy calls unnamed ones `arr_0`, `arr_1` and so on.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The array of this name, as [`Array::load_npy`] would give it.
    ///
    /// # Errors
    ///
    /// As there; and if there is no such array, or its checksum is wrong.
    #[track_caller]
    pub fn by_name<T>(&mut self, name: &str) -> Result<Array<T>>
    where
        Array<T>: Fresh,
    {
        let number = match self.members.get(name) {
            Some(&Some(number)) => number,
            Some(None) => bail!(Format, "{} has several arrays called `{name}`", self.title),
            None => bail!(
                Argument,
                "{} has no array `{name}`, only {}",
                self.title,
                super::listed(&self.names)
            ),
        };
        self.read(number).map_err(|why| within(format_args!("`{name}` in {}", self.title), why))
    }

    #[track_caller]
    fn read<T>(&mut self, number: usize) -> Result<Array<T>>
    where
        Array<T>: Fresh,
    {
        let mut member = self.archive.by_index(number).map_err(refused)?;
        let (claimed, stored) = (member.size(), member.compressed_size().min(self.len));
        let inflation =
            if member.compression() == CompressionMethod::Stored { 1 } else { INFLATION };
        if claimed > stored.saturating_mul(inflation) {
            bail!(
                Format,
                "it claims {claimed} bytes, which its {stored} in the archive cannot hold"
            );
        }
        let array = npy::read(&mut member, Some(claimed))?;
        // The checksum is compared only when a read finds the end.
        if io::copy(&mut member.take(1), &mut io::sink()).map_err(failed)? > 0 {
            bail!(Format, "it is damaged: it holds more than its header describes");
        }
        Ok(array)
    }
}

impl<R> fmt::Debug for NpzReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NpzReader({}, {:?})", self.title, self.names)
    }
}

/// A list of named arrays, to be written as a .npz file. They may differ in dtype and device.
#[doc = example!(
    "let (x, y, mut file) = (array![1, 2]?, array![0.5]?, std::io::Cursor::new(Vec::new()));",
    "NpzWriter::new().array(\"x\", &x).array(\"y\", &y).compressed().write(&mut file)?;",
    "assert_eq!(NpzReader::new(file)?.names(), [\"x\", \"y\"]);"
)]
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is written until `save` or `write`"]
pub struct NpzWriter<'a> {
    arrays: Vec<(String, ArrayView<'a, Dyn>)>,
    compressed: bool,
}

impl<'a> NpzWriter<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array to the list.
    pub fn array<T, O>(mut self, name: impl Into<String>, array: &'a ArrayBase<T, O>) -> Self {
        self.arrays.push((name.into(), array.view().into_dyn()));
        self
    }

    /// Deflates the arrays, as NumPy's `savez_compressed` does.
    pub fn compressed(self) -> Self {
        Self { compressed: true, ..self }
    }

    /// Writes the file, as [`ArrayBase::save_npy`] does.
    ///
    /// # Errors
    ///
    /// As there, and if two arrays have the same name, or a name cannot be stored.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let members = self.members().map_err(named)?;
        let new = Destination::open(path).map_err(failed).map_err(named)?;
        let writer = BufWriter::new(&new.file);
        let written = if new.can_seek() {
            self.fill(ZipWriter::new(writer), members)
        } else {
            self.fill(ZipWriter::new_stream(writer), members)
        };
        written.map_err(named)?;
        new.commit().map_err(failed).map_err(named)
    }

    /// As [`save`](Self::save), to any writer, which it flushes.
    #[track_caller]
    pub fn write(&self, writer: impl Write + Seek) -> Result<()> {
        let members = self.members()?;
        self.fill(ZipWriter::new(writer), members)
    }

    #[track_caller]
    fn fill(
        &self,
        mut archive: ZipWriter<impl Write + Seek>,
        members: Vec<(&str, Outgoing)>,
    ) -> Result<()> {
        let method =
            if self.compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        let options = SimpleFileOptions::default().compression_method(method);
        for (name, array) in members {
            let options = options.large_file(array.len() >= LARGE);
            archive.start_file(format!("{name}{SUFFIX}"), options).map_err(refused)?;
            array.write(&mut archive)?;
        }
        archive.finish().map_err(refused)?.flush().map_err(failed)
    }

    /// Finds every mistake in the list before a byte is written.
    fn members(&self) -> Result<Vec<(&str, Outgoing<'a>)>> {
        let mut seen = HashSet::new();
        let members = self.arrays.iter().map(|(name, array)| {
            if !seen.insert(name) {
                bail!(Argument, "two arrays have the name `{name}`");
            } else if name.contains('\0') {
                bail!(Argument, "the name {name:?} has a NUL, at which NumPy would cut it off");
            } else if name.len() > LONGEST_NAME {
                bail!(Argument, "a name has {} bytes, and the limit is {LONGEST_NAME}", name.len());
            }
            let array = Outgoing::of(array.clone());
            Ok((name.as_str(), array.map_err(|why| within(format_args!("`{name}`"), why))?))
        });
        members.collect()
    }
}

fn refused(why: ZipError) -> Error {
    match why {
        ZipError::Io(why) => failed(why),
        other => error!(Format, "{other}").caused_by(other),
    }
}
