// The warp-level functions that compare or combine the values of all lanes.
#pragma once

namespace xp { namespace portable {

// Hands `visit` the value and the number of each lane in turn. All lanes go through the same steps.
template <class T, class Visit> void visit_lanes(unsigned mask, T value, Visit visit) {
    for (unsigned left = __ballot_sync(mask, true); left; left &= left - 1) {
        const int source = __ffs(left) - 1;
        visit(shuffle(mask, value, source, true), source);
    }
}

template <class T, class Combine> T reduce_lanes(unsigned mask, T value, Combine combine) {
    T total = value;
    visit_lanes(mask, value, [&](T other, int source) { total = source == lane() ? total : combine(total, other); });
    return total;
}

} }

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    static_assert(sizeof(T) <= 8, "a warp exchanges at most 8 bytes a lane");
    const auto bits = xp::portable::same_bits<unsigned long long>(value);
    unsigned alike = 0;
    xp::portable::visit_lanes(mask, bits, [&](auto other, int source) { alike |= unsigned(other == bits) << source; });
    return alike;
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int* matched) {
    const unsigned alike = __match_any_sync(mask, value);
    *matched = alike == __ballot_sync(mask, true);
    return *matched ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote) {
    int matched;
    __match_all_sync(mask, vote != 0, &matched);
    return matched;
}

#define XP_REDUCE(name, T, result)                                                   \
    inline T __reduce_##name##_sync(unsigned mask, T value) {                        \
        return xp::portable::reduce_lanes(mask, value, [](T a, T b) { return result; }); \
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
