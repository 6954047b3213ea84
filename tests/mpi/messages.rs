//! From one rank to another.

use xp::mpi::Comm;
use xp::{Array, ArrayView, Device, Graph, Result, Storable, Stream, s};

use crate::common::kernel;
use crate::{Particle, counting};

/// More elements than one piece of a message holds.
pub const LONG: usize = (4 << 20) + 3;

/// Rank 1 gets what rank 0 has, and compares it with its own.
fn arrives<T: Storable + PartialEq>(world: &Comm, array: ArrayView<T>) -> Result<()> {
    if world.rank() == 0 {
        return world.send(&array, 1, 0);
    }
    let mut received = array.zeros_like()?;
    world.receive(&mut received, 0, 0)?;
    assert!(received.to_vec()? == array.to_vec()?, "{array:?}");
    Ok(())
}

pub fn any_array_arrives(world: &Comm) -> Result<()> {
    let (rank, peer) = (world.rank(), 1 - world.rank());
    for shape in [&[][..], &[0], &[3, 0], &[5], &[2, 3, 4], &[LONG], &[7]] {
        arrives(world, counting(1, shape)?.view())?;
    }
    let matrix = counting(1, &[4, 3])?;
    for part in [s![1..3, ..], s![.., 1], s![..;-1, 2]] {
        arrives(world, matrix.slice(part)?)?;
    }
    arrives(world, matrix.t())?;
    arrives(world, matrix.slice(s![1, 1])?.broadcast_to(4)?)?;
    arrives(world, Array::from_vec(vec![true, false, true])?.view())?;
    let particles = [7, 8].map(|id| Particle { position: [0.5, -1.0], id });
    arrives(world, Array::from_slice(2, &particles)?.view())?;

    // Columns that interleave, of one matrix.
    let mut matrix = counting(10 * rank, &[3, 3])?;
    let [first, mut last] = matrix.multi_slice_mut([s![.., 0], s![.., 2]])?;
    world.send_receive(&first, peer, &mut last, peer, 1)?;
    let [a, b] = [rank, peer].map(|rank| 10 * rank as i32);
    assert_eq!(matrix.to_vec()?, [a, a + 1, b, a + 3, a + 4, b + 3, a + 6, a + 7, b + 6]);

    // The two ends need not be on one kind of device, or know their dtype before they run.
    let mut pinned = Array::<i32>::pinned(2)?.into_dyn();
    world.send_receive(&counting(rank, &[2])?, peer, &mut pinned, peer, 32767)?;
    assert_eq!(pinned.into_typed::<i32>()?.as_slice()?, [peer as i32, peer as i32 + 1]);

    // The host cannot borrow an array that a graph writes.
    let (mut held, source) = (counting(rank, &[2])?, counting(50, &[2])?);
    let (_graph, ()) = Graph::capture(|| held.copy_from(&source))?;
    let [mine, mut theirs] = held.multi_slice_mut([s![0], s![1]])?;
    world.send_receive(&mine, peer, &mut theirs, peer, 0)?;
    assert_eq!(held.to_vec()?, [rank as i32, peer as i32]);
    Ok(())
}

/// The messages are too long for MPI to put them aside until somebody asks.
pub fn neighbours_never_wait_for_ever(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (own, mut got) = (counting(rank, &[LONG])?, Array::<i32>::zeros(LONG)?);
    let is_from =
        |got: &Array<i32>, rank| got.to_vec().unwrap().into_iter().eq((rank as i32..).take(LONG));

    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    world.send_receive(&own, next, &mut got, previous, 0)?;
    assert!(is_from(&got, previous));
    world.send_receive(&own, rank, &mut got, rank, 0)?;
    assert!(is_from(&got, rank));
    world.send_receive(&own, None, &mut got, None, 0)?;
    world.send_receive(&own, rank.checked_sub(1), &mut got, (next > 0).then_some(next), 0)?;
    assert!(is_from(&got, (rank + 1).min(size - 1)));

    // Plain calls answer one that does both, in either order.
    if rank == 0 {
        for peer in [1, 2] {
            world.send_receive(&own, peer, &mut got, peer, 0)?;
            assert!(is_from(&got, peer));
        }
        return Ok(());
    } else if rank == 1 {
        world.receive(&mut got, 0, 0)?;
        world.send(&own, 0, 0)?;
    } else {
        world.send(&own, 0, 0)?;
        world.receive(&mut got, 0, 0)?;
    }
    assert!(is_from(&got, 0));
    Ok(())
}

/// On a GPU the kernel is still running when the call begins, on the same stream or another.
pub fn communication_is_in_order_with_kernels(world: &Comm) -> Result<()> {
    let (rank, peer, device) = (world.rank(), 1 - world.rank(), Device::current()?);
    let pause = if device.ordinal().is_some() { 40_000_000 } else { 0 };
    let pause =
        format!("for (const long long start = clock64(); clock64() - start < {pause};) {{}}");
    let slow = kernel("T x", "T y", &format!("{pause} y = *(const volatile T*)&x + 1"));
    let slowly = |stream: &Stream, x: &Array<i32>| stream.scope(|| slow.call::<Array<i32>>(x));

    // The first round loads the kernel and makes the buffers, which waits for the device.
    let streams = [device.stream(), device.stream(), Stream::new(device)?];
    for (round, stream) in streams.iter().enumerate() {
        let start = |rank| 100 * round + 10 * rank;
        let after = |rank, steps| [0, 1].map(|at| (start(rank) + steps + at) as i32);
        let (x, mut got) = (counting(start(rank), &[2])?, Array::<i32>::zeros(2)?);

        world.send_receive(&slowly(stream, &x)?, peer, &mut got, peer, 0)?;
        assert_eq!(got.to_vec()?, after(peer, 1));

        // A receive comes after a pending read, and a second one after the copy that the first queued.
        let mut second = got.zeros_like()?;
        let host = x.to_device(Device::cpu())?;
        let twice = slowly(stream, &slowly(stream, &x)?)?.to_device(Device::cpu())?;
        let read = slowly(stream, &got)?;
        stream.scope(|| world.send_receive(&host, peer, &mut got, peer, 0))?;
        world.send_receive(&twice, peer, &mut second, peer, 0)?;
        assert_eq!(read.to_vec()?, after(peer, 2));
        assert_eq!([got.to_vec()?, second.to_vec()?], [after(peer, 0), after(peer, 2)]);

        let mut shared = slowly(stream, &x)?;
        world.broadcast(&mut shared, 1)?;
        assert_eq!(shared.to_vec()?, after(1, 1));
        let greatest = world.all_reduce(&slowly(stream, &x)?, xp::mpi::Op::Max)?;
        assert_eq!(greatest.to_vec()?, after(1, 1));
    }
    Ok(())
}

pub fn counts_pass_32_bits(world: &Comm) -> Result<()> {
    const LEN: usize = (1 << 31) + 5;
    let mut bytes = Array::<u8>::zeros(LEN)?;
    let marks = [(0, 1), (1 << 30, 2), ((1 << 31) - 1, 3), (1 << 31, 4), (LEN - 1, 5)];
    if world.rank() == 0 {
        for (at, mark) in marks {
            bytes.slice_mut(s![at])?.copy_from(&Array::from_slice([], &[mark])?)?;
        }
        return world.send(&bytes, 1, 0);
    }
    world.receive(&mut bytes, 0, 0)?;
    for (at, mark) in marks {
        assert_eq!(bytes.slice(s![at])?.item()?, mark);
    }
    Ok(())
}
