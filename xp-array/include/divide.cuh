// True division, into the type Z.
namespace op {

template <class Z, class A, class B> XP_FN auto divide(A a, B b) {
    if constexpr (is_complex<B>) {
        // Smith's method: nothing overflows that the result does not, and 1 / 0 is infinite.
        const auto x = Z(a).real(), y = Z(a).imag(), c = b.real(), d = b.imag();
        if (c == 0 && d == 0) return Z(x / fabs(c), y / fabs(c));
        const bool flat = fabs(c) >= fabs(d);
        const auto slope = (flat ? d : c) / (flat ? c : d);
        return flat ? Z(x + y * slope, y - x * slope) / (c + d * slope)
                    : Z(x * slope + y, y * slope - x) / (c * slope + d);
    } else {
        return Wide<A>(a) / Wide<B>(b);
    }
}

}  // namespace op
