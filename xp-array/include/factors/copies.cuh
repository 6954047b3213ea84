// For the copies of matrices before and after a factorisation. It builds on parts.cuh.
namespace op {

// The exponent of a matrix that holds a NaN or an infinity.
constexpr int NOT_FINITE = 0x7fffffff;

// The variants of `Part`, in its order.
enum Part { WHOLE, LOWER, HERMITIAN, UPPER };

// The element, or what stands in its place if only a part of the matrix counts.
template <class T> XP_FN T within(int part, long long row, long long column, T x) {
    if (part == WHOLE || (part == UPPER ? row < column : row > column)) return x;
    return row != column ? T() : part == LOWER ? x : T(re(x));
}

// The size of an element's larger part, or infinity if a part is not finite.
template <class T> XP_FN auto reach(T x) {
    const auto larger = fmax(fabs(re(x)), fabs(im(x)));
    return x == x ? larger : decltype(larger)(CUDART_INF);
}

template <class T> XP_FN T times_power_of_two(T x, int exponent) {
    if constexpr (is_complex<T>) return T(ldexp(x.real(), exponent), ldexp(x.imag(), exponent));
    else return ldexp(x, exponent);
}

// Both parts of a complex number are NaN.
template <class T> XP_FN T not_a_number() { return T(0) * T(nanf("")); }

}  // namespace op
