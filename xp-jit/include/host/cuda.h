// What NVRTC has built in, for the host's C++ compiler. Nothing here includes a system header:
// they would triple the compile time, and declare names that snippets expect to be free.
#pragma once

#define XP_HOST 1

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
// All threads of a block run on one thread of the host, and one block at a time.
#define __shared__ thread_local

#include <portable/language.h>

extern "C" {
int printf(const char* format, ...);
void* malloc(size_t bytes) noexcept;
void free(void* block) noexcept;
void* memcpy(void* to, const void* from, size_t bytes) noexcept;
void* memset(void* to, int byte, size_t bytes) noexcept;
}

namespace xp {
namespace host { using namespace portable; }
namespace native = host;
}

#include <portable/new.h>
#include <portable/vectors.h>
#include <host/races.h>
#include <host/threads.h>
#include <host/math.h>
#include <portable/reals.h>
#include <portable/integers.h>
#include <host/memory.h>
#include <host/wave.h>
#include <portable/warps.h>
#include <portable/hints.h>
#include <host/sanitizer.h>
#include <host/entry.h>
// The headers of those rarer functions that the source names. See compile/host/needs.rs.
#include <xp-generated/extras.h>

// For the user these are only hints, which must not make a recursive function an error, nor break
// __attribute__((__noinline__)).
#undef __forceinline__
#undef __noinline__
#define __forceinline__ inline
#define __noinline__
