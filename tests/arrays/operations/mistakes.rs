//! What operations refuse, and in which words.

use std::panic::{self, AssertUnwindSafe};

use xp::{Array, Device, ErrorKind, MeshIndex, Pad, Result, Rng, array, ops, s};

use crate::operations::{counting, refused};

#[test]
fn shapes_are_named() -> Result<()> {
    let (mut x, mut four, empty) = (counting(&[2, 3]), counting(&[4]), counting(&[0, 2]));
    let (rows, columns) = (array![true, true]?, array![true, false, true]?);
    refused! { Shape:
        ops::add(&x, &four) =>
            "kernel `add`: `a` has shape [2, 3] and `b` has shape [4], which do not broadcast",
        ops::mul_assign(&mut four, counting(&[2, 1])) =>
            "kernel `mul`: the output `a` has shape [4], but the arguments broadcast to [2, 4]",
        x.assign(&four) => "`assign`: shape [4] does not broadcast to [2, 3]",
        x.fill(&four) => "`fill` takes one value, not shape [4]; `assign` takes that",
        x.full_like(&four) => "`full`: shape [4] does not broadcast to [2, 3]",
        x.copy_within(s![0], s![.., 0]) => "`copy_within`: shape [3] does not broadcast to [2]",
        x.broadcast_to(3) => "`broadcast_to`: shape [2, 3] does not broadcast to [3]",
        x.dot(&four) => "`dot`: axis 1 of shape [2, 3] and axis 0 of shape [4] differ",
        x.vdot(&four) => "`vdot`: shapes [2, 3] and [4] differ in their number of elements",
        xp::concatenate([&x, &empty], 0) =>
            "`concatenate`: shapes [2, 3] and [0, 2] differ outside axis 0",
        xp::concatenate([&x, &four], 1) =>
            "`concatenate`: shapes [2, 3] and [4] differ outside axis 1",
        xp::stack([&x, &four], 0) => "`stack`: shapes [2, 3] and [4] differ",
        x.pad([(1, 1); 3], Pad::Wrap) =>
            "`pad`: the widths [(1, 1), (1, 1), (1, 1)] are not one for each axis of shape [2, 3]",
        empty.pad([(1, 0)], Pad::Edge) =>
            "`pad`: axis 0 of shape [0, 2] has no elements to continue",
        x.pad_constant([(1, 1)], &four) => "`pad_constant` takes one value, not shape [4]",
        x.scatter_add(0, &four, 0) => "`scatter_add`: shape [4] does not broadcast to [3]",
        x.masked_select(&columns) =>
            "`masked_select`: shape [2, 3] does not begin with the mask's, [3]",
        x.masked_assign(&rows, counting(&[3, 3])) =>
            "`masked_assign`: shape [3, 3] does not broadcast to [2, 3]",
        counting(&[]).nonzero() => "`nonzero` needs an axis, and shape [] has none",
        empty.max(0) =>
            "kernel `max`: the reduced axes of shape [0, 2] have no elements, and there is no identity",
    }
    Ok(())
}

#[test]
fn axes_are_named() {
    let x = counting(&[2, 3]);
    refused! { Shape:
        x.sum(2) => "`sum`: axis 2 is out of range for shape [2, 3]",
        x.var([1, -1], 0) => "`var`: [1, -1] names axis 1 of shape [2, 3] twice",
        x.view().flip(-3) => "`flip`: axis -3 is out of range for shape [2, 3]",
        x.view().insert_axis(3) => "`insert_axis`: axis 3 is out of range for shape [2, 3]",
        x.view().squeeze(0) => "`squeeze`: axis 0 of shape [2, 3] does not have the extent 1",
        x.view().split_at(1, 4) => "`split_at`: 4 is out of range for axis 1 of shape [2, 3]",
        x.take(0, [0, 1]) => "`take` takes one axis or `..`, not [0, 1]",
    }
}

#[test]
fn values_are_named() {
    let mut rng = Rng::new(0);
    refused! { Argument:
        Array::range(0, 5, 0) => "`range`: steps of 0 do not lead from 0 to 5",
        Array::range(0.0, f64::NAN, 1.0) => "`range`: steps of 1.0 do not lead from 0.0 to NaN",
        xp::stack(Vec::<Array<u8>>::new(), 0) => "`stack` needs at least one array",
        rng.uniform(1.0, 1.0, 2) => "`uniform` cannot draw from 1.0 up to 1.0",
        rng.uniform(-3e38f32, 3e38, 2) => "`uniform` cannot draw from -3e38 up to 3e38",
        rng.normal(0.0, -1.0, 2) => "`normal` cannot draw with the standard deviation -1.0",
        rng.integers(3..3, 2) => "`integers` cannot draw from 3..3, which is empty",
    }
    assert_eq!(rng, Rng::new(0));
}

#[test]
fn dtypes_and_devices_are_named() -> Result<()> {
    #[derive(Clone, Copy, xp::Storable)]
    #[repr(C)]
    struct Pair(u8, u8);

    let (x, here) = (counting(&[2]), Device::current()?);
    let elsewhere = if here == Device::cpu() { "sim".parse()? } else { Device::cpu() };
    let far = elsewhere.scope(|| array![1, 2])?;
    refused! { DType:
        xp::concatenate([counting(&[2]).into_dyn(), array![1.0]?.into_dyn()], 0) =>
            "`concatenate`: the arrays hold int32 and float64; cast one",
        array![Pair(1, 2)]?.cast::<u8>() =>
            "`cast` cannot turn the struct arrays::operations::mistakes::dtypes_and_devices_are_named::Pair into uint8",
    }
    let apart = format!(
        "`stack`: the arrays are on {here} and {elsewhere}; arrays never move by themselves"
    );
    refused! { Device: xp::stack([&x, &far], 0) => &apart[..], }
    assert_eq!(ops::add(counting(&[2]), &far).unwrap_err().kind(), ErrorKind::Device);
    Ok(())
}

#[test]
fn absurd_sizes_are_errors() -> Result<()> {
    let x = counting(&[2]);
    let long = x.slice(s![..1])?;
    let long = long.broadcast_to(1 << 57)?;
    let outcomes = [
        x.pad([(usize::MAX, usize::MAX)], Pad::Wrap).map(drop),
        x.broadcast_to([usize::MAX, 2]).map(drop),
        xp::concatenate(vec![&long; 200], 0).map(drop),
        xp::concatenate(vec![&long; 200], ..).map(drop),
        xp::meshgrid([&long, &long], MeshIndex::IJ).map(drop),
        Array::range(0, u64::MAX, 1).map(drop),
        Array::range(0.0, 1e300, 1.0).map(drop),
        Array::linspace(0.0, 1.0, usize::MAX).map(drop),
        Array::<u8>::eye(usize::MAX).map(drop),
        counting(&[1; 64]).insert_axis(0).map(drop),
    ];
    assert_eq!(outcomes.map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::Shape; 10]);
    assert_eq!(x.roll(isize::MIN, 0)?.to_vec()?, [0, 1]);
    assert_eq!(Array::<i32>::shifted_eye([1, 1], isize::MIN)?.item()?, 0);
    Ok(())
}

#[test]
fn operators_panic_with_the_message() {
    let (x, y) = (counting(&[2]), counting(&[3]));
    let payload = panic::catch_unwind(AssertUnwindSafe(|| &x - &y)).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&ops::sub(&x, &y).unwrap_err().to_string()));
}

#[test]
fn a_forbidden_copy_is_placed_in_the_callers_file() -> Result<()> {
    let (x, mask) = (counting(&[2]), array![true, true]?);
    let copies: [&dyn Fn() -> Result<()>; 5] = [
        &|| array![1].map(drop),
        &|| x.nonzero().map(drop),
        &|| x.masked_select(&mask).map(drop),
        &|| x.to_owned()?.masked_assign(&mask, &x),
        &|| ops::allclose(&x, &x, Default::default()).map(drop),
    ];
    for copy in copies {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| xp::assert_no_transfers(copy)));
        let message = outcome.unwrap_err().downcast::<String>().unwrap();
        assert_eq!(message.matches(file!()).count(), 2, "{message}");
    }
    Ok(())
}
