// Powers, into the type Z.
namespace op {

template <class T, class Count> XP_FN T by_squaring(T base, Count count) {
    T product(1);
    for (; count; count /= 2, base *= base) {
        if (count % 2) product *= base;
    }
    return product;
}

template <class Z, class A, class B> XP_FN auto power(A a, B b) {
    if constexpr (is_whole<Z>) {
        if (b > 0 || b == 0) return by_squaring(Ring<Z>(a), Ring<Z>(b));
        // The reciprocal, truncated.
        return Ring<Z>(a == 1 || a == Z(-1) ? (b % 2 ? a : 1) : 0);
    } else {
        return pow(Wide<Z>(a), Wide<Z>(b));
    }
}

// Small powers are products. For the others a float would not even hold every exponent.
template <class T> XP_FN auto whole_power(T x, int exponent) {
    typedef Wide<T> W;
    if constexpr (is_whole<T>) {
        return power<T>(x, exponent);
    } else if (-4 <= exponent && exponent <= 4) {
        return by_squaring(exponent < 0 ? W(1) / W(x) : W(x), exponent < 0 ? -exponent : exponent);
    } else if constexpr (is_complex<T>) {
        return pow(x, T(exponent));
    } else {
        return W(pow(double(W(x)), double(exponent)));
    }
}

}  // namespace op
