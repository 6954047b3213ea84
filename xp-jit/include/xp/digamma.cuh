// The derivative of `lgamma`, for floats and doubles.
#pragma once
#include <xp/base.cuh>

namespace xp {

// A negative argument is reflected, a small one is stepped up, and a large one has a series.
template <class T> XP_FN T digamma(T x) {
    T sum = 0;
    if (x < 0) {
        const T part = x - ::rint(x), pi = XP_PI;
        sum = part == 0 ? T(XP_NAN) : -pi / ::tan(pi * part), x = 1 - x;
    }
    for (; x < 12; x += 1) sum -= 1 / x;
    const T small = 1 / (x * x);
    const double terms[] = {1. / 12, -691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12};
    T series = 0;
    for (const double term : terms) series = (series + T(term)) * small;
    return sum + (::log(x) - 1 / (2 * x) - series);
}

}  // namespace xp
