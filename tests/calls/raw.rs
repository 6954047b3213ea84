//! Launches of raw kernels and their arguments, on the current device.

use crate::common::{array, assert_shows, launch, one_thread};
use xp::{
    Arg, Array, ByValue, Complex, Device, ErrorKind, Launch, Null, RawKernel, RawModule, f16, s,
};

#[test]
fn a_launch_covers_its_extent_in_one_two_or_three_dimensions() {
    let source = "__global__ void mark(int* y, int nx, int ny, int nz) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        const int z = blockIdx.z * blockDim.z + threadIdx.z;
        if (x < nx && r < ny && z < nz) y[(z * ny + r) * nx + x] += 1;
    }";
    let mark = RawKernel::new(source, "mark").unwrap();
    for extent @ [nx, ny, nz] in
        [[1, 1, 1], [1000, 1, 1], [33, 70, 1], [3, 5, 300], [0, 4, 1], [4, 4, 0]]
    {
        for threads in [Launch::over(extent), Launch::over(extent).block([4, 3, 2])] {
            let mut y = Array::<i32>::zeros(nx * ny * nz).unwrap();
            launch(&mark, threads, (&mut y, nx, ny, nz)).unwrap();
            assert_eq!(y.to_vec().unwrap(), vec![1; nx * ny * nz], "{threads:?}");
        }
    }
    let mut y = Array::<i32>::zeros(32).unwrap();
    launch(&mark, Launch::grid(0), (&mut y, 32, 1, 1)).unwrap();
    launch(&mark, Launch::grid(1), (&mut y, 32, 1, 1)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [1; 32]);
}

#[test]
fn impossible_grids_are_refused() {
    let idle = RawKernel::new("__global__ void idle() {}", "idle").unwrap();
    for (threads, part) in [
        (
            Launch::grid(1).block([32, 33]),
            "a block cannot be [32, 33, 1]: it has 1 to 1024 threads",
        ),
        (Launch::grid(1).block([1, 1, 65]), "at most 64 along z"),
        (Launch::over(5).block(0), "a block cannot be [0, 1, 1]"),
        (Launch::grid([1, 65_536]), "a grid of [1, 65536, 1] blocks is larger than the limit"),
        (Launch::over(usize::MAX).cluster(2), "larger than the limit"),
        (Launch::grid(3).cluster(2), "does not divide into clusters of [2, 1, 1]"),
        (Launch::grid(1).shared_bytes(1 << 20), "bytes of dynamic shared memory, not 1048576"),
    ] {
        assert_shows(&launch(&idle, threads, ()).unwrap_err().to_string(), part);
    }
}

#[test]
fn dynamic_shared_memory_goes_past_48_kb_under_any_name() {
    let source = "extern __shared__ __align__(16) unsigned char bytes[];
        template <class T> __global__ void turn(T* y, int count) {
            extern __shared__ int words[];
            for (int k = threadIdx.x; k < count; k += blockDim.x) words[k] = k;
            __syncthreads();
            y[threadIdx.x] = ((int*)bytes)[count - 1 - threadIdx.x];
        }";
    let mut y = array(&[0i64; 2]);
    let threads = Launch::grid(1).block(2).shared_bytes(64_000);
    launch(&RawKernel::new(source, "turn<long long>").unwrap(), threads, (&mut y, 16_000)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [15_999, 15_998]);
}

#[test]
fn arguments_of_every_sort_arrive() {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Sample {
        count: u8,
        weight: f64,
    }
    let source = "#include <cuComplex.h>
        #include <cuda_fp16.h>
        struct Sample { unsigned char count; double weight; };
        enum class Mode : short { a, b };
        struct Opaque;
        __global__ void take(double* y, Sample s, float3 v, Mode mode, char c, size_t n, __half h,
                             cuComplex z, const cuComplex* zs, const void* any, const Opaque* none) {
            const double all[] = {s.count * s.weight, v.z, (double)mode, (double)c, (double)n, __half2float(h),
                                  z.y, zs[0].y, (double)*(const short*)any, (double)!none};
            for (int k = 0; k < 10; ++k) y[k] = all[k];
        }";
    let (mut y, z) = (Array::<f64>::zeros(10).unwrap(), Complex::new(1f32, 7.0));
    let (sample, vector) = (ByValue(Sample { count: 3, weight: 0.5 }), ByValue([1f32, 2.0, 3.0]));
    let args = (&mut y, sample, vector, 1, -4, 5.0, 6, z, array(&[z + z]), array(&[9i16]), Null);
    launch(&RawKernel::new(source, "take").unwrap(), one_thread(), args).unwrap();
    assert_eq!(y.to_vec().unwrap(), [1.5, 3.0, 1.0, -4.0, 5.0, 6.0, 7.0, 14.0, 9.0, 1.0]);
}

#[test]
fn a_wrong_argument_is_refused_by_name() {
    let source = "__global__ void scale(const float4* x, float* __restrict__ y, unsigned char n) { y[0] = n * x->w; }";
    let scale = RawKernel::new(source, "scale").unwrap();
    let (floats, ints, mut ys) =
        (Array::<f32>::arange(8).unwrap(), array(&[0; 4]), array(&[0f32; 2]));
    let (odd, every_other) = (floats.slice(s![1..5]).unwrap(), floats.slice(s![..;2]).unwrap());
    let elsewhere = "sim:99".parse::<Device>().unwrap().scope(|| array(&[0f32]));
    let (x, y, n) = (Arg::from(&floats), Arg::from(&mut ys), Arg::from(2));
    let cases: [(&[Arg], &str); 11] = [
        (&[x, y], "it has 3 parameters (`x`, `y`, `n`), but the launch passes 2"),
        (&[(&ints).into(), y, n], "`x` points to 4 x float32, but was given an array of int32"),
        (&[x, x, n], "`y` is not const, so pass `&mut array`; or declare it const"),
        (
            &[(&odd).into(), y, n],
            "`x` points to 4 x float32, so its address must be a multiple of 16",
        ),
        (
            &[(&every_other).into(), y, n],
            "`x` needs a contiguous array, but was given shape [4] with strides [2]",
        ),
        (&[n, y, n], "`x` takes an array, but was given the int32 2"),
        (&[x, y, x], "`n` is uint8, but was given an array of float32"),
        (&[x, y, 256.into()], "`n` is uint8, which cannot hold 256"),
        (&[x, y, 0.5.into()], "`n` is uint8, which cannot hold 0.5"),
        (&[x, y, (&ByValue([0u8; 3])).into()], "`n` is uint8, but was given a struct of 3 bytes"),
        (&[x, (&elsewhere).into(), n], " and `y` is on sim:99; arrays never move by themselves"),
    ];
    for (args, part) in cases {
        let message = launch(&scale, one_thread(), args).unwrap_err().to_string();
        assert!(message.starts_with("kernel `scale`: ") && message.contains(part), "{message}");
    }
    assert_eq!(ys.to_vec().unwrap(), [0.0; 2], "a refused launch writes nothing");

    let idle = RawKernel::new("__global__ void idle() {}", "idle").unwrap();
    let message = launch(&idle, one_thread(), &[n][..]).unwrap_err().to_string();
    assert_eq!(message, "kernel `idle`: it has 0 parameters, but the launch passes 1");

    let bits = array(&[0, 0, 0, 3f32.to_bits()]);
    launch(&scale.unchecked(), one_thread(), (&bits, ys.slice_mut(s![..;-1]).unwrap(), 2)).unwrap();
    assert_eq!(ys.to_vec().unwrap(), [0.0, 6.0]);
}

#[test]
fn a_view_parameter_takes_any_strides() {
    let source = "#include <xp/view.cuh>
        #include <cupy/carray.cuh>
        #include <cupy/float16.cuh>
        __global__ void add(xp::View<const int, 2> x, const CArray<float16, 1> row, xp::View<int, 2> y) {
            const int k = threadIdx.x, r = k / x.shape(1), c = k % x.shape(1);
            if (k < y.size()) y[k] = x(r, c) + row[c] + 100 * x.stride(1);
        }";
    let add = RawKernel::new(source, "add").unwrap();
    let x = Array::<i32>::arange(6).unwrap().reshape([2, 3]).unwrap();
    let (row, mut y) =
        (array(&[10.0, 20.0].map(f16::from_f32)), Array::<i32>::zeros([3, 4]).unwrap());
    let backwards = row.slice(s![..;-1]).unwrap();
    launch(&add, Launch::over(6), (x.t(), &backwards, y.slice_mut(s![.., ..;-2]).unwrap()))
        .unwrap();
    assert_eq!(y.to_vec().unwrap(), [0, 313, 0, 320, 0, 314, 0, 321, 0, 315, 0, 322]);

    let flat = launch(&add, Launch::over(6), (x.view().reshape(6).unwrap(), &row, &mut y));
    assert_eq!(
        flat.unwrap_err().to_string(),
        "kernel `add`: `x` has rank 2, but was given shape [6]"
    );
}

/// The 64 results of one block, from a kernel with these helpers and this body.
fn in_one_block(helpers: &str, body: &str) -> Vec<i32> {
    let source =
        format!("{helpers}\n__global__ void k(int* y) {{ const int t = threadIdx.x; {body} }}");
    let mut y = Array::<i32>::zeros(64).unwrap();
    launch(
        &RawKernel::new(&source, "k").unwrap(),
        Launch::grid(1).block(64).shared_bytes(256),
        &mut y,
    )
    .unwrap();
    y.to_vec().unwrap()
}

#[test]
fn common_idioms_run_everywhere() {
    let halves = "half2 v = __floats2half2_rn(t, 1); v = __hadd2(v, __shfl_xor_sync(~0u, v, 1));
        half h = __hadd(v.x, __shfl_down_sync(~0u, v.y, 1)); h++; y[t] = __half2int_rn(h);";
    assert_eq!(in_one_block("#include <cuda_fp16.h>", halves)[..3], [4, 4, 8]);

    let shared = "__shared__ alignas(16) int a[64]; extern __shared__ char m[] __attribute__((aligned(16))); SHARED(int, b);
        a[t] = t; b[t] = 2 * t; __syncthreads(); y[t] = a[1] + ((int*)m)[2];";
    let unused = "#define SHARED(T, name) extern __shared__ T name[]\n__global__ void only_declared(float*);";
    assert_eq!(in_one_block(unused, shared), [5; 64]);

    let groups = "#include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __device__ int last(cg::thread_group group) { group.sync(); return group.size() - 1; }";
    let body = "const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
        y[t] = 100 * last(cg::this_thread_block()) + last(tile) + 10000 * cg::binary_partition(tile, t % 16 < 3).size();";
    assert_eq!(in_one_block(groups, body)[2..4], [36_315, 136_315]);
}

#[test]
fn every_stand_in_header_can_follow_a_sources_own_macros() {
    let macros = "A B F K M N R U".split(' ').map(|name| format!("#define {name} 2\n"));
    let headers = "stdint.h cmath cfloat limits tuple algorithm cupy/complex.cuh cupy/carray.cuh cupy/float16.cuh xp/view.cuh cuda_fp16.h";
    let text: String =
        macros.chain(headers.split(' ').map(|name| format!("#include <{name}>\n"))).collect();
    assert_eq!(in_one_block(&text, "y[t] = uint8_t(M * N);"), [4; 64]);
}

#[test]
fn launch_bounds_limit_the_block() {
    let source = "#define THREADS 64\n__global__ void __launch_bounds__(THREADS) k(int* y) { *y = blockDim.x; }";
    let (bounded, mut y) = (RawKernel::new(source, "k").unwrap(), array(&[0]));
    launch(&bounded, Launch::over(4096), &mut y).unwrap();
    assert_eq!(y.item().unwrap(), 64);
    assert_shows(
        &launch(&bounded, Launch::grid(1).block(65), &mut y).unwrap_err().to_string(),
        "1 to 64 threads",
    );
}

#[test]
fn a_comparison_gives_both_devices_the_variables() {
    let module = RawModule::new("__constant__ int gain; __global__ void k(int* y) { *y = gain; }");
    module.write("gain", &[3]).unwrap();
    let devices = [Device::current().unwrap(), "sim:7".parse().unwrap()];
    // SAFETY: it writes one element.
    unsafe { module.kernel("k").unwrap().compare(devices, 0.0, one_thread(), array(&[0])) }
        .unwrap();
    assert_eq!(devices[1].scope(|| module.read::<i32>("gain")).unwrap(), [3]);
}

#[test]
fn a_rust_function_stands_in_on_the_cpu_and_can_be_compared() {
    let source = "__global__ void saxpy(float a, const float* x, float* y) { y[threadIdx.x] += a * x[threadIdx.x]; }";
    // It forgets the last element of a long array.
    let saxpy = RawKernel::new(source, "saxpy").unwrap().on_cpu(|call| {
        let (a, x, y) = (call.scalar::<f32>(0)?, call.slice::<f32>(1)?, call.slice_mut::<f32>(2)?);
        y.iter_mut().zip(x).take(3).for_each(|(y, x)| *y += a * x);
        assert_eq!(call.slice::<f32>(2).unwrap_err().kind(), ErrorKind::Argument);
        Ok(())
    });
    let devices = ["sim".parse().unwrap(), Device::cpu()];
    let compare = |len: usize| {
        let (x, mut y) =
            (Array::<f32>::arange(len).unwrap(), Array::<f32>::zeros([1, len]).unwrap());
        // SAFETY: there is a thread for each element.
        let outcome =
            unsafe { saxpy.compare(devices, 1e-6, Launch::grid(1).block(len), (2, &x, &mut y)) };
        assert_eq!(y.to_vec().unwrap(), vec![0.0; len], "only copies are written");
        outcome
    };
    compare(3).unwrap();
    let mismatch = compare(4).unwrap_err();
    assert_eq!(mismatch.kind(), ErrorKind::Mismatch);
    assert_eq!(
        mismatch.to_string(),
        "kernel `saxpy`: `y` differs in 1 of 4 elements; at [0, 3] it is 6.0 on sim and 0.0 on cpu"
    );

    let (x, y) = Device::cpu().scope(|| (array(&[1f32]), array(&[1f32])));
    assert_shows(
        &launch(&saxpy, one_thread(), (2, &x, &y, 1)).unwrap_err().to_string(),
        "it has 3 parameters",
    );
    let read_only = launch(&saxpy, one_thread(), (2, &x, &y)).unwrap_err();
    assert_eq!(
        read_only.to_string(),
        "kernel `saxpy`: argument 3 is written, so pass `&mut array`"
    );
}
