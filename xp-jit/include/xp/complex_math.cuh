// Elementary functions of complex<T>; a part of complex.cuh. Branch cuts are C's, and the sign of a
// zero picks the side.
#pragma once

namespace thrust {

template <class T> XP_FN T abs(const complex<T>& z) { return ::hypot(z.real(), z.imag()); }
template <class T> XP_FN T arg(const complex<T>& z) { return ::atan2(z.imag(), z.real()); }

XP_COMPLEX polar(const T& radius, const Real<T>& angle = 0) {
    return {radius * ::cos(angle), radius * ::sin(angle)};
}

XP_COMPLEX proj(const complex<T>& z) {
    return isinf(z) ? complex<T>(XP_INFINITY, ::copysign(T(0), z.imag())) : z;
}

XP_COMPLEX rint(const complex<T>& z) { return {::rint(z.real()), ::rint(z.imag())}; }

XP_COMPLEX times_i(const complex<T>& z) { return {-z.imag(), z.real()}; }
XP_COMPLEX over_i(const complex<T>& z) { return {z.imag(), -z.real()}; }

XP_COMPLEX exp(const complex<T>& z) {
    const T radius = ::exp(z.real());
    if (z.imag() == 0) return {radius, z.imag()};
    if (radius == 0 && !::isfinite(z.imag())) return {0, 0};
    if (!::isinf(radius)) return polar(radius, z.imag());
    // The parts may still be in range where the magnitude is not.
    const T root = ::exp(z.real() / 2);
    return polar(root, z.imag()) * root;
}

#define XP_LN2 0.693147180559945309417

XP_COMPLEX log(const complex<T>& z) {
    const T large = ::fmax(::fabs(z.real()), ::fabs(z.imag()));
    const T small = ::fmin(::fabs(z.real()), ::fabs(z.imag()));
    // Near the unit circle the logarithm of a rounded magnitude would lose its digits.
    const bool near_one = large > T(0.5) && large < T(1.5) && !isnan(z);
    if (near_one) return {::log1p((large - 1) * (large + 1) + small * small) / 2, arg(z)};
    // The magnitude may be out of range where the parts are not.
    const bool huge = large > T(1e30);
    return {::log(abs(z * T(huge ? 0.5 : 1))) + T(huge ? XP_LN2 : 0), arg(z)};
}

XP_COMPLEX log10(const complex<T>& z) { return log(z) * T(0.434294481903251827651); }
XP_COMPLEX log2(const complex<T>& z) { return log(z) * T(1.44269504088896340736); }
XP_COMPLEX log1p(const complex<T>& z) { return log(z + T(1)); }
XP_COMPLEX expm1(const complex<T>& z) { return exp(z) - T(1); }

XP_COMPLEX sqrt(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    if (::isinf(y)) return {::fabs(y), y};
    if (x == 0 && y == 0) return {0, y};
    // Scale by an even power of two, so that the sum neither overflows nor vanishes.
    const bool large = ::fabs(x) > 1 || ::fabs(y) > 1;
    const complex<T> scaled = z * T(large ? 0.25 : 4);
    const T major = ::sqrt((::fabs(scaled.real()) + abs(scaled)) / 2) * T(large ? 2 : 0.5);
    const T minor = ::fabs(y) / (2 * major);
    return {x < 0 ? minor : major, ::copysign(x < 0 ? major : minor, y)};
}

template <class T, class Other> using Wider = complex<decltype(T() * Other())>;

template <class T, class Other> XP_FN Wider<T, Other> pow(const complex<T>& z, const complex<Other>& w) {
    if (w == Other(0)) return Wider<T, Other>(1);
    if (z == T(0) && w.real() > 0) return Wider<T, Other>(0);
    return exp(log(Wider<T, Other>(z)) * Wider<T, Other>(w));
}
template <class T, class Other, class Result = decltype(T() * static_cast<T>(Other()) * +Other())>
XP_FN complex<Result> pow(const complex<T>& z, const Other& r) { return pow(z, complex<Result>(Result(r))); }
template <class T, class Other, class Result = decltype(T() * static_cast<T>(Other()) * +Other())>
XP_FN complex<Result> pow(const Other& r, const complex<T>& w) { return pow(complex<Result>(Result(r)), w); }

// On the real axis the imaginary part stays zero, even where the other factor overflows.
XP_COMPLEX sinh(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    return {::sinh(x) * ::cos(y), y == 0 ? y : ::cosh(x) * ::sin(y)};
}
XP_COMPLEX cosh(const complex<T>& z) {
    const T x = z.real(), y = z.imag();
    return {::cosh(x) * ::cos(y), (y == 0 ? ::copysign(T(1), x) : ::sinh(x)) * ::sin(y)};
}
XP_COMPLEX tanh(const complex<T>& z) {
    const T x = z.real(), sine = ::sin(z.imag()), cosine = ::cos(z.imag());
    if (::fabs(x) > 20) return {::copysign(T(1), x), 4 * sine * cosine * ::exp(-2 * ::fabs(x))};
    const T s = ::sinh(x);
    return complex<T>(s * ::cosh(x), sine * cosine) / (s * s + cosine * cosine);
}

XP_COMPLEX sin(const complex<T>& z) { return over_i(sinh(times_i(z))); }
XP_COMPLEX cos(const complex<T>& z) { return cosh(times_i(z)); }
XP_COMPLEX tan(const complex<T>& z) { return over_i(tanh(times_i(z))); }

// asinh(a * b + c * d), where the sum itself may be out of range.
template <class T> XP_FN T asinh_of_sum(T a, T b, T c, T d) {
    const T half = a / 2 * b + c / 2 * d;
    return ::fabs(half) > T(1e30) ? ::asinh(half) + ::copysign(T(XP_LN2), half) : ::asinh(a * b + c * d);
}

// The inverses go through sqrt(1 - z) and sqrt(1 + z), which do not cancel near the branch points.
XP_COMPLEX asin(const complex<T>& z) {
    const complex<T> a = sqrt(T(1) - z), b = sqrt(T(1) + z);
    return {::atan2(z.real(), (a * b).real()), asinh_of_sum(a.real(), b.imag(), -a.imag(), b.real())};
}
XP_COMPLEX acos(const complex<T>& z) {
    const complex<T> a = sqrt(T(1) - z), b = sqrt(T(1) + z);
    return {2 * ::atan2(a.real(), b.real()), asinh_of_sum(b.real(), a.imag(), -b.imag(), a.real())};
}
XP_COMPLEX acosh(const complex<T>& z) {
    const complex<T> a = sqrt(z - T(1)), b = sqrt(z + T(1));
    return {asinh_of_sum(a.real(), b.real(), a.imag(), b.imag()), 2 * ::atan2(a.imag(), b.real())};
}
XP_COMPLEX atanh(const complex<T>& z) {
    const T x = ::fabs(z.real()), y = z.imag();
    // Far out, and close to 1, the squares below would be out of range.
    if (x > T(1e16) || ::fabs(y) > T(1e16)) {
        const T half = abs(z / 2), real = isinf(z) ? 0 : x / 4 / half / half;
        return {::copysign(real, z.real()), ::isnan(y) ? y : ::copysign(T(XP_PI / 2), y)};
    }
    const bool close = x == 1 && ::fabs(y) < T(1e-16);
    const T real = close ? (T(XP_LN2) - ::log(::fabs(y))) / 2 : ::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {::copysign(real, z.real()), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}
XP_COMPLEX asinh(const complex<T>& z) { return over_i(asin(times_i(z))); }
XP_COMPLEX atan(const complex<T>& z) { return over_i(atanh(times_i(z))); }

#undef XP_LN2

}  // namespace thrust
