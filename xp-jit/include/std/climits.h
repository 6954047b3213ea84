// <climits>, <cfloat> and their C forms.
#pragma once
#include <std/core/integer_limits.h>
#include <xp/float_limits.cuh>

#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_TRUE_MIN 0x1p-149f
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_TRUE_MIN 0x1p-1074
