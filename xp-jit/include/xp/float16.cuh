// float16 and bfloat16 are storage: an expression over them runs in float, and rounds once when it
// is stored. They need none of the toolkit's headers. float8.cuh gives the same class to the 8-bit floats.
#pragma once
#include <xp/atomic_update.cuh>
#include <xp/half_formats.cuh>

namespace xp {

template <class Format>
class Half {
    typedef typename Format::Bits Bits;

public:
    static constexpr Bits sign = 1 << (8 * sizeof(Bits) - 1);

    Half() = default;
    XP_FN Half(float value) : bits_(Format::narrow(value)) {}
    XP_FN explicit Half(double value) : Half(round_to_odd(value)) {}

    // Integers, the other format, and the toolkit's __half.
    template <class Other, class = decltype(static_cast<float>(*(const Other*)0))>
    XP_FN explicit Half(const Other& value) : Half(static_cast<float>(value)) {}

    // The toolkit's __half_raw.
    template <class Raw, class = typename enable_if<sizeof(Raw) == sizeof(Bits)>::type, class = decltype(Raw::x)>
    XP_FN explicit Half(const Raw& raw) : bits_(raw.x) {}

    template <class Other, class = decltype(static_cast<float>(*(const Other*)0))>
    XP_FN Half& operator=(const Other& value) { return *this = Half(value); }

    XP_FN operator float() const { return Format::widen(bits_); }

    XP_FN Bits to_bits() const { return bits_; }
    static XP_FN Half from_bits(Bits bits) {
        Half value;
        value.bits_ = bits;
        return value;
    }

    XP_FN int iszero() const { return magnitude() == 0; }
    XP_FN int isnan() const { return !isfinite() && !isinf(); }
    XP_FN int isinf() const { return magnitude() == Format::infinity; }
    XP_FN int isfinite() const { return magnitude() <= Format::largest; }
    XP_FN int signbit() const { return bits_ >= sign; }

    template <class Other> XP_FN Half& operator+=(const Other& other) { return *this = *this + other; }
    template <class Other> XP_FN Half& operator-=(const Other& other) { return *this = *this - other; }
    template <class Other> XP_FN Half& operator*=(const Other& other) { return *this = *this * other; }
    template <class Other> XP_FN Half& operator/=(const Other& other) { return *this = *this / other; }

private:
    XP_FN Bits magnitude() const { return bits_ & (sign - 1); }

    Bits bits_;
};

}  // namespace xp

typedef xp::Half<xp::Binary16> float16;
typedef xp::Half<xp::Brain16> bfloat16;

#define XP_PICK(name, in_float)                                               \
    template <class Format> XP_FN xp::Half<Format> name(xp::Half<Format> a, xp::Half<Format> b) { \
        return in_float(a, b);                                                \
    }
XP_PICK(min, fminf)
XP_PICK(max, fmaxf)
XP_PICK(fmin, fminf)
XP_PICK(fmax, fmaxf)
XP_PICK(copysign, copysignf)
#undef XP_PICK

template <class Format> XP_FN int iszero(xp::Half<Format> x) { return x.iszero(); }
template <class Format> XP_FN int isnan(xp::Half<Format> x) { return x.isnan(); }
template <class Format> XP_FN int isinf(xp::Half<Format> x) { return x.isinf(); }
template <class Format> XP_FN int isfinite(xp::Half<Format> x) { return x.isfinite(); }
template <class Format> XP_FN int signbit(xp::Half<Format> x) { return x.signbit(); }

template <class Format> XP_FN xp::Half<Format> nextafter(xp::Half<Format> from, xp::Half<Format> to) {
    if (!from.isfinite() || to.isnan()) return __int_as_float(0x7fffffff);  // for an infinity too, as in CuPy
    if (from == to) return to;
    if (from.iszero()) return xp::Half<Format>::from_bits((to.to_bits() & to.sign) | 1);
    const bool outwards = (from < to) != (bool)from.signbit();
    return xp::Half<Format>::from_bits(from.to_bits() + (outwards ? 1 : -1));
}

XP_FN bfloat16 _floor_divide(bfloat16 a, bfloat16 b) { return floorf(a / b); }

// Older GPUs have no narrow compare-and-swap, so this swaps the aligned word around the element.
template <class Format, class Value> XP_FN xp::Half<Format> atomicAdd(xp::Half<Format>* at, Value value) {
    const float addend = xp::Half<Format>(value);
#ifdef XP_HOST
    // The race detector would take the whole word for used.
    return xp::host::update(at, [=](xp::Half<Format> old) { return xp::Half<Format>(old + addend); });
#else
    const unsigned shift = ((size_t)at & 3) * 8, mask = (1u << 8 * sizeof *at) - 1;
    const unsigned old = xp::atomic_update((unsigned*)((size_t)at & ~(size_t)3), [=](unsigned word) {
        const xp::Half<Format> sum = xp::Half<Format>::from_bits(word >> shift) + addend;
        return (word & ~(mask << shift)) | (unsigned)sum.to_bits() << shift;
    });
    return xp::Half<Format>::from_bits(old >> shift);
#endif
}
