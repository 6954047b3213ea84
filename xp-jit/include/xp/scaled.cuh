// Floats with an exponent of their own, whose products and quotients neither overflow nor underflow.
// Scaling by a power of two is exact, so they round just as plain floats do within their range.
// Nothing here branches, so that a CPU's loops are vectorised. It needs XP_FN from its includer.
#pragma once

namespace xp {

// The layout of a float or a double.
template <class T> struct Binary;

template <> struct Binary<float> {
    static constexpr int bias = 127;
    static XP_FN int exponent(float x) { return (__float_as_int(x) >> 23 & 0xff) - bias; }
    static XP_FN float power(int exponent) { return __int_as_float((exponent + bias) << 23); }
};

template <> struct Binary<double> {
    static constexpr int bias = 1023;
    static XP_FN int exponent(double x) { return (int)(__double_as_longlong(x) >> 52 & 0x7ff) - bias; }
    static XP_FN double power(int exponent) { return __longlong_as_double((long long)(exponent + bias) << 52); }
};

// x * 2^exponent, for any exponent.
template <class T> XP_FN T times_power_of_two(T x, long long exponent) {
    constexpr int most = 3 * (Binary<T>::bias - 3);
    const int whole = exponent < -most ? -most : exponent > most ? most : exponent, third = whole / 3;
    const T factor = Binary<T>::power(third);
    return x * factor * factor * Binary<T>::power(whole - 2 * third);
}

// Multiplying by `first` and then by `second` brings a magnitude to [2, 4), and divides it by 2^exponent.
// A zero, an infinity or a NaN stays what it is.
template <class T> struct Normaliser {
    T first, second;
    int exponent;

    XP_FN explicit Normaliser(T magnitude) {
        constexpr int bias = Binary<T>::bias;
        const int lift = Binary<T>::exponent(magnitude) == -bias ? 64 : 0;
        first = Binary<T>::power(lift);
        const int own = Binary<T>::exponent(magnitude * first), drop = (own == -bias) | (own > bias) ? 0 : own - 1;
        second = Binary<T>::power(-drop);
        exponent = drop - lift;
    }

    XP_FN T operator()(T x) const { return x * first * second; }
};

// fraction * 2^exponent. The fraction's magnitude is in [2, 4), unless it is a zero, an infinity or a NaN.
template <class T> struct Scaled {
    T fraction;
    long long exponent;

    Scaled() = default;
    Scaled(const Scaled&) = default;
    XP_FN explicit Scaled(T x, long long power = 0) {
        const Normaliser<T> normalise(x);
        fraction = normalise(x), exponent = power + normalise.exponent;
    }

    // g++ does not vectorise the copy of a whole struct.
    XP_FN void operator=(const Scaled& other) { fraction = other.fraction, exponent = other.exponent; }

    XP_FN T value() const { return times_power_of_two(fraction, exponent); }

    XP_FN Scaled operator*(const Scaled& other) const {
        const T product = fraction * other.fraction;
        const bool is_large = ::fabs(product) >= 8;
        Scaled result;
        result.fraction = product * (is_large ? T(0.25) : T(0.5));
        result.exponent = exponent + other.exponent + (1 + is_large);
        return result;
    }

    XP_FN Scaled operator/(const Scaled& other) const {
        return Scaled(fraction / other.fraction, exponent - other.exponent);
    }

    XP_FN Scaled operator+(const Scaled& other) const {
        const bool leads = (other.fraction == 0) | ((fraction != 0) & (exponent > other.exponent));
        const long long common = leads ? exponent : other.exponent;
        const T own = times_power_of_two(fraction, exponent - common);
        return Scaled(own + times_power_of_two(other.fraction, other.exponent - common), common);
    }
};

// (re + i im) * 2^exponent, where the larger part is a Scaled's fraction.
template <class T> struct ScaledComplex {
    T re, im;
    long long exponent;

    ScaledComplex() = default;
    XP_FN explicit ScaledComplex(T x, T y = 0, long long power = 0) {
        const Normaliser<T> normalise(::fmax(::fabs(x), ::fabs(y)));
        re = normalise(x), im = normalise(y), exponent = power + normalise.exponent;
    }

    XP_FN T real() const { return times_power_of_two(re, exponent); }
    XP_FN T imag() const { return times_power_of_two(im, exponent); }

    XP_FN ScaledComplex operator*(const ScaledComplex& other) const {
        return ScaledComplex(re * other.re - im * other.im, re * other.im + im * other.re, exponent + other.exponent);
    }
};

}  // namespace xp
