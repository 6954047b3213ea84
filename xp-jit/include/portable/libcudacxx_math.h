// Stands in for <cuda/std/cmath> and <cuda/std/cfloat>.
#pragma once
#include <portable/libcudacxx.h>
#include <std/cmath.h>
