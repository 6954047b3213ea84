// The methods of complex numbers, and division by them. Where num-complex's formulas would overflow or
// lose digits these do not, since they are the functions that snippets and the arrays' methods use.
#pragma once
#include <xp/complex.cuh>
#include <xp/rust/numbers.cuh>

namespace rs {

template <class T> XP_FN thrust::complex<T> to_cpp(Complex<T> z) { return {z.re, z.im}; }
template <class T> XP_FN Complex<T> from_cpp(thrust::complex<T> z) { return {z.real(), z.imag()}; }

template <class T> XP_FN Complex<T> operator/(Complex<T> a, Complex<T> b) { return from_cpp(to_cpp(a) / to_cpp(b)); }
template <class T> XP_FN Complex<T> operator/(T a, Complex<T> b) { return from_cpp(a / to_cpp(b)); }

namespace num {

#define XP_METHOD template <class T> XP_FN
#define Z Complex<T>

XP_METHOD Z conj(Site, Z z) { return {z.re, -z.im}; }
XP_METHOD Z scale(Site, Z z, T by) { return z * by; }
XP_METHOD Z unscale(Site, Z z, T by) { return z / by; }
XP_METHOD T norm_sqr(Site, Z z) { return z.re * z.re + z.im * z.im; }
XP_METHOD T l1_norm(Site, Z z) { return ::fabs(z.re) + ::fabs(z.im); }
XP_METHOD T norm(Site, Z z) { return ::hypot(z.re, z.im); }
XP_METHOD T arg(Site, Z z) { return ::atan2(z.im, z.re); }
XP_METHOD Z inv(Site, Z z) {
    const Z inverse = T(1) / z;
    return {::copysign(inverse.re, z.re), ::copysign(inverse.im, -z.im)};
}

XP_METHOD Bool is_nan(Site, Z z) { return z.re != z.re || z.im != z.im; }
XP_METHOD Bool is_finite(Site site, Z z) { return is_finite(site, z.re) && is_finite(site, z.im); }
XP_METHOD Bool is_infinite(Site site, Z z) { return !is_nan(site, z) && !is_finite(site, z); }
XP_METHOD Bool is_normal(Site site, Z z) { return is_normal(site, z.re) && is_normal(site, z.im); }

#define XP_RENAMED(name, cpp) XP_METHOD Z name(Site, Z z) { return from_cpp(thrust::cpp(to_cpp(z))); }
#define XP_SAME(name) XP_RENAMED(name, name)
XP_SAME(exp) XP_RENAMED(ln, log) XP_SAME(log2) XP_SAME(log10) XP_SAME(sqrt)
XP_SAME(sin) XP_SAME(cos) XP_SAME(tan) XP_SAME(asin) XP_SAME(acos) XP_SAME(atan)
XP_SAME(sinh) XP_SAME(cosh) XP_SAME(tanh) XP_SAME(asinh) XP_SAME(acosh) XP_SAME(atanh)
#undef XP_SAME
#undef XP_RENAMED

XP_METHOD Z powu(Site, Z z, u32 exponent) { return from_cpp(thrust::xp_detail::whole_power(to_cpp(z), exponent)); }
XP_METHOD Z powi(Site, Z z, i32 exponent) { return from_cpp(thrust::xp_detail::whole_power(to_cpp(z), exponent)); }
XP_METHOD Z powf(Site, Z z, T exponent) { return from_cpp(thrust::pow(to_cpp(z), exponent)); }
XP_METHOD Z powc(Site, Z z, Z exponent) { return from_cpp(thrust::pow(to_cpp(z), to_cpp(exponent))); }

XP_METHOD Z log(Site site, Z z, T base) { return ln(site, z) / ::log(base); }
XP_METHOD Z exp2(Site, Z z) {
    return from_cpp(thrust::xp_detail::turned(::exp2(z.re), z.im * ::log(T(2)), [=] { return ::exp2(z.re / 2); }));
}
XP_METHOD Z cbrt(Site site, Z z) {
    using thrust::xp_detail::power_of_two;
    const int shift = thrust::xp_detail::shift(to_cpp(z));
    const T radius = ::cbrt(norm(site, z * power_of_two<T>(-shift))) * power_of_two<T>(shift / 3);
    return from_cpp(thrust::xp_detail::turned(radius, arg(site, z) / 3, [=] { return radius; }));
}

#undef Z
#undef XP_METHOD

}  // namespace num
}  // namespace rs
