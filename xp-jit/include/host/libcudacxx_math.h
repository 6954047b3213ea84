// Stands in for <cuda/std/cmath> and <cuda/std/cfloat>.
#pragma once
#include <host/libcudacxx.h>
#include <std/cmath.h>
