// The operators `new` and `delete`, over the device's `malloc` and `free`.
#pragma once

__device__ inline void* operator new(size_t, void* place) noexcept { return place; }
__device__ inline void* operator new(size_t bytes) { return malloc(bytes); }
__device__ inline void* operator new[](size_t bytes) { return malloc(bytes); }
__device__ inline void operator delete(void* block) noexcept { free(block); }
__device__ inline void operator delete[](void* block) noexcept { free(block); }
__device__ inline void operator delete(void* block, size_t) noexcept { free(block); }
__device__ inline void operator delete[](void* block, size_t) noexcept { free(block); }
