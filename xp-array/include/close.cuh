// Equality within tolerances, which have the precision that the difference is taken in.
namespace op {

template <class A, class B, class R> XP_FN bool is_close(A a, B b, R rtol, R atol, bool equal_nan) {
    const Wide<A> x(a);
    const Wide<B> y(b);
    return (abs(x - y) <= atol + rtol * abs(y) && isfinite(y)) || x == y || (equal_nan && x != x && y != y);
}

}  // namespace op
