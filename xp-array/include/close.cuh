// Equality within tolerances, which have the precision that the difference is taken in.
namespace op {

template <class A, class B, class R> XP_FN bool is_close(A a, B b, R rtol, R atol, bool equal_nan) {
    const Wide<A> x(a);
    const Wide<B> y(b);
    // The magnitude of a large complex number is out of range, but that of its half is not.
    const R scale = (is_complex<A> || is_complex<B>) && abs(y) > 1 ? 0.5 : 1;
    const bool is_near = abs(x * scale - y * scale) <= atol * scale + rtol * abs(y * scale);
    return (is_near && isfinite(y)) || x == y || (equal_nan && x != x && y != y);
}

}  // namespace op
