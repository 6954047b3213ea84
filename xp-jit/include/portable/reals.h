// The functions of floats that are made of the device's own math functions, and reinterpretations of bits.
#pragma once

__forceinline__ float pow(float x, int n) { return powf(x, n); }
__forceinline__ double pow(double x, int n) { return pow(x, (double)n); }
__forceinline__ double copysign(float x, double y) { return copysign((double)x, y); }
__forceinline__ double copysign(double x, float y) { return copysign(x, (double)y); }

#define XP_REAL(T)                                                             \
    __forceinline__ T min(T x, T y) { return fmin(x, y); }                     \
    __forceinline__ T max(T x, T y) { return fmax(x, y); }                     \
    __forceinline__ T abs(T x) { return fabs(x); }                             \
    __forceinline__ int isnan(T x) { return x != x; }                          \
    __forceinline__ int isinf(T x) { return fabs(x) == (T)__builtin_inf(); }   \
    __forceinline__ int isfinite(T x) { return fabs(x) < (T)__builtin_inf(); } \
    __forceinline__ int signbit(T x) { return copysign(T(1), x) < 0; }         \
    __forceinline__ void sincos(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }
XP_REAL(float)
XP_REAL(double)
#undef XP_REAL

__forceinline__ double min(float x, double y) { return fmin((double)x, y); }
__forceinline__ double min(double x, float y) { return fmin(x, (double)y); }
__forceinline__ double max(float x, double y) { return fmax((double)x, y); }
__forceinline__ double max(double x, float y) { return fmax(x, (double)y); }
__forceinline__ float fminf(float x, float y) { return fmin(x, y); }
__forceinline__ float fmaxf(float x, float y) { return fmax(x, y); }
__forceinline__ void sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }

// CUDA's quick approximations are computed in full.
__forceinline__ float __expf(float x) { return expf(x); }
__forceinline__ float __exp10f(float x) { return exp10f(x); }
__forceinline__ float __logf(float x) { return logf(x); }
__forceinline__ float __log2f(float x) { return log2f(x); }
__forceinline__ float __log10f(float x) { return log10f(x); }
__forceinline__ float __sinf(float x) { return sinf(x); }
__forceinline__ float __cosf(float x) { return cosf(x); }
__forceinline__ float __tanf(float x) { return tanf(x); }
__forceinline__ float __tanhf(float x) { return tanhf(x); }
__forceinline__ float __powf(float x, float y) { return powf(x, y); }
__forceinline__ void __sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }
__forceinline__ float __fdividef(float x, float y) { return x / y; }
__forceinline__ float fdividef(float x, float y) { return x / y; }
__forceinline__ double fdivide(double x, double y) { return x / y; }
__forceinline__ float __saturatef(float x) { return fmin(fmax(0.f, x), 1.f); }

inline int __isnanf(float x) { return isnan(x); }
inline int __isinff(float x) { return isinf(x); }
inline int __finitef(float x) { return isfinite(x); }
inline int __signbitf(float x) { return signbit(x); }
inline int __isnan(double x) { return isnan(x); }
inline int __isinf(double x) { return isinf(x); }
inline int __finite(double x) { return isfinite(x); }
inline int __signbit(double x) { return signbit(x); }

#define XP_SAME_BITS(name, From, To) \
    __forceinline__ To name(From x) { return xp::portable::same_bits<To>(x); }
XP_SAME_BITS(__float_as_int, float, int)
XP_SAME_BITS(__float_as_uint, float, unsigned)
XP_SAME_BITS(__int_as_float, int, float)
XP_SAME_BITS(__uint_as_float, unsigned, float)
XP_SAME_BITS(__double_as_longlong, double, long long)
XP_SAME_BITS(__longlong_as_double, long long, double)
#undef XP_SAME_BITS

inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((unsigned long long)high << 32 | (unsigned)low);
}
