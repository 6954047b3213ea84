//! A stream on the host, which runs all work at once.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, LazyLock};

use super::event::Event;
use super::memory;
use crate::runtime::interface::{BackendEvent, BackendStream};
use crate::runtime::pooled::Pooled;
use crate::runtime::stream::StreamState;
use crate::{Log, Result};

pub(super) struct Stream;

impl BackendStream for Stream {
    fn raw(&self) -> *mut c_void {
        ptr::null_mut()
    }

    fn on_this_thread(&self) -> Option<Arc<StreamState>> {
        None
    }

    fn allocate(&self, len: usize) -> Result<Pooled> {
        memory::allocate(len)
    }

    unsafe fn clear(&self, address: usize, len: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range, and has sole access to it.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, len) };
        Ok(())
    }

    unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()> {
        let (to, from) =
            (ptr::with_exposed_provenance_mut::<u8>(to), ptr::with_exposed_provenance(from));
        // SAFETY: the caller vouches for both ranges, and keeps other work off them.
        unsafe { to.copy_from(from, len) };
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn report_result(&self) -> Result<()> {
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        super::synchronize()
    }

    fn record(&self) -> Result<Arc<dyn BackendEvent>> {
        Ok(Arc::new(Event::now()))
    }

    fn wait_for(&self, event: &crate::Event) -> Result<()> {
        event.synchronize()
    }

    fn log(&self) -> Result<&'static Log> {
        static ON_HOST: LazyLock<&Log> = LazyLock::new(|| {
            let layout = Layout::new::<Log>();
            // SAFETY: the type is not empty, zeros are a value of it, and it is never freed.
            unsafe { alloc_zeroed(layout).cast::<Log>().as_ref() }
                .unwrap_or_else(|| handle_alloc_error(layout))
        });
        Ok(*ON_HOST)
    }
}
