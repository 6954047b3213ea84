// The few functions of the C library that CUDA has, and how a kernel fails. The names with `__ockl_` are those of ROCm's
// device library, which hiprtc links.
#pragma once

extern "C" {
int printf(const char* format, ...);
unsigned long long __ockl_dm_alloc(unsigned long long bytes);
void __ockl_dm_dealloc(unsigned long long address);
}

inline void* malloc(size_t bytes) noexcept { return (void*)__ockl_dm_alloc(bytes); }
inline void free(void* block) noexcept { __ockl_dm_dealloc((unsigned long long)block); }
__forceinline__ void* memcpy(void* to, const void* from, size_t bytes) noexcept { return __builtin_memcpy(to, from, bytes); }
__forceinline__ void* memset(void* to, int byte, size_t bytes) noexcept { return __builtin_memset(to, byte, bytes); }

// The tables of classes with virtual functions name these.
extern "C" __attribute__((weak)) void __cxa_pure_virtual() { __builtin_trap(); }
extern "C" __attribute__((weak)) void __cxa_deleted_virtual() { __builtin_trap(); }

[[noreturn]] __forceinline__ void __trap() { __builtin_trap(); }

namespace xp { namespace hip {

[[noreturn]] inline void fail(const char* message, const char* file, unsigned line) {
    printf("%s:%u: %s\n", file, line, message);
    __builtin_trap();
}

// A call that is left after optimisation is an error.
[[noreturn]] __attribute__((error("textures, surfaces and clusters run only on NVIDIA's GPUs"))) void needs_nvidia();

} }

#define XP_UNSUPPORTED(...) ::xp::hip::needs_nvidia()
#define XP_CALLER const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : ::xp::hip::fail("assert(" #__VA_ARGS__ ") failed", __FILE__, __LINE__))
#endif
