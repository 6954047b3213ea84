//! Stacks of matrices, and how threads share the work on a stack.

use std::ptr::with_exposed_provenance_mut;

use faer::dyn_stack::{MemBuffer, StackReq};
use faer::{MatMut, MatRef, Par};

use crate::memory::NoRoom;
use crate::{packing, threads};

/// A stack of matrices.
#[derive(Clone, Copy, Debug)]
pub struct Matrices {
    /// The address of the first element.
    pub address: usize,
    /// The numbers of matrices, rows and columns. None is 0.
    pub shape: [usize; 3],
    /// The strides along those three axes, in elements.
    pub strides: [isize; 3],
}

impl Matrices {
    fn first<T>(&self, at: usize) -> *mut T {
        with_exposed_provenance_mut::<T>(self.address)
            .wrapping_offset(at as isize * self.strides[0])
    }

    /// # Safety
    ///
    /// That matrix holds values of `T`, which nobody writes meanwhile.
    pub(crate) unsafe fn get<T>(&self, at: usize) -> MatRef<'_, T> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        // SAFETY: see above.
        unsafe { MatRef::from_raw_parts(self.first(at), rows, columns, down, across) }
    }

    /// # Safety
    ///
    /// That matrix holds distinct values of `T`, which nobody else uses meanwhile.
    pub(crate) unsafe fn get_mut<T>(&self, at: usize) -> MatMut<'_, T> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        // SAFETY: see above.
        unsafe { MatMut::from_raw_parts_mut(self.first(at), rows, columns, down, across) }
    }
}

/// The working memory that faer has asked for.
pub(crate) fn scratch(needed: StackReq) -> Result<MemBuffer, NoRoom> {
    MemBuffer::try_new(needed).map_err(|_| NoRoom { bytes: needed.size_bytes() })
}

/// Runs `count` tasks of `cost` each. The threads share the tasks if there are enough, and else each task.
/// A task gets some `memory` to itself. All of that is taken first, so a failure has written nothing. If
/// there is no room for every thread, one does the work.
pub(crate) fn each<M: Send>(
    count: usize,
    cost: usize,
    memory: impl Fn(Par) -> Result<M, NoRoom> + Sync,
    task: impl Fn(&mut M, usize, Par) + Sync,
) -> Result<(), NoRoom> {
    threads::run(count.saturating_mul(cost), |shared| {
        packing::prepare(cost)?;
        let shared = shared && packing::prepare_pool(cost).is_ok();
        let (workers, threads) = match shared && count < 2 * rayon::current_num_threads() {
            true => (1, Par::rayon(0)),
            false => (threads::workers(count, shared), Par::Seq),
        };
        let mut states = vec![memory(threads)?];
        states.extend((1..workers).map_while(|_| memory(threads).ok()));
        threads::for_each(count, &mut states, |state, at| task(state, at, threads));
        Ok(())
    })
}
