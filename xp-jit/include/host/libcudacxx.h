// Stands in for the small headers of the toolkit's <cuda/std/...>.
#pragma once
#include <std/cmath.h>
#include <std/cstdint.h>
#include <std/limits.h>
#include <std/utility.h>

namespace cuda { namespace std { using namespace ::std; } }
