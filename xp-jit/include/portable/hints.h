// CUDA's loads and stores with hints for the cache, which are plain ones here.
#pragma once

#define XP_LOAD(name) template <class T> __forceinline__ T name(const T* at) { return *at; }
#define XP_STORE(name) template <class T, class U> __forceinline__ void name(T* at, U value) { *at = value; }
XP_LOAD(__ldg) XP_LOAD(__ldca) XP_LOAD(__ldcg) XP_LOAD(__ldcs) XP_LOAD(__ldlu) XP_LOAD(__ldcv)
XP_STORE(__stwb) XP_STORE(__stcg) XP_STORE(__stcs) XP_STORE(__stwt)
#undef XP_LOAD
#undef XP_STORE
