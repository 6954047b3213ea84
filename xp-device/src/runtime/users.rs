use std::ops::Deref;
use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use super::interface::BackendQueue;
use crate::Result;

/// The queue that last wrote or allocated some memory, then any others that have read it since. A use
/// waits only if it comes on another.
#[derive(Default)]
pub(crate) struct Users(SmallVec<[Arc<dyn BackendQueue>; 2]>);

impl Users {
    pub(crate) fn of(queue: Arc<dyn BackendQueue>) -> Self {
        // If this fails the context is lost, and the next use says so.
        let _ = queue.publish();
        Self([queue].into_iter().collect())
    }

    /// Makes `queue` wait for the uses that conflict with the one it is about to get.
    #[inline]
    pub(crate) fn prepare(&mut self, queue: &dyn BackendQueue, writes: bool) -> Result<()> {
        let known = self.iter().any(|user| ptr::addr_eq(Arc::as_ptr(user), queue));
        if known && (!writes || self.len() == 1) {
            Ok(())
        } else {
            queue.with_device(&mut || self.switch(queue, writes))
        }
    }

    #[cold]
    fn switch(&mut self, queue: &dyn BackendQueue, writes: bool) -> Result<()> {
        let mut kept = SmallVec::new();
        for (position, user) in self.iter().enumerate() {
            let is_writer = position == 0;
            // A reader takes the place of those whose streams are gone, or the list would only grow.
            let replaced = writes || (!is_writer && !user.is_open());
            if replaced || is_writer {
                queue.wait_for(&**user)?;
            }
            if !replaced {
                kept.push(user.clone());
            }
        }
        // Waits that went into a graph have not happened, as far as the stream itself goes.
        if !queue.is_capturing() {
            kept.push(queue.share());
            self.0 = kept;
        }
        Ok(())
    }

    /// Makes the host wait for all of them.
    pub(crate) fn settle(&mut self) -> Result<()> {
        for user in self.iter() {
            user.fence()?.map(|fence| fence.wait()).transpose()?;
            user.print_log();
        }
        self.0.clear();
        Ok(())
    }
}

impl Deref for Users {
    type Target = [Arc<dyn BackendQueue>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
