// Stands in for the toolkit's cuda_bf16.h.
#pragma once
#include <portable/fp16.h>

XP_HALF_FAMILY(__nv_bfloat16, __nv_bfloat162, xp::Brain16, bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
