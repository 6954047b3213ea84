// <cstddef>, <cstdio>, <cstdlib>, <cstring>, <cassert> and their C forms: what CUDA has built in,
// under `std::` as well.
#pragma once

namespace std {
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
using ::ptrdiff_t;
using ::size_t;
using ::abs;
typedef decltype(nullptr) nullptr_t;
}
