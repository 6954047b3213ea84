// The warp-level functions that compare or combine the values of all lanes.
#pragma once

namespace xp { namespace host {

template <class T, class Combine> T reduce_lanes(unsigned mask, T value, Combine combine) {
    const Pause all = meet(mask, value);
    for (int k = 0; k < 32; ++k) {
        if ((all.met >> k & 1) && k != lane()) value = combine(value, same_bits<T>(all.values[k]));
    }
    return value;
}

} }

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    const auto all = xp::host::meet(mask, value);
    return xp::host::lanes_where(all, [&](auto v) { return v == all.value; });
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int* matched) {
    const auto all = xp::host::meet(mask, value);
    *matched = !xp::host::lanes_where(all, [&](auto v) { return v != all.value; });
    return *matched ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote) {
    int matched;
    __match_all_sync(mask, vote != 0, &matched);
    return matched;
}

#define XP_REDUCE(name, T, result)                                                   \
    inline T __reduce_##name##_sync(unsigned mask, T value) {                        \
        return xp::host::reduce_lanes(mask, value, [](T a, T b) { return result; }); \
    }
XP_REDUCE(add, int, a + b)
XP_REDUCE(min, int, min(a, b))
XP_REDUCE(max, int, max(a, b))
XP_REDUCE(add, unsigned, a + b)
XP_REDUCE(min, unsigned, min(a, b))
XP_REDUCE(max, unsigned, max(a, b))
XP_REDUCE(and, unsigned, a & b)
XP_REDUCE(or, unsigned, a | b)
XP_REDUCE(xor, unsigned, a ^ b)
#undef XP_REDUCE
