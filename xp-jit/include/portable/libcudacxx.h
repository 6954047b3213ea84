// Stands in for the small headers of the toolkit's <cuda/std/...>. Those put nothing into `std::`,
// but these do.
#pragma once
#include <std/core/integer_limits.h>
#include <std/cstdint.h>
#include <std/limits.h>
#include <std/tuple.h>

namespace cuda { namespace std { using namespace ::std; } }
