// The 8-bit floats of snippets. They are storage, as the 16-bit ones are.
#pragma once
#include <xp/byte_formats.cuh>
#include <xp/float16.cuh>

typedef xp::Half<xp::E4M3> float8_e4m3fn;
typedef xp::Half<xp::E5M2> float8_e5m2;
