// Failed checks. A kernel sends numbers, and the host makes the text (cpp/reports.rs).
#pragma once
#include <xp/record.cuh>
#include <xp/rust/types.cuh>

namespace rs {

// A place in the user's source. Each function of these headers that may fail takes that of its call first.
struct Site {
    const Context& context;
    const char* file;
    u32 number, line;

    XP_FN Site operator()(u32 line) const { return {context, file, number, line}; }
    XP_FN Site operator()(u32 number, u32 line) const { return {context, file, number, line}; }

    // Where a failure goes. The record names the thread by the built-in variables.
    XP_FN xp::Record* record() const {
#ifdef XP_LOOPED
        threadIdx = XP_OWN(context, threadIdx), blockIdx = XP_OWN(context, blockIdx);
#endif
        return context.record;
    }
};

// The order is that of `REASONS` in cpp/reports.rs.
enum Reason : u32 {
    message, bad_index, bad_axis_index, bad_range, zero_divisor, overflowing_quotient, no_value,
    bad_bounds, zero_step, bad_logarithm, negative_root, other_length
};

[[noreturn]] XP_FN void abandon() {
#ifdef XP_HOST
    xp::host::fail("a check failed");
#else
#ifdef XP_BEFORE_EXIT
    XP_BEFORE_EXIT;
#endif
    xp::end_thread();
    __builtin_unreachable();
#endif
}

static __device__ __noinline__ void report_failure(xp::Record* record, u32 site, u64 head, u64 a, u64 b, u64 c) {
    const u64 words[] = {head, a, b, c};
    record->report(site, words, 4);
}

XP_FN void require(Site site, bool holds, Reason reason, u64 a = 0, u64 b = 0, u64 c = 0) {
    if (__builtin_expect(holds, true)) return;
    report_failure(site.record(), site.context.first_site + site.number, site.line | (u64)reason << 32, a, b, c);
    abandon();
}

}  // namespace rs
