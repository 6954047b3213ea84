// The GPU schedule for short rows that do not fill whole vectors (../mod.rs). A block's rows lie one after another, so the block
// copies them to shared memory as one sheet of vectors, and its results back. In between, a few lanes of a warp go through each
// row. All sizes are in the kernel's parameter, so lengths cost no variants.
#pragma once
#include <xp/rows/staging.cuh>

namespace xp {

// See `Sheeting` in ../plan/sheets.rs.
struct Sheeting {
    unsigned long long lanes, spacing, rows;
};

// An operand that is not dense stays where it is.
template <class Operand, bool IsDense = Operand::walk == dense> struct Sheet : Lanes<Operand, 1, 1> {
    XP_FN Sheet(const Operand& operand, unsigned, char*&) : Lanes<Operand, 1, 1>(operand) {}
    template <bool Inward, int Threads, class Index> XP_FN void copy(Index, unsigned) {}

    template <class Line, class Index> XP_FN decltype(auto) at(unsigned, const Line& line, Index place) {
        this->load(0, line, place);
        return this->get(0, 0, line, place);
    }
};

template <class Operand> struct Sheet<Operand, true> {
    typedef typename Operand::Value Value;
    const Operand& operand;
    Value* const values;
    // Whether the body needs the old values.
    bool is_read = false;

    XP_FN Sheet(const Operand& operand, unsigned size, char*& unused) : operand(operand), values((Value*)unused) {
        unused += size * sizeof(Value);
    }

    template <bool Inward, int Threads, class Index> XP_FN void copy(Index first, unsigned count) {
        constexpr unsigned width = sizeof(uint4) / sizeof(Value);
        Value* const array = (Value*)operand.data + first;
        if (Inward ? !is_read : !Operand::writes) return;
#pragma unroll 1
        for (unsigned k = threadIdx.x; k < count / width; k += Threads) {
            if constexpr (Inward) copy_to_shared((uint4*)values + k, (const uint4*)array + k);
            else ((uint4*)array)[k] = ((const uint4*)values)[k];
        }
        const unsigned loose = count / width * width + threadIdx.x;
        if (loose < count) (Inward ? values : array)[loose] = (Inward ? array : values)[loose];
    }

    template <class Line, class Index> XP_FN Value& at(unsigned place, const Line&, Index) { return values[place]; }
    template <class Line, class Index> XP_FN void store(int, const Line&, Index) {}
};

template <class Operand> XP_FN auto sheet(const Operand& operand, unsigned size, char*& unused) {
    return Sheet<Operand>(operand, size, unused);
}

template <class Operand> XP_FN auto sheet(Held<Operand> held, unsigned size, char*& unused) {
    Sheet<Operand> made(held.operand, size, unused);
    made.is_read = true;
    return made;
}

template <int Threads, class Loop, class Body, class Outputs, class... Sheets>
XP_FN void run_sheets(const Loop& loop, const Sheeting& sheeting, const Body& body, Outputs outputs, Sheets&&... sheets) {
    typedef typename Loop::Index Index;
    const unsigned lanes = sheeting.lanes, spacing = sheeting.spacing, length = loop.length();
    const Index top = (Index)blockIdx.x * (unsigned)sheeting.rows;
    const unsigned height = min((Index)sheeting.rows, loop.outputs() - top);
    (sheets.template copy<true, Threads>(top * length, height * length), ...);

    // The rows of a warp's teams lie `spacing` apart, and those of the next warps between them.
    const unsigned shift = __ffs(lanes) - 1, lane = threadIdx.x & (lanes - 1), warp = threadIdx.x / warp_size;
    const unsigned first = (warp & -spacing) * (warp_size >> shift) + (warp & (spacing - 1));
    const unsigned apart = (threadIdx.x % warp_size >> shift) * spacing;
    await_copies();
    __syncthreads();

#pragma unroll 1
    for (unsigned of_warp = first; of_warp < height; of_warp += Threads >> shift) {
        // A team beyond the last row has no elements, and only takes part in its warp's shuffles.
        const unsigned row = of_warp + apart, end = row < height ? length : 0;
        const auto line = loop.line(top + row, 0);
        const auto each_element = [&](bool stores, auto function) XP_INLINE {
#pragma unroll 1
            for (unsigned k = lane; k < end; k += lanes) {
                function(sheets.at(row * length + k, line, Index(k))...);
                if (stores) (sheets.store(0, line, Index(k)), ...);
            }
        };
        const auto fold = [&](auto level) XP_INLINE {
            Totals<decltype(level), 1> total;
            total.clear(level);
            each_element(false, [&](auto&&... at) XP_INLINE { total.of[0].add(level, level._xp_map(at...)); });
            if (lanes > 1) share_in_warp(level, total, lanes);
            return total.of[0].room.value;
        };
        const auto each = [&](auto function, auto...) XP_INLINE { each_element(true, function); };
        // The others in the team may still need the old values of what this writes.
        const auto once = [&](auto function) XP_INLINE {
            warp::sync();
            if (lane != 0 || row >= height) return;
            outputs([&](const auto&... list) XP_INLINE { visit_place(line, Index(0), true, function, lanes_of<1>(list)...); });
        };
        body(fold, each, once);
    }
    __syncthreads();
    (sheets.template copy<false, Threads>(top * length, height * length), ...);
}

template <int Threads, class Loop, class Body, class Outputs, class... Inputs>
XP_FN void sheets(const Loop& loop, const Sheeting& sheeting, const Body& body, Outputs outputs, const Inputs&... inputs) {
    await_stream();
    char* unused = dynamic_shared();
    run_sheets<Threads>(loop, sheeting, body, outputs, sheet(inputs, sheeting.rows * loop.length(), unused)...);
}

}  // namespace xp
