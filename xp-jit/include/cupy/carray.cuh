// CArray and CIndexer, and the names that come with them in CuPy.
#pragma once
#include <xp/carray.cuh>
#include <xp/helpers.cuh>

namespace xp {
struct Binary16;
struct Brain16;
template <class Format> class Half;
}

// These types are incomplete until their own headers are included.
typedef xp::Half<xp::Binary16> float16;
typedef xp::Half<xp::Brain16> bfloat16;
