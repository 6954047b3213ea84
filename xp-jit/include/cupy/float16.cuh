// float16, and the toolkit's header for the same format where that is installed.
#pragma once
#include <cupy/carray.cuh>
#include <xp/float16.cuh>
#if __has_include(<cuda_fp16.h>)
#include <cuda_fp16.h>
#endif
