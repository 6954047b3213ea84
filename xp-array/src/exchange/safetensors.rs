//! The safetensors format: the length of a header, that header in JSON, and the arrays' elements.
//!
//! The crate `safetensors` reads, checks and writes the header. The elements pass through the host in pieces, as those of a
//! .npy file do, so that a checkpoint is never in the host's memory.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use xp_jit::{DType, Fresh, Result, bail, error};

use super::file::{self, failed, within};
use super::npy::{Header, Outgoing, read_elements};
use super::save::Destination;
use super::{expect_dtype, listed};
use crate::{Array, ArrayBase, ArrayView, Dyn};

/// The format's own limit on a header's bytes.
const LONGEST_HEADER: u64 = 100_000_000;
/// The key under which a header has its metadata.
const RESERVED: &str = "__metadata__";

const DTYPES: [(DType, Dtype); 16] = [
    (DType::Bool, Dtype::BOOL),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::F8E4M3, Dtype::F8_E4M3),
    (DType::F8E5M2, Dtype::F8_E5M2),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
    (DType::C64, Dtype::C64),
];

/// The arrays of a .safetensors file. Each is read when it is asked for.
#[doc = example!(
    "let (weights, mut file) = (array![bf16::ONE, bf16::PI]?, Vec::new());",
    "SafetensorsWriter::new().array(\"weights\", &weights).metadata(\"step\", \"7\").write(&mut file)?;",
    "let mut reader = SafetensorsReader::new(std::io::Cursor::new(file))?;",
    "assert_eq!((reader.names(), &reader.metadata()[\"step\"][..]), (&[\"weights\".into()][..], \"7\"));",
    "assert_eq!(reader.by_name::<bf16>(\"weights\")?.to_vec()?, weights.to_vec()?);"
)]
pub struct SafetensorsReader<R = File> {
    reader: R,
    header: Metadata,
    names: Vec<String>,
    metadata: HashMap<String, String>,
    /// Where the elements begin.
    start: u64,
    /// What errors call the file.
    title: String,
}

impl SafetensorsReader {
    /// Reads the header of a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or has another length than its header describes. The message names the file.
    /// Nothing is allocated for what the file is too short to hold.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let title = path.as_ref().display().to_string();
        let reader = file::open(path.as_ref()).and_then(|(file, _)| Self::new(file));
        Ok(Self { title: title.clone(), ..reader.map_err(|why| within(title, why))? })
    }
}

impl<R: Read + Seek> SafetensorsReader<R> {
    /// As [`open`](SafetensorsReader::open), from any reader.
    pub fn new(mut reader: R) -> Result<Self> {
        let len = reader.seek(SeekFrom::End(0)).map_err(failed)?;
        let mut first = [0; 9];
        if len < first.len() as u64 {
            bail!(Format, "it has only {len} bytes, so it is cut short or no safetensors file");
        }
        reader.rewind().and_then(|()| reader.read_exact(&mut first)).map_err(failed)?;
        let [header_len @ .., opening] = first;
        let header_len = u64::from_le_bytes(header_len);
        if opening != b'{' || header_len > LONGEST_HEADER {
            bail!(Format, "it is no safetensors file: it begins with \"{}\"", first.escape_ascii());
        } else if header_len > len - 8 {
            bail!(
                Format,
                "it is cut short: its header takes {header_len} bytes, and it has {len} in all"
            );
        }
        let mut text = vec![0; header_len as usize];
        reader
            .seek(SeekFrom::Start(8))
            .and_then(|_| reader.read_exact(&mut text))
            .map_err(failed)?;
        let header: Metadata = serde_json::from_slice(&text)
            .map_err(|why| error!(Format, "its header is damaged: {why}").caused_by(why))?;
        let (start, needed) = (8 + header_len, header.data_len() as u64);
        if len - start != needed {
            let fault = if len - start < needed { "cut short" } else { "damaged" };
            bail!(
                Format,
                "it is {fault}: its arrays take {needed} bytes, but {} follow the header",
                len - start
            );
        }
        let (names, metadata) =
            (header.offset_keys(), header.metadata().clone().unwrap_or_default());
        Ok(Self { reader, header, names, metadata, start, title: "the file".into() })
    }

    /// The arrays' names, in the order of their elements in the file.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The texts that the file has beside its arrays.
    pub fn metadata(&self) -> &HashMap<String, String> {
        &self.metadata
    }

    /// The array of this name, on the [current](xp_jit::Device::current) device. `T` is its element type, or [`Dyn`] for
    /// whichever it has. Nothing is cast.
    ///
    /// # Errors
    ///
    /// If there is no such array, it holds another dtype or one that xp does not have, or it cannot be read.
    #[track_caller]
    pub fn by_name<T>(&mut self, name: &str) -> Result<Array<T>>
    where
        Array<T>: Fresh,
    {
        let Some(info) = self.header.info(name).cloned() else {
            bail!(Argument, "{} has no array `{name}`, only {}", self.title, listed(&self.names));
        };
        self.read(info).map_err(|why| within(format_args!("`{name}` in {}", self.title), why))
    }

    #[track_caller]
    fn read<T>(
        &mut self,
        TensorInfo { dtype, shape, data_offsets: (first, end) }: TensorInfo,
    ) -> Result<Array<T>>
    where
        Array<T>: Fresh,
    {
        let Some(&(dtype, _)) = DTYPES.iter().find(|known| known.1 == dtype) else {
            bail!(DType, "it holds {dtype}, which xp has no dtype for");
        };
        expect_dtype::<Array<T>>(dtype)?;
        self.reader.seek(SeekFrom::Start(self.start + first as u64)).map_err(failed)?;
        let header =
            Header { dtype, swapped: false, fortran_order: false, shape, arrangement: None };
        Ok(Array::from_raw(read_elements(&mut self.reader, &header, Some((end - first) as u64))?))
    }
}

impl<R> fmt::Debug for SafetensorsReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SafetensorsReader({}, {:?})", self.title, self.names)
    }
}

/// A list of named arrays, to be written as a .safetensors file. They may differ in dtype and device. [`SafetensorsReader`] has
/// an example.
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is written until `save` or `write`"]
pub struct SafetensorsWriter<'a> {
    arrays: Vec<(String, ArrayView<'a, Dyn>)>,
    metadata: HashMap<String, String>,
}

impl<'a> SafetensorsWriter<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array to the list.
    pub fn array<T, O>(mut self, name: impl Into<String>, array: &'a ArrayBase<T, O>) -> Self {
        self.arrays.push((name.into(), array.view().into_dyn()));
        self
    }

    /// Sets one of the texts that the file has beside its arrays.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Writes the file, as [`ArrayBase::save_npy`] does.
    ///
    /// # Errors
    ///
    /// If the file cannot be written or replaced, two arrays have the same name, or one holds `Complex64`s or structs.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let (header, arrays) = self.laid_out().map_err(named)?;
        let new = Destination::open(path).map_err(failed).map_err(named)?;
        fill(BufWriter::new(&new.file), &header, arrays).map_err(named)?;
        new.commit().map_err(failed).map_err(named)
    }

    /// As [`save`](Self::save), to any writer, which it flushes.
    #[track_caller]
    pub fn write(&self, writer: impl Write) -> Result<()> {
        let (header, arrays) = self.laid_out()?;
        fill(writer, &header, arrays)
    }

    /// The header, and the arrays in the file's order. This finds every mistake in the list before a byte is written.
    fn laid_out(&self) -> Result<(Vec<u8>, Vec<ArrayView<'a, Dyn>>)> {
        // With the widest elements first, each array is aligned for a reader that maps the file.
        let mut arrays = self.arrays.clone();
        arrays.sort_by_key(|(_, array)| std::cmp::Reverse(array.dtype().size()));
        let (mut seen, mut infos, mut end) = (HashSet::new(), Vec::new(), 0usize);
        for (name, array) in &arrays {
            let Some(&(_, dtype)) = DTYPES.iter().find(|known| known.0 == array.dtype()) else {
                bail!(DType, "`{name}`: the safetensors format has no {}", array.dtype());
            };
            if name == RESERVED {
                bail!(Argument, "the safetensors format keeps the name `{name}` for itself");
            } else if !seen.insert(name) {
                bail!(Argument, "two arrays have the name `{name}`");
            }
            let first = end;
            end = end.saturating_add(array.len().saturating_mul(array.dtype().size()));
            infos.push((
                name.clone(),
                TensorInfo { dtype, shape: array.shape().into(), data_offsets: (first, end) },
            ));
        }
        let metadata = (!self.metadata.is_empty()).then(|| self.metadata.clone());
        let header = Metadata::new(metadata, infos)
            .map_err(|why| error!(Argument, "the arrays are too large: {why}"))?;
        let mut text = serde_json::to_vec(&header).expect("a header has only numbers and texts");
        text.resize(text.len().next_multiple_of(8), b' ');
        if text.len() as u64 > LONGEST_HEADER {
            bail!(
                Argument,
                "the names and the metadata take {} bytes, and the limit is {LONGEST_HEADER}",
                text.len()
            );
        }
        Ok((text, arrays.into_iter().map(|(_, array)| array).collect()))
    }
}

#[track_caller]
fn fill(mut writer: impl Write, header: &[u8], arrays: Vec<ArrayView<Dyn>>) -> Result<()> {
    writer
        .write_all(&(header.len() as u64).to_le_bytes())
        .and_then(|()| writer.write_all(header))
        .map_err(failed)?;
    for array in arrays {
        Outgoing::without_header(array).write(&mut writer)?;
    }
    writer.flush().map_err(failed)
}
