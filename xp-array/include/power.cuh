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
    } else if constexpr (is_complex<Z>) {
        // Through a logarithm, the square of i would not be -1.
        const auto n = Z(b).real();
        if (Z(b).imag() != 0 || n != rint(n) || fabs(n) >= 100) return Z(pow(Z(a), Z(b)));
        const Z product = by_squaring(Z(a), unsigned(fabs(n)));
        return n < 0 ? Z(1) / product : product;
    } else {
        return pow(Wide<Z>(a), Wide<Z>(b));
    }
}

}  // namespace op
