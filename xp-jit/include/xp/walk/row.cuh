// How the CPU runs a body along the last axis, in a loop for the compiler to vectorise. Elements pass
// through locals, which turns a conditional write into a blend.
#pragma once
#include <xp/walk/operand.cuh>

namespace xp {

// One operand along one row.
template <class Operand>
struct Row {
    const Operand operand;  // a copy, which no store can change
    const long long start;
    typename Operand::Value value;

    XP_FN Row(const Operand& operand, long long start) : operand(operand), start(start) {
        if constexpr (Operand::walk == splat) value = element(0);
    }

    XP_FN decltype(auto) element(long long column) const {
        return operand.data[start + operand.step(0LL, column)];
    }

    XP_FN decltype(auto) get(long long column) {
        if constexpr (Operand::walk == in_place) return element(column);
        else if constexpr (Operand::walk == splat) return (value);
        else return (value = element(column), value);
    }

    XP_FN void store(long long column) {
        if constexpr (Operand::writes && Operand::walk != in_place) element(column) = value;
    }
};

// Independent: no element's body can see what another's wrote.
template <bool Independent, class Body, class... Rows>
XP_FN void run_row(long long width, const Body& body, Rows... row) {
    if constexpr (Independent) {
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
        for (long long k = 0; k < width; ++k) body(row.get(k)...), (row.store(k), ...);
    } else {
        for (long long k = 0; k < width; ++k) body(row.get(k)...), (row.store(k), ...);
    }
}

}  // namespace xp
