// <climits>, <cfloat> and their C forms. The prelude has the rest of <cfloat>.
#pragma once
#include <xp/prelude.cuh>

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-SHRT_MAX - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL

#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_TRUE_MIN 0x1p-149f
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_TRUE_MIN 0x1p-1074

// As constant expressions. Each compiler refuses the other's spelling.
#ifdef XP_HOST
#define XP_INFINITY __builtin_huge_valf()
#define XP_NAN __builtin_nanf("")
#else
#define XP_INFINITY (1.0f / 0.0f)
#define XP_NAN (0.0f / 0.0f)
#endif
