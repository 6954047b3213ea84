// What <cupy/cuda_workaround.h> puts in `std::`.
#pragma once
#include <std/limits.h>
#include <std/tuple.h>
