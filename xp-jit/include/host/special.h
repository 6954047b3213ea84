// CUDA's math functions that the C library lacks. The float forms round the double ones.
#pragma once

namespace xp { namespace host {

constexpr double pi = 3.14159265358979323846, root_pi = 1.77245385090551602730;
constexpr double root_two = 1.41421356237309504880;

// The modified Bessel function of the first kind, of order 0 or 1, for x >= 0.
inline double bessel_i(int order, double x) {
    double sum = 1, term = 1;
    if (x < 25) {
        for (int k = 1; term > sum * 1e-17; ++k) sum += term *= x * x / (4.0 * k * (k + order));
        return order ? sum * x / 2 : sum;
    }
    if (isinf(x)) return x;
    for (int k = 1; k < 30; ++k) {
        sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    }
    return exp(x / 2) * (sum / sqrt(2 * pi * x)) * exp(x / 2);
}

// sin(pi * (x + quarter_turns / 2)), reduced exactly before pi comes in.
inline double sine_of_half_turns(double x, int quarter_turns) {
    if (!isfinite(x)) return x - x;
    const double within_turn = fmod(x, 2.0), quarters = rint(2 * within_turn);
    const double angle = pi * (within_turn - quarters / 2);
    const int quadrant = ((int)quarters + quarter_turns) & 3;
    const double value = quadrant & 1 ? cos(angle) : sin(angle);
    if (value == 0) return quarter_turns ? 0 : copysign(0.0, x);
    return quadrant & 2 ? -value : value;
}

} }

inline double erfcx(double x) {
    if (!(x > 25)) {
        const double square = x * x, scaled = exp(square) * erfc(x);
        return isfinite(scaled) ? fma(scaled, fma(x, x, -square), scaled) : scaled;
    }
    double sum = 1, term = 1;
    for (int k = 1; k < 10; ++k) sum += term *= -(2 * k - 1) / (2 * x * x);
    return sum / (x * xp::host::root_pi);
}

namespace xp { namespace host {

// Newton's method on erf, for |y| <= 1/2.
inline double central_erfinv(double y) {
    double x = y * root_pi / 2;
    for (int step = 0; step < 5; ++step) x -= (erf(x) - y) * exp(x * x) * root_pi / 2;
    return copysign(x, y);
}

// Newton's method on log(erfc), which stays in range, for y <= 1/2.
inline double tail_erfcinv(double y) {
    if (y == 0) return __builtin_inf();
    const double target = log(y);
    double x = sqrt(-target);
    for (int step = 0; step < 7; ++step) {
        const double scaled = erfcx(x);
        x += (log(scaled) - x * x - target) * scaled * root_pi / 2;
    }
    return x;
}

} }

inline double erfinv(double y) {
    if (fabs(y) <= 0.5) return xp::host::central_erfinv(y);
    return copysign(xp::host::tail_erfcinv(1 - fabs(y)), y);
}
inline double erfcinv(double y) { return y < 0.5 ? xp::host::tail_erfcinv(y) : erfinv(1 - y); }
__forceinline__ double normcdf(double x) { return erfc(-x / xp::host::root_two) / 2; }
inline double normcdfinv(double p) { return 0 - xp::host::root_two * erfcinv(2 * p); }
inline double cyl_bessel_i0(double x) { return xp::host::bessel_i(0, fabs(x)); }
inline double cyl_bessel_i1(double x) { return copysign(xp::host::bessel_i(1, fabs(x)), x); }
inline double sinpi(double x) { return xp::host::sine_of_half_turns(x, 0); }
inline double cospi(double x) { return xp::host::sine_of_half_turns(x, 1); }
__forceinline__ double rcbrt(double x) { return 1 / cbrt(x); }

#define XP_IN_DOUBLE(name)                                    \
    inline float name##f(float x) { return name((double)x); } \
    inline float name(float x) { return name##f(x); }
XP_IN_DOUBLE(erfcx) XP_IN_DOUBLE(erfinv) XP_IN_DOUBLE(erfcinv)
XP_IN_DOUBLE(normcdf) XP_IN_DOUBLE(normcdfinv)
XP_IN_DOUBLE(cyl_bessel_i0) XP_IN_DOUBLE(cyl_bessel_i1)
XP_IN_DOUBLE(sinpi) XP_IN_DOUBLE(cospi) XP_IN_DOUBLE(rcbrt)
#undef XP_IN_DOUBLE

__forceinline__ float rsqrtf(float x) { return 1 / sqrt(x); }
__forceinline__ float rsqrt(float x) { return rsqrtf(x); }
__forceinline__ double rsqrt(double x) { return 1 / sqrt(x); }

#include <portable/norms.h>
