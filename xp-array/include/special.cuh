// The special functions that CUDA does not have, for floats and doubles.
#include <xp/digamma.cuh>

namespace op {

using xp::digamma;

template <class T> XP_FN T sigmoid(T x) {
    const T small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

// Near one half the quotient would round to nearly 1, and its logarithm lose digits.
template <class T> XP_FN T logit(T p) { return p < T(0.25) ? log(p / (1 - p)) : log1p((2 * p - 1) / (1 - p)); }

template <class T> XP_FN T sinc(T x) { return fabs(x) < T(1e-10) ? 1 : sinpi(x) / x / T(M_PI); }

template <class T> XP_FN T ln_add_exp(T a, T b) {
    return a == b ? a + T(0.693147180559945309) : (a < b ? b : a) + log1p(exp(-fabs(a - b)));
}

}  // namespace op
