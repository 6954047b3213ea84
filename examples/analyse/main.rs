//! Explores a table: its principal components, clusters by k-means, quantiles and a histogram. It draws the clusters to a PNG.
//!
//! `analyse [TABLE.npy] [--clusters K] [--output FILE.png]`. The table has a row for each sample. Without one, it makes its own.

mod clusters;
mod picture;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use xp::{Array, DynArray, Rng, s};

const USAGE: &str = "usage: analyse [TABLE.npy] [--clusters K] [--output FILE.png]";

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Samples with 16 features, around 5 centres.
fn generated() -> xp::Result<Array<f32>> {
    let mut rng = Rng::new(7);
    let centres = rng.normal(0f32, 4.0, [5, 16])?;
    Ok(rng.choice(&centres, 20_000)? + rng.normal(0f32, 1.0, [20_000, 16])?)
}

/// The table's rows that have no missing value, less their mean.
fn centred(table: Array<f64>) -> Outcome<Array<f32>> {
    if table.ndim() != 2 || table.shape()[1] < 2 {
        return Err(format!(
            "the table needs two axes and at least two columns, not shape {:?}",
            table.shape()
        )
        .into());
    }
    let whole = table.masked_select(table.is_finite()?.all(1)?)?;
    let (rows, left_out) = (whole.shape()[0], table.shape()[0] - whole.shape()[0]);
    println!(
        "{rows} samples of {} features on {}; {left_out} rows with a NaN or an infinity are left out",
        table.shape()[1],
        table.device()
    );
    if rows < 2 {
        return Err("the table needs at least two rows of finite numbers".into());
    }
    // A large mean would cost single precision its digits.
    Ok((&whole - whole.mean(0)?).cast()?)
}

/// The coordinates of each sample along the first two principal components.
fn principal_plane(samples: &Array<f32>) -> Outcome<Array<f32>> {
    let (variances, directions) = samples.t().cov(1)?.eigh()?;
    let total = variances.sum(0)?.item()?;
    if !total.is_normal() {
        return Err(format!(
            "the table's variance is {total} in single precision, so it has no components"
        )
        .into());
    }
    let shares = (variances.flip(0)? * (100.0 / total)).to_vec()?;
    println!(
        "variance of the first components, in percent: {:.1?}",
        &shares[..shares.len().min(6)]
    );
    Ok(samples.matmul(directions.slice(s![.., -2..])?.flip(1)?)?)
}

fn describe(values: xp::ArrayView<f32>) -> xp::Result<()> {
    println!(
        "first component, at 5, 25, 50, 75 and 95 percent: {:.2?}",
        values.quantile([0.05, 0.25, 0.5, 0.75, 0.95], 0)?.to_vec()?
    );
    let (counts, edges) = values.histogram(12)?;
    let most = counts.max(0)?.item()?;
    for (count, edge) in counts.to_vec()?.into_iter().zip(edges.to_vec()?) {
        println!("{edge:10.2} {count:8} {}", "#".repeat((50 * count / most) as usize));
    }
    Ok(())
}

fn run() -> Outcome<()> {
    let (mut input, mut output, mut count) = (None, PathBuf::from("clusters.png"), 5);
    let mut args = std::env::args_os().skip(1);
    while let Some(arg) = args.next() {
        match arg.to_str() {
            Some("--output") => output = args.next().ok_or(USAGE)?.into(),
            Some("--clusters") => {
                count = args.next().and_then(|text| text.to_str()?.parse().ok()).ok_or(USAGE)?
            }
            Some(flag) if flag.starts_with('-') => return Err(USAGE.into()),
            _ if input.is_none() => input = Some(arg),
            _ => return Err(USAGE.into()),
        }
    }
    let table = match input {
        Some(path) => DynArray::load_npy(path)?,
        None => generated()?.into_dyn(),
    };
    if matches!(table.dtype(), xp::DType::C64 | xp::DType::C128) {
        return Err(format!("the table needs real numbers, not {}", table.dtype()).into());
    }
    let samples = centred(table.cast()?)?;
    if !(1..=samples.shape()[0]).contains(&count) {
        return Err(
            format!("there can be 1 to {} clusters, not {count}", samples.shape()[0]).into()
        );
    }
    let plane = principal_plane(&samples)?;
    describe(plane.slice(s![.., 0])?)?;
    let (labels, rounds) = clusters::k_means(&samples, count)?;
    println!("sizes of the clusters after {rounds} rounds: {}", labels.bincount(count)?.sorted(0)?);
    picture::draw(&plane, &labels, &output)
        .map_err(|why| format!("{}: {why}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|why| eprintln!("{why}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
