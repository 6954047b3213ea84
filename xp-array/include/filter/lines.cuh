// What the correlations share. src/filter/pass.rs launches them.
typedef VALUE Value;
typedef SUM Sum;
typedef long long Index;

enum Mode { REFLECT, MIRROR, NEAREST, WRAP, CONSTANT };

// The position that shows at `at`, which may be any number of lengths outside; -1 for the constant.
XP_FN Index source_of(Index at, Index length, int mode) {
    if (at >= 0 && at < length) return at;
    if (mode == CONSTANT) return -1;
    if (mode == NEAREST || length == 1) return at < 0 ? 0 : length - 1;
    const Index period = mode == WRAP ? length : mode == REFLECT ? 2 * length : 2 * length - 2;
    if (at < -period || at >= period) at %= period;
    if (at < 0) at += period;
    return at < length ? at : period - at - (mode == REFLECT);
}

// The constant is real.
XP_FN Sum constant_in(Index column, double outside) { return PARTS == 2 && column % 2 ? Sum(0) : Sum(outside); }

// Integers are truncated, but a sum that only rounding keeps from being whole counts as whole. Or else a
// flat image would darken with each pass.
XP_FN Value stored(Sum sum, double* misfit) {
    if constexpr (op::is_whole<Value>) sum = fabs(sum - rint(sum)) <= 1e-13 * fabs(sum) ? rint(sum) : sum;
    const Value value = op::convert<Value, Sum>(sum);
    if constexpr (op::is_whole<Value>) {
        // Any one thread's sum will do. Being volatile, their writes are no race.
        if (misfit && fabs(sum - value) >= 1) *(volatile double*)misfit = sum;
    }
    return value;
}

#define PARAMETERS                                                                                               \
    const void* from, void* to, const Sum* weights, Index taps, Index before, Index outer, Index length, Index inner, \
        int mode, double outside, double* misfit
