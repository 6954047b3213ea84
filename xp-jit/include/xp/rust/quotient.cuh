// Division by a number that many elements have in common, such as a row's sum.
//
// A GPU divides by refining a reciprocal, multiplying, and correcting the product once; and it branches to a slower way where
// those steps could overflow or underflow. These are the same steps without the branch, so the compiler makes those for the
// divisor only once. A schedule that is left in doubt about any element of a vector computes the vector again, with `/`.
#pragma once
#include <xp/rust/types.cuh>

namespace rs {

// The result is that of `/` to the last bit, or else `is_sure` is cleared.
XP_FN f32 quotient(bool& is_sure, f32 a, f32 b) {
#ifdef XP_HOST
    const f32 guess = 1 / b;
#elif defined(XP_HIP)
    const f32 guess = __builtin_amdgcn_rcpf(b);
#else
    f32 guess;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(b));
#endif
    const bool is_in_range = (fabsf(b) >= 0x1p-100f) & (fabsf(b) <= 0x1p100f);
    const f32 reciprocal = fmaf(guess, fmaf(-b, guess, is_in_range ? 1.0f : f32(XP_NAN)), guess);
    const f32 rough = a * reciprocal, found = fmaf(fmaf(b, rough, -a), -reciprocal, rough);
    // An overflow, or a divisor out of range, has given NaN. Below `least`, the dividend or the quotient is too small.
    // A zero keeps its sign only with a positive divisor.
    const f32 least = fmaxf(0x1p-100f, fabsf(guess) * 0x1p-99f), zero = is_in_range & (b > 0) ? 0.0f : f32(XP_NAN);
    is_sure &= (fabsf(found) >= least) | (a == zero);
    return found;
}

}  // namespace rs
