//! Arrays of structs in .npy and .npz files.

use std::path::PathBuf;

use xp::{Array, Dyn, ErrorKind, NpzReader, Result, Storable, bf16};

use crate::exchange::{fixture, refused, sample};

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Pair(u8, f64);

/// It has padding at two levels. `particles` in record.py gives the same values.
#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Particle {
    alive: bool,
    place: [f32; 3],
    r#type: i16,
    größen: [Pair; 2],
}

fn particles(count: usize) -> Vec<Particle> {
    let one = |at: usize| Particle {
        alive: at % 2 == 1,
        place: [0.0, 1.0, 2.0].map(|axis| axis + 0.5 * at as f32),
        r#type: -(at as i16 % 1000),
        größen: [Pair(at as u8, 0.25), Pair(7, at as f64)],
    };
    (0..count).map(one).collect()
}

#[test]
fn fields_are_found_by_name_in_any_layout() -> Result<()> {
    let mut archive = NpzReader::open(fixture("particles.npz"))?;
    for name in ["packed", "aligned", "reordered_big_fortran"] {
        let found: Array<Particle> = archive.by_name(name)?;
        assert_eq!((found.shape(), found.to_vec()?), (&[2, 3][..], particles(6)), "{name}");
    }
    Ok(())
}

/// tests/run names a folder, and has NumPy read what is written there.
#[test]
fn structs_load_again_without_their_padding() -> Result<()> {
    let temporary = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("XP_TEST_WRITTEN").map_or(temporary.path().into(), PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    Array::from_slice([2, 3], &particles(6))?.save_npy(folder.join("particles.npy"))?;

    // These take several pieces, whose size is no power of two.
    let (many, mut bytes) = (particles(70_000), Vec::new());
    Array::from_vec(many.clone())?.write_npy(&mut bytes)?;
    assert!((0..400).contains(&(bytes.len() - 33 * many.len())));
    assert!(Array::<Particle>::read_npy(&bytes[..])?.to_vec()? == many);
    Ok(())
}

#[test]
fn an_array_as_an_element_is_the_last_axis() -> Result<()> {
    let (rows, mut bytes) =
        (Array::<[[f32; 4]; 3]>::load_npy(fixture("big_endian.npy"))?, Vec::new());
    assert_eq!(
        (rows.shape(), rows.to_vec()?.concat().concat()),
        (&[2][..], sample::<f32>().to_vec()?)
    );
    rows.write_npy(&mut bytes)?;
    assert_eq!(bytes, std::fs::read(fixture("version_1.npy")).unwrap());
    Ok(())
}

fn file(descr: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), &[0; 64]]
        .concat()
}

#[test]
fn other_fields_are_refused_by_name() -> Result<()> {
    let pairs = |descr: &str| Array::<Pair>::read_npy(&file(descr, "(2,)")[..]);
    for (descr, cause) in [
        ("[('f0', '|u1'), ('f1', '<f4')]", "the field `f1` is float32 in the file, not float64"),
        (
            "[('f0', '|u1'), ('y', '<f8')]",
            "an element needs one field `f1`, and has [\"f0\", \"y\"] in the file",
        ),
        (
            "[('f0', '|u1'), ('f1', '<f8'), ('z', '<f8')]",
            "an element has the field \"z\" only in the file",
        ),
        (
            "[('f0', '|u1', (2,)), ('f1', '<f8')]",
            "the field `f0` has more axes in the file, of the shape [2]",
        ),
        (
            "[('f0', [('a', '|u1')]), ('f1', '<f8')]",
            "the field `f0` has fields in the file, and is no uint8",
        ),
        ("'<f8'", "an element has no fields in the file, where it is \"<f8\""),
    ] {
        refused(
            pairs(descr),
            ErrorKind::DType,
            &format!("it does not hold {}: {cause}", Pair::DTYPE),
        );
    }
    assert_eq!(pairs("[(('a title', 'f0'), '|u1'), ('f1', '<f8')]")?.to_vec()?, [Pair(0, 0.0); 2]);
    let huge =
        |padding: usize| pairs(&format!("[('f0', '|u1'), ('', '|V{padding}'), ('f1', '<f8')]"));
    refused(
        huge(usize::MAX),
        ErrorKind::Format,
        "its header is damaged: a field has an impossible size",
    );
    assert!(
        huge(1 << 60).unwrap_err().to_string().ends_with("bytes in the file, far more than 16")
    );
    assert!(huge(1 << 10).unwrap_err().to_string().starts_with("it is cut short"));
    refused(
        Array::<Dyn>::read_npy(&file(&"[('a', ".repeat(5000), "()")[..]),
        ErrorKind::Format,
        "its fields are nested more than 32 deep",
    );
    let message = Array::<[f32; 4]>::load_npy(fixture("fortran.npy")).unwrap_err().to_string();
    assert!(
        message.contains("it is in Fortran order, so its last axis is no [f32; 4]"),
        "{message}"
    );
    let narrow = Array::from_vec(vec![[bf16::ONE; 2]])?;
    refused(
        narrow.write_npy(Vec::new()),
        ErrorKind::DType,
        "xp cannot write bfloat16 in the .npy format; cast the array to float32",
    );
    Ok(())
}

#[test]
fn structs_are_taken_masked_and_scattered() -> Result<()> {
    let (all, mask) = (particles(4), xp::array![true, false, false, true]?);
    let mut x = Array::from_vec(all.clone())?;
    let taken = x.take(xp::array![-2, 1]?, 0)?;
    assert_eq!(
        (taken.to_vec()?, x.masked_select(&mask)?.to_vec()?),
        (vec![all[2], all[1]], vec![all[0], all[3]])
    );
    x.masked_assign(&mask, &taken)?;
    assert_eq!(x.to_vec()?, [2, 1, 2, 1].map(|at| all[at]));
    x.masked_assign(&mask, Array::from_slice([], &all[3..])?)?;
    x.scatter(xp::array![1]?, Array::from_slice(1, &all[..1])?, 0)?;
    assert_eq!(x.to_vec()?, [3, 0, 2, 3].map(|at| all[at]));
    Ok(())
}
