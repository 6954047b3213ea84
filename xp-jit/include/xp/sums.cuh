// Accumulators for means and for sums of squares, whose plain sums may be out of range where the result is
// not. Each adds the plain sum and scaled ones side by side, in one pass, and uses the plain one if it can.
// Their assignments go member by member, since g++ does not vectorise the copy of a whole struct.
#pragma once
#include <xp/prelude.cuh>

namespace xp {

// For the mean of values of the type V, which is T or a complex number of T.
template <class V, class T = V> struct Sums {
    // The scaled sum has room for as many elements as a device can hold.
    static constexpr T down = 0x1p-40, up = 0x1p40;
    V plain, large;

    Sums() = default;
    Sums(const Sums&) = default;
    XP_FN explicit Sums(V x) : plain(x), large(x * T(down)) {}
    XP_FN Sums(V plain, V large) : plain(plain), large(large) {}
    XP_FN void operator=(const Sums& other) { plain = other.plain, large = other.large; }

    XP_FN Sums operator+(const Sums& other) const { return {plain + other.plain, large + other.large}; }

    XP_FN V mean(T count) const {
        const bool fits = isfinite(plain);
        return (fits ? plain : large) / count * (fits ? T(1) : T(up));
    }
};

// For a sum of squares of floats or doubles.
template <class T> struct Squares {
    static constexpr bool is_float = sizeof(T) == 4;
    // Times `down`, the squares of the greatest numbers can be added; and times `up`, those of the least.
    static constexpr T down = is_float ? 0x1p-86 : 0x1p-544, up = is_float ? 0x1p90 : 0x1p600;
    // A CPU is slow with subnormal squares, so `large` adds this to each number. Beside numbers whose plain
    // sum overflows, it is rounded away.
    static constexpr T least_large = is_float ? 0x1p23 : 0x1p33;
    // A plain sum below this may have lost squares that count.
    static constexpr T least_plain = is_float ? 0x1p-64 : 0x1p-512;
    T small, plain, large;

    Squares() = default;
    Squares(const Squares&) = default;
    XP_FN Squares(T small, T plain, T large) : small(small), plain(plain), large(large) {}
    XP_FN void operator=(const Squares& other) { small = other.small, plain = other.plain, large = other.large; }

    // The square of x - origin. That difference may itself be out of range, but its half is not.
    static XP_FN Squares of(T x, T origin) {
        const T distance = x - origin, half_distance = fabs(x * T(0.5) - origin * T(0.5));
        const T raised = distance * up, lowered = (half_distance + least_large) * (2 * down);
        return {raised * raised, distance * distance, lowered * lowered};
    }

    XP_FN Squares operator+(const Squares& other) const {
        return {small + other.small, plain + other.plain, large + other.large};
    }

    // The sum is scaled() * unit()^2.
    XP_FN T scaled() const { return isinf(plain) ? large : plain < least_plain ? small : plain; }
    XP_FN T unit() const { return isinf(plain) ? 1 / down : plain < least_plain ? 1 / up : 1; }

    XP_FN T mean(T count) const { return scaled() / count * unit() * unit(); }
    XP_FN T root_of_mean(T count) const { return sqrt(scaled() / count) * unit(); }
};

}  // namespace xp
