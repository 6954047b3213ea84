// Means and sums of squares that stay in range.
#include <xp/sums.cuh>

namespace op {

// |x - origin|^2, in the precision R.
template <class R, class T> XP_FN xp::Squares<R> squared_distance(T x, T origin = T()) {
    typedef xp::Squares<R> Squares;
    if constexpr (is_complex<T>) return Squares::of(x.real(), origin.real()) + Squares::of(x.imag(), origin.imag());
    else return Squares::of(x, origin);
}

// For a variance in one pass: the sums of the distances from some element, and of their squares. Doubles have the range
// for the squares of floats, and so many more digits that it does not matter how far that element is from the mean.
struct Moments {
    double sum, squares;

    Moments() = default;
    Moments(const Moments&) = default;
    XP_FN Moments(double sum, double squares) : sum(sum), squares(squares) {}
    XP_FN void operator=(const Moments& other) { sum = other.sum, squares = other.squares; }
    XP_FN Moments operator+(const Moments& other) const { return {sum + other.sum, squares + other.squares}; }

    static XP_FN Moments of(float x, float origin) {
        const double distance = double(x) - origin;
        return {distance, distance * distance};
    }

    XP_FN double variance(double count, double divisor) const {
        const double total = squares - sum * sum / count;
        return (total < 0 ? 0 : total) / divisor;
    }
};

}  // namespace op
