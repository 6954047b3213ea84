// The atomics that CuPy adds to CUDA's.
#pragma once
#include <cupy/carray.cuh>
#include <xp/atomics.cuh>
