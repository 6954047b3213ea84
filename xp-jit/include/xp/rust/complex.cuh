// The methods of complex numbers, with the results and branch cuts of num-complex's.
#pragma once
#include <xp/rust/numbers.cuh>

namespace rs { namespace num {

#define XP_METHOD template <class T> XP_FN
#define Z Complex<T>

template <class To, class T> XP_FN To new_(Site, T re, T im) { return {re, im}; }
template <class To> XP_FN To i(Site) { return {0, 1}; }
template <class To, class T> XP_FN To cis(Site, T angle) { return {::cos(angle), ::sin(angle)}; }
template <class To, class T> XP_FN To from_polar(Site site, T radius, T angle) {
    return radius * cis<To>(site, angle);
}

XP_METHOD Z conj(Site, Z z) { return {z.re, -z.im}; }
XP_METHOD Z scale(Site, Z z, T by) { return z * by; }
XP_METHOD Z unscale(Site, Z z, T by) { return z / by; }
XP_METHOD T norm_sqr(Site, Z z) { return z.re * z.re + z.im * z.im; }
XP_METHOD T l1_norm(Site, Z z) { return ::fabs(z.re) + ::fabs(z.im); }
XP_METHOD T norm(Site, Z z) { return ::hypot(z.re, z.im); }
XP_METHOD T arg(Site, Z z) { return ::atan2(z.im, z.re); }
XP_METHOD Tuple<T, T> to_polar(Site site, Z z) { return {norm(site, z), arg(site, z)}; }
XP_METHOD Z inv(Site site, Z z) { return conj(site, z) / norm_sqr(site, z); }

XP_METHOD Bool is_nan(Site, Z z) { return z.re != z.re || z.im != z.im; }
XP_METHOD Bool is_finite(Site site, Z z) { return is_finite(site, z.re) && is_finite(site, z.im); }
XP_METHOD Bool is_infinite(Site site, Z z) { return !is_nan(site, z) && !is_finite(site, z); }
XP_METHOD Bool is_normal(Site site, Z z) { return is_normal(site, z.re) && is_normal(site, z.im); }

XP_METHOD Z powu(Site, Z base, u32 exponent) {
    if (exponent == 0) return {1, 0};
    for (; exponent % 2 == 0; exponent /= 2) base = base * base;
    Z product = base;
    while (exponent /= 2) {
        base = base * base;
        if (exponent % 2) product = product * base;
    }
    return product;
}
XP_METHOD Z powi(Site site, Z z, i32 exponent) {
    return exponent < 0 ? powu(site, inv(site, z), 0 - u32(exponent)) : powu(site, z, exponent);
}

XP_METHOD Z exp(Site site, Z z) {
    const bool has_angle = is_finite(site, z.im);
    if (is_infinite(site, z.re) && z.re < 0 && !has_angle) return {0, 0};
    if (is_infinite(site, z.re) && z.re > 0 && (z.im == 0 || !has_angle)) return {z.re, z.im * 0};
    if (z.re != z.re && z.im == 0) return z;
    return from_polar<Z>(site, ::exp(z.re), z.im);
}
XP_METHOD Z ln(Site site, Z z) { return {::log(norm(site, z)), arg(site, z)}; }
XP_METHOD Z log(Site site, Z z, T base) { return ln(site, z) / ::log(base); }
XP_METHOD Z log2(Site site, Z z) { return log(site, z, T(2)); }
XP_METHOD Z log10(Site site, Z z) { return log(site, z, T(10)); }
XP_METHOD Z exp2(Site site, Z z) { return from_polar<Z>(site, ::exp2(z.re), z.im * ::log(T(2))); }

XP_METHOD Z powf(Site site, Z z, T exponent) {
    if (exponent == 0) return {1, 0};
    return from_polar<Z>(site, ::pow(norm(site, z), exponent), arg(site, z) * exponent);
}
XP_METHOD Z powc(Site site, Z z, Z exponent) {
    return exponent.re == 0 && exponent.im == 0 ? Z{1, 0} : exp(site, exponent * ln(site, z));
}

// On the axes the results are exact, and the sign of a zero picks the side of the cut.
XP_METHOD Z sqrt(Site site, Z z) {
    if (z.im == 0) {
        if (is_sign_positive(site, z.re)) return {::sqrt(z.re), z.im};
        return {0, ::copysign(::sqrt(-z.re), z.im)};
    }
    if (z.re == 0) {
        const T part = ::sqrt(::fabs(z.im) / 2);
        return {part, ::copysign(part, z.im)};
    }
    return from_polar<Z>(site, ::sqrt(norm(site, z)), arg(site, z) / 2);
}
XP_METHOD Z cbrt(Site site, Z z) { return from_polar<Z>(site, ::cbrt(norm(site, z)), arg(site, z) / 3); }

XP_METHOD Z sin(Site, Z z) { return {::sin(z.re) * ::cosh(z.im), ::cos(z.re) * ::sinh(z.im)}; }
XP_METHOD Z cos(Site, Z z) { return {::cos(z.re) * ::cosh(z.im), -::sin(z.re) * ::sinh(z.im)}; }
XP_METHOD Z sinh(Site, Z z) { return {::sinh(z.re) * ::cos(z.im), ::cosh(z.re) * ::sin(z.im)}; }
XP_METHOD Z cosh(Site, Z z) { return {::cosh(z.re) * ::cos(z.im), ::sinh(z.re) * ::sin(z.im)}; }
XP_METHOD Z tan(Site, Z z) {
    return Z{::sin(2 * z.re), ::sinh(2 * z.im)} / (::cos(2 * z.re) + ::cosh(2 * z.im));
}
XP_METHOD Z tanh(Site, Z z) {
    return Z{::sinh(2 * z.re), ::sin(2 * z.im)} / (::cosh(2 * z.re) + ::cos(2 * z.im));
}

XP_METHOD Z asin(Site site, Z z) { return Z{0, -1} * ln(site, sqrt(site, T(1) - z * z) + Z{0, 1} * z); }
XP_METHOD Z acos(Site site, Z z) { return Z{0, -1} * ln(site, Z{0, 1} * sqrt(site, T(1) - z * z) + z); }
XP_METHOD Z asinh(Site site, Z z) { return ln(site, z + sqrt(site, T(1) + z * z)); }
XP_METHOD Z acosh(Site site, Z z) {
    return T(2) * ln(site, sqrt(site, (z + T(1)) / T(2)) + sqrt(site, (z - T(1)) / T(2)));
}
XP_METHOD Z atanh(Site site, Z z) { return (ln(site, T(1) + z) - ln(site, T(1) - z)) / T(2); }
XP_METHOD Z atan(Site site, Z z) {
    const Z turned = atanh(site, Z{0, 1} * z);
    return {turned.im, -turned.re};
}

#undef Z
#undef XP_METHOD

} }
