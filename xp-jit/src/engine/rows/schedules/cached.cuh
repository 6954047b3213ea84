// The CPU schedule for rows that stay on chip (../mod.rs). A block is one thread, which does all
// there is to do with one row before it goes on to the next, so the row stays in the core's cache.
#pragma once
#include <xp/reduce/strips.cuh>

// How a body's functions capture. g++ hoists nothing out of a loop that it reads through a reference.
#define XP_CAPTURE =

namespace xp {

// An input that only the last stage writes.
template <class Operand> struct Unchanged : Operand { static constexpr bool writes = false; };

// The first block's partial sums, one for each column. Those of the other blocks follow.
template <class Operand> struct Summed { const Operand& operand; };
template <class Operand> XP_FN Summed<Operand> summed(const Operand& operand) { return {operand}; }

// An input as this block sees it.
template <class Operand, class Loop> XP_FN const Operand& of_block(const Operand& operand, const Loop&) { return operand; }

template <class Operand, class Loop> XP_FN Operand of_block(Summed<Operand> sums, const Loop& loop) {
    Operand own = sums.operand;
    own.data += blockIdx.x * loop.length();
    for (size_t k = 0; k < loop.length(); ++k) memset(own.data + own.offset(loop.line(0, 0).at(k)), 0, sizeof *own.data);
    return own;
}

template <bool Independent, class Loop, class Body, class Outputs, class... Inputs>
XP_FN void run_cached(const Loop& loop, unsigned long long tile, const Body& body, Outputs outputs,
                      const Inputs&... inputs) {
    typedef typename Loop::Index Index;
    const Index length = loop.length(), end = min((blockIdx.x + 1) * tile, loop.outputs());
    for (Index row = blockIdx.x * tile; row < end; ++row) {
        const auto line = loop.line(row, 0);
        const auto fold = [&](auto level) XP_INLINE {
            typedef decltype(level) Level;
            Cascade<Level, strip_length<Loop, typename Level::_xp_type>()> cascade(level);
            const auto read = [&](auto use) XP_INLINE { use(Unchanged<Inputs>{inputs}...); };
            return fold_outputs<Independent>(loop, row, Index(1), Index(0), length, cascade, read).totals[0].value;
        };
        const auto each = [&](auto function, auto...) XP_INLINE {
            for (Index k = 0, run; k < length; k += run) {
                const auto point = line.at(k);
                run = run_at(loop, k, length);
                run_row<Independent>(run, function, Row<Inputs>(inputs, inputs.offset(point))...);
            }
        };
        const auto once = [&](auto function) XP_INLINE {
            outputs([&](const auto&... list) XP_INLINE {
                run_row<Independent>(1, function, Row(list, list.offset(line.at(0)))...);
            });
        };
        body(fold, each, once);
    }
}

template <bool Independent, class Loop, class Body, class Outputs, class... Inputs>
XP_FN void cached(const Loop& loop, unsigned long long tile, const Body& body, Outputs outputs,
                  const Inputs&... inputs) {
    run_cached<Independent>(loop, tile, body, outputs, of_block(inputs, loop)...);
}

}  // namespace xp
