//! What is refused, with which words, and that the ranks can go on afterwards.

use xp::ErrorKind::{Argument, DType, Device, Mpi, Shape};
use xp::mpi::{Comm, Op};
use xp::{Array, Graph, Result};

use crate::messages::LONG;
use crate::{Particle, counting, refused};

const CAPTURED: &str = "communicating with other ranks is not possible while a graph is captured: \
    nothing runs until a replay";
const OVERLAPS: &str = "the array is written, but shape [2] with strides [0] overlaps itself";

pub fn a_wrong_message_changes_nothing(world: &Comm) -> Result<()> {
    let (rank, peer) = (world.rank(), 1 - world.rank());
    let (x, mut y) = (counting(rank, &[2, 3])?, counting(50, &[2, 3])?);

    let beyond = |call| format!("`{call}`: there is no rank 2; the last is 1");
    refused(world.send(&x, 2, 0), Argument, &beyond("send"));
    refused(world.receive(&mut y, 2, 0), Argument, &beyond("receive"));
    refused(world.send_receive(&x, peer, &mut y, 2, 0), Argument, &beyond("send_receive"));
    refused(
        world.send(&x, peer, 32768),
        Argument,
        "`send`: the tag is 32768, and the limit is 32767",
    );
    let itself = |call| {
        format!(
            "`{call}`: rank {rank} would wait for itself; use `send_receive` with it at both ends"
        )
    };
    refused(world.send(&x, rank, 0), Argument, &itself("send"));
    refused(world.receive(&mut y, rank, 0), Argument, &itself("receive"));
    refused(world.receive(&mut y.view_mut().as_strided(2, [0], 0)?, peer, 0), Argument, OVERLAPS);
    refused(Graph::capture(|| world.send(&x, peer, 0)), Device, CAPTURED);
    refused(Graph::capture(|| world.send_receive(&x, None, &mut y, None, 0)), Device, CAPTURED);

    let others = [
        (counting(0, &[3, 2])?.into_dyn(), Shape, "shape [3, 2] of int32"),
        (counting(0, &[0])?.into_dyn(), Shape, "shape [0] of int32"),
        (counting(0, &[LONG])?.into_dyn(), Shape, "shape [4194307] of int32"),
        (Array::<f32>::zeros([2, 3])?.into_dyn(), DType, "shape [2, 3] of float32"),
    ];
    for (other, kind, words) in others {
        let message = format!(
            "`send_receive`: rank {peer} sent {words} with tag 0, but the array has shape [2, 3] of int32"
        );
        refused(world.send_receive(&other, peer, &mut y, peer, 0), kind, &message);
        assert_eq!(y.to_vec()?, [50, 51, 52, 53, 54, 55]);
    }

    world.send_receive(&x, peer, &mut y, peer, 0)?;
    assert_eq!(y.to_vec()?, counting(peer, &[2, 3])?.to_vec()?);
    Ok(())
}

/// Rank 2 is the odd one out.
pub fn every_rank_hears_of_a_disagreement(world: &Comm) -> Result<()> {
    let (rank, is_odd) = (world.rank(), world.rank() == 2);
    let mut x = counting(rank, &[2])?;

    let mut other = counting(rank, if is_odd { &[3, 2] } else { &[2, 3] })?;
    let shapes = "rank 0 has shape [2, 3] of int32, but rank 2 has shape [3, 2] of int32";
    refused(
        world.all_reduce_in_place(&mut other, Op::Sum),
        Shape,
        &format!("`all_reduce` with Sum: {shapes}"),
    );
    refused(world.broadcast(&mut other, 0), Shape, &format!("`broadcast` from rank 0: {shapes}"));
    assert_eq!(other.to_vec()?, counting(rank, &[6])?.to_vec()?);

    let other =
        if is_odd { Array::<u32>::zeros(2)?.into_dyn() } else { x.zeros_like()?.into_dyn() };
    let message =
        "`all_reduce` with Max: rank 0 has shape [2] of int32, but rank 2 has shape [2] of uint32";
    refused(world.all_reduce(&other, Op::Max), DType, message);

    let calls = |first, odd| format!("rank 0 calls {first}, but rank 2 calls {odd}");
    let message = calls("`all_reduce` with Max", "`all_reduce` with Min");
    refused(world.all_reduce(&x, if is_odd { Op::Min } else { Op::Max }), Argument, &message);
    let message = calls("`broadcast` from rank 0", "`broadcast` from rank 1");
    refused(world.broadcast(&mut x, usize::from(is_odd)), Argument, &message);
    let outcome = if is_odd { world.barrier() } else { world.broadcast(&mut x, 0) };
    refused(outcome, Argument, &calls("`broadcast` from rank 0", "`barrier`"));

    let beyond = "`broadcast`: there is no rank 3; the last is 2";
    refused(world.broadcast(&mut x, 3), Argument, beyond);
    let particles = Array::<Particle>::zeros(2)?;
    refused(
        world.all_reduce(&particles, Op::Sum),
        DType,
        "`all_reduce` needs numbers, not mpi::Particle",
    );

    if is_odd {
        refused(world.broadcast(&mut x, 3), Argument, beyond);
        refused(world.broadcast(&mut x.view_mut().as_strided(2, [0], 0)?, 0), Argument, OVERLAPS);
        refused(Graph::capture(|| world.broadcast(&mut x, 0)), Device, CAPTURED);
    } else {
        for why in [beyond, OVERLAPS, CAPTURED] {
            let message = format!("`broadcast` from rank 0 failed on rank 2: {why}");
            refused(world.broadcast(&mut x, 0), Mpi, &message);
        }
    }
    refused(Graph::capture(|| world.all_reduce(&x, Op::Sum)), Device, CAPTURED);
    refused(Graph::capture(|| world.barrier()), Device, CAPTURED);

    assert_eq!(world.all_reduce(&x, Op::Sum)?.to_vec()?, [3, 6]);
    Ok(())
}
