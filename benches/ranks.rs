//! Times `xp::mpi` on the current device, beside MPI's own calls on the host's memory. It takes two ranks.

use std::time::Instant;

use xp::mpi::rsmpi::collective::SystemOperation;
use xp::mpi::rsmpi::point_to_point::send_receive_into;
use xp::mpi::rsmpi::topology::SimpleCommunicator;
use xp::mpi::rsmpi::traits::{Communicator, CommunicatorCollectives, Root};
use xp::mpi::{Comm, Op};
use xp::{Array, Device, Result};

/// Microseconds for a call, in the fastest of many rounds.
fn time(world: &Comm, calls: u32, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..30 {
        world.barrier()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        Device::current()?.synchronize()?;
        best = best.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(calls));
    }
    Ok(best)
}

fn main() -> Result<()> {
    xp::mpi::run(|world| {
        if world.size() != 2 {
            eprintln!("run this under `mpirun -n 2`");
            return Ok(());
        }
        let (bare, peer) = (SimpleCommunicator::world(), 1 - world.rank());
        let (other, root) = (bare.process_at_rank(peer as i32), bare.process_at_rank(0));
        for (len, calls) in [(1, 100), (1 << 10, 100), (1 << 21, 1)] {
            let (x, mut y) = (Array::<f64>::ones(len)?, Array::<f64>::zeros(len)?);
            let (a, mut b) = (x.to_vec()?, y.to_vec()?);
            let ours = [
                time(world, calls, || world.send_receive(&x, peer, &mut y, peer, 0))?,
                time(world, calls, || world.broadcast(&mut y, 0))?,
                time(world, calls, || world.all_reduce(&x, Op::Sum).map(drop))?,
            ];
            for (name, ours) in ["send_receive", "broadcast", "all_reduce"].into_iter().zip(ours) {
                let theirs = time(world, calls, || {
                    match name {
                        "send_receive" => _ = send_receive_into(&a[..], &other, &mut b[..], &other),
                        "broadcast" => root.broadcast_into(&mut b[..]),
                        _ => bare.all_reduce_into(&a[..], &mut b[..], SystemOperation::sum()),
                    }
                    Ok(())
                })?;
                if world.rank() == 0 {
                    let (bytes, device) = (8 * len, x.device());
                    println!(
                        "{name:12} {bytes:8} bytes: {ours:7.1} µs on {device}, {theirs:7.1} µs bare"
                    );
                }
            }
        }
        Ok(())
    })
}
