//! Memory that is not the pool's, and so cannot be freed in a stream's order: another library's, or
//! pinned. Its owner is dropped only when the streams are done with it, and nobody waits for that.

use super::interface::BackendQueue;
use super::retired::{Owner, release_retired, retire};
use super::users::Users;

pub(crate) struct Kept {
    pub users: Users,
    /// `None` only while dropped.
    owner: Option<Owner>,
}

impl Kept {
    /// The memory is ready on `queue`, or else now.
    pub(crate) fn new(owner: Owner, queue: Option<&dyn BackendQueue>) -> Self {
        release_retired();
        Self {
            users: queue.map(|queue| Users::of(queue.share())).unwrap_or_default(),
            owner: Some(owner),
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take() {
            retire(self.users.to_vec(), owner);
        }
    }
}
