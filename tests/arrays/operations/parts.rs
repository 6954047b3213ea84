//! Several parts of one array at once.

use xp::{Array, ErrorKind, NewAxis, Result, Slice, s};

use crate::operations::counting;

#[test]
fn interleaved_views_are_written_together() -> Result<()> {
    let mut x = counting(&[2, 4]);
    let [mut even, odd] = x.multi_slice_mut([s![.., ..;2], s![.., 1..;2]])?;
    even += &odd;
    assert_eq!(x.to_vec()?, [1, 1, 5, 3, 9, 5, 13, 7]);

    let (mut left, right) = x.view_mut().split_at(-1, 3)?;
    left.assign(&right)?;
    assert_eq!(x.to_vec()?, [3, 3, 3, 3, 7, 7, 7, 7]);

    let (none, all) = x.view().split_at(0, 0)?;
    assert_eq!((none.shape(), all.shape()), (&[0, 4][..], &[2, 4][..]));
    Ok(())
}

#[test]
fn slices_are_refused_exactly_when_they_meet() -> Result<()> {
    const LEN: usize = 13;
    let mut x = counting(&[LEN]);
    let mut slices = Vec::new();
    for (start, end) in (0..=LEN).flat_map(|end| (0..=end).map(move |start| (start, end))) {
        for step in [1, 2, 3, 4, 6, -2, -5] {
            let slice = [Slice::from(start..end).step_by(step)];
            let members = x.slice(slice)?.to_vec()?.iter().fold(0, |bits, at| bits | 1 << at);
            slices.push((slice, members));
        }
    }
    for (first, its) in &slices {
        for (second, others) in &slices {
            let refused = x.multi_slice_mut([first, second]).is_err();
            assert_eq!(refused, its & others != 0, "{first:?} and {second:?}");
        }
    }
    Ok(())
}

#[test]
fn slices_meet_only_if_they_do_along_every_axis() -> Result<()> {
    let mut x = counting(&[3, 4]);
    let parts = x.multi_slice_mut([&s![0][..], &s![NewAxis, 1.., 0], &s![1.., 1..]])?;
    assert_eq!(parts.each_ref().map(|part| part.len()), [4, 2, 6]);

    let error = x.multi_slice_mut([&s![0][..], &s![1], &s![NewAxis, 1.., -1]]).unwrap_err();
    assert_eq!(error.to_string(), "`multi_slice_mut`: slices 1 and 2 of shape [3, 4] overlap");

    let mut windows = x.as_strided([2, 2], [1, 1], 0)?;
    assert_eq!(windows.multi_slice_mut([s![0], s![1]]).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(windows.view_mut().split_at(0, 1).unwrap_err().kind(), ErrorKind::Argument);
    Ok(())
}

#[test]
fn a_copy_within_sees_the_old_values() -> Result<()> {
    const LEN: i32 = 100_000;
    let mut x = Array::<i32>::arange(LEN as usize)?;
    x.copy_within(s![..-1], s![1..])?;
    assert!(x.to_vec()?.into_iter().eq([0].into_iter().chain(0..LEN - 1)));
    x.copy_within(s![..;-1], s![..])?;
    assert!(x.to_vec()?.into_iter().eq((0..LEN - 1).rev().chain([0])));

    let mut x = counting(&[3, 2]);
    x.copy_within(s![-1], s![..2])?;
    assert_eq!(x.to_vec()?, [4, 5, 4, 5, 4, 5]);
    Ok(())
}

#[test]
fn one_extent_can_be_left_open_and_any_index_type_slices() -> xp::Result<()> {
    use xp::REST;
    let x = counting(&[2, 6]);
    assert_eq!(x.t().to_owned()?.reshape([2, REST, 2])?.shape(), [2, 3, 2]);
    assert_eq!(counting(&[0, 4]).reshape([REST, 2])?.shape(), [0, 2]);
    let refusal = |shape: [usize; 2]| x.view().reshape(shape).unwrap_err().to_string();
    assert_eq!(
        refusal([5, REST]),
        "shape [2, 6] cannot become [5] and a `REST`: it has 12 elements"
    );
    assert_eq!(
        refusal([0, REST]),
        "shape [2, 6] cannot become [0] and a `REST`: it has 12 elements"
    );
    assert_eq!(refusal([REST, REST]), "only one extent of a new shape can be `REST`");
    let best = x.sum(1)?.argmax(..)?.item()?;
    assert_eq!(x.slice(s![best, 4u64..])?.to_vec()?, [10, 11]);
    Ok(())
}

#[test]
fn large_masks_pack_in_order() -> xp::Result<()> {
    let mut x = counting(&[3, 100_001]);
    let mask = xp::ops::eq(&x % 7, 0)?;
    let chosen = x.masked_select(&mask)?;
    assert!(chosen.to_vec()?.into_iter().eq((0..300_003).step_by(7)));
    let places = mask.nonzero()?;
    assert_eq!((&places[0] * 100_001 + &places[1]).cast::<i32>()?.to_vec()?, chosen.to_vec()?);
    x.masked_assign(&mask, -chosen)?;
    assert!(x.to_vec()?.into_iter().eq((0..300_003).map(|n| if n % 7 == 0 { -n } else { n })));
    Ok(())
}
