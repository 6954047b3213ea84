// <cstdint> and <stdint.h>. The 64-bit types are `long long`, as they are in CUDA's own headers.
#pragma once

#define XP_TYPE(name, T) \
    typedef T name;      \
    namespace std { using ::name; }
#define XP_WIDTH(bits, T)                     \
    XP_TYPE(int##bits##_t, signed T)          \
    XP_TYPE(uint##bits##_t, unsigned T)       \
    XP_TYPE(int_least##bits##_t, signed T)    \
    XP_TYPE(uint_least##bits##_t, unsigned T) \
    XP_TYPE(int_fast##bits##_t, signed T)     \
    XP_TYPE(uint_fast##bits##_t, unsigned T)
XP_WIDTH(8, char)
XP_WIDTH(16, short)
XP_WIDTH(32, int)
XP_WIDTH(64, long long)
XP_TYPE(intptr_t, long long)
XP_TYPE(uintptr_t, unsigned long long)
XP_TYPE(intmax_t, long long)
XP_TYPE(uintmax_t, unsigned long long)
#undef XP_WIDTH
#undef XP_TYPE

#include <std/cstddef.h>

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
