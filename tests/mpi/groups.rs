//! Groups: over NCCL where the ranks are on a GPU, and otherwise over MPI.

use xp::ErrorKind::{Argument, DType, Shape};
use xp::group::{Group, GroupId, Op};
use xp::mpi::Comm;
use xp::{Array, Complex, Device, Element, Graph, Result, Stream, bf16, f8e4m3, f8e5m2, f16, s};

use crate::common::gpu::slow;
use crate::messages::LONG;
use crate::{Particle, counting, refused};

const OPS: [Op; 4] = [Op::Sum, Op::Prod, Op::Min, Op::Max];

pub fn group(world: &Comm) -> Result<Group> {
    let group = Group::new(world)?;
    assert_eq!(group.uses_nccl(), group.device().to_string().starts_with("cuda"));
    assert_eq!(
        (group.rank(), group.size(), group.device()),
        (world.rank(), world.size(), Device::current()?)
    );
    Ok(group)
}

/// In text a NaN equals itself. The sign of a zero is left out, since a product's depends on its formula.
fn text<T: Element>(values: &[T]) -> String {
    format!("{values:?}").replace("-0.0", "0.0")
}

/// Each pair of `values` meets in a reduction, in both orders. MPI's own calls, on the host, give the answers.
fn agrees<T: Element>(world: &Comm, group: &Group, values: &[T]) -> Result<()> {
    let (rank, count) = (group.rank(), values.len());
    let of_rank = |rank: usize| -> Vec<T> {
        (0..2 * count * count)
            .map(|at| values[[at, at / count + at / count / count][rank] % count])
            .collect()
    };
    let (own, shape, half) = (of_rank(rank), [2, count * count], count * count);
    let (x, on_host) =
        (Array::from_slice(shape, &own)?, Device::cpu().scope(|| Array::from_slice(shape, &own))?);
    let same = |found: &Array<T>, wanted: &[T], call: &str| -> Result<()> {
        assert_eq!(text(&found.to_vec()?), text(wanted), "{call} of {}", T::DTYPE);
        Ok(())
    };
    for op in OPS {
        let (wanted, mut y) =
            (world.all_reduce(&on_host, op)?.to_vec()?, Array::from_slice(shape, &own)?);
        same(&group.all_reduce(&x, op)?, &wanted, &format!("all_reduce {op:?}"))?;
        same(
            &group.reduce_scatter(&x, op)?,
            &wanted[rank * half..][..half],
            &format!("reduce_scatter {op:?}"),
        )?;
        group.all_reduce_in_place(&mut y, op)?;
        same(&y, &wanted, &format!("all_reduce_in_place {op:?}"))?;
    }
    same(&group.all_gather(&x)?, &[of_rank(0), of_rank(1)].concat(), "all_gather")?;
    same(
        &group.all_to_all(&x)?,
        &[0, 1].map(|from| of_rank(from)[rank * half..][..half].to_vec()).concat(),
        "all_to_all",
    )?;
    let mut y = Array::from_slice(shape, &own)?;
    group.broadcast(&mut y, 1)?;
    same(&y, &of_rank(1), "broadcast")?;
    group.send_receive(&x, 1 - rank, &mut y, 1 - rank)?;
    same(&y, &of_rank(1 - rank), "send_receive")?;
    same(&x, &own, "the input")
}

pub fn a_group_agrees_with_mpi_for_every_dtype(world: &Comm) -> Result<()> {
    let group = group(world)?;
    macro_rules! integers {
        ($($ty:ty),*) => {$(agrees(world, &group, &[<$ty>::MIN, <$ty>::MAX, 0, 1, 3, <$ty>::MAX / 2 + 1])?;)*};
    }
    integers!(i8, i16, i32, i64, u8, u16, u32, u64);
    agrees(world, &group, &[false, true])?;

    let floats = [1.5, -2.0, -0.375, 0.0, 256.0, 1e-40, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    macro_rules! floats {
        ($($ty:ty),*) => {$(agrees(world, &group, &floats.map(<$ty>::of))?;)*};
    }
    floats!(f8e4m3, f8e5m2, f16, bf16, f32, f64);

    let numbers =
        [(1.0, 2.0), (1.0, -1.0), (-3.0, 0.5)].map(|(re, im)| Complex::<f64>::new(re, im));
    agrees(world, &group, &numbers)?;
    agrees(world, &group, &numbers.map(Element::cast::<Complex<f32>>))
}

pub fn a_group_takes_any_layout(world: &Comm) -> Result<()> {
    let group = group(world)?;
    let (rank, size) = (group.rank(), group.size());
    let total = |at: usize| (size * at + size * (size - 1) / 2) as i32;
    for shape in [&[][..], &[0], &[3, 0], &[2, 3], &[LONG]] {
        let (x, stacked) = (counting(rank, shape)?, [&[size], shape].concat());
        let (sum, all, len) = (group.all_reduce(&x, Op::Sum)?, group.all_gather(&x)?, x.len());
        assert_eq!((sum.shape(), all.shape(), all.device()), (shape, &stacked[..], x.device()));
        assert!(sum.to_vec()?.into_iter().eq((0..len).map(total)));
        assert!(
            all.to_vec()?
                .into_iter()
                .eq((0..size).flat_map(|from| from as i32..(from + len) as i32))
        );

        let (parts, own) = (counting(rank, &stacked)?, rank * len..(rank + 1) * len);
        let (part, turned) = (group.reduce_scatter(&parts, Op::Sum)?, group.all_to_all(&parts)?);
        assert_eq!((part.shape(), turned.shape()), (shape, &stacked[..]));
        assert!(part.to_vec()?.into_iter().eq(own.clone().map(total)));
        assert!(
            turned
                .to_vec()?
                .into_iter()
                .eq((0..size).flat_map(|from| own.clone().map(move |at| (from + at) as i32)))
        );

        let mut y = counting(9, shape)?;
        group.send_receive(&x, (rank + 1) % size, &mut y, (rank + size - 1) % size)?;
        assert!(y.to_vec()? == counting((rank + size - 1) % size, shape)?.to_vec()?);
    }

    let mut matrix = counting(rank, &[3, 4])?;
    assert_eq!(
        group.reduce_scatter(&matrix.slice(s![.., 3])?, Op::Max)?.item()?,
        (4 * rank + 3 + size - 1) as i32
    );
    group.all_reduce_in_place(&mut matrix.slice_mut(s![.., 1])?, Op::Sum)?;
    group.broadcast(&mut matrix.slice_mut(s![.., 2])?, 0)?;
    let [first, mut last] = matrix.multi_slice_mut([s![.., 0], s![.., 3]])?;
    group.send_receive(&first, rank, &mut last, rank)?;
    let wanted =
        [0, 4, 8].map(|at| [(at + rank) as i32, total(at + 1), at as i32 + 2, (at + rank) as i32]);
    assert_eq!(matrix.to_vec()?, wanted.as_flattened());

    // These four numbers do not divide among the ranks.
    let z =
        Array::from_slice([2, 2], &[1.0, 2.0, 3.0, 4.0].map(|re| Complex::new(re, rank as f32)))?;
    let greatest = [1.0, 3.0, 2.0, 4.0].map(|re| Complex::new(re, (size - 1) as f32));
    assert_eq!(group.all_reduce(&z.t(), Op::Max)?.to_vec()?, greatest);

    let particle = |id: usize| Particle { position: [0.5, -1.0], id: id as u32 };
    let all = group.all_gather(&Array::from_slice([], &[particle(rank)])?)?;
    assert!(all.to_vec()?.into_iter().eq((0..size).map(particle)));
    Ok(())
}

#[xp::fuse]
fn increment(x: &mut i32) {
    *x += 1;
}

pub fn a_groups_calls_are_ordered_and_captured(world: &Comm) -> Result<()> {
    let group = group(world)?;
    let (rank, other) = (group.rank(), 1 - group.rank());
    let (mut x, mut heard) = (counting(10 * rank, &[2])?, counting(0, &[2])?);

    // One rank's combined call meets two plain ones, in either order.
    for (sends_first, len) in [(false, 2), (true, 2), (false, 1 << 22), (true, 1 << 22)] {
        let (x, mut heard) = (counting(10 * rank, &[len])?, counting(0, &[len])?);
        match (rank, sends_first) {
            (0, _) => group.send_receive(&x, 1, &mut heard, 1),
            (_, true) => group.send(&x, 0).and_then(|()| group.receive(&mut heard, 0)),
            (_, false) => group.receive(&mut heard, 0).and_then(|()| group.send(&x, 0)),
        }?;
        assert!(heard.to_vec()? == counting(10 * other, &[len])?.to_vec()?);
    }

    let (graph, (sum, all)) = Graph::capture(|| {
        increment(&mut x)?;
        group.send_receive(&x, other, &mut heard, other)?;
        Ok((group.all_reduce(&x, Op::Sum)?, group.all_gather(&heard)?))
    })?;
    for round in 1..4 {
        graph.replay()?;
        assert_eq!(group.all_reduce(&sum, Op::Max)?.to_vec()?, [10 + 2 * round, 12 + 2 * round]);
        assert_eq!(all.to_vec()?, [10, 11, 0, 1].map(|start| start + round));
    }

    if group.uses_nccl() {
        // The calls return while the GPU is still at the kernel before them, which is on another stream.
        let (slow, aside) = (slow(), Stream::new(group.device())?);
        let mut late = x.to_owned()?;
        (0..20).try_for_each(|_| aside.scope(|| slow.call(&late)).map(|next| late = next))?;
        let sum = group.all_reduce(&late, Op::Sum)?;
        group.send_receive(&sum, other, &mut heard, other)?;
        assert!(!aside.record()?.is_done()?, "the host has waited");
        assert_eq!(heard.to_vec()?, [56, 58]);
    }
    // A graph keeps the link.
    drop(group);
    graph.replay()?;
    assert_eq!(sum.to_vec()?, [18, 20]);
    Ok(())
}

pub fn a_group_refuses_what_cannot_work(world: &Comm) -> Result<()> {
    let group = group(world)?;
    let (rank, mut x) = (group.rank(), counting(0, &[3])?);
    let parts =
        "needs a first axis of length 2, with a part for each rank, but the array has shape [3]";
    refused(group.reduce_scatter(&x, Op::Sum), Shape, &format!("`reduce_scatter` {parts}"));
    refused(group.all_to_all(&x), Shape, &format!("`all_to_all` {parts}"));
    refused(group.broadcast(&mut x, 2), Argument, "`broadcast`: there is no rank 2; the last is 1");
    refused(group.send(&x, 7), Argument, "`send`: there is no rank 7; the last is 1");
    let itself = format!(
        "`receive`: rank {rank} would wait for itself; use `send_receive` with it at both ends"
    );
    refused(group.receive(&mut x, rank), Argument, &itself);
    let particles = Array::from_slice(1, &[Particle { position: [0.0; 2], id: 0 }])?;
    assert_eq!(group.all_reduce(&particles, Op::Sum).unwrap_err().kind(), DType);
    let elsewhere = "sim:9".parse::<Device>()?.scope(|| counting(0, &[1]))?;
    let message = format!("the array is on sim:9, but the group is on {}", group.device());
    refused(group.all_gather(&elsewhere), xp::ErrorKind::Device, &message);
    // The ranks have made the same mistakes, so they are still in step.
    assert_eq!(group.all_reduce(&x, Op::Sum)?.to_vec()?, [0, 2, 4]);

    let text = "0f".repeat(128);
    let id: GroupId = format!("{text}\r\n").parse()?;
    assert_eq!(id.to_string(), text);
    for wrong in ["", &text[1..], &text.replace('f', "é")] {
        refused(
            wrong.parse::<GroupId>(),
            Argument,
            "the text is not a group's id, which is 256 hexadecimal digits",
        );
    }
    assert_eq!(Group::join(&id, 2, 2).unwrap_err().kind(), Argument);
    assert_eq!(
        Group::on_each(&[Device::cpu()], |_| Ok(())).unwrap_err().kind(),
        xp::ErrorKind::Unsupported
    );
    Ok(())
}
