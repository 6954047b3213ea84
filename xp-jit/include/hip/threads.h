// CUDA's built-in variables, barriers, fences and clocks.
#pragma once

extern "C" {
__attribute__((const)) size_t __ockl_get_num_groups(unsigned axis);
void __ockl_grid_sync();
}

// Each field is a call. The variables are no macros, since sources have locals of these names.
#define XP_FIELD(axis, value)                                      \
    static __forceinline__ unsigned get_##axis() { return value; } \
    __declspec(property(get = get_##axis)) unsigned axis;
#define XP_VARIABLE(name, Type, along_x, along_y, along_z)                 \
    namespace xp { namespace hip { struct Type {                           \
        XP_FIELD(x, along_x) XP_FIELD(y, along_y) XP_FIELD(z, along_z)     \
        __forceinline__ operator uint3() const { return {x, y, z}; }       \
        __forceinline__ operator dim3() const { return {x, y, z}; }        \
    }; } }                                                                 \
    static constexpr __device__ xp::hip::Type name{};
#define XP_BUILT_IN(name, Type, stem) \
    XP_VARIABLE(name, Type, __builtin_amdgcn_##stem##_x(), __builtin_amdgcn_##stem##_y(), __builtin_amdgcn_##stem##_z())
XP_BUILT_IN(threadIdx, ThreadIndex, workitem_id)
XP_BUILT_IN(blockIdx, BlockIndex, workgroup_id)
XP_BUILT_IN(blockDim, BlockSize, workgroup_size)
XP_VARIABLE(gridDim, GridSize, __ockl_get_num_groups(0), __ockl_get_num_groups(1), __ockl_get_num_groups(2))
#undef XP_FIELD
#undef XP_VARIABLE
#undef XP_BUILT_IN

namespace xp { namespace hip {
__forceinline__ unsigned rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__forceinline__ void synchronize_grid(const char*, unsigned) { __ockl_grid_sync(); }
} }

// The place of the call is for the host's simulator.
__forceinline__ void __syncthreads(const char* = nullptr, unsigned = 0) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// No wavefront has a special part in this, since a failed check may have ended any of them.
__forceinline__ int __syncthreads_count(int vote) {
    __shared__ int votes;
    __syncthreads();
    __hip_atomic_store(&votes, 0, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    __syncthreads();
    if (vote) __hip_atomic_fetch_add(&votes, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    __syncthreads();
    return votes;
}
__forceinline__ int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
__forceinline__ int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }

__forceinline__ void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__forceinline__ void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__forceinline__ void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

// CUDA allows a sleep to be as short as it likes.
__forceinline__ void __nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }
// From gfx10.3 on, the usual counter of cycles has only 20 bits. gfx11 has no wider one, so there the time comes from a message.
#if defined(__GFX11__) || defined(__GFX12__)
__forceinline__ long long clock64() { return __builtin_amdgcn_s_sendmsg_rtnl(/* the real time */ 0x83); }
#else
__forceinline__ long long clock64() { return __builtin_amdgcn_s_memtime(); }
#endif
__forceinline__ clock_t clock() { return clock64(); }

__forceinline__ unsigned __isShared(const void* at) {
    return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)at);
}
