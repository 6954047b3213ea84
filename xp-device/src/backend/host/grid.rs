//! Spreads a launch's blocks over the cores.
//!
//! The caller starts on the blocks at once, and calls in rayon's threads only when the grid or the
//! first share shows that there is enough to do. It never waits for a helper that has not started, and never
//! runs other rayon tasks while it holds buffers' locks, so it is safe to launch from within one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::block::{Kernel, Runner};
use super::{division, shared, stacks, threads};
use crate::{Error, Result};

const SHARES: u32 = 256;
/// About what it takes to wake a thread, several times over.
const WORTH_SHARING: Duration = Duration::from_micros(50);
/// This many CUDA threads take that long whatever they do.
const MANY_THREADS: u64 = 4096;

struct Job {
    kernel: Kernel,
    blocks: u64,
    share_len: u64,
    shares: u32,
    /// How many threads a launch can use.
    cores: usize,
    taken: AtomicU32,
    failed: AtomicBool,
    /// How many shares are done, and the first failure.
    progress: Mutex<(u32, Option<Error>)>,
    finished: Condvar,
}

impl Job {
    /// Runs up to `most` shares.
    fn work(&self, most: u32) {
        if self.taken.load(Relaxed) >= self.shares {
            return;
        }
        let mut runner = Runner::default();
        let (done, failure) = division::on_this_thread(|| self.take_shares(&mut runner, most));
        runner.stacks.finish(self.cores);
        let mut progress = self.progress.lock();
        *progress = (progress.0 + done, progress.1.take().or(failure));
        if progress.0 == self.shares {
            self.finished.notify_one();
        }
    }

    /// Returns how many shares it has taken, and the failure of one.
    fn take_shares(&self, runner: &mut Runner, most: u32) -> (u32, Option<Error>) {
        let (mut done, mut failure) = (0, None);
        while done < most {
            let share = self.taken.fetch_add(1, Relaxed);
            if share >= self.shares {
                break;
            }
            let first = u64::from(share) * self.share_len;
            let mut blocks = first..self.blocks.min(first + self.share_len);
            if !self.failed.load(Relaxed) {
                // SAFETY: `run` does not return, so its caller's promises hold, until every share
                // that was taken is reported done.
                failure = blocks.find_map(|block| unsafe { runner.run(&self.kernel, block) }.err());
                if failure.is_some() {
                    self.failed.store(true, Relaxed);
                }
            }
            done += 1;
        }
        (done, failure)
    }
}

/// # Safety
///
/// Every block of the kernel is safe to run, on any thread, until this returns.
pub(super) unsafe fn run(kernel: Kernel) -> Result<()> {
    // So a launch that lacks memory fails before it has written anything. A helper that lacks it takes no share.
    shared::area()?;
    let (blocks, threads) = (kernel.grid.block_count(), kernel.grid.thread_count());
    let share_len = blocks.div_ceil(SHARES.into()).max(1);
    let job = Arc::new(Job {
        kernel,
        blocks,
        share_len,
        shares: blocks.div_ceil(share_len) as u32,
        cores: threads::thread_count(),
        taken: AtomicU32::new(0),
        failed: AtomicBool::new(false),
        progress: Mutex::default(),
        finished: Condvar::new(),
    });
    let worth_sharing = blocks.saturating_mul(threads.into()) >= MANY_THREADS || {
        let start = Instant::now();
        job.work(1);
        start.elapsed() * job.shares.saturating_sub(1) >= WORTH_SHARING
    };
    if worth_sharing && !kernel.grid.in_order {
        let most = (job.shares as usize).min(stacks::MOST / threads as usize);
        for _ in 1..job.cores.min(most) {
            let job = Arc::clone(&job);
            threads::spawn(move || {
                if shared::area().is_ok() {
                    job.work(SHARES);
                }
            });
        }
    }
    job.work(SHARES);
    let mut progress = job.progress.lock();
    job.finished.wait_while(&mut progress, |progress| progress.0 < job.shares);
    progress.1.take().map_or(Ok(()), Err)
}
