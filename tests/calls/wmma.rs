//! `mma.h` and asynchronous copies in raw kernels, on the current device. The factors are small whole numbers.

use xp::{Array, Device, Element, Launch, RawModule, Rng, bf16, f16};

use crate::common::{assert_shows, lacks_nvrtc, launch};

const SOURCE: &str = r#"
#include <cuda_bf16.h>
#include <cuda_pipeline_primitives.h>
#include <mma.h>
using namespace nvcuda;

// c = 2 * (a * transpose(b) + c), for matrices of 32 by 32. Each block is one warp, and takes one tile.
template <int M, int N, int K, class Kind, class T, class Total>
__global__ void product(const T* a, const T* b, Total* c, int offset) {
    __shared__ __align__(32) char bytes[32 * 32 * sizeof(T)];
    for (int at = 16 * threadIdx.x; at < sizeof bytes; at += 16 * 32) __pipeline_memcpy_async(bytes + at, (const char*)a + at, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    const int row = blockIdx.x / (32 / N) * M, column = blockIdx.x % (32 / N) * N;
    wmma::fragment<wmma::matrix_a, M, N, K, Kind, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, M, N, K, Kind, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, M, N, K, Total> total, start;
    wmma::fill_fragment(total, Total(0));
    for (int k = 0; k < 32; k += K) {
        wmma::load_matrix_sync(left, (const T*)bytes + 32 * row + k, 32);
        wmma::load_matrix_sync(right, b + 32 * column + k + offset, 32);
        wmma::mma_sync(total, left, right, total);
    }
    wmma::load_matrix_sync(start, c + 32 * row + column, 32, wmma::mem_row_major);
    for (int at = 0; at < total.num_elements; ++at) total.x[at] = Total(2) * (total.x[at] + start.x[at]);
    wmma::store_matrix_sync(c + 32 * row + column, total, 32, wmma::mem_row_major);
}
"#;

fn run<T: Element, Total: Element>(arguments: &str, blocks: usize, offset: i32) -> xp::Result<()> {
    let [a, b, c] = [1, 2, 3].map(|seed| Rng::new(seed).integers(-3..4, [32, 32]).unwrap());
    let (kernel, mut found): (_, Array<Total>) =
        (RawModule::new(SOURCE).kernel(&format!("product<{arguments}>"))?, c.cast()?);
    launch(
        &kernel,
        Launch::grid(blocks).block(32),
        (&a.cast::<T>()?, &b.cast::<T>()?, &mut found, offset),
    )?;
    assert_eq!(
        found.cast::<i32>()?.to_vec()?,
        ((a.matmul(b.t())? + c) * 2).to_vec()?,
        "{arguments}"
    );
    assert!(lacks_nvrtc() || kernel.module().compile("sm_90").is_ok(), "{arguments}");
    Ok(())
}

#[test]
fn every_shape_and_type() {
    run::<f16, f32>("16, 16, 16, half, half, float", 4, 0).unwrap();
    run::<f16, f16>("32, 8, 16, half, half, half", 4, 0).unwrap();
    run::<bf16, f32>("8, 32, 16, __nv_bfloat16, __nv_bfloat16, float", 4, 0).unwrap();
    run::<f32, f32>("16, 16, 8, wmma::precision::tf32, float, float", 4, 0).unwrap();
    run::<i8, i32>("16, 16, 16, signed char, signed char, int", 4, 0).unwrap();
    run::<f64, f64>("8, 8, 4, double, double, double", 16, 0).unwrap();
}

#[test]
fn the_simulator_reports_a_misaligned_matrix() {
    let error =
        Device::sim().scope(|| run::<f16, f32>("16, 16, 16, half, half, float", 1, 1)).unwrap_err();
    assert_shows(&error.to_string(), "misaligned access to a matrix");
}
