//! cuBLAS, cuSOLVER and cuFFT. They are bound directly, as NVRTC is and for the same reasons, and each is
//! loaded on its first use.

mod blas;
mod factors;
mod fft;
mod float8;
mod library;
mod solver;

use std::ffi::{c_int, c_void};

use parking_lot::Mutex;

use super::{Gpu, Queue};
use crate::math::recent::Recent;
use crate::math::{FourierStep, Matrices, Multiplication, Number, Task};
use crate::recording::submit;
use crate::runtime::interface::{BackendMath, BackendQueue};
use crate::{Buffer, Device, Result, Stream, Use, bail};
use blas::Blas;
use fft::FourierPlan;

type Pointer = *mut c_void;

/// The libraries' name for the lower triangle of a matrix.
const LOWER: c_int = 0;

/// Loads each library, and gives its name, and its path or why it cannot be had.
pub fn vendor_libraries() -> [(&'static str, Result<std::path::PathBuf>); 4] {
    [blas::probe(), solver::probe(), fft::probe(), ("NCCL", super::nccl::load())]
}

impl BackendMath for Gpu {
    fn can_multiply(&self, operands: [Number; 2], result: Number) -> bool {
        use Number::{BF16, F8E4M3, F8E5M2, F16, F32, I8, I32};
        match (operands, result) {
            ([F8E4M3, F8E4M3 | F8E5M2] | [F8E5M2, F8E4M3], F16 | BF16 | F32) => self.arch() >= 89,
            ([I8, I8], I32) => self.arch() >= 61,
            ([F16, F16] | [BF16, BF16], F32) => true,
            (_, I8 | I32 | F8E4M3 | F8E5M2) => false,
            _ => operands == [result; 2],
        }
    }

    unsafe fn multiply(
        &'static self,
        stream: &Stream,
        how: Multiplication,
        [a, b, c]: [Use; 3],
        matrices: [Matrices; 3],
    ) -> Result<()> {
        let blas = Blas::of(self)?;
        let workspace = Buffer::new(stream, blas.workspace)?;
        let address = workspace.address();
        let uses = &mut [a, b, c, Use { buffer: &workspace, writes: true }];
        // SAFETY: the caller vouches for the matrices, `submit` keeps other work off them, and the workspace is
        // this call's own.
        submit(stream, uses, move |stream| unsafe {
            blas.multiply(Queue::behind(stream), how, matrices, address)
        })?;
        stream.after_launch()
    }

    fn working_number(&self, _: Task, number: Number) -> Number {
        number
    }

    unsafe fn factor(
        &'static self,
        stream: &Stream,
        task: Task,
        number: Number,
        uses: &mut [Use],
        stacks: &[Matrices],
    ) -> Result<Vec<i32>> {
        // SAFETY: the caller promises the same.
        unsafe { factors::Job { stream, task, number, uses, stacks }.run() }
    }

    fn fourier_axes(&self) -> usize {
        FourierPlan::AXES
    }

    unsafe fn transform(
        &'static self,
        stream: &Stream,
        step: FourierStep,
        [from, to]: [Use; 2],
        ends: [usize; 2],
    ) -> Result<()> {
        static PLANS: Recent<(Device, FourierStep), FourierPlan> = Recent::new();
        let plan = PLANS.get((stream.device(), step), |key| {
            if Queue::behind(stream).is_capturing() {
                bail!(
                    Device,
                    "a Fourier transform cannot be planned while the stream is captured into a graph; run it \
                     once before"
                );
            }
            self.with_room(|| FourierPlan::new(self, &key.1))
        })?;
        let workspace = Buffer::new(stream, plan.workspace)?;
        let addresses = [ends[0], ends[1], workspace.address()];
        let uses = &mut [from, to, Use { buffer: &workspace, writes: true }];
        // SAFETY: the caller vouches for the arrays, `submit` keeps other work off them, and the workspace is this
        // call's own.
        submit(stream, uses, move |stream| unsafe { plan.run(Queue::behind(stream), addresses) })?;
        stream.after_launch()
    }
}

/// A library's handle. It keeps a stream as part of its state, so it is used under its lock.
struct Handle(Pointer);

// SAFETY: the libraries' handles may be used from any thread, by one at a time.
unsafe impl Send for Handle {}

/// One value for each GPU. Like the GPU it is never dropped.
struct PerGpu<T: 'static>(Mutex<Vec<(usize, &'static T)>>);

impl<T> PerGpu<T> {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// `make` runs with the GPU's context current.
    fn get(&self, gpu: &Gpu, make: impl Fn() -> Result<T>) -> Result<&'static T> {
        let mut made = self.0.lock();
        if let Some(found) = made.iter().find(|one| one.0 == gpu.ordinal()) {
            return Ok(found.1);
        }
        let (_current, _no_capture) = (gpu.enter()?, gpu.hold_off_captures());
        let new = &*Box::leak(Box::new(gpu.with_room(make)?));
        made.push((gpu.ordinal(), new));
        Ok(new)
    }
}

/// The `cudaDataType` of a type of element.
fn data_type(number: Number) -> c_int {
    match number {
        Number::F32 => 0,
        Number::F64 => 1,
        Number::F16 => 2,
        Number::I8 => 3,
        Number::C64 => 4,
        Number::C128 => 5,
        Number::I32 => 10,
        Number::BF16 => 14,
        Number::F8E4M3 => 28,
        Number::F8E5M2 => 29,
    }
}

fn pointer(address: usize) -> Pointer {
    std::ptr::without_provenance_mut(address)
}
