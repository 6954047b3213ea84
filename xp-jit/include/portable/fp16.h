// Stands in for the toolkit's cuda_fp16.h.
#pragma once
#include <portable/halves.h>

XP_HALF_FAMILY(__half, __half2, xp::Binary16, half)
typedef __half half;
typedef __half2 half2;
