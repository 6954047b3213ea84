// What every snippet can use without an include. Snippets often define INFINITY, uint8_t and the
// like for themselves, so such names come only with their standard headers.
#pragma once
#include <cupy/math_constants.h>
#include <xp/float_limits.cuh>
#include <xp/helpers.cuh>

namespace xp {

// The type in which two numbers of different built-in types are compared.
template <class First, class Second, class... None>
using Mixed = typename enable_if<
    !is_same<First, Second>::value && !is_class<First>::value && !is_class<Second>::value && sizeof...(None) == 0,
    decltype(First() * Second())>::type;

}  // namespace xp

// CUDA finds min(i, 5) and max(x, 0) ambiguous. The empty pack ranks these below any overload that
// a snippet brings along.
template <class First, class Second, class... None>
XP_FN xp::Mixed<First, Second, None...> min(First a, Second b, None...) {
    return min(xp::Mixed<First, Second>(a), xp::Mixed<First, Second>(b));
}
template <class First, class Second, class... None>
XP_FN xp::Mixed<First, Second, None...> max(First a, Second b, None...) {
    return max(xp::Mixed<First, Second>(a), xp::Mixed<First, Second>(b));
}
