// Stands in for the toolkit's cuComplex.h.
#pragma once

typedef float2 cuFloatComplex;
typedef double2 cuDoubleComplex;
typedef cuFloatComplex cuComplex;

#define XP_COMPLEX(C, T, f)                                                                 \
    inline C make_##C(T re, T im) { return {re, im}; }                                      \
    inline T cuCreal##f(C z) { return z.x; }                                                \
    inline T cuCimag##f(C z) { return z.y; }                                                \
    inline T cuCabs##f(C z) { return hypot(z.x, z.y); }                                     \
    inline C cuConj##f(C z) { return {z.x, -z.y}; }                                         \
    inline C cuCadd##f(C z, C w) { return {z.x + w.x, z.y + w.y}; }                         \
    inline C cuCsub##f(C z, C w) { return {z.x - w.x, z.y - w.y}; }                         \
    inline C cuCmul##f(C z, C w) { return {z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x}; } \
    inline C cuCfma##f(C z, C w, C sum) { return cuCadd##f(cuCmul##f(z, w), sum); }         \
    inline C cuCdiv##f(C z, C w) {                                                          \
        const T length = cuCabs##f(w);                                                      \
        return cuCmul##f({z.x / length, z.y / length}, {w.x / length, -w.y / length});      \
    }
XP_COMPLEX(cuFloatComplex, float, f)
XP_COMPLEX(cuDoubleComplex, double, )
#undef XP_COMPLEX

inline cuComplex make_cuComplex(float re, float im) { return {re, im}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {(float)z.x, (float)z.y}; }
