#include "helper.h"
/* Größe: 幅 × 高さ, in a comment that is long enough to be cut short wherever a line of it is shown */ int wide = undeclared_wide; // ← 🦀
#define SQUARE(v) ((v) * (v) + missing)
template <class T> __device__ T twice(T v) {
	return v.first + lost(v);
}
extern "C" __global__ void scale(const float* x, float* y, int n) {
    const char* text = R"(two
lines)";
    int unused;
    y[0] = SQUARE(x[0]) + twice(n) + text;
    y[1] = "é" * 2
}
