// Checked mode: an index out of range writes a record for the host, and ends the thread. A trap
// would ruin the context. The host's side is device/check.rs.
#pragma once

#ifdef XP_CHECKED
#include <xp/record.cuh>

namespace xp {

// Arrays that a kernel makes for itself have no record, and are not checked.
struct Guard {
    Record* record;
    unsigned site;
    unsigned carry_on;

    // `axis` is -1 for a position in C order.
    __device__ __forceinline__ bool refuses(long long index, long long length, int axis) const {
        if ((unsigned long long)index < (unsigned long long)length || !record) return false;
        report(record, site, index, length, axis);
        return true;
    }

    // In a cooperative launch the other blocks would wait for ever for a thread that has ended, so
    // there it goes on, with a harmless place for its element.
    template <class T> __device__ __forceinline__ T* instead() const {
#ifdef XP_HOST
        host::fail("an index is out of range");
#else
        if (!carry_on || sizeof(T) > sizeof record->sink) asm volatile("exit;");
        return (T*)record->sink;
#endif
    }

private:
    static __device__ __noinline__ void report(Record* record, unsigned site, long long index,
                                               long long length, int axis) {
        const long long words[] = {index, length, axis};
        record->report(site, (const unsigned long long*)words, 3);
    }
};

}  // namespace xp

#define XP_GUARD xp::Guard guard_;
#define XP_NO_GUARD guard_ = {};
#define XP_CHECK(T, index, length, axis) \
    if (guard_.refuses(index, length, axis)) return guard_.template instead<T>();
#else
#define XP_GUARD
#define XP_NO_GUARD
#define XP_CHECK(T, index, length, axis)
#endif
