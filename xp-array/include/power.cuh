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

}  // namespace op
