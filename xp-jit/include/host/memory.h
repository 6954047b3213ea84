// CUDA's fences.
#pragma once

XP_UNWATCHED inline void __threadfence() { XP_TELL(fenced, nullptr, 0), __atomic_thread_fence(__ATOMIC_SEQ_CST); }
XP_UNWATCHED inline void __threadfence_block() { XP_TELL(fenced_in_block, nullptr, 0), __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
