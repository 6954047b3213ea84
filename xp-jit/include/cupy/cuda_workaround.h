// The part of `std::` that CuPy takes from libcu++. Sources define the rest for themselves, such as
// `std::is_same_v`, so this header must not. Parsing libcu++ takes about a second, and so it comes
// along only for code that uses it by name (see compile/cccl.rs).
#pragma once
#ifdef _XP_NAMES_LIBCUDACXX
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#endif
#include <std/core/integer_limits.h>
#include <std/core/integers.h>
#include <std/core/tuple.h>
#include <std/limits.h>
