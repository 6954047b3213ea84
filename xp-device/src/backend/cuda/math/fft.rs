//! cuFFT's plans.

use std::ffi::c_int;
use std::ptr::null_mut;

use parking_lot::Mutex;

use super::library::{Vendor, functions};
use super::{Pointer, data_type, pointer};
use crate::backend::cuda::driver::check;
use crate::backend::cuda::{Gpu, Queue, sys};
use crate::math::{Direction, FourierStep};
use crate::runtime::retired::InUse;
use crate::{ErrorKind, OnDrop, Result};

const CUFFT: Vendor = Vendor {
    name: "cuFFT",
    lag: 1,
    codes: &[
        (2, ErrorKind::OutOfMemory, "out of memory"),
        (4, ErrorKind::Argument, "an argument was refused"),
        (6, ErrorKind::Device, "a kernel could not be launched"),
        (7, ErrorKind::Device, "the library could not start"),
        (8, ErrorKind::Unsupported, "the size is not supported"),
        (16, ErrorKind::Unsupported, "it is not supported"),
        (17, ErrorKind::Toolchain, "NVRTC or nvJitLink is missing; run `xp install`"),
    ],
};

functions! {
    CUFFT,
    create = "cufftCreate"(*mut c_int);
    destroy = "cufftDestroy"(c_int);
    set_allocation = "cufftSetAutoAllocation"(c_int, c_int);
    set_stream = "cufftSetStream"(c_int, Pointer);
    set_workspace = "cufftSetWorkArea"(c_int, Pointer);
    plan = "cufftXtMakePlanMany"(
        c_int, c_int, *mut i64, *mut i64, i64, i64, c_int, *mut i64, i64, i64, c_int, i64, *mut usize, c_int);
    run = "cufftXtExec"(c_int, Pointer, Pointer, c_int);
}

/// A plan of cuFFT's. It has no workspace of its own, so it is small, and can run on several streams at once.
pub(crate) struct FourierPlan {
    functions: &'static Functions,
    gpu: &'static Gpu,
    handle: Mutex<c_int>,
    in_use: InUse,
    /// The bytes of workspace that each run needs.
    pub workspace: usize,
    direction: c_int,
    /// How often the plan runs, and how many bytes apart. cuFFT has one axis for its batch, and a step may have
    /// two.
    repeats: (usize, usize),
}

impl FourierPlan {
    /// The most axes that a step can have.
    pub(crate) const AXES: usize = 3;

    #[rustfmt::skip]
    pub(crate) fn new(gpu: &'static Gpu, step: &FourierStep) -> Result<Self> {
        let (functions, _current, mut handle) = (Functions::get(gpu)?, gpu.enter()?, 0);
        let doing = &format!("planning a Fourier transform of the lengths {:?}", step.lengths);
        // SAFETY: the context is current, and the call fills in the handle.
        CUFFT.check(doing, unsafe { (functions.create)(&mut handle) })?;
        let is_strided = step.inner > 1;
        let whole = step.lengths.iter().product::<usize>() * step.inner * step.complex.size();
        let mut plan = Self {
            functions,
            gpu,
            handle: Mutex::new(handle),
            in_use: InUse::default(),
            workspace: 0,
            direction: if matches!(step.direction, Direction::Forward | Direction::FromReal) { -1 } else { 1 },
            repeats: (if is_strided { step.outer } else { 1 }, whole),
        };
        let wide = |extents: &[usize]| extents.iter().map(|&extent| extent as i64).collect::<Vec<_>>();
        let [(from_type, mut from), (to_type, mut to)] =
            step.sides().map(|(number, extents)| (data_type(number), wide(&extents)));
        let (mut lengths, stride) = (wide(&step.lengths), step.inner as i64);
        // Without extents the lanes lie end to end, and the strides are ignored.
        let (from, to, batch) = match is_strided {
            true => (from.as_mut_ptr(), to.as_mut_ptr(), step.inner),
            false => (null_mut(), null_mut(), step.outer),
        };
        let _no_capture = gpu.hold_off_captures();
        // SAFETY: the handle is new, and each list has an extent for each axis.
        unsafe {
            CUFFT.check(doing, (functions.set_allocation)(handle, 0))?;
            CUFFT.check(doing, (functions.plan)(
                handle, lengths.len() as c_int, lengths.as_mut_ptr(),
                from, stride, 1, from_type,
                to, stride, 1, to_type,
                batch as i64, &mut plan.workspace, data_type(step.complex),
            ))?;
            // The plan's tables are filled on the default stream, which xp's streams do not wait for.
            check(doing, sys::cuStreamSynchronize(null_mut()))?;
        }
        Ok(plan)
    }

    /// # Safety
    ///
    /// As for [`crate::math::transform`], for the plan's step, and the uses have been put in order.
    /// `workspace` is the address of that much memory, for this call alone.
    pub(crate) unsafe fn run(
        &self,
        queue: &Queue,
        [from, to, workspace]: [usize; 3],
    ) -> Result<()> {
        let (_current, handle) = (self.gpu.enter()?, self.handle.lock());
        let (functions, (count, apart)) = (self.functions, self.repeats);
        let check = |code| CUFFT.check("running a Fourier transform", code);
        self.in_use.note(queue);
        // SAFETY: the handle is locked, the stream is open, and the rest is the caller's promise.
        queue.call_library(|stream| unsafe {
            check((functions.set_stream)(*handle, stream.cast()))?;
            if self.workspace > 0 {
                check((functions.set_workspace)(*handle, pointer(workspace)))?;
            }
            (0..count).try_for_each(|at| {
                let [from, to] = [from, to].map(|first| pointer(first + at * apart));
                check((functions.run)(*handle, from, to, self.direction))
            })
        })
    }
}

impl Drop for FourierPlan {
    fn drop(&mut self) {
        let (gpu, destroy, handle) = (self.gpu, self.functions.destroy, *self.handle.get_mut());
        self.in_use.retire(OnDrop(move || {
            if let Ok(_current) = gpu.enter() {
                // SAFETY: this is the only owner, and no queued work needs the plan's tables any more.
                unsafe { destroy(handle) };
            }
        }));
    }
}
