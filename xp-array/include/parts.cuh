// The parts of complex numbers, and what they are for real ones.
namespace op {

template <class T> XP_FN auto re(T x) {
    if constexpr (is_complex<T>) return x.real();
    else return x;
}

template <class T> XP_FN auto im(T x) {
    if constexpr (is_complex<T>) return x.imag();
    else return T();
}

template <class T> XP_FN T conjugate(T x) {
    if constexpr (is_complex<T>) return conj(x);
    else return x;
}

template <class T> XP_FN auto magnitude(T x) {
    if constexpr (is_whole<T>) return x > 0 ? x : T(0 - Ring<T>(x));
    else return abs(Wide<T>(x));
}

template <class T> XP_FN auto squared_magnitude(T x) {
    if constexpr (is_complex<T>) return norm(x);
    else return Wide<T>(x) * Wide<T>(x);
}

// z / |z|, also where |z| is out of range or subnormal.
template <class T> XP_FN T direction(T z) {
    const auto x = z.real(), y = z.imag(), larger = fmax(fabs(x), fabs(y));
    if (isinf(x) != isinf(y)) return T(isinf(x) ? x > 0 ? 1 : -1 : 0, isinf(y) ? y > 0 ? 1 : -1 : 0);
    const T scaled = z * (larger > 1 ? 0.5f : 0x1p60f);
    return z == T() ? T() : scaled / abs(scaled);
}

template <class T> XP_FN T sign(T x) {
    if constexpr (is_complex<T>) return direction(x);
    else return x != x ? x : T(x > T() ? 1 : x == T() ? 0 : -1);
}

}  // namespace op
