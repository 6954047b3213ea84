//! Histograms, distributions and contractions at sizes that are too large to record, and the mistakes in such calls.

use xp::{Array, Bins, Choice, ErrorKind, Result, Rng, Side, array, bf16, einsum, f16, ops, s};

use super::{counting, refused};
use crate::common::assert_shows;

#[test]
fn a_histogram_agrees_with_its_own_edges() -> Result<()> {
    let x = Rng::new(3).normal(1000.0f32, 0.01, 70_001)?;
    for bins in [1, 100, 5000] {
        let (counts, edges) = x.histogram(bins)?;
        let (edges, mut expected) = (edges.to_vec()?, vec![0; bins]);
        for value in x.to_vec()? {
            expected[edges[1..bins].partition_point(|&edge| edge <= value)] += 1;
        }
        assert!(edges.is_sorted() && counts.to_vec()? == expected, "{bins} bins");
    }
    let (counts, edges) = array![f64::MIN, 1.0, f64::MAX]?.histogram(2)?;
    assert_eq!((counts.to_vec()?, edges.to_vec()?), (vec![1, 2], vec![f64::MIN, 0.0, f64::MAX]));
    Ok(())
}

#[test]
fn means_and_norms_that_skip_or_scale_stay_in_range() -> Result<()> {
    let x = array![3e38f32, f32::NAN, 1e38]?;
    assert_eq!(x.nanmean(0)?.item()?, 2e38);
    assert!((x.nanstd(0, 0)?.item()? / 1e38 - 1.0).abs() < 1e-6);
    assert_eq!(Array::full(8, 1e300f64)?.vector_norm(3.0, 0)?.item()?, 2e300);
    assert_eq!(
        Array::full(5000, f16::MAX)?.segment_mean(Array::<u8>::zeros(5000)?, 1)?.item()?,
        f16::MAX
    );
    assert_eq!(Array::full(2, f32::NAN)?.nanargmax(0)?.item()?, 0);
    Ok(())
}

#[test]
fn literals_and_integers_go_with_floats() -> Result<()> {
    let mut x = array![f16::from_f32(0.1), f16::from_f32(30_000.0)]?;
    assert_eq!((x.eq(0.1)?.to_vec()?, x.clip(None, 1.0)?.get([1])?), (vec![true, false], f16::ONE));
    assert_eq!((&x * 1e-8).get([1])?, f16::from_f32(3e-4));
    x /= 3.0;
    assert_eq!((1.0 - x).get([1])?, f16::from_f32(-10_000.0));
    assert_eq!((array![bf16::ONE]? * 2 + 0.5).item()?, bf16::from_f32(2.5));

    let mut y = array![16_777_216f32, -3.0]?;
    assert_eq!(y.lt(array![16_777_217i32, -3]?)?.to_vec()?, [true, false]);
    assert_eq!(y.matmul(array![0i8, -2]?)?.item()?, 6.0);
    assert_eq!(ops::where_(y.lt(0.0)?, &y, 7)?.to_vec()?, [7.0, -3.0]);
    y *= y.lt(0.0)?;
    assert_eq!((y / array![1u64, 2]?).to_vec()?, [0.0, -1.5]);
    assert_eq!((array![3i32]? * 0.5).item()?, 1.5f64);
    Ok(())
}

#[test]
fn an_ellipsis_takes_the_other_axes() -> Result<()> {
    let x = counting(&[2, 3, 4]);
    assert_eq!(x.slice(s![1, ..., xp::NewAxis, -1])?.to_vec()?, [15, 19, 23]);
    assert_eq!((x.slice(s![...])?.shape(), x.slice(s![0, 1, ..., 2])?.item()?), (x.shape(), 6));
    Ok(())
}

/// Contracted from the left, the first two operands would give 2^40 elements.
#[test]
fn einsum_avoids_a_huge_partial_result() -> Result<()> {
    let x = Array::<f32>::ones(1 << 20)?;
    assert_eq!(einsum("i,j,i,j", [&x; 4])?.item()?, 2f32.powi(40));
    assert_eq!(einsum("i,j,i,j,i,j,i,j,i,j,i,j", [&x; 12])?.item()?, 2f32.powi(40));
    Ok(())
}

#[test]
fn einsum_never_gives_its_operand_back() -> Result<()> {
    let x = counting(&[2]);
    einsum("i", [&x])?.fill(9)?;
    assert_eq!(x.to_vec()?, [0, 1]);
    Ok(())
}

#[test]
fn draws_have_their_distributions_moments() -> Result<()> {
    const COUNT: usize = 40_000;
    let mut rng = Rng::new(11);
    let cases: [(Array<f64>, f64, f64); 12] = [
        (rng.bernoulli(0.3, COUNT)?.cast()?, 0.3, 0.21),
        (rng.binomial(1000, 0.2, COUNT)?.cast()?, 200.0, 160.0),
        (rng.poisson(40.0, COUNT)?.cast()?, 40.0, 40.0),
        (rng.geometric(0.2, COUNT)?.cast()?, 5.0, 20.0),
        (rng.exponential(3.0, COUNT)?, 3.0, 9.0),
        (rng.gamma(0.5, 2.0, COUNT)?, 1.0, 2.0),
        (rng.beta(2.0, 6.0, COUNT)?, 0.25, 1.0 / 48.0),
        (rng.chi_squared(5.0, COUNT)?, 5.0, 10.0),
        (rng.student_t(10.0, COUNT)?, 0.0, 1.25),
        (rng.lognormal(0.0, 0.25, COUNT)?, 1.03174, 0.06865),
        (rng.laplace(1.0, 2.0, COUNT)?, 1.0, 8.0),
        (rng.gumbel(1.0, 2.0, COUNT)?, 2.15443, 6.57974),
    ];
    for (at, (x, mean, variance)) in cases.into_iter().enumerate() {
        let found = (x.mean(0)?.item()?, x.var(0, 1)?.item()?);
        assert!(
            (found.0 - mean).abs() < 4.0 * (variance / COUNT as f64).sqrt()
                && (found.1 / variance - 1.0).abs() < 0.08,
            "{at}: {found:?}"
        );
    }
    Ok(())
}

#[test]
fn choices_follow_their_weights() -> Result<()> {
    let (mut rng, rows, weights) =
        (Rng::new(5), Array::<u8>::arange(4)?, array![1.0f32, 0.0, 6.0, 3.0]?);
    let counts =
        rng.choice(&rows, Choice::from(10_000).weighted(&weights))?.bincount(4)?.to_vec()?;
    assert!(
        counts[1] == 0 && (counts[0] - 1000).abs() < 120 && (counts[2] - 6000).abs() < 200,
        "{counts:?}"
    );

    let (mut firsts, mut orders) = ([0i32; 4], std::collections::HashSet::new());
    for _ in 0..300 {
        let mut drawn = rng.choice(&rows, Choice::distinct(3).weighted(&weights))?.to_vec()?;
        firsts[usize::from(drawn[0])] += 1;
        drawn.sort_unstable();
        assert_eq!(drawn, [0, 2, 3]);
        orders.insert(rng.permutation(4)?.to_vec()?);
    }
    assert!(
        (firsts[2] - 180).abs() < 35 && (firsts[0] - 30).abs() < 21 && orders.len() == 24,
        "{firsts:?}"
    );
    Ok(())
}

#[test]
fn the_device_finds_impossible_values() -> Result<()> {
    let (x, mut rng) = (array![2.0f32, 1.0, f32::NAN]?, Rng::new(1));
    let failure = |result: Result<Array<f32>>| {
        let error = result.and_then(|array| array.to_vec()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        error.to_string()
    };
    let two = x.slice(s![..2])?;
    assert_shows(
        &failure(x.histogram(2).map(|both| both.1)),
        "the elements go from NaN to NaN; give the histogram a finite range",
    );
    assert_shows(
        &failure(x.histogram(&two).and_then(|both| both.0.cast())),
        "ascending order, but 1 follows 2",
    );
    assert_shows(&failure(x.interp(&two, &two)), "ascending order, but 1 follows 2");
    assert_shows(
        &failure(two.segment_max(array![0, 5]?, 2)),
        "index 5 is out of range for length 2",
    );
    assert_shows(&failure(rng.exponential(-1.0, 2)), "cannot have the scale -1");
    assert_shows(
        &failure(rng.choice(&x, Choice::from(1).weighted(&x))),
        "cannot have the weight NaN",
    );
    assert_shows(
        &failure(rng.choice(&two, Choice::distinct(2).weighted(&array![0.0f32, 1.0]?))),
        "needs 2 positive weights, and has 1",
    );
    Ok(())
}

#[test]
fn mistakes_name_their_cause() -> Result<()> {
    #[derive(Clone, Copy, xp::Storable)]
    #[repr(C)]
    struct Padded(u8, u16);

    let (x, line, mut rng) = (counting(&[2, 3]), array![1, -4]?, Rng::new(1));
    refused! { Shape:
        x.get([0]) => "`get` needs one index for each axis of shape [2, 3]; `slice` takes others",
        x.get([0, 3]) => "3 is out of range for axis 1 of shape [2, 3]",
        x.slice(s![..., 0, ...]) => "a slice can have only one `...`",
        line.tril(0) => "`tril` needs two axes, not shape [2]",
        x.matrix_power(2) => "`matrix_power` needs square matrices, not shape [2, 3]",
        x.view().move_axes([0, 1], 0) => "`move_axes`: the axes [0, 1] need as many places, and not [0]",
        x.topk(4, 1) => "`topk` cannot take 4 elements of 3, in shape [2, 3]",
        x.partition(-3, 0) => "`partition`: index -3 is out of range for length 2",
        x.searchsorted(1, Side::Left) => "`searchsorted`: the array must have one axis, not shape [2, 3]",
        x.segment_sum(array![0, 0, 0]?, 1) => "`segment_sum`: shape [2, 3] does not begin with that of the groups, [3]",
        x.repeat_each(array![u64::MAX, 2]?, 0) => "`repeat_each`: the counts add up to more than an array can have",
        x.cross(&x, 0) => "`cross` needs the extent 3 along axis 0, not shape [2, 3]",
        x.vecdot(&line, -1) => "`vecdot`: shapes [2, 3] and [2] differ along axis -1",
        x.tensordot(&x, 0, 1) => "`tensordot`: axes [0] of shape [2, 3] and axes [1] of shape [2, 3] differ",
        xp::broadcast_shapes([[2], [3]]) => "shapes [2] and [3] do not broadcast",
        einsum("i", [&x]) => "`einsum`: the subscripts \"i\" do not name each axis of shape [2, 3]",
        einsum("ii", [&x]) => "`einsum`: `i` has the extents 2 and 3, in the shapes [[2, 3]]",
        einsum("ij,j", [&x, &line]) => "`einsum`: `j` has the extents 3 and 2, in the shapes [[2, 3], [2]]",
        einsum("i...->i", [&x]) => "`einsum`: the operands of \"i...->i\" have axes under `...`, so the result needs a `...` too",
        x.view().reinterpret::<i64>() => "`reinterpret`: shape [2, 3] and strides [3, 1] of int32 do not give whole elements of \
            int64 along the last axis; if that axis has the bytes, call `to_owned` first",
    }
    refused! { Argument:
        x.quantile([0.5, f64::NAN], 0) => "`quantile` takes shares from 0 to 1, not NaN",
        x.histogram(0) => "`histogram` needs at least one bin",
        x.histogram(Bins::Within(2, [1.0, 0.0])) => "`histogram`: the edges of float64 cannot go from 1 up to 0",
        line.bincount(0) => "`bincount` takes no negative numbers, and was given -4",
        x.repeat_each(&line, 0) => "`repeat_each` takes no negative numbers, and was given -4",
        rng.choice(&x, Choice::distinct(3)) => "`choice` cannot draw 3 distinct rows from 2",
        einsum("ij,jk", [&x]) => "`einsum`: \"ij,jk\" is for 2 operands, but it was given 1",
        einsum("iä", [&x]) => "`einsum`: 'ä' in the subscripts \"iä\" is no letter from a to z, nor part of their one `...`",
        einsum("ij->ik", [&x]) => "`einsum`: the result of \"ij->ik\" has `k`, which it must have once, and an operand too",
        einsum("", [&x; 65]) => "`einsum` has 65 operands, and the limit is 64",
    }
    assert_shows(&x.view().reinterpret::<Padded>().unwrap_err().to_string(), "which has padding");
    assert!(
        x.tile([usize::MAX, 2]).is_err()
            && x.repeat(usize::MAX, 0).is_err()
            && line.diag(isize::MIN).is_err()
    );
    Ok(())
}
