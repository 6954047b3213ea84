// Means and sums of squares that stay in range.
#include <xp/sums.cuh>

namespace op {

// |x - origin|^2, in the precision R.
template <class R, class T> XP_FN xp::Squares<R> squared_distance(T x, T origin = T()) {
    typedef xp::Squares<R> Squares;
    if constexpr (is_complex<T>) return Squares::of(x.real(), origin.real()) + Squares::of(x.imag(), origin.imag());
    else return Squares::of(x, origin);
}

}  // namespace op
