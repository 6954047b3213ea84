// Panics and printing, whose values the host formats (cpp/reports.rs).
#pragma once
#include <xp/rust/report.cuh>

namespace rs {

// Mirrors the struct in xp-device/src/runtime/log.rs.
struct Log {
    static constexpr u32 length = 4096;
    u32 sent, lost;
    struct Entry {
        u32 state, site;
        u64 number, payload[32];
    } entries[length];
};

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

template <class Sent> static __device__ __noinline__ void report_failure(xp::Record* record, u32 site, Sent sent) {
    record->report(site, sent.words, Sent::count);
}

template <class... T> [[noreturn]] XP_FN void panic(Site site, T... values) {
    report_failure(site.record(), site.context.first_site + site.number, payload(site.line, values...));
    abandon();
}

template <class... T> XP_FN void print(Site site, T... values) {
    const auto sent = payload(site.line, values...);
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
