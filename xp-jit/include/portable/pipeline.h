// Stands in for the toolkit's cuda_pipeline_primitives.h. A copy is made at once.
#pragma once

inline __attribute__((always_inline)) void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0, XP_CALLER) {
#ifdef XP_HOST
    if (((size_t)to | (size_t)from) % bytes != 0) xp::host::fail("misaligned access by an asynchronous copy", file, line);
    xp::host::copy_async(to, from, bytes, bytes - zeros);
#else
    memset((char*)memcpy(to, from, bytes - zeros) + bytes - zeros, 0, zeros);
#endif
}

#ifdef XP_HOST
// The race detector is told when a GPU's copies would be over.
inline void __pipeline_commit() { xp::host::tell(xp::host::copies_committed); }
inline void __pipeline_wait_prior(size_t pending) { xp::host::tell(xp::host::copies_awaited, nullptr, pending); }
#else
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
#endif
