// Elementary functions of complex<T>; a part of complex.cuh. Snippets, the arrays' methods and kernels in
// Rust all use these. Branch cuts and the results for infinities and NaNs are C's, and the sign of a zero
// picks the side of a cut.
#pragma once

namespace thrust {

#define XP_LN2 0.693147180559945309417
#define XP_HALF_PI 1.57079632679489661923

template <class T> XP_FN T abs(const complex<T>& z) { return ::hypot(z.real(), z.imag()); }
template <class T> XP_FN T arg(const complex<T>& z) { return ::atan2(z.imag(), z.real()); }

XP_COMPLEX polar(const T& radius, const xp_real<T>& angle = 0) {
    return {radius * ::cos(angle), radius * ::sin(angle)};
}

XP_COMPLEX proj(const complex<T>& z) {
    return isinf(z) ? complex<T>(__int_as_float(0x7f800000), ::copysign(T(0), z.imag())) : z;
}

XP_COMPLEX rint(const complex<T>& z) { return {::rint(z.real()), ::rint(z.imag())}; }

namespace xp_detail {

XP_COMPLEX times_i(const complex<T>& z) { return {-z.imag(), z.real()}; }
XP_COMPLEX over_i(const complex<T>& z) { return {z.imag(), -z.real()}; }

template <class T> XP_FN T larger(const complex<T>& z) { return ::fmax(::fabs(z.real()), ::fabs(z.imag())); }

// The magnitude may be out of range, or subnormal and short of digits, where the parts are not. So
// z is taken times 2^-shift(z), where the shift is a multiple of 6, for square and cube roots.
template <class T> XP_FN int shift(const complex<T>& z) {
    return larger(z) > T(0x1p100) ? 6 : larger(z) < T(0x1p-100) ? -54 : 0;
}
template <class T> XP_FN T power_of_two(int exponent) { return xp::Binary<T>::power(exponent); }

template <class T> XP_FN T log_of_magnitude(const complex<T>& z) {
    const T large = larger(z), small = ::fmin(::fabs(z.real()), ::fabs(z.imag()));
    // Near the unit circle the logarithm of a rounded magnitude would lose its digits.
    if (large > T(0.5) && large < T(1.5) && !isnan(z)) return ::log1p((large - 1) * (large + 1) + small * small) / 2;
    return ::log(abs(z * power_of_two<T>(-shift(z)))) + shift(z) * T(XP_LN2);
}

// The number at `angle` whose magnitude is `radius`, which is root * root and may have overflowed.
template <class T, class Root> XP_FN complex<T> turned(T radius, T angle, Root root) {
    if (angle == 0) return {radius, angle};
    if (!::isinf(radius)) return polar(radius, angle);
    if (!::isfinite(angle)) return {radius, angle - angle};
    const T factor = root();
    return polar(factor, angle) * factor;
}

// {sinh(x) * a, cosh(x) * b}. A factor of zero gives zero, whatever the other one is.
XP_COMPLEX hyperbolic(T x, T a, T b) {
    const T sign = ::copysign(T(1), x), zero = b == 0 ? b : sign * a;
    complex<T> z;
    if (::fabs(x) > 80) {
        const T root = ::exp(::fabs(x) / 2);
        // The angle was not finite, but the magnitude is known to be infinite.
        z = ::isinf(x) && a != a ? complex<T>(x, b) : complex<T>(sign * a * (root / 2), b * (root / 2)) * root;
    } else {
        z = {::sinh(x) * a, ::cosh(x) * b};
    }
    return {a == 0 ? zero : x == 0 && a != a ? x : z.real(), b == 0 ? zero : z.imag()};
}

// z^count, for a count above 0.
template <class T> XP_FN xp::ScaledComplex<T> by_squaring(const complex<T>& z, unsigned count) {
    xp::ScaledComplex<T> base(z.real(), z.imag());
    for (; count % 2 == 0; count /= 2) base = base * base;
    xp::ScaledComplex<T> product = base;
    while (count /= 2) {
        base = base * base;
        if (count % 2) product = product * base;
    }
    return product;
}

// Beyond this, 1 counts for nothing beside the square of z, and the inverse functions are logarithms.
XP_TEST is_far(const complex<T>& z) { return larger(z) > T(1e9); }

}  // namespace xp_detail

XP_COMPLEX exp(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (::isfinite(x) && !::isfinite(y)) return {y - y, y - y};
    if (x < 0 && !::isfinite(y)) return {0, 0};
    return xp_detail::turned(::exp(x), y, [=] { return ::exp(x / 2); });
}

XP_COMPLEX log(const complex<T>& z) { return {xp_detail::log_of_magnitude(z), arg(z)}; }
XP_COMPLEX log10(const complex<T>& z) { return log(z) * T(0.434294481903251827651); }
XP_COMPLEX log2(const complex<T>& z) { return log(z) * T(1.44269504088896340736); }

XP_COMPLEX log1p(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (!(xp_detail::larger(z) < T(0.5))) return log(z + T(1));
    return {y == 0 ? ::log1p(x) : ::log1p(x * (2 + x) + y * y) / 2, ::atan2(y, 1 + x)};
}

XP_COMPLEX expm1(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (!(::fabs(x) < 1)) return exp(z) - T(1);
    const T sine = ::sin(y / 2);
    return {::expm1(x) * ::cos(y) - 2 * sine * sine, ::exp(x) * ::sin(y)};
}

XP_COMPLEX sqrt(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (::isinf(y)) return {::fabs(y), y};
    if (x == 0 && y == 0) return {0, y};
    const int shift = xp_detail::shift(z);
    const complex<T> scaled = z * xp_detail::power_of_two<T>(-shift);
    const T major = ::sqrt((::fabs(scaled.real()) + abs(scaled)) / 2) * xp_detail::power_of_two<T>(shift / 2);
    const T minor = x == 0 ? major : ::fabs(y) / (2 * major);
    return {x < 0 ? minor : major, ::copysign(x < 0 ? major : minor, y)};
}

namespace xp_detail {

// z^n, for |n| below 2^32. Through a logarithm, the square of i would not be -1. But squaring multiplies
// its first rounding error by n, which near 1 is far more than a logarithm's.
XP_COMPLEX whole_power(const complex<T>& z, long long n) {
    if (n == 0) return T(1);
    const unsigned count = n < 0 ? -n : n;
    if (count >= 100 && larger(z - T(1)) < T(0.25)) return exp(log(z) * T(n));
    const xp::ScaledComplex<T> product = by_squaring(z, count);
    if (n > 0) return {product.real(), product.imag()};
    const complex<T> inverse = T(1) / complex<T>(product.re, product.im);
    return {xp::times_power_of_two(inverse.real(), -product.exponent),
            xp::times_power_of_two(inverse.imag(), -product.exponent)};
}

XP_COMPLEX power(const complex<T>& z, const complex<T>& w) {
    const T n = w.real();
    if (z == T(0) && n > 0) return T(0);
    if (w.imag() != 0) return exp(log(z) * w);
    if (n == ::rint(n) && ::fabs(n) < T(0x1p32)) return whole_power(z, (long long)n);
    // Far from the unit circle, the exponential would magnify the rounding of a large logarithm.
    if (isnan(z) || (larger(z) > T(0.5) && larger(z) < 2)) return exp(log(z) * n);
    const T radius = abs(z);
    const bool is_normal = ::isfinite(radius) && xp::Binary<T>::exponent(radius) > -xp::Binary<T>::bias;
    if (!is_normal) return exp(log(z) * n);
    return turned(::pow(radius, n), arg(z) * n, [=] { return ::pow(radius, n / 2); });
}

}  // namespace xp_detail

template <class T, class Other> using xp_wider = complex<decltype(T() * Other())>;

template <class T, class Other> XP_FN xp_wider<T, Other> pow(const complex<T>& z, const complex<Other>& w) {
    return xp_detail::power(xp_wider<T, Other>(z), xp_wider<T, Other>(w));
}
template <class T, class Other, class Result = decltype(T() * static_cast<T>(Other()) * +Other())>
XP_FN complex<Result> pow(const complex<T>& z, const Other& r) { return pow(z, complex<Result>(Result(r))); }
template <class T, class Other, class Result = decltype(T() * static_cast<T>(Other()) * +Other())>
XP_FN complex<Result> pow(const Other& r, const complex<T>& w) { return pow(complex<Result>(Result(r)), w); }

XP_COMPLEX sinh(const complex<T>& z) { return xp_detail::hyperbolic(z.real(), ::cos(z.imag()), ::sin(z.imag())); }
XP_COMPLEX cosh(const complex<T>& z) {
    const complex<T> swapped = xp_detail::hyperbolic(z.real(), ::sin(z.imag()), ::cos(z.imag()));
    if (::isinf(z.real()) && !::isfinite(z.imag())) return {::fabs(z.real()), swapped.imag()};
    return {swapped.imag(), swapped.real()};
}
XP_COMPLEX tanh(const complex<T>& z) {
    const T x = z.real(), y = z.imag(), sine = ::sin(y), cosine = ::cos(y);
    if (::isinf(x) && !::isfinite(y)) return {::copysign(T(1), x), ::copysign(T(0), y)};
    if (::fabs(x) > 20 && ::isfinite(y)) return {::copysign(T(1), x), 4 * sine * cosine * ::exp(-2 * ::fabs(x))};
    const T s = ::sinh(x), divisor = s * s + cosine * cosine;
    return {x == 0 ? x : s * ::cosh(x) / divisor, y == 0 ? y : sine * cosine / divisor};
}

XP_COMPLEX sin(const complex<T>& z) { return xp_detail::over_i(sinh(xp_detail::times_i(z))); }
XP_COMPLEX cos(const complex<T>& z) { return cosh(xp_detail::times_i(z)); }
XP_COMPLEX tan(const complex<T>& z) { return xp_detail::over_i(tanh(xp_detail::times_i(z))); }

// The inverses go through sqrt(1 - z) and sqrt(1 + z), which do not cancel near the branch points.
XP_COMPLEX asin(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (xp_detail::larger(z) < T(1e-9) && !isnan(z)) return z;
    if (xp_detail::is_far(z)) return {::atan2(x, ::fabs(y)), ::copysign(xp_detail::log_of_magnitude(z) + T(XP_LN2), y)};
    const complex<T> a = sqrt(T(1) - z), b = sqrt(T(1) + z);
    return {x == 0 ? x : ::atan2(x, (a * b).real()), ::asinh(a.real() * b.imag() - a.imag() * b.real())};
}
XP_COMPLEX acos(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (xp_detail::is_far(z)) return {::atan2(::fabs(y), x), ::copysign(xp_detail::log_of_magnitude(z) + T(XP_LN2), -y)};
    const complex<T> a = sqrt(T(1) - z), b = sqrt(T(1) + z);
    const T angle = x == 0 ? T(XP_HALF_PI) : 2 * ::atan2(a.real(), b.real());
    return {angle, ::asinh(b.real() * a.imag() - b.imag() * a.real())};
}
XP_COMPLEX acosh(const complex<T>& z) {
    const complex<T> w = acos(z);
    return {::fabs(w.imag()), ::copysign(w.real(), z.imag())};
}
XP_COMPLEX atanh(const complex<T>& z) {
    const T x = ::fabs(z.real()), y = z.imag();
    // Far out, and close to 1, the squares below would be out of range.
    if (xp_detail::larger(z) > T(1e16)) {
        const T radius = abs(z / 2), real = isinf(z) ? 0 : x / 4 / radius / radius;
        const bool has_angle = ::isinf(y) || !isnan(z);
        return {::copysign(real, z.real()), has_angle ? ::copysign(T(XP_HALF_PI), y) : x + y};
    }
    const bool close = x == 1 && ::fabs(y) < T(1e-16);
    const T real = close ? (T(XP_LN2) - ::log(::fabs(y))) / 2 : ::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {::copysign(x == 0 ? x : real, z.real()), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}
XP_COMPLEX asinh(const complex<T>& z) { return xp_detail::over_i(asin(xp_detail::times_i(z))); }
XP_COMPLEX atan(const complex<T>& z) { return xp_detail::over_i(atanh(xp_detail::times_i(z))); }

#undef XP_LN2
#undef XP_HALF_PI

}  // namespace thrust
