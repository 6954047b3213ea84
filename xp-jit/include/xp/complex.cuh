// complex<T>, where CuPy's snippets look for it, and its arithmetic.
#pragma once
#include <xp/base.cuh>
#include <xp/float_limits.cuh>

#include <xp/scaled.cuh>

namespace thrust {

template <class T>
struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;

    complex() = default;
    XP_FN constexpr complex(const T& re, const T& im = T()) : re_(re), im_(im) {}
    template <class Other>
    XP_FN constexpr complex(const complex<Other>& other) : re_(other.real()), im_(other.imag()) {}

    XP_FN complex& operator=(const T& re) { return *this = complex(re); }

    XP_FN constexpr T real() const { return re_; }
    XP_FN constexpr T imag() const { return im_; }
    XP_FN void real(T re) { re_ = re; }
    XP_FN void imag(T im) { im_ = im; }
    // For numbers in shared memory.
    XP_FN T real() const volatile { return re_; }
    XP_FN T imag() const volatile { return im_; }
    XP_FN void real(T re) volatile { re_ = re; }
    XP_FN void imag(T im) volatile { im_ = im; }

    XP_FN complex& operator+=(const complex& other) { return *this = *this + other; }
    XP_FN complex& operator-=(const complex& other) { return *this = *this - other; }
    XP_FN complex& operator*=(const complex& other) { return *this = *this * other; }
    XP_FN complex& operator/=(const complex& other) { return *this = *this / other; }
    XP_FN complex& operator+=(const T& other) { return *this = *this + other; }
    XP_FN complex& operator-=(const T& other) { return *this = *this - other; }
    XP_FN complex& operator*=(const T& other) { return *this = *this * other; }
    XP_FN complex& operator/=(const T& other) { return *this = *this / other; }

private:
    T re_, im_;
};

// A real operand: it converts to the precision of the complex one.
template <class T> using xp_real = typename complex<T>::value_type;

#define XP_COMPLEX template <class T> XP_FN complex<T>
#define XP_TEST template <class T> XP_FN bool

XP_COMPLEX operator+(const complex<T>& z) { return z; }
XP_COMPLEX operator-(const complex<T>& z) { return {-z.real(), -z.imag()}; }

XP_COMPLEX operator+(const complex<T>& z, const complex<T>& w) {
    return {z.real() + w.real(), z.imag() + w.imag()};
}
XP_COMPLEX operator+(const volatile complex<T>& z, const volatile complex<T>& w) {
    return {z.real() + w.real(), z.imag() + w.imag()};
}
XP_COMPLEX operator-(const complex<T>& z, const complex<T>& w) {
    return {z.real() - w.real(), z.imag() - w.imag()};
}
XP_COMPLEX operator*(const complex<T>& z, const complex<T>& w) {
    return {z.real() * w.real() - z.imag() * w.imag(), z.real() * w.imag() + z.imag() * w.real()};
}

XP_COMPLEX operator+(const complex<T>& z, xp_real<T> r) { return {z.real() + r, z.imag()}; }
XP_COMPLEX operator-(const complex<T>& z, xp_real<T> r) { return {z.real() - r, z.imag()}; }
XP_COMPLEX operator*(const complex<T>& z, xp_real<T> r) { return {z.real() * r, z.imag() * r}; }
XP_COMPLEX operator/(const complex<T>& z, xp_real<T> r) { return {z.real() / r, z.imag() / r}; }
XP_COMPLEX operator+(xp_real<T> r, const complex<T>& z) { return z + r; }
XP_COMPLEX operator-(xp_real<T> r, const complex<T>& z) { return {r - z.real(), -z.imag()}; }
XP_COMPLEX operator*(xp_real<T> r, const complex<T>& z) { return z * r; }

XP_COMPLEX conj(const complex<T>& z) { return {z.real(), -z.imag()}; }
template <class T> XP_FN T real(const complex<T>& z) { return z.real(); }
template <class T> XP_FN T imag(const complex<T>& z) { return z.imag(); }
template <class T> XP_FN T norm(const complex<T>& z) {
    return z.real() * z.real() + z.imag() * z.imag();
}

namespace xp_detail {

// Whether products of such numbers, and sums of those, are far from the ends of the range.
template <class T> XP_FN bool is_moderate(T x) {
    constexpr T most = sizeof(T) == 4 ? 0x1p50 : 0x1p480;
    return (::fabs(x) > 1 / most && ::fabs(x) < most) || x == 0;
}

// The real part of (a + ib) / (c + id) for any numbers. It is rarely needed, so it stays out of line.
template <class T> __device__ __attribute__((noinline)) T real_quotient(T a, T b, T c, T d) {
    if (c == 0 && d == 0) return a / ::fabs(c);
    if ((::isinf(c) || ::isinf(d)) && ::isfinite(a) && ::isfinite(b)) {
        return ::copysign(T(0), a * ::copysign(T(::isinf(c) != 0), c) + b * ::copysign(T(::isinf(d) != 0), d));
    }
    const xp::Scaled<T> x(a), y(b), u(c), v(d);
    return ((x * u + y * v) / (u * u + v * v)).value();
}

}  // namespace xp_detail

XP_COMPLEX operator/(const complex<T>& z, const complex<T>& w) {
    using xp_detail::is_moderate;
    const T a = z.real(), b = z.imag(), c = w.real(), d = w.imag(), divisor = norm(w);
    const T x = a * c + b * d, y = b * c - a * d, least = sizeof(T) == 4 ? 0x1p-100 : 0x1p-960;
    T re = x / divisor, im = y / divisor;
    // The first test is the quicker, but it fails where a sum is exactly zero.
    const bool in_range = ::fabs(x) > least && ::fabs(y) > least && divisor > least
        && ::isfinite(::fabs(x) + ::fabs(y) + divisor);
    if (!in_range && !(is_moderate(a) && is_moderate(b) && is_moderate(c) && is_moderate(d) && divisor != 0)) {
        re = xp_detail::real_quotient(a, b, c, d), im = xp_detail::real_quotient(b, -a, c, d);
    }
    return {re, im};
}
XP_COMPLEX operator/(xp_real<T> r, const complex<T>& z) { return complex<T>(r) / z; }

XP_TEST isnan(const complex<T>& z) { return ::isnan(z.real()) || ::isnan(z.imag()); }
XP_TEST isinf(const complex<T>& z) { return ::isinf(z.real()) || ::isinf(z.imag()); }
XP_TEST isfinite(const complex<T>& z) { return ::isfinite(z.real()) && ::isfinite(z.imag()); }

// The order is lexicographic, real part first, as NumPy's is.
#define XP_COMPARISON(op, result)                                                      \
    XP_TEST operator op(const complex<T>& z, const complex<T>& w) { return result; }   \
    XP_TEST operator op(const complex<T>& z, xp_real<T> r) { return z op complex<T>(r); } \
    XP_TEST operator op(xp_real<T> r, const complex<T>& z) { return complex<T>(r) op z; }
XP_COMPARISON(==, z.real() == w.real() && z.imag() == w.imag())
XP_COMPARISON(!=, !(z == w))
XP_COMPARISON(<, z.real() == w.real() ? z.imag() < w.imag() : z.real() < w.real())
XP_COMPARISON(<=, z < w || z == w)
XP_COMPARISON(>, w < z)
XP_COMPARISON(>=, w <= z)
#undef XP_COMPARISON

XP_COMPLEX min(complex<T> z, complex<T> w) { return isnan(z) || (!isnan(w) && w < z) ? w : z; }
XP_COMPLEX max(complex<T> z, complex<T> w) { return isnan(z) || (!isnan(w) && z < w) ? w : z; }

}  // namespace thrust

#include <xp/complex_math.cuh>

#undef XP_COMPLEX
#undef XP_TEST

using thrust::complex;
using thrust::real; using thrust::imag; using thrust::conj; using thrust::arg;
using thrust::exp; using thrust::log; using thrust::log10; using thrust::log2;
using thrust::log1p; using thrust::expm1; using thrust::rint;
using thrust::sin; using thrust::cos; using thrust::tan;
using thrust::sinh; using thrust::cosh; using thrust::tanh;
using thrust::asin; using thrust::acos; using thrust::atan;
using thrust::asinh; using thrust::acosh; using thrust::atanh;
using thrust::isnan; using thrust::isinf; using thrust::isfinite;
using thrust::min; using thrust::max;
