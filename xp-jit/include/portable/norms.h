// CUDA's lengths of vectors, and `sincospi`.
#pragma once

#define XP_REAL(T, f)                                                                  \
    inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                           \
    inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                \
    inline T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); } \
    inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }              \
    inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }      \
    inline T norm##f(int count, const T* parts) {                                      \
        double length = 0;                                                             \
        for (int k = 0; k < count; ++k) length = hypot(length, (double)parts[k]);      \
        return length;                                                                 \
    }                                                                                  \
    inline T rnorm##f(int count, const T* parts) { return 1 / norm##f(count, parts); } \
    inline void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
XP_REAL(float, f)
XP_REAL(double, )
#undef XP_REAL

inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
