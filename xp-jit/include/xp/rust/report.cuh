// Failed checks and printing. A kernel sends numbers, and the host makes the text (rust/site.rs).
#pragma once
#include <xp/record.cuh>
#include <xp/rust/types.cuh>

namespace rs {

// Mirrors the struct in device/log.rs.
struct Log {
    static constexpr u32 length = 4096;
    u32 sent, lost;
    struct Entry {
        u32 state, site;
        u64 number, payload[32];
    } entries[length];
};

// The start of every kernel's parameter.
struct Context {
    xp::Record* record;
    u32 first_site, shared_bytes;
    Log* log;
};

// A place in the Rust source. Every function takes that of its call as its first argument.
struct Site {
    const Context& context;
    const char* file;
    u32 number, line;

    XP_FN Site operator()(u32 line) const { return {context, file, number, line}; }
    XP_FN Site operator()(u32 number, u32 line) const { return {context, file, number, line}; }
};

// The function that a tuple struct's name stands for.
template <class T, class... Fields> XP_FN T construct(Site, Fields... fields) { return {fields...}; }

// The order is that of `REASONS` in rust/site.rs.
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
    // A trap would ruin the context. Barriers do not wait for a thread that has ended.
    asm volatile("exit;");
    __builtin_unreachable();
#endif
}

static __device__ __noinline__ void report(xp::Record* record, u32 site, u64 head, u64 a, u64 b, u64 c) {
    const u64 words[] = {head, a, b, c};
    record->report(site, words, 4);
}

XP_FN void require(Site site, bool holds, Reason reason, u64 a = 0, u64 b = 0, u64 c = 0) {
    if (__builtin_expect(holds, true)) return;
    report(site.context.record, site.context.first_site + site.number, site.line | (u64)reason << 32, a, b, c);
    abandon();
}

// The line, then each value from the start of a word.
template <class... T> struct Payload {
    static constexpr int count = (1 + ... + ((sizeof(T) + 7) / 8));
    static_assert(count <= 32, "the values of one message must fit in 248 bytes");
    u64 words[count] = {};

    XP_FN Payload(u32 line, const T&... values) {
        words[0] = line;
        int at = 1;
        ((memcpy(words + at, &values, sizeof values), at += (sizeof values + 7) / 8), ...);
    }
};

template <class... T> XP_FN Payload<T...> payload(u32 line, const T&... values) { return {line, values...}; }

template <class... T> [[noreturn]] XP_FN void panic(Site site, T... values) {
    const auto sent = payload(site.line, own(values)...);
    site.context.record->report(site.context.first_site + site.number, sent.words, sent.count);
    abandon();
}

template <class... T> XP_FN void print(Site site, T... values) {
    const auto sent = payload(site.line, own(values)...);
    Log& log = *site.context.log;
    const u32 number = atomicAdd(&log.sent, 1u);
    volatile Log::Entry& entry = log.entries[number % Log::length];
    if (atomicCAS((u32*)&entry.state, xp::Record::empty, xp::Record::claimed) != xp::Record::empty) {
        atomicAdd(&log.lost, 1u);
        return;
    }
    entry.site = site.context.first_site + site.number;
    entry.number = number;
    for (int k = 0; k < sent.count; ++k) entry.payload[k] = sent.words[k];
    __threadfence_system();
    entry.state = xp::Record::written;
}

}  // namespace rs
