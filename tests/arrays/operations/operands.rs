//! How operands are typed, whose memory a result takes, where it lies, and how exact it is.

use xp::ops::{self, Tolerance};
use xp::{Array, Complex32, Device, Float, Graph, KeepDims, Pad, Result, array, f16, s};

use crate::operations::counting;

#[test]
fn literals_take_the_arrays_type() -> Result<()> {
    let x: Array<f32> = array![1.0, 2.0]?;
    assert_eq!((2.0 * &x).to_vec()?, [2.0, 4.0]);
    assert_eq!((1.0 - (&x / 2.0 + x.view()) * 2.0).to_vec()?, [-2.0, -5.0]);
    assert_eq!(ops::sub(2.0, &x)?.to_vec()?, [1.0, 0.0]);
    assert_eq!(ops::where_(ops::gt(&x, 1.5)?, &x, 0.0)?.to_vec()?, [0.0, 2.0]);

    let mut z = &x * Complex32::I;
    z *= 2.0;
    z += &x;
    assert_eq!((0.5 * z).to_vec()?, [Complex32::new(0.5, 1.0), Complex32::new(1.0, 2.0)]);

    let bytes: Array<u8> = array![1, 200]?;
    assert_eq!((100 + &bytes).to_vec()?, [101, 44]);
    assert_eq!((&bytes / 8).to_vec()?, [0.125f64, 25.0]);
    Ok(())
}

#[test]
fn generic_code_keeps_its_float() -> Result<()> {
    fn standardised<T: Float>(x: &Array<T>) -> Result<Array<T>> {
        let mut centred = x - x.mean(KeepDims(1))?;
        centred /= x.var(KeepDims(1), 0)?.sqrt()?;
        Ok(-centred.abs()? * T::of(2.0) + x.sum(..)?)
    }
    assert_eq!(standardised(&array![[1.0f32, 3.0], [0.0, 8.0]]?)?.to_vec()?, [10.0; 4]);
    Ok(())
}

#[test]
fn literals_nest() -> Result<()> {
    let cube = array![[[1, 2, 3]], [[4, 5, 2 * 3,],],]?;
    assert_eq!((cube.shape(), cube.to_vec()?), (&[2, 1, 3][..], vec![1, 2, 3, 4, 5, 6]));
    let (none, rows): (Array<f16>, Array<bool>) = (array![]?, array![[], []]?);
    assert_eq!((none.shape(), rows.shape()), (&[0][..], &[2, 0][..]));
    Ok(())
}

#[test]
fn numbers_alone_give_an_array_without_axes() -> Result<()> {
    let sum = ops::add(2, 3)?;
    assert_eq!((sum.ndim(), sum.item()?), (0, 5));
    assert_eq!(ops::where_(false, 2, 3)?.item()?, 3);
    assert!(ops::allclose(1.0, 1.000_001, Tolerance::default())?);
    assert_eq!(xp::stack([2, 3], 0)?.to_vec()?, [2, 3]);
    assert_eq!(Array::full(2, &sum)?.to_vec()?, [5, 5]);
    Ok(())
}

#[test]
fn an_owned_operand_lends_its_memory() -> Result<()> {
    let row = counting(&[3]);
    let x = counting(&[2, 3]);
    let address = x.as_ptr();
    let x = -(10 - (&row - (x + &row) * 2));
    assert_eq!((x.as_ptr(), x.to_vec()?), (address, vec![-10, -13, -16, -16, -19, -22]));

    // The left one is too small.
    let x = row + x;
    assert_eq!((x.as_ptr(), x.to_vec()?), (address, vec![-10, -12, -14, -16, -18, -20]));
    Ok(())
}

#[test]
fn other_operands_keep_theirs() -> Result<()> {
    let mut x = counting(&[2, 2]);
    let sums = [&x + 1, x.view() + 1, x.view_mut() + 1];
    assert!(sums.iter().all(|sum| sum.as_ptr() != x.as_ptr()));
    assert_eq!(x.to_vec()?, [0, 1, 2, 3]);

    let sum = x.transpose() + 1;
    assert_eq!((sum.strides(), sum.to_vec()?), (&[2, 1][..], vec![1, 3, 2, 4]));
    assert_eq!((array![1i64, 2]? / 2).to_vec()?, [0.5, 1.0]);
    assert_eq!((counting(&[2]) + counting(&[1, 2])).shape(), [1, 2]);
    assert_eq!((counting(&[2]).as_strided([2, 2], [0, 1], 0)? + sum).to_vec()?, [1, 4, 2, 5]);
    Ok(())
}

#[test]
fn results_lie_where_their_operands_do() -> Result<()> {
    let (x, here) = (counting(&[3]), Device::current()?);
    let elsewhere = if here == Device::cpu() { "sim".parse()? } else { Device::cpu() };
    let results = elsewhere.scope(|| -> Result<_> {
        Ok([
            1 + &x,
            x.zeros_like()?,
            x.ones_like()?,
            Array::full([2, 3], &x)?,
            x.take(1, 0)?,
            x.roll(1, ..)?,
            x.pad([(1, 1)], Pad::Edge)?,
            x.masked_select(ops::gt(&x, 0)?)?,
            xp::concatenate([&x, &x], 0)?,
        ])
    })?;
    assert_eq!(results.map(|result| result.device()), [here; 9]);
    Ok(())
}

#[test]
fn only_what_must_copies_to_the_host() -> Result<()> {
    let (mut x, at) = (array![1.0f32, 2.0, 3.0]?, array![0, -1]?);
    let total = xp::assert_no_transfers(|| -> Result<_> {
        let step = x.dot(&x)? / Array::scalar(7.0)?;
        x *= &step;
        x.scatter_add(&at, 1.0, 0)?;
        x.masked_assign(ops::gt(&x, 5.0)?, &step)?;
        x.pad_constant([(1, 0)], &step)?.take(&at, 0)?.sum(..)
    })?;
    assert_eq!((x.to_vec()?, total.item()?), (vec![3.0, 4.0, 2.0], 4.0));
    Ok(())
}

#[test]
fn a_graph_replays_them_and_lends_nothing() -> Result<()> {
    let (mut x, at) = (array![1.0f32, 5.0]?, array![1, 2]?);
    let work = |x: &Array<f32>| {
        let padded = x.pad([(1, 1)], Pad::Reflect)? * x.std(.., 0)?;
        Ok(padded.take(&at, 0)? + Array::<f32>::eye(2)?.dot(Array::linspace(0.0f32, 1.0, 2)?)?)
    };
    assert_eq!(work(&x)?.to_vec()?, [2.0, 11.0]);
    let (graph, result) = Graph::capture(|| work(&x))?;
    x *= 2.0;
    graph.replay()?;
    assert_eq!(result.to_vec()?, [8.0, 41.0]);

    let negated = -x;
    graph.replay()?;
    assert_eq!((negated.to_vec()?, result.to_vec()?), (vec![-2.0, -10.0], vec![8.0, 41.0]));
    Ok(())
}

#[test]
fn long_reductions_keep_their_digits() -> Result<()> {
    const LEN: usize = 300_000;
    // The mean of the squares less the square of the mean would leave nothing of this.
    let x = Array::<f32>::arange(LEN)? % 2.0 + 10_000.0;
    assert!((x.var(.., 0)?.item()? - 0.25).abs() < 1e-4);

    let ones = Array::<f16>::ones(LEN)?;
    assert_eq!(ones.mean(..)?.item()?, f16::ONE);
    assert_eq!(ones.slice(s![..60_000])?.sum(..)?.item()?, f16::from_f32(60_000.0));

    let mut x = x;
    x.slice_mut(s![200_001..;1000])?.fill(f32::NAN)?;
    assert_eq!(x.argmin(..)?.item()?, 200_001);
    assert_eq!(x.slice(s![..200_000])?.argmax(..)?.item()?, 1);
    assert_eq!(ops::gt(&x, 10_000.0)?.sum(..)?.item()?, LEN as i64 / 2 - 100);
    Ok(())
}

#[test]
fn long_arrays_take_the_wide_schedules() -> Result<()> {
    const LEN: usize = 300_003;
    let mut x = Array::<i16>::arange(LEN)?;
    let mask = ops::eq(&x % 3, 0)?;
    x.masked_assign(&mask, -7)?;
    let expected = (0..LEN).map(|at| at as i16).map(|n| if n % 3 == 0 { -7 } else { n });
    assert!(x.to_vec()?.into_iter().eq(expected));

    let indices = mask.nonzero()?.remove(0);
    let chosen = (0..LEN as i64).filter(|&at| at as i16 % 3 == 0);
    assert!(indices.to_vec()?.into_iter().eq(chosen));
    assert_eq!(x.take(&indices, 0)?.to_vec()?, vec![-7; indices.len()]);

    let mut bins = Array::<i16>::zeros(8)?;
    bins.scatter_add(indices & 7, 1, 0)?;
    assert_eq!(bins.sum(..)?.item()?, mask.count_nonzero(..)?.item()?);
    Ok(())
}
