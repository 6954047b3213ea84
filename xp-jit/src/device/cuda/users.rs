use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Queue;
use crate::Result;

/// The queue that last wrote or allocated some memory, then any others that have read it since. A use
/// waits only if it comes on another.
#[derive(Default)]
pub(in crate::device) struct Users(SmallVec<[Arc<Queue>; 2]>);

impl Users {
    pub(super) fn of(queue: &Arc<Queue>) -> Self {
        // If this fails the context is lost, and the next use says so.
        let _ = queue.publish();
        Self([queue.clone()].into_iter().collect())
    }

    /// Makes `queue` wait for the uses that conflict with the one it is about to get.
    #[inline]
    pub(in crate::device) fn prepare(&mut self, queue: &Arc<Queue>, writes: bool) -> Result<()> {
        let known = self.iter().any(|user| Arc::ptr_eq(user, queue));
        if known && (!writes || self.len() == 1) { Ok(()) } else { self.switch(queue, writes) }
    }

    #[cold]
    fn switch(&mut self, queue: &Arc<Queue>, writes: bool) -> Result<()> {
        let _current = queue.gpu().enter()?;
        let mut kept = SmallVec::new();
        for (position, user) in self.iter().enumerate() {
            let is_writer = position == 0;
            // A reader takes the place of those whose streams are gone, or the list would only grow.
            let replaced = writes || (!is_writer && user.keep_open().is_none());
            if replaced || is_writer {
                queue.wait_for(user)?;
            }
            if !replaced {
                kept.push(user.clone());
            }
        }
        // Waits that went into a graph have not happened, as far as the stream itself goes.
        if !queue.is_capturing() {
            kept.push(queue.clone());
            self.0 = kept;
        }
        Ok(())
    }

    /// Makes the host wait for all of them.
    pub(in crate::device) fn settle(&mut self) -> Result<()> {
        for user in self.iter() {
            user.fence()?.map(|fence| fence.wait()).transpose()?;
            user.gpu().print_log();
        }
        self.0.clear();
        Ok(())
    }
}

impl Deref for Users {
    type Target = [Arc<Queue>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
