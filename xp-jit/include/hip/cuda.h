// What NVRTC has built in, for hiprtc. It comes before every source, in the place of hiprtc's own header. That one takes
// names that snippets expect to be free, changes with ROCm's version, and gives some of CUDA's functions another meaning.
#pragma once

#define XP_HIP 1
// The source is CUDA, so its branches for HIP's own functions must not be taken.
#undef __HIPCC__
#undef __HIPCC_RTC__
#undef __HIP_DEVICE_COMPILE__
#undef __HIP_PLATFORM_AMD__
#undef __HIP_PLATFORM_HCC__

// Every function can run on the device, as it can with NVRTC.
#pragma clang force_cuda_host_device begin

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
// xp reads and writes a variable by copies, so it need not be in managed memory.
#define __managed__ __device__
#define XP_FIRST(first, ...) first
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, XP_FIRST(__VA_ARGS__, 0))))
#define __cluster_dims__(...) __attribute__((unavailable("AMD's GPUs have no clusters")))

#include <portable/language.h>

namespace xp {
namespace hip { using namespace portable; }
namespace native = hip;
}

#include <portable/vectors.h>
#include <hip/library.h>
// The compiler has declared these operators for the host, so they can only be added for the device alone.
#pragma clang force_cuda_host_device end
#include <portable/new.h>
#pragma clang force_cuda_host_device begin
#include <hip/wave.h>
#include <hip/threads.h>
#include <hip/math.h>
#include <portable/reals.h>
#include <portable/norms.h>
#include <portable/integers.h>
#include <portable/packed.h>
#include <portable/hints.h>
#include <portable/warps.h>
#include <portable/matches.h>
#include <portable/textures.h>
#include <hip/atomics.h>
#include <hip/rounding.h>

// clang knows this word both as a keyword and as the name of an attribute.
#undef __noinline__
