// Stands in for the toolkit's cuda_pipeline_primitives.h.
#pragma once

inline __attribute__((always_inline)) void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0, XP_CALLER) {
    if (((size_t)to | (size_t)from) % bytes != 0) xp::host::fail("misaligned access by an asynchronous copy", file, line);
    xp::host::copy_async(to, from, bytes, bytes - zeros);
}
inline void __pipeline_commit() { xp::host::tell(xp::host::copies_committed); }
inline void __pipeline_wait_prior(size_t pending) { xp::host::tell(xp::host::copies_awaited, nullptr, pending); }
