// CUDA's fences and cache hints.
#pragma once

XP_UNWATCHED inline void __threadfence() { XP_TELL(fenced, nullptr, 0), __atomic_thread_fence(__ATOMIC_SEQ_CST); }
XP_UNWATCHED inline void __threadfence_block() { XP_TELL(fenced_in_block, nullptr, 0), __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }

#define XP_LOAD(name) template <class T> __forceinline__ T name(const T* at) { return *at; }
#define XP_STORE(name) template <class T, class U> __forceinline__ void name(T* at, U value) { *at = value; }
XP_LOAD(__ldg) XP_LOAD(__ldca) XP_LOAD(__ldcg) XP_LOAD(__ldcs) XP_LOAD(__ldlu) XP_LOAD(__ldcv)
XP_STORE(__stwb) XP_STORE(__stcg) XP_STORE(__stcs) XP_STORE(__stwt)
#undef XP_LOAD
#undef XP_STORE
