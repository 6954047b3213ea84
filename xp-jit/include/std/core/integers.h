// The global names of <stdint.h>. The 64-bit types are `long long`, as they are in CUDA's own headers.
#pragma once

#if defined(_XP_USES_CCCL) && !defined(XP_STANDS_IN) && __has_include(<cuda/std/cstdint>)
// libcu++ defines all these macros, whether or not they are there already.
#include <cuda/std/cstdint>
#else

#define XP_WIDTH(bits, T)                                                     \
    typedef signed T int##bits##_t, int_least##bits##_t, int_fast##bits##_t; \
    typedef unsigned T uint##bits##_t, uint_least##bits##_t, uint_fast##bits##_t;
XP_WIDTH(8, char)
XP_WIDTH(16, short)
XP_WIDTH(32, int)
XP_WIDTH(64, long long)
#undef XP_WIDTH
typedef long long intptr_t, intmax_t;
typedef unsigned long long uintptr_t, uintmax_t;

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define SIZE_MAX 18446744073709551615UL
#define PTRDIFF_MAX 9223372036854775807L

#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL

#endif
